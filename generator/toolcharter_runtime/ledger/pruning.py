"""The removal of expired rows, a few at a time."""

from .database import NOW, Transaction
from .tables import trail_index

_EXPIRING = (
    *("operations", "uses", "approvals", "trail"),
    *("spends", "locks", "prepared", "marks", "reversals"),
    *("questions", "tallies"),
)
# This maps a table to its child table, and to the child's column for the parent's id.
_DEPENDENT = {
    "operations": ("aliases", "operation_id"),
    "approvals": ("approval_notes", "id"),
}


def prune(tx: Transaction, at_most: int) -> None:
    for table in _EXPIRING:
        expired = (
            f"(SELECT id FROM toolcharter_{table} WHERE expires <= {NOW}"
            " ORDER BY expires LIMIT ?)"
        )
        if table in _DEPENDENT:
            child, parent = _DEPENDENT[table]
            sql = f"DELETE FROM toolcharter_{child} WHERE {parent} IN {expired}"
            tx.change(sql, (at_most,))
        # The outer test spares a row that another transaction has just renewed. Its
        # "+" stops the planner from scanning every expired row.
        tx.change(
            f"DELETE FROM toolcharter_{table}"
            f" WHERE +expires <= {NOW} AND id IN {expired}",
            (at_most,),
        )
    trail_index.prune(tx)
