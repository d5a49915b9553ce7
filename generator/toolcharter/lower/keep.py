"""Lowers `keep`: which fields of an update's body a lookup can fill in."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from toolcharter.diagnostics import Report, suggest
from toolcharter.lower.api_inputs import ApiInputs, wire_form
from toolcharter.lower.outputs import through_lists
from toolcharter.lower.own_reads import lower_own_read
from toolcharter.lower.scope import ToolScope
from toolcharter.schemas.outputs import field_shapes, fields_of
from toolcharter.schemas.reader import ShapeReader
from toolcharter.schemas.shape import Node, Shape
from toolcharter_runtime.contract.tool import KeptField, KeptFields

_DEEPEST = 6
_MOST_OBJECTS = 200  # in one field, since a schema may refer to itself


@dataclass(frozen=True)
class _Side:
    """A value as the request or the reply describes it."""

    reader: ShapeReader
    shapes: list[Shape]

    @property
    def types(self) -> set[str | None]:
        named = {"number" if s.type == "integer" else s.type for s in self.shapes}
        return named - {"null"}

    @property
    def objects(self) -> list[Shape]:
        return [s for s in through_lists(self.reader, self.shapes) if s.properties]


def lower_keep(
    scope: ToolScope, offered: ApiInputs
) -> tuple[ApiInputs, KeptFields | None]:
    """Also returns the inputs as a model sees them, with the kept ones optional."""
    if not (reply := _reply_of_lookup(scope)):
        return offered, None
    body = {
        argument: each
        for argument, each in offered.by_argument.items()
        if each.location == "body" and each.name
    }
    record, held = _record_in(reply, {each.name or "" for each in body.values()})
    kept: KeptFields = {"fields": []}
    inputs = dict(offered.by_argument)
    for argument, each in body.items():
        sent = _Side(scope.reader, scope.reader.shapes(each.node))
        if not _can_fill(sent, held, each.name or ""):
            continue
        found = _Side(
            held.reader, field_shapes(held.reader, held.shapes, each.name or "")
        )
        field: KeptField = {"input": wire_form(scope.reader, each)}
        field["input"].pop("formerly", None)
        if each.required:
            field["required"] = True
        for path, is_merged in _members(sent, found):
            if is_merged:
                field.setdefault("merged", []).append(path)
            else:
                field.setdefault("without", []).append(path)
        kept["fields"].append(field)
        inputs[argument] = replace(each, required=False)
    if not kept["fields"]:
        scope.error(
            scope.place("keep"),
            f"The reply of '{scope.tool.keep}' has none of the fields of this body.",
            "Name a lookup that reads the record which this tool replaces.",
        )
        return offered, None
    if record:
        kept["record"] = record
    for argument, each in offered.by_argument.items():
        # An author who lists the header has another source for it.
        if each.matches("header", "If-Match") and argument not in (
            scope.tool.inputs or ()
        ):
            kept["if_match"] = inputs.pop(argument).name or ""
    return replace(offered, by_argument=inputs, requires_any=[]), kept


def _reply_of_lookup(scope: ToolScope) -> _Side | None:
    name, lookups = scope.tool.keep, scope.tool.lookups
    if name is None:
        return None
    if name not in lookups:
        remedy = suggest(name, lookups, "Add it under `lookups`.")
        scope.error(scope.place("keep"), f"There is no lookup '{name}'.", remedy)
        return None
    if lookups[name].each or lookups[name].all_pages:
        message = f"`keep` needs one record, and '{name}' gives a list."
        scope.error(scope.place("keep"), message, "Name a lookup of the record itself.")
        return None
    if (api := scope.overlay.api_of(scope.tool, lookups[name])) != scope.api.name:
        message = f"`keep` would send this API the record and the ETag of '{api}'."
        remedy = f"Name a lookup of the record itself, in '{scope.api.name}'."
        scope.error(scope.place("keep"), message, remedy)
        return None
    # Its faults are reported later, with those of the other lookups.
    read = lower_own_read(
        replace(scope, report=Report()), ("lookups", name), lookups[name]
    )
    return _Side(read.scope.reader, read.shapes) if read else None


def _record_in(reply: _Side, names: set[str]) -> tuple[list[str], _Side]:
    """A reply may wrap the record, as in {"data": {…}}."""
    options: list[tuple[list[str], _Side]] = [([], reply)]
    if "id" not in fields_of(reply.shapes):
        for name in fields_of(reply.shapes):
            shapes = field_shapes(reply.reader, reply.shapes, name)
            if name not in names and any(shape.type == "object" for shape in shapes):
                options.append(([name], _Side(reply.reader, shapes)))
    return max(options, key=lambda each: len(names & {*fields_of(each[1].shapes)}))


def _can_fill(sent: _Side, record: _Side, name: str) -> bool:
    """A reply may hold a whole object where the request takes its id."""
    if name not in fields_of(record.shapes):
        return any(shape.is_free_form for shape in record.shapes)
    found = _Side(record.reader, field_shapes(record.reader, record.shapes, name))
    if sent.types == found.types == {"array"}:
        sent, found = (
            _Side(s.reader, through_lists(s.reader, s.shapes)) for s in (sent, found)
        )
    types = sent.types | found.types
    return None in types or not sent.types or not sent.types.isdisjoint(found.types)


def _members(request: _Side, reply: _Side) -> Iterator[tuple[list[str], bool]]:
    """Yields the paths of objects with True, and of read-only members with False."""
    queue: list[tuple[list[str], _Side, _Side]] = [([], request, reply)]
    for count, (path, sent, found) in enumerate(queue):
        if (
            not (objects := sent.objects)
            or len(path) > _DEEPEST
            or count > _MOST_OBJECTS
        ):
            continue
        if "object" in sent.types:
            yield path, True
        writable: dict[str, Node] = {}
        for shape in objects:
            writable |= sent.reader.properties(shape, without="readOnly")
        described = {*fields_of(objects), *fields_of(found.objects)}
        yield from (([*path, name], False) for name in sorted(described - {*writable}))
        for name, node in sorted(writable.items()):
            inner = _Side(found.reader, field_shapes(found.reader, found.objects, name))
            queue.append(
                ([*path, name], _Side(sent.reader, sent.reader.shapes(node)), inner)
            )
