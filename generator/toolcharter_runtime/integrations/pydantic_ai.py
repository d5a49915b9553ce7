"""The tools in Pydantic AI."""

from typing import Any

from ..client import session_of
from ..providers import result_text, sound_object
from .bridge import Bridge, Client, Decision, awaits_approval, requires

with requires("pydantic-ai-slim"):
    from pydantic_ai import (
        ApprovalRequired,
        RunContext,
        ToolDefinition,
        ToolDenied,
        ToolFailed,
    )
    from pydantic_ai.messages import ToolReturnPart
    from pydantic_ai.toolsets import AbstractToolset, ToolsetTool

__all__ = ["as_toolset"]


def as_toolset(tools: Client, *, prefix: str = "") -> AbstractToolset[Any]:
    """For `Agent(toolsets=[...])`, with `DeferredToolRequests` as an output type."""
    return _Toolset(tools, prefix)


class _Unchecked:
    """Leaves every fault to the call path, even text that is not JSON."""

    def validate_json(self, input: str | bytes | bytearray, **_: Any) -> Any:
        value = sound_object(input)
        return input if value is None else value

    def validate_python(self, input: Any, **_: Any) -> Any:
        return input


class _Toolset(AbstractToolset[Any]):
    def __init__(self, tools: Client, prefix: str) -> None:
        self._bridge = Bridge(tools, "pydantic-ai", prefix)
        self._id = prefix + session_of(tools).package
        self._offers = {offer.name: offer for offer in self._bridge.offers()}

    @property
    def id(self) -> str:
        return self._id

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        await self._note_denials(ctx)
        return {
            name: ToolsetTool(
                toolset=self,
                tool_def=ToolDefinition(
                    name=name,
                    description=offer.description,
                    parameters_json_schema=offer.schema,
                    strict=False,
                ),
                max_retries=ctx.max_retries,
                args_validator=_Unchecked(),
            )
            for name, offer in self._offers.items()
        }

    async def call_tool(
        self,
        name: str,
        tool_args: dict[str, Any],
        ctx: RunContext[Any],
        tool: ToolsetTool[Any],
    ) -> str:
        bridge = self._bridge.in_conversation(ctx.conversation_id)
        name = self._offers[name].contract["name"]
        call_id = _call_id(ctx, ctx.tool_call_id)
        if ctx.tool_call_approved:
            await bridge.approve_if_shown(name, tool_args, call_id)
        result = await bridge.call(name, tool_args, ctx.tool_call_id)
        # A call pauses only once, or its first yes could pass for a second one.
        may_ask = awaits_approval(result) and not ctx.tool_call_approved
        if may_ask and (request := await bridge.pending(name, tool_args, call_id)):
            raise ApprovalRequired(metadata=dict(request))
        if not result["ok"]:
            raise ToolFailed(result_text(result))  # ModelRetry would spend a retry
        return result_text(result)

    async def _note_denials(self, ctx: RunContext[Any]) -> None:
        """A denied call never reaches its tool, but it shows in the next request."""
        denied = {
            _call_id(ctx, part.tool_call_id): _denial(part)
            for message in ctx.messages[-2:]
            for part in message.parts
            if isinstance(part, ToolReturnPart) and part.outcome == "denied"
        }
        if denied:
            await self._bridge.deny_where(lambda _, call_id: denied.get(call_id))


def _denial(part: ToolReturnPart) -> Decision | None:
    is_stock_text = part.content == ToolDenied().message
    return Decision.of(False, None if is_stock_text else part.content)


def _call_id(ctx: RunContext[Any], tool_call_id: str | None) -> str:
    # Some models number their calls afresh in each conversation.
    return f"{ctx.conversation_id}/{tool_call_id}"
