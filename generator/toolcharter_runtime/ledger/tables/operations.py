"""The rows of writes: in flight, then succeeded, rejected or unknown.

Whatever changes a row holds the lock of its subject. The one exception is a worker
whose lease is still running, since nobody else may touch its row.
"""

import json
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, TypeAlias, TypedDict

from ...contract import JsonObject
from ...trail.record import TrailRecord, record_text
from ..database import NOW, Query, Transaction
from ..identity import Keys
from .reversals import Caller, Reversal
from .touched import Baseline

State: TypeAlias = Literal["in_flight", "succeeded", "rejected", "unknown"]


class Details(TypedDict, total=False):
    """What later calls and people need of a write. It holds no sensitive value."""

    is_accepted: bool  # The API answered 202, so the work may yet have failed.
    computed: dict[str, Any]  # These make a resend the same request.
    arguments: JsonObject  # `confirm` needs these three.
    context: JsonObject
    has_own_auth: bool
    caller: Caller
    watches: list[str]  # The targets on which a later write makes its result stale.
    watch: Baseline
    is_reversed: bool  # A read has shown that it no longer stands.
    twin: str  # The digest of its arguments without those that change nothing.
    unnamed: str  # The digest with its extra inputs by position, as listed below.
    extra_inputs: list[str]
    fixed: dict[str, str]  # The hash of each value that the overlay fixed.
    reversal: Reversal
    request: JsonObject  # It is stored once the outcome is unknown.


# These tell a repeat from a new write, so a success keeps them.
LASTING_DETAILS = (
    *("watches", "watch", "is_reversed", "is_accepted"),
    *("twin", "unnamed", "extra_inputs", "fixed"),
)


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
    record_id: str  # This call claimed it last.
    wire_key: str
    key_place: str  # This header or field carried the key.
    started: float
    lease_until: float
    resend_until: float
    lifetime: float
    expires: float | None
    summary: str | None  # It copies the first call's record, which the trail may drop.
    result: str | None
    request: str | None  # The first release leaves these two empty.
    details: str | None
    lock_id: str | None = None

    def is_running(self, now: float) -> bool:
        return self.state == "in_flight" and now < self.lease_until

    @property
    def is_settled(self) -> bool:
        return self.state in ("succeeded", "rejected")

    @property
    def is_only_accepted(self) -> bool:
        return self.state == "succeeded" and "is_accepted" in self.read_details()

    @property
    def first_record_id(self) -> str:
        return self.id.removeprefix("op_")

    def first_record(self) -> TrailRecord:
        record: TrailRecord = json.loads(self.summary or "{}")
        return record

    def read_details(self) -> Details:
        details: Details = json.loads(self.details or "{}")
        return details


_COLUMNS = ", ".join(Operation._fields)
_SELECT = f"SELECT {_COLUMNS} FROM toolcharter_operations WHERE "
_INSERT = (
    f"INSERT INTO toolcharter_operations ({_COLUMNS})"
    f" VALUES ({', '.join('?' * len(Operation._fields))})"
)
# This selects few columns, since sqlite3 pays for each even when there are no rows.
_RELATED = (
    "SELECT id, 1 FROM toolcharter_operations WHERE key = ?"
    " UNION ALL SELECT id, 1 FROM toolcharter_operations WHERE key = ?"
    " UNION ALL SELECT id, 1 FROM toolcharter_operations WHERE exact_key = ?"
    " UNION ALL SELECT id, 0 FROM toolcharter_operations WHERE expires IS NULL"
    " AND subject = ? AND (intent = ? OR digest = ? OR request = ?)"
    " UNION ALL SELECT operation_id, 1 FROM toolcharter_aliases WHERE key = ?"
)
# This ends half a second early, so that the change commits before anyone takes over.
_IS_LEASED = (
    f"id = ? AND record_id = ? AND state = 'in_flight' AND lease_until > {NOW} + 0.5"
)
_END_RECORD = (
    "UPDATE toolcharter_trail SET outcome = ?, record = ? WHERE id = ?"
    f" AND EXISTS (SELECT 1 FROM toolcharter_operations WHERE {_IS_LEASED})"
)
_SUCCEED = (
    "UPDATE toolcharter_operations SET state = 'succeeded', summary = NULL,"
    f" expires = {NOW} + lifetime, result = ?, details = ? WHERE "
)
_SUCCEED_IF_LEASED = _SUCCEED + _IS_LEASED


def related(keys: Keys, request: str | None) -> Query:
    """Asks for each operation that may be this call's, and whether a key found it."""
    exact = keys.exact_key or keys.key
    hashes = keys.key, keys.exact_key, exact, keys.subject, keys.intent, keys.digest
    return _RELATED, (*hashes, request, keys.key)


def unsettled_under(alias: str) -> Query:
    """Asks as `related` does, for an alias that counts only while it is unsettled."""
    sql = (
        "SELECT id, 0 FROM toolcharter_aliases AS a JOIN toolcharter_operations"
        " ON id = operation_id WHERE a.key = ? AND expires IS NULL"
    )
    return sql, (alias,)


def get(tx: Transaction, operation_id: str) -> Operation | None:
    return next(iter(get_all(tx, [operation_id])), None)


def get_all(tx: Transaction, ids: Iterable[str]) -> list[Operation]:
    """Returns the operations with these ids, oldest first."""
    if not (wanted := tuple(ids)):
        return []
    rows = tx.rows(_SELECT + f"id IN ({', '.join('?' * len(wanted))})", wanted)
    return sorted(map(Operation._make, rows), key=lambda row: (row.started, row.id))


def claimed_by(tx: Transaction, subject: str, record_id: str) -> Operation | None:
    rows = tx.rows(
        _SELECT + "id = ? UNION ALL " + _SELECT + "expires IS NULL AND subject = ?"
        " AND record_id = ?",
        (f"op_{record_id}", subject, record_id),
    )
    return Operation._make(rows[0]) if rows else None


def unresolved(tx: Transaction, package: str) -> list[Operation]:
    rows = tx.rows(_SELECT + "expires IS NULL AND package = ?", (package,))
    found = sorted(map(Operation._make, rows), key=lambda row: row.id)
    return [operation for operation in found if not operation.is_running(tx.now)]


def insert(tx: Transaction, operation: Operation) -> None:
    tx.change(_INSERT, operation)


def lease_again(tx: Transaction, operation: Operation) -> None:
    tx.change(
        "UPDATE toolcharter_operations"
        " SET state = 'in_flight', record_id = ?, lease_until = ? WHERE id = ?",
        (operation.record_id, operation.lease_until, operation.id),
    )


def add_aliases(tx: Transaction, keys: Keys, operation: Operation) -> None:
    """Links these keys to the operation, so they replay it if it did happen."""
    for key in {keys.key, keys.exact_key} - {operation.key, None}:
        add_alias(tx, str(key), operation.id)


def add_alias(tx: Transaction, alias: str, operation_id: str) -> None:
    tx.change(
        "INSERT INTO toolcharter_aliases (key, operation_id) VALUES (?, ?)"
        " ON CONFLICT DO NOTHING",
        (alias, operation_id),
    )


def save_details(tx: Transaction, operation_id: str, details: Details) -> None:
    sql = "UPDATE toolcharter_operations SET details = ? WHERE id = ?"
    tx.change(sql, (details_text(details), operation_id))


def succeed_if_leased(
    tx: Transaction,
    operation: Operation,
    record: TrailRecord,
    result: str | None,
    details: Details,
) -> bool:
    """Commits a success and its record, or returns False if the lease has ended."""
    mine = operation.id, operation.record_id
    tx.change(
        _END_RECORD, (record["outcome"], record_text(record), record["id"], *mine)
    )
    tx.change(_SUCCEED_IF_LEASED, (result, details_text(details), *mine))
    return tx.commit() > 0


def succeed(
    tx: Transaction, operation_id: str, result: str | None, details: Details
) -> None:
    tx.change(_SUCCEED + "id = ?", (result, details_text(details), operation_id))


def reject(tx: Transaction, operation_id: str) -> None:
    tx.change(
        "UPDATE toolcharter_operations SET state = 'rejected', summary = NULL,"
        f" details = NULL, expires = {NOW} + lifetime WHERE id = ?",
        (operation_id,),
    )


def leave_unknown(tx: Transaction, operation: Operation) -> None:
    """Marks the operation unknown. Its lease then says when its last request ended."""
    ended = min(operation.lease_until, tx.now)
    tx.change(
        "UPDATE toolcharter_operations SET state = 'unknown',"
        " summary = ?, details = ?, lease_until = ? WHERE id = ?",
        (operation.summary, operation.details, ended, operation.id),
    )


def details_text(details: Details) -> str | None:
    return json.dumps(details) if details else None


def wire_keys(tx: Transaction, key: str) -> set[str]:
    sql = "SELECT wire_key FROM toolcharter_operations WHERE key = ?"
    return {wire_key for (wire_key,) in tx.rows(sql, (key,))}
