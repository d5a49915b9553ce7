"""The ledger's tables, their version, and the removal of expired rows.

Times are seconds since the epoch on the database's clock. Hashes come from `keys`.
"""

from .database import Connection, NewerLedgerError, Transaction

VERSION = 1

_TABLES = (
    # One row for each operation. `expires` is null until its outcome is known.
    """operations (
        id TEXT PRIMARY KEY,
        key TEXT NOT NULL,
        exact_key TEXT,
        subject TEXT NOT NULL,
        intent TEXT NOT NULL,
        digest TEXT NOT NULL,
        package TEXT NOT NULL,
        route TEXT NOT NULL,
        state TEXT NOT NULL,
        record_id TEXT NOT NULL,
        wire_key TEXT NOT NULL,
        key_place TEXT NOT NULL,
        started DOUBLE PRECISION NOT NULL,
        lease_until DOUBLE PRECISION NOT NULL,
        resend_until DOUBLE PRECISION NOT NULL,
        lifetime DOUBLE PRECISION NOT NULL,
        expires DOUBLE PRECISION,
        summary TEXT,
        result TEXT
    )""",
    # The keys of calls from other scopes that were taken for an unknown operation.
    """aliases (
        key TEXT NOT NULL,
        operation_id TEXT NOT NULL,
        PRIMARY KEY (key, operation_id)
    )""",
    # The calls that a limit counts, numbered without gaps for each quota.
    """uses (
        id TEXT PRIMARY KEY,
        quota TEXT NOT NULL,
        serial BIGINT NOT NULL,
        used DOUBLE PRECISION NOT NULL,
        expires DOUBLE PRECISION NOT NULL
    )""",
    """approvals (
        id TEXT PRIMARY KEY,
        binding TEXT NOT NULL,
        subject TEXT NOT NULL,
        package TEXT NOT NULL,
        state TEXT NOT NULL,
        decided_by TEXT,
        lifetime DOUBLE PRECISION NOT NULL,
        expires DOUBLE PRECISION NOT NULL,
        request TEXT NOT NULL
    )""",
    """trail (
        id TEXT PRIMARY KEY,
        package TEXT NOT NULL,
        tool TEXT NOT NULL,
        principal TEXT,
        scope TEXT,
        outcome TEXT NOT NULL,
        operation_id TEXT,
        expires DOUBLE PRECISION NOT NULL,
        record TEXT NOT NULL
    )""",
)
_INDEXES = {
    "operations_key": "operations (key)",
    "operations_exact_key": "operations (exact_key) WHERE exact_key IS NOT NULL",
    "operations_expires": "operations (expires, subject)",
    "uses_quota": "uses (quota, serial)",
    "uses_expires": "uses (expires)",
    "approvals_binding": "approvals (binding)",
    "approvals_expires": "approvals (expires)",
    "trail_expires": "trail (expires)",
}


def create_tables(connection: Connection, table_options: str = "") -> None:
    """Call this in a transaction that has found no `toolcharter_schema` table."""
    for table in _TABLES:
        connection.execute(f"CREATE TABLE toolcharter_{table} {table_options}")
    for name, index in _INDEXES.items():
        connection.execute(f"CREATE INDEX toolcharter_{name} ON toolcharter_{index}")
    connection.execute("CREATE TABLE toolcharter_schema (version INTEGER NOT NULL)")
    connection.execute("INSERT INTO toolcharter_schema VALUES (?)", (VERSION,))


def check_version(tx: Transaction) -> None:
    (found,) = tx.execute("SELECT version FROM toolcharter_schema").fetchone()
    if found > VERSION:
        raise NewerLedgerError(
            f"The ledger has schema version {found}, which is newer than this "
            f"package's {VERSION}. Upgrade toolcharter and regenerate the package."
        )


def prune(tx: Transaction, at_most: int) -> None:
    for table in ("operations", "uses", "approvals", "trail"):
        # The outer test spares a row that another transaction has just renewed. Its
        # "+" stops the planner from scanning every expired row.
        tx.execute(
            f"DELETE FROM toolcharter_{table} WHERE +expires <= ? AND id IN ("
            f"SELECT id FROM toolcharter_{table} WHERE expires <= ?"
            " ORDER BY expires LIMIT ?)",
            (tx.now, tx.now, at_most),
        )
    tx.execute(
        "DELETE FROM toolcharter_aliases WHERE NOT EXISTS"
        " (SELECT 1 FROM toolcharter_operations WHERE id = operation_id)"
    )
