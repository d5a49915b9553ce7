"""The life of a write: in flight, then succeeded, rejected or unknown.

Every function that changes a row runs under the lock of its subject.
"""

import json
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from ..contract import Idempotency, Limit
from ..guards.approval import Consent
from ..trail.record import TrailRecord
from ..writes.identity import Keys, wire_key_of
from . import approvals, limits
from .approvals import Approval, Petition
from .database import Transaction

State: TypeAlias = Literal["in_flight", "succeeded", "rejected", "unknown"]


class Operation(NamedTuple):
    id: str
    key: str
    exact_key: str | None
    subject: str
    intent: str
    digest: str
    package: str
    route: str
    state: State
    record_id: str  # of the call that last claimed it
    wire_key: str
    key_place: str  # the header or field that carried it
    started: float
    lease_until: float
    resend_until: float
    lifetime: float
    expires: float | None
    summary: str | None  # the first call's record, which the trail may have dropped
    result: str | None

    def is_running(self, now: float) -> bool:
        return self.state == "in_flight" and now < self.lease_until


@dataclass
class Grant:
    """Permission to send, once."""

    operation: Operation
    consent: Consent
    is_resend: bool = False


@dataclass
class Earlier:
    """An operation that answers this call, or stands in its way."""

    reason: Literal["replay", "conflict", "running", "unknown"]
    operation: Operation


@dataclass
class Write:
    """One call's wish to send."""

    keys: Keys
    rules: Idempotency
    limit: Limit | None
    lease: float
    record: TrailRecord
    # Who agreed; or the deferred approval to look for; or None until someone is asked.
    approval: Consent | Petition | None
    # Set before the commit, so that a claim with an unclear end can be released.
    grant: Grant | None = None
    abandoned: bool = False


Verdict: TypeAlias = Grant | Earlier | limits.OverLimit | Approval | Literal["ask"]

_COLUMNS = ", ".join(Operation._fields)
_SELECT = f"SELECT {_COLUMNS} FROM toolcharter_operations WHERE "
_INSERT = (
    f"INSERT INTO toolcharter_operations ({_COLUMNS})"
    f" VALUES ({', '.join('?' * len(Operation._fields))})"
)
# Few columns: there are usually no rows, and sqlite3 charges for each all the same.
_RELATED = " UNION ALL ".join(
    f"SELECT id, state FROM toolcharter_operations {test}"
    for test in (
        "WHERE key = ?",
        "WHERE key = ?",
        "WHERE exact_key = ?",
        "WHERE expires IS NULL AND subject = ? AND (intent = ? OR digest = ?)",
        "JOIN toolcharter_aliases AS alias ON id = operation_id WHERE alias.key = ?",
    )
)


def consider(tx: Transaction, write: Write) -> Verdict:
    """What a claim would get. It changes nothing, but may open an approval."""
    keys, consent = write.keys, write.approval
    states = _related(tx, write)
    if states and (earlier := _earlier(tx, write, states)):
        if earlier.reason == "unknown" and _may_resend(tx, write, earlier.operation):
            first = json.loads(earlier.operation.summary or "{}")
            consent = Consent(first.get("approved_by"), first.get("approval_id"))
            return Grant(earlier.operation, consent, is_resend=True)
        return earlier
    if write.limit and (over := limits.check(tx, keys.quota, write.limit)):
        return over
    if consent is None:
        return "ask"
    if isinstance(consent, Petition):
        approval = approvals.find_or_open(tx, keys.subject, consent)
        if approval.state != "approved":
            return approval
        consent = Consent(approval.decided_by, approval.id)
    return Grant(_new_operation(tx, write, is_first=not states), consent)


def claim(tx: Transaction, write: Write, grant: Grant) -> TrailRecord:
    """Take what `consider` granted. Returns the record to save with it."""
    write.grant = grant
    record = with_grant(write.record, grant)
    record["attempts"] = [{"delivery": "unknown"}]
    if grant.is_resend:
        tx.execute(
            "UPDATE toolcharter_operations"
            " SET state = 'in_flight', record_id = ?, lease_until = ? WHERE id = ?",
            (record["id"], tx.now + write.lease, grant.operation.id),
        )
        add_alias(tx, write.keys, grant.operation)
        return record
    tx.execute(_INSERT, grant.operation._replace(summary=json.dumps(record)))
    if write.limit:
        limits.count(tx, write.keys.quota, write.limit, grant.operation.id)
    if grant.consent.approval_id:
        approvals.use(tx, grant.consent.approval_id)
    return record


def add_alias(tx: Transaction, keys: Keys, operation: Operation) -> None:
    """If the operation turns out to have happened, these keys replay it too."""
    for key in {keys.key, keys.exact_key} - {operation.key, None}:
        tx.execute(
            "INSERT INTO toolcharter_aliases VALUES (?, ?) ON CONFLICT DO NOTHING",
            (key, operation.id),
        )


def with_grant(record: TrailRecord, grant: Grant) -> TrailRecord:
    record = record.copy()
    record["operation_id"] = grant.operation.id
    if grant.consent.by:
        record["approved_by"] = grant.consent.by
    if grant.consent.approval_id:
        record["approval_id"] = grant.consent.approval_id
    return record


def succeed(tx: Transaction, operation: Operation, result: str) -> None:
    """Record the API's yes, which outranks a lapsed lease and a person's guess."""
    tx.execute(
        "UPDATE toolcharter_operations"
        " SET state = 'succeeded', expires = ?, summary = NULL, result = ?"
        " WHERE id = ?",
        (tx.now + operation.lifetime, result, operation.id),
    )


def fail(tx: Transaction, write: Write, grant: Grant, may_have_effect: bool) -> None:
    """Record a failure, unless another call or a person has taken over."""
    current = get(tx, grant.operation.id)
    mine = current and current.record_id == write.record["id"]
    if not current or not mine or current.state != "in_flight":
        return
    # A refused resend says nothing about the first request.
    if may_have_effect or grant.is_resend:
        tx.execute(
            "UPDATE toolcharter_operations SET state = 'unknown' WHERE id = ?",
            (current.id,),
        )
    else:
        conclude(tx, current, happened=False)


def conclude(tx: Transaction, operation: Operation, *, happened: bool) -> None:
    state = "succeeded" if happened else "rejected"
    tx.execute(
        "UPDATE toolcharter_operations SET state = ?, expires = ?, summary = NULL"
        " WHERE id = ?",
        (state, tx.now + operation.lifetime, operation.id),
    )
    if not happened:
        limits.give_back(tx, operation.id)


def get(tx: Transaction, operation_id: str) -> Operation | None:
    row = tx.execute(_SELECT + "id = ?", (operation_id,)).fetchone()
    return Operation._make(row) if row else None


def unresolved(tx: Transaction, package: str) -> list[Operation]:
    rows = tx.execute(_SELECT + "expires IS NULL AND package = ?", (package,))
    found = sorted(map(Operation._make, rows.fetchall()), key=lambda row: row.id)
    return [operation for operation in found if not operation.is_running(tx.now)]


def _related(tx: Transaction, write: Write) -> dict[str, State]:
    """The state of each operation that may be this call's, by id."""
    keys = write.keys
    if write.rules["repeatable"] and not keys.from_host:
        return {}
    exact = keys.exact_key or keys.key
    hashes = keys.key, keys.exact_key, exact, keys.subject, keys.intent, keys.digest
    return dict(tx.execute(_RELATED, (*hashes, keys.key)).fetchall())


def _earlier(tx: Transaction, write: Write, states: dict[str, State]) -> Earlier | None:
    keys, repeatable = write.keys, write.rules["repeatable"]
    related = [
        row
        for operation_id, state in states.items()
        if state != "rejected"
        and (row := get(tx, operation_id))
        # Either may change in a new version of a tool. Both differ in an unrelated one.
        and (row.package == keys.package or row.route == keys.route)
        and (row.expires is None or row.expires > tx.now)
    ]
    done = [row for row in related if row.state == "succeeded"]
    for row in done:
        if row.digest == keys.digest:
            return Earlier("replay", row)
    if done:
        return Earlier("conflict", done[0])
    # A running call holds up other scopes too: it may yet end as unknown.
    for row in related:
        if row.is_running(tx.now):
            clash = row.key == keys.key and row.digest != keys.digest
            return Earlier("conflict" if clash else "running", row)
    return Earlier("unknown", related[0]) if related and not repeatable else None


def _may_resend(tx: Transaction, write: Write, operation: Operation) -> bool:
    return (
        write.rules["honoured"]
        and (operation.digest, operation.route) == (write.keys.digest, write.keys.route)
        and operation.key_place == _key_place(write.rules)
        and tx.now < operation.resend_until
        and tx.now < operation.started + write.rules["window"]
    )


def _key_place(rules: Idempotency) -> str:
    return f"{rules['location']} {rules['name']}"


def _wire_key(tx: Transaction, write: Write, is_first: bool) -> str:
    """The first key of this period that no earlier operation has used up."""
    used = set()
    if not is_first:
        sql = "SELECT wire_key FROM toolcharter_operations WHERE key = ?"
        used = {key for (key,) in tx.execute(sql, (write.keys.key,)).fetchall()}
    # A period lasts one window. So no row is pruned in the period in which it began,
    # and the next operation after a success begins in a later one.
    period = int(tx.now // write.rules["window"])
    for generation in range(len(used) + 1):
        if (
            key := wire_key_of(write.keys, write.rules, period, generation)
        ) not in used:
            break
    return key


def _new_operation(tx: Transaction, write: Write, *, is_first: bool) -> Operation:
    keys, rules = write.keys, write.rules
    window_end = tx.now + rules["window"]
    return Operation(
        id="op_" + write.record["id"],
        key=keys.key,
        exact_key=keys.exact_key,
        subject=keys.subject,
        intent=keys.intent,
        digest=keys.digest,
        package=keys.package,
        route=keys.route,
        state="in_flight",
        record_id=write.record["id"],
        wire_key=_wire_key(tx, write, is_first),
        key_place=_key_place(rules),
        started=tx.now,
        lease_until=tx.now + write.lease,
        resend_until=window_end if rules["honoured"] else 0.0,
        lifetime=rules["window"],
        expires=window_end if rules["repeatable"] else None,
        summary=None,
        result=None,
    )
