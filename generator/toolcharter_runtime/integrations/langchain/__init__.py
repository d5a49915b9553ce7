"""The tools in LangChain and LangGraph."""

import asyncio
import json
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from ...contract import JsonObject
from ...effects import SyncEffects, run_sync
from ...ledger.identity import digest
from ...providers import result_text
from ..bridge import Bridge, Client, Offer, awaits_approval, requires
from .pauses import Interrupts

with requires("langchain-core", "langgraph"):
    from langchain_core.runnables import ensure_config
    from langchain_core.tools import BaseTool, ToolException
    from langgraph.errors import GraphInterrupt
    from pydantic import PrivateAttr

__all__ = ["as_tools"]

# LangChain tells `run` the id of the call, but not `_run`.
_call_id: ContextVar[str | None] = ContextVar("call_id", default=None)


def as_tools(tools: Client, *, prefix: str = "") -> list[BaseTool]:
    """For `bind_tools` and `ToolNode`. A write that needs approval pauses the graph.

    Answer True or False, as `Command(resume=...)` or under the interrupt's id.
    `{"type": "reject", "message": ...}` is a no with its reason.
    """
    bridge = Bridge(tools, "langgraph", prefix)
    return [_Tool.of(bridge, offer) for offer in bridge.offers()]


class _Tool(BaseTool):
    _bridge: Bridge = PrivateAttr()
    _offer: Offer = PrivateAttr()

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

    def run(self, *given: Any, **options: Any) -> Any:
        with _calling(options.get("tool_call_id")):
            return super().run(*given, **options)

    async def arun(self, *given: Any, **options: Any) -> Any:
        with _calling(options.get("tool_call_id")):
            return await super().arun(*given, **options)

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


@contextmanager
def _calling(call_id: str | None) -> Iterator[None]:
    outer = _call_id.set(call_id)
    try:
        yield
    finally:
        _call_id.reset(outer)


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
        result = await bridge.call(name, arguments, _call_id.get())
    else:
        interrupts = Interrupts(settings)
        answers = await interrupts.answers()
        for approval_id, answer in (answers or {}).items():
            await bridge.decide(approval_id, answer)
        # A restart repeats finished calls, and these are sent each time without a key.
        key = None
        if contract["idempotency"]["repeatable"]:
            given = json.dumps(arguments, sort_keys=True, default=repr)
            key = digest([node_run, offer.name, given])
        result = await bridge.call(name, arguments, _call_id.get(), key)
        # After an answer that may be stale, the same again would be no better.
        may_ask = awaits_approval(result) and answers is not None
        if may_ask and (request := await bridge.pending(name, arguments)):
            raise await interrupts.interrupt(request)
    if not result["ok"]:
        raise ToolException(result_text(result))
    return result_text(result)
