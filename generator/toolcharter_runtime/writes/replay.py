"""The stage that answers a repeat, or a paused write, before any guard is asked.

The claim checks both again, so a tool with no guard of that kind skips this stage.
"""

import time
from collections.abc import Iterator
from typing import Any

from ..call import outcomes
from ..call.state import Call, Next, pauses
from ..ledger.database import LedgerError, Transaction
from ..ledger.store import Job
from ..ledger.tables import operations
from ..ledger.tables import pauses as paused_tools
from ..ledger.tables.operations import Operation
from ..ledger.tables.pauses import Pause
from ..results import Failure, Result
from . import confirm, history, settle
from .history import Earlier

_TWIN_WAIT = 5.0  # with the same call running elsewhere


async def look_back(call: Call) -> Next:
    earlier, pause = await _look(call)
    if earlier and earlier.reason in ("unknown", "resend"):
        await _note_held_up(call, earlier.operation)
        if await confirm.on_repeat(call, earlier.operation):
            earlier, pause = await _look(call)
    is_replay = earlier and earlier.reason == "replay"
    if (
        earlier
        and is_replay
        and await confirm.reopen_if_failed(call, earlier.operation)
    ):
        earlier, pause = await _look(call)
    if earlier and earlier.needs_reading:
        stands = await confirm.still_stands(call, earlier.operation)
        # A charge that was refunded is still on record, unlike a note that was deleted.
        undoer = call.tool.undone_by
        if stands and undoer and undoer.contract["request"]["method"] == "DELETE":
            earlier = earlier._replace(may_be_reversed=False)
        elif stands is False:
            earlier, pause = await _look(call)
    if earlier and earlier.reason != "resend":
        return history.answer(call, earlier)
    if pause:
        return paused(pause, earlier)
    return (
        call.with_findings(call.found._replace(resends=earlier.operation))
        if earlier
        else call
    )


async def second_look(call: Call, refusal: Failure, reads_state: bool) -> Result[Any]:
    """A guard may have refused because this very write has taken effect.

    Only a guard that reads the API or the ledger can have seen that effect.
    """
    if call.found.resends:
        return history.answer(call, Earlier("unknown", call.found.resends))
    if not reads_state:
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
    return pauses(min(time.monotonic() + _TWIN_WAIT, call.deadline))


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
        settle.announce_unknown(call.session, seen, seen.first_record())
