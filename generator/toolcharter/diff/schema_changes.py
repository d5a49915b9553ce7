"""The differences between two JSON Schemas, by the path of the value they govern.

The comparison errs one way only: if the new schema admits a value that the old one
refused, some change says that it may loosen.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from toolcharter.diff import constraints
from toolcharter.diff.constraints import Change, Effect
from toolcharter.diff.findings import Record, canonical, differing_keys

_UNDERSTOOD = constraints.KEYWORDS | {
    *("properties", "required", "additionalProperties", "items"),
    *("anyOf", "oneOf", "allOf", "$defs"),
}
# A shared definition is reported at this many of its uses; there can be millions.
_MOST_VISITS = 8


def schema_changes(old: Record, new: Record, path: str = "") -> list[Change]:
    if canonical(old) == canonical(new):
        return []
    try:
        changes = list(_Comparison(old, new).schemas(old, new, path))
    except (TypeError, AttributeError, ValueError):  # not a valid schema
        return [Change(Effect.UNKNOWN, path, "schema", old, new)]
    return changes or [Change(Effect.EQUIVALENT, path)]


def resolved(schema: Any, root: Record) -> Record:
    """`schema` as a map, with what its `$ref` names merged in where that is sound."""
    if isinstance(schema, bool):
        return {} if schema else {"enum": []}
    reference, found = schema.get("$ref", ""), dict(schema)
    name = unquote(reference.removeprefix("#/$defs/"))
    target = root if reference == "#" else root.get("$defs", {}).get(name)
    if reference.startswith("#") and isinstance(target, dict):
        del found["$ref"]
        if found.keys() <= {*constraints.WORDING, "$defs"}:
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
        yield from constraints.wording_changes(old, new, path)
        retyped = list(constraints.type_changes(old, new, path))
        yield from retyped
        if constraints.share_no_type(old, new) and any(c.may_loosen for c in retyped):
            return  # the other keywords govern different kinds of value
        yield from constraints.value_changes(old, new, path)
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
        """Branches matched by likeness, so that their order does not matter."""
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
        """Whether a keyword that reads the same may mean something else."""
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
        *constraints.WORDING,
    }


def _as_union(schema: Record) -> Record:
    words = {key: schema[key] for key in constraints.WORDING if key in schema}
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
        *(f"type:{name}" for name in constraints.types_of(schema)),
        *(f"has:{name}" for name in properties),
        *(f"has:{name}={canonical(value)}" for name, value in properties.items()),
    }
