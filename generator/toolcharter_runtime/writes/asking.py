"""Asks the host's `approver` about a write. No lock is held while a person thinks."""

import logging
import os
import time
from collections.abc import Awaitable, Callable
from functools import partial

from ..call import outcomes
from ..call.session import Asking
from ..call.state import GRACE, Call, Consent, End, Question
from ..guards.approval import approval_request
from ..ledger.store import Job
from . import replay
from .consent import note_denial

_APPROVER = "approver"
_MOST_QUESTIONS = 3

log = logging.getLogger("toolcharter")


async def ask(
    question: Question,
    judge_again: Callable[[float, Consent | None], Awaitable[End | Question]],
) -> End:
    """Asks the approver, and after a yes reruns the guards through `judge_again`."""
    call = question.call
    shared, keys = call.session.shared, call.keys
    topic = keys.key, keys.digest, id(call.session.approver), os.getpid()
    mine, waits, waited = Asking(), replay.waits_for_twin(call), 0.0
    outcome: End | Question = question
    try:
        # Identical calls share one question, and then its asker's result.
        has_queued = False
        while (current := shared.asking.setdefault(topic, mine)) is not mine:
            if (wait := next(waits, None)) is None:
                return outcomes.in_progress(None)
            has_queued = True
            await shared.effects.sleep(wait)
            if current.refused:
                return _denied(call)
        if has_queued:
            outcome = await judge_again(waited, None)
        for _ in range(_MOST_QUESTIONS):
            if not isinstance(outcome, Question):
                return outcome
            call, started = outcome.call, time.monotonic()
            if not (answer := await _answer(call)):
                mine.refused = True
                if answer is False:
                    await _keep_denial(call)
                return _denied(call)
            waited += time.monotonic() - started
            consent = Consent(_APPROVER, to=call.found.need)
            outcome = await judge_again(waited, consent)
        return (
            outcomes.approval_outdated() if isinstance(outcome, Question) else outcome
        )
    finally:
        if shared.asking.get(topic) is mine:
            del shared.asking[topic]


async def _answer(call: Call) -> bool | None:
    """Returns the approver's answer, or None if it raised, which refuses this call."""
    session, request = call.session, approval_request(call, masked=False)
    assert session.approver is not None
    try:
        return await session.shared.effects.invoke(session.approver, request) is True
    except Exception as error:  # noqa: BLE001 (any failure refuses)
        # Its text may quote a sensitive argument.
        log.warning("The approver raised %s, which refuses.", type(error).__name__)
        return None


async def _keep_denial(call: Call) -> None:
    shared = call.session.shared
    job = Job(partial(note_denial, call), "durable", [call.keys.subject], None)
    save, deadline = partial(shared.ledger.do, job), time.monotonic() + GRACE
    await shared.ledger.run_or_defer(shared.effects, save, deadline)


def _denied(call: Call) -> End:
    call.journal.record["denied_by"] = _APPROVER
    return outcomes.approval_denied()
