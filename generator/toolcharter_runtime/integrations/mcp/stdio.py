"""An MCP server on standard input and output."""

import asyncio
import os
from collections.abc import AsyncIterator, Collection
from typing import Any

from ..bridge import requires
from .numbers import call_with_rounding
from .signals import Stop

with requires("mcp"):
    import anyio
    import mcp_types as types
    from mcp.server import Server, ServerRequestContext
    from mcp.server.context import CallNext, HandlerResult
    from mcp.server.stdio import stdio_server
    from mcp.shared.message import SessionMessage

# A cancelled request is never answered, nor is one that waits for the client's user.
_SECONDS_AFTER_INPUT = 5
# The SDK's client kills its server 2 s after SIGTERM. The rest is for the ledger.
_SECONDS_AFTER_SIGNAL = 1.0
_SECONDS_TO_TIDY = 0.2


async def serve_stdio(server: Server[Any], stop: Stop) -> None:
    """Serve until input ends and what was asked is answered, or until a signal.

    The SDK alone stops at once, so piped requests would run and get no reply.
    """
    relay = _Relay(stop)
    server.middleware.append(relay.track)
    serving = asyncio.create_task(relay.serve(server))
    ends: list[asyncio.Future[Any]] = [serving, stop.requested]
    await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
    if stop.requested.done():
        await relay.wind_down()
    else:
        await serving


class _Relay:
    """Stands between the streams and the server, to know what is under way."""

    def __init__(self, stop: Stop) -> None:
        self._stop = stop
        self._unanswered: set[object] = set()
        self._unrounded: dict[object, Any] = {}  # The arguments, by request.
        self._handlers: set[asyncio.Task[Any] | None] = set()

    async def serve(self, server: Server[Any]) -> None:
        to_server, requests = anyio.create_memory_object_stream[Any]()
        replies, from_server = anyio.create_memory_object_stream[SessionMessage]()

        async def pass_in() -> None:
            async with reader, to_server:
                async for item in reader:
                    message = getattr(item, "message", None)
                    if isinstance(message, types.JSONRPCRequest):
                        if self._stop.requested.done():
                            continue  # no write may start that cannot end
                        self._unanswered.add(message.id)
                        if message.params and message.id in self._unrounded:
                            message.params["arguments"] = self._unrounded.pop(
                                message.id
                            )
                    await to_server.send(item)
                await _until_empty(self._unanswered, _SECONDS_AFTER_INPUT)

        async def pass_out() -> None:
            async with writer, from_server:
                async for item in from_server:
                    await writer.send(item)
                    reply = item.message
                    if isinstance(reply, types.JSONRPCResponse | types.JSONRPCError):
                        self._unanswered.discard(reply.id)

        lines: Any = self._lines()  # The SDK only iterates over its input.
        # This also sends any stray output to standard error.
        async with (
            stdio_server(lines) as (reader, writer),
            anyio.create_task_group() as group,
        ):
            group.start_soon(pass_in)
            group.start_soon(pass_out)
            with replies:
                options = server.create_initialization_options()
                await server.run(requests, replies, options)

    async def _lines(self) -> AsyncIterator[str]:
        """Takes standard input over, so that no hook or child can read a message."""
        wire = os.fdopen(os.dup(0), encoding="utf-8", errors="replace")
        nothing = os.open(os.devnull, os.O_RDONLY)
        os.dup2(nothing, 0)
        os.close(nothing)
        async for line in anyio.wrap_file(wire):
            if found := call_with_rounding(line):
                self._unrounded[found[0]] = found[1]
            yield line
        wire.close()

    async def track(
        self, ctx: ServerRequestContext[Any], call_next: CallNext
    ) -> HandlerResult:
        handler = asyncio.current_task()
        self._handlers.add(handler)
        try:
            return await call_next(ctx)
        finally:
            self._handlers.discard(handler)

    async def wind_down(self) -> None:
        """A write that does not end in time is cancelled, which records it."""
        await _until_empty(self._handlers, _SECONDS_AFTER_SIGNAL)
        await anyio.sleep(_SECONDS_TO_TIDY / 2)  # for the last replies to leave
        for handler in filter(None, self._handlers):
            handler.cancel()  # asyncio's own, which a write's shield does not stop
        await _until_empty(self._handlers, _SECONDS_TO_TIDY)


async def _until_empty(work: Collection[object], seconds: float) -> None:
    with anyio.move_on_after(seconds):
        while work:
            await anyio.sleep(0.02)
