"""Everything that an operation lets a caller send, as one flat list."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace

from toolcharter.lower import resource_names
from toolcharter.lower.media import Kind, kind_of, preferred_body, type_for_lists
from toolcharter.lower.naming import argument_names, can_be_sent, former_names
from toolcharter.schemas.reader import ShapeReader
from toolcharter.schemas.shape import ITEMS, Known, Node, Shape, without_null
from toolcharter.spec.model import Content, Encoding, Operation, Parameter, RequestBody
from toolcharter_runtime.contract import Body, Input, Location, media
from toolcharter_runtime.contract.media import essence
from toolcharter_runtime.phrases import say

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
class ApiInput:
    """One parameter, property of the body or whole body, as the spec offers it."""

    location: Location
    name: str | None  # This is the API's name, or None for a whole body.
    node: Node
    required: bool
    encoding: Encoding = field(default_factory=Encoding)
    body_kind: Kind | None = None
    is_greedy: bool = False  # The path's template lets it span segments.
    formerly: str | None = None  # The first release gave its argument this other name.

    @property
    def can_spell_null(self) -> bool:
        is_json = self.body_kind == "json"
        return is_json or bool(self.encoding.media_type)

    def matches(self, location: str, name: str) -> bool:
        if self.name is None or self.location != location:
            return False
        return (
            self.name.lower() == name.lower()
            if location == "header"
            else (self.name == name)
        )


@dataclass
class ApiInputs:
    by_argument: dict[str, ApiInput] = field(default_factory=dict)
    body: Body | None = None
    # One of these groups of body properties must be given in full.
    requires_any: list[list[str]] = field(default_factory=list)
    repairs: list[str] = field(default_factory=list)


def read_api_inputs(
    reader: ShapeReader,
    operation: Operation,
    filled: Collection[tuple[str, str]] = (),
    content: Content | None = None,
    mentioned: Collection[str] = (),
) -> ApiInputs:
    """Returns the operation's inputs by argument name.

    `filled` holds the (location, name) pairs that auth or constant headers fill in. An
    argument keeps its former name if that is among those the overlay `mentioned`.
    """
    hidden = [*filled, *(("header", name) for name in _RESERVED_HEADERS)]
    hidden += [
        (scheme.type, scheme.name)
        for alternative in operation.security
        for scheme in alternative
        if scheme.name
    ]
    listed = [
        each
        for each in (_parameter_input(operation, p) for p in operation.parameters)
        if not any(each.matches(*pair) for pair in hidden)
    ]
    offered = ApiInputs()
    for each in [e for e in listed if not can_be_sent(e.location, e.name or "")]:
        listed.remove(each)
        offered.repairs.append(f"'{each.name}' is no header name, so it is left out.")
    if operation.body:
        listed += _body_inputs(reader, operation.body, content, offered)
    wire = [(each.location, each.name or "body") for each in listed]
    names = zip(argument_names(wire), former_names(wire), strict=True)
    for each, (name, former) in zip(listed, names, strict=True):
        if name == former or (former in mentioned and name not in mentioned):
            offered.by_argument[former] = each
        else:
            offered.by_argument[name] = replace(each, formerly=former)
    return offered


def sendable_shapes(reader: ShapeReader, api_input: ApiInput) -> list[Shape]:
    """Returns what may be sent in an input, in the form in which a model passes it."""
    shapes, encoding = reader.shapes(api_input.node), api_input.encoding
    if not api_input.can_spell_null:
        shapes = without_null(shapes) or shapes
    if api_input.body_kind in ("multipart", "bytes"):
        shapes = [_each_value(reader, shape, _file_as_base64) for shape in shapes]
    is_styled_field = api_input.body_kind == "form" and encoding.style is not None
    in_pairs = api_input.location in ("query", "cookie") or is_styled_field
    if api_input.required and in_pairs:
        shapes = [_not_empty(shape, encoding) for shape in shapes]
    if _spans_segments(api_input, shapes):
        shapes = list(map(resource_names.anchored, shapes))
    # The flag is for the properties of a body, but parameters share their schemas.
    return [shape.without("readOnly") for shape in shapes]


def as_plain_text(reader: ShapeReader, shapes: list[Shape]) -> list[Shape]:
    """Returns what a model passes under `encode: base64`, or [] if it is not text."""
    leaves = _leaves(reader, without_null(shapes))
    if not any(leaf.type in ("string", None) for leaf in leaves):
        return []
    return [
        _each_value(reader, shape, _before_encoding)
        for shape in shapes
        if shape.type in ("string", "array", "null", None)
    ]


def _before_encoding(shape: Shape) -> Shape:
    """Returns plain text's shape, as the spec's rules describe the encoded value."""
    if shape.type not in ("string", None):
        return shape
    keywords: dict[str, object] = {"description": say("input.plain_text")}
    if "maxLength" in shape.keywords:
        keywords["maxLength"] = shape.keywords["maxLength"] // 4 * 3
    if shape.keywords.get("minLength"):
        keywords["minLength"] = 1
    return Shape("string", keywords)


def _spans_segments(api_input: ApiInput, shapes: list[Shape]) -> bool:
    return api_input.location == "path" and (
        api_input.is_greedy
        or api_input.encoding.allow_reserved
        or (bool(shapes) and all(map(resource_names.requires_slash, shapes)))
    )


def _leaves(reader: ShapeReader, shapes: list[Shape]) -> list[Shape]:
    """Returns the alternatives, with each list replaced by its items."""
    return [
        leaf
        for shape in shapes
        for leaf in (reader.shapes(shape.items) if shape.type == "array" else [shape])
    ]


def _not_empty(shape: Shape, encoding: Encoding) -> Shape:
    """Forbids an empty list or object, which would leave a required value unsent."""
    bound = {"array": "minItems", "object": "minProperties"}.get(shape.type or "")
    if not bound or bound in shape.keywords or shape.required or encoding.media_type:
        return shape
    return shape.having(**{bound: 1})


def wire_form(reader: ShapeReader, api_input: ApiInput) -> Input:
    """Returns where and how an input is sent, with OpenAPI's defaults spelt out."""
    written: Input = {"location": api_input.location}
    if api_input.name is not None:
        written["name"] = api_input.name
    if api_input.formerly:
        written["formerly"] = api_input.formerly
    if api_input.body_kind == "json":
        return written

    shapes = sendable_shapes(reader, api_input)
    leaves = _leaves(reader, shapes)
    encoding = api_input.encoding
    is_binary = any("contentEncoding" in leaf.keywords for leaf in leaves)
    if is_binary:
        written["binary"] = True
    if api_input.name is None:
        return written
    if _null_means_unset(reader, api_input):
        written["nullable"] = True
    if _spans_segments(api_input, shapes):
        written["slashes"] = True

    has_style = encoding.style is not None or encoding.explode is not None
    media_type = None if has_style and api_input.body_kind else encoding.media_type
    has_objects = any(leaf.type == "object" for leaf in leaves)
    if api_input.body_kind and not has_style and not media_type and has_objects:
        media_type = "application/json"
    if is_binary and not has_style:
        named = [leaf.keywords.get("contentMediaType", media.BYTES) for leaf in leaves]
        declared = media_type.split(",") if media_type else named
        if media_type or set(named) != {media.BYTES}:
            return written | {"media_type": _file_types(declared)}
    if media_type:
        return written | {"media_type": _concrete(media_type.split(",")[0].strip())}

    style = encoding.style or _DEFAULT_STYLES.get(api_input.location, "form")
    explodes = style in ("form", "cookie", "deepObject")
    written["style"] = style
    written["explode"] = explodes if encoding.explode is None else encoding.explode
    if encoding.allow_reserved:
        written["allow_reserved"] = True
    return written


def _null_means_unset(reader: ShapeReader, api_input: ApiInput) -> bool:
    if api_input.required or api_input.can_spell_null:
        return False
    return any(shape.type == "null" for shape in reader.shapes(api_input.node))


def _file_types(options: list[str]) -> str:
    """Joins a file's media types, since only the file can tell which one it is."""
    options = list(dict.fromkeys(option.strip() for option in options))
    return media.BYTES if options[0] == media.BYTES else ", ".join(options)


def _parameter_input(operation: Operation, parameter: Parameter) -> ApiInput:
    node: Node = ({"description": parameter.description}, parameter.schema)
    greedy = None
    if parameter.location == "path":
        greedy = resource_names.greedy_parameter(operation.entry.path, parameter.name)
    if greedy and greedy.pattern:
        node = (*node, {"pattern": greedy.pattern})
    return ApiInput(
        parameter.location,
        parameter.name,
        node,
        parameter.required,
        parameter.encoding,
        is_greedy=greedy is not None,
    )


def _body_inputs(
    reader: ShapeReader, body: RequestBody, chosen: Content | None, offered: ApiInputs
) -> list[ApiInput]:
    content = chosen or preferred_body(reader, body.contents)
    shapes = without_null(reader.shapes((content.schema,)))
    media_type, kind = _body_type(content.media_type, shapes)
    required = body.required
    if kind == kind_of(content.media_type) == "bytes":
        options = [each.media_type for each in ([chosen] if chosen else body.contents)]
        media_type = _file_types(options)
    offered.body = {"media_type": media_type, "required": required}
    if not chosen and (for_lists := type_for_lists(reader, body.contents, content)):
        offered.body["list_media_type"] = for_lists
    wording = {"description": body.description}

    if kind in ("text", "bytes"):
        node = _raw_body(shapes, media_type, kind, offered)
        return [ApiInput("body", None, (wording, *node), required, body_kind=kind)]
    if not _is_one_object(shapes):
        if kind != "json":
            shapes = _form_objects(reader, shapes)
        return [
            ApiInput("body", None, (wording, Known(shapes)), required, body_kind=kind)
        ]

    properties: dict[str, Node] = {}
    for shape in shapes:  # A branch may require a property that none describes.
        properties |= reader.properties(shape, without="readOnly")
    groups = [[n for n in shape.required if n in properties] for shape in shapes]
    always = set.intersection(*map(set, groups))
    groups = [[name for name in group if name not in always] for group in groups]
    if all(groups):
        offered.requires_any = groups
    conditions = ("not", "dependentRequired", "minProperties", "maxProperties")
    offered.repairs += [f"In the body, {r}." for r in shapes[0].unchecked(*conditions)]
    return [
        ApiInput(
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
    """Returns the alternatives that are objects, since a form needs named fields."""
    objects = [replace(s, type="object") for s in shapes if s.type in ("object", None)]
    if not objects:
        raise reader.refusal(
            "The body is a form, but its schema is no object, so it has no fields.",
            "Choose another `media_type`, or correct the spec with `patches`.",
        )
    return objects


def _is_one_object(shapes: list[Shape]) -> bool:
    """Returns whether it is one object, or a union that differs only in keywords."""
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
            return media.BYTES, "bytes"
        return "application/json", "json"
    if kind == "stream":
        kind = "json" if media.is_json(media_type) else "text"
    if kind == "multipart" and is_file:
        kind = "bytes"
    if kind == "form" and shapes and all(shape.type == "string" for shape in shapes):
        kind = "text"  # It is already encoded.
    return _concrete(media_type), kind


def _concrete(media_type: str) -> str:
    """Returns a type that can be sent, in place of a range such as image/*."""
    if "*" not in essence(media_type):
        return media_type
    by_kind = {"json": "application/json", "text": "text/plain"}
    return by_kind.get(kind_of(media_type), media.BYTES)


def _raw_body(
    shapes: list[Shape], media_type: str, kind: Kind, offered: ApiInputs
) -> Node:
    strings = [shape for shape in shapes if shape.type == "string"]
    if kind == "bytes":
        is_encoded = any(shape.keywords.get("format") == "byte" for shape in strings)
        return ({"type": "string", "format": "byte" if is_encoded else "binary"},)
    if any(shape.properties for shape in shapes):
        offered.repairs.append(
            f"The body is {media_type}, so the model writes it as text, "
            "and its structure is left for the API to check."
        )
    wording = say("input.raw_body", media_type=essence(media_type))
    plain = {"type": "string", "description": wording}
    return (Known(strings),) if strings else (plain,)


def _each_value(
    reader: ShapeReader, shape: Shape, change: Callable[[Shape], Shape]
) -> Shape:
    if shape.type == "array":
        items = list(map(change, reader.shapes(shape.items)))
        return replace(shape, children={**shape.children, ITEMS: (Known(items),)})
    return change(shape)


def _file_as_base64(shape: Shape) -> Shape:
    if shape.keywords.get("format") != "binary":
        return shape
    wording = shape.keywords.get("description", "")
    keywords = {k: v for k, v in shape.keywords.items() if k == "contentMediaType"}
    keywords["description"] = f"{say('input.file')} {wording}"
    return Shape("string", keywords | {"contentEncoding": "base64"})
