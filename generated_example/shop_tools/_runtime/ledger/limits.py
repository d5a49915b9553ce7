"""Sliding-window limits, at a cost that does not grow with the calls counted."""

from dataclasses import dataclass

from ..contract import Limit
from .database import Transaction

_LAST = "(SELECT max(serial) FROM toolcharter_uses WHERE quota = ?)"


@dataclass
class OverLimit:
    limit: Limit
    retry_after: float


def check(tx: Transaction, quota: str, limit: Limit) -> OverLimit | None:
    """A call fits once the one that is `calls` back has left the window."""
    row = tx.execute(
        f"SELECT used FROM toolcharter_uses WHERE quota = ? AND serial <= {_LAST} - ?"
        " ORDER BY serial DESC LIMIT 1",
        (quota, quota, min(limit["calls"], 2**62) - 1),
    ).fetchone()
    if row is None or (wait := row[0] + limit["per"] - tx.now) <= 0:
        return None
    return OverLimit(limit, wait)


def count(tx: Transaction, quota: str, limit: Limit, use_id: str) -> None:
    tx.execute(
        f"INSERT INTO toolcharter_uses VALUES (?, ?, coalesce({_LAST}, 0) + 1, ?, ?)",
        (use_id, quota, quota, tx.now, tx.now + limit["per"]),
    )


def give_back(tx: Transaction, use_id: str) -> None:
    """Stop counting a call that certainly had no effect."""
    row = tx.execute(
        "SELECT quota, serial FROM toolcharter_uses WHERE id = ?", (use_id,)
    ).fetchone()
    if row is not None:
        tx.execute("DELETE FROM toolcharter_uses WHERE id = ?", (use_id,))
        tx.execute(
            "UPDATE toolcharter_uses SET serial = serial - 1"
            " WHERE quota = ? AND serial > ?",
            row,
        )
