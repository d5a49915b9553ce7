"""Values that a schema refuses, each as near as possible to one that it accepts."""

from typing import Any

from toolcharter_runtime.contract import Schema
from toolcharter_runtime.schemas.validation import satisfies

_LONGEST_TEXT = 100_000


def near_misses(schema: Schema) -> list[Any]:
    """One value just outside each bound, list of values, pattern or format."""
    if not isinstance(schema, dict):
        return []
    values = [
        schema[keyword] + step
        for keyword, step in (
            ("minimum", -1),
            ("exclusiveMinimum", 0),
            ("maximum", 1),
            ("exclusiveMaximum", 0),
        )
        if keyword in schema
    ]
    lengths = (schema.get("minLength", 0) - 1, schema.get("maxLength", -2) + 1)
    values += ["x" * int(length) for length in lengths if 0 <= length < _LONGEST_TEXT]
    if isinstance(schema.get("const"), bool):
        values.append(not schema["const"])
    elif schema.keys() & {"enum", "const", "pattern", "format"}:
        values.append("not valid!")
    return values


def counterexamples(schema: Schema, root: Schema) -> list[Any]:
    """The near misses, or else a value of the wrong type. `root` holds the `$defs`."""
    whole = {"allOf": [schema], "$defs": root.get("$defs", {})}
    if found := [each for each in near_misses(schema) if not satisfies(whole, each)]:
        return found
    return [each for each in (1.5, "text") if not satisfies(whole, each)][:1]
