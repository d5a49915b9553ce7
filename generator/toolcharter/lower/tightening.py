"""Applies an overlay's constraints to a value. They may only tighten the spec's."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from toolcharter.diagnostics import suggest
from toolcharter.documents.yaml_scalars import FLAGS
from toolcharter.schemas.bounds import SAME_BOUND, looseness
from toolcharter.schemas.inputs import input_schema, misfits
from toolcharter.schemas.keywords import own_shapes
from toolcharter.schemas.reader import ShapeReader
from toolcharter.schemas.shape import (
    APPLIES_TO,
    ITEMS,
    LOWER_BOUNDS,
    NUMERIC,
    UPPER_BOUNDS,
    Known,
    Shape,
    intersect,
    without_null,
)
from toolcharter_runtime.text import compact_json

_ONLY_TIGHTEN = "An overlay may only tighten the spec; if the spec is wrong, patch it."
# Every format that an overlay may name is one of text.
_APPLIES_TO = APPLIES_TO | {"format": ("string",)}


class Mismatch(Exception):
    """A key does not fit the spec. The caller knows where it was written."""

    def __init__(self, message: str, remedy: str) -> None:
        super().__init__(message)
        self.message, self.remedy = message, remedy


def type_names(shapes: list[Shape]) -> str:
    return " or ".join(dict.fromkeys(shape.type or "any" for shape in shapes))


def with_booleans(shapes: list[Shape], rule: Mapping[str, Any]) -> dict[str, Any]:
    """Reads `yes` and `no` in a rule as booleans, if the value can only be one."""

    def read(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(read, value))
        return FLAGS.get(value.lower(), value) if isinstance(value, str) else value

    if type_names(without_null(shapes)) != "boolean":
        return dict(rule)
    return {k: read(v) if k in ("const", "enum") else v for k, v in rule.items()}


def check_values(
    reader: ShapeReader, shapes: list[Shape], values: Iterable[object]
) -> None:
    for value, fault in misfits(input_schema(reader, shapes)[0], values):
        allowed = [str(v) for shape in shapes for v in shape.keywords.get("enum", ())]
        remedy = suggest(str(value), allowed) if allowed else _ONLY_TIGHTEN
        if isinstance(value, int | float) and "string" in type_names(shapes):
            remedy = "If it is text, put it in quotes."
        message = f"the value {compact_json(value)} is not allowed: {fault}."
        raise Mismatch(message, remedy)


def check_applies(shapes: list[Shape], keyword: str) -> None:
    if keyword in _APPLIES_TO and not _subject_to(shapes, keyword):
        raise Mismatch(
            f"'{keyword}' says nothing about a value of type {type_names(shapes)}.",
            f"It applies to {' or '.join(_APPLIES_TO[keyword])} values only.",
        )


def _subject_to(shapes: list[Shape], keyword: str) -> list[Shape]:
    return [s for s in shapes if s.type in (None, *_APPLIES_TO.get(keyword, ()))]


def tighten(
    reader: ShapeReader, shapes: list[Shape], constraints: Mapping[str, Any]
) -> list[Shape]:
    if not constraints:
        return shapes
    constraints = with_booleans(shapes, constraints)
    for keyword, value in constraints.items():
        check_applies(shapes, keyword)
        _check_tightens(reader, shapes, keyword, value)

    own = {key: value for key, value in constraints.items() if key != "items"}
    tightened = [
        _without_stale_default(both)
        for shape in _constrained_only(shapes, constraints)
        for rule in own_shapes(own)
        if (both := intersect(rule, shape)) and _has_room(both)
    ]
    if not tightened:
        raise Mismatch(
            f"no {type_names(shapes)} value fits both this rule and the spec.",
            _ONLY_TIGHTEN,
        )
    if "items" in constraints:
        return [_with_items(reader, each, constraints["items"]) for each in tightened]
    return tightened


def _constrained_only(
    shapes: list[Shape], constraints: Mapping[str, Any]
) -> list[Shape]:
    """Drops the alternatives by which a call could step around the constraints."""
    types = {name for key in constraints for name in _APPLIES_TO.get(key, ())}
    if not types:
        return shapes
    # Null clears a text or a list. For an amount it often means "all of it".
    forbids_null = types & set(NUMERIC) or any(map(constraints.get, LOWER_BOUNDS))
    kept = types if forbids_null else {*types, "null"}
    narrowed = [shape for shape in shapes if shape.type in kept]
    for shape in shapes:
        if shape.type is None:
            narrowed += [replace(shape, type=n) for n in sorted(types - {"integer"})]
    return narrowed


def _check_tightens(
    reader: ShapeReader, shapes: list[Shape], keyword: str, value: Any
) -> None:
    relevant = _subject_to(shapes, keyword)
    if keyword in ("enum", "const"):
        check_values(reader, shapes, value if keyword == "enum" else [value])
    elif keyword == "type":
        for name in value if isinstance(value, list) else [value]:
            fitting = (name, None, "number" if name == "integer" else name)
            if not any(shape.type in fitting for shape in shapes):
                message = f"the spec's type is {type_names(shapes)}, not {name}."
                raise Mismatch(message, _ONLY_TIGHTEN)
    elif relevant and all(_is_looser(keyword, value, s.keywords) for s in relevant):
        keywords = relevant[0].keywords
        theirs = keyword if keyword in keywords else SAME_BOUND[keyword]
        raise Mismatch(
            f"'{keyword}: {compact_json(value)}' is not within the spec's "
            f"'{theirs}: {compact_json(keywords[theirs])}'.",
            _ONLY_TIGHTEN,
        )


def _is_looser(keyword: str, value: Any, spec: Mapping[str, Any]) -> bool:
    if keyword in ("format", "uniqueItems"):
        return keyword in spec and spec[keyword] != value
    if keyword not in (*LOWER_BOUNDS, *UPPER_BOUNDS):
        return False
    return any(
        looseness(keyword, value) > looseness(name, spec[name])
        for name in (keyword, SAME_BOUND.get(keyword, keyword))
        if name in spec
    )


def _has_room(shape: Shape) -> bool:
    keywords = shape.keywords
    return not any(
        keywords[low] > keywords[high]
        or (keywords[low] == keywords[high] and "exclusive" in low + high)
        for lower, high in zip(LOWER_BOUNDS, UPPER_BOUNDS, strict=True)
        for low in (lower, SAME_BOUND.get(lower, lower))
        if low in keywords and high in keywords
    )


def _without_stale_default(shape: Shape) -> Shape:
    allowed = shape.keywords.get("enum")
    is_stale = allowed and shape.keywords.get("default") not in allowed
    return shape.without("default") if is_stale else shape


def _with_items(reader: ShapeReader, shape: Shape, rule: Mapping[str, Any]) -> Shape:
    if shape.type != "array":
        return shape
    items = tighten(reader, reader.shapes(shape.items), rule)
    return replace(shape, children={**shape.children, ITEMS: (Known(items),)})
