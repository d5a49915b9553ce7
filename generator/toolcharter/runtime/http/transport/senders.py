"""What a package sends through when the host brings no client.

That is a bare transport, since a client's cookies, auth and redirects are unwanted and
slow. Only a client knows how to choose among the environment's proxies.
"""

import contextlib
import functools
import importlib
import os
import ssl
from collections.abc import Callable
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import TypeAlias, TypeVar
from urllib.request import getproxies

import httpx2

from ...results import ConfigurationError

T = TypeVar("T")
U = TypeVar("U")
Sender: TypeAlias = httpx2.Client | httpx2.HTTPTransport
AsyncSender: TypeAlias = httpx2.AsyncClient | httpx2.AsyncHTTPTransport
_Path: TypeAlias = str | os.PathLike[str]
# One PEM file with both parts, or (certificate, key), or (certificate, key, password).
ClientCert: TypeAlias = _Path | tuple[_Path, _Path] | tuple[_Path, _Path, str]

# Servers drop idle connections after as little as two seconds. A write that met such
# a close would have an unknown outcome, so connections are given up well before.
_LIMITS = httpx2.Limits(
    max_connections=None, max_keepalive_connections=20, keepalive_expiry=1
)


def new_sender() -> Sender:
    return _new(httpx2.Client, httpx2.HTTPTransport)


def new_async_sender() -> AsyncSender:
    """Blocks, and must run in a thread that has no event loop."""
    # httpx2 would load anyio's backend during the first request, holding up the loop.
    # anyio is httpx2's dependency, not this package's, so it may go away.
    with contextlib.suppress(ImportError):
        anyio = importlib.import_module("anyio")
        anyio.run(anyio.sleep, 0)
    return _new(httpx2.AsyncClient, httpx2.AsyncHTTPTransport)


def _new(client: Callable[..., T], transport: Callable[..., U]) -> T | U:
    trusted = _tls(os.getenv("SSL_CERT_FILE"), os.getenv("SSL_CERT_DIR"))
    if getproxies().keys().isdisjoint({"http", "https", "all"}):
        return transport(limits=_LIMITS, verify=trusted)
    no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=()))
    try:
        return client(limits=_LIMITS, verify=trusted, cookies=no_cookies)
    except (ImportError, ValueError, httpx2.InvalidURL):  # may quote a password
        raise ConfigurationError(
            "The host's HTTP_PROXY, HTTPS_PROXY or ALL_PROXY is not usable. "
            "A SOCKS proxy needs httpx2[socks]."
        ) from None


@functools.cache
def _tls(*_trust_settings: str | None) -> ssl.SSLContext:
    """Loading the trusted certificates is nearly all the cost of a new client."""
    try:
        return httpx2.create_ssl_context()
    except OSError:
        raise ConfigurationError(
            "The host's SSL_CERT_FILE or SSL_CERT_DIR holds no readable certificate."
        ) from None
