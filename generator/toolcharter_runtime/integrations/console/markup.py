"""Text and data from a model or an API, as HTML that shows what is really there."""

import json
import re
from typing import Any

from markupsafe import Markup, escape

# Python calls these printable, yet they draw nothing.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0"
    "\U000e0100-\U000e01ef]"
)
_UNUSUAL = re.compile(r"[^\n -~]+")
_MARKED_APART = '</mark><mark class="unseen">'
_INDENT = "  "


def reveal(html: str) -> Markup:
    """Spell out the invisible and direction-changing characters of escaped text."""

    def spelled(run: re.Match[str]) -> str:
        return "".join(
            c if _is_visible(c) else f'<mark class="unseen">U+{ord(c):04X} </mark>'
            for c in run[0]
        )

    marked = _UNUSUAL.sub(spelled, html).replace(_MARKED_APART, "")
    return Markup(marked.replace(" </mark>", "</mark>"))


def plain(value: object) -> object:
    """The same with no markup, for whatever a template prints without a filter."""
    if not isinstance(value, str) or isinstance(value, Markup) or value.isascii():
        return value
    return "".join(c if _is_visible(c) else ascii(c)[1:-1] for c in value)


def text(value: object, limit: int | None = 80) -> Markup:
    """Isolated, so that right-to-left words cannot reorder their neighbours."""
    whole = str(value)
    ending = "…" if limit is not None and len(whole) > limit else ""
    return Markup("<bdi>{}</bdi>{}").format(reveal(escape(whole[:limit])), ending)


class Excerpt:
    """Renders values within a budget, and notes whether anything was left out."""

    def __init__(self, longest: int | None = None, most: int | None = None) -> None:
        self._longest = longest
        self._most = most
        self._shown = 0
        self.is_cut = False

    def prose(self, value: str) -> Markup:
        kept = value[: self._longest]
        rest = self._left_out(len(value) - len(kept), "characters")
        return text(kept, None) + rest

    def fields(self, values: dict[str, Any]) -> list[tuple[Markup, Markup]]:
        """Names and values for a table, where text needs no quotes."""
        rows: list[tuple[Markup, Markup]] = []
        for name, value in values.items():
            if self._is_full(values):
                rest = self._left_out(len(values) - len(rows), "fields")
                return [*rows, (Markup("…"), rest)]
            if isinstance(value, str) and value and value == value.strip():
                self._shown += 1
                rows.append((self.prose(name), self.prose(value)))
            else:
                code = Markup("<code>{}</code>").format(self.json(value))
                rows.append((self.prose(name), code))
        return rows

    def json(self, value: Any, indent: str = "") -> Markup:
        self._shown += 1
        if isinstance(value, str):
            return self._string(value, "string")
        if not isinstance(value, dict | list) or not value:
            return Markup('<span class="literal">{}</span>').format(json.dumps(value))
        inner, lines = indent + _INDENT, list[Markup]()
        for each in value:
            if self._is_full(value):
                lines.append(self._left_out(len(value) - len(lines), "values"))
                break
            if isinstance(value, dict):
                lines.append(
                    self._string(each, "key") + ": " + self.json(value[each], inner)
                )
            else:
                lines.append(self.json(each, inner))
        opening, closing = "{}" if isinstance(value, dict) else "[]"
        body = Markup(f",\n{inner}").join(lines)
        return Markup(f"{opening}\n{inner}") + body + Markup(f"\n{indent}{closing}")

    def _string(self, value: str, kind: str) -> Markup:
        kept = value[: self._longest]
        quoted = text(json.dumps(kept, ensure_ascii=False), None)
        rest = self._left_out(len(value) - len(kept), "characters")
        return Markup('<span class="{}">{}</span>{}').format(kind, quoted, rest)

    def _is_full(self, container: object) -> bool:
        """Objects get more room, so that a long list hides no field after it."""
        factor = 5 if isinstance(container, dict) else 1
        return self._most is not None and self._shown >= factor * self._most

    def _left_out(self, count: int, things: str) -> Markup:
        if not count:
            return Markup()
        self.is_cut = True
        noun = things.removesuffix("s") if count == 1 else things
        return Markup(f'<span class="cut">… {count:,} more {noun}</span>')


def _is_visible(character: str) -> bool:
    return character.isprintable() and not _BLANK.match(character)
