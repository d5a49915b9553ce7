"""The tools in the OpenAI Agents SDK."""

from typing import Any

from ..contract import may_ask
from ..providers import result_text
from ..trail.record import ApprovalRequest
from .bridge import Bridge, Client, Decision, Offer, requires, summary_first

with requires("openai-agents"):
    from agents import FunctionTool, RunContextWrapper, Tool, ToolApprovalItem
    from agents.tool_context import ToolContext

__all__ = ["approval_for", "as_tools"]

_FRAMEWORK = "openai-agents"


def as_tools(tools: Client, *, prefix: str = "") -> list[Tool]:
    """For `Agent(tools=...)`. A write that needs approval interrupts the run.

    The SDK does not tell a tool its conversation, so set `scope` on `tools`.
    """
    bridge = Bridge(tools, _FRAMEWORK, prefix)
    return [_function_tool(bridge, offer) for offer in bridge.offers()]


def approval_for(
    tools: Client, interruption: ToolApprovalItem
) -> ApprovalRequest | None:
    """What to show the person: the interruption holds only the model's arguments.

    None if no request of these tools waits for that call. This blocks.
    """
    found = [
        request
        for request in Bridge(tools, _FRAMEWORK).waiting()
        if interruption.call_id in request["shown_for"]
        and (interruption.name or "").endswith(request["tool"])
    ]
    return summary_first(found[-1]) if found else None


def _function_tool(bridge: Bridge, offer: Offer) -> FunctionTool:
    name, is_gated = offer.contract["name"], may_ask(offer.contract)

    async def needs_approval(
        _: RunContextWrapper[Any], arguments: dict[str, Any], call_id: str
    ) -> bool:
        return await bridge.pending(name, arguments, shown_for=call_id) is not None

    async def invoke(context: ToolContext[Any], text: str) -> str:
        arguments, call_id = text or None, context.tool_call_id
        if is_gated and context.is_tool_approved(context.qualified_tool_name, call_id):
            await bridge.approve_if_shown(name, arguments, call_id)
        return result_text(await bridge.call(name, arguments, call_id))

    async def note_rejections(context: RunContextWrapper[Any], _: object) -> bool:
        """The SDK never invokes a rejected call, but asks `is_enabled` each turn."""

        def denial(tool: str, call_id: str) -> Decision | None:
            if (
                tool != name
                or context.is_tool_approved(offer.name, call_id) is not False
            ):
                return None
            return Decision.of(
                False, context.get_rejection_message(offer.name, call_id)
            )

        # `always_reject` answers for every id, even those of other runs.
        if denial(name, "no such call") is None:
            await bridge.deny_where(denial)
        return True

    return FunctionTool(
        name=offer.name,
        description=offer.description,
        params_json_schema=offer.schema,
        on_invoke_tool=invoke,
        strict_json_schema=False,  # it would make optional arguments required
        needs_approval=needs_approval if is_gated else False,
        is_enabled=note_rejections if is_gated else True,
    )
