"""The exact request that a call makes, before credentials are added."""

import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import httpx2

from ...contract import Body, Idempotency, JsonObject, ToolContract
from ...results import ConfigurationError
from ...snapshot import plain_copy
from . import bodies, styles
from .sendable import PLACEHOLDER
from .wire_values import wire_values

# These frame and route the message, so they are the HTTP client's alone to write.
_FRAMING = frozenset({"connection", "content-length", "host", "transfer-encoding"})
_OF_A_FIELD = ("name", "location", "style", "explode", "media_type")
_APOSTROPHE = re.compile("'|%27")


@dataclass(frozen=True, repr=False)
class Request:
    method: str
    url: str
    headers: tuple[tuple[str, str], ...]
    content: bytes | None
    body: Any  # This is the content as JSON values.

    def describe(self) -> JsonObject:
        """Returns a copy of the request as JSON values, for a person to read."""
        return {
            "method": self.method,
            "url": self.url,
            "headers": dict(self.headers),
            "body": plain_copy(self.body),
        }

    def with_key(self, rule: Idempotency, wire_key: str) -> "Request | None":
        """Returns a copy with the key's header, or None if it must be built anew."""
        folded, taken = rule["name"].lower(), [n.lower() for n, _ in self.headers]
        if rule["location"] != "header" or folded in taken or folded in _FRAMING:
            return None
        headers = (*self.headers, (rule["name"], _key_text(rule, wire_key)))
        return Request(self.method, self.url, headers, self.content, self.body)


def check_base_url(url: str) -> str:
    """Returns the address in one spelling, since it is part of a write's identity."""
    example = "such as https://api.example.com/v1"
    try:
        parsed = httpx2.URL(url.strip() if isinstance(url, str) else url)
    except (httpx2.InvalidURL, TypeError, UnicodeError):
        raise ConfigurationError(f"base_url must be a URL, {example}.") from None
    # The messages leave the URL out: a faulty one may hold a secret.
    if parsed.scheme not in ("http", "https") or not parsed.raw_host:
        problem = f"must start with http:// or https:// and a host, {example}"
    elif parsed.userinfo:
        problem = "must not hold a user or password; pass them as auth="
    elif "?" in str(parsed) or "#" in str(parsed):
        problem = "must not have a query or a fragment"
    elif "{" in str(url):
        problem = "still holds a {variable}; put its value in"
    elif (
        re.search(rb"[%\\\"`|]", parsed.raw_host) or not 0 <= (parsed.port or 0) < 2**16
    ):
        problem = f"must have a valid host and port, {example}"
    else:
        return str(parsed).rstrip("/")
    raise ConfigurationError(f"base_url {problem}.")


def build_request(
    tool: ToolContract,
    arguments: JsonObject,
    context: Mapping[str, Any],
    base_url: str,
    wire_key: str | None = None,
) -> Request:
    """Returns the request. `arguments` and `context` must have passed their checks."""
    contract = tool["request"]
    values = wire_values(tool, arguments, context)
    if wire_key is not None and (rule := tool.get("idempotency")):
        _add_key(values, rule, _key_text(rule, wire_key))

    path: dict[str, str] = {}
    query: list[str] = []
    cookies: list[str] = []
    fields: bodies.Fields = []
    headers: dict[str, tuple[str, str]] = {}
    if "accept" in contract:
        headers["accept"] = ("Accept", contract["accept"])
    for source, value in values:
        location = source["location"]
        if location == "path":
            path[source["name"]] = styles.path_text(source, value)
        elif location == "body":
            fields.append((source, value))
        elif styles.is_absent(source, value):
            continue
        elif location == "query":
            query.append(styles.join(styles.pairs(source, value)))
        elif location == "querystring":
            query.append(styles.query_string(source, value))
        elif location == "cookie":
            cookies += ("=".join(pair) for pair in styles.pairs(source, value))
        elif (folded := source["name"].lower()) == "cookie":
            cookies.append(styles.header_text(source, value))
        elif folded not in _FRAMING:
            headers[folded] = (source["name"], styles.header_text(source, value))
    if "headers" in contract:
        for name, text in contract["headers"].items():
            if (folded := name.lower()) == "cookie":
                cookies.insert(0, text)
            elif folded not in _FRAMING:
                headers[folded] = (name, text)
    if cookies:
        headers["cookie"] = ("Cookie", "; ".join(cookies))

    content = body = None
    if (declared := contract.get("body")) and (fields or declared["required"]):
        body = _body_value(fields)
        media_type, content = _encode(declared, fields, body)
        if "content-type" not in headers or bodies.has_fields(media_type):
            headers["content-type"] = ("Content-Type", media_type)
    url = base_url + _target(contract["path"], path, query)
    return Request(contract["method"], url, tuple(headers.values()), content, body)


def _add_key(values: bodies.Fields, rule: Idempotency, key: str) -> None:
    """Adds the idempotency key to `values`, merging it into an object if need be."""
    place = rule["name"], rule["location"]
    if "path" in rule and rule["honoured"]:  # No API deduplicates on its metadata.
        values.append(({"name": "Idempotency-Key", "location": "header"}, key))
    for index, (source, value) in enumerate(values if "path" in rule else ()):
        if (source.get("name"), source["location"]) == place:
            values[index] = source, _with_member(value, rule["path"], key)
            return
    field: Any = {name: value for name, value in rule.items() if name in _OF_A_FIELD}
    values.append((field, _with_member(None, rule.get("path", []), key)))


def _with_member(holder: Any, path: list[str], value: str) -> Any:
    if not path:
        return value
    members = holder if isinstance(holder, dict) else {}
    return members | {path[0]: _with_member(members.get(path[0]), path[1:], value)}


def _key_text(rule: Idempotency, wire_key: str) -> str:
    is_quoted = rule.get("quoted") and rule["location"] == "header"
    return f'"{wire_key}"' if is_quoted else wire_key


def _target(template: str, path: dict[str, str], query: list[str]) -> str:
    template_pieces, in_literals = _template_pieces(template)
    pieces = list(template_pieces)
    pieces[1::2] = [path[name] for name in pieces[1::2]]
    for place in in_literals:  # OData doubles an apostrophe in a literal.
        pieces[place] = _APOSTROPHE.sub(r"\g<0>\g<0>", pieces[place])
    target = "".join(pieces)
    if joined := "&".join(filter(None, query)):
        target += ("&" if "?" in target else "?") + joined
    return target


@functools.lru_cache(maxsize=1024)
def _template_pieces(template: str) -> tuple[tuple[str, ...], tuple[int, ...]]:
    """Returns alternating text and names, and the indexes of the quoted names."""
    pieces = PLACEHOLDER.split(template if template[:1] == "/" else f"/{template}")
    pieces[::2] = [quote(text, safe="%/:@!$&'()*+,;=?[]") for text in pieces[::2]]
    marks = [len(_APOSTROPHE.findall(text)) for text in pieces[::2]]
    in_literals = (
        2 * i - 1 for i in range(1, len(marks)) if sum(marks[:i]) % 2 and any(marks[i:])
    )
    return tuple(pieces), tuple(in_literals)


def _body_value(fields: bodies.Fields) -> Any:
    named = {source["name"]: value for source, value in fields if "name" in source}
    for source, value in fields:
        if "name" not in source:
            return value | named if isinstance(value, dict) else value
    return named


def _encode(declared: Body, fields: bodies.Fields, body: Any) -> tuple[str, bytes]:
    media_type = declared["media_type"]
    if isinstance(body, dict) and bodies.has_fields(media_type):
        spread = [field for pair in fields for field in bodies.fields_of(*pair)]
        return bodies.encode_fields(media_type, spread)
    if isinstance(body, list):
        media_type = declared.get("list_media_type", media_type)
    elif isinstance(body, str) and (source := fields[0][0]).get("binary"):
        from .uploads import upload_of  # Most tools send no file.

        file = upload_of(source, media_type, body)
        return file.media_type, file.content
    return bodies.encode_whole(media_type, body)
