"""Ways to print. Text from a model or an API never drives the terminal."""

import io
import json
import sys
from collections.abc import Iterable, Mapping, Sequence

from ..text import printable


def use_any_encoding() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def line(text: str) -> None:
    print(printable(text))


def aside(text: str) -> None:
    """Advice for a person, kept out of the way of a pipe."""
    sys.stdout.flush()
    print(printable(text), file=sys.stderr)


def json_value(value: object, indent: int | None = None) -> None:
    text = json.dumps(value, indent=indent, ensure_ascii=False)
    is_utf8 = (sys.stdout.encoding or "").lower() == "utf-8"
    flat = text.replace("\n", "")
    if not (is_utf8 and printable(flat) == flat):
        text = json.dumps(value, indent=indent)
    print(text.replace("\x7f", "\\u007f"))


def json_lines(values: Iterable[object]) -> None:
    for value in values:
        json_value(value)


def block(title: str, facts: Mapping[str, str | list[str] | None]) -> None:
    line(title)
    for name, texts in facts.items():
        for text in texts if isinstance(texts, list) else [texts]:
            if text:
                line(f"  {name:<10}  {text}")
    print()


def table(titles: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    if rows:
        cells = [titles, *([printable(cell) for cell in row] for row in rows)]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        for row in cells:
            print("  ".join(map(str.ljust, row, widths)).rstrip())
