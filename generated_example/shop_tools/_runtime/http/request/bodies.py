"""A request body as bytes: JSON, form, multipart, text or binary."""

import base64
import hashlib
import re
from collections.abc import Iterator
from typing import Any, TypeAlias
from urllib.parse import quote_from_bytes

from ...contract import Input, media
from . import styles

Fields: TypeAlias = list[tuple[Input, Any]]


def decode_base64(text: str) -> bytes:
    """Takes either alphabet, padded or not, wrapped or not. Raises ValueError."""
    packed = "".join(text.splitlines()).rstrip("=")
    return base64.b64decode(packed + "=" * (-len(packed) % 4), b"-_", validate=True)


def has_fields(media_type: str) -> bool:
    return media.essence(media_type) == media.FORM or media.is_multipart(media_type)


def fields_of(source: Input, value: Any) -> Fields:
    """The form fields in one input, which may be the whole body."""
    if "name" in source:
        return [(source, value)]
    return [(styles.free_field(name, item), item) for name, item in value.items()]


def encode_fields(media_type: str, fields: Fields) -> tuple[str, bytes]:
    """The Content-Type and the content of a form or multipart body."""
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


def encode_whole(media_type: str, value: Any, *, binary: bool) -> tuple[str, bytes]:
    if binary and isinstance(value, str):
        return media.concrete(media_type, media.BYTES), decode_base64(value)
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
        return styles.pairs(source, value)
    name = styles.escape(source["name"])
    files = (decode_base64(item or "") for item in _items(value))
    return [(name, quote_from_bytes(file, safe="")) for file in files]


def _parts(source: Input, value: Any) -> Iterator[bytes]:
    binary = source.get("binary", False)
    if not binary and "media_type" not in source:
        for name, text in styles.pairs(source, value, encoded=False):
            yield _part(name, text.encode("utf-8"))
        return
    declared = source.get("media_type", "")
    for item in _items(value):
        if binary and item is None:
            yield _part(source["name"], b"")
        else:
            media_type, content = encode_whole(declared, item, binary=binary)
            yield _part(source["name"], content, media_type, is_file=binary)


def _part(
    name: str, content: bytes, media_type: str | None = None, *, is_file: bool = False
) -> bytes:
    quoted = re.sub(r'["\\\x00-\x1f]', lambda match: f"%{ord(match[0]):02X}", name)
    head = f'Content-Disposition: form-data; name="{quoted}"'
    if is_file:
        head += f'; filename="{quoted}"'
    if media_type:
        head += f"\r\nContent-Type: {media_type}"
    return f"{head}\r\n\r\n".encode() + content
