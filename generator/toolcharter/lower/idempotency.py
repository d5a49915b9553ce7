"""Where a write's idempotency key goes, and what makes two calls one operation."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from toolcharter.diagnostics import suggest
from toolcharter.lower.api_inputs import ApiInput, ApiInputs, wire_form
from toolcharter.lower.requests import header_error
from toolcharter.lower.scope import ToolScope
from toolcharter.overlay import writes
from toolcharter.overlay.inputs import IDEMPOTENCY_KEY
from toolcharter.schemas.reader import ShapeReader
from toolcharter.schemas.shape import Known, Node, Shape
from toolcharter_runtime.contract import Idempotency
from toolcharter_runtime.contract.paths import first_step, is_too_long

_DEFAULT_HEADER = "Idempotency-Key"
_SHORTEST_SAFE_KEY = 16
_UUID_LENGTH = 36
_MANNER = ("style", "explode", "media_type")


class Carrier(NamedTuple):
    """The input that the spec has for a write's key."""

    argument: str
    input: ApiInput
    shapes: list[Shape]  # Of the value that is the key.
    path: Sequence[str] = ()  # To that value, within the input.
    rest: ApiInput | None = None  # What a model may still send in the input.


def without_keys(offered: ApiInputs, carrier: Carrier | None = None) -> ApiInputs:
    """A model never makes up a key."""
    left = {
        argument: each
        for argument, each in offered.by_argument.items()
        if each.required or not _is_key(each)
    }
    if carrier and carrier.rest:
        left[carrier.argument] = carrier.rest
    elif carrier:
        left.pop(carrier.argument, None)
    return replace(offered, by_argument=left)


def key_carrier(scope: ToolScope, offered: ApiInputs) -> Carrier | None:
    declared = scope.tool.idempotency or writes.Idempotency()
    if scope.tool.level != "write":
        return None
    if declared.field:
        return _field_carrier(scope, offered, declared.field)
    for argument, each in offered.by_argument.items():
        header = declared.header
        if each.matches("header", header) if header else _is_key(each):
            return Carrier(argument, each, scope.reader.shapes(each.node))
    return None


def _field_carrier(scope: ToolScope, offered: ApiInputs, field: str) -> Carrier | None:
    reader, place = scope.reader, scope.place("idempotency", "field")
    fields = {
        each.name: argument
        for argument, each in offered.by_argument.items()
        if each.name and each.location in ("query", "body")
    }
    name, _, rest = first_step(field, fields)
    if name not in fields or "[]" in field.removeprefix(name) or is_too_long(field):
        message = f"The operation has no body or query field '{field}'."
        scope.error(place, message, suggest(name, fields))
        return None
    each, path = offered.by_argument[fields[name]], list[str]()
    shapes = reader.shapes(each.node)
    while rest:
        known = {name: None for shape in shapes for name in shape.properties}
        step, _, rest = first_step(rest, known)
        shapes = [inner for shape in shapes for inner in _member(reader, shape, step)]
        if not shapes or not step:
            holder = ".".join([name, *path])
            remedy = suggest(step, known) if known else "Name a field that holds text."
            scope.error(place, f"'{holder}' has no member '{step}'.", remedy)
            return None
        path.append(step)
    if not (texts := list(filter(_holds_text, shapes))):
        remedy = "Name a field that takes any text, or leave the key in a header."
        if any(shape.type == "object" for shape in shapes):
            remedy = f"Name a member of it, as in `field: {field}.intent`."
        message = f"'{field}' cannot hold the key, which is text."
        if path or field != name or scope.overlay.settings.toolcharter >= 3:
            scope.error(place, message, remedy)
            return None
        # Released overlays of earlier editions passed, and must go on passing.
        scope.report.warn(
            "unfit-key", place, message, remedy, tool=scope.name, fatal=False
        )
        texts = shapes
    if not path:
        return Carrier(fields[name], each, texts)
    if (key := ".".join([fields[name], *path])) in (scope.tool.inputs or ()):
        message = (
            f"'{field}' carries the idempotency key, which differs for each write."
        )
        scope.error(scope.place("inputs", key), message, "Remove it.")
    if not (others := _without_member(reader, each.node, path)):
        return Carrier(fields[name], each, texts, path)
    # The key makes the object be sent, so its other required members must be too.
    required = all(shape.required for shape in others)
    left = replace(each, node=(Known(others),), required=required)
    return Carrier(fields[name], each, texts, path, left)


def _member(reader: ShapeReader, shape: Shape, name: str) -> list[Shape]:
    if name in shape.properties:
        return reader.shapes(shape.properties[name])
    is_map = shape.is_free_form or shape.other_properties
    return reader.shapes(shape.other_properties) if is_map else []


def _holds_text(shape: Shape) -> bool:
    is_listed = "enum" in shape.keywords or "const" in shape.keywords
    is_other = shape.keywords.get("format") in ("date", "date-time", "email", "binary")
    return shape.type in ("string", None) and not (is_listed or is_other)


def _without_member(
    reader: ShapeReader, node: Node, path: Sequence[str]
) -> list[Shape]:
    """Returns the objects that can hold the key, less its member, if any has more."""
    name, found = path[0], []
    for shape in reader.shapes(node):
        if not _member(reader, shape, name):
            continue
        children, required = dict(shape.children), dict.fromkeys(shape.required)
        inner = children.pop(("properties", name), None)
        required.pop(name, None)
        if inner and path[1:] and (left := _without_member(reader, inner, path[1:])):
            children["properties", name] = (Known(left),)
            required |= {name: None} if all(each.required for each in left) else {}
        shape_left = replace(shape, type="object", children=children)
        if shape_left.properties or shape.is_free_form or shape.other_properties:
            found.append(shape_left.having(required=tuple(required)))
    return found


def lower_idempotency(scope: ToolScope, carrier: Carrier | None) -> Idempotency:
    declared = scope.tool.idempotency or writes.Idempotency()
    edition = scope.overlay.edition
    lowered: Idempotency = {
        "location": "header",
        "name": declared.header or _DEFAULT_HEADER,
        "honoured": bool(declared.honoured),
        "repeatable": bool(declared.repeatable),
        "window": declared.window or edition.window,
    }
    lengths = [declared.max_length] if declared.max_length else []
    if carrier:
        each = carrier.input
        assert each.name and each.location in ("header", "query", "body")
        lowered |= {"location": each.location, "name": each.name}
        if carrier.path:
            written = wire_form(scope.reader, each).items()
            manner: Any = {key: value for key, value in written if key in _MANNER}
            lowered["path"] = list(carrier.path)
            lowered |= manner
        for shape in carrier.shapes:
            if "maxLength" in shape.keywords:
                lengths.append(shape.keywords["maxLength"])
            if shape.keywords.get("format") == "uuid":
                lowered["format"] = "uuid"
    if lengths:
        lowered["max_length"] = min(lengths)
    if declared.quoted:
        lowered["quoted"] = True
    kept_for = edition.honoured_for if declared.honoured is True else declared.honoured
    if kept_for:
        lowered["honoured_for"] = kept_for
    if declared.identity is not None:
        lowered["identity"] = declared.identity
    if declared.check:
        lowered["check"] = declared.check
    _check_key(scope, lowered)
    return lowered


def _is_key(each: ApiInput) -> bool:
    can_carry = each.location in ("header", "query", "body")
    return can_carry and bool(IDEMPOTENCY_KEY.fullmatch(each.name or ""))


def _check_key(scope: ToolScope, key: Idempotency) -> None:
    length = key.get("max_length", _UUID_LENGTH)
    if length < _SHORTEST_SAFE_KEY:
        scope.error(
            scope.place("idempotency"),
            f"Keys of {length} characters could collide.",
            f"Choose a header or field that holds {_SHORTEST_SAFE_KEY} or more.",
        )
    elif "format" in key and length < _UUID_LENGTH:
        scope.error(
            scope.place("idempotency"),
            f"The key must be a UUID, which {length} characters cannot hold.",
            "Raise `max_length`, or correct the spec with `patches`.",
        )
    if key["location"] == "header":
        for name in (*scope.common_headers, *scope.tool.headers):
            if name.lower() == key["name"].lower():
                problem = "carries the idempotency key, which differs for each write."
                header_error(scope, name, problem, "Remove it.")
    elif "quoted" in key:
        scope.error(
            scope.place("idempotency", "quoted"),
            f"`quoted` is for a header, and this key goes in the {key['location']}.",
            "Remove it.",
        )
