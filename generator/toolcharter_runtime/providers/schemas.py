"""Ways to read and restate a contract's schemas for a model provider."""

import re
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

from .. import phrases
from ..contract import Schema
from ..text import compact_json

_MAPS_OF_SCHEMAS = ("properties", "patternProperties", "dependentSchemas", "$defs")
_LISTS_OF_SCHEMAS = ("anyOf", "oneOf", "allOf", "prefixItems")
_SINGLE_SCHEMAS = (
    *("items", "contains", "unevaluatedItems"),
    *("additionalProperties", "propertyNames", "unevaluatedProperties"),
    *("not", "if", "then", "else"),
)


def subschemas(schema: Any) -> Iterator[Schema]:
    """Yields `schema` and every schema inside it, without following references."""
    if not isinstance(schema, dict):
        return
    yield schema
    for keyword, value in schema.items():
        if keyword in _MAPS_OF_SCHEMAS:
            for inner in value.values():
                yield from subschemas(inner)
        elif keyword in _LISTS_OF_SCHEMAS:
            for inner in value:
                yield from subschemas(inner)
        elif keyword in _SINGLE_SCHEMAS:
            yield from subschemas(value)


def types_of(schema: Schema) -> list[str]:
    declared = schema.get("type", [])
    return [declared] if isinstance(declared, str) else list(declared)


def move_into_words(schema: Schema, keywords: list[str]) -> None:
    """Replaces `keywords` with sentences in the description."""
    words = [schema["description"]] if schema.get("description") else []
    for keyword in keywords:
        value = schema.pop(keyword)
        text = value if keyword in ("pattern", "format") else compact_json(value)
        if (key := f"keyword.{keyword}") in phrases.current.get():
            words.append(phrases.say(key, value=text))
        else:
            words.append(f"{keyword}: {text}.")
    if words:
        schema["description"] = " ".join(words)


def for_openai(schema: Schema) -> Schema:
    """Adapts `schema` for OpenAI in place. It may allow more, but never less.

    OpenAI refuses every tool of a request for one array without `items`, or one
    pattern that Python's `re` cannot compile.
    """
    for node in subschemas(schema):
        if "array" in types_of(node):
            node.setdefault("items", {})
        _reword_foreign_patterns(node)
    return schema


def is_python_pattern(pattern: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):  # `re` warns of nested sets.
            re.compile(pattern)
    except (re.error, OverflowError, RecursionError):
        return False
    return True


def _reword_foreign_patterns(node: Schema) -> None:
    """Moves patterns that Python cannot compile into the description.

    `not`, `if` and `oneOf` move whole, since a looser part could make them stricter.
    """
    if "oneOf" in node and "anyOf" not in node and _has_foreign_pattern(node["oneOf"]):
        node["anyOf"] = node.pop("oneOf")
    moved = [
        keyword
        for keyword in ("not", "oneOf", "contains")
        if _has_foreign_pattern(node.get(keyword))
    ]
    if "contains" in moved:
        moved += [key for key in ("minContains", "maxContains") if key in node]
    if _has_foreign_pattern(node.get("if")):
        moved += [key for key in ("if", "then", "else") if key in node]
    if not is_python_pattern(node.get("pattern", "")):
        moved.append("pattern")
    if not all(map(is_python_pattern, node.get("patternProperties", ()))):
        closing = "patternProperties", "additionalProperties", "unevaluatedProperties"
        moved += [key for key in closing if key in node]
    move_into_words(node, moved)


def _has_foreign_pattern(schemas: Any) -> bool:
    return not all(
        is_python_pattern(pattern)
        for schema in (schemas if isinstance(schemas, list) else [schemas])
        for node in subschemas(schema)
        for pattern in (node.get("pattern", ""), *node.get("patternProperties", ()))
    )


def for_gemini(schema: Schema) -> Schema:
    """Adapts `schema` in place for Gemini, which lacks `const` and exclusive bounds."""
    for node in subschemas(schema):
        if "const" in node:
            node["enum"] = [node.pop("const")]
        move_into_words(node, [key for key in node if key.startswith("exclusive")])
    return schema


def resolve(reference: str, root: Schema) -> Any:
    target: Any = root
    for step in reference.split("/")[1:]:
        target = target[step.replace("~1", "/").replace("~0", "~")]
    return target


def alternatives(schema: Any, root: Schema, seen: tuple[str, ...] = ()) -> list[Schema]:
    """Returns the shapes that `schema` allows, with no top reference or combinator.

    They may allow more than `schema` does, and never less.
    """
    if not isinstance(schema, dict):
        return [{}] if schema else []
    own = dict(schema)
    choices = [[part] for part in own.pop("allOf", [])]
    choices += [own.pop(union) for union in ("anyOf", "oneOf") if union in own]
    if (reference := own.pop("$ref", None)) is not None:
        if reference in seen:
            return []
        choices.append([resolve(reference, root)])
        seen = (*seen, reference)
    shapes = [own]
    for choice in choices:
        options = [each for part in choice for each in alternatives(part, root, seen)]
        shapes = [_both(shape, option) for shape in shapes for option in options]
    return shapes


def _both(outer: Schema, inner: Schema) -> Schema:
    merged = inner | outer
    if "required" in outer and "required" in inner:
        merged["required"] = list(dict.fromkeys(outer["required"] + inner["required"]))
    if "type" in outer and "type" in inner and len(types_of(inner)) == 1:
        merged["type"] = inner["type"]
    if "properties" in outer and "properties" in inner:
        ours, theirs = outer["properties"], inner["properties"]
        shared = {n: {"allOf": [ours[n], theirs[n]]} for n in ours if n in theirs}
        merged["properties"] = ours | theirs | shared
    return merged


def drop_optional_nulls(value: Any, schemas: list[Any], root: Schema) -> Any:
    """Removes each null that may stand for a property left out.

    A null can clear a field, so it stays only where every shape that the object may
    have requires the property. Nulls in lists and under unknown names stay too.
    """
    if not isinstance(value, list | Mapping):
        return value
    shapes = [shape for schema in schemas for shape in alternatives(schema, root)]
    if isinstance(value, list):
        items = [shape["items"] for shape in shapes if "items" in shape]
        return [drop_optional_nulls(item, items, root) for item in value]
    shapes = [shape for shape in shapes if _may_describe(shape, value)] or shapes
    kept = {}
    for name, member in value.items():
        owners = [shape for shape in shapes if name in shape.get("properties", {})]
        is_optional = any(name not in shape.get("required", []) for shape in owners)
        if member is not None or not is_optional:
            inner = [shape["properties"][name] for shape in owners]
            kept[name] = drop_optional_nulls(member, inner, root)
    return kept


def _may_describe(shape: Schema, value: Mapping[str, Any]) -> bool:
    """Returns whether the value has exactly this shape's names, and fits its tags."""
    properties = shape.get("properties", {})
    return properties.keys() == value.keys() and all(
        value[name] is None
        or value[name] in schema.get("enum", [schema.get("const", value[name])])
        for name, schema in properties.items()
        if isinstance(schema, dict)
    )
