"""LangGraph's interrupts and their answers, each tied to one approval.

LangGraph's `interrupt()` hands out answers by position, and the calls of one node run
in any order, so a yes could land on another call. An interrupt made here has an id that
names the approval. Reading its answer takes three private keys of the run's settings.
Should one be missing, no answer is found and the call pauses again.
"""

import asyncio
import logging
from dataclasses import dataclass
from typing import Any

from ...ledger.identity import digest
from ...trail.record import ApprovalRequest
from ..bridge import Decision, requires

with requires("langchain-core", "langgraph"):
    from langgraph.errors import GraphInterrupt
    from langgraph.types import Interrupt

_ANSWERS_BY_ID = "__pregel_resume_map"
_SCRATCHPAD = "__pregel_scratchpad"
_CHECKPOINTER = "__pregel_checkpointer"

# An interrupt's id must be 32 hexadecimal digits: 26 for the approval, 5 for the node,
# and a mark for the bare answer that the graph already held when it paused.
_APPROVAL_PREFIX = "ap_"
_MARKS = {None: "0", False: "1", True: "2"}
_DECISIONS = {"approve": True, "reject": False}

log = logging.getLogger("toolcharter")


@dataclass(frozen=True)
class Interrupts:
    """Where a run of a node may stop for a person."""

    settings: dict[str, Any]

    async def interrupt(self, request: ApprovalRequest) -> GraphInterrupt:
        if (held := self._bare_answer()) is None:
            # Time travel hides a stored answer from this run, but not from the next.
            stored = await self._saved("__resume__")
            held = next(filter(None, (_answer_in(value) for _, value in stored)), None)
        id_ = request["id"].removeprefix(_APPROVAL_PREFIX) + self._node + _mark(held)
        answer = {"type": "boolean"}
        return GraphInterrupt([Interrupt(request, id_, response_schema=answer)])

    async def answers(self) -> dict[str, Decision] | None:
        """This node's answers by approval id, or None if a bare one may be stale.

        LangGraph keeps a bare answer until the step ends, and offers it again even on
        `invoke(None)`. It is new only if the graph did not hold it at the pause.
        """
        by_id = self.settings.get(_ANSWERS_BY_ID) or {}
        given = {id_: _answer_in(value) for id_, value in by_id.items()}
        if not given and (bare := self._bare_answer()) is not None:
            given = dict.fromkeys(await self._shown(), bare)
            if any(id_.endswith(_mark(bare)) for id_ in given):
                log.warning(
                    "A bare answer may be left over from an earlier interrupt, so it "
                    "was not used. Use Command(resume={interrupt.id: answer})."
                )
                return None
            if given:  # so that no other tool's `interrupt()` takes it as well
                self.settings[_SCRATCHPAD].get_null_resume(True)
        return {
            _APPROVAL_PREFIX + id_[:26]: answer
            for id_, answer in given.items()
            if answer is not None and self._owns(id_)
        }

    @property
    def _node(self) -> str:
        return digest(self.settings["checkpoint_ns"])[:5]

    def _owns(self, interrupt_id: str) -> bool:
        return interrupt_id[26:31] == self._node

    def _bare_answer(self) -> Decision | None:
        read = getattr(self.settings.get(_SCRATCHPAD), "get_null_resume", None)
        return _answer_in(read(False)) if read else None

    async def _shown(self) -> list[str]:
        """The id of the interrupt that the host got, if it is of this node's making.

        Of several calls that pause in a node, only one is shown. The outermost graph's
        checkpoint says which, and LangGraph refuses a bare answer if it shows more.
        """
        return [
            each.id
            for task, interrupts in await self._saved("__interrupt__")
            if task in self.settings["checkpoint_ns"]
            for each in interrupts
            if self._owns(each.id)
        ]

    async def _saved(self, channel: str) -> list[tuple[str, Any]]:
        """What each task wrote to `channel` in the outermost graph's open step."""
        saver = self.settings.get(_CHECKPOINTER)
        checkpoint_id = self.settings.get("checkpoint_map", {}).get("")
        if not saver or not checkpoint_id:
            return []
        place = {"checkpoint_ns": "", "checkpoint_id": checkpoint_id}
        place["thread_id"] = str(self.settings["thread_id"])
        config = {"configurable": place}
        try:
            saved = await asyncio.to_thread(saver.get_tuple, config)
        except NotImplementedError:
            saved = await saver.aget_tuple(config)
        writes = (saved and saved.pending_writes) or ()
        return [(task, value) for task, name, value in writes if name == channel]


def _answer_in(value: object) -> Decision | None:
    """A bool, or a decision as LangChain's own human-in-the-loop writes one."""
    match value:
        case {"decisions": [dict() as decision]}:
            return _answer_in(decision)
        case {"type": str() as kind, **rest}:
            return Decision.of(_DECISIONS.get(kind), rest.get("message"))
        case _:
            return Decision.of(value)


def _mark(held: Decision | None) -> str:
    return _MARKS[held.approved if held else None]
