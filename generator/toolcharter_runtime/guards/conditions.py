"""The conditions of `approval.unless` that are written as schemas."""

from typing import Any

from ..call.charter import Tool
from ..contract import JsonObject
from ..http.request.styles import is_absent
from ..schemas.validation import satisfies

_KEYWORDS_BY_TYPE = {
    "number": "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf",
    "string": "minLength maxLength pattern format",
    "array": "minItems maxItems uniqueItems items prefixItems contains",
    "object": "minProperties maxProperties properties required propertyNames "
    "patternProperties additionalProperties dependentRequired",
}
_TYPE_OF = {
    keyword: kind
    for kind, keywords in _KEYWORDS_BY_TYPE.items()
    for keyword in keywords.split()
}
_SUBSCHEMAS = {"items", "prefixItems", "contains", "additionalProperties"}
_SUBSCHEMAS |= {"allOf", "anyOf", "oneOf", "then", "else"}
_JSON_TYPES = {bool: "boolean", int: "number", float: "number", str: "string"}
_JSON_TYPES |= {list: "array", dict: "object"}


def all_hold(tool: Tool, arguments: JsonObject) -> bool:
    """A value that is absent, or that leaves no trace in the request, fails."""
    for keys, condition in tool.conditions:
        value: Any = arguments
        for key in keys:
            if not isinstance(value, dict) or key not in value:
                return False
            value = value[key]
        source = tool.inputs_by_argument.get(keys[0])
        if source and is_absent(source, value):
            return False
        if value is None and not names_null(condition):
            return False
        if not satisfies({"allOf": [condition, demanding(condition)]}, value):
            return False
    return bool(tool.conditions)


def names_null(schema: Any) -> bool:
    if not isinstance(schema, dict):
        return False
    listed = [schema["const"]] if "const" in schema else schema.get("enum", ())
    branches = [*schema.get("anyOf", ()), *schema.get("oneOf", ())]
    named = None in listed or "null" in schema.get("type", ())
    return named or any(map(names_null, branches))


def demanding(schema: Any) -> Any:
    """In JSON Schema, null passes `maximum` and {} passes `properties`. Not here."""
    if isinstance(schema, list):
        return [demanding(branch) for branch in schema]
    if not isinstance(schema, dict):
        return schema
    strict = dict(schema)
    if types := sorted({_TYPE_OF[key] for key in schema if key in _TYPE_OF}):
        strict.setdefault("type", types)
    if isinstance(denied := schema.get("not"), dict):  # ["prod"] is not "prod"
        listed = [denied["const"]] if "const" in denied else denied.get("enum", ())
        if kinds := {_JSON_TYPES[type(each)] for each in listed if each is not None}:
            strict.setdefault("type", sorted(kinds))
    for key in _SUBSCHEMAS.intersection(schema):
        strict[key] = demanding(schema[key])
    if properties := schema.get("properties"):
        strict["properties"] = {k: demanding(v) for k, v in properties.items()}
        needed = {name for name, rule in properties.items() if rule is not False}
        strict["required"] = sorted(needed.union(schema.get("required", ())))
    return strict
