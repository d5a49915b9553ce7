"""Undoing a write with the tool that its `reversible.by` names."""

from contextlib import suppress
from typing import Any, NamedTuple

from .. import phrases
from ..call.charter import Tool
from ..call.session import Session
from ..contract import JsonObject, apis_of
from ..ledger.database import Transaction
from ..ledger.tables import operations, records, reversals
from ..ledger.tables.operations import Operation
from ..ledger.tables.reversals import Reversal
from ..pipeline import call_tool
from ..results import ConfigurationError, OperatorError, Result, Success
from ..text import printable
from ..trail.masking import unseal
from ..trail.record import Act, TrailRecord, Undo
from ..writes import callers, settle
from ..writes.reversal import Pair, since_done
from .services import Services


class _Plan(NamedTuple):
    """All that the ledger knows about undoing one write."""

    reversal: Reversal
    operation: Operation | None  # It is pruned long before the reversal is.
    record: TrailRecord | None
    unsettled: str | None = None  # An earlier undo, whose outcome is not known.


def why_not(services: Services, operation_id: str) -> str | None:
    operation_id = printable(operation_id)
    try:
        plan = services.transact(lambda tx: _plan(services, operation_id, tx), "read")
        if "done" in plan.reversal:
            return f"{operation_id} has been undone."
        if services.session:
            _stand_in(services, services.session, operation_id, plan)
    except (OperatorError, ConfigurationError) as error:
        return str(error)
    name, caller = plan.reversal["tool"], plan.reversal.get("caller", {})
    undoer = services.charter.tools[name]
    rules = undoer.contract["idempotency"]
    may_go_on = rules["honoured"] or rules["repeatable"] or "confirm" in rules
    if plan.unsettled and not may_go_on:
        return f"An earlier undo may have happened. Resolve {plan.unsettled} first."
    if misfit := undoer.checker.check(plan.reversal["arguments"]).failure:
        return f"{name} would refuse its arguments. {misfit['error']['message']}"
    if after := undoer.contract.get("after"):
        return (
            f"{name} needs a call of {after['tool']} first, which undo does not make."
        )
    is_private = callers.had_own_credential(
        caller, undoer.api, apis_of(services.charter.contracts)
    ) or (caller.get("context", {}).keys() & undoer.context_names)
    if is_private and not services.session:
        return "It needs its caller's own credential or context, which are not stored."
    return None


def undo(services: Services, operation_id: str, act: Act) -> Result[Any]:
    operation_id = printable(operation_id)
    plan = services.transact(lambda tx: _plan(services, operation_id, tx), "read")
    reversal = plan.reversal
    if "done" in reversal:
        return _replayed(services, plan)
    session = _stand_in(services, services.client_session("undo"), operation_id, plan)
    note: Undo = {"of": operation_id, **act}
    # Under one key, two operators who undo at once make one write.
    key = f"undo {operation_id}"
    result, record = services.block_on(
        call_tool(session, reversal["tool"], reversal["arguments"], key, undo=note)
    )

    def remember(tx: Transaction) -> None:
        # The credit goes to whoever sent the write, though its reply came to another.
        first = records.get(tx, record["operation_id"].removeprefix("op_")) or record
        data = record.get("result", {}).get("data")
        settle.note_undone(tx, first, data, services.ledger.retention)

    if result["ok"]:
        # The result stands even if this cannot be saved; the key still stops a repeat.
        with suppress(OSError):
            services.transact(remember, "durable", operation_id)
    elif result["error"]["code"] == "in_progress":
        # This raises if the claim has met another's reversal.
        services.transact(lambda tx: _plan(services, operation_id, tx), "read")
    found: Result[Any] = result
    return found


def _replayed(services: Services, plan: _Plan) -> Result[Any]:
    """An undo that the API only accepted, or did in part, is not reported as done."""
    result: Success[Any] = {"ok": True, "data": plan.reversal["done"], "replayed": True}
    if undone := plan.record and plan.record.get("undone"):
        undoing_id = f"op_{undone['record_id']}"
        undoing = services.transact(lambda tx: operations.get(tx, undoing_id), "read")
        stored = undoing and undoing.result and unseal(undoing.result, [], "")
        with phrases.speaking(services.charter.phrases):
            if undoing and undoing.is_only_accepted:
                result["note"] = phrases.say("reply.accepted")
            elif stored and "note" in stored:
                result["note"] = stored["note"]
    return result


def _plan(services: Services, operation_id: str, tx: Transaction) -> _Plan:
    """Raises OperatorError if the ledger shows that the write cannot be undone."""
    reversal = reversals.get(tx, operation_id, services.package)
    operation = operations.get(tx, operation_id)
    record = records.get(tx, operation_id.removeprefix("op_"))
    if operation and operation.state != "succeeded":
        state = "had no effect" if operation.is_settled else "is not resolved"
        raise OperatorError(f"{operation_id} {state}, so it cannot be undone.")
    if reversal is None:
        raise _no_reversal(services, operation_id, operation, record)
    plan = _Plan(reversal, operation, record)
    if "done" in reversal:
        return plan
    if reversal["tool"] not in services.charter.tools:
        raise OperatorError(
            f"{operation_id} is undone by {reversal['tool']}, which this package no "
            "longer has."
        )
    undoer = services.charter.tools[reversal["tool"]]
    reversal["arguments"] = _fitted(undoer, reversal["arguments"])
    context = dict(services.session.context) if services.session else {}
    obstacle, undos = since_done(tx, operation_id, reversal, undoer, context)
    if obstacle:
        raise OperatorError(f"{operation_id} cannot be undone: {obstacle}.")
    unsettled = (each.operation_id for each in undos if not each.is_settled)
    return plan._replace(unsettled=next(unsettled, None))


def _fitted(undoer: Tool, arguments: JsonObject) -> JsonObject:
    """An API may return as 7 what it takes as "7"."""
    schemas = undoer.contract["input_schema"].get("properties", {})
    return arguments | {
        name: str(arguments[name])
        for name, schema in schemas.items()
        if type(arguments.get(name)) is int
        and isinstance(schema, dict)
        and schema.get("type") == "string"
    }


def _no_reversal(
    services: Services,
    operation_id: str,
    operation: Operation | None,
    record: TrailRecord | None,
) -> OperatorError:
    if operation is None and record is None:
        return services.missing(f"operation {operation_id}")
    tool = services.charter.tools.get(record["tool"]) if record else None
    if record is None or tool is None or tool.undone_by is None:
        return OperatorError(f"No tool of this package undoes {operation_id}.")
    if record.get("erased"):
        return OperatorError(f"{operation_id} has been erased, so it cannot be undone.")
    cause = "They need a `with`, a sensitive value, or a field that the reply lacked."
    if found := record.get("resolved"):
        if not found["happened"]:
            return OperatorError(
                f"{operation_id} had no effect, so it cannot be undone."
            )
        if Pair(tool, tool.undone_by).reads_reply:
            cause = (
                f"They come from the API's reply, which was lost before {found['by']} "
                "settled the write. Undo it at the API."
            )
    return OperatorError(
        f"The arguments with which {tool.undone_by.name} would undo {operation_id} are "
        f"not on record. {cause}"
    )


def _stand_in(
    services: Services, operators: Session, operation_id: str, plan: _Plan
) -> Session:
    """Returns a session that acts as the caller did, or raises OperatorError."""
    reversal, operation, record = plan.reversal, plan.operation, plan.record
    name, base_url = reversal["tool"], reversal["base_url"]
    undoer, caller = services.charter.tools[name], reversal.get("caller", {})
    if operators.shared.base_urls[name] != base_url:
        raise OperatorError(
            f"{operation_id} is undone by {name} at {base_url}, which this client does "
            "not call."
        )

    def fits(context: JsonObject) -> bool:
        doer = services.charter.tools.get(record["tool"]) if record else None
        if doer is None or record is None or operation is None:
            return False
        whole = record.get("context", {}) | context
        return callers.made_with(doer, operation, record["arguments"], whole)

    refusal, principal = f"{operation_id} cannot be undone here.", reversal["principal"]
    context = callers.context_for(
        operators, undoer, operation_id, caller, reversal["context"], fits
    )
    if isinstance(context, str):
        raise OperatorError(f"{refusal} {context}")
    doubt = callers.credential_doubt(
        operators, principal, caller, undoer.contract, reversal["arguments"]
    )
    try:
        session = operators.acting_for(principal, reversal["scope"], context, name)
    except ConfigurationError as error:
        if doubt:
            raise OperatorError(f"{refusal} {doubt}") from error
        raise
    if doubt:
        timeout = session.shared.timeout_of(undoer)
        granted = services.block_on(session.authorize(undoer.api, base_url, timeout))
        if isinstance(granted, dict) or not callers.is_their_credential(
            caller, operation_id, granted.fingerprint
        ):
            raise OperatorError(f"{refusal} {doubt}")
    return session
