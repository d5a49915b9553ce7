"""Decides which redirects are safe to follow, and builds the next request."""

from collections.abc import Iterable
from dataclasses import replace
from urllib.parse import unquote_plus

import httpx2

from ..contract import methods
from .auth.credentials import Authorization
from .reply.receiving import RawReply
from .transport.messages import Message

MAX_REDIRECTS = 5


def follow(
    sent: Message,
    reply: RawReply,
    authorization: Authorization,
    other_apis: Iterable[str],
    *,
    is_write: bool,
) -> Message | None:
    """Returns the unsigned next request, or None if the redirect is unsafe.

    A request that has left the API is never signed again. A write is never sent twice,
    so only its 303 is followed, to fetch the outcome.
    """
    status, location = reply.status, reply.headers.get("location")
    if location is None or status not in (301, 302, 303, 307, 308):
        return None
    try:
        here = httpx2.URL(sent.url)
        there = here.join(location.encode("latin-1").decode("utf-8"))
        depth = _depth_under(authorization.base_url, there)
        is_anothers = any(_depth_under(each, there) > depth for each in other_apis)
        at_home = there.origin == here.origin and not is_anothers
    except (httpx2.InvalidURL, ValueError):
        return None
    if there.scheme not in ("https", here.scheme) or there.userinfo:
        return None
    if is_write and not (status == 303 and at_home):
        return None
    url = _without_keys(str(there).partition("#")[0], authorization)
    message = replace(sent, url=url)
    if (status in (302, 303) and sent.method not in ("HEAD", "QUERY")) or status == 303:
        headers = {k: v for k, v in sent.headers.items() if k != "content-type"}
        method = "HEAD" if sent.method == "HEAD" else "GET"
        message = replace(
            message, method=method, headers=headers, content=None, once=False
        )
    if at_home:
        return message
    if message.method not in methods.BODILESS or authorization.redact(url) != url:
        return None
    headers = {k: v for k, v in sent.headers.items() if k == "accept"}
    return Message(message.method, url, headers, for_api=False)


def _depth_under(base_url: str, url: httpx2.URL) -> int:
    """Returns the length of an API's path if the URL lies under it, and else 0."""
    base = httpx2.URL(base_url)
    path = base.path.rstrip("/") + "/"
    is_under = base.origin == url.origin and f"{url.path}/".startswith(path)
    return len(path) if is_under else 0


def _without_keys(url: str, authorization: Authorization) -> str:
    """Removes API keys, since servers often copy the whole query into a redirect."""
    address, _, query = url.partition("?")
    kept = [
        pair
        for pair in query.split("&")
        if tuple(map(unquote_plus, pair.split("=", 1))) not in authorization.query
    ]
    return f"{address}?{'&'.join(kept)}" if any(kept) else address
