"""The stage that answers a repeat, or a paused write, before any guard is asked.

The claim checks both again, so a tool with no guard of that kind skips this stage.
"""

import time
from collections.abc import Iterator
from typing import Any

from ..calling import outcomes
from ..calling.call import Call, Next, pauses
from ..ledger import operations
from ..ledger import pauses as paused_tools
from ..ledger.database import LedgerError, Transaction
from ..ledger.operations import Operation
from ..ledger.pauses import Pause
from ..ledger.store import Job
from ..results import Failure, Result
from . import confirming, history, unknown
from .history import Earlier

_PATIENCE = 5.0  # with the same call running elsewhere


async def look_back(call: Call) -> Next:
    earlier, pause = await _look(call)
    if earlier and earlier.reason in ("unknown", "resend"):
        await _note_held_up(call, earlier.operation)
        if await confirming.on_repeat(call, earlier.operation):
            earlier, pause = await _look(call)
    if earlier and earlier.reason != "resend":
        return history.answer(call, earlier)
    if pause:
        return paused(pause, earlier)
    return call.but(resends=earlier.operation) if earlier else call


async def second_look(call: Call, refusal: Failure) -> Result[Any]:
    """A guard may have refused because this very write has taken effect."""
    if call.resends:
        return history.answer(call, Earlier("unknown", call.resends))
    contract = call.tool.contract
    if not call.tool.is_write or contract.keys().isdisjoint(
        {"lookups", "after", "lock"}
    ):
        return refusal
    try:
        earlier, _ = await _look(call)
    except LedgerError:
        return refusal
    if earlier is None:
        return refusal
    call.journal.record.pop("rule", None)
    return history.answer(call, earlier)


def paused(pause: Pause, earlier: Earlier | None) -> Failure:
    result = outcomes.paused(pause)
    if earlier:  # the first request may still have taken effect
        result["error"] |= {"effect": "unknown", "operation_id": earlier.operation.id}
    return result


def waits_for_twin(call: Call) -> Iterator[float]:
    return pauses(min(time.monotonic() + _PATIENCE, call.deadline))


async def _look(call: Call) -> tuple[Earlier | None, Pause | None]:
    asked, package = history.queries(call), call.session.package

    def work(tx: Transaction) -> tuple[Earlier | None, Pause | None]:
        earlier = history.judge(tx, call, history.related(tx, asked))
        return earlier, paused_tools.stopping(tx, package, call.tool.name)

    job = Job(work, "read", ahead=[*asked, paused_tools.of_package(package)])
    waits = waits_for_twin(call)
    while True:
        earlier, pause = await call.in_ledger(job)
        is_running = earlier and earlier.reason == "running"
        if not is_running or (wait := next(waits, None)) is None:
            return earlier, pause
        await call.session.shared.effects.sleep(wait)


async def _note_held_up(call: Call, seen: Operation) -> None:
    def work(tx: Transaction) -> bool:
        row = operations.get(tx, seen.id)
        if row is None or row.is_running(tx.now):
            return False
        return history.note_held_up(tx, call, row)

    if await call.in_ledger(Job(work, "durable", [call.keys.subject])):
        unknown.announce(call.session, seen, seen.first_record())
