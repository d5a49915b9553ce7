"""The tools as an MCP server, and `python -m <package> mcp`."""

import argparse
import asyncio
import os
import signal
import sys
from collections.abc import Callable
from urllib.parse import urlsplit

from ...client import AsyncClient, session_of
from ...http.listening import listen, url_host
from ...results import ConfigurationError
from ..bridge import requires
from .http import SignIn, check_token, http_app
from .keys import KeyFile, PublishedKeys
from .options import parse, token_variable
from .server import create_server
from .signals import Stop
from .stdio import serve_stdio
from .tokens import JwtCallers

with requires("mcp"):
    import uvicorn
    from mcp.server.auth.settings import AuthSettings
    from pydantic import ValidationError

__all__ = ["create_server"]


def main(make_tools: Callable[..., AsyncClient], package: str, argv: list[str]) -> int:
    options = parse(package, argv)
    tools = make_tools(
        only=options.only,
        reads_only=options.reads_only,
        fake=options.fake,
        per_user=options.jwt_issuer is not None,
    )
    asyncio.run(_serve(tools, options))
    return 0


async def _serve(tools: AsyncClient, options: argparse.Namespace) -> None:
    # uvicorn ends in good order, and then raises the signal again.
    stop = Stop(signal.SIGTERM) if options.http else Stop(signal.SIGTERM, signal.SIGINT)
    async with tools:
        if options.http:
            await _serve_http(tools, options)
        else:
            server = create_server(tools, defer_approvals=options.defer_approvals)
            await serve_stdio(server, stop)
    stop.obey()


async def _serve_http(tools: AsyncClient, options: argparse.Namespace) -> None:
    host = options.host or "127.0.0.1"
    variable = token_variable(session_of(tools).package)
    hosts, token = [host, *options.allow_host], os.environ.get(variable, "").strip()
    callers = _callers(tools, options) if options.jwt_issuer else None
    if callers is None:
        check_token(token, variable, hosts)
    elif token:
        raise ConfigurationError(f"With JWTs no token is shared. Unset {variable}.")
    server = create_server(
        tools,
        defer_approvals=options.defer_approvals,
        view_for=callers.view_for if callers else None,
    )
    with listen(host, 8765 if options.port is None else options.port) as listener:
        url = f"http://{url_host(host)}:{listener.getsockname()[1]}/mcp"
        sign_in = callers and SignIn(_auth_settings(options, url), callers)
        if options.public_url:
            hosts.append(urlsplit(options.public_url).hostname)
        app = http_app(
            server,
            hosts=hosts,
            origins=options.allow_origin,
            admission=sign_in or token,
        )
        print(f"Serving MCP at {url}", file=sys.stderr)
        # A client that holds a stream open must not delay a shutdown for ever.
        config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=30)
        await uvicorn.Server(config).serve([listener])


def _callers(tools: AsyncClient, options: argparse.Namespace) -> JwtCallers:
    session, claims = session_of(tools), dict(options.context_claim)
    session.require_credentials()
    if session.principal is not None:
        raise ConfigurationError("Each token names its principal. Drop --principal.")
    for name in sorted(claims.keys() & session.context.keys()):
        raise ConfigurationError(f"{name} has both --context and --context-claim.")
    for tool in session.tools:
        for name in session.shared.charter.tools[tool].needed_context:
            if name not in claims and name not in session.context:
                raise ConfigurationError(
                    f"{tool} needs the context value {name!r}. Pass --context-claim "
                    f"{name}=CLAIM, or --context {name}=VALUE if all callers share it."
                )
    return JwtCallers(
        tools,
        KeyFile(options.jwt_key)
        if options.jwt_key
        else PublishedKeys(options.jwks_url),
        issuer=options.jwt_issuer,
        audience=options.jwt_audience,
        principal_claim=options.principal_claim or "sub",
        context_claims=claims,
    )


def _auth_settings(options: argparse.Namespace, own_url: str) -> AuthSettings:
    settings = {
        "issuer_url": options.jwt_issuer,
        "resource_server_url": options.public_url or own_url,
        "required_scopes": options.require_scope or None,
        "validate_token_resource": False,  # the verifier checks the audience
    }
    try:
        return AuthSettings.model_validate(settings)
    except ValidationError as error:
        is_issuer = error.errors()[0]["loc"][0] == "issuer_url"
        flag = "--jwt-issuer" if is_issuer else "--public-url"
        raise ConfigurationError(f"{flag} must be an http or https URL.") from None
