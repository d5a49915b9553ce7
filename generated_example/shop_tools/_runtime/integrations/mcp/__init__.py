"""The tools as an MCP server, and `python -m <package> mcp`."""

import argparse
import asyncio
import os
import signal
import socket
import sys
from collections.abc import Callable
from typing import Any

from ...clients import AsyncClient, session_of
from ...results import ConfigurationError
from ..bridge import requires
from .http import http_app, url_host
from .server import create_server
from .stdio import serve_stdio

with requires("mcp"):
    import uvicorn
    from mcp.server import Server

__all__ = ["create_server"]

_PACKAGE = __name__.partition(".")[0]


def main(make_tools: Callable[..., AsyncClient], argv: list[str]) -> int:
    parser = _parser()
    options = parser.parse_args(argv)
    for_http = options.host, options.port, options.allow_host, options.allow_origin
    if not options.http and any(value not in (None, []) for value in for_http):
        parser.error("--host, --port, --allow-host and --allow-origin need --http")
    tools = make_tools(only=options.only, reads_only=options.reads_only)
    if not options.http:
        # The SDK reads input in a thread that KeyboardInterrupt would wait for.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    asyncio.run(_serve(tools, options))
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=f"python -m {_PACKAGE} mcp",
        description="Serve the tools over MCP, on standard input and output or HTTP.",
        epilog="--base-url, --ledger, --principal, --scope, --context and --timeout "
        "work as they do for `call`.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "--only",
        action="extend",
        type=lambda names: [name.strip() for name in names.split(",")],
        metavar="TOOL,...",
        help="serve these tools alone",
    )
    parser.add_argument("--reads-only", action="store_true", help="serve only reads")
    parser.add_argument(
        "--defer-approvals",
        action="store_true",
        help="never ask the client's user; an operator runs `approve`",
    )
    http = parser.add_argument_group("Streamable HTTP")
    http.add_argument("--http", action="store_true", help="serve at /mcp")
    http.add_argument(
        "--host",
        help="default: 127.0.0.1; any but a loopback address needs a token in "
        + _token_variable(_PACKAGE),
    )
    http.add_argument("--port", type=int, help="default: 8765; 0 picks a free one")
    http.add_argument(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="another name by which clients call this server; needs the token",
    )
    http.add_argument(
        "--allow-origin",
        action="append",
        default=[],
        metavar="URL",
        help="a web origin that may call this server",
    )
    return parser


def _token_variable(package: str) -> str:
    return f"{package.upper()}_MCP_TOKEN"


async def _serve(tools: AsyncClient, options: argparse.Namespace) -> None:
    async with tools:
        server = create_server(tools, defer_approvals=options.defer_approvals)
        if options.http:
            await _serve_http(server, session_of(tools).package, options)
        else:
            await serve_stdio(server)


async def _serve_http(
    server: Server[Any], package: str, options: argparse.Namespace
) -> None:
    host, variable = options.host or "127.0.0.1", _token_variable(package)
    app = http_app(
        server,
        hosts=[host, *options.allow_host],
        origins=options.allow_origin,
        token=os.environ.get(variable, "").strip(),
        token_variable=variable,
    )
    with _listen(host, 8765 if options.port is None else options.port) as listener:
        port = listener.getsockname()[1]
        print(f"Serving MCP at http://{url_host(host)}:{port}/mcp", file=sys.stderr)
        # A client that holds a stream open must not delay a shutdown for ever.
        config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=30)
        await uvicorn.Server(config).serve([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise ConfigurationError(
            f"Cannot listen on {url_host(host)}:{port}: {error}. "
            "Choose another --host or --port."
        ) from error
