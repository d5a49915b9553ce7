"""What earlier calls of the same write mean for this one."""

from typing import Any, Literal, NamedTuple

from ..call import outcomes
from ..call.state import Call, Identity, Next
from ..contract import Idempotency, JsonObject
from ..contract.members import all_members
from ..http.request.styles import sends_nothing
from ..ledger.database import Query, Transaction
from ..ledger.identity import Keys, keys_of
from ..ledger.tables import operations, touched
from ..ledger.tables.operations import Operation
from ..results import Result
from ..trail.masking import unseal
from . import reversal


class Earlier(NamedTuple):
    """An operation that answers this call, or stands in its way."""

    reason: Literal["replay", "conflict", "running", "unknown", "resend"]
    operation: Operation
    may_be_reversed: bool = False


async def identify(call: Call) -> Next:
    arguments, inputs = call.arguments, call.tool.inputs_by_argument
    twin = None
    if not all(arguments.values()):
        sent = {
            name: value
            for name, value in arguments.items()
            if name not in inputs or not sends_nothing(inputs[name], value)
        }
        twin = _keys(call, sent) if len(sent) < len(arguments) else None
    return call._replace(identity=Identity(_keys(call, arguments), twin))


def queries(call: Call) -> list[Query]:
    if call.tool.contract["idempotency"]["repeatable"] and not call.keys.from_host:
        return []
    found = [operations.related(call.keys, call.request_hash)]
    return [*found, operations.related(call.twin, None)] if call.twin else found


def related(tx: Transaction, asked: list[Query]) -> list[Operation]:
    found = [row for query in asked for row in tx.rows(*query)]
    if not found:
        return []
    own = {operation_id for operation_id, by_key in found if by_key}
    rows = operations.get_all(tx, {operation_id for operation_id, _ in found})
    # Another scope's or key's write may have ended between the two queries.
    return [row for row in rows if row.id in own or not row.is_settled]


def judge(tx: Transaction, call: Call, rows: list[Operation]) -> Earlier | None:
    keys, rules = call.keys, call.tool.contract["idempotency"]
    rows = [
        row
        for row in rows
        if row.state != "rejected"
        # Either may change in a new version of a tool. Both differ in an unrelated one.
        and (row.package == keys.package or row.route == keys.route)
        and (row.expires is None or row.expires > tx.now)
    ]
    if done := _standing_success(tx, call, rows):
        return done
    unsettled = [row for row in rows if not row.is_settled]
    # A running call holds up other scopes too: it may yet end as unknown.
    for row in unsettled:
        if row.is_running(tx.now):
            clash = row.key == keys.key and not is_same_call(call, row)
            return Earlier("conflict" if clash else "running", row)
    if not unsettled or rules["repeatable"]:
        return None
    row = unsettled[0]
    if not _may_resend(tx, call, row):
        return Earlier("unknown", row)
    return Earlier("resend", row, may_be_reversed=bool(_reversal_of(tx, call, row)))


def note_held_up(tx: Transaction, call: Call, row: Operation) -> bool:
    """Returns whether this call is the first to find that its worker has gone."""
    # A host's new key says that this is no retry.
    is_retry = row.intent == call.keys.intent or is_same_call(call, row)
    if is_retry and not call.keys.from_host:
        operations.add_aliases(tx, call.keys, row)
    if row.state == "in_flight":
        operations.leave_unknown(tx, row)
    return row.state == "in_flight"


def answer(call: Call, earlier: Earlier) -> Result[Any]:
    operation, rules = earlier.operation, call.tool.contract["idempotency"]
    call.journal.record["operation_id"] = operation.id
    if earlier.reason == "conflict":
        return outcomes.conflict(operation, rules, call.keys.from_host)
    if earlier.reason == "running":
        return outcomes.in_progress(operation)
    if earlier.reason != "replay":
        return outcomes.still_unknown(operation, rules)
    members = all_members(call.tool.contract["request"]["inputs"])
    fixed = [member["fixed"] for member in members if "fixed" in member]
    values = [call.arguments, call.context, fixed]
    stored = operation.result and unseal(operation.result, values, operation.wire_key)
    reversed_since = earlier.may_be_reversed
    return outcomes.replay(operation, stored or None, may_be_reversed=reversed_since)


def is_same_call(call: Call, row: Operation) -> bool:
    own = (call.keys.digest, call.twin.digest) if call.twin else (call.keys.digest,)
    if row.digest in own or row.read_details().get("twin") in own:
        return True
    # With expressions, two callers or two intents may share one request.
    is_plain = "variables" not in call.tool.contract
    return is_plain and row.request == call.request_hash


def key_place(rules: Idempotency) -> str:
    return f"{rules['location']} {rules['name']}"


def resend_time(rules: Idempotency) -> float:
    return rules.get("honoured_for", rules["window"]) if rules["honoured"] else 0.0


def _standing_success(
    tx: Transaction, call: Call, rows: list[Operation]
) -> Earlier | None:
    conflict = None
    for row in reversed(rows):
        if row.state != "succeeded":
            continue
        reversed_by = _reversal_of(tx, call, row)
        # A host's key names one attempt: its redelivery must not undo what came since.
        if reversed_by and not call.keys.from_host:
            if reversed_by == "running":
                return Earlier("running", row)
        elif is_same_call(call, row):
            return Earlier("replay", row, may_be_reversed=reversed_by is not None)
        else:
            conflict = Earlier("conflict", row)
    return conflict


def _reversal_of(tx: Transaction, call: Call, row: Operation) -> str | None:
    request = row.request or call.request_hash
    return touched.reversal_of(tx, row, request, reversal.watched_by(call, row))


def _may_resend(tx: Transaction, call: Call, row: Operation) -> bool:
    keys, rules = call.keys, call.tool.contract["idempotency"]
    request = call.request_hash if call.tool.computes else None
    return (
        is_same_call(call, row)
        and row.route == keys.route
        and request in (None, row.request)
        and row.key_place == key_place(rules)
        # Under another key of the host's, this is another write with equal arguments.
        and (not keys.from_host or row.key == keys.key)
        and tx.now < min(row.resend_until, row.started + resend_time(rules))
    )


def _keys(call: Call, arguments: JsonObject) -> Keys:
    return keys_of(
        call.tool.contract,
        arguments,
        call.context,
        subject=call.subject,
        package=call.session.package,
        route=call.tool.route,
        identity=call.tool.identity,
        scope=call.session.scope,
        host_key=call.host_key,
    )
