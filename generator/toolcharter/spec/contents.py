"""Media types: their schemas, and how form fields are written."""

from collections.abc import Iterable, Mapping

import openapi_pydantic as openapi

from toolcharter.spec.model import Content, Encoding, RawSchema
from toolcharter.spec.nodes import Node
from toolcharter.spec.structure import OutlineObject, Reading

_STYLES = {
    "path": ("simple", "label", "matrix"),
    "query": ("form", "spaceDelimited", "pipeDelimited", "deepObject"),
    "header": ("simple",),
    "cookie": ("form", "cookie"),
}


def outline_contents(reading: Reading, content: Node) -> dict[str, OutlineObject]:
    found = {}
    for media_type, node in reading.references.follow(content).members():
        if media_type.startswith("x-") and "/" not in media_type:
            continue
        media = reading.references.follow(node)
        if "schema" in media:
            schema = reading.references.schema(media["schema"])
        elif "itemSchema" in media:
            items = reading.references.schema(media["itemSchema"])
            schema = {"type": "array", "items": items}
        elif any(keyword in media for keyword in ("type", "properties", "allOf")):
            schema = reading.references.schema(media)  # The `schema` key is missing.
        else:
            schema = {}
        found[media_type] = media_part(reading, media, schema)
    return found


def media_part(reading: Reading, node: Node, schema: RawSchema) -> OutlineObject:
    return OutlineObject(node, "media type", schema=reading.stub(schema))


def outline_encodings(media: Node) -> dict[str, OutlineObject]:
    keys = ("contentType", "style", "explode", "allowReserved")
    return {
        name: OutlineObject(node, f"encoding of '{name}'", *keys)
        for name, node in media["encoding"].members()
    }


def read_contents(
    reading: Reading, content: Mapping[str, openapi.MediaType] | None
) -> tuple[Content, ...]:
    return tuple(
        Content(
            media_type.strip(),
            reading.schema_behind(media.media_type_schema),
            {
                name: _encoding(reading, name, encoding)
                for name, encoding in (media.encoding or {}).items()
            },
            media.example,
        )
        for media_type, media in (content or {}).items()
    )


def swagger_media_types(reading: Reading, operation: Node, key: str) -> list[str]:
    """Returns `consumes` or `produces`. An operation's list replaces the spec's."""
    return _media_types((operation if key in operation else reading.root)[key].texts)


def _media_types(texts: Iterable[str]) -> list[str]:
    parts = (part.strip() for text in texts for part in text.split(","))
    return list(dict.fromkeys(part for part in parts if "/" in part))


def known_style(
    reading: Reading, style: str | None, location: str, subject: str
) -> str | None:
    """Returns `style` if `location` allows it, or else None for the default."""
    if style is None or location not in _STYLES:
        return None
    for known in _STYLES[location]:
        if known.lower() == style.lower():
            return known
    reading.repairs.append(
        f"The {subject} cannot have the style '{style}', so it is sent in the "
        f"default style, {_STYLES[location][0]}."
    )
    return None


def _encoding(reading: Reading, name: str, encoding: openapi.Encoding) -> Encoding:
    return Encoding(
        known_style(reading, encoding.style, "query", f"form field '{name}'"),
        encoding.explode,
        encoding.allowReserved,
        encoding.contentType,
    )
