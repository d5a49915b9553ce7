"""Everything that an operation lets a caller send, as one flat list."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

from toolcharter.lower.media import Kind, essence, kind_of, preferred
from toolcharter.lower.naming import argument_names, can_be_sent
from toolcharter.runtime.contract import Body, Input, Location
from toolcharter.schemas.reader import ShapeReader
from toolcharter.schemas.shape import ITEMS, Known, Node, Shape, without_null
from toolcharter.spec.model import Content, Encoding, Operation, Parameter

# The HTTP client, the body or the credential decides these.
_RESERVED_HEADERS = (
    "accept",
    "accept-encoding",
    "authorization",
    "connection",
    "content-length",
    "content-type",
    "host",
    "transfer-encoding",
)
_DEFAULT_STYLES = {"path": "simple", "header": "simple"}


@dataclass(frozen=True)
class Slot:
    location: Location
    name: str | None  # on the wire; None for a whole body
    node: Node
    required: bool
    encoding: Encoding = field(default_factory=Encoding)
    body_kind: Kind | None = None

    def matches(self, location: str, name: str) -> bool:
        if self.name is None or self.location != location:
            return False
        return (
            self.name.lower() == name.lower()
            if location == "header"
            else (self.name == name)
        )


@dataclass
class Slots:
    by_argument: dict[str, Slot] = field(default_factory=dict)
    body: Body | None = None
    # Groups of body properties, of which one must be given in full.
    requires_any: list[list[str]] = field(default_factory=list)
    repairs: list[str] = field(default_factory=list)


def read_slots(
    reader: ShapeReader,
    operation: Operation,
    credentials: Collection[tuple[str, str]] = (),
    content: Content | None = None,
) -> Slots:
    """`credentials` are the (location, name) pairs that auth fills in."""
    hidden = [*credentials, *(("header", name) for name in _RESERVED_HEADERS)]
    hidden += [
        (scheme.type, scheme.name)
        for alternative in operation.security
        for scheme in alternative
        if scheme.name
    ]
    listed = [
        slot
        for slot in map(_parameter_slot, operation.parameters)
        if not any(slot.matches(*each) for each in hidden)
    ]
    slots = Slots()
    for slot in [s for s in listed if not can_be_sent(s.location, s.name or "")]:
        listed.remove(slot)
        slots.repairs.append(f"'{slot.name}' is no header name, so it is left out.")
    if operation.body:
        content = content or preferred(operation.body.contents)
        listed += _body_slots(reader, operation, content, slots)
    names = argument_names([(slot.location, slot.name or "body") for slot in listed])
    slots.by_argument = dict(zip(names, listed, strict=True))
    return slots


def slot_shapes(reader: ShapeReader, slot: Slot) -> list[Shape]:
    """What may be sent in a slot, in the form in which a model passes it."""
    shapes = reader.shapes(slot.node)
    if slot.body_kind != "json" and not slot.encoding.media_type:
        shapes = without_null(shapes) or shapes  # only JSON can spell null
    if slot.body_kind in ("multipart", "bytes"):
        shapes = [_as_base64(reader, shape) for shape in shapes]
    is_styled_field = slot.body_kind == "form" and slot.encoding.style is not None
    if slot.required and (slot.location in ("query", "cookie") or is_styled_field):
        shapes = [_not_empty(shape, slot.encoding) for shape in shapes]
    # The flag is for the properties of a body, but parameters share their schemas.
    return [shape.without("readOnly") for shape in shapes]


def _not_empty(shape: Shape, encoding: Encoding) -> Shape:
    """An empty list or object would leave a required value out of the request."""
    bound = {"array": "minItems", "object": "minProperties"}.get(shape.type or "")
    if not bound or bound in shape.keywords or shape.required or encoding.media_type:
        return shape
    return shape.having(**{bound: 1})


def wire_form(reader: ShapeReader, slot: Slot) -> Input:
    """Where and how a slot is written, with OpenAPI's defaults spelt out."""
    written: Input = {"location": slot.location}
    if slot.name is not None:
        written["name"] = slot.name
    if slot.body_kind == "json":
        return written

    shapes = slot_shapes(reader, slot)
    leaves = [
        leaf
        for shape in shapes
        for leaf in (reader.shapes(shape.items) if shape.type == "array" else [shape])
    ]
    encoding = slot.encoding
    is_binary = any("contentEncoding" in leaf.keywords for leaf in leaves)
    if is_binary:
        written["binary"] = True
    if slot.name is None:
        return written

    has_style = encoding.style is not None or encoding.explode is not None
    media_type = None if has_style and slot.body_kind else encoding.media_type
    has_objects = any(leaf.type == "object" for leaf in leaves)
    if slot.body_kind and not has_style and not media_type and has_objects:
        media_type = "application/json"
    if media_type:
        return written | {"media_type": _concrete(media_type.split(",")[0].strip())}

    style = encoding.style or _DEFAULT_STYLES.get(slot.location, "form")
    explodes = style in ("form", "cookie", "deepObject")
    written["style"] = style
    written["explode"] = explodes if encoding.explode is None else encoding.explode
    if encoding.allow_reserved:
        written["allow_reserved"] = True
    return written


def _parameter_slot(parameter: Parameter) -> Slot:
    node = ({"description": parameter.description}, parameter.schema)
    return Slot(
        parameter.location, parameter.name, node, parameter.required, parameter.encoding
    )


def _body_slots(
    reader: ShapeReader, operation: Operation, content: Content, slots: Slots
) -> list[Slot]:
    assert operation.body
    shapes = without_null(reader.shapes((content.schema,)))
    media_type, kind = _body_type(content.media_type, shapes)
    required = operation.body.required
    slots.body = {"media_type": media_type, "required": required}
    wording = {"description": operation.body.description}

    if kind in ("text", "bytes"):
        node = _raw_body(shapes, media_type, kind, slots)
        return [Slot("body", None, (wording, *node), required, body_kind=kind)]
    if not _is_one_object(shapes):
        if kind != "json":
            shapes = _form_objects(reader, shapes)
        return [Slot("body", None, (wording, Known(shapes)), required, body_kind=kind)]

    properties: dict[str, Node] = {}
    for shape in shapes:  # a branch may require a property that none describes
        properties |= reader.properties(shape, without="readOnly")
    groups = [[n for n in shape.required if n in properties] for shape in shapes]
    always = set.intersection(*map(set, groups))
    groups = [[name for name in group if name not in always] for group in groups]
    if all(groups):
        slots.requires_any = groups
    conditions = ("not", "dependentRequired", "minProperties", "maxProperties")
    slots.repairs += [f"In the body, {r}." for r in shapes[0].unchecked(*conditions)]
    return [
        Slot(
            "body",
            name,
            node,
            name in always,
            content.encodings.get(name, Encoding()),
            kind,
        )
        for name, node in properties.items()
    ]


def _form_objects(reader: ShapeReader, shapes: list[Shape]) -> list[Shape]:
    """A form is made of named fields, so nothing but an object can become one."""
    objects = [replace(s, type="object") for s in shapes if s.type in ("object", None)]
    if not objects:
        raise reader.refusal(
            "The body is a form, but its schema is no object, so it has no fields.",
            "Choose another `media_type`, or correct the spec with `patches`.",
        )
    return objects


def _is_one_object(shapes: list[Shape]) -> bool:
    """True also for a union whose branches differ only in what they require."""
    layouts = {replace(shape, keywords={}).identity() for shape in shapes}
    return (
        len(layouts) == 1
        and shapes[0].type == "object"
        and (not shapes[0].is_free_form)
    )


def _body_type(media_type: str, shapes: list[Shape]) -> tuple[str, Kind]:
    kind = kind_of(media_type)
    is_file = any(shape.keywords.get("format") == "binary" for shape in shapes)
    if kind == "any":
        if is_file:
            return "application/octet-stream", "bytes"
        return "application/json", "json"
    if kind == "stream":
        kind = "text"
    if kind == "multipart" and is_file:
        kind = "bytes"
    if kind == "form" and shapes and all(shape.type == "string" for shape in shapes):
        kind = "text"  # already encoded
    return _concrete(media_type), kind


def _concrete(media_type: str) -> str:
    """A range, such as image/*, cannot be sent as a content type."""
    if "*" not in essence(media_type):
        return media_type
    by_kind = {"json": "application/json", "text": "text/plain"}
    return by_kind.get(kind_of(media_type), "application/octet-stream")


def _raw_body(shapes: list[Shape], media_type: str, kind: Kind, slots: Slots) -> Node:
    strings = [shape for shape in shapes if shape.type == "string"]
    if kind == "bytes":
        is_encoded = any(shape.keywords.get("format") == "byte" for shape in strings)
        return ({"type": "string", "format": "byte" if is_encoded else "binary"},)
    if any(shape.properties for shape in shapes):
        slots.repairs.append(
            f"The body is {media_type}, so the model writes it as text, "
            "and its structure is left for the API to check."
        )
    plain = {"type": "string", "description": f"The body as {essence(media_type)}."}
    return (Known(strings),) if strings else (plain,)


def _as_base64(reader: ShapeReader, shape: Shape) -> Shape:
    if shape.type == "array":
        items = [_file_as_base64(item) for item in reader.shapes(shape.items)]
        return replace(shape, children={**shape.children, ITEMS: (Known(items),)})
    return _file_as_base64(shape)


def _file_as_base64(shape: Shape) -> Shape:
    if shape.keywords.get("format") != "binary":
        return shape
    wording = shape.keywords.get("description", "")
    description = f"The file's content in base64, never a path. {wording}"
    return Shape("string", {"contentEncoding": "base64", "description": description})
