"""A request body as bytes: JSON, form, multipart, text or binary."""

import hashlib
import re
from collections.abc import Iterator
from typing import Any, TypeAlias
from urllib.parse import quote_from_bytes

from ...contract import Input, media
from ...schemas import base64_text
from . import styles

Fields: TypeAlias = list[tuple[Input, Any]]


def has_fields(media_type: str) -> bool:
    return media.essence(media_type) == media.FORM or media.is_multipart(media_type)


def fields_of(source: Input, value: Any) -> Fields:
    """Returns the form fields in one input, which may be the whole body."""
    if "name" in source:
        return [(source, value)]
    return [(styles.free_field(name, item), item) for name, item in value.items()]


def encode_fields(media_type: str, fields: Fields) -> tuple[str, bytes]:
    """Returns the Content-Type and the content of a form or multipart body."""
    if not media.is_multipart(media_type):
        pairs = [pair for field in fields for pair in _form_pairs(*field)]
        return media_type, styles.join(pairs).encode("ascii")
    parts = [part for field in fields for part in _parts(*field)]
    # A hash of the parts cannot occur in them, and is the same for a resent request.
    boundary = hashlib.sha256(b"".join(parts)).hexdigest()[:40]
    fence = f"--{boundary}".encode("ascii")
    content = b"".join(fence + b"\r\n" + part + b"\r\n" for part in parts)
    labelled = f"{media.essence(media_type)}; boundary={boundary}"
    return labelled, content + fence + b"--\r\n"


def encode_whole(media_type: str, value: Any) -> tuple[str, bytes]:
    default = "text/plain" if isinstance(value, str) else "application/json"
    media_type = media.concrete(media_type, default)
    text = styles.content_text(media_type, value)
    if not text.isascii() and (media.charset(media_type) or "text/" in media_type):
        media_type = media.as_utf8(media_type)
    return media_type, text.encode("utf-8")


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _form_pairs(source: Input, value: Any) -> styles.Pairs:
    if not source.get("binary"):
        items = _items(value)
        if "media_type" in source and all(isinstance(item, dict) for item in items):
            return [pair for item in items for pair in styles.pairs(source, item)]
        return styles.pairs(source, value)
    name = styles.escape(source["name"])
    files = (base64_text.decode(item or "") for item in _items(value))
    return [(name, quote_from_bytes(file, safe="")) for file in files]


def _parts(source: Input, value: Any) -> Iterator[bytes]:
    binary = source.get("binary", False)
    if not binary and "media_type" not in source:
        for name, text in styles.pairs(source, value, encoded=False):
            yield _part(name, text.encode("utf-8"))
        return
    declared = source.get("media_type", "")
    for index, item in enumerate(_items(value)):
        if binary and item is None:
            yield _part(source["name"], b"")
        elif binary and isinstance(item, str):
            from .uploads import upload_of  # Most tools send no file.

            file = upload_of(source, declared, item, index)
            yield _part(source["name"], file.content, file.media_type, file.name)
        else:
            media_type, content = encode_whole(declared, item)
            yield _part(source["name"], content, media_type)


def _part(
    name: str, content: bytes, media_type: str = "", file_name: str = ""
) -> bytes:
    head = f'Content-Disposition: form-data; name="{_quotable(name)}"'
    if file_name:
        head += f'; filename="{_quotable(file_name)}"'
    if media_type:
        head += f"\r\nContent-Type: {media_type}"
    return f"{head}\r\n\r\n".encode() + content


def _quotable(name: str) -> str:
    return re.sub(r'["\\\x00-\x1f]', lambda match: f"%{ord(match[0]):02X}", name)
