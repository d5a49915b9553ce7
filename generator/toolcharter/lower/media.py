"""Which of an operation's media types a tool uses."""

from collections.abc import Iterable, Sequence
from typing import Literal, TypeAlias

from toolcharter.schemas.outputs import readable
from toolcharter.schemas.reader import ShapeReader
from toolcharter.spec.model import Content
from toolcharter_runtime.contract import media
from toolcharter_runtime.contract.media import essence

Kind: TypeAlias = Literal["json", "form", "multipart", "stream", "any", "text", "bytes"]
_PREFERRED: tuple[Kind, ...] = (
    "json",
    "form",
    "multipart",
    "stream",
    "any",
    "text",
    "bytes",
)


def kind_of(media_type: str) -> Kind:
    if media.is_stream(media_type):
        return "stream"
    if media.is_json(media_type):
        return "json"
    if essence(media_type) == media.FORM:
        return "form"
    if media.is_multipart(media_type):
        return "multipart"
    if essence(media_type) in ("*/*", "application/*", ""):
        return "any"
    return "text" if media.is_text(media_type) else "bytes"


def preferred(contents: Iterable[Content]) -> Content:
    return min(
        contents,
        key=lambda content: (
            _PREFERRED.index(kind_of(content.media_type)),
            essence(content.media_type) != "application/json",
            "*" in content.media_type,
        ),
    )


def preferred_body(reader: ShapeReader, contents: Sequence[Content]) -> Content:
    """Picks the body's type. JSON Patch needs a list, and other patches an object."""

    def fits(content: Content) -> bool:
        name = essence(content.media_type)
        if not name.endswith("-patch+json"):
            return True
        needed = "array" if name == media.JSON_PATCH else "object"
        return _may_be(reader, content, needed)

    best = preferred([each for each in contents if fits(each)] or contents)
    if essence(best.media_type) == media.JSON_PATCH and _may_be(reader, best, "object"):
        others = [c for c in contents if c is not best and media.is_json(c.media_type)]
        best = preferred(others or [best])  # `type_for_lists` covers the list.
    return best if media.is_json(best.media_type) else preferred(contents)


def type_for_lists(
    reader: ShapeReader, contents: Sequence[Content], chosen: Content
) -> str | None:
    """Returns JSON Patch's type, if a body sent as another patch may also be a list."""
    name = essence(chosen.media_type)
    if name == media.JSON_PATCH or not name.endswith("-patch+json"):
        return None
    offered = (
        c.media_type for c in contents if essence(c.media_type) == media.JSON_PATCH
    )
    return next(offered, None) if _may_be(reader, chosen, "array") else None


def _may_be(reader: ShapeReader, content: Content, type_name: str) -> bool:
    shapes = readable(reader, (content.schema,))
    return any(shape.type in (type_name, None) for shape in shapes)
