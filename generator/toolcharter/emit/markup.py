"""Text put into GitHub-flavoured Markdown so that it stays text."""

import re
from collections.abc import Iterable, Sequence

from toolcharter_runtime.text import printable

_MARKUP = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])")
# GitHub turns these into links, mentions and emoji whatever is escaped.
_LIVE = re.compile(r"://|www\.|@|#\w|:\w+:", re.IGNORECASE)


def prose(text: str) -> str:
    """Escapes text for a table cell, or a line that starts with our own words."""
    return " ".join(map(_word, text.split()))


def _word(word: str) -> str:
    if _LIVE.search(word):
        return cell_code(word)
    return _MARKUP.sub(r"\\\g<0>", printable(word))


def code(text: str) -> str:
    text = printable(text) or " "
    fence = _fence(text, 1)
    padding = " " if text.strip() and text != text.strip("` ") else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def cell_code(text: str) -> str:
    return _in_cell(code(text))


def expression(source: str) -> str:
    """Puts an expression on one line, unless a comment would then hide the rest."""
    source = source.strip()
    return code(source if "//" in source else re.sub(r"\s*\n\s*", " ", source))


def cell_expression(source: str) -> str:
    return _in_cell(expression(source))


def _in_cell(span: str) -> str:
    """Escapes bars, since a table ends a cell at one even inside a code span."""
    return span.replace("|", "\\|")


def table(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Returns a table of cells that are already Markdown, or "" if it has no row."""
    head, *body = (f"| {' | '.join(cells)} |" for cells in (columns, *rows))
    rule = "|---" * len(columns) + "|"
    return "\n".join([head, rule, *body]) if body else ""


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def block(text: str, language: str) -> str:
    text = "\n".join(map(printable, text.split("\n")))
    fence = _fence(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])
