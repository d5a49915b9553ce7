"""Who may reach an MCP server over HTTP."""

import hmac
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from ...http.listening import is_loopback, url_host
from ...results import ConfigurationError
from ..bridge import requires
from .keys import RETRY_AFTER, KeysUnavailableError

with requires("mcp"):
    from mcp.server import Server
    from mcp.server.auth.provider import TokenVerifier
    from mcp.server.auth.settings import AuthSettings
    from mcp.server.transport_security import TransportSecuritySettings
    from starlette.applications import Starlette
    from starlette.datastructures import Headers
    from starlette.responses import PlainTextResponse
    from starlette.types import ASGIApp, Receive, Scope, Send

_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "::1")
_LOCAL_ORIGIN = re.compile(r"http://(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")
_SHORTEST_TOKEN = 16


class SignIn(NamedTuple):
    """Each caller has a token of their own, in place of one that all share."""

    settings: AuthSettings
    verifier: TokenVerifier


class SignedInServer(Server[Any]):
    """A server whose `view_for` checks each caller, so any host name may reach it."""

    def streamable_http_app(self, **settings: Any) -> Starlette:
        if settings.get("transport_security") or "host" in settings:
            return super().streamable_http_app(**settings)
        any_host = TransportSecuritySettings(enable_dns_rebinding_protection=False)
        settings["transport_security"] = any_host
        app = super().streamable_http_app(**settings)
        app.add_middleware(_RefuseWebPages)
        return app


def check_token(token: str, variable: str, hosts: Sequence[str]) -> None:
    # A public name on a loopback socket means a proxy, which exposes it just the same.
    exposed = [host for host in hosts if not is_loopback(host)]
    if (exposed and not token) or (token and len(token) < _SHORTEST_TOKEN):
        reason = f"Serving as {exposed[0]} needs a token. " if exposed else ""
        raise ConfigurationError(
            f"{reason}Set {variable} to a secret of at least {_SHORTEST_TOKEN} "
            "characters, which clients send as `Authorization: Bearer <secret>`."
        )


def http_app(
    server: Server[Any],
    *,
    hosts: Sequence[str],
    origins: Sequence[str],
    admission: SignIn | str,
) -> Starlette:
    """Serve at /mcp to clients that call this machine by one of `hosts`.

    Text for `admission` is the token that they share, or is empty for none.
    """
    local = _authorities(_LOOPBACK_NAMES)
    security = TransportSecuritySettings(
        allowed_hosts=local + _authorities(hosts),
        allowed_origins=[*(f"http://{name}" for name in local), *origins],
    )
    if isinstance(admission, SignIn):
        app = server.streamable_http_app(
            transport_security=security,
            auth=admission.settings,
            token_verifier=admission.verifier,
        )
        app.add_middleware(_ReportKeyOutage)
        return app
    app = server.streamable_http_app(transport_security=security)
    if admission:
        app.add_middleware(_RequireToken, token=admission)
    return app


def _authorities(hosts: Sequence[str]) -> list[str]:
    return [url_host(host) + port for host in hosts for port in ("", ":*")]


class _RefuseWebPages:
    """A page that rebinds its name to this server still has to give its origin."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        origin = scope["type"] != "lifespan" and Headers(scope=scope).get("origin")
        if origin and not _LOCAL_ORIGIN.fullmatch(origin):
            app = PlainTextResponse("Invalid Origin header", 403)
        await app(scope, receive, send)


class _ReportKeyOutage:
    """A 401 would make a client throw away a token that may be good."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self._app(scope, receive, send)
        except KeysUnavailableError as error:
            later = {"Retry-After": str(RETRY_AFTER)}
            await PlainTextResponse(str(error), 503, later)(scope, receive, send)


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
