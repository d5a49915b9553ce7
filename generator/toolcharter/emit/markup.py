"""Text put into GitHub-flavoured Markdown so that it stays text."""

import re

from toolcharter.runtime.text import printable

_MARKUP = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])")
# GitHub turns these into links, mentions and emoji whatever is escaped.
_LIVE = re.compile(r"://|www\.|@|#\w|:\w+:", re.IGNORECASE)


def prose(text: str) -> str:
    """For a table cell, or a line that starts with words of our own."""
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
    return in_cell(code(text))


def expression(source: str) -> str:
    """On one line, unless a comment would then seem to swallow what follows it."""
    source = source.strip()
    return code(source if "//" in source else re.sub(r"\s*\n\s*", " ", source))


def in_cell(markdown: str) -> str:
    """A table ends a cell at a bar, even inside a code span."""
    return markdown.replace("|", "\\|")


def block(text: str, language: str) -> str:
    text = "\n".join(map(printable, text.split("\n")))
    fence = _fence(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])
