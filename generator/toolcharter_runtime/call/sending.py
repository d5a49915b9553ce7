"""Sends a call's request, and sends it again where that is safe and may help."""

import random
import time
from collections.abc import Awaitable, Callable

from ..contract import ToolContract, methods
from ..effects import Effects
from ..http.api import Exchange
from ..http.request.building import Request
from ..trail.record import AttemptRecord, milliseconds_since
from .state import GRACE, Call, Next

_BACKOFF = (0.2, 0.6)  # These seconds precede the second and the third attempt.
_LONGEST_PAUSE = 10.0  # The caller must wait out a longer Retry-After.


async def send_write(call: Call) -> Next:
    assert call.claim is not None
    rules, key = call.contract["idempotency"], call.claim.operation.wire_key
    request = call.request.with_key(rules, key) or call.build(call.contract, key)
    deadline = call.deadline_leaving(min(call.timeout, GRACE))
    by_wall_clock = time.monotonic() + call.claim.send_by_wall_clock - time.time()
    deadline = min(deadline, call.claim.send_by, by_wall_clock)
    operation = call.claim.operation
    # Only a write that is safe to send twice can risk an idle connection.
    may_resend = rules["repeatable"] or operation.resend_until >= operation.lease_until
    exchange = await _attempt(call, request, deadline, may_resend)
    if may_resend and exchange.met_idle_close:
        exchange = await _attempt(call, request, deadline)
    return call._replace(sent=exchange)


async def send_read(call: Call) -> Next:
    deadline = call.deadline_leaving(min(call.timeout, GRACE))
    exchange = await with_retries(
        call.session.shared.effects,
        call.contract,
        lambda: _attempt(call, call.request, deadline),
        deadline,
    )
    return call._replace(sent=exchange)


async def with_retries(
    effects: Effects,
    tool: ToolContract,
    attempt: Callable[[], Awaitable[Exchange]],
    deadline: float,
) -> Exchange:
    exchange = await attempt()
    for backoff in _BACKOFF:
        if not _may_retry(tool, exchange):
            break
        pause = max(exchange.retry_after or 0, backoff * random.uniform(0.5, 1))
        if pause > _LONGEST_PAUSE or deadline - time.monotonic() - pause < backoff:
            break
        await effects.sleep(pause)
        exchange = await attempt()
    return exchange


async def _attempt(
    call: Call, request: Request, deadline: float, may_resend: bool = False
) -> Exchange:
    # The HTTP step keeps `delivery` up to date, even if the call is cancelled.
    entry: AttemptRecord = {"delivery": "unknown"}
    call.journal.record["attempts"].append(entry)
    started = time.monotonic()
    exchange = await call.session.shared.apis[call.tool.api].exchange(
        call.contract,
        request,
        call.authorization,
        deadline,
        entry,
        may_resend=may_resend,
    )
    entry["delivery"] = exchange.delivery
    if exchange.status is not None:
        entry["status"] = exchange.status
    entry["duration_ms"] = milliseconds_since(started)
    return exchange


def _may_retry(tool: ToolContract, exchange: Exchange) -> bool:
    answer = exchange.answer
    if not isinstance(answer, dict) or not answer["error"]["retryable"]:
        return False
    # A prepare that may have arrived may have left a draft or a hold behind.
    harmless = tool["level"] == "read" or tool["request"]["method"] in methods.SAFE
    return harmless or exchange.delivery in ("not_sent", "refused")
