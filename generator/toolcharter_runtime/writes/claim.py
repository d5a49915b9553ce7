"""Checks history, pauses, limits and approval, and records a write, in one commit."""

import time
from functools import partial
from typing import Any, NamedTuple

from ..call import outcomes
from ..call.state import Call, Claim, Consent, Next, Question, Recorded
from ..guards import after
from ..guards.approval import computed_without_secrets, needing
from ..guards.limits import counted, exceeded, locks_for
from ..ledger.database import Query, Transaction
from ..ledger.identity import wire_key_of
from ..ledger.store import Job
from ..ledger.tables import (
    approvals,
    limits,
    locks,
    operations,
    pauses,
    prepared,
    records,
    touched,
)
from ..ledger.tables.approvals import Approval
from ..ledger.tables.limits import Charge
from ..ledger.tables.operations import Details, Operation
from ..results import Failure
from ..trail.abridging import abridged_request
from ..trail.record import ApprovalRequest, TrailRecord, record_text
from . import confirm, consent, history, replay, reversal, settle
from .consent import MustAsk
from .history import Earlier

# A live worker gets this long after the timeout to save its outcome.
_LEASE_MARGIN = 2.0


class _Go(NamedTuple):
    consent: Consent
    resends: Earlier | None = None
    has_past: bool = False  # If so, some wire keys may be used up.


class _Claimed(NamedTuple):
    claim: Claim
    facts: dict[str, Any]  # These go on the trail.
    charges: list[Charge]  # These count against the limits.


class _Orphan(NamedTuple):
    """An operation whose worker has gone, which nobody had noticed."""

    earlier: Earlier


class _Asked(NamedTuple):
    recorded: Recorded
    request: ApprovalRequest


_Verdict = _Go | Earlier | Approval | Question | MustAsk | Failure
_Outcome = (
    _Claimed | _Orphan | _Asked | Earlier | Approval | Question | MustAsk | Failure
)


async def claim(call: Call) -> Next:
    asked = history.queries(call)
    ahead = _ahead(call, asked)
    if call.found.need and call.session.approver and not call.consent:
        # Nobody is asked about a call that could not be sent. This check needs no lock.
        look = Job(partial(_consider, call, asked, is_locked=False), "read", (), ahead)
        if isinstance(question := await call.in_ledger(look), Question):
            return question
    job = Job(partial(_claim, call, asked), "durable", _locks(call), ahead)
    take_back, waits = partial(settle.take_back, call), None
    while True:
        outcome = await call.in_ledger(job, take_back)
        if isinstance(outcome, _Claimed):
            call.journal.record.update(outcome.facts)  # type: ignore[typeddict-item]
            found = call.found._replace(charges=outcome.charges)
            return call._replace(claim=outcome.claim, found=found)
        if isinstance(outcome, MustAsk):
            asking = needing(call, outcome.why)
            return await claim(asking) if isinstance(asking, Call) else asking
        if not isinstance(outcome, Earlier) or outcome.reason != "running":
            return _end(call, outcome)
        waits = waits or replay.waits_for_twin(call)
        if (wait := next(waits, None)) is None:
            return _end(call, outcome)
        await call.session.shared.effects.sleep(wait)


async def open_approval(call: Call, shown_for: str | None) -> ApprovalRequest | None:
    """Returns the approval that a claim would now wait for. Nothing is claimed."""
    asked = history.queries(call)

    def work(tx: Transaction) -> Approval | MustAsk | None:
        verdict = _consider(call, asked, tx)
        if isinstance(verdict, MustAsk):
            return verdict
        if not isinstance(verdict, Approval) or verdict.state != "pending":
            return None
        return approvals.note_shown(tx, verdict, shown_for) if shown_for else verdict

    job = Job(work, "durable", _locks(call), _ahead(call, asked))
    if (approval := await call.in_ledger(job)) is None:
        return None
    if isinstance(approval, MustAsk):
        asking = needing(call, approval.why)
        return (
            await open_approval(asking, shown_for) if isinstance(asking, Call) else None
        )
    if _is_new(call, approval):
        _announce(call, approval.request)
    return approval.request


def _consider(
    call: Call, asked: list[Query], tx: Transaction, *, is_locked: bool = True
) -> _Verdict:
    """Returns what a claim would get. Its only change may be to open an approval."""
    rows = history.related(tx, asked)
    earlier = history.judge(tx, call, rows) if rows else None
    if earlier and earlier.reason != "resend":
        return earlier
    if pause := pauses.stopping(tx, call.session.package, call.tool.name):
        return replay.paused(pause, earlier)
    if call.found.lock and not locks.is_held(tx, call.found.lock, call.id):
        return earlier._replace(reason="running") if earlier else outcomes.held_up()
    if earlier:
        first = earlier.operation.first_record()
        given = Consent(first.get("approved_by"), first.get("approval_id"))
        return _Go(given, resends=earlier)
    # Since the guards judged it, its first request was resolved or its undo was made.
    if call.found.resends or reversal.is_forestalled(tx, call):
        return outcomes.held_up()
    if call.found.prepared and not prepared.first(
        tx, prepared.unused(call.found.prepared.id)
    ):
        return outcomes.prepare_required(call.contract["after"])
    refusing = [charge for charge in call.found.charges if not charge.asks]
    if refusing and (over := exceeded(tx, call, refusing, is_locked=is_locked)):
        return outcomes.limit_exceeded(over)
    found = consent.find(tx, call, is_locked=is_locked)
    return _Go(found, has_past=bool(rows)) if isinstance(found, Consent) else found


def _claim(call: Call, asked: list[Query], tx: Transaction) -> _Outcome:
    verdict = _consider(call, asked, tx)
    if isinstance(verdict, _Go):
        return _take(tx, call, verdict)
    if isinstance(verdict, Earlier) and verdict.reason == "unknown":
        is_orphan = history.note_held_up(tx, call, verdict.operation)
        return _Orphan(verdict) if is_orphan else verdict
    # A paused resend is linked to its first request, to share that outcome.
    paused_id = (
        verdict["error"].get("operation_id") if isinstance(verdict, dict) else None
    )
    if paused_id and (first := operations.get(tx, paused_id)):
        operations.add_aliases(tx, call.keys, first)
    if isinstance(verdict, Approval) and _is_new(call, verdict):
        # The record is saved now, so that an answer can always be added to it.
        result = outcomes.approval_required(verdict.id)
        record = call.journal.ended(result)
        records.add(tx, record, call.session.shared.ledger.retention)
        return _Asked(Recorded(result, record), verdict.request)
    return verdict


def _take(tx: Transaction, call: Call, go: _Go) -> _Claimed:
    lease, record = call.timeout + _LEASE_MARGIN, call.journal.so_far()
    earlier = go.resends and go.resends.operation
    charges = counted(call, is_approved=go.consent != Consent())
    facts = {"operation_id": earlier.id if earlier else f"op_{call.id}"}
    if go.consent.by:
        facts["approved_by"] = go.consent.by
    if go.consent.approval_id:
        facts["approval_id"] = go.consent.approval_id
    record.update(facts)  # type: ignore[typeddict-item]
    record["attempts"] = [{"delivery": "unknown"}]
    text = record_text(record)
    if earlier:
        operation = earlier._replace(record_id=call.id, lease_until=tx.now + lease)
        operations.lease_again(tx, operation)
        operations.add_aliases(tx, call.keys, operation)
        # A resend may be the request that takes effect.
        touched.remove(tx, operation.id)
        reversal.note_targets(tx, call, operation._replace(started=tx.now))
    else:
        operation = _new_operation(tx, call, go, record, text)
        operations.insert(tx, operation)
        limits.count(tx, charges, operation.id)
        _use_up(tx, call, operation, go.consent.approval_id)
    if call.found.lock:
        locks.keep(tx, call.found.lock, call.id, lease + 1)
    records.add(tx, record, call.session.shared.ledger.retention, text)
    send_by = tx.began + lease - _LEASE_MARGIN / 2
    claim = Claim(
        operation,
        is_resend=earlier is not None,
        may_be_reversed=go.resends is not None and go.resends.may_be_reversed,
        send_by=send_by,
        send_by_wall_clock=time.time() + send_by - time.monotonic(),
    )
    return _Claimed(claim, facts, charges)


def _use_up(
    tx: Transaction, call: Call, operation: Operation, approval_id: str | None
) -> None:
    history.add_spellings(tx, call, operation)
    after.use_up(tx, call, operation.id)
    if approval_id:
        approvals.use(tx, approval_id)
    reversal.note_targets(tx, call, operation)


def _new_operation(
    tx: Transaction, call: Call, go: _Go, record: TrailRecord, summary: str
) -> Operation:
    keys, rules, now = call.keys, call.contract["idempotency"], tx.now
    operation = Operation(
        id=record["operation_id"],
        key=keys.key,
        exact_key=keys.exact_key,
        subject=keys.subject,
        intent=keys.intent,
        digest=keys.digest,
        package=keys.package,
        route=keys.route,
        state="in_flight",
        record_id=call.id,
        wire_key=_wire_key(tx, call, go.has_past),
        key_place=history.key_place(rules),
        started=now,
        lease_until=now + call.timeout + _LEASE_MARGIN,
        resend_until=now + history.resend_time(rules) if rules["honoured"] else 0.0,
        lifetime=rules["window"],
        expires=now + rules["window"] if rules["repeatable"] else None,
        summary=summary,
        result=None,
        request=call.request_hash,
        details=None,
        lock_id=call.found.lock,
    )
    details = _details(tx, call, operation)
    return operation._replace(details=operations.details_text(details))


def _details(tx: Transaction, call: Call, operation: Operation) -> Details:
    seen = touched.seen_now(tx, reversal.watched_at_claim(call))
    details = settle.details_of(call, operation, seen)
    if call.computed and call.contract["idempotency"]["honoured"]:
        values = computed_without_secrets(call)
        details["computed"] = values if call.journal.redact(values) == values else {}
    if call.tool.confirmation:
        details |= confirm.details(call, operation.id)
    return details


def _wire_key(tx: Transaction, call: Call, has_past: bool) -> str:
    """Returns the first key of this period that no earlier operation has used up."""
    keys, rules = call.keys, call.contract["idempotency"]
    used = operations.wire_keys(tx, keys.key) if has_past else set()
    # A period lasts one window. So no row is pruned in the period in which it began,
    # and the next operation after a success begins in a later one.
    period = int(tx.now // rules["window"])
    for generation in range(len(used) + 1):
        if (key := wire_key_of(keys, rules, period, generation)) not in used:
            break
    return key


def _end(call: Call, outcome: _Outcome) -> Next:
    match outcome:
        case _Orphan(earlier):
            operation = earlier.operation
            settle.announce_unknown(call.session, operation, operation.first_record())
            return history.answer(call, earlier)
        case _Asked(recorded, request):
            _announce(call, request)
            return recorded
        case Earlier():
            return history.answer(call, outcome)
        case Approval(state="pending"):
            return outcomes.approval_required(outcome.id)
        case Approval():
            if outcome.decided_by:
                call.journal.record["denied_by"] = outcome.decided_by
            return outcomes.approval_denied(outcome.id, outcome.reason)
        case _:
            assert not isinstance(outcome, _Claimed | MustAsk)
            return outcome


def _locks(call: Call) -> list[str]:
    held = locks_for(call) if call.found.charges else [call.keys.subject]
    found = call.found.prepared
    held = [*held, found.match_key, found.id] if found else held
    return [*held, *reversal.locks_for(call)] if call.tool.undoes else held


def _ahead(call: Call, asked: list[Query]) -> list[Query]:
    if not call.session.shared.ledger.database.is_remote:
        return []
    ahead = [*asked, pauses.of_package(call.session.package)]
    ahead += [each.query for each in counted(call, is_approved=bool(call.found.need))]
    if targets := reversal.watched_at_claim(call):
        ahead.append(touched.latest(targets))
    if call.found.lock:
        ahead.append(locks.held_by(call.found.lock, call.id))
    if call.found.prepared:
        ahead.append(prepared.unused(call.found.prepared.id))
    return ahead + consent.queries(call)


def _announce(call: Call, request: ApprovalRequest) -> None:
    if (events := call.session.shared.events).wanted:
        events.emit("approval.requested", approval=abridged_request(request))


def _is_new(call: Call, approval: Approval) -> bool:
    return approval.id == call.own_approval_id
