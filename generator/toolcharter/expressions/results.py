"""What an expression gives once its result is JSON."""

from dataclasses import replace

from toolcharter.expressions.faults import Mistake
from toolcharter.expressions.kinds import (
    CEL_NAMES,
    NULL,
    Kind,
    Type,
    content_of,
    names_of,
    only,
    plain,
    suits,
    union,
    without,
)
from toolcharter.schemas.outputs import output_schema
from toolcharter.schemas.unions import any_of
from toolcharter_runtime.contract import Schema

_JSON_NAMES = {name: json_name for json_name, name in CEL_NAMES.items()}
_BECOMES = {
    "bytes": "string",
    "duration": "string",
    "timestamp": "string",
    "uint": "int",
}


def as_json(result: Type) -> Type:
    """An optional is its value or null, and a timestamp is text."""
    if optionals := only(result, "optional"):
        value = content_of(optionals, "optional")
        result = union(without(result, "optional"), value, NULL)
    return _converted(result)


def fits(result: Type, expected: Type, depth: int = 4) -> bool:
    if not depth or only(expected, "dyn"):
        return True
    return suits(result, lambda kind: _kind_fits(kind, expected, depth))


def schema_of(result: Type) -> Schema:
    """The JSON schema of a checked expression's type."""
    if only(result, "double"):
        result = without(result, "int")
    described = [kind.described for kind in result if kind.described]
    branches = [
        output_schema(reader, [shape for r, shape in described if r is reader], True)
        for reader in dict.fromkeys(reader for reader, _ in described)
    ]
    branches += [_schema(kind) for kind in result if not kind.described]
    flat = [each for branch in branches for each in _alternatives(branch)]
    return any_of(flat) if flat else {}


def _converted(kinds: Type) -> Type:
    if only(kinds, "optional"):
        message = "The result holds an optional, which JSON cannot."
        raise Mistake(message, "Use .orValue(…), or leave it out with [?x] or {?k: x}.")
    if only(kinds, "type"):
        raise Mistake("The result is a type, not a value.", "Compare it with another.")
    return union(*map(_converted_kind, kinds))


def _converted_kind(kind: Kind) -> Type:
    if kind.name in _BECOMES:
        return plain(_BECOMES[kind.name])
    fields = {name: _converted(each) for name, each in kind.fields.items()}
    return (replace(kind, inner=_converted(kind.inner), fields=fields, path=()),)


def _kind_fits(kind: Kind, expected: Type, depth: int) -> bool:
    if kind.name == "list" and only(expected, "list"):
        return fits(kind.content(), content_of(expected, "list"), depth - 1)
    if kind.fields and only(expected, "map"):  # an object that the author wrote
        return any(_fields_fit(kind, each, depth) for each in only(expected, "map"))
    if kind.name == "int" and "double" in names_of(expected):
        return True
    return bool(only(expected, kind.name))


def _fields_fit(written: Kind, expected: Kind, depth: int) -> bool:
    return all(
        fits(value, expected.of_field(name), depth - 1)
        for name, value in written.fields.items()
        if name in expected.field_names()
    )


def _schema(kind: Kind) -> Schema:
    if kind.name == "dyn":
        return {}
    schema: Schema = {"type": _JSON_NAMES[kind.name]}
    if kind.fields and not kind.inner:
        schema["properties"] = {n: schema_of(each) for n, each in kind.fields.items()}
    elif inner := schema_of(union(kind.inner, *kind.fields.values())):
        schema["items" if kind.name == "list" else "additionalProperties"] = inner
    return schema


def _alternatives(schema: Schema) -> list[Schema]:
    if set(schema) == {"type"} and isinstance(schema["type"], list):
        return [{"type": name} for name in schema["type"]]
    return list(schema.get("anyOf", [schema]))
