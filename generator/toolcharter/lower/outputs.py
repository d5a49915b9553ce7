"""Checks the overlay's output paths against the reply, and builds what is kept."""

from collections import ChainMap
from dataclasses import dataclass

from toolcharter.diagnostics import suggest
from toolcharter.lower.media import kind_of, preferred
from toolcharter.lower.scope import ToolScope
from toolcharter.lower.tightening import Mismatch, type_names
from toolcharter.schemas.outputs import (
    field_shapes,
    fields_of,
    has_field,
    item_shapes,
    output_schema,
    readable,
)
from toolcharter.schemas.prose import one_line
from toolcharter.schemas.reader import ShapeReader
from toolcharter.schemas.shape import ITEMS, Known, Node, Shape
from toolcharter.spec.model import Content, Operation, Response
from toolcharter_runtime.contract import Keep, Output, RequestTemplate
from toolcharter_runtime.contract.media import essence
from toolcharter_runtime.contract.paths import MAX_STEPS, first_step, is_too_long

_EMPTY_STATUSES = ("204", "205")
_MAX_LIST_NESTING = 8


@dataclass(frozen=True)
class DeclaredReply:
    shapes: list[Shape]
    accept: str | None
    is_empty: bool  # The spec promises no body, or an object with no member.
    json_types: list[str]  # It is empty unless the spec promises JSON of known types.


@dataclass(frozen=True)
class Found:
    names: list[str]
    shapes: list[Shape]
    is_checked: bool  # It is false if the spec does not describe that part.


def success_reply(reader: ShapeReader, operation: Operation) -> DeclaredReply:
    responses = [each for each in operation.responses if each.status.startswith("2")]
    responses = responses or [r for r in operation.responses if r.status == "default"]
    shapes: list[Shape] = []
    accepted: dict[str, None] = {}
    for response in responses:
        if response.status in _EMPTY_STATUSES:
            shapes.append(Shape("null"))
        elif response.contents:
            content = preferred(response.contents)
            kind = kind_of(content.media_type)
            if "*" not in content.media_type:
                accepted[content.media_type] = None
            if kind == "stream":
                shapes.append(_streamed(reader, content))
            elif kind in ("json", "any"):
                shapes += readable(reader, (content.schema,))
            else:
                shapes.append(Shape("string" if kind == "text" else None))
    is_empty = bool(responses) and all(map(_holds_nothing, shapes))
    types = _json_types(responses, shapes)
    return DeclaredReply(
        shapes or [Shape()], ", ".join(accepted) or None, is_empty, types
    )


def _json_types(responses: list[Response], shapes: list[Shape]) -> list[str]:
    kinds = {kind_of(preferred(r.contents).media_type) for r in responses if r.contents}
    types = {"number" if s.type == "integer" else s.type or "" for s in shapes}
    # Specs also give the type string to files and to plain text.
    if not kinds or kinds - {"json", "any"} or types & {"", "string"}:
        return []
    may_be_empty = any(not each.contents for each in responses)
    return sorted(types | {"null"} if may_be_empty else types)


def promised_types(
    reply: DeclaredReply, request: RequestTemplate, *, exactly: bool
) -> list[str]:
    """Returns the reply's JSON types. A bare object means any, unless `exactly`."""
    accept = request.get("accept")
    if accept != reply.accept and not _is_versioned(accept or ""):
        return []  # The overlay asks for another form of the reply.
    is_bare = any(s.type == "object" and not s.properties for s in reply.shapes)
    return ["any"] if reply.json_types and is_bare and not exactly else reply.json_types


def _is_versioned(accept: str) -> bool:
    """Returns whether it names JSON. GitHub's `raw+json` does not: it gives a file."""
    return kind_of(accept) == "json" and "raw" not in accept and "html" not in accept


def _holds_nothing(shape: Shape) -> bool:
    is_bare = shape.type == "object" and not (shape.properties or shape.is_free_form)
    return is_bare or shape.type == "null"


def _streamed(reader: ShapeReader, content: Content) -> Shape:
    """Returns a stream's shape as a list, whether the spec describes it or an item."""
    described = readable(reader, (content.schema,))
    items = [s for s in through_lists(reader, described) if s.type == "object"]
    item: Node = (Known(items),) if items else ()
    if essence(content.media_type) == "text/event-stream":
        text = {"type": "string"}
        # The spec may describe the event itself, whose data it then calls text.
        data = {} if not items or has_field(items, "data") else item[0]
        members = {"event": text, "id": text, "data": data}
        item = ({"properties": members, "required": ["data"]},)
    return Shape("array", children={ITEMS: item})


def through_lists(reader: ShapeReader, shapes: list[Shape]) -> list[Shape]:
    """Returns the alternatives, with each list replaced by its items."""
    flat: list[Shape] = []
    for _ in range(_MAX_LIST_NESTING):
        flat += [shape for shape in shapes if shape.type != "array"]
        shapes = item_shapes(reader, shapes)
    return flat


def find_path(reader: ShapeReader, shapes: list[Shape], path: str) -> Found:
    names: list[str] = []
    is_checked = True
    if is_too_long(path):
        raise Mismatch(f"it has over {MAX_STEPS} steps.", "Shorten it.")
    if path.startswith("[]"):
        _check_is_list(shapes, "the reply")
        path = path.lstrip("[]").removeprefix(".")
    while path:
        holders = through_lists(reader, shapes)
        declared = ChainMap(*(shape.properties for shape in holders))
        name, says_list, path = first_step(path, declared)
        fields = [name] if has_field(holders, name) else fields_of(holders)
        maps = [shape for shape in holders if shape.is_free_form]
        if name not in fields and not (name == "*" and fields):
            if fields or not maps:
                where = f"'{'.'.join(names)}'" if names else "the reply"
                otherwise = "" if fields else f"Its type is {type_names(holders)}."
                remedy = suggest(name, fields, otherwise)
                raise Mismatch(f"{where} has no field '{name}'.", remedy)
            is_checked &= any(shape.other_properties for shape in maps)
        shapes = field_shapes(reader, holders, name)
        names.append(name)
        if says_list:
            _check_is_list(shapes, f"'{name}'")
    return Found(names, shapes, is_checked)


def _check_is_list(shapes: list[Shape], what: str) -> None:
    if not any(shape.type in ("array", None) for shape in shapes):
        raise Mismatch(f"{what} is not a list.", "Remove the [].")


def lower_output(scope: ToolScope, reply: DeclaredReply) -> Output:
    tool = scope.tool
    keep: Keep = True if tool.output == "all" else {}
    fields = {} if tool.output == "all" else tool.output
    decoded = []
    for path in (path for path, field in fields.items() if not field.value):
        place = scope.place("output", path)
        try:
            found = find_path(scope.reader, reply.shapes, path)
        except Mismatch as error:
            message = (
                f"The output path '{path}' is not in the response: {error.message}"
            )
            scope.error(place, message, error.remedy)
            continue
        keep = _keeping(keep, found.names)
        if fields[path].decode:
            decoded.append(found.names)
            _check_is_text(scope, path, found.shapes)
        if not found.is_checked:
            scope.report.warn(
                "untyped-output",
                place,
                f"The spec does not describe this part of the reply, so '{path}' "
                "cannot be checked.",
                "Make sure of its spelling, or describe the reply with `patches`.",
                tool=scope.name,
            )
    output: Output = {
        "keep": keep,
        "meanings": {path: one_line(f.means) for path, f in fields.items() if f.means},
        "schema": output_schema(scope.reader, reply.shapes, keep),
        "max_items": tool.max_items,
        "max_bytes": tool.max_bytes,
    }
    if decoded:
        output["decode"] = decoded
    return output


def _check_is_text(scope: ToolScope, path: str, shapes: list[Shape]) -> None:
    leaves = through_lists(scope.reader, shapes)
    if not any(leaf.type in ("string", None) for leaf in leaves):
        scope.error(
            scope.place("output", path, "decode"),
            f"Only text can be decoded, and '{path}' is {type_names(leaves)}.",
            "Put `decode` on the field that holds the base64.",
        )


def _keeping(keep: Keep, names: list[str]) -> Keep:
    if keep is True or not names:
        return True
    return keep | {names[0]: _keeping(keep.get(names[0], {}), names[1:])}
