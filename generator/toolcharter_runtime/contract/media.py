"""What a media type says about the content that it labels."""

import functools
import re
from collections.abc import Mapping
from typing import Any

FORM = "application/x-www-form-urlencoded"
BYTES = "application/octet-stream"
EVENTS = "text/event-stream"
JSON_PATCH = "application/json-patch+json"
_LINES = re.compile(r".*[/+](x-)?(jsonl|ndjson|json-?lines|json-seq)|.*/stream\+json")
_JSON = re.compile(r".*[/+](x-)?json|.*/x-amz-json-.*")
_TEXT = re.compile(r"text/.*|.*(xml|yaml|graphql|javascript|sql|csv|urlencoded)")
_CHARSET = re.compile(r";\s*charset\s*=\s*\"?([^\s;\"]*)\"?", re.IGNORECASE)
# Every call asks about the same few types.
_remembered = functools.lru_cache(maxsize=64)


@_remembered
def essence(media_type: str) -> str:
    return media_type.partition(";")[0].strip().lower()


@_remembered
def is_json_lines(media_type: str) -> bool:
    return _LINES.fullmatch(essence(media_type)) is not None


@_remembered
def is_json(media_type: str) -> bool:
    return _JSON.fullmatch(essence(media_type)) is not None


def is_stream(media_type: str) -> bool:
    return essence(media_type) == EVENTS or is_json_lines(media_type)


@_remembered
def is_text(media_type: str) -> bool:
    return _TEXT.fullmatch(essence(media_type)) is not None


def is_multipart(media_type: str) -> bool:
    return essence(media_type).startswith("multipart/")


@_remembered
def charset(media_type: str) -> str | None:
    match = _CHARSET.search(media_type)
    return match[1] if match else None


def as_utf8(media_type: str) -> str:
    return f"{_CHARSET.sub('', media_type)}; charset=utf-8"


@_remembered
def concrete(declared: str, default: str) -> str:
    """Returns one type to send, where a spec may give a list or a range (image/*)."""
    options = (option.strip() for option in declared.split(","))
    usable = (o for o in options if o and "*" not in o and o.isprintable())
    return next(usable, default)


def usual_types(accept: str, schema: Mapping[str, Any] | None = None) -> list[str]:
    """Returns what `returns` means where a contract leaves it out.

    Give the output's schema unless it has computed fields. With none, it is a record.
    """
    kind = "object" if schema is None else schema.get("type")
    if not is_json(accept) or kind not in ("object", "array"):
        return []
    is_bare = schema is not None and kind == "object" and not schema.get("properties")
    return ["any" if is_bare else kind]
