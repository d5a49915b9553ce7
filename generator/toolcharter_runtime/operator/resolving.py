"""Settling unknown outcomes, by a person's word or by each tool's `confirm`."""

from collections.abc import Sequence
from functools import partial
from typing import Literal, NotRequired, TypeAlias, TypedDict

from .. import phrases
from ..call.journal import Journal
from ..call.session import Session
from ..call.state import Call
from ..ledger.database import Transaction
from ..ledger.tables import operations, records
from ..ledger.tables.operations import Operation
from ..results import ConfigurationError, OperatorError
from ..text import printable
from ..trail.masking import MASK, sensitive_values
from ..trail.owners import without_hashes
from ..trail.record import Act, LookupRecord, Resolution, TrailRecord, time_text
from ..writes import callers, confirm, settle
from ..writes.confirm import Evidence, Values
from .services import Services

Finding: TypeAlias = Literal["happened", "not_happened", "unknown"]
Cause: TypeAlias = Literal[
    "no_confirm", "other_caller", "not_on_record", "read_failed", "absent", "running"
]


class Report(TypedDict):
    """What a reconcile did about one write."""

    finding: Finding
    message: str
    cause: NotRequired[Cause]  # Why it is still unknown.
    status: NotRequired[int]  # Of the read that failed.
    proof_at: NotRequired[str]  # From this time on, absence is proof.


def unresolved(services: Services) -> list[TrailRecord]:
    def work(tx: Transaction) -> list[TrailRecord]:
        found = []
        for operation in operations.unresolved(tx, services.package):
            record = operation.first_record()
            if record.get("outcome") == "unfinished":  # only the trail may know more
                record = records.get(tx, operation.first_record_id) or record
            if record:
                record = settle.describe_unknown(services.charter, operation, record)
                found.append(without_hashes(record))
        return found

    return services.transact(work, "read")


def resolve(services: Services, ids: Sequence[str], happened: bool, act: Act) -> None:
    """All of them, or none."""

    def find(tx: Transaction) -> list[Operation]:
        return [
            _open_operation(services, each, happened, tx) for each in dict.fromkeys(ids)
        ]

    def work(tx: Transaction) -> None:
        finding: Resolution = {"happened": happened, **act}
        for operation in find(tx):
            settle.as_found(tx, operation, finding, services.ledger.retention)

    subjects = {operation.subject for operation in services.transact(find, "read")}
    services.transact(work, "durable", *sorted(subjects))


def reconcile(services: Services, act: Act) -> dict[str, Report]:
    session = services.client_session("reconcile")
    found = services.transact(
        lambda tx: operations.unresolved(tx, services.package), "read"
    )
    return {
        operation.id: services.block_on(_confirm(session, operation, act))
        for operation in found
    }


def _open_operation(
    services: Services, operation_id: str, happened: bool, tx: Transaction
) -> Operation:
    """A write that the API only accepted can still be found not to have happened."""
    operation = operations.get(tx, printable(operation_id))
    if operation is None:
        raise services.missing(f"operation {operation_id}")
    if operation.is_settled and (happened or not _was_only_accepted(tx, operation)):
        raise OperatorError(f"{operation.id} is settled: {operation.state}.")
    if operation.is_running(tx.now):
        raise OperatorError(
            f"{operation.id} may still be running. Try again after "
            f"{time_text(operation.lease_until)}."
        )
    return operation


def _was_only_accepted(tx: Transaction, operation: Operation) -> bool:
    """Earlier releases noted a 202 only on the trail."""
    record = operation.state == "succeeded" and records.get(tx, operation.record_id)
    attempts = record.get("attempts", []) if record else []
    statuses = (attempt.get("status") for attempt in attempts)
    return operation.is_only_accepted or 202 in statuses


async def _confirm(operators: Session, operation: Operation, act: Act) -> Report:
    first = operation.first_record()
    name, principal = first.get("tool", ""), first.get("principal")
    tool = operators.shared.charter.tools.get(name)
    if tool is None or (read := tool.confirmation) is None:
        return _left("no_confirm", "Its tool has no `confirm`, so a person must look.")
    stored = confirm.stored_values(operation)
    arguments, kept = stored or Values(first["arguments"], {})
    caller = confirm.caller_of(operators, operation)
    fits = partial(callers.made_with, tool, operation, arguments)
    if stored is None:
        kept = {k: v for k, v in first.get("context", {}).items() if v != MASK}
    context = callers.context_for(operators, tool, operation.id, caller, kept, fits)
    if isinstance(context, str):
        return _left("other_caller", context)
    if stored is None and not fits(context):
        return _left("not_on_record", "The trail's copy of it is cut or masked.")
    doubt = callers.credential_doubt(operators, principal, caller, read.contract, {})
    if doubt and read.api != tool.api:
        return _left("other_caller", doubt)
    try:
        session = operators.acting_for(principal, first["scope"], context, name)
    except ConfigurationError as error:
        if doubt:
            return _left("other_caller", doubt)
        if len(operators.shared.apis) > 1:  # The other APIs can still be asked.
            return _left("read_failed", str(error))
        raise
    journal = Journal(session, name, "write")
    base_url, timeout = session.shared.base_urls[name], session.shared.timeout_of(tool)
    with phrases.speaking(session.shared.charter.phrases):
        granted = await session.authorize(tool.api, base_url, timeout)
        if isinstance(granted, dict):
            return _left("read_failed", granted["error"]["message"])
        if doubt and not callers.is_their_credential(
            caller, operation.id, granted.fingerprint
        ):
            return _left("other_caller", doubt)
        call = Call(session, tool, journal, {}, context, granted, deadline=0.0)
        journal.redact = granted.redact
        journal.keeps_messages = not tool.has_sensitive
        journal.secrets = sensitive_values(read.contract, {}, context)
        if call.subject != operation.subject:
            why = "It went to another address, or with another credential."
            return _left("other_caller", why)
        values = Values(arguments, context)
        reading = await confirm.by_reading(call, operation, values, act)
    return _report(reading, journal.record.get("lookups", []))


def _report(reading: Evidence, requests: Sequence[LookupRecord]) -> Report:
    if reading.happened:
        return {"finding": "happened", "message": "The API shows it."}
    if reading.happened is False:
        why = "The API does not show it, and has had the time to."
        return {"finding": "not_happened", "message": why}
    if reading.cause == "absent":
        why = "The API does not show it."
        if reading.proof_at is None:
            return _left(
                "absent", f"{why} Without `absent_after`, that proves nothing."
            )
        when = time_text(reading.proof_at)
        return _left("absent", f"{why} That is proof from {when}.") | {"proof_at": when}
    if reading.cause != "read_failed":
        return _left("running", "It has been sent again since the read.")
    if not requests:
        why = "The read needs a value that is not stored, such as a sensitive one."
        return _left("not_on_record", why)
    if (status := requests[-1].get("status")) is None:
        return _left("read_failed", "The read got no answer.")
    why = f"The read failed with status {status}."
    if status < 300:
        why = f"The read got status {status}, but its reply proves nothing."
    return _left("read_failed", why) | {"status": status}


def _left(cause: Cause, message: str) -> Report:
    return {"finding": "unknown", "cause": cause, "message": message}
