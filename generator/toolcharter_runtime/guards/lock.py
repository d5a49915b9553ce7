"""`lock`: writes with an equal value run one at a time, across processes."""

import random
import time
from functools import partial

from ..call import outcomes
from ..call.facts import Unavailable
from ..call.state import GRACE, Call, Next, Refusal, pauses
from ..http.request.styles import scalar_text
from ..ledger.database import Transaction, WaitLimit
from ..ledger.identity import digest
from ..ledger.store import Job
from ..ledger.tables import locks

_SHARE_FOR_WAITING = 0.75  # of the timeout; the rest is for the lookups and the write


async def identify(call: Call) -> Next:
    try:
        value = call.facts.value(call.tool.contract["lock"], "lock")
    except Unavailable as unavailable:
        return Refusal(unavailable.failure)
    if value is None:
        return Refusal(outcomes.rule_unchecked())
    value = call.session.shared.charter.as_key(value)
    is_scalar = not isinstance(value, dict | list)  # 7 and "7" are one record
    lock = digest([call.session.package, scalar_text(value) if is_scalar else value])
    return call.with_findings(call.found._replace(lock_id=lock))


async def take(call: Call) -> Next:
    lock = call.found.lock_id
    assert lock is not None
    locked = call.with_findings(call.found._replace(lock=lock))

    def try_once(tx: Transaction) -> bool:
        lease = max(call.deadline - time.monotonic(), 0) + GRACE + 1
        if "lock_until_settled" not in call.tool.contract:
            return locks.take(tx, lock, call.id, lease)
        return locks.take_if_settled(tx, lock, call.id, lease, _own_operation(call))

    waits = pauses(call.deadline - (1 - _SHARE_FOR_WAITING) * call.timeout)
    job, take_back = Job(try_once, "write", ahead=None), partial(release_later, locked)
    while not await call.in_ledger(job, take_back):
        if isinstance(refusal := await check_settled(call), Refusal):
            return refusal
        if (pause := next(waits, None)) is None:
            return Refusal(outcomes.held_up())
        await call.session.shared.effects.sleep(pause * random.uniform(0.5, 1))
    return locked


async def check_settled(call: Call) -> Next:
    """Refuses while an earlier write may yet land, which lookups would not show."""
    if "lock_until_settled" not in call.tool.contract:
        return call
    assert call.found.lock_id is not None
    query = locks.unsettled(call.found.lock_id, _own_operation(call))
    rows = await call.in_ledger(Job(lambda tx: tx.rows(*query), "read", ahead=[query]))
    return Refusal(outcomes.unsettled(rows[0][0])) if rows else call


async def release(call: Call) -> None:
    shared, deadline = call.session.shared, time.monotonic() + GRACE
    await shared.ledger.run_or_defer(shared.effects, partial(_release, call), deadline)


def release_later(call: Call) -> None:
    call.session.shared.ledger.backlog.add_job(partial(_release, call))


def _own_operation(call: Call) -> str:
    """A resend is not held up by its own first request."""
    return call.found.resends.id if call.found.resends else ""


def _release(call: Call, wait_limit: WaitLimit) -> None:
    def work(tx: Transaction) -> None:
        assert call.found.lock is not None
        locks.release(tx, call.found.lock, call.id)

    call.session.shared.ledger.do(Job(work, "write", ahead=None), wait_limit)
