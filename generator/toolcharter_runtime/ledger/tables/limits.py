"""Sliding-window limits.

One principal's calls are numbered rows of `uses`, which packages of every release
share, and whose cost does not grow with the calls counted. Any other limit is a sum
over `spends`.

A quota with many spends has a tally, so that a write need not add them all up. The
tally, with the rows that it has not counted, is never less than the sum: nothing is
taken off it when a spend leaves the window or is given back. A call that fits under
it goes ahead. Any other call is judged by the exact sum, so a tally refuses nothing.
Older packages know nothing of tallies, and their rows are simply not yet counted.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from decimal import MAX_PREC, Context, Decimal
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
_UNTALLIED = "FROM toolcharter_spends WHERE quota = ? AND tallied IS NULL"
_TALLY = "FROM toolcharter_tallies WHERE id = ? AND per = ?"
_OUTSIDE = (
    f"CASE WHEN total IS NULL THEN (SELECT %(what)s {_IN_WINDOW})"
    f" ELSE (SELECT %(what)s {_UNTALLIED}) END"
)
# Asks for the tally or null, and for the sum and the number of the rows outside it.
_BOUND = (
    f"SELECT total, {_OUTSIDE % {'what': 'sum(amount)'}},"
    f" {_OUTSIDE % {'what': 'count(*)'}}"
    f" FROM (SELECT (SELECT total {_TALLY}) AS total) AS tally"
)
_MOST_UNTALLIED = 200
_TALLY_AT_ONCE = 50_000  # This keeps the first count of a huge budget within its time.
_ROUNDING = 1 + 1e-7  # The database adds binary fractions, which can come out too low.
_EXACT = Context(prec=MAX_PREC)


class Charge(NamedTuple):
    """What one call counts against one limit."""

    limit: Limit
    quota: str  # It names the limit's counter for this holder.
    # It names the limit for all holders, or is None in `uses`.
    budget: str | None = None
    holder: str = ""  # This is for people to read.
    amount: float = 1

    @property
    def query(self) -> Query:
        if self.budget is None:
            back = min(self.limit["calls"], 2**62) - 1
            return _NTH_LAST_USE, (self.quota, self.quota, back)
        window = self.quota, self.limit["per"]
        return _BOUND, (*window, self.quota, *window, self.quota, *window)

    @property
    def asks(self) -> bool:
        """Says whether a person is asked past this limit."""
        return "then" in self.limit


class OverLimit(NamedTuple):
    limit: Limit
    quota: str
    retry_after: float | None  # It is None if this amount can never fit.


def ceiling(limit: Limit) -> float:
    return limit["calls"] if "calls" in limit else limit["maximum"]


def check(
    tx: Transaction, charges: Sequence[Charge], *, is_locked: bool = True
) -> OverLimit | None:
    """Returns the limit that keeps this call waiting longest, if any.

    A transaction that holds the quotas' locks also renews their tallies.
    """
    waits = [(_wait(tx, charge, is_locked), charge) for charge in charges]
    wait, charge = max(waits, key=lambda pair: pair[0], default=(0.0, None))
    if charge is None or wait <= 0:
        return None
    return OverLimit(charge.limit, charge.quota, None if wait == math.inf else wait)


def _wait(tx: Transaction, charge: Charge, is_locked: bool) -> float:
    per, rows = charge.limit["per"], tx.rows(*charge.query)
    if charge.budget is None:  # It fits once the call that is `calls` back has left.
        return float(rows[0][0] + per - tx.now) if rows else 0.0
    ((tally, outside, number),) = rows
    bound = (tally or 0) + (outside or 0) + charge.amount
    surely_fits = bound * _ROUNDING <= ceiling(charge.limit)
    wait = 0.0 if surely_fits else _exact_wait(tx, charge)
    is_too_high = tally is not None and not surely_fits
    if is_locked and not wait and (is_too_high or number > _MOST_UNTALLIED):
        _renew_tallies(tx, charge)
    return wait


def _exact_wait(tx: Transaction, charge: Charge) -> float:
    """Returns the seconds until enough old spends have left the window."""
    per = charge.limit["per"]
    room = _EXACT.subtract(_decimal(ceiling(charge.limit)), _decimal(charge.amount))
    if room < 0:
        return math.inf
    sql = f"SELECT used, amount {_IN_WINDOW} ORDER BY used DESC"
    for used, amount in tx.rows(sql, (charge.quota, per)):
        if (room := _EXACT.subtract(room, _decimal(amount))) < 0:
            return max(float(used + per - tx.now), 0.001)
    return 0.0


def _decimal(number: float) -> Decimal:
    """Returns the number as it was written: 0.1, not the nearest binary fraction."""
    return Decimal(repr(number))


def _renew_tallies(tx: Transaction, charge: Charge) -> None:
    """Recomputes the tallies. Rows are marked first, so that none is left out."""
    quota, per = charge.quota, charge.limit["per"]
    tx.change(
        "UPDATE toolcharter_spends SET tallied = 1"
        f" WHERE quota = ? AND id IN (SELECT id {_UNTALLIED} LIMIT ?)",
        (quota, quota, _TALLY_AT_ONCE),
    )
    tx.change(
        "INSERT INTO toolcharter_tallies (id, per, total, expires)"
        f" VALUES (?, ?, 0, {NOW} + ?)"
        " ON CONFLICT (id, per) DO UPDATE SET expires = excluded.expires",
        (quota, per, per),
    )
    tx.change(
        "UPDATE toolcharter_tallies SET total = (SELECT coalesce(sum(amount), 0)"
        f" FROM toolcharter_spends WHERE quota = ? AND used > {NOW} - per)"
        " WHERE id = ?",
        (quota, quota),
    )


def count(
    tx: Transaction, charges: Sequence[Charge], use_id: str, *, is_locked: bool = True
) -> None:
    """Records the charges. Tallies grow only if the quotas' locks are held."""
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
            continue
        holder, amount = printable(charge.holder), float(charge.amount)
        tally = quota if is_locked else ""
        tx.change(
            "INSERT INTO toolcharter_spends"
            " (id, quota, budget, holder, amount, used, expires, tallied)"
            " VALUES (?, ?, ?, ?, ?, ?, ?,"
            " (SELECT 1 FROM toolcharter_tallies WHERE id = ? LIMIT 1))"
            " ON CONFLICT DO NOTHING",
            (use_id, quota, charge.budget, holder, amount, *times, tally),
        )
        sql = "UPDATE toolcharter_tallies SET total = total + ? WHERE id = ?"
        tx.change(sql, (amount, tally))


def give_back(tx: Transaction, use_id: str) -> None:
    """Stops counting a call that certainly had no effect."""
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
    """Returns each principal's count, highest first. The trail supplies the names."""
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
    """Returns each holder's exact sum, the fullest first."""
    rows = tx.rows(
        "SELECT quota, max(holder), amount, count(*) FROM toolcharter_spends"
        f" WHERE budget = ? AND used > {NOW} - ? GROUP BY quota, amount",
        (budget, per),
    )
    holders = {quota: holder for quota, holder, _, _ in rows}
    sums: defaultdict[str, Decimal] = defaultdict(Decimal)
    for quota, _, amount, times in rows:
        sums[quota] = _EXACT.fma(_decimal(amount), times, sums[quota])
    fullest = sorted(sums, key=sums.__getitem__, reverse=True)[:most]
    return [(holders[quota], float(sums[quota])) for quota in fullest]
