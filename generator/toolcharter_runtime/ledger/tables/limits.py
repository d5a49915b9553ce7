"""Sliding-window limits.

One principal's calls are numbered rows of `uses`, which packages of every release
share, and whose cost does not grow with the calls counted. Any other limit is a sum
over `spends`.
"""

from collections.abc import Sequence
from typing import NamedTuple

from ...contract import Limit
from ...text import printable
from ..database import NOW, Query, Transaction

_LAST = "(SELECT max(serial) FROM toolcharter_uses WHERE quota = ?)"
_NTH_LAST_USE = (
    f"SELECT used FROM toolcharter_uses WHERE quota = ? AND serial <= {_LAST} - ?"
    " ORDER BY serial DESC LIMIT 1"
)
_IN_WINDOW = f"FROM toolcharter_spends WHERE quota = ? AND used > {NOW} - ?"
_DIGITS = 6  # so that 0.1 and 0.2 fit a maximum of 0.3


class Charge(NamedTuple):
    """What one call counts against one limit."""

    limit: Limit
    quota: str  # the limit's counter for this holder
    budget: str | None = None  # the limit, for every holder; None in `uses`
    holder: str = ""  # for people to read
    amount: float = 1

    @property
    def query(self) -> Query:
        if self.budget is None:
            back = min(self.limit["calls"], 2**62) - 1
            return _NTH_LAST_USE, (self.quota, self.quota, back)
        return f"SELECT sum(amount) {_IN_WINDOW}", (self.quota, self.limit["per"])


class OverLimit(NamedTuple):
    limit: Limit
    retry_after: float | None  # None: this amount never fits


def ceiling(limit: Limit) -> float:
    return limit["calls"] if "calls" in limit else limit["maximum"]


def check(tx: Transaction, charges: Sequence[Charge]) -> OverLimit | None:
    """The limit that keeps this call waiting longest, if any."""
    waits = [(_wait(tx, charge), charge.limit) for charge in charges]
    wait, limit = max(waits, key=lambda pair: pair[0], default=(0.0, None))
    if limit is None or wait <= 0:
        return None
    return OverLimit(limit, None if wait == float("inf") else wait)


def _wait(tx: Transaction, charge: Charge) -> float:
    per, rows = charge.limit["per"], tx.rows(*charge.query)
    if charge.budget is None:  # it fits once the call that is `calls` back has left
        return float(rows[0][0] + per - tx.now) if rows else 0.0
    excess = (rows[0][0] or 0) + charge.amount - ceiling(charge.limit)
    if round(excess, _DIGITS) <= 0:
        return 0.0
    sql = f"SELECT used, amount {_IN_WINDOW} ORDER BY used"
    for used, amount in tx.rows(sql, (charge.quota, per)):
        excess -= amount
        if round(excess, _DIGITS) <= 0:
            return max(float(used + per - tx.now), 0.001)
    return float("inf") if charge.amount > ceiling(charge.limit) else 0.001


def count(tx: Transaction, charges: Sequence[Charge], use_id: str) -> None:
    # Limits that differ only in their window share one row.
    longest = {c.quota: c for c in sorted(charges, key=lambda c: c.limit["per"])}
    for quota, charge in longest.items():
        times = tx.now, tx.now + charge.limit["per"]
        if charge.budget is None:
            tx.change(
                "INSERT INTO toolcharter_uses (id, quota, serial, used, expires)"
                f" VALUES (?, ?, coalesce({_LAST}, 0) + 1, ?, ?)"
                " ON CONFLICT DO NOTHING",
                (use_id, quota, quota, *times),
            )
        else:
            holder = printable(charge.holder)
            tx.change(
                "INSERT INTO toolcharter_spends"
                " (id, quota, budget, holder, amount, used, expires)"
                " VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
                (use_id, quota, charge.budget, holder, float(charge.amount), *times),
            )


def give_back(tx: Transaction, use_id: str) -> None:
    """Stop counting a call that certainly had no effect."""
    sql = "SELECT quota, serial FROM toolcharter_uses WHERE id = ?"
    for row in tx.rows(sql, (use_id,)):
        tx.change("DELETE FROM toolcharter_uses WHERE id = ?", (use_id,))
        tx.change(
            "UPDATE toolcharter_uses SET serial = serial - 1"
            " WHERE quota = ? AND serial > ?",
            row,
        )
    tx.change("DELETE FROM toolcharter_spends WHERE id = ?", (use_id,))


def calls_used(
    tx: Transaction, package: str, tool: str, per: float, most: int
) -> list[tuple[str | None, float]]:
    """By principal, the fullest first. Only the trail knows whose a quota is."""
    return tx.rows(
        "SELECT principal, calls FROM (SELECT max(id) AS last, count(*) AS calls"
        f" FROM toolcharter_uses WHERE used > {NOW} - ? GROUP BY quota) AS quotas"
        " JOIN toolcharter_trail ON id = replace(last, 'op_', '')"
        " WHERE package = ? AND tool = ? ORDER BY calls DESC LIMIT ?",
        (per, package, tool, most),
    )


def spent(
    tx: Transaction, budget: str, per: float, most: int
) -> list[tuple[str | None, float]]:
    """By holder, the fullest first."""
    return tx.rows(
        "SELECT max(holder), sum(amount) AS total FROM toolcharter_spends"
        f" WHERE budget = ? AND used > {NOW} - ? GROUP BY quota"
        " ORDER BY total DESC LIMIT ?",
        (budget, per, most),
    )
