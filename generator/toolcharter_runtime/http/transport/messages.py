"""A request as it leaves, and its form for httpx2."""

import functools
import re
from dataclasses import dataclass
from typing import Any, TypeAlias

import httpx2

from . import lines
from .senders import AsyncSender, Sender
from .watch import Watch

Headers: TypeAlias = dict[str, tuple[str, str]]  # by lower case

OWN_HEADERS = {
    "accept": ("Accept", "*/*"),
    "accept-encoding": ("Accept-Encoding", "gzip, deflate"),
    "user-agent": ("User-Agent", f"toolcharter python-httpx2/{httpx2.__version__}"),
}
_BARE = (httpx2.HTTPTransport, httpx2.AsyncHTTPTransport)
# An origin, then a path and query that httpx2 would leave exactly as they are.
_PLAIN_URL = re.compile(
    r"(https?://[\w.:-]+)((?:/(?!\.)[\w.~%!$&()*+,;=:@-]*)+(?:\?[\w.~%&=,+:@/-]+)?)",
    re.ASCII,
)


@dataclass(slots=True, repr=False)
class Message:
    """Credentials included."""

    method: str
    url: str
    headers: Headers
    content: bytes | None = None
    # Whether the headers, parameters and auth of the host's own client belong on it.
    for_api: bool = True
    once: bool = False  # whether sending it twice could do harm


def own_request(
    message: Message, watch: Watch, sender: Sender | AsyncSender
) -> httpx2.Request:
    """An async request needs no timeouts of its own, and is cheaper without."""
    extensions: dict[str, Any] = {"trace": watch.atrace}
    if isinstance(sender, Sender):
        extensions = {"trace": watch.trace, "timeout": timeouts(watch)}
    watch.joins_body = 0 < len(message.content or b"") < lines.SLICE
    if isinstance(sender, _BARE) and (plain := _PLAIN_URL.fullmatch(message.url)):
        # Parsing a URL is slow, so only its origin is parsed, and only once.
        url, extensions["target"] = _origin(plain[1]), plain[2].encode("ascii")
    else:
        url = httpx2.URL(message.url)
    return request_for(message, url, OWN_HEADERS, extensions)


def timeouts(watch: Watch) -> dict[str, float]:
    left = watch.time_left()
    # Connecting gives up first, since its own error shows that nothing was sent.
    return {"pool": left * 0.9, "connect": left * 0.9, "write": left, "read": left}


def request_for(
    message: Message, url: httpx2.URL, defaults: Headers, extensions: dict[str, Any]
) -> httpx2.Request:
    """Not `build_request`, which would add one user's cookies to another's call."""
    # Given a stream, httpx2 skips its slow work on the headers and leaves these to us.
    content = message.content or b""
    framing = {"host": ("Host", url.netloc.decode("ascii"))}
    if content or message.method in ("POST", "PUT", "PATCH", "QUERY"):
        framing["content-length"] = ("Content-Length", str(len(content)))
    headers = (framing | defaults | message.headers).values()
    return httpx2.Request(
        message.method,
        url,
        headers=list(headers),
        stream=httpx2.ByteStream(content),
        extensions=extensions,
    )


_origin = functools.lru_cache(maxsize=64)(httpx2.URL)
