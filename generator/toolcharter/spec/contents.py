"""Media types: their schemas, and how form fields are written."""

from collections.abc import Iterable, Mapping

import openapi_pydantic as openapi

from toolcharter.spec.model import Content, Encoding, RawSchema
from toolcharter.spec.nodes import Node
from toolcharter.spec.structure import OutlineObject, ReadContext

_STYLES = {
    "path": ("simple", "label", "matrix"),
    "query": ("form", "spaceDelimited", "pipeDelimited", "deepObject"),
    "header": ("simple",),
    "cookie": ("form", "cookie"),
}


def outline_contents(context: ReadContext, content: Node) -> dict[str, OutlineObject]:
    found = {}
    for media_type, node in context.references.follow(content).members():
        if media_type.startswith("x-") and "/" not in media_type:
            continue
        media = context.references.follow(node)
        if "schema" in media:
            schema = context.references.schema(media["schema"])
        elif "itemSchema" in media:
            items = context.references.schema(media["itemSchema"])
            schema = {"type": "array", "items": items}
        elif any(keyword in media for keyword in ("type", "properties", "allOf")):
            schema = context.references.schema(media)  # The `schema` key is missing.
        else:
            schema = {}
        found[media_type] = media_part(context, media, schema)
    return found


def media_part(context: ReadContext, node: Node, schema: RawSchema) -> OutlineObject:
    return OutlineObject(node, "media type", schema=context.stub(schema))


def outline_encodings(media: Node) -> dict[str, OutlineObject]:
    keys = ("contentType", "style", "explode", "allowReserved")
    return {
        name: OutlineObject(node, f"encoding of '{name}'", *keys)
        for name, node in media["encoding"].members()
    }


def read_contents(
    context: ReadContext, content: Mapping[str, openapi.MediaType] | None
) -> tuple[Content, ...]:
    return tuple(
        Content(
            media_type.strip(),
            context.schema_behind(media.media_type_schema),
            {
                name: _encoding(context, name, encoding)
                for name, encoding in (media.encoding or {}).items()
            },
            media.example,
        )
        for media_type, media in (content or {}).items()
    )


def swagger_media_types(context: ReadContext, operation: Node, key: str) -> list[str]:
    """Returns `consumes` or `produces`. An operation's list replaces the spec's."""
    return _media_types((operation if key in operation else context.root)[key].texts)


def _media_types(texts: Iterable[str]) -> list[str]:
    parts = (part.strip() for text in texts for part in text.split(","))
    return list(dict.fromkeys(part for part in parts if "/" in part))


def known_style(
    context: ReadContext, style: str | None, location: str, subject: str
) -> str | None:
    """Returns `style` if `location` allows it, or else None for the default."""
    if style is None or location not in _STYLES:
        return None
    for known in _STYLES[location]:
        if known.lower() == style.lower():
            return known
    context.repairs.append(
        f"The {subject} cannot have the style '{style}', so it is sent in the "
        f"default style, {_STYLES[location][0]}."
    )
    return None


def _encoding(context: ReadContext, name: str, encoding: openapi.Encoding) -> Encoding:
    return Encoding(
        known_style(context, encoding.style, "query", f"form field '{name}'"),
        encoding.explode,
        encoding.allowReserved,
        encoding.contentType,
    )
