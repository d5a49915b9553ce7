"""The key that seals a prompt's state, so that any worker can take the answer."""

from functools import partial
from typing import Any

from ...call import outcomes
from ...client import session_of
from ...effects import AsyncEffects
from ...ledger.database import LedgerError
from ...ledger.tables import settings
from ..bridge import Client, in_own_language, requires

with requires("mcp"):
    import mcp_types as types
    from mcp import MCPError
    from mcp.server import ServerRequestContext
    from mcp.server.context import CallNext, HandlerResult
    from mcp.server.request_state import AESGCMRequestStateCodec


class SharedSeal:
    """The SDK's codec, with a key from the ledger that only prompts wait for."""

    def __init__(self, tools: Client) -> None:
        self._tools = tools
        self._codec: AESGCMRequestStateCodec | None = None

    async def load(self) -> None:
        if self._codec is not None:
            return
        session = session_of(self._tools)
        work = partial(settings.secret, name=f"mcp {session.package}")
        try:
            key = await AsyncEffects().offload(
                session.shared.ledger.transact, work, "durable"
            )
        except LedgerError as error:
            with in_own_language(self._tools):
                told = outcomes.ledger_unavailable(error)["error"]["message"]
            raise MCPError(types.INTERNAL_ERROR, told) from error
        self._codec = AESGCMRequestStateCodec([key])

    async def load_for_answers(
        self, ctx: ServerRequestContext[Any, Any], call_next: CallNext
    ) -> HandlerResult:
        """This middleware comes before the SDK's, which unseals."""
        if (ctx.params or {}).get("requestState") is not None:
            await self.load()
        return await call_next(ctx)

    def seal(self, payload: bytes) -> str:
        assert self._codec is not None
        return self._codec.seal(payload)

    def unseal(self, token: str) -> bytes:
        assert self._codec is not None
        return self._codec.unseal(token)
