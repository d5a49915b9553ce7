"""The overlay's `lock`: leases that outlast a transaction, but not a dead worker."""

from ..database import NOW, Query, Transaction

_TAKE = (
    "INSERT INTO toolcharter_locks (id, holder, expires)"
    f" VALUES (?, ?, {NOW} + ?) ON CONFLICT (id) DO UPDATE"
    " SET holder = excluded.holder, expires = excluded.expires"
    f" WHERE toolcharter_locks.expires <= {NOW}"
    " OR toolcharter_locks.holder = excluded.holder"
)
_KEEP = f"UPDATE toolcharter_locks SET expires = {NOW} + ? WHERE id = ? AND holder = ?"
_UNSETTLED = (
    "SELECT id FROM toolcharter_operations WHERE expires IS NULL AND lock_id = ?"
    f" AND id <> ? AND (state = 'unknown' OR lease_until <= {NOW})"
)


def take(tx: Transaction, lock: str, holder: str, seconds: float) -> bool:
    """Tries to take the lock, commits, and returns whether this holder has it."""
    tx.change(_TAKE, (lock, holder, seconds))
    return tx.commit() > 0


def take_if_settled(
    tx: Transaction, lock: str, holder: str, seconds: float, apart_from: str
) -> bool:
    """Does as `take`, but leaves the lock free while `unsettled` finds a write."""
    # The row is taken first, so that the check sees all that its last holder saved.
    tx.change(_TAKE, (lock, holder, 0))
    sql = f"{_KEEP} AND NOT EXISTS ({_UNSETTLED})"
    tx.change(sql, (seconds, lock, holder, lock, apart_from))
    return tx.commit() > 0


def held_by(lock: str, holder: str) -> Query:
    return (
        "SELECT expires FROM toolcharter_locks WHERE id = ? AND holder = ?",
        (lock, holder),
    )


def is_held(tx: Transaction, lock: str, holder: str) -> bool:
    """Returns whether the holder has the lock for over a second, enough to commit."""
    return any(until > tx.now + 1 for (until,) in tx.rows(*held_by(lock, holder)))


def unsettled(lock: str, apart_from: str) -> Query:
    """Asks for the other writes under this lock whose outcome nobody knows."""
    return f"{_UNSETTLED} ORDER BY id", (lock, apart_from)


def keep(tx: Transaction, lock: str, holder: str, seconds: float) -> None:
    """Makes the lock expire this many seconds from now."""
    tx.change(_KEEP, (seconds, lock, holder))


def release(tx: Transaction, lock: str, holder: str) -> None:
    sql = "DELETE FROM toolcharter_locks WHERE id = ? AND holder = ?"
    tx.change(sql, (lock, holder))
