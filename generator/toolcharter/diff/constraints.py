"""Whether one JSON Schema keyword now admits more values, fewer, or both."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from fractions import Fraction
from typing import Any

from toolcharter.diff.findings import Record, canonical, differing_keys
from toolcharter.schemas.bounds import SAME_BOUND, looseness


class Effect(Enum):
    ADDED = auto()  # a property
    REMOVED = auto()
    UNCHECKED = auto()  # a removed property that the object still admits
    REQUIRED = auto()
    OPTIONAL = auto()
    NULLABLE = auto()
    NOT_NULL = auto()
    RETYPED = auto()
    VALUES_ADDED = auto()  # of an enum; they are in `after`
    VALUES_REMOVED = auto()  # they are in `before`
    LOOSER = auto()
    TIGHTER = auto()
    UNSURE = auto()  # may be looser, tighter or both
    REWORDED = auto()
    UNKNOWN = auto()
    EQUIVALENT = auto()


@dataclass(frozen=True)
class Change:
    effect: Effect
    path: str
    keyword: str = ""
    before: Any = None
    after: Any = None

    @property
    def may_loosen(self) -> bool:
        if self.effect is Effect.RETYPED:
            return not _covers(self.before, self.after)
        return self.effect not in _NEVER_LOOSER


_NEVER_LOOSER = {
    Effect.REMOVED,
    Effect.REQUIRED,
    Effect.NOT_NULL,
    Effect.VALUES_REMOVED,
    Effect.TIGHTER,
    Effect.REWORDED,
    Effect.EQUIVALENT,
}
_ANY_TYPE = ["array", "boolean", "null", "number", "object", "string"]
_BOUNDS = (
    *("maximum", "minimum", "maxLength", "maxItems", "maxProperties"),
    *("minLength", "minItems", "minProperties"),
)
_SWITCHES = ("pattern", "format", "uniqueItems", "multipleOf")
WORDING = (
    "description",
    "title",
    "default",
    "examples",
    "deprecated",
    "contentEncoding",
    "contentMediaType",
)
KEYWORDS = {"type", "enum", "const", *_BOUNDS, *SAME_BOUND, *_SWITCHES, *WORDING}


def types_of(schema: Record) -> list[str]:
    declared = schema.get("type", _ANY_TYPE)
    return sorted(map(str, declared if isinstance(declared, list) else [declared]))


def wording_changes(old: Record, new: Record, path: str) -> Iterator[Change]:
    before, after = ({key: s[key] for key in WORDING if key in s} for s in (old, new))
    for key in differing_keys(before, after):
        yield Change(Effect.REWORDED, path, key, old.get(key), new.get(key))


def type_changes(old: Record, new: Record, path: str) -> Iterator[Change]:
    before, after = types_of(old), types_of(new)
    difference = {*before} ^ {*after}
    if difference - {"null"}:
        yield Change(Effect.RETYPED, path, "type", before, after)
    elif "null" in difference and "null" in after:
        yield Change(Effect.NULLABLE, path)
    elif difference:
        yield Change(Effect.NOT_NULL, path)


def type_text(types: list[str]) -> str:
    return "any" if types == _ANY_TYPE else " or ".join(types)


def share_no_type(old: Record, new: Record) -> bool:
    before, after = (
        {"number" if name == "integer" else name for name in types_of(schema)}
        for schema in (old, new)
    )
    return not (before & after) - {"null"} and before != after


def value_changes(old: Record, new: Record, path: str) -> Iterator[Change]:
    yield from _enum_changes(_allowed(old), _allowed(new), path)
    for keyword in _BOUNDS:
        (was, before), (now, after) = _bound(old, keyword), _bound(new, keyword)
        if was != now:
            effect = Effect.LOOSER if now > was else Effect.TIGHTER
            yield Change(effect, path, keyword, before, after)
    for keyword in _SWITCHES:
        before, after = old.get(keyword) or None, new.get(keyword) or None
        if before != after:
            yield Change(_switch(keyword, before, after), path, keyword, before, after)


def _covers(wide: list[str], narrow: list[str]) -> bool:
    return {*narrow} <= {*wide} | ({"integer"} if "number" in wide else set())


def _allowed(schema: Record) -> dict[str, Any] | None:
    listed = schema.get("enum")
    values = None if listed is None else {canonical(value): value for value in listed}
    if "const" in schema:
        only = canonical(schema["const"])
        return {only: schema["const"]} if values is None or only in values else {}
    return values


def _enum_changes(
    old: dict[str, Any] | None, new: dict[str, Any] | None, path: str
) -> Iterator[Change]:
    if old is not None and new is not None:
        if added := [value for key, value in new.items() if key not in old]:
            yield Change(Effect.VALUES_ADDED, path, "enum", after=added)
        if removed := [value for key, value in old.items() if key not in new]:
            yield Change(Effect.VALUES_REMOVED, path, "enum", before=removed)
    elif old is not None:
        yield Change(Effect.LOOSER, path, "enum", before=[*old.values()])
    elif new is not None:
        yield Change(Effect.TIGHTER, path, "enum", after=[*new.values()])


def _bound(schema: Record, keyword: str) -> tuple[tuple[float, bool], Any]:
    """The bound in force: its looseness, and how to say it."""
    exclusive = SAME_BOUND.get(keyword)
    is_least_count = keyword.startswith("min") and not exclusive
    bounds: list[tuple[tuple[float, bool], Any]] = [
        ((0 if is_least_count else math.inf, True), None)
    ]
    if keyword in schema:
        bounds.append((looseness(keyword, schema[keyword]), schema[keyword]))
    if exclusive and exclusive in schema:
        value = schema[exclusive]
        bounds.append((looseness(exclusive, value), f"{value} (exclusive)"))
    return min(bounds, key=lambda bound: bound[0])


def _switch(keyword: str, before: Any, after: Any) -> Effect:
    if before is None or after is None:
        return Effect.TIGHTER if before is None else Effect.LOOSER
    if keyword == "multipleOf":
        ratio = Fraction(str(after)) / Fraction(str(before))
        if 1 in (ratio.numerator, ratio.denominator):
            return Effect.TIGHTER if ratio > 1 else Effect.LOOSER
    return Effect.UNSURE
