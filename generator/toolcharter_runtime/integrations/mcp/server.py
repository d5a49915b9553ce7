"""MCP's requests, answered by the one call path."""

import json
from dataclasses import dataclass
from typing import Any

from ... import providers
from ...client import session_of
from ...http.reply import images
from ...results import ConfigurationError, Result
from ...trail.record import ApprovalRequest
from ...trail.spans import one_span
from ..bridge import Bridge, Client, awaits_approval, in_own_language, requires
from . import prompt
from .callers import ViewFor, callers_view
from .http import SignedInServer
from .numbers import call_with_rounding
from .sealing import SharedSeal

with requires("mcp"):
    import anyio
    import mcp_types as types
    from mcp import MCPError
    from mcp.server import Server, ServerRequestContext
    from mcp.server.request_state import RequestStateBoundary, RequestStateSecurity
    from mcp_types.version import MODERN_PROTOCOL_VERSIONS

_QUESTION = "approval"
# A request that changes while the person reads it is put to them again.
_MOST_QUESTIONS = 3


def create_server(
    tools: Client, *, defer_approvals: bool = False, view_for: ViewFor | None = None
) -> Server[Any]:
    """The MCP SDK's low-level server for `tools`, to run on any transport.

    With `defer_approvals`, only an operator can approve, and not the client's user.
    `view_for`, sync or async, is given each request's context and returns the caller's
    `tools.view(principal=...)`. None or an exception refuses the request.
    """
    if view_for is not None and not callable(view_for):
        raise ConfigurationError(f"view_for must be a function, not {view_for!r}.")
    session = session_of(tools) if view_for else session_of(tools).checked()
    seal = SharedSeal(tools)
    handlers = _Handlers(tools, defer_approvals, view_for, seal)
    server: Server[Any] = (SignedInServer if view_for else Server)(
        session.package,
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
    )
    # Seals the id of the approval that a prompt showed, and ties it to that call.
    sealing = RequestStateSecurity(codec=seal, ttl=session.shared.approval_ttl)
    server.middleware.append(seal.load_for_answers)
    server.middleware.append(
        RequestStateBoundary(sealing, default_audience=session.package)
    )
    return server


@dataclass(frozen=True)
class _Handlers:
    tools: Client
    defer_approvals: bool
    view_for: ViewFor | None
    seal: SharedSeal

    async def list_tools(
        self, ctx: ServerRequestContext[Any], _: object
    ) -> types.ListToolsResult:
        with in_own_language(self.tools):
            definitions = (await self._bridge(ctx)).tools.definitions("mcp")
        return types.ListToolsResult(
            tools=[types.Tool.model_validate(each) for each in definitions]
        )

    async def call_tool(
        self, ctx: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        # Only a call over HTTP has a request. `stdio.py` does the same for its own.
        if ctx.request and (found := call_with_rounding(await ctx.request.body())):
            params = params.model_copy(update={"arguments": found[1]})
        with in_own_language(self.tools), one_span(params.name, str(ctx.request_id)):
            call = _Call(await self._bridge(ctx), ctx, params, self.seal)
            return await call.answer(_has_forms(ctx) and not self.defer_approvals)

    async def _bridge(self, ctx: ServerRequestContext[Any]) -> Bridge:
        if self.view_for is None:
            return Bridge(self.tools, "mcp")
        view = await callers_view(self.tools, self.view_for, ctx)
        return Bridge(view, f"mcp:{session_of(view).principal}")


@dataclass(frozen=True)
class _Call:
    bridge: Bridge
    ctx: ServerRequestContext[Any]
    params: types.CallToolRequestParams
    seal: SharedSeal

    async def answer(
        self, can_ask: bool
    ) -> types.CallToolResult | types.InputRequiredResult:
        name, arguments = self.params.name, self.params.arguments
        asked, may_ask = 0, can_ask
        if self.params.request_state is not None:
            approval_id, asked = self._read_state(self.params.request_state)
            reply = (self.params.input_responses or {}).get(_QUESTION)
            # Another worker may have asked, though this one takes no answers.
            may_ask = can_ask and await self._record(approval_id, reply)
        result = await self._run()
        while may_ask and awaits_approval(result) and asked < _MOST_QUESTIONS:
            if (request := await self.bridge.pending(name, arguments)) is None:
                break
            asked += 1
            if self.ctx.protocol_version in MODERN_PROTOCOL_VERSIONS:
                await self.seal.load()
                return self._input_required(request, asked)
            reply = await self._elicit(request)
            may_ask = await self._record(request["id"], reply)
            if prompt.answer_in(reply) is not None:
                result = await self._run()
        return self._tool_result(result)

    async def _run(self) -> Result[Any]:
        name, arguments = self.params.name, self.params.arguments
        tool = session_of(self.bridge.tools).tools.get(name)
        # A client that gives up or loses its stream calls again. If the write was
        # left to finish, that is a replay; if not, its outcome is unknown.
        is_write = tool is not None and tool["level"] == "write"
        with anyio.CancelScope(shield=is_write), images.whole():
            call_id = str(self.ctx.request_id)
            result: Result[Any] = await self.bridge.call(name, arguments, call_id)
        return result

    async def _record(self, approval_id: str, reply: object) -> bool:
        """Says whether the reply was a yes or a no, and counted."""
        answer = prompt.answer_in(reply)
        return answer is not None and await self.bridge.decide(approval_id, answer)

    async def _elicit(self, request: ApprovalRequest) -> types.ElicitResult | None:
        question = prompt.message(request), prompt.form(), self.ctx.request_id
        try:
            return await self.ctx.session.elicit_form(*question)
        except (MCPError, ValueError):  # the client could not ask, or answered nonsense
            return None

    def _input_required(
        self, request: ApprovalRequest, asked: int
    ) -> types.InputRequiredResult:
        """Since 2026-07-28, the client asks its user and then calls again."""
        form = types.ElicitRequestFormParams(
            message=prompt.message(request), requested_schema=prompt.form()
        )
        principal = session_of(self.bridge.tools).principal
        return types.InputRequiredResult(
            input_requests={_QUESTION: types.ElicitRequest(params=form)},
            request_state=json.dumps([principal, request["id"], asked]),
        )

    def _read_state(self, state: str) -> tuple[str, int]:
        # The SDK ties a state to its caller only when it does the authentication.
        principal, approval_id, asked = json.loads(state)
        if principal != session_of(self.bridge.tools).principal:
            raise MCPError(types.INVALID_PARAMS, "Invalid or expired requestState")
        return approval_id, asked

    def _tool_result(self, result: Result[Any]) -> types.CallToolResult:
        name = self.params.name
        if not result["ok"] and name not in session_of(self.bridge.tools).tools:
            error = result["error"]
            raise MCPError(types.INVALID_PARAMS, f"{error['message']} {error['hint']}")
        call = providers.ToolCall(name, None, None)
        message = providers.result_message("mcp", call, result)
        return types.CallToolResult.model_validate(message)


def _has_forms(ctx: ServerRequestContext[Any]) -> bool:
    capabilities = ctx.session.client_capabilities
    modes = capabilities.elicitation if capabilities else None
    # A capability that names no mode means forms.
    return modes is not None and (modes.form is not None or modes.url is None)
