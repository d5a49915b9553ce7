"""OpenAPI's parameter styles: one value as text in a path, query, header or cookie."""

import functools
import json
import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any, TypeAlias
from urllib.parse import quote

from ...contract import Input, media
from ...contract.members import all_members, always_sent
from ...text import compact_json

Pairs: TypeAlias = list[tuple[str, str]]
Escape: TypeAlias = Callable[[str], str]

_DELIMITERS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}
_STRAY_PERCENT = re.compile("%(?![0-9A-Fa-f]{2})")
# Even allowReserved leaves out what would end the value or change its meaning.
_RESERVED_IN_QUERY = "%:/?@!$'()*,;"
_RESERVED_IN_PATH = "%:@!$&'()*+,;="
# Many servers never decode cookies, so escape no more than a decoding one needs.
_SAFE_IN_COOKIE = "!#$'()*/:<=>?@[]^`{|}"


def escape(text: str) -> str:
    return text if text.isascii() and text.isalnum() else quote(text, safe="")


def verbatim(text: str) -> str:
    return text


def scalar_text(value: Any) -> str:
    """Returns a value as text. A container too deep for its style becomes JSON."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, (bool, dict, list)):
        return compact_json(value)
    if isinstance(value, float):  # Few servers read an exponent.
        return f"{Decimal(repr(value)):f}".removesuffix(".0")
    return str(value)


def content_text(media_type: str, value: Any) -> str:
    """Returns the text of a value that has a media type rather than a style."""
    if media.is_json_lines(media_type) and not isinstance(value, str):
        start = "\x1e" if "json-seq" in media_type else ""
        items = value if isinstance(value, list) else [value]
        return "".join(f"{start}{compact_json(item)}\n" for item in items)
    if media.is_json(media_type):
        return compact_json(value)
    if media.essence(media_type) == media.FORM and isinstance(value, dict):
        return join([p for k, v in value.items() for p in pairs(free_field(k, v), v)])
    return scalar_text(value)


def free_field(name: str, value: Any) -> Input:
    """Returns how to send a form field that the contract does not describe."""
    items = value if isinstance(value, list) else [value]
    nested = any(isinstance(item, dict | list) for item in items)
    style = "deepObject" if nested else "form"
    return {"name": name, "location": "body", "style": style, "explode": True}


def join(encoded: Pairs) -> str:
    return "&".join(f"{name}={text}" for name, text in encoded)


def is_absent(source: Input, value: Any) -> bool:
    """Returns whether the API gets no value, as only JSON can spell null, [] or {}."""
    if isinstance(value, (str, int, float)):
        return False
    if "members" in source and adds_members(source):
        return bool(value == [])
    location = source["location"]
    if location == "querystring":
        is_form = media.essence(source.get("media_type", media.FORM)) == media.FORM
        return is_form and not _has_leaf(value or {})
    if location == "path" or "name" not in source:
        return False
    if "style" in source:
        value = value if location == "body" else _defined(value)
        return (
            not value or _is_blank_list(source, value) or not _has_pairs(source, value)
        )
    # A form has a field or a part for each item.
    is_field = location == "body" and ("media_type" in source or "binary" in source)
    return is_field and value == []


def adds_members(source: Input) -> bool:
    """Returns whether the tool puts values of its own into what the model gives."""
    return any(map(always_sent, all_members(source.get("members", ()))))


def sends_nothing(source: Input, value: Any) -> bool:
    """Returns whether the request is the same without it. A form may get `name=`."""
    if not is_absent(source, value) or _is_blank_list(source, value):
        return False
    is_field = source["location"] == "body" and "style" in source
    return not is_field or not _has_pairs(source, value)


def _is_blank_list(source: Input, value: Any) -> bool:
    """Returns whether it would be sent as `?ids=`, which often means no filter."""
    is_list = source["location"] == "query" and isinstance(value, list)
    return is_list and "" in value and all(item in ("", None) for item in value)


def _has_pairs(source: Input, value: Any) -> bool:
    """Returns whether it encodes to any pair, without encoding what may be huge."""
    if source["style"] == "deepObject":
        return _has_leaf(value)
    if not source.get("explode", source["style"] not in _DELIMITERS):
        return True
    members = value.values() if isinstance(value, dict) else [value]
    return any(member != [] for member in members)


def _has_leaf(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_has_leaf, value.values()))
    return any(map(_has_leaf, value)) if isinstance(value, list) else True


def path_text(source: Input, value: Any) -> str:
    encode = _escaper(source, _RESERVED_IN_PATH)
    if source.get("slashes"):
        encode = functools.partial(_by_segment, encode)
    if "media_type" in source:
        return encode(content_text(source["media_type"], value))
    style, explode = source.get("style"), source.get("explode", False)
    if style == "label":
        return "." + ("." if explode else ",").join(_parts(value, explode, encode))
    if style == "matrix":
        named = _form(source["name"], value, explode, ",", escape, encode)
        return "".join(
            f";{name}={text}" if text else f";{name}" for name, text in named
        )
    if isinstance(value, (dict, list)):
        return ",".join(_parts(value, explode, encode))
    return encode(scalar_text(value))


def header_text(source: Input, value: Any) -> str:
    if "media_type" in source:
        if media.is_json(source["media_type"]):
            # This escapes all but ASCII.
            return json.dumps(value, separators=(",", ":"))
        return content_text(source["media_type"], value)
    delimiter = _DELIMITERS.get(source.get("style", ""), ",")
    explode = source.get("explode", False)
    return delimiter.join(_parts(_defined(value), explode, verbatim))


def query_string(source: Input, value: Any) -> str:
    """Returns the whole query from one value, for OpenAPI 3.2's `querystring`."""
    media_type = source.get("media_type", media.FORM)
    text = content_text(media_type, value)
    if media.essence(media_type) != media.FORM:
        return escape(text)
    return quote(_STRAY_PERCENT.sub("%25", text), safe=_RESERVED_IN_QUERY + "&=+")


def pairs(source: Input, value: Any, *, encoded: bool = True) -> Pairs:
    """Returns the names and values of a query parameter, cookie or form field."""
    name, style = source["name"], source.get("style", "form")
    encode_name: Escape = escape
    encode = _escaper(source, _RESERVED_IN_QUERY)
    if not encoded or style == "cookie":
        encode_name = encode = verbatim
    elif source["location"] == "cookie":
        encode_name, encode = verbatim, lambda text: quote(text, safe=_SAFE_IN_COOKIE)
    if "media_type" in source:
        return [(encode_name(name), encode(content_text(source["media_type"], value)))]
    if source["location"] != "body":
        value = _defined(value)
    if style == "deepObject":
        return [(encode_name(key), encode(text)) for key, text in _deep(name, value)]
    explode = source.get("explode", style not in _DELIMITERS)
    delimiter = encode_name(_DELIMITERS[style]) if style in _DELIMITERS else ","
    return _form(name, value, explode, delimiter, encode_name, encode)


def _defined(value: Any) -> Any:
    """Drops nulls, as RFC 6570 does. Only a form writes one, as `name=`."""
    if isinstance(value, dict):
        return {k: _defined(v) for k, v in value.items() if v is not None}
    if isinstance(value, list):
        return [_defined(item) for item in value if item is not None]
    return value


def _form(
    name: str,
    value: Any,
    explode: bool,
    delimiter: str,
    encode_name: Escape,
    encode: Escape,
) -> Pairs:
    if not explode:
        return [(encode_name(name), delimiter.join(_parts(value, False, encode)))]
    return [
        (encode_name(key), encode(scalar_text(item)))
        for key, member in (value if isinstance(value, dict) else {name: value}).items()
        for item in (member if isinstance(member, list) else [member])
    ]


def _parts(value: Any, explode: bool, encode: Escape) -> list[str]:
    if isinstance(value, dict):
        named = [(encode(k), encode(scalar_text(v))) for k, v in value.items()]
        if explode:
            return ["=".join(pair) for pair in named]
        return [text for pair in named for text in pair]
    items = value if isinstance(value, list) else [value]
    return [encode(scalar_text(item)) for item in items]


def _deep(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _deep(f"{name}[{key}]", member)
    elif isinstance(value, list):
        for i, item in enumerate(value):
            yield from _deep(f"{name.removesuffix('[]')}[{i}]", item)
    else:
        yield name, scalar_text(value)


def _by_segment(encode: Escape, text: str) -> str:
    return "/".join(map(encode, text.split("/")))


def _escaper(source: Input, reserved: str) -> Escape:
    if not source.get("allow_reserved"):
        return escape
    return lambda text: quote(_STRAY_PERCENT.sub("%25", text), safe=reserved)
