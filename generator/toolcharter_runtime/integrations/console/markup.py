"""Text, data and times, as HTML that shows what is really there."""

import json
import re
import time
import unicodedata
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

from markupsafe import Markup, escape

from ...contract import ToolContract
from ...expressions.templates import parts_of
from ...text import compact_json, printable
from ...trail.record import time_text

_EMOJI = "[©®‼⁉\u2122-\u27bf\u2934\u2935\u2b00-\u2bff\U0001f000-\U0001faff]"
_JOINING_LETTER = "[\u0590-\u0dff\u1000-\u109f\u1780-\u17ff]"  # from Hebrew to Khmer
# Each of these draws nothing alone, and is ordinary writing in just this place.
_WRITING = (
    f"{_EMOJI}[\ufe0e\ufe0f]?(?:\u200d(?={_EMOJI}))?",
    f"(?<={_JOINING_LETTER})[\u200c\u200d]",
    "(?<=[\u05d0-\u05ea\u0621-\u064a\u0671-\u06d3])\u200f",
    "(?<=[0-9#*])\ufe0f\u20e3",
)
_FLAGS = [
    "\U0001f3f4" + "".join(chr(0xE0000 + ord(c)) for c in f"gb{country}\x7f")
    for country in ("eng", "sct", "wls")
]
_UNUSUAL = re.compile(f"(?P<writing>{'|'.join([*_FLAGS, *_WRITING])}|\r\n)|[^\t\n -~]")
_MARKED_APART = '</mark><mark class="unseen">'
_AMOUNT = re.compile(r"-?[\d.]+( [A-Z]{3})?")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z")
# The script has the same styles, in which it shows the reader's own zone.
_TIME_STYLES = {
    "full": "%Y-%m-%d %H:%M:%S UTC",
    "row": "%b %d %H:%M:%S",
    "minute": "%b %d %H:%M",
    "field": "%Y-%m-%dT%H:%M",
}
_INDENT = "  "


def reveal(html: str) -> Markup:
    """Spells out the invisible and direction-changing characters of escaped text."""

    def spelt(found: re.Match[str]) -> str:
        if _is_visible(found):
            return found[0]
        return f'<mark class="unseen">U+{ord(found[0]):04X} </mark>'

    marked = _UNUSUAL.sub(spelt, html).replace(_MARKED_APART, "")
    return Markup(marked.replace(" </mark>", "</mark>"))


def plain(value: object) -> object:
    """Does the same with no markup, for whatever a template prints with no filter."""
    if not isinstance(value, str) or isinstance(value, Markup) or value.isascii():
        return value
    return _UNUSUAL.sub(lambda c: c[0] if _is_visible(c) else ascii(c[0])[1:-1], value)


def text(value: object, limit: int | None = 80) -> Markup:
    """Isolates text, so that right-to-left words cannot reorder their neighbours."""
    whole = str(value)
    ending = "…" if limit is not None and len(whole) > limit else ""
    return Markup("<bdi>{}</bdi>{}").format(reveal(escape(whole[:limit])), ending)


def sentence(message: str) -> Markup:
    """Returns one of our own messages, with its times in the reader's zone."""
    return Markup(_MOMENT.sub(lambda found: clock(found[0]), text(message, 1000)))


def brief(arguments: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{name}: {value if isinstance(value, str) else compact_json(value)}"
        for name, value in arguments.items()
    )


def number(value: float) -> str:
    return (
        f"{value:,.9f}".rstrip("0").rstrip(".")
        if abs(value) < 1e6
        else f"{value:,}".removesuffix(".0")
    )


def iso(moment: float) -> str:
    return time_text(moment)


def utc(moment: str | float, style: str = "full") -> str:
    try:
        return time.strftime(_TIME_STYLES[style], time.gmtime(_seconds(moment)))
    except (ValueError, OverflowError, OSError):  # This is a row that we did not write.
        return str(moment)


def clock(moment: str | float, style: str = "full") -> Markup:
    """Returns a time in UTC, which the script turns into the reader's zone."""
    exact = moment if isinstance(moment, str) else iso(moment)
    element = Markup('<time datetime="{}" data-style="{}">{}</time>')
    return element.format(exact, style, utc(moment, style))


def ago(moment: str | float) -> str:
    try:
        age = time.time() - _seconds(moment)
    except ValueError:
        return str(moment)
    for unit, size, least in (("days", 86400, 2), ("h", 3600, 1), ("min", 60, 1)):
        if abs(age) >= size * least:
            amount = f"{abs(age) / size:.0f} {unit}"
            return f"{amount} ago" if age > 0 else f"in {amount}"
    return "just now" if age > -5 else "within a minute"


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

    def summary(self, summary: str, tool: ToolContract | None) -> Markup:
        """Sets a summary's values apart from the words of the tool's own template."""
        approval = tool.get("approval") if tool else None
        template = approval.get("summary", "") if isinstance(approval, dict) else ""
        html = Markup()
        for piece, is_value in _pieces(summary, template):
            if not is_value:
                html += reveal(escape(piece))
            else:
                tag = "b" if _AMOUNT.fullmatch(piece) else "q"
                html += Markup(f'<{tag} class="value">{{}}</{tag}>').format(
                    self.prose(piece)
                )
        return html

    def fields(
        self, values: dict[str, Any], schema: Any = None
    ) -> list[tuple[Markup, Markup, list[str]]]:
        """Returns a table's rows: a name, its value, and what the schema says of it."""
        rows: list[tuple[Markup, Markup, list[str]]] = []
        for name, value in values.items():
            if self._is_full(values):
                rest = self._left_out(len(values) - len(rows), "fields")
                return [*rows, (Markup("…"), rest, [])]
            if isinstance(value, str) and value and value == value.strip():
                self._shown += 1
                shown = self.prose(value)
            else:
                shown = Markup("<code>{}</code>").format(self.json(value))
            notes = _descriptions({name: value}, schema or {}, schema or {})
            labelled = (
                f"{'.'.join(path[1:])}: {words}" if path[1:] else words
                for path, words in notes
            )
            rows.append((self.prose(name), shown, list(dict.fromkeys(labelled))))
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


def _pieces(summary: str, template: str) -> list[tuple[str, bool]]:
    """Cuts a summary into text, each with whether it is a value.

    A summary that an earlier template made is all one value, since it cannot be cut.
    """
    words = [""]  # These stand before, between and after the values.
    for part in parts_of(template):
        if part.is_expression:
            words.append("")
        else:
            words[-1] += part.text
    if words == [summary]:
        return [(summary, False)]
    rest, pieces = summary.removeprefix(words[0]), [(words[0], False)]
    for between in filter(None, words[1:-1]):
        value, _, rest = rest.partition(between)
        pieces += [(value, True), (between, False)]
    pieces += [(rest.removesuffix(words[-1]), True), (words[-1], False)]
    is_whole = "".join(piece for piece, _ in pieces) == summary
    return pieces if is_whole else [(summary, True)]


def _descriptions(
    value: Any, schema: Any, root: Any, path: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yields what the schema says of each part that the value has, with its path."""
    if not isinstance(schema, dict):
        return
    name = schema.get("$ref", "").removeprefix("#/$defs/")
    whole = root.get("$defs", {}).get(name, {}) | schema
    if path and "description" in whole:
        yield path, whole["description"]
    for option in (*whole.get("anyOf", ()), *whole.get("oneOf", ())):
        yield from _descriptions(value, option, root, path)
    if isinstance(value, list):
        for item in value[:20]:
            yield from _descriptions(item, whole.get("items"), root, path)
    elif isinstance(value, dict):
        for key, inner in whole.get("properties", {}).items():
            if key in value:
                yield from _descriptions(value[key], inner, root, (*path, key))


def _is_visible(found: re.Match[str]) -> bool:
    if found["writing"] or unicodedata.category(character := found[0]) == "Zs":
        return True
    return printable(character) == character and character not in "\ufe0e\ufe0f"


def _seconds(moment: str | float) -> float:
    if isinstance(moment, str):
        return datetime.fromisoformat(moment).timestamp()
    return moment
