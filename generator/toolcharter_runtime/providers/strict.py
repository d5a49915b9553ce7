"""Input schemas for the strict modes of OpenAI and Anthropic.

A strict schema only guides the model. Every call is still checked against the contract.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ..contract import Schema, ToolContract
from ..results import ConfigurationError
from .schemas import (
    alternatives,
    is_python_pattern,
    move_into_words,
    resolve,
    subschemas,
    types_of,
)

_STRUCTURE = {"type", "description", "properties", "required", "items", "enum", "const"}
_UNSHOWN = {"$defs", "$schema", "title", "additionalProperties"}
_FORMATS = {"date-time", "time", "date", "duration", "email", "hostname"}
_FORMATS |= {"ipv4", "ipv6", "uuid"}
_BOUNDS = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}
# This finds look-arounds, back-references, word boundaries and Unicode classes.
_ADVANCED_PATTERN = re.compile(r"\(\?[^:]|\\[1-9bBkpP]")
_TYPE_NAMES = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    type(None): "null",
}


@dataclass(frozen=True)
class Dialect:
    name: str
    null_means_absent: bool
    allows_recursion: bool
    expresses: Callable[[str, Any], bool]  # It takes a constraint's keyword and value.
    # It takes schemas by tool name.
    excesses: Callable[[dict[str, Schema]], Iterator[str]]


class _CannotFit(Exception):
    pass


def input_schemas(tools: Sequence[ToolContract], dialect: Dialect) -> list[Schema]:
    """Returns each tool's strict schema, or raises and names all that do not fit."""
    fitted: dict[str, Schema] = {}
    faults = []
    for tool in tools:
        try:
            fitted[tool["name"]] = _Rewriter(tool["input_schema"], dialect).rewrite()
        except _CannotFit as reason:
            faults.append(f"{tool['name']}: {reason}")
    faults += dialect.excesses(fitted)
    if faults:
        raise ConfigurationError(
            f"These tools do not fit the strict mode of {dialect.name}:\n"
            + "".join(f"  {fault}\n" for fault in faults)
            + "Narrow their `inputs` in the overlay, or define them without "
            "strict=True through view(only=[...])."
        )
    return list(fitted.values())


class _Rewriter:
    def __init__(self, root: Schema, dialect: Dialect) -> None:
        self._root = root
        self._dialect = dialect
        self._names: dict[str, str] = {}  # by reference
        self._definitions: dict[str, Schema] = {}

    def rewrite(self) -> Schema:
        schema = self._shape(self._root, "")
        return schema | ({"$defs": self._definitions} if self._definitions else {})

    def _schema(self, schema: Any, path: str) -> Schema:
        if not isinstance(schema, dict):
            schema = {}
        words = {key: schema[key] for key in ("description",) if key in schema}
        rest = {key: value for key, value in schema.items() if key not in words}
        unions = rest.keys() & {"anyOf", "oneOf"}
        if "$ref" in rest:
            # Strict modes allow nothing beside a reference.
            options = [self._reference(rest.pop("$ref"), path)]
            move_into_words(words := words | rest, list(rest))
            return {"anyOf": options} | words if words else options[0]
        if len(rest) == len(unions) == 1:
            options = [self._schema(branch, path) for branch in rest[unions.pop()]]
        else:
            options = [self._shape(s, path) for s in alternatives(rest, self._root)]
        if not options:
            raise _CannotFit(f"`{path}` allows no value")
        if len(options) > 1 or "$ref" in options[0]:
            return {"anyOf": options} | words
        texts = [
            part["description"] for part in (words, *options) if "description" in part
        ]
        return options[0] | ({"description": " ".join(texts)} if texts else {})

    def _reference(self, reference: str, path: str) -> Schema:
        if reference not in self._names:
            name = self._names[reference] = reference.rpartition("/")[2]
            self._definitions[name] = self._schema(resolve(reference, self._root), path)
        name = self._names[reference]
        if name not in self._definitions and not self._dialect.allows_recursion:
            raise _CannotFit(f"`{path}` is recursive")
        return {"$ref": f"#/$defs/{name}"}

    def _shape(self, shape: Schema, path: str) -> Schema:
        types = types_of(shape) or _implied_types(shape)
        if not types:
            raise _CannotFit(f"`{path}` takes a value of any type")
        strict = {key: value for key, value in shape.items() if key not in _UNSHOWN}
        strict["type"] = types[0] if len(types) == 1 else types
        for keyword in ("properties", "required", "items"):
            strict.pop(keyword, None)
        beyond = [
            keyword
            for keyword, value in strict.items()
            if not _is_structure(keyword, value)
            and not self._dialect.expresses(keyword, value)
        ]
        move_into_words(strict, beyond)
        if "array" in types:
            strict["items"] = self._schema(shape.get("items"), f"{path}[]")
        if "object" in types:
            strict |= self._object(shape, path)
        return strict

    def _object(self, shape: Schema, path: str) -> Schema:
        declared = shape.get("properties", {})
        required = shape.get("required", [])
        is_open = shape.get("additionalProperties") is not False
        is_map = bool(shape.get("patternProperties")) or (is_open and not declared)
        if (path and is_map) or not declared.keys() >= set(required):
            raise _CannotFit(f"`{path}` is an object with free-form keys")
        properties = {}
        for name, schema in declared.items():
            if schema is False:
                continue
            properties[name] = self._schema(schema, f"{path}.{name}" if path else name)
            if self._dialect.null_means_absent and name not in required:
                properties[name] = _or_null(properties[name])
        if self._dialect.null_means_absent:
            required = list(properties)
        return {
            "properties": properties,
            "required": required,
            "additionalProperties": False,
        }


def _literals(schema: Schema) -> list[Any]:
    return [schema["const"]] if "const" in schema else list(schema.get("enum", []))


def _implied_types(shape: Schema) -> list[str]:
    if "properties" in shape:
        return ["object"]
    if "items" in shape:
        return ["array"]
    names = [_TYPE_NAMES.get(type(value), "") for value in _literals(shape)]
    return list(dict.fromkeys(names)) if all(names) else []


def _is_structure(keyword: str, value: Any) -> bool:
    if keyword in ("enum", "const"):
        return all(type(each) in _TYPE_NAMES for each in _literals({keyword: value}))
    return keyword in _STRUCTURE


def _or_null(schema: Schema) -> Schema:
    null = {"type": "null"}
    if "$ref" in schema:
        return {"anyOf": [schema, null]}
    if "anyOf" in schema:
        others = [option for option in schema["anyOf"] if option != null]
        return schema | {"anyOf": [*others, null]}
    nullable = {key: value for key, value in schema.items() if key != "const"}
    nullable["type"] = list(dict.fromkeys([*types_of(schema), "null"]))
    if literals := _literals(schema):
        nullable["enum"] = [*(value for value in literals if value is not None), None]
    return nullable


def _openai_expresses(keyword: str, value: Any) -> bool:
    if keyword == "format":
        return value in _FORMATS
    if keyword == "pattern":
        return is_python_pattern(value) and not _ADVANCED_PATTERN.search(value)
    return keyword in _BOUNDS or keyword in ("minItems", "maxItems")


def _anthropic_expresses(keyword: str, value: Any) -> bool:
    if keyword == "format":
        return value in _FORMATS or value == "uri"
    return keyword == "minItems" and value <= 1


def _nesting(schema: Schema) -> int:
    inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", [])]
    inner += [schema["items"]] if "items" in schema else []
    return ("properties" in schema) + max(map(_nesting, inner), default=0)


def _openai_excesses(schemas: dict[str, Schema]) -> Iterator[str]:
    for tool, schema in schemas.items():
        nodes = list(subschemas(schema))
        names = [name for node in nodes for name in node.get("properties", {})]
        values = [value for node in nodes for value in _literals(node)]
        definitions = schema.get("$defs", {})
        text = sum(len(str(word)) for word in (*names, *values, *definitions))
        levels = max(map(_nesting, (schema, *definitions.values())))
        for what, count, limit in (
            ("properties", len(names), 5000),
            ("levels of nesting", levels, 10),
            ("enum values", len(values), 1000),
            ("characters of names and values", text, 120_000),
        ):
            if count > limit:
                yield f"{tool}: {count} {what}, and the limit is {limit}"


def _optional_count(schema: Schema) -> int:
    return sum(
        len(node["properties"]) - len(node["required"])
        for node in subschemas(schema)
        if "properties" in node
    )


def _union_count(schema: Schema) -> int:
    return sum("anyOf" in n or len(types_of(n)) > 1 for n in subschemas(schema))


def _anthropic_excesses(schemas: dict[str, Schema]) -> Iterator[str]:
    """Yields each limit that is passed. Anthropic sums over all strict tools."""
    measures: list[tuple[str, Callable[[Schema], int], int]] = [
        ("tools", lambda _: 1, 20),
        ("optional arguments", _optional_count, 24),
        ("arguments of several types", _union_count, 16),
    ]
    for what, measure, limit in measures:
        counts = {tool: measure(schema) for tool, schema in schemas.items()}
        if (total := sum(counts.values())) > limit:
            shares = ", ".join(f"{tool} ({n})" for tool, n in counts.items() if n)
            yield f"{shares}: {total} {what} together, and the limit is {limit}"


_OPENAI = Dialect(
    "OpenAI",
    null_means_absent=True,
    allows_recursion=True,
    expresses=_openai_expresses,
    excesses=_openai_excesses,
)
_ANTHROPIC = Dialect(
    "Anthropic",
    null_means_absent=False,
    allows_recursion=False,
    expresses=_anthropic_expresses,
    excesses=_anthropic_excesses,
)
DIALECTS = {"anthropic": _ANTHROPIC, "openai": _OPENAI, "openai-responses": _OPENAI}
