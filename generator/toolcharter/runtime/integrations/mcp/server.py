"""MCP's requests, answered by the one call path."""

from typing import Any

from ... import providers
from ...clients import session_of
from ...guards.approval import ApprovalRequest
from ...results import Result
from ...text import compact_json, printable
from ..bridge import Bridge, Client, awaits_approval, requires

with requires("mcp"):
    import anyio
    import mcp_types as types
    from mcp import MCPError
    from mcp.server import Server, ServerRequestContext
    from mcp.server.request_state import RequestStateBoundary, RequestStateSecurity
    from mcp_types.version import MODERN_PROTOCOL_VERSIONS

_QUESTION = "approval"
# Some clients accept a form with no fields without showing it.
_FORM = {
    "type": "object",
    "properties": {"approve": {"type": "boolean", "title": "Send this request"}},
    "required": ["approve"],
}


def create_server(tools: Client, *, defer_approvals: bool = False) -> Server[Any]:
    """The MCP SDK's low-level server for `tools`, to run on any transport.

    With `defer_approvals`, only an operator can approve, and not the client's user.
    """
    session = session_of(tools).checked()
    handlers = _Handlers(tools, defer_approvals)
    server: Server[Any] = Server(
        session.package,
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
    )
    # Seals the id of the approval that a prompt showed, and ties it to that call.
    sealing = RequestStateSecurity.ephemeral(ttl=session.shared.approval_ttl)
    server.middleware.append(
        RequestStateBoundary(sealing, default_audience=session.package)
    )
    return server


class _Handlers:
    def __init__(self, tools: Client, defer_approvals: bool) -> None:
        self._bridge = Bridge(tools, "mcp")
        self._defer_approvals = defer_approvals

    async def list_tools(self, *_: object) -> types.ListToolsResult:
        definitions = self._bridge.tools.definitions("mcp")
        return types.ListToolsResult(
            tools=[types.Tool.model_validate(each) for each in definitions]
        )

    async def call_tool(
        self, ctx: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        name, arguments = params.name, params.arguments
        if params.request_state is not None:
            answer = (params.input_responses or {}).get(_QUESTION)
            await self._record(params.request_state, answer)
        result = await self._call(name, arguments)
        may_ask = params.request_state is None and self._can_ask(ctx)
        request = None
        if may_ask and awaits_approval(result):
            request = await self._bridge.pending(name, arguments)
        if request is not None:
            if ctx.protocol_version in MODERN_PROTOCOL_VERSIONS:
                return _input_required(request)
            if await self._record(request["id"], await _elicit(ctx, request)):
                result = await self._call(name, arguments)
        return self._tool_result(name, result)

    async def _call(self, name: str, arguments: object) -> Result[Any]:
        tool = session_of(self._bridge.tools).tools.get(name)
        if tool is not None and tool["level"] == "write":
            # A client that gives up or loses its stream calls again. If the write was
            # left to finish, that is a replay; if not, its outcome is unknown.
            with anyio.CancelScope(shield=True):
                return await self._bridge.call(name, arguments)
        return await self._bridge.call(name, arguments)

    def _can_ask(self, ctx: ServerRequestContext[Any]) -> bool:
        capabilities = ctx.session.client_capabilities
        modes = capabilities.elicitation if capabilities else None
        # A capability that names no mode means forms.
        has_forms = modes is not None and (modes.form is not None or modes.url is None)
        return has_forms and not self._defer_approvals

    async def _record(self, approval_id: str, answer: object) -> bool:
        """False if the answer is neither yes nor no, which leaves it to an operator."""
        if not isinstance(answer, types.ElicitResult) or answer.action == "cancel":
            return False
        choice = answer.action == "accept" and (answer.content or {}).get("approve")
        if isinstance(choice, bool):
            await self._bridge.decide(approval_id, choice)
        return isinstance(choice, bool)

    def _tool_result(self, name: str, result: Result[Any]) -> types.CallToolResult:
        if not result["ok"] and name not in session_of(self._bridge.tools).tools:
            error = result["error"]
            raise MCPError(types.INVALID_PARAMS, f"{error['message']} {error['hint']}")
        call = providers.ToolCall(name, None, None)
        message = providers.result_message("mcp", call, result)
        return types.CallToolResult.model_validate(message)


def _input_required(request: ApprovalRequest) -> types.InputRequiredResult:
    """Since 2026-07-28, the client asks its user and then calls again."""
    form = types.ElicitRequestFormParams(
        message=_prompt(request), requested_schema=_FORM
    )
    return types.InputRequiredResult(
        input_requests={_QUESTION: types.ElicitRequest(params=form)},
        request_state=request["id"],
    )


async def _elicit(
    ctx: ServerRequestContext[Any], request: ApprovalRequest
) -> types.ElicitResult | None:
    try:
        return await ctx.session.elicit_form(_prompt(request), _FORM, ctx.request_id)
    except (MCPError, ValueError):  # the client could not ask, or answered nonsense
        return None


def _prompt(request: ApprovalRequest) -> str:
    wire = request["request"]
    undo = "It can be undone." if request["reversible"] else "It cannot be undone."
    lines = [
        f"Approve {request['tool']}? {' '.join(request['does'].split())} {undo}",
        f"{wire['method']} {wire['url']}",
        *(f"{name}: {value}" for name, value in wire.get("headers", {}).items()),
    ]
    if wire.get("body") is not None:
        lines.append(compact_json(wire["body"]))
    # The model chose some of this text, and must not be able to add or hide a line.
    return "\n".join(map(printable, lines))
