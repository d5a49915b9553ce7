"""Bring packages on disk up to date: all of them, or none."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path, PurePosixPath

from toolcharter.diagnostics import Diagnostic, Place, UnusableInput, unusable
from toolcharter.emit.survey import State, Survey


def write(surveys: Sequence[Survey], *, force: bool = False) -> None:
    if not force:
        _refuse_foreign_files(surveys)
    with ExitStack() as undo:
        scratches = [_apply(found, undo) for found in surveys if found.states]
        undo.pop_all()
    for scratch in scratches:
        scratch.cleanup()
    for found in surveys:
        for name in found.to_delete:
            for folder in PurePosixPath(name).parents[:-1]:
                _remove_if_empty(found.out / folder)


def _refuse_foreign_files(surveys: Sequence[Survey]) -> None:
    refusals = [
        Diagnostic(
            Place(str(found.out / name)),
            "toolcharter has no record of writing this file, so it wrote nothing.",
            "Move the file away, choose another `out`, or replace it with --force.",
        )
        for found in surveys
        for name in found.having(State.FOREIGN)
    ]
    if refusals:
        raise UnusableInput(*refusals)


def _apply(found: Survey, undo: ExitStack) -> "tempfile.TemporaryDirectory[str]":
    """Write new files aside, then swap them in. `undo` learns to reverse each step."""
    target = found.out / found.package
    try:
        _make_folder(target, undo)
        scratch = tempfile.TemporaryDirectory(
            prefix=".toolcharter-", dir=target, ignore_cleanup_errors=True
        )
        aside = Path(undo.enter_context(scratch))
        names = [*found.to_delete, *found.to_write]
        for number, name in enumerate(names):
            if name in found.files:
                (aside / f"new{number}").write_bytes(found.files[name])
        for number, name in enumerate(names):
            target = found.out / name
            if target.exists():
                _move(target, aside / f"old{number}", undo)
            if name in found.files:
                _make_folder(target.parent, undo)
                _move(aside / f"new{number}", target, undo)
    except OSError as error:
        raise unusable(
            Place(str(target)),
            f"Cannot write here: {error.strerror}. Nothing was changed.",
            "Check the folder's permissions and free space, or choose another with "
            "--out.",
        ) from None
    return scratch


def _move(source: Path, target: Path, undo: ExitStack) -> None:
    source.replace(target)
    undo.callback(target.replace, source)


def _make_folder(folder: Path, undo: ExitStack) -> None:
    for path in (*reversed(folder.parents), folder):
        if not path.is_dir():
            path.mkdir()
            undo.callback(_remove_if_empty, path)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
