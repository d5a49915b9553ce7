"""Which of an operation's media types a tool uses."""

from collections.abc import Iterable
from typing import Literal, TypeAlias

from toolcharter.spec.model import Content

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
_STREAMS = ("jsonl", "ndjson", "json-seq", "event-stream", "jsonlines")
_TEXTS = ("xml", "yaml", "graphql", "javascript", "sql", "csv")


def essence(media_type: str) -> str:
    return media_type.partition(";")[0].strip().lower()


def kind_of(media_type: str) -> Kind:
    name = essence(media_type)
    if name.endswith(("/json", "+json")):
        return "json"
    if name == "application/x-www-form-urlencoded":
        return "form"
    if name.startswith("multipart/"):
        return "multipart"
    if name.endswith(_STREAMS):
        return "stream"
    if name in ("*/*", "application/*", ""):
        return "any"
    return "text" if name.startswith("text/") or name.endswith(_TEXTS) else "bytes"


def preferred(contents: Iterable[Content]) -> Content:
    return min(
        contents,
        key=lambda content: (
            _PREFERRED.index(kind_of(content.media_type)),
            essence(content.media_type) != "application/json",
            "*" in content.media_type,
        ),
    )
