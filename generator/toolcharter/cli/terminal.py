"""What every command shows on a terminal."""

import io
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import click

from toolcharter.diagnostics import Diagnostic
from toolcharter_runtime.text import printable


def tolerate_any_encoding() -> None:
    """Escapes what the terminal's encoding lacks, rather than fail on it."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def show(line: str, *, err: bool = False) -> None:
    click.echo(printable(line), err=err)


def show_diagnostics(diagnostics: Iterable[Diagnostic]) -> None:
    for diagnostic in dict.fromkeys(diagnostics):
        show(str(diagnostic), err=True)


def show_table(rows: Sequence[Sequence[str]]) -> None:
    """Prints a table whose last column, which holds numbers, is right-aligned."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for *words, number in rows:
        cells = [*map(str.ljust, words, widths), number.rjust(widths[-1])]
        show("  " + "  ".join(cells))


@contextmanager
def progress(message: str) -> Iterator[None]:
    """Shows `message` while the block runs, if a person is watching."""
    if not sys.stderr.isatty():
        yield
        return
    line = printable(message)[: shutil.get_terminal_size().columns - 1]
    click.echo(line, err=True, nl=False)
    try:
        yield
    finally:
        click.echo(f"\r{' ' * len(line)}\r", err=True, nl=False)
