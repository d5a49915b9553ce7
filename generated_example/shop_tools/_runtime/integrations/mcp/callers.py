"""Whom a request to a shared server acts for."""

import logging
from collections.abc import Awaitable, Callable
from typing import Any, TypeAlias

from ...client import AsyncClient, SyncClient, session_of
from ...effects import AsyncEffects
from ...phrases import say
from ...results import ConfigurationError
from ..bridge import Client, requires

with requires("mcp"):
    import mcp_types as types
    from mcp import MCPError
    from mcp.server import ServerRequestContext

ViewFor: TypeAlias = Callable[
    [ServerRequestContext[Any]], Client | Awaitable[Client | None] | None
]

log = logging.getLogger("toolcharter")


async def callers_view(
    service: Client, view_for: ViewFor, ctx: ServerRequestContext[Any]
) -> Client:
    """Any doubt about the caller refuses the request."""
    try:
        view = await AsyncEffects().invoke(view_for, ctx)
        if view is not None:
            return _checked(view, service)
    except MCPError:  # the host's own refusal
        raise
    except ConfigurationError as error:
        log.warning("An MCP request was refused. %s", error)
    except Exception as error:  # noqa: BLE001 (any failure refuses)
        # Its text may quote the caller's token.
        log.warning("view_for raised %s, which refuses.", type(error).__name__)
    raise MCPError(types.INVALID_REQUEST, say("mcp.unknown_caller"))


def _checked(view: object, service: Client) -> Client:
    if not isinstance(view, SyncClient | AsyncClient):
        raise ConfigurationError(
            f"view_for must return tools.view(...) or None, not {type(view).__name__}."
        )
    # `view(principal=None)` keeps the service's own, as after a missing header.
    if session_of(view).checked().principal in (None, session_of(service).principal):
        raise ConfigurationError(
            "view_for must give each caller a `principal` of their own, which keeps "
            "their replays and approvals apart."
        )
    return view
