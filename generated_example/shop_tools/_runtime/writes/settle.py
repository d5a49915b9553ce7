"""What became of a claimed write: told to the model, and saved in the ledger."""

import re
from functools import partial
from typing import Any, Literal, NamedTuple

from ..calling import outcomes
from ..calling.call import GRACE, Call, Next, Recorded
from ..guards.approval import masked_request
from ..http.api import Exchange
from ..ledger import approvals, limits, locks, marks, operations, prepared, records
from ..ledger.database import Patience, Transaction
from ..ledger.operations import Details, Operation
from ..ledger.store import Job
from ..results import Result
from ..trail.abridging import abridged
from ..trail.masking import seal
from ..trail.record import TrailRecord, record_text
from . import concluding, reversing, unknown

_ABOUT_THE_KEY = re.compile(
    rb"idempot|duplicate.?request|request.id\b.{0,40}used", re.IGNORECASE
)
# After an unknown outcome, so that the next write's lookups see one that lands late.
_LOCK_LINGERS = 2.0


class _Ending(NamedTuple):
    effect: Literal["done", "none", "unknown"]
    record: TrailRecord
    stored: str | None = None  # the result of a success
    keeps_approval: bool = False


async def judge_effect(call: Call) -> Next:
    """A failure says `effect: none` only where that is certain."""
    result, exchange, claim = call.result, call.exchange, call.claim
    assert claim is not None
    if result["ok"]:
        # The API may have replayed what it did before a reversal.
        return (
            call.but(result=outcomes.doubted(result)) if claim.may_be_reversed else call
        )
    rules, cause = call.contract["idempotency"], result["error"]
    key_in_use = _key_is_in_use(call, exchange)
    if key_in_use:
        call.journal.record["attempts"][-1]["delivery"] = "unknown"
    # A refused resend says nothing about the first request.
    if not call.journal.may_have_effect and not claim.is_resend:
        return call
    # 409 is how such an API says that the first request is still running.
    may_pass = cause["retryable"] or exchange.status == 409
    may_repeat = rules["repeatable"] or (rules["honoured"] and may_pass)
    unknown_result = outcomes.unconfirmed(
        cause, claim.operation, rules, may_repeat=may_repeat
    )
    return call.but(result=unknown_result)


async def settle(call: Call) -> Next:
    shared, ending = call.session.shared, _ending(call, call.result)
    # A success that cannot be saved in time is reported, and saved later.
    deadline = call.deadline_leaving(GRACE)
    await shared.ledger.run_or_defer(
        shared.effects, partial(_save, call, ending), deadline
    )
    _announce(call, ending)
    return Recorded(call.result, ending.record)


def abandon(call: Call) -> None:
    """For a claimed call that is being cancelled, and so can await nothing more."""
    is_judged = call.result is not None and call.result["ok"]
    ending = _ending(call, call.result if is_judged else None)
    call.journal.final = ending.record
    call.session.shared.ledger.backlog.add_job(partial(_save, call, ending))
    _announce(call, ending)


def take_back(call: Call) -> None:
    """Release a claim that may have been committed, though its caller never heard."""
    ledger = call.session.shared.ledger

    def work(tx: Transaction) -> None:
        operation = operations.claimed_by(tx, call.keys.subject, call.id)
        if operation is not None:
            record = call.journal.final or call.journal.ended(None)
            record = record | {"operation_id": operation.id}
            is_resend = operation.first_record_id != call.id
            effect: Literal["none", "unknown"] = "unknown" if is_resend else "none"
            _save_carefully(call, _Ending(effect, record, None, True), operation, tx)

    ledger.backlog.add_job(partial(ledger.do, Job(work, "write", [call.keys.subject])))


def lasting_details(call: Call) -> Details:
    details: Details = {"twin": call.twin.digest} if call.twin else {}
    if reversing.must_be_stored(call.tool):
        details["watches"] = reversing.watched_by(call)
    return details


def _key_is_in_use(call: Call, exchange: Exchange) -> bool:
    """The API has seen this key before, so a new one could double that request."""
    status, reply = exchange.status, exchange.refusal
    if status not in (400, 409, 422) or reply is None:
        return False
    declared = call.contract["errors"].get(str(status), {})
    rules = call.contract["idempotency"]
    name = rules["name"].lower().encode() if rules["location"] == "header" else b"\0"
    says_so = (
        bool(_ABOUT_THE_KEY.search(reply.content)) or name in reply.content.lower()
    )
    if not rules["honoured"]:
        return status == 409 and says_so and declared.get("effect") != "none"
    return says_so or (status == 409 and not declared)


def _ending(call: Call, result: Result[Any] | None) -> _Ending:
    assert call.claim is not None
    journal = call.journal
    record = journal.ended(result)
    if result is not None and result["ok"]:
        stored = seal(result, journal.secrets, call.claim.operation.wire_key)
        return _Ending("done", record, stored)
    if journal.may_have_effect or call.claim.is_resend:
        record["effect"] = "unknown"
        return _Ending("unknown", record)
    # The person's yes is to a write, and none was made that a retry would repeat.
    may_retry = result is None or result["error"]["retryable"]
    return _Ending("none", record, keeps_approval=may_retry)


def _announce(call: Call, ending: _Ending) -> None:
    assert call.claim is not None
    is_news = ending.effect == "unknown" and not call.claim.is_resend
    if is_news and not call.contract["idempotency"]["repeatable"]:
        operation = _as_unknown(call, call.claim.operation, ending.record)
        unknown.announce(call.session, operation, ending.record)


def _save(call: Call, ending: _Ending, patience: Patience) -> None:
    """Not flushed: losing this leaves the write unknown, which is safe."""
    assert call.claim is not None
    ledger, operation = call.session.shared.ledger, call.claim.operation
    quickly = Job(partial(_save_quickly, call, ending), "write", ahead=None)
    if ending.effect != "done" or not ledger.do(quickly, patience):
        work = partial(_save_carefully, call, ending, operation)
        ledger.do(Job(work, "write", [operation.subject]), patience)
    ledger.prune_if_due(1, patience)


def _save_quickly(call: Call, ending: _Ending, tx: Transaction) -> bool:
    """A success within its lease needs no lock, and one round trip."""
    assert call.claim is not None
    operation, details = call.claim.operation, _after_success(tx, call)
    retention = call.session.shared.ledger.retention
    concluding.keep_reversal(tx, operation, details, retention)
    if call.lock:
        locks.release(tx, call.lock, call.id)
    return operations.succeed_if_leased(
        tx, operation, ending.record, ending.stored, concluding.lasting(details)
    )


def _save_carefully(
    call: Call, ending: _Ending, claimed: Operation, tx: Transaction
) -> None:
    retention = call.session.shared.ledger.retention
    current, record = operations.get(tx, claimed.id), ending.record
    if resolved := (records.get(tx, call.id) or record).get("resolved"):
        record = record | {"resolved": resolved}
    if current and ending.effect == "done":
        # The API's yes outranks a lapsed lease and a person's guess.
        if current.state == "rejected":
            _take_again(tx, call, claimed)
        details = _after_success(tx, call)
        concluding.as_done(tx, current, ending.stored, details, retention)
    elif current and current.record_id == call.id and not current.is_settled:
        if ending.effect == "unknown":
            operations.leave_unknown(tx, _as_unknown(call, current, record))
        else:
            approval_id = current.first_record().get("approval_id")
            concluding.as_not_done(tx, current)
            if approval_id and ending.keeps_approval:
                approvals.give_back(tx, approval_id)
    if call.lock and ending.effect == "unknown":
        locks.keep(tx, call.lock, call.id, _LOCK_LINGERS)
    elif call.lock:
        locks.release(tx, call.lock, call.id)
    records.save(tx, record, retention)


def _after_success(tx: Transaction, call: Call) -> Details:
    """`reversible.with` may read the reply, which the claim could not."""
    assert call.claim is not None
    details = lasting_details(call)
    if call.tool.undone_by:
        left, lifetime = reversing.left_by(call), reversing.lifetime(call)
        marks.add(tx, call.claim.operation, left, lifetime)
        if reversal := reversing.reversal_of(call):
            details["reversal"] = reversal
    return details


def _take_again(tx: Transaction, call: Call, operation: Operation) -> None:
    """What was given back when it was thought not to have happened."""
    limits.count(tx, call.charges, operation.id)
    marks.add(tx, operation, reversing.left_by(call), reversing.lifetime(call))
    if call.prepared:
        prepared.use(tx, call.prepared.id, operation.id)


def _as_unknown(call: Call, operation: Operation, record: TrailRecord) -> Operation:
    """With what a person needs, kept for as long as it is unresolved."""
    if operation.first_record_id != call.id:
        return operation
    details = operation.read_details()
    details["request"] = abridged(masked_request(call))
    text = operations.details_text(details)
    return operation._replace(summary=record_text(record), details=text)
