"""Who may reach an MCP server over HTTP."""

import hmac
import ipaddress
from collections.abc import Sequence
from typing import Any

from ...results import ConfigurationError
from ..bridge import requires

with requires("mcp"):
    from mcp.server import Server
    from mcp.server.transport_security import TransportSecuritySettings
    from starlette.applications import Starlette
    from starlette.datastructures import Headers
    from starlette.responses import PlainTextResponse
    from starlette.types import ASGIApp, Receive, Scope, Send

_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "::1")
_SHORTEST_TOKEN = 16


def http_app(
    server: Server[Any],
    *,
    hosts: Sequence[str],
    origins: Sequence[str],
    token: str | None,
    token_variable: str,
) -> Starlette:
    """Serve at /mcp to clients that call this machine by one of `hosts`."""
    # A public name on a loopback socket means a proxy, which exposes it just the same.
    exposed = [host for host in hosts if not _is_loopback(host)]
    if (exposed and not token) or (token and len(token) < _SHORTEST_TOKEN):
        reason = f"Serving as {exposed[0]} needs a token. " if exposed else ""
        raise ConfigurationError(
            f"{reason}Set {token_variable} to a secret of at least {_SHORTEST_TOKEN} "
            "characters, which clients send as `Authorization: Bearer <secret>`."
        )
    local = _authorities(_LOOPBACK_NAMES)
    security = TransportSecuritySettings(
        allowed_hosts=local + _authorities(hosts),
        allowed_origins=[*(f"http://{name}" for name in local), *origins],
    )
    app = server.streamable_http_app(transport_security=security)
    if token:
        app.add_middleware(_RequireToken, token=token)
    return app


def url_host(host: str) -> str:
    """`host` as a URL spells it: an IPv6 address goes in brackets."""
    return f"[{host}]" if host.count(":") > 1 and "[" not in host else host


def _authorities(hosts: Sequence[str]) -> list[str]:
    return [url_host(host) + port for host in hosts for port in ("", ":*")]


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class _RequireToken:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._token = token.encode("utf-8")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] != "lifespan" and not self._admits(Headers(scope=scope)):
            challenge = {"WWW-Authenticate": "Bearer"}
            app = PlainTextResponse("Missing or wrong token.", 401, challenge)
        await app(scope, receive, send)

    def _admits(self, headers: Headers) -> bool:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        matches = hmac.compare_digest(given.encode("latin-1"), self._token)
        return matches and scheme.lower() == "bearer"
