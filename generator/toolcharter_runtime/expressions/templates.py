"""Text with {expression} in it. `{{` and `}}` are literal braces."""

import json
import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from ..text import compact_json, printable, shorten
from .library import MAX_CACHED, Unevaluable
from .reading import names_in

MAX_VALUE_LENGTH = 200

# Compiled on first use, which a package with no expression never reaches.
_IN_TEXT = r"\{\{|\}\}|\{"
_IN_EXPRESSION = r"""(?xs)
      \b[bB]?[rR][bB]?(?P<raw>'{3}|"{3}|['"]).*?(?P=raw)
    | (?P<quote>'{3}|"{3}|['"])(?:\\.|[^\\])*?(?P=quote)
    | [{}]
"""


class Segment(NamedTuple):
    text: str
    is_expression: bool


@lru_cache(MAX_CACHED)
def parts_of(template: str) -> tuple[Segment, ...]:
    parts, at = [], 0
    while brace := re.compile(_IN_TEXT).search(template, at):
        parts.append(Segment(template[at : brace.start()], False))
        if brace[0] == "{":
            at = _end_of_expression(template, brace.end())
            parts.append(Segment(template[brace.end() : at - 1].strip(), True))
        else:
            at = brace.end()
            parts.append(Segment(brace[0][0], False))
    return (*parts, Segment(template[at:], False))


def expressions_in(template: str) -> list[str]:
    """Raises `Unevaluable` if a brace is never closed."""
    return [part.text for part in parts_of(template) if part.is_expression]


def names_in_template(template: str) -> frozenset[str]:
    return frozenset().union(*map(names_in, expressions_in(template)))


def shown(value: Any) -> str:
    """Returns a JSON value as a person writes it: short, and on one line."""
    text = value if isinstance(value, str) else _spelt(value)
    visible = "".join(map(_visible, text[: MAX_VALUE_LENGTH + 1]))
    return shorten(visible, MAX_VALUE_LENGTH)


def is_shown_whole(value: Any) -> bool:
    """Says whether a reader of `shown(value)` learns exactly this value."""
    if isinstance(value, str):
        return shown(value) == value
    try:
        return bool(json.loads(shown(value)) == value)
    except ValueError:
        return False


def filled(template: str, values: Mapping[str, Any], unknown: str) -> str:
    """Returns the text, with `unknown` for each expression that `values` lacks."""
    return "".join(
        (shown(values[text]) if text in values else unknown) if is_expression else text
        for text, is_expression in parts_of(template)
    )


def _end_of_expression(template: str, start: int) -> int:
    depth = 1
    for token in re.compile(_IN_EXPRESSION).finditer(template, start):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if not depth:
            return token.end()
    raise Unevaluable("a '{' is never closed")


def _spelt(value: Any) -> str:
    if isinstance(value, float):
        from .numbers import plain_text

        return plain_text(value)
    if isinstance(value, list):
        return f"[{', '.join(map(_spelt, value[:MAX_VALUE_LENGTH]))}]"
    if isinstance(value, dict):
        members = (f"{_spelt(name)}: {_spelt(each)}" for name, each in value.items())
        return f"{{{', '.join(members)}}}"
    return compact_json(value)


def _visible(character: str) -> str:
    is_writing = character in "\u200c\u200d" or unicodedata.category(character) == "Zs"
    return character if is_writing else printable(character)
