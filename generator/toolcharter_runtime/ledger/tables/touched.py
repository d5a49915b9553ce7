"""What each write touched, so that a result that it may have reversed goes stale."""

from collections.abc import Iterable, Sequence
from typing import Literal

from ..database import NOW, Transaction
from .operations import Operation

_LONGEST_FLIGHT = 3600.0


def add(
    tx: Transaction, operation: Operation, marks: Iterable[str], lifetime: float
) -> None:
    for mark in marks:
        tx.change(
            "INSERT INTO toolcharter_marks (id, mark, request, started, expires)"
            f" VALUES (?, ?, ?, ?, {NOW} + ?) ON CONFLICT DO NOTHING",
            (operation.id, mark, operation.request, operation.started, lifetime),
        )


def renew(tx: Transaction, operation_id: str) -> None:
    """A resend may be the request that takes effect."""
    sql = f"UPDATE toolcharter_marks SET started = {NOW} WHERE id = ?"
    tx.change(sql, (operation_id,))


def remove(tx: Transaction, operation_id: str) -> None:
    tx.change("DELETE FROM toolcharter_marks WHERE id = ?", (operation_id,))


def reversal_of(
    tx: Transaction, done: Operation, request: str | None, marks: Sequence[str]
) -> Literal["running", "over"] | None:
    """Whether another request with one of these marks may have landed after `done`."""
    if not marks:
        return None
    # The operation's own row is the better witness, but it may have been pruned.
    rows = tx.rows(
        "SELECT coalesce(o.started, m.started), state, lease_until,"
        " CASE WHEN result IS NOT NULL THEN o.expires - lifetime ELSE lease_until END"
        " FROM toolcharter_marks AS m"
        " LEFT JOIN toolcharter_operations AS o ON o.id = m.id"
        f" WHERE mark IN ({', '.join('?' * len(marks))}) AND m.started > ?"
        " AND m.id <> ? AND m.request <> ?",
        (*marks, done.started - _LONGEST_FLIGHT, done.id, request or ""),
    )
    found: Literal["running"] | None = None
    for started, state, lease_until, ended in rows:
        if state == "in_flight" and tx.now < lease_until:
            found = "running"
        elif state != "rejected" and max(started, ended or 0) > done.started:
            return "over"
    return found
