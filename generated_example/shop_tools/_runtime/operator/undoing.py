"""Undoing a write with the tool that its `reversible.by` names."""

from contextlib import suppress
from typing import Any

from ..ledger.database import Transaction
from ..ledger.tables import operations, records, reversals
from ..ledger.tables.reversals import Reversal
from ..pipeline import call_tool
from ..results import OperatorError, Result
from ..text import printable
from ..trail.record import Act, Undo
from .services import Services


def can_undo(services: Services, operation_id: str) -> bool:
    operation_id = printable(operation_id)
    reversal = services.transact(
        lambda tx: reversals.get(tx, operation_id, services.package), "read"
    )
    return bool(
        reversal
        and "done" not in reversal
        and reversal["tool"] in services.charter.tools
    )


def undo(services: Services, operation_id: str, act: Act) -> Result[Any]:
    operation_id = printable(operation_id)
    reversal = services.transact(lambda tx: _find(services, operation_id, tx), "read")
    if "done" in reversal:
        return {"ok": True, "data": reversal["done"], "replayed": True}
    operators, name = services.client_session("undo"), reversal["tool"]
    if operators.shared.base_urls.get(name) != reversal["base_url"]:
        raise OperatorError(
            f"{operation_id} is undone by {name} at {reversal['base_url']}, which this "
            "client does not call."
        )
    context = {**operators.context, **reversal["context"]}
    session = operators.acting_for(
        reversal["principal"], reversal["scope"], context, name
    )
    note: Undo = {"of": operation_id, **act}
    # Under one key, two operators who undo at once make one write.
    result, record = services.block_on(
        call_tool(
            session, name, reversal["arguments"], f"undo {operation_id}", undo=note
        )
    )

    def remember(tx: Transaction) -> None:
        done = record.get("result", {}).get("data")
        reversals.update(tx, operation_id, reversal | {"done": done})
        original = records.get(tx, operation_id.removeprefix("op_"))
        if original and "undone" not in original:
            original["undone"] = {"record_id": record["id"], **act}
            records.save(tx, original, services.ledger.retention)

    if result["ok"]:
        # The result stands even if this cannot be saved; the key still stops a repeat.
        with suppress(OSError):
            services.transact(remember, "durable", operation_id)
    found: Result[Any] = result
    return found


def _find(services: Services, operation_id: str, tx: Transaction) -> Reversal:
    if reversal := reversals.get(tx, operation_id, services.package):
        return reversal
    operation = operations.get(tx, operation_id)
    record = records.get(tx, operation_id.removeprefix("op_"))
    if operation is None and record is None:
        raise services.missing(f"operation {operation_id}")
    if operation and operation.state != "succeeded":
        state = "had no effect" if operation.is_settled else "is not resolved"
        raise OperatorError(f"{operation_id} {state}, so it cannot be undone.")
    tool = services.charter.tools.get(record["tool"]) if record else None
    if tool is None or tool.undone_by is None:
        raise OperatorError(f"No tool of this package undoes {operation_id}.")
    raise OperatorError(
        f"The arguments with which {tool.undone_by.name} would undo {operation_id} are "
        "not on record. They need the API's reply, a `with`, or a sensitive value."
    )
