"""Writes alternatives as the shortest schema that means the same."""

from toolcharter_runtime.contract import Schema
from toolcharter_runtime.text import compact_json

_WORDING = ("description", "default")


def any_of(branches: list[Schema]) -> Schema:
    if not branches:
        return {"not": {}}
    shared = _shared_wording(branches)
    bare = [{k: v for k, v in each.items() if k not in shared} for each in branches]
    distinct = _enums_joined(list({compact_json(b): b for b in bare}.values()))
    if {} in distinct:
        return shared
    if len(distinct) == 1:
        return distinct[0] | shared
    return (_as_type_list(distinct) or {"anyOf": distinct}) | shared


def _shared_wording(branches: list[Schema]) -> Schema:
    shared = {}
    for keyword in _WORDING:
        values = [branch[keyword] for branch in branches if keyword in branch]
        if values and all(value == values[0] for value in values):
            shared[keyword] = values[0]
    return shared


def _enums_joined(branches: list[Schema]) -> list[Schema]:
    joined: list[Schema] = []
    by_type: dict[str, Schema] = {}
    for branch in branches:
        if set(branch) != {"type", "enum"}:
            joined.append(branch)
        elif first := by_type.get(str(branch["type"])):
            first["enum"] += branch["enum"]
        else:
            by_type[str(branch["type"])] = branch | {"enum": list(branch["enum"])}
            joined.append(by_type[str(branch["type"])])
    for each in by_type.values():
        each["enum"] = list({compact_json(v): v for v in each["enum"]}.values())
    return joined


def _as_type_list(branches: list[Schema]) -> Schema | None:
    """Joins branches into one schema of several types, if their keywords allow."""
    types = [branch.get("type") for branch in branches]
    ruled = [branch for branch in branches if len(branch) > 1]
    if not all(isinstance(name, str) for name in types) or len(set(types)) < len(types):
        return None
    if not ruled:
        return {"type": types}
    if len(branches) > 2 or len(ruled) > 1 or {"type": "null"} not in branches:
        return None
    merged = ruled[0] | {"type": [ruled[0]["type"], "null"]}
    return merged | ({"enum": [*merged["enum"], None]} if "enum" in merged else {})
