"""`idempotency.confirm`: a read that settles an unknown outcome with no person."""

import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any, Literal, NamedTuple

from ..call import outcomes
from ..call.facts import Facts, Unavailable, facts_of, log_unavailable
from ..call.own_reads import Fetched, Reader
from ..call.session import Session
from ..call.state import Call, Next
from ..contract import JsonObject, OwnRead
from ..contract.members import all_members, inputs_of
from ..contract.page_names import reads_page
from ..expressions import Unevaluable, names_in
from ..http.reply.expectations import ONLY_AN_ERROR, fault_for_absence, is_unread_error
from ..http.reply.receiving import RawReply
from ..http.reply.whole_lists import (
    says_end,
    says_more,
    with_lists_as,
    without_partial_lists,
)
from ..ledger.database import Transaction
from ..ledger.store import Job
from ..ledger.tables import operations
from ..ledger.tables.operations import Details, Operation
from ..ledger.tables.reversals import Caller
from ..trail.record import Act, time_text
from . import callers, history, settle

CONFIRM = "confirm"  # who resolved it, on the trail
_LONGEST = 5.0  # beyond the call's timeout, which a lost reply has often used up


class Values(NamedTuple):
    """The arguments and the context of the call whose outcome is in question."""

    arguments: JsonObject
    context: JsonObject


class Evidence(NamedTuple):
    """What a read has shown of an unknown outcome."""

    happened: bool | None  # None says that it stays unknown, for the cause below.
    cause: Literal["read_failed", "absent", "running"] | None = None
    proof_at: float | None = None  # From this time on, absence is proof.


async def at_once(call: Call) -> Next:
    """Absence proves nothing yet, so only a yes counts here."""
    assert call.claim is not None
    if call.result["ok"] or call.result["error"]["effect"] != "unknown":
        return call
    values = Values(call.arguments, call.context)
    shown = await _read(call, call.claim.operation, values)
    # So soon, the job that is shown to have failed may be an earlier one.
    if not shown("happened") or shown("failed"):
        return call
    call.journal.record["resolved"] = {"happened": True, **_by_confirm()}
    return call._replace(shaped=outcomes.confirmed())


async def on_repeat(call: Call, operation: Operation) -> bool:
    """Tries to settle the operation that a call repeats, and says whether it did."""
    if not _can_see(call, operation):
        return False
    values: Values | None = Values(call.arguments, call.context)
    if not history.is_same_call(call, operation):
        values = stored_values(operation)
    if values is None:
        return False
    reading = await by_reading(call, operation, values, _by_confirm())
    return reading.happened is not None


async def still_stands(call: Call, done: Operation) -> bool | None:
    """Reads whether a write outlasted a reversal that may have been of its record."""
    if not _can_see(call, done):
        return None
    values = Values(call.arguments, call.context)
    if (stands := (await _read(call, done, values))("happened")) is False:
        details = done.read_details() | {"is_reversed": True}
        work = partial(operations.save_details, operation_id=done.id, details=details)
        await call.in_ledger(Job(work, "write", [done.subject]))
    return stands


async def reopen_if_failed(call: Call, seen: Operation) -> bool:
    """Reopens an accepted write that `failed` shows to have come to nothing."""
    can_tell = "failed" in call.tool.contract["idempotency"].get("confirm", ())
    # A write whose reply was lost has no result, and may also have been only accepted.
    may_fail = seen.is_only_accepted or seen.result is None
    if not (can_tell and may_fail and _can_see(call, seen)):
        return False
    shown = await _read(call, seen, Values(call.arguments, call.context))
    if not shown("failed"):
        return False
    retention = call.session.shared.ledger.retention

    def work(tx: Transaction) -> None:
        if (row := operations.get(tx, seen.id)) and row.state == "succeeded":
            settle.as_found(tx, row, {"happened": False, **_by_confirm()}, retention)

    await call.in_ledger(Job(work, "durable", [seen.subject]))
    return True


async def by_reading(call: Call, seen: Operation, values: Values, act: Act) -> Evidence:
    """Settles the operation if the read allows it."""
    confirm = call.tool.contract["idempotency"]["confirm"]
    started = time.monotonic()
    shown = await _read(call, seen, values)
    if (has_arrived := shown("happened")) is None:
        return Evidence(None, "read_failed")
    happened = has_arrived and not shown("failed")
    if not has_arrived and "absent_after" not in confirm:
        return Evidence(None, "absent")
    retention = call.session.shared.ledger.retention

    def work(tx: Transaction) -> Evidence:
        row = operations.get(tx, seen.id)
        if row is None or row.is_settled:
            return Evidence(row and row.state == "succeeded")
        if row.record_id != seen.record_id or row.is_running(tx.now):
            return Evidence(None, "running")  # It has been sent again since the read.
        is_resent = row.record_id != row.first_record_id
        last_sent = row.lease_until if is_resent else row.started
        read_at = tx.now - (time.monotonic() - started)
        proof_at = last_sent + confirm.get("absent_after", 0.0)
        if not has_arrived and read_at < proof_at:
            return Evidence(None, "absent", proof_at)
        settle.as_found(tx, row, {"happened": happened, **act}, retention)
        return Evidence(happened)

    return await call.in_ledger(Job(work, "durable", [seen.subject]))


def details(call: Call, operation_id: str) -> Details:
    """Returns what a later process needs to confirm the write. It holds no secret."""
    secret = {
        source.get("argument")
        for source in inputs_of(call.tool.contract)
        if any(member.get("sensitive") for member in all_members([source]))
    }
    context = _without(call, call.context, call.tool.hidden_context)
    return {
        "arguments": _without(call, call.arguments, secret),
        "context": context,
        "caller": callers.caller_of(call, operation_id, context),
        "has_own_auth": call.session.has_own_auth,
    }


def stored_values(operation: Operation) -> Values | None:
    stored = operation.read_details()
    if "arguments" not in stored:
        return None
    return Values(stored["arguments"], stored["context"])


def caller_of(session: Session, operation: Operation) -> Caller:
    stored = operation.read_details()
    if "caller" in stored or "has_own_auth" not in stored:
        return stored.get("caller", {})
    return {"own_auth": list(session.shared.apis) if stored["has_own_auth"] else []}


def _can_see(call: Call, operation: Operation) -> bool:
    """Another credential may not see the record, and would call it absent."""
    if (read := call.tool.confirmation) is None:
        return False
    session, caller = call.session, caller_of(call.session, operation)
    doubt = callers.credential_doubt(
        session, session.principal, caller, read.contract, {}
    )
    return doubt is None or (
        read.api == call.tool.api
        and callers.is_their_credential(
            caller, operation.id, call.authorization.fingerprint
        )
    )


def _without(
    call: Call, values: JsonObject, names: set[str | None] | set[str]
) -> JsonObject:
    plain = {name: value for name, value in values.items() if name not in names}
    return {
        k: value for k, value in plain.items() if call.journal.redact(value) == value
    }


async def _read(
    call: Call, operation: Operation, values: Values
) -> Callable[[Literal["happened", "failed"]], bool | None]:
    """Reads the API once, and returns what judges the confirm's expressions on that.

    A verdict of None means that the read cannot tell.
    """
    read, session = call.tool.confirmation, call.session
    assert read is not None
    confirm = call.tool.contract["idempotency"]["confirm"]
    facts = facts_of(session, call.tool, call.journal, *values).plus(
        key=operation.wire_key, sent_at=datetime.fromtimestamp(operation.started, UTC)
    )
    deadline = call.deadline_leaving(min(call.timeout, _LONGEST))
    context = call.context | values.context
    reader = Reader(session, call.journal, call.authorization, context, deadline)
    try:
        arguments = facts.arguments(read.arguments)
        answer = await reader.fetch(read, arguments, reader.request(read, arguments))
    except Unevaluable as error:
        log_unavailable(call.journal, CONFIRM, error)
        return lambda _: None

    def shown(key: Literal["happened", "failed"]) -> bool | None:
        if (source := confirm.get(key)) is None:
            return None
        try:
            if isinstance(answer, Fetched):
                return _verdict(facts, read.declared, answer, source)
            if answer.status in (404, 410) and answer.refusal:
                return _on_not_found(facts, answer.refusal, source)
            assert isinstance(answer.answer, dict)
            log_unavailable(call.journal, CONFIRM, answer.answer["error"]["message"])
        except Unevaluable as error:
            log_unavailable(call.journal, CONFIRM, error)
        return None

    return shown


def _verdict(facts: Facts, read: OwnRead, answer: Fetched, source: str) -> bool:
    """One page can show that something is there, but never that it is not."""

    def holds(body: Any) -> bool:
        return facts.with_reply(answer.reply.with_body(body), "confirmed").holds(source)

    page, path = answer.page, read.get("items", [])
    if is_unread_error(page.body, [source]):
        raise Unavailable(ONLY_AN_ERROR)
    if answer.items is not None:
        is_in_page = reads_page(source, path)
        return holds(_with_items(page.body, path if is_in_page else [], answer.items))
    is_paged = read.get("paged", False)
    one_page = Unavailable("One page cannot show absence. Give `confirm` `all_pages`.")
    is_partial = says_more(page, is_paged=is_paged) or (is_paged and not says_end(page))
    if not is_partial:
        with suppress(Unavailable):
            return holds(without_partial_lists(page.body, one_page))
    is_shown, rests_on_absence = holds(page.body), False
    with suppress(Unavailable):  # As with `data[0]`, which needs an item to be there.
        rests_on_absence = holds(with_lists_as(page.body, []))
    if not is_shown or rests_on_absence:
        raise one_page
    return True


def _with_items(body: Any, path: list[str], items: list[Any]) -> Any:
    if not path:
        return items
    body = body or {}
    return body | {path[0]: _with_items(body.get(path[0]), path[1:], items)}


def _on_not_found(facts: Facts, reply: RawReply, source: str) -> bool:
    """The record is absent, which only an expression over `status` takes for a yes."""
    if "status" in names_in(source):
        return facts.with_reply(reply).holds(source)
    if fault := fault_for_absence(reply):
        raise Unavailable(fault)
    return False


def _by_confirm() -> Act:
    return {"by": CONFIRM, "time": time_text(time.time())}
