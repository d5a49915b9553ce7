"""Reads one schema's own keywords, whatever their dialect and small mistakes."""

import contextlib
import json
import math
from collections.abc import Iterator, Mapping
from typing import Any

from toolcharter.schemas.patterns import usable_pattern
from toolcharter.schemas.shape import (
    ITEMS,
    LOWER_BOUNDS,
    NUMERIC,
    OTHER_PROPERTIES,
    TYPES,
    UPPER_BOUNDS,
    Child,
    Node,
    Shape,
    intersect,
    left_to_api,
    type_of,
)
from toolcharter_runtime.text import compact_json, shorten

_TYPE_SPELLINGS = {name: name for name in TYPES} | {
    "file": "string",
    "int": "integer",
    "long": "integer",
    "float": "number",
    "double": "number",
    "bool": "boolean",
}
_SINGLE_SCHEMA = ("items", "additionalProperties", "propertyNames")
_CONDITIONAL = ("if", "dependentSchemas", "dependencies", "minContains", "maxContains")


def is_set(raw: Mapping[str, Any], flag: str) -> bool:
    return raw.get(flag) in (True, "true")


def own_shapes(raw: Mapping[str, Any]) -> list[Shape]:
    """Returns a schema's alternatives, ignoring references and combinations."""
    repairs: list[str] = []
    keywords = annotations(raw) | _constraints(raw, repairs)
    children = dict(_children(raw, repairs))
    types = _types(raw, children, repairs)
    values = [raw["const"]] if "const" in raw else raw.get("enum")

    if not isinstance(values, list) or not values:
        variants = [Shape(name) for name in types] or [Shape()]
    elif types == ["array"] and not any(isinstance(each, list) for each in values):
        repairs.append("the enum of an array is applied to its items")
        children[ITEMS] = (*children.get(ITEMS, ()), {"enum": values})
        variants = [Shape("array")]
    else:
        variants = _enum_variants(values, types, repairs)
    common = Shape(None, keywords, children, repairs=tuple(repairs))
    return [shape for variant in variants if (shape := intersect(variant, common))]


def annotations(raw: Mapping[str, Any]) -> dict[str, Any]:
    found: dict[str, Any] = {
        flag: True for flag in ("readOnly", "writeOnly") if is_set(raw, flag)
    }
    if isinstance(raw.get("description"), str) and raw["description"].strip():
        found["description"] = raw["description"]
    if raw.get("default") is not None and _is_json(raw["default"]):
        found["default"] = raw["default"]
    return found


def _types(
    raw: Mapping[str, Any], children: Mapping[Child, Node], repairs: list[str]
) -> list[str]:
    declared = raw.get("type") or []
    types = []
    for name in declared if isinstance(declared, list) else [declared]:
        spelling = "null" if name is None else str(name).lower()
        if spelling in _TYPE_SPELLINGS:
            types.append(_TYPE_SPELLINGS[spelling])
        elif spelling != "any":
            repairs.append(f"the unknown type {_shown(name)} is ignored")
    kinds = {keyword for keyword, _ in children}
    if not types and kinds & {"properties", "additionalProperties"}:
        return ["object"]
    if not types and kinds & {"items", "prefixItems"}:
        return ["array"]
    return list(dict.fromkeys(types))


def _constraints(raw: Mapping[str, Any], repairs: list[str]) -> dict[str, Any]:
    found = _bounds(raw, repairs)
    if raw.get("type") == "file" or (
        "contentMediaType" in raw
        and "contentEncoding" not in raw
        and not str(raw["contentMediaType"]).endswith("json")
    ):
        found["format"] = "binary"
        if "contentMediaType" in raw:
            found["contentMediaType"] = str(raw["contentMediaType"])
    elif raw.get("contentEncoding") in ("base64", "base64url"):
        found["format"] = "byte"
    elif isinstance(raw.get("format"), str) and raw["format"]:
        found["format"] = raw["format"]

    if isinstance(pattern := raw.get("pattern"), str) and pattern:
        if usable := usable_pattern(pattern):
            found["pattern"] = (usable,)
        else:
            repairs.append(f"the pattern {_shown(pattern)} cannot compile: not checked")
    if (step := _number(raw.get("multipleOf"))) and step > 0:
        found["multipleOf"] = (step,)
    if is_set(raw, "uniqueItems"):
        found["uniqueItems"] = True
    if required := _required(raw):
        found["required"] = required
    if isinstance(needs := raw.get("dependentRequired"), dict):
        found["dependentRequired"] = {name: _names(needs[name]) for name in needs}
    repairs.extend(left_to_api(keyword) for keyword in _CONDITIONAL if keyword in raw)
    return found


def _bounds(raw: Mapping[str, Any], repairs: list[str]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for keyword in (*LOWER_BOUNDS, *UPPER_BOUNDS):
        value = raw.get(keyword)
        if value is None or value in ("true", "false") or isinstance(value, bool):
            continue
        number = _number(value)
        is_count = not keyword.endswith("imum")
        if number is None or (is_count and (number < 0 or isinstance(number, float))):
            repairs.append(f"'{keyword}: {_shown(value)}' is no bound and is ignored")
        elif number != 0 or not is_count or keyword in UPPER_BOUNDS:
            found[keyword] = number
    for bound in ("minimum", "maximum"):
        exclusive = f"exclusive{bound.title()}"
        if raw.get(exclusive) is True or raw.get(exclusive) == "true":
            found |= {exclusive: found.pop(bound)} if bound in found else {}
    return found


def _number(value: object) -> int | float | None:
    if isinstance(value, str):
        with contextlib.suppress(ValueError):
            value = json.loads(value)
    if isinstance(value, float) and math.isfinite(value):
        return int(value) if value.is_integer() and abs(value) < 2**53 else value
    return value if isinstance(value, int) and not isinstance(value, bool) else None


def _names(value: object) -> list[str]:
    listed = value if isinstance(value, list) else []
    return list(dict.fromkeys(str(n) for n in listed if isinstance(n, str | int)))


def _required(raw: Mapping[str, Any]) -> tuple[str, ...]:
    names = _names(raw.get("required"))
    # Before draft 4, each property had its own `required`. Many specs still do.
    names += [
        name
        for name, schema in _map(raw.get("properties")).items()
        if isinstance(schema, dict) and schema.get("required") is True
    ]
    return tuple(dict.fromkeys(names))


def _map(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _children(
    raw: Mapping[str, Any], repairs: list[str]
) -> Iterator[tuple[Child, Node]]:
    properties = _map(raw.get("properties"))
    for name, schema in properties.items():
        yield ("properties", name), (schema,)
    # A property that only a condition mentions must still be possible to send.
    branches = [raw.get("then"), raw.get("else")]
    for branch in [*branches, *_map(raw.get("dependentSchemas")).values()]:
        for name in _map(_map(branch).get("properties")):
            if name not in properties:
                yield ("properties", name), ()

    for pattern, schema in _map(raw.get("patternProperties")).items():
        if not (usable := usable_pattern(pattern)):
            repairs.append(f"the pattern {_shown(pattern)} cannot compile: not checked")
        yield ("patternProperties", usable or ""), (schema,) if usable else ()
    if isinstance(positions := raw.get("prefixItems"), list):
        for index, schema in enumerate(positions):
            yield ("prefixItems", str(index)), (schema,)
    if isinstance(raw.get("items"), list) and raw["items"]:
        yield ITEMS, ({"anyOf": raw["items"]},)
    for keyword in _SINGLE_SCHEMA:
        if isinstance(raw.get(keyword), dict | bool):
            yield (keyword, ""), (raw[keyword],)
    if "additionalProperties" not in raw and raw.get("unevaluatedProperties"):
        yield OTHER_PROPERTIES, (raw["unevaluatedProperties"],)
    # Two of these cannot merge into one, so each has a key of its own.
    for keyword in ("not",) if raw.get("minContains") == 0 else ("not", "contains"):
        if isinstance(raw.get(keyword), dict | bool):
            yield (keyword, str(id(raw))), (raw[keyword],)


def _enum_variants(
    values: list[Any], types: list[str], repairs: list[str]
) -> list[Shape]:
    by_type: dict[str, dict[str, Any]] = {}
    for written in filter(_is_json, values):
        value = _as_declared(written, types)
        if type_of(value) != type_of(written) and type_of(written) != "number":
            repairs.append(f"enum values are read as the declared {types[0]}")
        kind = type_of(value)
        kind = "number" if kind == "integer" and "number" in types else kind
        by_type.setdefault(kind, {})[compact_json(value)] = value
    if types and set(by_type) & set(types):
        # A listed null is meant, whatever the type says.
        by_type = {k: v for k, v in by_type.items() if k in (*types, "null")}
    elif types:
        repairs.append(f"the enum holds no {types[0]}, so the type is ignored")
    return [
        Shape(kind, {} if kind == "null" else {"enum": list(members.values())})
        for kind, members in by_type.items()
    ]


def _as_declared(value: Any, types: list[str]) -> Any:
    """Converts an enum value to its schema's type, as "1" to 1 or 1 to "1"."""
    kind = type_of(value)
    if not types or kind in (*types, "null", "array", "object"):
        return value
    if set(types) & set(NUMERIC) and (number := _number(value)) is not None:
        return number
    if "boolean" in types and value in ("true", "false"):
        return value == "true"
    return compact_json(value) if "string" in types else value


def _is_json(value: object) -> bool:
    try:
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except ValueError:
        return False
    return True


def _shown(value: object) -> str:
    return shorten(value if isinstance(value, str) else compact_json(value), 60)
