"""Settling unknown outcomes, by a person's word or by each tool's `confirm`."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from .. import phrases
from ..call.journal import Journal
from ..call.session import Session
from ..call.state import Call
from ..ledger.database import Transaction
from ..ledger.identity import keys_of
from ..ledger.tables import operations, records
from ..ledger.tables.operations import Operation
from ..results import OperatorError
from ..text import printable
from ..trail.record import Act, Resolution, TrailRecord, time_text
from ..writes import confirm, settle
from ..writes.confirm import Values
from .services import Services

Finding: TypeAlias = Literal["happened", "not_happened", "unknown"]

_FINDINGS: dict[bool | None, Finding] = {
    True: "happened",
    False: "not_happened",
    None: "unknown",
}


def unresolved(services: Services) -> list[TrailRecord]:
    def work(tx: Transaction) -> list[TrailRecord]:
        found = []
        for operation in operations.unresolved(tx, services.package):
            record = operation.first_record()
            if record.get("outcome") == "unfinished":  # only the trail may know more
                record = records.get(tx, operation.first_record_id) or record
            if record:
                found.append(
                    settle.describe_unknown(services.charter, operation, record)
                )
        return found

    return services.transact(work, "read")


def resolve(services: Services, ids: Sequence[str], happened: bool, act: Act) -> None:
    """All of them, or none."""

    def find(tx: Transaction) -> list[Operation]:
        return [_open_operation(services, each, tx) for each in dict.fromkeys(ids)]

    def work(tx: Transaction) -> None:
        finding: Resolution = {"happened": happened, **act}
        for operation in find(tx):
            settle.as_found(tx, operation, finding, services.ledger.retention)

    subjects = {operation.subject for operation in services.transact(find, "read")}
    services.transact(work, "durable", *sorted(subjects))


def reconcile(services: Services, act: Act) -> dict[str, Finding]:
    session = services.client_session("reconcile")
    found = services.transact(
        lambda tx: operations.unresolved(tx, services.package), "read"
    )
    return {
        operation.id: _FINDINGS[services.block_on(_confirm(session, operation, act))]
        for operation in found
    }


def _open_operation(
    services: Services, operation_id: str, tx: Transaction
) -> Operation:
    operation = operations.get(tx, printable(operation_id))
    if operation is None:
        raise services.missing(f"operation {operation_id}")
    if operation.is_settled:
        raise OperatorError(f"{operation.id} is settled: {operation.state}.")
    if operation.is_running(tx.now):
        raise OperatorError(
            f"{operation.id} may still be running. Try again after "
            f"{time_text(operation.lease_until)}."
        )
    return operation


async def _confirm(operators: Session, operation: Operation, act: Act) -> bool | None:
    first = operation.first_record()
    name, principal = first.get("tool", ""), first.get("principal")
    tool = operators.shared.charter.tools.get(name)
    if tool is None or tool.confirmation is None:
        return None
    # Another credential may not see the user's record, and would call it absent.
    is_theirs = operators.has_own_auth and operators.principal == principal
    if operation.read_details().get("has_own_auth") and not is_theirs:
        return None
    stored = confirm.stored_values(operation)
    values = stored or Values(first["arguments"], first.get("context", {}))
    context = {**operators.context, **values.context}
    if not context.keys() >= {*tool.needed_context}:
        return None
    session = operators.acting_for(principal, first["scope"], context, name)
    journal = Journal(session, name, "write")
    base_url, timeout = session.shared.base_urls[name], session.shared.timeout_of(tool)
    with phrases.speaking(session.shared.charter.phrases):
        granted = await session.authorize(tool.api, base_url, timeout)
        if isinstance(granted, dict):
            return None
        call = Call(session, tool, journal, {}, context, granted, deadline=0.0)
        journal.redact = granted.redact
        journal.keeps_messages = not tool.has_sensitive
        # The same API and caller; and the trail's copy, if used, is whole and unmasked.
        if call.subject != operation.subject or not (
            stored or _fits(call, operation, values)
        ):
            return None
        return await confirm.by_reading(call, operation, values, act)


def _fits(call: Call, operation: Operation, values: Values) -> bool:
    keys = keys_of(
        call.tool.contract,
        *values,
        subject=operation.subject,
        package=operation.package,
        route=operation.route,
        identity=None,
        scope=None,
        host_key=None,
    )
    return keys.digest == operation.digest
