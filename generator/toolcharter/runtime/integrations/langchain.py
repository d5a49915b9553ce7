"""The tools in LangChain and LangGraph.

LangGraph's `interrupt()` hands out answers by position, and the calls of one node run
in any order, so a yes could land on another call. These tools raise an interrupt whose
id names the approval, and read only the answer that is given under that id.
"""

import asyncio
import json
from typing import Any

from ..approval import ApprovalRequest
from ..contract import JsonObject
from ..effects import SyncEffects, run_sync
from ..keys import digest
from ..providers import result_text
from .bridge import Bridge, Client, Offer, awaits_approval, offers, requires

with requires("langchain-core", "langgraph"):
    from langchain_core.runnables import ensure_config
    from langchain_core.tools import BaseTool, ToolException
    from langgraph.errors import GraphInterrupt
    from langgraph.types import Interrupt

__all__ = ["as_tools"]

# Where LangGraph puts the answers of `Command(resume={id: answer})`.
_ANSWERS = "__pregel_resume_map"
_APPROVAL_PREFIX = "ap_"
# An interrupt's id must be 32 hexadecimal digits: the approval's 26, then the call's.
_CALL_DIGITS = 6


def as_tools(tools: Client, *, prefix: str = "") -> list[BaseTool]:
    """For `bind_tools` and `ToolNode`. A write that needs approval pauses the graph.

    Answer with `Command(resume={interrupt.id: True})`, or with False.
    """
    bridge = Bridge(tools, "langgraph")
    return [_Tool.of(bridge, offer) for offer in offers(tools, prefix)]


class _Tool(BaseTool):
    _bridge: Bridge
    _offer: Offer

    @classmethod
    def of(cls, bridge: Bridge, offer: Offer) -> BaseTool:
        tool = cls(
            name=offer.name,
            description=offer.description,
            args_schema=offer.schema,
            handle_tool_error=True,
        )
        tool._bridge, tool._offer = bridge, offer
        return tool

    # No named parameters: LangChain would take them for arguments of the same name.
    def _run(self, /, **arguments: Any) -> str:
        work = SyncEffects().invoke(_call, self._bridge, self._offer, arguments)
        text: str = run_sync(work)
        return text

    async def _arun(self, /, **arguments: Any) -> str:
        group = f"toolcharter {_node_run()}"
        work = _call(self._bridge, self._offer, arguments)
        try:
            return await asyncio.create_task(work, name=group)
        except GraphInterrupt:
            # A pause ends the run at once, which could cut a sibling's write short.
            while others := [t for t in asyncio.all_tasks() if t.get_name() == group]:
                await asyncio.wait(others)
            raise


def _settings() -> dict[str, Any]:
    return ensure_config().get("configurable", {})


def _node_run() -> str | None:
    """Names this run of a node, which keeps its name when it restarts on resume."""
    settings = _settings()
    return settings.get("checkpoint_ns") if "thread_id" in settings else None


async def _call(bridge: Bridge, offer: Offer, arguments: JsonObject) -> str:
    contract, settings = offer.contract, _settings()
    name = contract["name"]
    bridge = bridge.in_conversation(settings.get("thread_id"))
    if contract["level"] != "write" or not (node_run := _node_run()):
        result = await bridge.call(name, arguments)
    else:
        given = json.dumps(arguments, sort_keys=True, default=repr)
        tag = digest([node_run, offer.name, given])
        await _record_answers(bridge, settings.get(_ANSWERS) or {}, tag)
        # A restart repeats finished calls, and these are sent each time without a key.
        key = tag if contract["idempotency"]["repeatable"] else None
        result = await bridge.call(name, arguments, key)
        if awaits_approval(result) and (asked := await bridge.pending(name, arguments)):
            raise _interrupt(asked, tag)
    if not result["ok"]:
        raise ToolException(result_text(result))
    return result_text(result)


def _interrupt(request: ApprovalRequest, tag: str) -> GraphInterrupt:
    interrupt_id = request["id"].removeprefix(_APPROVAL_PREFIX) + tag[:_CALL_DIGITS]
    answer = {"type": "boolean"}
    return GraphInterrupt([Interrupt(request, interrupt_id, response_schema=answer)])


async def _record_answers(bridge: Bridge, answers: dict[str, Any], tag: str) -> None:
    for interrupt_id, answer in answers.items():
        if isinstance(answer, bool) and interrupt_id.endswith(tag[:_CALL_DIGITS]):
            await bridge.decide(_APPROVAL_PREFIX + interrupt_id[:-_CALL_DIGITS], answer)
