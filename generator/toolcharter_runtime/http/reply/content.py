"""The body of a reply as JSON-ready values, with only the fields that were chosen."""

import functools
import json
import math
import re
from typing import Any

from ...contract import Keep, media
from ...phrases import say
from .streams import Unparsed, parse_json

MAX_DEPTH = 100
# What servers call JSON when nobody told them its type.
_CARELESS = ("text/html", "text/javascript")
# Python's own codecs, some of which take quadratic time.
_NO_CHARSET = re.compile("punycode|idna|escape", re.IGNORECASE)
# Text this plain, such as "OK", has no fields to give away.
_PLAIN_WORDS = re.compile(r"[\w .!'/+-]{0,200}")
_strict_json = json.JSONEncoder(
    ensure_ascii=False, separators=(",", ":"), allow_nan=False, check_circular=False
).encode


def decode(content: bytes, media_type: str, *, expect_text: bool) -> Any:
    """JSON values, `Unparsed` text, bytes, or None for an empty body.

    APIs mislabel JSON so often that an object or array counts whatever its label.
    """
    labelled = media.is_json(media_type)
    text = _text(content, media_type, labelled)
    if text is None:
        return content
    start = text.lstrip()[:1]
    if not text or (labelled and not start):
        return None
    if labelled or (start in ("{", "[") and not expect_text):
        try:
            return parse_json(text)
        except (ValueError, RecursionError):
            pass
    return Unparsed(text)


@functools.lru_cache(maxsize=64)
def is_labelled_text(media_type: str) -> bool:
    """Such a reply may be a file that holds JSON, whose every character counts."""
    name = media.essence(media_type)
    return name.startswith("text/") and name not in _CARELESS


def _text(content: bytes, media_type: str, is_json: bool) -> str | None:
    if (charset := media.charset(media_type)) and not _NO_CHARSET.search(charset):
        try:
            return content.decode(charset).removeprefix("\ufeff")
        except (LookupError, ValueError):
            pass
    if is_json and content[:2] in (b'{"', b"[{"):  # so it is UTF-8
        return content.decode("utf-8", "replace")
    if is_json or media.is_text(media_type):
        return content.decode(json.detect_encoding(content), "replace")
    if media_type and content.lstrip()[:1] not in (b"{", b"[", b""):
        return None
    try:
        return None if b"\0" in content else content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return None


def trim(value: Any, keep: Keep) -> Any:
    """Null stands for text that may hold fields which were not chosen."""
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
    if len(keeps) == 1 and "*" not in keeps[0]:  # the usual case, made quick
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
    """The value as any JSON library will take it, and its JSON text."""
    try:
        text = _strict_json(value)
        text.encode("utf-8")  # fails on a lone surrogate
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
    """The value with each `Unparsed` text as an ordinary string."""
    return json.loads(_strict_json(value))
