"""The overlay's `lock`: leases that outlast a transaction, but not a dead worker."""

from ..database import NOW, Query, Transaction


def take(tx: Transaction, lock: str, holder: str, seconds: float) -> bool:
    """Commits, and says whether the lock is now this holder's."""
    tx.change(
        "INSERT INTO toolcharter_locks (id, holder, expires)"
        f" VALUES (?, ?, {NOW} + ?) ON CONFLICT (id) DO UPDATE"
        " SET holder = excluded.holder, expires = excluded.expires"
        f" WHERE toolcharter_locks.expires <= {NOW}"
        " OR toolcharter_locks.holder = excluded.holder",
        (lock, holder, seconds),
    )
    return tx.commit() > 0


def held_by(lock: str, holder: str) -> Query:
    return (
        "SELECT expires FROM toolcharter_locks WHERE id = ? AND holder = ?",
        (lock, holder),
    )


def is_held(tx: Transaction, lock: str, holder: str) -> bool:
    """With under a second left, it could be taken over before this commits."""
    return any(until > tx.now + 1 for (until,) in tx.rows(*held_by(lock, holder)))


def unsettled(lock: str) -> Query:
    """Asks for the writes under this lock whose outcome nobody knows."""
    sql = (
        "SELECT id FROM toolcharter_operations WHERE expires IS NULL AND lock_id = ?"
        f" AND (state = 'unknown' OR lease_until <= {NOW}) ORDER BY id"
    )
    return sql, (lock,)


def keep(tx: Transaction, lock: str, holder: str, seconds: float) -> None:
    """Hold it for this much longer, and no more."""
    tx.change(
        f"UPDATE toolcharter_locks SET expires = {NOW} + ? WHERE id = ? AND holder = ?",
        (seconds, lock, holder),
    )


def release(tx: Transaction, lock: str, holder: str) -> None:
    sql = "DELETE FROM toolcharter_locks WHERE id = ? AND holder = ?"
    tx.change(sql, (lock, holder))
