"""What earlier calls of the same write mean for this one."""

import re
from typing import Any, Literal, NamedTuple

from ..call import outcomes
from ..call.state import Call, Identity, Next
from ..contract import Idempotency, JsonObject, Schema, key_name
from ..contract.members import all_members
from ..http.request.styles import sends_nothing
from ..ledger.database import Query, Transaction
from ..ledger.identity import Keys, digest, keys_of
from ..ledger.tables import operations
from ..ledger.tables.operations import Details, Operation
from ..results import Result
from ..trail.masking import unseal
from . import reversal

_TRIAL = re.compile("dry.?run|test.?mode|sandbox|simulat|validate.?only", re.IGNORECASE)


class Earlier(NamedTuple):
    """An operation that answers this call, or stands in its way."""

    reason: Literal["replay", "conflict", "running", "unknown", "resend"]
    operation: Operation
    may_be_reversed: bool = False
    needs_reading: bool = False  # Only a read can tell whether it was reversed.
    held_by: str | None = None  # A reversal of it, whose outcome is unknown.


async def identify(call: Call) -> Next:
    if call.identity:  # The call is being judged again, with the same arguments.
        return call
    arguments, plain = call.arguments, _plainly_spelt(call)
    twin = _keys(call, plain) if plain != arguments else None
    has_extras = "extra_inputs" in call.tool.contract
    unnamed = _keys(call, plain, unnamed=True) if has_extras else None
    return call._replace(identity=Identity(_keys(call, arguments), twin, unnamed))


def queries(call: Call) -> list[Query]:
    if call.tool.contract["idempotency"]["repeatable"] and not call.keys.from_host:
        return []
    found = [operations.related(call.keys, call.request_hash)]
    found += [operations.related(twin, None) for twin in call.twins]
    if call.tool.has_defaults:
        found.append(operations.unsettled_under(_plainest(call).in_any_scope))
    return found


def add_spellings(tx: Transaction, call: Call, operation: Operation) -> None:
    """Lets a call that is spelt in another way find this operation."""
    for twin in call.twins:
        operations.add_aliases(tx, twin, operation)
    if call.twins and call.tool.has_defaults:
        operations.add_alias(tx, _plainest(call).in_any_scope, operation.id)


def identifying_details(call: Call) -> Details:
    assert call.identity is not None
    details: Details = {}
    if twin := call.identity.twin:
        details["twin"] = twin.digest
    if unnamed := call.identity.unnamed:
        details |= {"unnamed": unnamed.digest, "extra_inputs": _extra_names(call)}
    if fixed := {k: value for k, value in _fixed_values(call).items() if value}:
        details["fixed"] = fixed
    return details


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
        and not _is_mistaken(call, row)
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
    is_doubtful = reversal.verdict_on(tx, call, row) is not None
    return Earlier("resend", row, may_be_reversed=is_doubtful)


def note_held_up(tx: Transaction, call: Call, row: Operation) -> bool:
    """Records that an unknown write blocked this call.

    Returns whether this call is the first to find that the write's worker has gone.
    """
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
    if earlier.held_by:
        return outcomes.unsettled(earlier.held_by)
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
    details = row.read_details()
    own = {keys.digest for keys in (call.keys, *call.twins)}
    if own & {row.digest, details.get("twin"), details.get("unnamed")}:
        return True
    # With expressions, two callers or two intents may share one request.
    is_plain = call.tool.enforced.keys().isdisjoint(("variables", "extra_inputs"))
    return is_plain and row.request == call.request_hash


def key_place(rules: Idempotency) -> str:
    return f"{rules['location']} {key_name(rules)}"


def resend_time(rules: Idempotency) -> float:
    return rules.get("honoured_for", rules["window"]) if rules["honoured"] else 0.0


def _standing_success(
    tx: Transaction, call: Call, rows: list[Operation]
) -> Earlier | None:
    conflict = None
    for row in reversed(rows):
        if row.state != "succeeded":
            continue
        verdict, from_host = reversal.verdict_on(tx, call, row), call.keys.from_host
        # A host's key names one attempt: its redelivery must not undo what came since.
        if verdict == "running" and not from_host:
            return Earlier("running", row)
        is_refixed = _is_refixed(call, row)
        if (verdict == "whole" or is_refixed) and not from_host:
            continue
        if is_same_call(call, row) and not is_refixed:
            if isinstance(verdict, reversal.Unsettled) and not from_host:
                return Earlier("replay", row, True, held_by=verdict.operation_id)
            needs_reading = verdict == "perhaps" and not from_host
            return Earlier("replay", row, verdict is not None, needs_reading)
        conflict = Earlier("conflict", row)
    return conflict


def _is_refixed(call: Call, row: Operation) -> bool:
    """Returns whether the overlay changed or dropped a fixed value, like `dry_run`."""
    inputs = call.tool.inputs_by_argument
    unsent = {inputs[name].get("name") for name in inputs.keys() - call.arguments}
    now = {k: v for k, v in _fixed_values(call).items() if v or k not in unsent}
    return any(
        name not in now or now[name] not in (None, value)
        for name, value in row.read_details().get("fixed", {}).items()
    )


def _fixed_values(call: Call) -> dict[str, str | None]:
    """Returns the hashes of fixed inputs, and of headers that mark a trial run."""
    headers = call.tool.contract["request"].get("headers", {})
    return call.tool.fixed_values | {
        f"header {name.lower()}": digest(value)
        for name, value in headers.items()
        if _TRIAL.search(f"{name} {value}")
    }


def _is_mistaken(call: Call, row: Operation) -> bool:
    """Returns whether a row matches only because extra inputs have been reordered."""
    if "extra_inputs" not in call.tool.contract:
        return False
    details, names = row.read_details(), _extra_names(call)
    before = details.get("extra_inputs", names)
    has_moved = any(
        old != new and (old in names or new in before)
        for old, new in zip(before, names, strict=False)
    )
    own = {keys.key for keys in (call.keys, *call.twins[:-1])}
    is_matched = row.key in own or row.intent == call.keys.intent
    return has_moved and not is_matched and row.request != call.request_hash


def _may_resend(tx: Transaction, call: Call, row: Operation) -> bool:
    keys, rules = call.keys, call.tool.contract["idempotency"]
    is_exact = row.digest == call.keys.digest and not call.tool.computes
    request = None if is_exact else call.request_hash
    return (
        is_same_call(call, row)
        and row.route == keys.route
        and request in (None, row.request)
        and row.key_place == key_place(rules)
        # Under another key of the host's, this is another write with equal arguments.
        and (not keys.from_host or row.key == keys.key)
        and tx.now < min(row.resend_until, row.started + resend_time(rules))
    )


def _plainly_spelt(call: Call) -> JsonObject:
    """Returns the arguments without those that change nothing by being there."""
    arguments, tool, inputs = call.arguments, call.tool, call.tool.inputs_by_argument
    if not all(arguments.values()):
        arguments = {
            name: value
            for name, value in arguments.items()
            if name not in inputs or not sends_nothing(inputs[name], value)
        }
    if not tool.has_defaults:
        return arguments
    # A PATCH or `keep` leaves alone what is left out, so a body's default is a change.
    is_patch = tool.contract["request"]["method"] == "PATCH" or "keep" in tool.contract
    plain: JsonObject = _without_defaults(arguments, tool.contract["input_schema"])
    return plain | {
        name: value
        for name, value in arguments.items()
        if name not in inputs or (is_patch and inputs[name]["location"] == "body")
    }


def _without_defaults(value: Any, schema: Schema) -> Any:
    if isinstance(value, list):
        return [_without_defaults(item, schema.get("items") or {}) for item in value]
    if not isinstance(value, dict) or not isinstance(schema, dict):
        return value
    kept = {}
    for name, member in value.items():
        described = schema.get("properties", {}).get(name)
        if not isinstance(described, dict):
            kept[name] = member
        elif "default" not in described or digest(described["default"]) != digest(
            member
        ):
            plain = _without_defaults(member, described)
            if plain != {} or member == {}:
                kept[name] = plain
    return kept


def _plainest(call: Call) -> Keys:
    return (call.twins or [call.keys])[-1]


def _extra_names(call: Call) -> list[str]:
    return [extra["argument"] for extra in call.tool.contract.get("extra_inputs", ())]


def _keys(call: Call, arguments: JsonObject, *, unnamed: bool = False) -> Keys:
    context = call.context
    if observed := call.tool.observed_context:
        context = {key: value for key, value in context.items() if key not in observed}
    return keys_of(
        call.tool.contract,
        arguments,
        context,
        subject=call.subject,
        package=call.session.package,
        route=call.tool.route,
        identity=call.tool.identity,
        scope=call.session.scope,
        host_key=call.host_key,
        unnamed=unnamed,
    )
