"""The body of a reply as JSON-ready values, with only the fields that were chosen."""

import encodings
import functools
import json
import math
import re
from collections.abc import Sequence
from typing import Any

from ...contract import Keep, media
from ...phrases import say
from ...schemas import base64_text
from .streams import Lines, Unparsed, parsed

MAX_DEPTH = 100
# Servers often give JSON one of these types by default.
_MISLABELLED_JSON = ("text/html", "text/javascript")
# These codecs of Python's are no character sets, and some take quadratic time.
_NO_CHARSET = re.compile(
    "(?i)^$|puny|idna|escape|base|hex|uu|zip|zlib|bz|rot|quo|undef"
)
# Text this plain, such as "OK", has no fields to give away.
_PLAIN_WORDS = re.compile(r"[\w .!'/+-]{0,200}")
_strict_json = json.JSONEncoder(
    ensure_ascii=False, separators=(",", ":"), allow_nan=False, check_circular=False
).encode


def decode(content: bytes, media_type: str, *, expect_text: bool) -> Any:
    """Returns JSON values, `Lines`, `Unparsed` text, bytes, or None for no body.

    APIs mislabel JSON and JSON Lines so often that both count whatever their label.
    """
    if not _is_text(content, media_type):
        return content
    labelled, text = media.is_json(media_type), _text(content, media_type)
    start = text.lstrip()[:1]
    if not text or (labelled and not start):
        return None
    if not labelled and (expect_text or start not in ("{", "[")):
        return Unparsed(text)
    value = parsed(text)
    return (_json_lines(text) or value) if isinstance(value, Unparsed) else value


@functools.lru_cache(maxsize=64)
def is_labelled_text(media_type: str) -> bool:
    """Returns whether the type names a text file, which is not parsed even if JSON."""
    name = media.essence(media_type)
    return name.startswith("text/") and name not in _MISLABELLED_JSON


def _is_text(content: bytes, media_type: str) -> bool:
    if media.is_json(media_type) or media.is_text(media_type):
        return True
    if media.charset(media_type) not in (None, "binary"):
        return True
    if media_type and content.lstrip()[:1] not in (b"{", b"[", b""):
        return False
    text = content.decode(errors="replace")
    return "\0" not in text and "\ufffd" not in text


def _text(content: bytes, media_type: str) -> str:
    charset = media.charset(media_type) or ""
    if _NO_CHARSET.search(charset) or not encodings.search_function(charset.lower()):
        charset = json.detect_encoding(content)
    return content.decode(charset, "replace").removeprefix("\ufeff")


def _json_lines(text: str) -> Lines | None:
    lines = Lines(parsed(line) for line in text.split("\n") if line.strip())
    return lines if all(isinstance(line, dict) for line in lines) else None


def trim(value: Any, keep: Keep) -> Any:
    """Returns only the kept fields. Text that may hide other fields becomes None."""
    return value if keep is True else _trim(value, [keep], 0)


def _trim(value: Any, keeps: list[Any], depth: int) -> Any:
    if depth > MAX_DEPTH:
        return None
    if isinstance(value, list):
        return [_trim(item, keeps, depth + 1) for item in value]
    if not isinstance(value, dict):
        if isinstance(value, Unparsed) and not _PLAIN_WORDS.fullmatch(value.strip()):
            return None
        return value
    kept = {}
    if len(keeps) == 1 and "*" not in keeps[0]:  # This is the usual case.
        for name, keep in keeps[0].items():
            if name in value:
                member = value[name]
                kept[name] = (
                    member if keep is True else _trim(member, [keep], depth + 1)
                )
        return kept
    for name, member in value.items():
        inner = [keep[key] for keep in keeps for key in (name, "*") if key in keep]
        if inner:
            kept[name] = member if True in inner else _trim(member, inner, depth + 1)
    return kept


def json_ready(value: Any) -> tuple[Any, str]:
    """Returns the value as any JSON library will take it, and its JSON text."""
    try:
        text = _strict_json(value)
        text.encode("utf-8")  # This fails on a lone surrogate.
        if text.count("[") + text.count("{") <= MAX_DEPTH or _is_shallow(value):
            return value, text
    except (ValueError, RecursionError):
        pass
    mended = _mend(value, 0)
    return mended, _strict_json(mended)


def size_of(value: Any) -> int:
    return len(_strict_json(value).encode("utf-8"))


def _is_shallow(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        level = [
            member
            for parent in level
            if isinstance(parent, dict | list)
            for member in (parent.values() if isinstance(parent, dict) else parent)
        ]
        if not level:
            return True
    return False


def _mend(value: Any, depth: int) -> Any:
    if isinstance(value, str):
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if not isinstance(value, dict | list):
        return value
    if depth >= MAX_DEPTH:
        return say("reply.too_deep")
    if isinstance(value, list):
        return [_mend(item, depth + 1) for item in value]
    return {_mend(k, 0): _mend(member, depth + 1) for k, member in value.items()}


def plain(value: Any) -> Any:
    """Returns a copy in which each `Unparsed` text is an ordinary string."""
    return json.loads(_strict_json(value))


def from_base64(data: Any, paths: list[list[str]]) -> tuple[Any, list[str]]:
    """Returns a copy with base64 decoded at each path, and the paths that failed."""
    left: list[str] = []
    for path in paths:
        failures: list[str] = []
        data = _decoded_at(data, path, failures)
        left += [".".join(path) or "data"] if failures else []
    return data, left


def _decoded_at(value: Any, path: Sequence[str], failures: list[str]) -> Any:
    if isinstance(value, list):
        return [_decoded_at(item, path, failures) for item in value]
    if path and isinstance(value, dict):
        return {
            name: _decoded_at(member, path[1:], failures)
            if path[0] in (name, "*")
            else member
            for name, member in value.items()
        }
    if path or not isinstance(value, str):
        return value
    try:
        if "\0" not in (text := base64_text.decode(value).decode("utf-8")):
            return text
    except ValueError:
        pass
    failures.append(value)
    return value
