"""The tools in the OpenAI Agents SDK."""

from typing import Any

from ..providers import result_text
from .bridge import Bridge, Client, Offer, may_pause, offers, requires

with requires("openai-agents"):
    from agents import FunctionTool, RunContextWrapper, Tool
    from agents.tool_context import ToolContext

__all__ = ["as_tools"]


def as_tools(tools: Client, *, prefix: str = "") -> list[Tool]:
    """For `Agent(tools=...)`. A write that needs approval interrupts the run.

    The SDK does not tell a tool its conversation, so set `scope` on `tools`.
    """
    bridge = Bridge(tools, "openai-agents")
    return [_function_tool(bridge, offer) for offer in offers(tools, prefix)]


def _function_tool(bridge: Bridge, offer: Offer) -> FunctionTool:
    name, is_gated = offer.contract["name"], may_pause(offer.contract)

    async def needs_approval(
        _: RunContextWrapper[Any], arguments: dict[str, Any], call_id: str
    ) -> bool:
        return await bridge.pending(name, arguments, shown_for=call_id) is not None

    async def invoke(context: ToolContext[Any], text: str) -> str:
        arguments, call_id = text or None, context.tool_call_id
        if is_gated and context.is_tool_approved(context.qualified_tool_name, call_id):
            await bridge.approve_if_shown(name, arguments, call_id)
        return result_text(await bridge.call(name, arguments))

    async def note_rejections(context: RunContextWrapper[Any], _: object) -> bool:
        """The SDK never invokes a rejected call, but asks `is_enabled` each turn."""

        def is_rejected(call_id: str) -> bool:
            return context.is_tool_approved(offer.name, call_id) is False

        # `always_reject` answers for every id, even those of other runs.
        if not is_rejected("no such call"):
            await bridge.deny_where(lambda tool, id_: tool == name and is_rejected(id_))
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
