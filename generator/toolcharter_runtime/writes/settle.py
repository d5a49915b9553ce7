"""Records a write's outcome, whether its call, a later read or a person found it."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any, Literal, NamedTuple, cast

from ..call import outcomes
from ..call.charter import Charter
from ..call.session import Session
from ..call.state import GRACE, Call, Next, Recorded
from ..guards import after
from ..guards.approval import masked_request
from ..http.api import Exchange
from ..ledger.database import Transaction, WaitLimit
from ..ledger.store import Job
from ..ledger.tables import (
    approvals,
    limits,
    locks,
    operations,
    prepared,
    records,
    reversals,
    touched,
)
from ..ledger.tables.operations import Details, Operation
from ..results import Result
from ..trail.abridging import abridged
from ..trail.masking import seal
from ..trail.record import Resolution, TrailRecord, record_text
from . import history, reversal

_ABOUT_THE_KEY = re.compile(
    rb"idempot|duplicate.?request|request.id\b.{0,40}used", re.IGNORECASE
)
# After an unknown outcome the lock lasts this long, so that the next write's lookups
# see a write that lands late.
_LOCK_LINGERS = 2.0
_WORKER_GONE = "The process that made this write ended before it recorded an answer."


class _Ending(NamedTuple):
    effect: Literal["done", "none", "unknown"]
    record: TrailRecord
    stored: str | None = None  # This is the result of a success.
    keeps_approval: bool = False


async def judge_effect(call: Call) -> Next:
    """Turns a failure into an unknown outcome, unless it certainly had no effect."""
    result, exchange, claim = call.result, call.exchange, call.claim
    assert claim is not None
    if result["ok"]:
        # The API may have replayed what it did before a reversal.
        return (
            call._replace(shaped=outcomes.doubted(result))
            if claim.may_be_reversed
            else call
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
    return call._replace(shaped=unknown_result)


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
    """Ends a claimed call that is being cancelled, and so can await nothing more."""
    is_judged = call.shaped is not None and call.result["ok"]
    ending = _ending(call, call.result if is_judged else None)
    call.journal.final = ending.record
    call.session.shared.ledger.backlog.add_job(partial(_save, call, ending))
    _announce(call, ending)


def take_back(call: Call) -> None:
    """Releases a claim that may have been committed without its caller knowing."""
    ledger = call.session.shared.ledger

    def work(tx: Transaction) -> None:
        operation = operations.claimed_by(tx, call.keys.subject, call.id)
        if operation is not None:
            record = call.journal.final or call.journal.ended(None)
            record = record | {"operation_id": operation.id}
            is_resend = operation.first_record_id != call.id
            effect: Literal["none", "unknown"] = "unknown" if is_resend else "none"
            _save_under_lock(call, _Ending(effect, record, None, True), operation, tx)

    ledger.backlog.add_job(partial(ledger.do, Job(work, "write", [call.keys.subject])))


def details_of(
    call: Call, operation: Operation, seen: Mapping[str, float | None]
) -> Details:
    """Returns what repeats and undo need of a write, as far as the call knows it."""
    details, watch = history.identifying_details(call), reversal.watch_of(call, seen)
    if watch["seen"]:
        details["watch"] = watch
    if reversal.must_be_stored(call.tool):
        details["watches"] = reversal.watched_by(call)
    if undoing := reversal.reversal_of(call, operation, watch):
        details["reversal"] = undoing
    return details


def as_done(
    tx: Transaction,
    operation: Operation,
    result: str | None,
    details: Details,
    retention: float,
) -> None:
    keep_reversal(tx, operation, details, retention)
    operations.succeed(tx, operation.id, result, lasting(details))


def as_not_done(tx: Transaction, operation: Operation) -> None:
    """Rejects the operation, and gives back all that it took but its approval."""
    limits.give_back(tx, operation.id)
    prepared.give_back(tx, operation.id)
    touched.remove(tx, operation.id)
    operations.reject(tx, operation.id)


def as_found(
    tx: Transaction, operation: Operation, finding: Resolution, retention: float
) -> None:
    """Settles an unknown outcome, and says so on the records of its calls."""
    first = operation.first_record()
    for record_id in {operation.first_record_id, operation.record_id}:
        record = records.get(tx, record_id)
        if record := record or (first if first.get("id") == record_id else None):
            record["resolved"] = finding
            records.save(tx, record, retention)
    if operation.lock_id:
        locks.release(tx, operation.lock_id, operation.record_id)
    if finding["happened"]:
        as_done(tx, operation, None, operation.read_details(), retention)
        note_undone(tx, first, None, retention)
    else:
        as_not_done(tx, operation)
        if operation.is_settled:
            _reopen(tx, operation, retention)


def _reopen(tx: Transaction, operation: Operation, retention: float) -> None:
    """Withdraws the undo records of an accepted write that later failed."""
    reversals.remove(tx, operation.id)
    record = records.get(tx, operation.first_record_id)
    if record is None or "undo" not in record:
        return
    undone = record["undo"]["of"]
    if found := reversals.get(tx, undone, operation.package):
        found.pop("done", None)
        reversals.update(tx, undone, found)
    original = records.get(tx, undone.removeprefix("op_"))
    if original and original.pop("undone", None):
        records.save(tx, original, retention)


def note_undone(
    tx: Transaction, undoing: TrailRecord, data: object, retention: float
) -> None:
    """If this record is of an operator's undo, says so on the write that it undid."""
    if "undo" not in undoing:
        return
    act: Any = {**undoing["undo"]}
    operation_id = act.pop("of")
    if found := reversals.get(tx, operation_id, undoing["package"]):
        done = found.get("done", data)
        reversals.update(tx, operation_id, found | {"done": done})
    original = records.get(tx, operation_id.removeprefix("op_"))
    if original and "undone" not in original:
        original["undone"] = act | {"record_id": undoing["id"]}
        records.save(tx, original, retention)


def keep_reversal(
    tx: Transaction, operation: Operation, details: Details, retention: float
) -> None:
    if undoing := details.get("reversal"):
        keep = max(retention, operation.lifetime)
        reversals.add(tx, operation.id, operation.package, undoing, keep)


def lasting(details: Details) -> Details:
    """Returns the details that a write still needs once it has succeeded."""
    kept = {
        key: value
        for key, value in details.items()
        if key in operations.LASTING_DETAILS
    }
    return cast(Details, kept)


def describe_unknown(
    charter: Charter, operation: Operation, record: TrailRecord
) -> TrailRecord:
    record = record.copy()
    if record["outcome"] == "unfinished":
        record |= {"outcome": "outcome_unknown", "effect": "unknown"}
        record["message"] = _WORKER_GONE
    tool = charter.tools.get(record["tool"])
    rules = tool and tool.contract.get("idempotency")
    if rules and "check" in rules:
        record["check"] = rules["check"]
    if request := operation.read_details().get("request"):
        record["request"] = request
    location, _, name = operation.key_place.partition(" ")
    record["idempotency_key"] = {
        "location": location,
        "name": name,
        "value": operation.wire_key,
    }
    record["confirmable"] = bool(rules and "confirm" in rules)
    return record


def announce_unknown(
    session: Session, operation: Operation, record: TrailRecord
) -> None:
    shared = session.shared
    if shared.events.wanted:
        record = describe_unknown(shared.charter, operation, record)
        shared.events.emit("outcome.unknown", record=record)


def _key_is_in_use(call: Call, exchange: Exchange) -> bool:
    """Returns whether the API has seen this key, so a new one could repeat a write."""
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
    # Nothing was written, so the approval still covers a retry.
    may_retry = result is None or result["error"]["retryable"]
    return _Ending("none", record, keeps_approval=may_retry)


def _announce(call: Call, ending: _Ending) -> None:
    assert call.claim is not None
    is_news = ending.effect == "unknown" and not call.claim.is_resend
    if is_news and not call.contract["idempotency"]["repeatable"]:
        operation = _as_unknown(call, call.claim.operation, ending.record)
        announce_unknown(call.session, operation, ending.record)


def _save(call: Call, ending: _Ending, wait_limit: WaitLimit) -> None:
    """Saves the ending with no fsync. If it is lost, the write is safely unknown."""
    assert call.claim is not None
    ledger, operation = call.session.shared.ledger, call.claim.operation
    within_lease = Job(partial(_save_within_lease, call, ending), "write", ahead=None)
    if ending.effect != "done" or not ledger.do(within_lease, wait_limit):
        work = partial(_save_under_lock, call, ending, operation)
        ledger.do(Job(work, "write", [operation.subject]), wait_limit)
    ledger.prune_if_due(1, wait_limit)


def _save_within_lease(call: Call, ending: _Ending, tx: Transaction) -> bool:
    """Saves a success in one round trip, or returns False if its lease has ended."""
    assert call.claim is not None
    operation, details = call.claim.operation, _after_success(tx, call)
    retention = call.session.shared.ledger.retention
    keep_reversal(tx, operation, details, retention)
    if call.found.lock:
        locks.release(tx, call.found.lock, call.id)
    return operations.succeed_if_leased(
        tx, operation, ending.record, ending.stored, lasting(details)
    )


def _save_under_lock(
    call: Call, ending: _Ending, claimed: Operation, tx: Transaction
) -> None:
    retention = call.session.shared.ledger.retention
    current, record = operations.get(tx, claimed.id), ending.record
    if resolved := (records.get(tx, call.id) or record).get("resolved"):
        record = record | {"resolved": resolved}
    if current and ending.effect == "done":
        # A success from the API overrides an expired lease and a person's verdict.
        if current.state == "rejected":
            _take_again(tx, call, claimed)
        details = _after_success(tx, call)
        as_done(tx, current, ending.stored, details, retention)
    elif current and current.record_id == call.id and not current.is_settled:
        if ending.effect == "unknown":
            operations.leave_unknown(tx, _as_unknown(call, current, record))
        else:
            approval_id = current.first_record().get("approval_id")
            as_not_done(tx, current)
            if approval_id and ending.keeps_approval:
                approvals.give_back(tx, approval_id)
    if call.found.lock and ending.effect == "unknown":
        locks.keep(tx, call.found.lock, call.id, _LOCK_LINGERS)
    elif call.found.lock:
        locks.release(tx, call.found.lock, call.id)
    records.save(tx, record, retention)


def _after_success(tx: Transaction, call: Call) -> Details:
    """Returns the write's details, with what `reversible.with` reads of the reply."""
    assert call.claim is not None
    operation = call.claim.operation
    claimed = operation.read_details()
    details = claimed
    if call.tool.undone_by:
        reversal.note_targets(tx, call, operation)
        details = details_of(
            call, operation, claimed.get("watch", {"seen": {}})["seen"]
        )
    # A lost reply may have been a 202, which matters only if `failed` can tell.
    confirm = call.contract["idempotency"].get("confirm", ())
    was_lost = isinstance(call.exchange.answer, dict)
    if call.exchange.status == 202 or (was_lost and "failed" in confirm):
        details["is_accepted"] = True
    return details


def _take_again(tx: Transaction, call: Call, operation: Operation) -> None:
    """Takes again what was given back when the write was thought to have failed."""
    limits.count(tx, call.found.charges, operation.id, is_locked=False)
    reversal.note_targets(tx, call, operation)
    after.use_up(tx, call, operation.id)


def _as_unknown(call: Call, operation: Operation, record: TrailRecord) -> Operation:
    """Returns the operation with what a person needs in order to resolve it."""
    if operation.first_record_id != call.id:
        return operation
    details = operation.read_details()
    details["request"] = abridged(masked_request(call))
    text = operations.details_text(details)
    return operation._replace(summary=record_text(record), details=text)
