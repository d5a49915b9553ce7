"""What a package sends through when the host brings no client.

That is a bare transport, since a client's cookies, auth and redirects are unwanted and
slow. Only a client knows how to choose among the environment's proxies.
"""

import contextlib
import importlib
import ssl
from collections.abc import Callable
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import TypeAlias, TypeVar
from urllib.request import getproxies

import httpx2

from ...phrases import say
from ...results import ConfigurationError
from .tls import shared_context

T = TypeVar("T")
U = TypeVar("U")
Sender: TypeAlias = httpx2.Client | httpx2.HTTPTransport
AsyncSender: TypeAlias = httpx2.AsyncClient | httpx2.AsyncHTTPTransport

# An agent thinks between its calls, so connections are kept for long, though not for
# the minute after which many load balancers forget them. A write takes a fresh one.
_LIMITS = httpx2.Limits(
    max_connections=None, max_keepalive_connections=20, keepalive_expiry=50
)


def new_sender(tls: ssl.SSLContext | None) -> Sender:
    return _new(httpx2.Client, httpx2.HTTPTransport, tls)


def new_async_sender(tls: ssl.SSLContext | None) -> AsyncSender:
    """Blocks, and must run in a thread that has no event loop."""
    # httpx2 would load anyio's backend during the first request, holding up the loop.
    # anyio is httpx2's dependency, not this package's, so it may go away.
    with contextlib.suppress(ImportError):
        anyio = importlib.import_module("anyio")
        anyio.run(anyio.sleep, 0)
    return _new(httpx2.AsyncClient, httpx2.AsyncHTTPTransport, tls)


def _new(
    client: Callable[..., T], transport: Callable[..., U], tls: ssl.SSLContext | None
) -> T | U:
    trusted = tls or shared_context()
    if getproxies().keys().isdisjoint({"http", "https", "all"}):
        return transport(limits=_LIMITS, verify=trusted)
    no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=()))
    try:
        return client(limits=_LIMITS, verify=trusted, cookies=no_cookies, timeout=None)
    except (ImportError, ValueError, httpx2.InvalidURL):  # may quote a password
        raise ConfigurationError(say("transport.proxy_unusable")) from None
