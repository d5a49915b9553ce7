"""The removal of expired rows, a few at a time."""

from .database import NOW, Transaction

_EXPIRING = (
    *("operations", "uses", "approvals", "trail"),
    *("spends", "locks", "prepared", "marks", "reversals"),
)
# Packages of the first release prune a parent and know nothing of its notes.
_DEPENDENT = {
    "aliases": "operations AS parent WHERE parent.id = operation_id",
    "approval_notes": "approvals AS parent"
    " WHERE parent.id = toolcharter_approval_notes.id",
}


def prune(tx: Transaction, at_most: int) -> None:
    for table in _EXPIRING:
        # The outer test spares a row that another transaction has just renewed. Its
        # "+" stops the planner from scanning every expired row.
        tx.change(
            f"DELETE FROM toolcharter_{table} WHERE +expires <= {NOW} AND id IN ("
            f"SELECT id FROM toolcharter_{table} WHERE expires <= {NOW}"
            " ORDER BY expires LIMIT ?)",
            (at_most,),
        )
    for table, parent in _DEPENDENT.items():
        tx.change(
            f"DELETE FROM toolcharter_{table}"
            f" WHERE NOT EXISTS (SELECT 1 FROM toolcharter_{parent})"
        )
