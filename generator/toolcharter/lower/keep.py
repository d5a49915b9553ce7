"""Lowers `keep`: which fields of an update's body a lookup can fill in."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from toolcharter.diagnostics import Report, suggest
from toolcharter.lower.api_inputs import ApiInput, ApiInputs, wire_form
from toolcharter.lower.idempotency import Carrier
from toolcharter.lower.outputs import through_lists
from toolcharter.lower.own_reads import lower_own_read
from toolcharter.lower.scope import ToolScope
from toolcharter.schemas.outputs import field_shapes, fields_of
from toolcharter.schemas.reader import ShapeReader
from toolcharter.schemas.shape import Known, Node, Shape
from toolcharter_runtime.contract import Member, Schema, ToolContract, media
from toolcharter_runtime.contract.tool import KeptField, KeptFields

_OTHERS = "*"  # The runtime reads this as each field that the spec does not name.
_DEEPEST = 6
_DEEPEST_WRAPPER = 2  # as in {"data": {"attributes": {"address": …}}}
_CONTENTS = ("data", "result", "record", "item", "attributes", "_source")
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

    @property
    def is_open(self) -> bool:
        """Whether the spec says that an object has members which it does not name."""
        return any(
            shape.is_free_form
            or shape.other_properties
            or any(kind == "patternProperties" for kind, _ in shape.children)
            for shape in self.shapes
        )

    @property
    def only_object(self) -> Shape | None:
        objects = [each for each in self.shapes if each.type != "null"]
        return objects[0] if len(objects) == 1 and objects[0].properties else None

    @property
    def writable(self) -> dict[str, "_Side"]:
        return {
            name: _Side(self.reader, self.reader.shapes(node))
            for shape in self.objects
            for name, node in self.reader.properties(shape, without="readOnly").items()
        }

    @property
    def values(self) -> "_Side":
        """Returns the side that describes the values of this map."""
        nodes = filter(None, (shape.other_properties for shape in self.shapes))
        return _Side(self.reader, [s for n in nodes for s in self.reader.shapes(n)])

    def member(self, name: str) -> "_Side":
        shapes = through_lists(self.reader, self.shapes)
        if name not in fields_of(shapes):
            is_open = any(shape.is_free_form for shape in shapes)
            return _Side(self.reader, [Shape()] if is_open else [])
        return _Side(self.reader, field_shapes(self.reader, shapes, name))


def lower_keep(
    scope: ToolScope, offered: ApiInputs
) -> tuple[ApiInputs, KeptFields | None]:
    """Also returns the inputs as a model sees them, with the kept ones optional."""
    if not (reply := _reply_of_lookup(scope)):
        return offered, None
    whole = _whole_body(scope, offered)
    body = _body_fields(offered) or _fields_of_union(whole)
    if not (body or whole.is_open):
        message = "`keep` fills in a body's fields, and the spec names none here."
        remedy = "Describe the body as one object with `patches`, or remove `keep`."
        scope.error(scope.place("keep"), message, remedy)
        return offered, None
    names = {each.name or "" for each in body.values()}
    record, held = _record_in(reply, names) if names else _map_in(scope, reply)
    kept: KeptFields = {"fields": []}
    if not whole.is_open and (wrapped := _wrapped(scope, body, reply)):
        record, held, kept["members"] = wrapped
    inputs, is_any_filled = dict(offered.by_argument), not names and bool(held.shapes)
    if whole.is_open:
        kept["fields"].append(_other_fields(whole, held))
    for argument, each in body.items():
        sent = _Side(scope.reader, scope.reader.shapes(each.node))
        # A record often holds more than the spec says, and that is kept too.
        if not _may_take(sent, found := held.member(each.name or "")):
            continue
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
        if _is_filled(sent, held, each.name or ""):
            is_any_filled = True
            if inputs.get(argument) is each:
                node = _relaxed(sent, found) or each.node
                inputs[argument] = replace(each, node=node, required=False)
    if not is_any_filled:
        scope.error(
            scope.place("keep"),
            f"The reply of '{scope.tool.keep}' has none of the fields of this body.",
            "Name a lookup that reads the record which this tool replaces"
            + ("." if names else ", or describe the body's fields with `patches`."),
        )
        return offered, None
    if record:
        kept["record"] = record
    for argument, each in offered.by_argument.items():
        if each.location == "body" and not each.name:
            sides = (_Side(scope.reader, [shape]) for shape in whole.shapes)
            shapes = [
                shape
                for side in sides
                for shape in scope.reader.shapes(
                    _relaxed(side, held) or (Known(side.shapes),)
                )
            ]
            inputs[argument] = replace(each, node=(Known(shapes),))
        # An author who lists the header has another source for it.
        if each.matches("header", "If-Match") and argument not in (
            scope.tool.inputs or ()
        ):
            kept["if_match"] = inputs.pop(argument).name or ""
    return replace(offered, by_argument=inputs, requires_any=[]), kept


def drop_old_key(kept: KeptFields, carrier: Carrier) -> None:
    """Leaves out the idempotency key of an earlier write, which the record holds."""
    for field in kept["fields"][:]:
        if carrier.input.matches("body", field["input"]["name"]):
            if carrier.path:
                field.setdefault("without", []).append([*carrier.path])
            else:
                kept["fields"].remove(field)


def left_out(scope: ToolScope, offered: ApiInputs, tool: ToolContract) -> Iterator[str]:
    """Yields the body's fields, and their members, that a request may lack."""
    whole, reply = _whole_body(scope, offered), _reply_of_lookup(scope)
    body = {
        each.name or "": _Side(scope.reader, scope.reader.shapes(each.node))
        for each in _body_fields(offered).values()
    }
    held = _record_in(reply, {*body})[1] if reply else _Side(scope.reader, [])
    if reply and (wrapped := _wrapped(scope, _body_fields(offered), reply)):
        held = wrapped[1]
    sources = [each for each in tool["request"]["inputs"] if each["location"] == "body"]
    if body:
        yield from _lacking(body, held, sources, tool["input_schema"], (), [])
    elif not any("fixed" in each or "value" in each for each in sources):
        for shape in whole.shapes:
            members = _Side(scope.reader, [shape]).writable
            yield from _lacking(members, held, (), {}, shape.required, ["body"])
    if whole.is_open and not reply:
        yield "fields that the spec does not name"


def _lacking(
    members: dict[str, _Side],
    held: _Side,
    sources: Sequence[Member],
    schema: Schema,
    required: Collection[str],
    path: list[str],
) -> Iterator[str]:
    """`schema` is what a model is offered, and `required` what the spec demands."""
    by_name = {each.get("name"): each for each in sources}
    for name, sent in members.items():
        source = by_name.get(name, {"argument": name} if path else {"argument": ""})
        if source.keys().isdisjoint(("argument", "members")):
            continue  # The overlay or the host gives it.
        argument = source.get("argument")
        is_given = argument in (None, *schema.get("required", ())) or name in required
        if not is_given and not _is_filled(sent, held, name):
            yield ".".join([*path, name])
        elif len(path) < _DEEPEST_WRAPPER and (shape := sent.only_object):
            yield from _lacking(
                sent.writable,
                held.member(name),
                source.get("members", ()),
                schema.get("properties", {}).get(argument) or {},
                shape.required,
                [*path, name],
            )


def _body_fields(offered: ApiInputs) -> dict[str, ApiInput]:
    return {
        argument: each
        for argument, each in offered.by_argument.items()
        if each.location == "body" and each.name
    }


def _whole_body(scope: ToolScope, offered: ApiInputs) -> _Side:
    """Returns the objects that a JSON body may be."""
    body, chosen = scope.operation.body, offered.body and offered.body["media_type"]
    if not (body and chosen and media.is_json(chosen)):
        return _Side(scope.reader, [])
    content = next((c for c in body.contents if c.media_type == chosen), None)
    shapes = scope.reader.shapes(((content or body.contents[0]).schema,))
    return _Side(scope.reader, [s for s in shapes if s.type in ("object", None)])


def _fields_of_union(whole: _Side) -> dict[str, ApiInput]:
    """Returns the fields of a body that has several shapes, and so is one argument."""
    fields = {}
    for name in whole.writable:
        node = (Known(whole.member(name).shapes),)
        is_required = all(name in shape.required for shape in whole.shapes)
        fields[name] = ApiInput("body", name, node, is_required, body_kind="json")
    return fields


def _other_fields(whole: _Side, held: _Side) -> KeptField:
    """A field that only the reply names is the API's own, if the body names any."""
    left_out = {name for shape in whole.shapes for name in shape.properties}
    own = {*fields_of(held.shapes)}
    left_out |= own if left_out else own - {*held.writable}
    without = [[name] for name in sorted(left_out)]
    without += [
        [_OTHERS, *path]
        for path, is_merged in _members(whole.values, held.values)
        if not is_merged
    ]
    return {"input": {"location": "body", "name": _OTHERS}, "without": without}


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
    own = {*fields_of(reply.shapes)}
    # Beside an id, an object is a related record, unless the rest is only an envelope.
    is_envelope = (own & names) <= {"id"}
    for name in fields_of(reply.shapes):
        if "id" not in own or (is_envelope and name in _CONTENTS):
            found = reply.member(name)
            if name not in names and "object" in found.types:
                options.append(([name], found))
    return max(options, key=lambda each: len(names & {*fields_of(each[1].shapes)}))


def _wrapped(
    scope: ToolScope, body: dict[str, ApiInput], reply: _Side
) -> tuple[list[str], _Side, list[str]] | None:
    """Finds a record that the body alone wraps, as in {"user": {…}}.

    Returns its path, a reply that wraps it likewise, and the members to send.
    """
    names = {each.name or "" for each in body.values()}
    if len(names) != 1 or names & {*fields_of(_record_in(reply, names)[1].shapes)}:
        return None
    (each,) = body.values()
    members = _Side(scope.reader, scope.reader.shapes(each.node)).writable
    path, record = _record_in(reply, {*members})
    if members.keys().isdisjoint(fields_of(record.shapes)) or "array" in record.types:
        return None
    node: Node = (Known(record.shapes),)
    wrapper = Shape("object", children={("properties", each.name or ""): node})
    return path, _Side(reply.reader, [wrapper]), sorted(members)


def _map_in(scope: ToolScope, reply: _Side) -> tuple[list[str], _Side]:
    """Finds the record of a body that names no field. In doubt, it finds none."""
    own = fields_of(reply.shapes)
    objects = [name for name in own if "object" in reply.member(name).types]
    wrappers = [
        name
        for name in objects
        if name in (*_CONTENTS, scope.operation.path.rpartition("/")[2])
        or len(own) == 1
    ]
    if len(wrappers) == 1 and "id" not in own:
        return wrappers, reply.member(wrappers[0])
    is_record = not wrappers and ("id" in own or not objects)
    shapes = [shape for shape in reply.shapes if shape.type in ("object", None)]
    return [], _Side(reply.reader, shapes if is_record else [])


def _is_filled(sent: _Side, holder: _Side, name: str) -> bool:
    """Whether the spec says that the reply has this member, fit to be sent back."""
    is_there = name in fields_of(holder.shapes) or any(
        shape.is_free_form for shape in holder.shapes
    )
    return is_there and _may_take(sent, holder.member(name))


def _may_take(sent: _Side, found: _Side) -> bool:
    """A reply may hold an object in place of its id, or a URL in place of a file."""
    if sent.types == found.types == {"array"}:
        sent, found = (
            _Side(s.reader, through_lists(s.reader, s.shapes)) for s in (sent, found)
        )
    for shape in sent.shapes:
        if shape.keywords.get("format") == "binary":
            return False
        if "writeOnly" in shape.keywords and not found.shapes:
            return False
    types = sent.types | found.types
    is_loose = None in types or not sent.types or not found.types
    return is_loose or not sent.types.isdisjoint(found.types)


def _relaxed(sent: _Side, found: _Side, depth: int = 0) -> Node | None:
    """Returns an object whose kept members are optional, or None if they all are."""
    if depth > _DEEPEST_WRAPPER or (shape := sent.only_object) is None:
        return None
    children, required = dict(shape.children), dict.fromkeys(shape.required)
    for name, member in sent.writable.items():
        if _is_filled(member, found, name):
            required.pop(name, None)
            if node := _relaxed(member, found.member(name), depth + 1):
                children["properties", name] = node
    if children == shape.children and len(required) == len(shape.required):
        return None
    left = replace(shape, children=children, name="").having(required=tuple(required))
    return (Known([left if each is shape else each for each in sent.shapes]),)


def _members(request: _Side, reply: _Side) -> Iterator[tuple[list[str], bool]]:
    """Yields the paths of objects with True, and of members not to send with False."""
    queue: list[tuple[list[str], _Side, _Side]] = [([], request, reply)]
    for count, (path, sent, found) in enumerate(queue):
        if len(path) > _DEEPEST or count > _MOST_OBJECTS:
            continue
        if not sent.objects:
            if sent.values.objects:
                queue.append(([*path, "*"], sent.values, found.values))
            continue
        if "object" in sent.types:
            yield path, True
        # Only what `left_out` reports may be dropped. The API judges the rest.
        is_reported = len(path) < _DEEPEST_WRAPPER and sent.only_object
        writable = {
            name: member
            for name, member in sent.writable.items()
            if not is_reported or _may_take(member, found.member(name))
        }
        described = {*fields_of(sent.objects), *fields_of(found.objects)}
        yield from (([*path, name], False) for name in sorted(described - {*writable}))
        queue += [
            ([*path, name], writable[name], found.member(name))
            for name in sorted(writable)
        ]
