"""Whether a write needs a person's consent, and what that person is shown."""

from collections.abc import Awaitable, Callable
from functools import reduce
from operator import getitem
from typing import Any, NamedTuple, TypeAlias, TypedDict

from ..contract import JsonObject, Level, ReversibleBy, Schema, ToolContract
from ..writes.identity import steps
from .arguments import satisfies


class ApprovalRequest(TypedDict):
    id: str
    time: str
    package: str
    tool: str
    does: str
    level: Level
    reversible: bool | ReversibleBy
    principal: str | None
    scope: str | None
    arguments: JsonObject  # as the model gave them
    request: JsonObject  # method, url, headers and body, with fixed and context values
    shown_for: list[str]  # the framework calls that paused for it


Approver: TypeAlias = Callable[[ApprovalRequest], bool | Awaitable[bool]]


class Consent(NamedTuple):
    """Who agreed. Both are None for a write that needs no approval."""

    by: str | None = None
    approval_id: str | None = None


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


def needs_approval(tool: ToolContract, arguments: JsonObject) -> bool:
    rule = tool.get("approval", "always")
    if isinstance(rule, str):
        return rule != "never"
    conditions = rule["unless"].items()
    return not conditions or not all(_holds(arguments, *pair) for pair in conditions)


def _holds(arguments: JsonObject, path: str, condition: Schema) -> bool:
    if (keys := steps(arguments, path)) is None:
        return False
    value: Any = reduce(getitem, keys, arguments)
    return satisfies({"allOf": [condition, demanding(condition)]}, value)


def demanding(schema: Any) -> Any:
    """In JSON Schema, null passes `maximum` and {} passes `properties`. Not here."""
    if isinstance(schema, list):
        return [demanding(branch) for branch in schema]
    if not isinstance(schema, dict):
        return schema
    strict = dict(schema)
    if types := sorted({_TYPE_OF[key] for key in schema if key in _TYPE_OF}):
        strict.setdefault("type", types)
    for key in _SUBSCHEMAS.intersection(schema):
        strict[key] = demanding(schema[key])
    if properties := schema.get("properties"):
        strict["properties"] = {k: demanding(v) for k, v in properties.items()}
        needed = {name for name, rule in properties.items() if rule is not False}
        strict["required"] = sorted(needed.union(schema.get("required", ())))
    return strict
