"""The HTTP clients that a package makes when the host brings none."""

import functools
import importlib
import os
import ssl
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any
from urllib.request import getproxies

import httpx2

# Servers drop idle connections after as little as two seconds. A write that met such
# a close would have an unknown outcome, so connections are given up well before.
_LIMITS = httpx2.Limits(
    max_connections=None, max_keepalive_connections=20, keepalive_expiry=1
)


def new_client() -> httpx2.Client:
    if _uses_proxy():
        return httpx2.Client(cookies=_no_cookies(), **_settings())
    return _Direct(httpx2.HTTPTransport(**_settings()))


def new_async_client() -> httpx2.AsyncClient:
    """Blocks, and must run in a thread that has no event loop."""
    # httpx2 would load anyio's backend during the first request, holding up the loop.
    anyio = importlib.import_module("anyio")
    anyio.run(anyio.sleep, 0)
    if _uses_proxy():
        return httpx2.AsyncClient(cookies=_no_cookies(), **_settings())
    return _AsyncDirect(httpx2.AsyncHTTPTransport(**_settings()))


class _Direct(httpx2.Client):
    """With no proxy to choose, nothing that `send` adds is wanted, and it is slow."""

    def __init__(self, transport: httpx2.HTTPTransport) -> None:
        super().__init__(transport=transport)
        self._handle = transport.handle_request

    def send(self, request: httpx2.Request, **_: Any) -> httpx2.Response:
        return self._handle(request)


class _AsyncDirect(httpx2.AsyncClient):
    def __init__(self, transport: httpx2.AsyncHTTPTransport) -> None:
        super().__init__(transport=transport)
        self._handle = transport.handle_async_request

    async def send(self, request: httpx2.Request, **_: Any) -> httpx2.Response:
        return await self._handle(request)


def _uses_proxy() -> bool:
    return not getproxies().keys().isdisjoint({"http", "https", "all"})


def _no_cookies() -> CookieJar:
    return CookieJar(DefaultCookiePolicy(allowed_domains=()))


def _settings() -> dict[str, Any]:
    trusted = _tls(os.getenv("SSL_CERT_FILE"), os.getenv("SSL_CERT_DIR"))
    return {"limits": _LIMITS, "verify": trusted}


@functools.cache
def _tls(*_trust_settings: str | None) -> ssl.SSLContext:
    """Loading the trusted certificates is nearly all the cost of a new client."""
    return httpx2.create_ssl_context()
