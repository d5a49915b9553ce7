"""An MCP server on standard input and output."""

from typing import Any

from ..bridge import requires

with requires("mcp"):
    import anyio
    import mcp_types as types
    from mcp.server import Server
    from mcp.server.stdio import stdio_server
    from mcp.shared.message import SessionMessage

# A cancelled request is never answered, nor is one that waits for the client's user.
_SECONDS_TO_FINISH = 5


async def serve_stdio(server: Server[Any]) -> None:
    """Serve until input ends and what was asked is answered.

    The SDK alone stops at once, so piped requests would run and get no reply.
    """
    to_server, requests = anyio.create_memory_object_stream[Any]()
    replies, from_server = anyio.create_memory_object_stream[SessionMessage]()
    unanswered: set[object] = set()

    async def pass_in() -> None:
        async with reader, to_server:
            async for item in reader:
                message = getattr(item, "message", None)
                if isinstance(message, types.JSONRPCRequest):
                    unanswered.add(message.id)
                await to_server.send(item)
            with anyio.move_on_after(_SECONDS_TO_FINISH):
                while unanswered:
                    await anyio.sleep(0.02)

    async def pass_out() -> None:
        async with writer, from_server:
            async for item in from_server:
                await writer.send(item)
                if isinstance(item.message, types.JSONRPCResponse | types.JSONRPCError):
                    unanswered.discard(item.message.id)

    # This also sends any stray output to standard error.
    async with stdio_server() as (reader, writer), anyio.create_task_group() as group:
        group.start_soon(pass_in)
        group.start_soon(pass_out)
        with replies:
            await server.run(requests, replies, server.create_initialization_options())
