"""An operation's end in the ledger, whoever found it out."""

from typing import cast

from ..ledger import limits, marks, operations, prepared, records, reversals
from ..ledger.database import Transaction
from ..ledger.operations import Details, Operation
from ..trail.record import Resolution

_LASTING = ("watches", "twin")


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
    """All that the claim took is given back, but for its approval."""
    limits.give_back(tx, operation.id)
    prepared.give_back(tx, operation.id)
    marks.remove(tx, operation.id)
    operations.reject(tx, operation.id)


def as_found(
    tx: Transaction, operation: Operation, finding: Resolution, retention: float
) -> None:
    """Settle an unknown outcome, and say so on the records of its calls."""
    first = operation.first_record()
    for record_id in {operation.first_record_id, operation.record_id}:
        record = records.get(tx, record_id)
        if record := record or (first if first.get("id") == record_id else None):
            record["resolved"] = finding
            records.save(tx, record, retention)
    if finding["happened"]:
        as_done(tx, operation, None, operation.read_details(), retention)
    else:
        as_not_done(tx, operation)


def keep_reversal(
    tx: Transaction, operation: Operation, details: Details, retention: float
) -> None:
    if reversal := details.get("reversal"):
        keep = max(retention, operation.lifetime)
        reversals.add(tx, operation.id, operation.package, reversal, keep)


def lasting(details: Details) -> Details:
    """What a success still needs."""
    kept = {key: value for key, value in details.items() if key in _LASTING}
    return cast(Details, kept)
