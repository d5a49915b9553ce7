"""How a list's next page is asked for, from the overlay or from common conventions."""

import re
from collections.abc import Mapping
from contextlib import suppress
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
from toolcharter.spec.model import Operation
from toolcharter_runtime.contract import Paging, Schema, page_names
from toolcharter_runtime.contract.page_names import folded

# Names are compared in lower case, without separators.
_CURSOR_ARGUMENTS = ("cursor", "pagetoken", "nexttoken", "nextpagetoken", "startcursor")
_CURSOR_FIELDS = re.compile("next(cursor|pagetoken|token)")
_MORE_FIELDS = re.compile("has(more|next|nextpage)")
_TOTAL_FIELDS = re.compile("total.*|count|numfound|start")
_ENVELOPES = ("meta", "pagination", "paging", "pageinfo", "responsemetadata")
_WIDER_ENVELOPES = (
    *_ENVELOPES,
    "metadata",
    "cursors",
    "links",
    "data",
    "result",
    "next",
)
_LAST_ID_ARGUMENTS = ("startingafter", "startafter", "afterid", "sinceid", "lastid")
# These show that a list has pages, but not how they are asked for.
_OTHER_PAGERS = re.compile(
    "after|start|maxid|endingbefore|p|pg|first|take|rows|(cur|current|start)page.*"
    "|page(nr|idx)|(row|record|result|item)s?limit"
    "|(start|first|skip|max)(row|record|result|item|count)s?"
)
# These take a cursor in some APIs, and are filters in others.
_VAGUE_ARGUMENTS = ("after", "pageafter", "next", "token", "start", "from", "startkey")


@dataclass(frozen=True)
class AllPages:
    arguments: list[str]  # that may change from page to page
    paging: Paging | None  # With None, only a link in the reply leads on.
    items: list[str]  # where a page holds them; empty if the page is the list
    has_unknown_start: bool = False  # Page numbers may start at 0 or at 1.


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
    """Returns how a lookup reads a whole list. Raises Mismatch if that is unclear."""
    items = _list_at(reader, reply, list_path) if list_path else _list_in(reader, reply)
    by_name = {
        each.name: argument
        for argument, each in offered.by_argument.items()
        if each.name and each.location in ("query", "body")
    }
    last_id = ".".join([*items, "id"])
    schemas: dict[str, Schema] = {argument: {} for argument in offered.by_argument}
    for argument in [*by_name.values(), *([declared.argument] if declared else [])]:
        if each := offered.by_argument.get(argument):
            for shape in sendable_shapes(reader, each):
                schemas[argument] |= {**shape.keywords, "type": shape.type}
    is_guessed = not declared
    declared = (
        declared
        or _by_text_position(reader, by_name, schemas, reply)
        or _conventional(reader, by_name, reply, last_id)
        or _counted(by_name)
        or _by_token(reader, by_name, reply)
        or _by_last_id(reader, by_name, reply, last_id)
        or _by_start(reader, by_name, schemas, reply)
    )
    arguments = [
        argument
        for name, argument in by_name.items()
        if offered.by_argument[argument].location == "query"
        and (page_names.is_position(name) or page_names.SIZE.search(name))
    ]
    if not declared:
        return AllPages(arguments, None, items)
    arguments = list(dict.fromkeys([*arguments, declared.argument]))
    paging = _checked(reader, schemas, reply, declared)
    if paging is None:
        return AllPages(arguments, None, items)
    if declared.kind != "cursor" and items:
        paging["source"] = items  # the list whose length counts
    is_unstated = page_names.stated_first(schemas[declared.argument]) is None
    is_unknown = is_guessed and declared.kind == "page" and is_unstated
    return AllPages(arguments, paging, items, is_unknown)


def paging_arguments(
    offered: ApiInputs, reader: ShapeReader, reply: list[Shape]
) -> list[str]:
    """Returns the arguments that select a part of the reply's list, if it has one."""
    holders = [reply, *(field_shapes(reader, reply, n) for n in fields_of(reply))]
    is_list = any(shape.type == "array" for shapes in holders for shape in shapes)
    if "id" in fields_of(reply) or not (
        is_list or any(_lists_among(reader, h) for h in holders)
    ):
        return []
    return [
        argument
        for argument, each in offered.by_argument.items()
        if each.name and each.location in ("query", "body") and _pages(each.name)
    ]


def announces_next_page(
    reader: ShapeReader, operation: Operation, reply: list[Shape], arguments: list[str]
) -> bool:
    """Returns whether the spec shows that a reply with more to come would say so."""
    headers = [name for each in operation.responses for name in each.headers]
    if "link" in headers or _field_named(reader, reply, page_names.NEXT):
        return True
    # An opaque token has to come from the reply, if only in a header.
    has_token = any(page_names.TOKEN.fullmatch(folded(name)) for name in arguments)
    is_bare = any(shape.type == "array" for shape in reply)
    return has_token and (
        is_bare or bool(_field_named(reader, reply, page_names.TOKEN))
    )


def tells_of_pages(reader: ShapeReader, reply: list[Shape]) -> bool:
    """Returns whether the reply is a list with a field that says if more follows."""
    signs = (_field_named(reader, reply, n) for n in (page_names.MORE, page_names.NEXT))
    is_list = "id" not in fields_of(reply) and _lists_among(reader, reply)
    return bool(is_list) and any(signs)


def _pages(name: str) -> bool:
    plain = folded(name)
    return bool(
        plain in _LAST_ID_ARGUMENTS
        or _OTHER_PAGERS.fullmatch(plain)
        or page_names.NUMBER.fullmatch(name)
        or page_names.SIZE.search(name)
        or page_names.OFFSET.fullmatch(plain)
        or page_names.TOKEN.fullmatch(plain)
    )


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
) -> Paging | None:
    """Returns None for `kind: link`, since the runtime always follows links."""
    if declared.argument not in arguments:
        message = f"the tool has no argument '{declared.argument}'."
        raise Mismatch(message, suggest(declared.argument, arguments))
    if declared.kind == "link":
        return None
    paging: Paging = {"argument": declared.argument, "kind": declared.kind}
    source = declared.source
    if declared.kind == "cursor" and not source:
        source = _field_named(reader, reply, _CURSOR_FIELDS)
        if not source:
            message = "a cursor needs a `source`."
            raise Mismatch(
                message,
                "Name the field of the reply that holds it, or say `kind: link`.",
            )
    if source:
        paging["source"] = find_path(reader, reply, source).names
    if more := declared.more or _field_named(reader, reply, _MORE_FIELDS):
        paging["more"] = find_path(reader, reply, more).names
    if declared.first is not None:
        paging["first"] = declared.first
    elif declared.kind != "cursor":
        paging["first"] = page_names.first_of(
            arguments[declared.argument], declared.kind
        )
    return paging


def _conventional(
    reader: ShapeReader, by_name: Mapping[str, str], reply: list[Shape], last_id: str
) -> outputs.Paging | None:
    arguments = {folded(name): argument for name, argument in by_name.items()}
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
        if page_names.OFFSET.fullmatch(folded(name)):
            return outputs.Paging(argument=argument, kind="offset")
        if page_names.NUMBER.fullmatch(name):
            return outputs.Paging(argument=argument, kind="page")
    return None


def _by_text_position(
    reader: ShapeReader,
    by_name: Mapping[str, str],
    schemas: Mapping[str, Schema],
    reply: list[Shape],
) -> outputs.Paging | None:
    """Airtable's `offset` and the `page` of Stripe's searches are really cursors."""
    for name, argument in by_name.items():
        wanted = {"offset": "(next)?offset", "page": "nextpage"}.get(folded(name))
        if not wanted or schemas[argument].get("type") != "string":
            continue
        source = _field_named(reader, reply, re.compile(wanted))
        shapes = find_path(reader, reply, source).shapes if source else []
        if any(shape.type == "string" for shape in shapes):
            return outputs.Paging(argument=argument, source=source)
    return None


def _by_token(
    reader: ShapeReader, by_name: Mapping[str, str], reply: list[Shape]
) -> outputs.Paging | None:
    """A field that is named like the argument may only echo it, so it comes last."""
    tokens = [name for name in by_name if page_names.TOKEN.fullmatch(folded(name))]
    vague = [name for name in by_name if folded(name) in _VAGUE_ARGUMENTS]
    for name in (*tokens, *vague):
        patterns = [f"next{folded(name)}", "(next|end)(page)?(cursor|token|marker)"]
        if name in tokens:
            patterns += [
                page_names.NEXT.pattern,
                folded(name),
                page_names.TOKEN.pattern,
            ]
        elif folded(name) in ("after", "pageafter", "next"):
            patterns += [folded(name), "after(cursor)?", "next|cursor"]
        for pattern in patterns:
            wanted = re.compile(pattern)
            source = _field_named(reader, reply, wanted, _WIDER_ENVELOPES, depth=2)
            # In `paging.next.after`, the cursor is not `next` but what it holds.
            if source and not fields_of(find_path(reader, reply, source).shapes):
                return outputs.Paging(argument=by_name[name], source=source)
    return None


def _by_last_id(
    reader: ShapeReader, by_name: Mapping[str, str], reply: list[Shape], last_id: str
) -> outputs.Paging | None:
    has_flag = _field_named(reader, reply, _MORE_FIELDS)
    for name, argument in by_name.items():
        if folded(name) in _LAST_ID_ARGUMENTS or (has_flag and folded(name) == "after"):
            with suppress(Mismatch):
                find_path(reader, reply, last_id)
                return outputs.Paging(argument=argument, source=last_id)
    return None


def _by_start(
    reader: ShapeReader,
    by_name: Mapping[str, str],
    schemas: Mapping[str, Schema],
    reply: list[Shape],
) -> outputs.Paging | None:
    """A whole number named `start` may be a time, so a total has to bear it out."""
    for name, argument in by_name.items():
        is_count = schemas[argument].get("type") == "integer"
        if (
            folded(name) in ("start", "from")
            and is_count
            and _field_named(reader, reply, _TOTAL_FIELDS)
        ):
            return outputs.Paging(argument=argument, kind="offset")
    return None


def _field_named(
    reader: ShapeReader,
    shapes: list[Shape],
    wanted: re.Pattern[str],
    envelopes: tuple[str, ...] = _ENVELOPES,
    depth: int = 1,
) -> str | None:
    for name in fields_of(shapes):
        if wanted.fullmatch(folded(name)):
            return name
        if depth and folded(name) in envelopes:
            inner = [s for s in field_shapes(reader, shapes, name) if s.type != "array"]
            if found := _field_named(reader, inner, wanted, envelopes, depth - 1):
                return f"{name}.{found}"
    return None
