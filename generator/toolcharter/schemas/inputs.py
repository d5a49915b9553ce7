"""Writes the schema that a model is shown and that its calls must satisfy."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

import jsonschema_rs

from toolcharter.schemas.prose import one_line, plain_words
from toolcharter.schemas.reader import ShapeReader
from toolcharter.schemas.shape import (
    LOWER_BOUNDS,
    UPPER_BOUNDS,
    Node,
    Shape,
    left_to_api,
)
from toolcharter.schemas.unions import any_of
from toolcharter_runtime.contract import Schema
from toolcharter_runtime.text import compact_json, shorten

# Models and providers do best without references, so these are a last resort.
_MAX_INLINE_SHAPES = 3000
_MAX_INLINE_DEPTH = 16

_PLAIN_KEYWORDS = (
    "enum",
    "format",
    "contentEncoding",
    *(bound for pair in zip(LOWER_BOUNDS, UPPER_BOUNDS, strict=True) for bound in pair),
    "uniqueItems",
    "dependentRequired",
)


class Verbatim(str):
    """A description from the overlay, which is shown as its author wrote it."""


class _TooLargeInline(Exception):
    pass


def input_schema(reader: ShapeReader, shapes: list[Shape]) -> tuple[Schema, list[str]]:
    """Returns the schema, and the spec's mistakes that were repaired in it."""
    try:
        return _InputWriter(reader, share_components=False).document(shapes)
    except _TooLargeInline:
        return _InputWriter(reader, share_components=True).document(shapes)


def misfits(schema: Schema, values: Iterable[Any]) -> Iterator[tuple[Any, str]]:
    """Yields each value that the schema refuses, with the reason."""
    validator = jsonschema_rs.Draft202012Validator(schema, validate_formats=True)
    for value in values:
        try:
            validator.validate(value)
        except ValueError as fault:
            yield value, shorten(str(fault).partition("\n")[0], 200)


class _InputWriter:
    def __init__(self, reader: ShapeReader, *, share_components: bool) -> None:
        self._reader = reader
        self._share_components = share_components
        self._repairs: list[str] = []
        self._names: dict[object, str] = {}
        self._taken: set[str] = set()
        self._undefined: deque[tuple[str, Shape]] = deque()
        self._open: list[object] = []
        self._written = 0

    def document(self, shapes: list[Shape]) -> tuple[Schema, list[str]]:
        schema = self._union(shapes, "")
        definitions = {}
        while self._undefined:
            name, shape = self._undefined.popleft()
            definitions[name] = self._rules(shape, name)
        if definitions:
            schema["$defs"] = definitions
        return schema, list(dict.fromkeys(self._repairs))

    def _node(self, node: Node, path: str) -> Schema:
        return self._union(self._reader.shapes(node), path)

    def _union(self, shapes: list[Shape], path: str) -> Schema:
        schema = any_of([self._worded(shape, path) for shape in shapes])
        defaults = [s.keywords["default"] for s in shapes if "default" in s.keywords]
        if defaults and "$ref" not in compact_json(schema):
            if not any(misfits(schema, defaults[:1])):
                schema["default"] = defaults[0]
            elif "enum" in schema:
                self._note(path, "the default is outside the enum and is not shown")
        return schema

    def _worded(self, shape: Shape, path: str) -> Schema:
        for repair in shape.repairs:
            self._note(path, repair)
        schema = self._inline_or_reference(shape, path)
        written = shape.keywords.get("description", "")
        clean = one_line if isinstance(written, Verbatim) else plain_words
        if description := written and clean(written):
            schema["description"] = description
        return schema

    def _note(self, path: str, repair: str) -> None:
        self._repairs.append(f"In '{path}', {repair}." if path else f"{repair}.")

    def _inline_or_reference(self, shape: Shape, path: str) -> Schema:
        self._written += 1
        if self._written > _MAX_INLINE_SHAPES and not self._share_components:
            raise _TooLargeInline
        if not shape.children:
            return self._rules(shape, path)

        identity = shape.identity()
        if (
            identity in self._open
            or len(self._open) > _MAX_INLINE_DEPTH
            or (self._share_components and shape.name and self._open)
        ):
            self._define(identity, shape)
        if identity not in self._names:
            self._open.append(identity)
            schema = self._rules(shape, path)
            self._open.pop()
            if identity not in self._names:  # Otherwise it turned out to be recursive.
                return schema
        return {"$ref": f"#/$defs/{self._names[identity]}"}

    def _define(self, identity: object, shape: Shape) -> None:
        if identity in self._names:
            return
        name = stem = re.sub(r"[^A-Za-z0-9]+", "_", shape.name).strip("_") or "Nested"
        if name in self._taken:
            name = f"{stem}.{len(self._taken)}"
        self._taken.add(name)
        self._names[identity] = name
        self._undefined.append((name, shape))

    def _rules(self, shape: Shape, path: str) -> Schema:
        keywords = shape.keywords
        schema: Schema = {"type": shape.type} if shape.type else {}
        schema |= {key: keywords[key] for key in _PLAIN_KEYWORDS if key in keywords}
        for keyword in ("pattern", "multipleOf"):
            for value in keywords.get(keyword, ()):
                _also(schema, keyword, value)
        schema |= self._members(shape, path)

        for (keyword, key), node in shape.children.items():
            if keyword == "patternProperties":
                schema.setdefault(keyword, {})[key] = self._node(node, path)
            elif keyword == "prefixItems":
                schema.setdefault(keyword, []).append(self._node(node, path))
            elif keyword in ("not", "contains"):
                repairs = len(self._repairs)
                tested = _opened(self._node(node, path))
                # A repair lets more values in, which under `not` would keep more out.
                if keyword == "not" and len(self._repairs) > repairs:
                    self._note(path, left_to_api(keyword))
                else:
                    _also(schema, keyword, tested)
            elif keyword in ("items", "propertyNames"):
                schema[keyword] = self._node(node, f"{path}[]")
        if shape.type == "array":
            schema.setdefault("items", {})  # Providers insist on it.
        return schema

    def _members(self, shape: Shape, path: str) -> Schema:
        prefix = f"{path}." if path else ""
        sendable = self._reader.properties(shape, without="readOnly")
        schema: Schema = {}
        if shape.properties or shape.is_closed:
            schema["properties"] = {
                name: self._node(node, prefix + name) for name, node in sendable.items()
            }
        required = [n for n in shape.required if n in sendable or not shape.properties]
        if required:
            schema["required"] = required
        # Unless the spec invites other members, one that is misspelt is refused.
        if shape.other_properties:
            others = self._node(shape.other_properties, f"{prefix}*")
            schema |= {"additionalProperties": others} if others else {}
        elif "properties" in schema:
            schema["additionalProperties"] = False
        return schema


def _also(schema: Schema, keyword: str, value: object) -> None:
    if keyword in schema:
        schema.setdefault("allOf", []).append({keyword: value})
    else:
        schema[keyword] = value


def _opened(schema: Any) -> Any:
    """Lets a schema that only tests a value allow the value's other members."""
    if isinstance(schema, list):
        return [_opened(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: value if key in ("enum", "default") else _opened(value)
        for key, value in schema.items()
        if not (key == "additionalProperties" and value is False)
    }
