"""How a list's next page is asked for, from the overlay or from common conventions."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from toolcharter.diagnostics import suggest
from toolcharter.lower.api_inputs import ApiInputs, sendable_shapes
from toolcharter.lower.inputs import Inputs
from toolcharter.lower.outputs import DeclaredReply, find_path
from toolcharter.lower.scope import ToolScope
from toolcharter.lower.tightening import Mismatch
from toolcharter.overlay import outputs
from toolcharter.schemas.outputs import field_shapes, fields_of
from toolcharter.schemas.reader import ShapeReader
from toolcharter.schemas.shape import Shape
from toolcharter_runtime.contract import Paging, Schema, page_names

# Names are compared in lower case, without separators.
_CURSOR_ARGUMENTS = ("cursor", "pagetoken", "nexttoken", "nextpagetoken", "startcursor")
_CURSOR_FIELDS = ("nextcursor", "nextpagetoken", "nexttoken")
_MORE_FIELDS = ("hasmore", "hasnext", "hasnextpage")
_ENVELOPES = ("meta", "pagination", "paging", "pageinfo", "responsemetadata")


@dataclass(frozen=True)
class AllPages:
    arguments: list[str]  # that may change from page to page
    paging: Paging | None  # None: only a link in the reply leads on
    items: list[str]  # where a page holds them; empty if the page is the list


def lower_paging(
    scope: ToolScope, inputs: Inputs, reply: DeclaredReply
) -> Paging | None:
    declared = scope.tool.paging
    if not declared and scope.tool.level == "read":
        by_name = {
            e.get("name", ""): e["argument"] for e in inputs.wire if "argument" in e
        }
        declared = _conventional(scope.reader, by_name, reply.shapes, "data[].id")
    if not declared:
        return None
    try:
        return _checked(
            scope.reader, inputs.schema["properties"], reply.shapes, declared
        )
    except Mismatch as error:
        if scope.tool.paging:
            message = f"In `paging`, {error.message}"
            scope.error(scope.place("paging"), message, error.remedy)
        return None


def all_pages(
    reader: ShapeReader,
    offered: ApiInputs,
    reply: list[Shape],
    list_path: str | None = None,
    declared: outputs.Paging | None = None,
) -> AllPages:
    """How a lookup reads a whole list. Raises Mismatch if that cannot be told."""
    items = _list_at(reader, reply, list_path) if list_path else _list_in(reader, reply)
    by_name = {
        each.name: argument
        for argument, each in offered.by_argument.items()
        if each.name and each.location in ("query", "body")
    }
    last_id = ".".join([*items, "id"])
    declared = (
        declared or _conventional(reader, by_name, reply, last_id) or _counted(by_name)
    )
    arguments = [
        argument
        for name, argument in by_name.items()
        if offered.by_argument[argument].location == "query"
        and (page_names.is_position(name) or page_names.SIZE.search(name))
    ]
    if not declared:
        return AllPages(arguments, None, items)
    schemas: dict[str, Schema] = {argument: {} for argument in offered.by_argument}
    if pager := offered.by_argument.get(declared.argument):
        for shape in sendable_shapes(reader, pager):
            schemas[declared.argument] |= shape.keywords
    paging = _checked(reader, schemas, reply, declared)
    if declared.kind != "cursor" and items:
        paging["source"] = items  # the list whose length counts
    return AllPages(list(dict.fromkeys([*arguments, declared.argument])), paging, items)


def _list_at(reader: ShapeReader, reply: list[Shape], path: str) -> list[str]:
    found = find_path(reader, reply, path)
    if not any(shape.type in ("array", None) for shape in found.shapes):
        raise Mismatch(f"'{path}' is not a list.", "Give the list's path as `items`.")
    return found.names


def _list_in(reader: ShapeReader, reply: list[Shape]) -> list[str]:
    if any(shape.type == "array" for shape in reply):
        return []
    lists = _lists_among(reader, reply) or [
        [name, *inner]
        for name in fields_of(reply)
        for inner in _lists_among(reader, field_shapes(reader, reply, name))
    ]
    usual = [path for path in lists if path[-1] in page_names.LISTS]
    if len(usual or lists) != 1:
        found = " and ".join(".".join(path) for path in usual or lists)
        raise Mismatch(
            f"the reply holds several lists, {found}."
            if found
            else "the reply holds no list.",
            "Give the path of the list as `items`, or remove `all_pages`.",
        )
    return (usual or lists)[0]


def _lists_among(reader: ShapeReader, shapes: list[Shape]) -> list[list[str]]:
    return [
        [name]
        for name in fields_of(shapes)
        if any(each.type == "array" for each in field_shapes(reader, shapes, name))
    ]


def _checked(
    reader: ShapeReader,
    arguments: Mapping[str, Schema],
    reply: list[Shape],
    declared: outputs.Paging,
) -> Paging:
    if declared.argument not in arguments:
        message = f"the tool has no argument '{declared.argument}'."
        raise Mismatch(message, suggest(declared.argument, arguments))
    paging: Paging = {"argument": declared.argument, "kind": declared.kind}
    source = declared.source
    if declared.kind == "cursor" and not source:
        source = _field_named(reader, reply, _CURSOR_FIELDS)
        if not source:
            message = "a cursor needs a `source`."
            raise Mismatch(message, "Name the field of the reply that holds it.")
    if source:
        paging["source"] = find_path(reader, reply, source).names
    if more := declared.more or _field_named(reader, reply, _MORE_FIELDS):
        paging["more"] = find_path(reader, reply, more).names
    if declared.kind != "cursor":
        paging["first"] = page_names.first_of(
            arguments[declared.argument], declared.kind
        )
    return paging


def _conventional(
    reader: ShapeReader, by_name: Mapping[str, str], reply: list[Shape], last_id: str
) -> outputs.Paging | None:
    arguments = {_folded(name): argument for name, argument in by_name.items()}
    for name in _CURSOR_ARGUMENTS:
        if name in arguments and _field_named(reader, reply, _CURSOR_FIELDS):
            return outputs.Paging(argument=arguments[name])
    # Without such a flag a guess could send a model paging for ever.
    if not _field_named(reader, reply, _MORE_FIELDS):
        return None
    if "startingafter" in arguments:
        return outputs.Paging(argument=arguments["startingafter"], source=last_id)
    if "offset" in arguments:
        return outputs.Paging(argument=arguments["offset"], kind="offset")
    if "page" in arguments:
        return outputs.Paging(argument=arguments["page"], kind="page")
    return None


def _counted(by_name: Mapping[str, str]) -> outputs.Paging | None:
    """A lookup needs no flag: an empty page ends it, and its requests are bounded."""
    for name, argument in by_name.items():
        if _folded(name) in ("offset", "skip", "startat"):
            return outputs.Paging(argument=argument, kind="offset")
        if page_names.NUMBER.fullmatch(name):
            return outputs.Paging(argument=argument, kind="page")
    return None


def _field_named(
    reader: ShapeReader, reply: list[Shape], wanted: tuple[str, ...]
) -> str | None:
    for name in fields_of(reply):
        if _folded(name) in wanted:
            return name
        if _folded(name) in _ENVELOPES:
            for inner in fields_of(field_shapes(reader, reply, name)):
                if _folded(inner) in wanted:
                    return f"{name}.{inner}"
    return None


def _folded(name: str) -> str:
    return re.sub(r"[^a-z]", "", name.lower())
