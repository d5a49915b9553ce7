"""Undoes what clients do to a call on its way: values as text, and filled-in blanks.

A value that fits its schema is never touched, and nothing is guessed.
"""

import re
from typing import Any, NamedTuple

from ..contract import Schema
from ..snapshot import MAX_DEPTH, Path, Unusable, parse, snapshot
from ..text import compact_json
from .validation import SchemaChecker, has_type_of, item_schema, member_schemas

_SCALAR = re.compile(r"true|false|null|-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d{1,3})?")
_NOTHING: Any = object()


class Repaired(NamedTuple):
    value: Any
    places: tuple[Path, ...] = ()


def repair(checker: SchemaChecker, value: Any) -> Repaired:
    """Returns a repaired copy of `value`, which may still have other faults."""
    return _Repairer(checker).repaired(checker.root, value, ())


class _Repairer:
    def __init__(self, checker: SchemaChecker) -> None:
        self._checker = checker
        # Without this cache, a recursive union would take exponential time. An entry
        # holds its value, so that the id is not used again.
        self._known: dict[tuple[int, int, Path], tuple[Any, Repaired]] = {}
        self._spelt: dict[str, Any] = {}

    def repaired(self, node: Schema | bool, value: Any, path: Path) -> Repaired:
        if isinstance(node, bool) or len(path) > MAX_DEPTH or self._fits(node, value):
            return Repaired(value)
        key = (id(node), id(value), path)
        if key not in self._known:
            # This ends a reference that loops.
            self._known[key] = value, Repaired(value)
            self._known[key] = value, self._misfit(node, value, path)
        return self._known[key][1]

    def _fits(self, node: Schema | bool, value: Any) -> bool:
        if isinstance(node, bool):
            return node
        return self._checker.validator(node).is_valid(value)

    def _misfit(self, node: Schema, value: Any, path: Path) -> Repaired:
        places: list[Path] = []

        def take(step: Repaired) -> Any:
            places.extend(step.places)
            return step.value

        if isinstance(value, str) and ("type" in node or "enum" in node):
            value = take(self._from_text(node, value, path))
        if "$ref" in node:
            target = self._checker.resolve(node["$ref"])
            value = take(self.repaired(target, value, path))
        for part in node.get("allOf", ()):
            value = take(self.repaired(part, value, path))
        if "anyOf" in node and not any(self._fits(b, value) for b in node["anyOf"]):
            value = take(self._union(node["anyOf"], value, path))
        if isinstance(value, dict):
            value = take(self._members(node, value, path))
        elif isinstance(value, list):
            value = [
                take(self.repaired(item_schema(node, i), item, (*path, i)))
                for i, item in enumerate(value)
            ]
        return Repaired(value, tuple(dict.fromkeys(places)))

    def _from_text(self, node: Schema, text: str, path: Path) -> Repaired:
        """Returns the value that the text spells, if it has the schema's type.

        One that breaks a bound still counts, so that the model is told of the bound.
        """
        if text not in self._spelt:
            self._spelt[text] = _spelt_by(text)
        value = self._spelt[text]
        if value is _NOTHING:
            return Repaired(text)
        is_meant = self._fits(node, value) or (
            has_type_of(node, value) and not has_type_of(node, text)
        )
        return Repaired(value, (path,)) if is_meant else Repaired(text)

    def _members(self, node: Schema, given: dict[str, Any], path: Path) -> Repaired:
        members, places = {}, list[Path]()
        properties, required = node.get("properties", {}), node.get("required", ())
        for name, member in given.items():
            schemas = member_schemas(node, name)
            if (
                member in (None, "")
                and name in properties
                and name not in required
                and not all(self._fits(schema, member) for schema in schemas)
            ):
                places.append((*path, name))
                continue
            for schema in schemas:
                member, inner = self.repaired(schema, member, (*path, name))
                places += inner
            members[name] = member
        return Repaired(members, tuple(places))

    def _union(self, branches: list[Any], value: Any, path: Path) -> Repaired:
        tried = [(branch, self.repaired(branch, value, path)) for branch in branches]
        readings = {
            compact_json(each.value): each
            for branch, each in tried
            if self._fits(branch, each.value)
        }
        if readings:
            return readings.popitem()[1] if len(readings) == 1 else Repaired(value)
        # The call is refused anyway, so pick the branch that leaves the fewest faults.
        changed = [pair for pair in tried if pair[1].places]
        if not isinstance(value, str):
            changed = [pair for pair in tried if has_type_of(pair[0], value)]
        closest = min(
            changed,
            key=lambda pair: len(self._checker.faults(pair[1].value, pair[0])),
            default=(None, Repaired(value)),
        )
        return closest[1]


def _spelt_by(text: str) -> Any:
    """Returns the value that `text` spells as JSON, or `_NOTHING`."""
    if not (_SCALAR.fullmatch(text) or text.lstrip()[:1] in ("[", "{")):
        return _NOTHING
    try:
        value, faults = snapshot(parse(text))
    except Unusable:
        return _NOTHING
    return _NOTHING if faults else value
