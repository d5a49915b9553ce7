"""The differences between two JSON Schemas, by the path of the value they govern.

The comparison errs one way only: if the new schema admits a value that the old one
refused, some change says that it may loosen.
"""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from fractions import Fraction
from typing import Any
from urllib.parse import unquote

from toolcharter.diff.findings import Record, canonical, differing_keys
from toolcharter.schemas.bounds import SAME_BOUND, looseness
from toolcharter_runtime.schemas.validation import satisfies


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
_UNDERSTOOD = KEYWORDS | {
    *("properties", "required", "additionalProperties", "items"),
    *("anyOf", "oneOf", "allOf", "$defs"),
}
# A shared definition is reported at this many of its uses; there can be millions.
_MOST_VISITS = 8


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


def _lists_only_old_values(old: Record, new: Record) -> bool:
    """Says whether an enum has taken the place of bounds that all its values meet."""
    if (allowed := _allowed(new)) is None or _allowed(old) is not None:
        return False
    bounds = {key: old[key] for key in KEYWORDS & old.keys()}
    return all(satisfies(bounds, value) for value in allowed.values())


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
    """Returns the looseness of the bound in force, and how to say that bound."""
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


def schema_changes(old: Record, new: Record, path: str = "") -> list[Change]:
    if canonical(old) == canonical(new):
        return []
    try:
        changes = list(_Comparison(old, new).schemas(old, new, path))
    except (TypeError, AttributeError, ValueError):  # not a valid schema
        return [Change(Effect.UNKNOWN, path, "schema", old, new)]
    return changes or [Change(Effect.EQUIVALENT, path)]


def resolved(schema: Any, root: Record) -> Record:
    """Returns a schema as a map, with its `$ref` merged in where that is sound."""
    if isinstance(schema, bool):
        return {} if schema else {"enum": []}
    reference, found = schema.get("$ref", ""), dict(schema)
    name = unquote(reference.removeprefix("#/$defs/"))
    target = root if reference == "#" else root.get("$defs", {}).get(name)
    if reference.startswith("#") and isinstance(target, dict):
        del found["$ref"]
        if found.keys() <= {*WORDING, "$defs"}:
            return target | found
        found["allOf"] = [{"$ref": reference}, *found.get("allOf", [])]
    return found


class _Comparison:
    def __init__(self, old_root: Record, new_root: Record) -> None:
        self._old_root, self._new_root = old_root, new_root
        self._open: set[tuple[str, str]] = set()
        self._visits: Counter[tuple[str, str]] = Counter()

    def schemas(self, old: Any, new: Any, path: str) -> Iterator[Change]:
        if old is False or new is False:
            if old is not new:
                words = ("refused", "allowed")[:: 1 if old is False else -1]
                effect = Effect.LOOSER if old is False else Effect.TIGHTER
                yield Change(effect, path, "a value", *words)
            return
        if old is True and new is True:
            return
        if not any(s is not True and "$ref" in s for s in (old, new)):
            yield from self._resolved(old, new, path)
            return
        pair = canonical(old), canonical(new)
        if pair not in self._open and self._visits[pair] < _MOST_VISITS:
            self._visits[pair] += 1
            self._open.add(pair)
            yield from self._resolved(old, new, path)
            self._open.remove(pair)

    def _resolved(self, old: Any, new: Any, path: str) -> Iterator[Change]:
        old, new = resolved(old, self._old_root), resolved(new, self._new_root)
        if _is_union(old) and "anyOf" not in new:
            new = _as_union(new)
        elif _is_union(new) and "anyOf" not in old:
            old = _as_union(old)
        if "allOf" in old or "allOf" in new:
            old, new = _as_conditions(old), _as_conditions(new)
        yield from wording_changes(old, new, path)
        retyped = list(type_changes(old, new, path))
        yield from retyped
        if share_no_type(old, new) and any(c.may_loosen for c in retyped):
            return  # the other keywords govern different kinds of value
        is_subset = _lists_only_old_values(old, new)
        for change in value_changes(old, new, path):
            if not (is_subset and change.may_loosen):
                yield change
        yield from self._properties(old, new, path)
        for keyword, inner in (
            ("items", f"{path}[]"),
            ("additionalProperties", _join(path, "*")),
        ):
            yield from self.schemas(
                old.get(keyword, True), new.get(keyword, True), inner
            )
        for keyword in ("anyOf", "oneOf", "allOf"):
            yield from self._branches(keyword, old.get(keyword), new.get(keyword), path)
        yield from self._unknown_keywords(old, new, path)

    def _properties(self, old: Record, new: Record, path: str) -> Iterator[Change]:
        before, after = old.get("properties", {}), new.get("properties", {})
        was_required, required = old.get("required", []), new.get("required", [])
        for name in dict.fromkeys([*before, *after, *was_required, *required]):
            inner = _join(path, name)
            if name in before and name not in after:
                yield Change(Effect.REMOVED, inner)
                if new.get("additionalProperties") is not False:
                    yield Change(Effect.UNCHECKED, inner)
            elif name in before:
                yield from self.schemas(before[name], after[name], inner)
            elif name in after:
                yield Change(Effect.ADDED, inner, after=after[name])
            if name in required and name not in was_required:
                yield Change(Effect.REQUIRED, inner)
            elif name in was_required and name not in required:
                yield Change(Effect.OPTIONAL, inner)

    def _branches(
        self, keyword: str, old: Any, new: Any, path: str
    ) -> Iterator[Change]:
        if old is None or new is None:
            if old is not new:
                effect = Effect.TIGHTER if old is None else Effect.LOOSER
                yield Change(effect, path, keyword, old, new)
            return
        changes: list[Change] = []
        for before, after in self._paired(old, new):
            if before is not None and after is not None:
                changes += self.schemas(before, after, path)
            elif keyword == "allOf":
                effect = Effect.TIGHTER if before is None else Effect.LOOSER
                changes.append(Change(effect, path, "a condition", before, after))
            elif after == {"type": "null"}:
                changes.append(Change(Effect.NULLABLE, path))
            elif before == {"type": "null"}:
                changes.append(Change(Effect.NOT_NULL, path))
            else:
                effect = Effect.LOOSER if before is None else Effect.TIGHTER
                changes.append(Change(effect, path, "an alternative", before, after))
        yield from changes
        # A value that matched two branches was refused, and may now match just one.
        if keyword == "oneOf" and any(c.effect is not Effect.REWORDED for c in changes):
            yield Change(Effect.UNSURE, path, "oneOf", "one set of branches", "another")

    def _paired(self, old: list[Any], new: list[Any]) -> list[tuple[Any, Any]]:
        """Pairs branches by likeness, so that their order does not matter."""
        before = [_traits(resolved(branch, self._old_root)) for branch in old]
        after = [_traits(resolved(branch, self._new_root)) for branch in new]
        candidates = sorted(
            (len(a ^ b) / len(a | b), i, j)
            for i, a in enumerate(before)
            for j, b in enumerate(after)
            if a & b
        )
        left, right, pairs = dict(enumerate(old)), dict(enumerate(new)), []
        for _, i, j in candidates:
            if i in left and j in right:
                pairs.append((left.pop(i), right.pop(j)))
        if len(left) == len(right) == 1:
            pairs.append((left.popitem()[1], right.popitem()[1]))
        pairs += [(branch, None) for branch in left.values()]
        return pairs + [(None, branch) for branch in right.values()]

    def _unknown_keywords(
        self, old: Record, new: Record, path: str
    ) -> Iterator[Change]:
        differing = differing_keys(old, new)
        for key in {**old, **new}:
            if key not in _UNDERSTOOD and (
                key in differing or self._leans_on_a_change(key, old, differing)
            ):
                yield Change(Effect.UNKNOWN, path, key, old.get(key), new.get(key))

    def _leans_on_a_change(self, key: str, old: Record, differing: list[str]) -> bool:
        """Says whether a keyword that reads the same may mean something else."""
        if key.startswith("unevaluated"):
            return bool(differing)
        return '"$ref"' in canonical({key: old[key]})


def _join(path: str, name: str) -> str:
    # Unlike an f-string, this refuses a name that is not text.
    return ".".join([path, name] if path else [name])


def _is_union(schema: Record) -> bool:
    return "anyOf" in schema and schema.keys() <= {
        "anyOf",
        "$defs",
        *WORDING,
    }


def _as_union(schema: Record) -> Record:
    words = {key: schema[key] for key in WORDING if key in schema}
    return words | {"anyOf": [{k: v for k, v in schema.items() if k not in words}]}


def _as_conditions(schema: Record) -> Record:
    """An overlay's pattern pushes the spec's into `allOf`, where it still holds."""
    moved = [key for key in ("pattern", "multipleOf") if key in schema]
    conditions = [*schema.get("allOf", []), *({key: schema[key]} for key in moved)]
    return {k: v for k, v in schema.items() if k not in moved} | {"allOf": conditions}


def _traits(schema: Record) -> set[str]:
    properties = schema.get("properties", {})
    return {
        *(f"{key}={canonical(value)}" for key, value in schema.items()),
        *(f"type:{name}" for name in types_of(schema)),
        *(f"has:{name}" for name in properties),
        *(f"has:{name}={canonical(value)}" for name, value in properties.items()),
    }
