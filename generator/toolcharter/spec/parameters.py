"""Parameters. Specs mix the 2.0 and 3.x ways to write them, so both are read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias, cast

import openapi_pydantic as openapi

from toolcharter.spec.contents import known_style, outline_contents, read_contents
from toolcharter.spec.model import Encoding, Parameter, RawSchema
from toolcharter.spec.nodes import Node
from toolcharter.spec.structure import OutlineObject, ReadContext
from toolcharter_runtime.contract import Location

_LOCATIONS = ("path", "query", "querystring", "header", "cookie", "body", "formdata")
_INLINE_KEYWORDS = frozenset(
    {"type", "format", "items", "default", "enum", "pattern", "multipleOf"}
    | {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "x-nullable"}
    | {"minLength", "maxLength", "minItems", "maxItems", "uniqueItems", "properties"}
)
_DELIMITED = {"ssv": "spaceDelimited", "tsv": "tabDelimited", "pipes": "pipeDelimited"}

Checked: TypeAlias = tuple[OutlineObject, openapi.Parameter]


@dataclass(frozen=True)
class Declared:
    """An operation's parameters, by the part of the request that they describe."""

    parameters: list[Parameter]
    bodies: list[Parameter]  # `in: body`
    form_fields: list[Parameter]  # `in: formData`


def outline_parameters(context: ReadContext, listed: Node) -> list[OutlineObject]:
    return [_outline(context, mention) for mention in _flattened(context, listed)]


def read_parameters(
    context: ReadContext, shared: Sequence[Checked], own: Sequence[Checked], place: Node
) -> Declared:
    """Reads the parameters. An operation's `own` override its path's `shared`."""
    found = _by_identity(context, shared) | _by_identity(context, own)
    declared = Declared([], [], [])
    groups = {"body": declared.bodies, "formdata": declared.form_fields}
    for (location, _), parameter in found.items():
        groups.get(location, declared.parameters).append(parameter)
    locations = [parameter.location for parameter in declared.parameters]
    if locations.count("querystring") > 1:
        raise place.error("An operation can have only one `in: querystring` parameter.")
    if "querystring" in locations and "query" in locations:
        raise place.error("`in: querystring` cannot be used together with `in: query`.")
    return declared


def _by_identity(
    context: ReadContext, listed: Sequence[Checked]
) -> dict[tuple[str, str], Parameter]:
    found: dict[tuple[str, str], Parameter] = {}
    for part, model in listed:
        location = _location(part.node)
        parameter = _parameter(context, part.node, model)
        if not parameter.name:
            context.repairs.append(f"A {location} parameter with no name is left out.")
            continue
        name = parameter.name.lower() if location == "header" else parameter.name
        earlier = found.get((location, name), parameter)
        if replace(earlier, description=parameter.description) != parameter:
            context.repairs.append(
                f"The {location} parameter '{parameter.name}' is declared twice, "
                "differently; the last declaration is used."
            )
        found[location, name] = parameter
    return found


def _flattened(context: ReadContext, listed: Node) -> list[Node]:
    """Flattens references to whole lists of parameters, which split specs use."""
    nodes = []
    for item in listed.items():
        target = context.references.follow(item)
        nodes += target.items() if isinstance(target.value, list) else [item]
    return [node for node in nodes if node.value not in (None, {})]


def _location(node: Node) -> str:
    return node["in"].text.strip().lower()


def _outline(context: ReadContext, mention: Node) -> OutlineObject:
    node = context.mapping(mention, "parameter")
    written = _location(node)
    name = node["name"].text
    name = name.strip() if written == "header" else name
    if not name and written in ("body", "querystring"):
        name = written
    what = f"parameter '{name}'" if name else "parameter"
    given: dict[str, object] = {
        "name": name,
        "description": context.description(mention),
    }
    # The library knows neither querystring nor Swagger's body and formData.
    if written in _LOCATIONS:
        given["in"] = written if written in ("path", "header", "cookie") else "query"
    if content := outline_contents(context, node["content"]):
        given["content"] = content
    else:
        given["schema"] = context.stub(_schema(context, node))
    keys = ("in", "required", "style", "explode", "allowReserved")
    return OutlineObject(node, what, *keys, **given)


def _parameter(context: ReadContext, node: Node, model: openapi.Parameter) -> Parameter:
    written = _location(node)
    if contents := read_contents(context, model.content):
        schema = contents[0].schema
        encoding = Encoding(media_type=contents[0].media_type)
    else:
        schema = context.schema_behind(model.param_schema)
        encoding = _encoding(context, node, model, schema)
    return Parameter(
        name=model.name,
        location=cast(Location, "body" if written == "formdata" else written),
        required=model.required or written == "path",
        schema=schema,
        description=model.description or "",
        encoding=encoding,
    )


def _schema(context: ReadContext, node: Node) -> RawSchema:
    if "schema" in node and not (context.is_swagger and _is_inline(node)):
        return context.references.schema(node["schema"])
    inline = {key: node.value[key] for key in node.value if key in _INLINE_KEYWORDS}
    return context.references.schema(replace(node, value=inline))


def _is_inline(node: Node) -> bool:
    return "type" in node and node["in"].text.lower() != "body"


def _encoding(
    context: ReadContext, node: Node, model: openapi.Parameter, schema: RawSchema
) -> Encoding:
    location = model.param_in.value
    subject = f"parameter '{model.name}'"
    is_array = isinstance(schema, dict) and schema.get("type") == "array"
    has_format = context.is_swagger or "collectionFormat" in node
    if not (is_array and has_format) or model.style or model.explode is not None:
        style = known_style(context, model.style, location, subject)
        return Encoding(style, model.explode, model.allowReserved)
    return _collection(context, node, location, subject)


def _collection(
    context: ReadContext, node: Node, location: str, subject: str
) -> Encoding:
    """Returns swagger's `collectionFormat`, as a style."""
    written = node["collectionFormat"].text.lower() or "csv"
    if written == "multi" and location == "query":
        return Encoding("form", explode=True)
    if written != "csv" and written not in _DELIMITED:
        context.repairs.append(
            f"The {subject} cannot have the collectionFormat '{written}', so its "
            "items are separated by commas."
        )
    if node["items"]["type"].text == "array":
        context.repairs.append(
            f"The {subject} is a list of lists, and the collectionFormat of the inner "
            "lists is not applied."
        )
    commas = "simple" if location in ("path", "header") else "form"
    return Encoding(_DELIMITED.get(written, commas), explode=False)
