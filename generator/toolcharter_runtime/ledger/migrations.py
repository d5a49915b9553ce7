"""The ledger's tables, as the steps that make them.

Deploys roll, so packages of several releases share a ledger. A step therefore only
adds: tables, indexes, triggers, and optional columns. The first release inserts into
its tables by position, apart from `operations`, so those can never gain a column.

`toolcharter_schema.version` is the oldest reader that may still use the ledger. Only
a step that older readers cannot safely ignore would raise it.

Times are seconds since the epoch on the database's clock. Hashes come from `identity`.
"""

from collections.abc import Mapping
from typing import Literal, NamedTuple, TypeAlias

from .database import NewerLedgerError, Query, Transaction, advisory_key
from .tables import trail_index

Dialect: TypeAlias = Literal["sqlite", "postgres"]

READER_VERSION = 1
OLDEST_READER: Query = ("SELECT version FROM toolcharter_schema", ())


class Migration(NamedTuple):
    tables: tuple[str, ...]
    indexes: dict[str, str]
    columns: Mapping[str, tuple[str, ...]] = {}  # By table.
    triggers: Mapping[Dialect, tuple[str, ...]] = {}


_FIRST = Migration(
    tables=(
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
    ),
    indexes={
        "operations_key": "operations (key)",
        "operations_exact_key": "operations (exact_key) WHERE exact_key IS NOT NULL",
        "operations_expires": "operations (expires, subject)",
        "uses_quota": "uses (quota, serial)",
        "uses_expires": "uses (expires)",
        "approvals_binding": "approvals (binding)",
        "approvals_expires": "approvals (expires)",
        "trail_expires": "trail (expires)",
    },
)
_RULES_AND_CONTROLS = Migration(
    columns={"operations": ("request TEXT", "details TEXT")},
    tables=(
        """approval_notes (
            id TEXT PRIMARY KEY,
            call_binding TEXT NOT NULL,
            opened DOUBLE PRECISION,
            reason TEXT
        )""",
        # What limits count, other than one principal's calls.
        """spends (
            id TEXT NOT NULL,
            quota TEXT NOT NULL,
            budget TEXT NOT NULL,
            holder TEXT NOT NULL,
            amount DOUBLE PRECISION NOT NULL,
            used DOUBLE PRECISION NOT NULL,
            expires DOUBLE PRECISION NOT NULL,
            PRIMARY KEY (id, quota)
        )""",
        """locks (
            id TEXT PRIMARY KEY,
            holder TEXT NOT NULL,
            expires DOUBLE PRECISION NOT NULL
        )""",
        """pauses (
            package TEXT NOT NULL,
            tool TEXT NOT NULL,
            pause TEXT NOT NULL,
            PRIMARY KEY (package, tool)
        )""",
        # A result that `after` can use, once for each way in which it can match.
        """prepared (
            id TEXT NOT NULL,
            match_key TEXT NOT NULL,
            made DOUBLE PRECISION NOT NULL,
            used_by TEXT,
            expires DOUBLE PRECISION NOT NULL,
            result TEXT NOT NULL,
            PRIMARY KEY (id, match_key)
        )""",
        # The targets that each operation touched, so that a result can go stale.
        """marks (
            id TEXT NOT NULL,
            mark TEXT NOT NULL,
            request TEXT NOT NULL,
            started DOUBLE PRECISION NOT NULL,
            expires DOUBLE PRECISION NOT NULL,
            PRIMARY KEY (id, mark)
        )""",
        """reversals (
            id TEXT PRIMARY KEY,
            package TEXT NOT NULL,
            reversal TEXT NOT NULL,
            expires DOUBLE PRECISION NOT NULL
        )""",
    ),
    indexes={
        "aliases_operation": "aliases (operation_id)",
        "approvals_state": "approvals (package, state, subject)",
        "approval_notes_call": "approval_notes (call_binding)",
        "spends_quota": "spends (quota, used, amount)",
        "spends_expires": "spends (expires)",
        "prepared_match": "prepared (match_key, made)",
        "prepared_used": "prepared (used_by) WHERE used_by IS NOT NULL",
        "prepared_expires": "prepared (expires)",
        "marks_mark": "marks (mark, started)",
        "marks_expires": "marks (expires)",
        "reversals_expires": "reversals (expires)",
    },
)
_IS_INDEXED = "NEW.id <= (SELECT max(last_id) FROM toolcharter_trail_index)"
_INDEX_AGAIN = (
    "INSERT INTO toolcharter_trail_index (first_id, last_id, salt)"
    " VALUES (NEW.id, NEW.id, CAST(random() AS TEXT));"
)
_THIRD = Migration(
    columns={
        "operations": ("lock_id TEXT",),
        "spends": ("tallied INTEGER",),
        "marks": ("note TEXT",),
    },
    tables=(
        # The call and the lock that a person was asked about, which a no covers.
        """questions (
            id TEXT PRIMARY KEY,
            digest TEXT NOT NULL,
            lock_id TEXT,
            denied_to TEXT,
            expires DOUBLE PRECISION NOT NULL
        )""",
        # An upper bound on the tallied spends of a quota, for each length of window.
        """tallies (
            id TEXT NOT NULL,
            per DOUBLE PRECISION NOT NULL,
            total DOUBLE PRECISION NOT NULL,
            expires DOUBLE PRECISION NOT NULL,
            PRIMARY KEY (id, per)
        )""",
        """settings (
            package TEXT PRIMARY KEY,
            retention DOUBLE PRECISION NOT NULL
        )""",
        # The keys that all workers share. None of them opens an API.
        """secrets (
            name TEXT PRIMARY KEY,
            secret TEXT NOT NULL
        )""",
        """trail_index (
            first_id TEXT NOT NULL,
            last_id TEXT NOT NULL,
            salt TEXT NOT NULL,
            hashes BYTEA,
            PRIMARY KEY (last_id, salt)
        )""",
    ),
    indexes={
        "questions_denied": "questions (denied_to) WHERE denied_to IS NOT NULL",
        "questions_expires": "questions (expires)",
        "spends_untallied": "spends (quota, tallied, amount) WHERE tallied IS NULL",
        "tallies_expires": "tallies (expires)",
        "trail_index_missing": "trail_index (last_id, first_id) WHERE hashes IS NULL",
    },
    triggers={
        "sqlite": tuple(
            f"CREATE TRIGGER toolcharter_trail_{name} AFTER {event}"
            f" ON toolcharter_trail WHEN {_IS_INDEXED} BEGIN {_INDEX_AGAIN} END"
            for name, event in (("added", "INSERT"), ("changed", "UPDATE OF record"))
        ),
        "postgres": (
            f"""CREATE OR REPLACE FUNCTION toolcharter_trail_saved() RETURNS trigger
            LANGUAGE plpgsql AS $$ BEGIN
                PERFORM pg_advisory_xact_lock_shared({advisory_key(trail_index.LOCK)});
                IF {_IS_INDEXED} THEN {_INDEX_AGAIN} END IF;
                RETURN NULL;
            END $$""",
            """CREATE TRIGGER toolcharter_trail_saved AFTER INSERT OR UPDATE OF record
            ON toolcharter_trail FOR EACH ROW
            EXECUTE FUNCTION toolcharter_trail_saved()""",
        ),
    },
)
STEPS = (_FIRST, _RULES_AND_CONTROLS, _THIRD)


def steps_taken(tx: Transaction, tables: set[str]) -> int:
    if "toolcharter_migrations" in tables:
        return int(tx.rows("SELECT max(step) FROM toolcharter_migrations")[0][0])
    return int("toolcharter_schema" in tables)


def migrate(tx: Transaction, tables: set[str], dialect: Dialect) -> list[str]:
    """Applies the missing steps, and returns the new tables.

    The caller holds a lock.
    """
    taken = steps_taken(tx, tables)
    table_options = "WITHOUT ROWID" if dialect == "sqlite" else ""
    if taken:
        check_version(tx)
    made = ["schema (version INTEGER NOT NULL)"] * (taken == 0)
    made += ["migrations (step INTEGER NOT NULL)"] * (taken <= 1)
    for table in made:
        tx.change(f"CREATE TABLE toolcharter_{table}")
    if taken == 0:
        tx.change("INSERT INTO toolcharter_schema (version) VALUES (1)")
    for number, step in enumerate(STEPS[taken:], taken + 1):
        for table in step.tables:
            tx.change(f"CREATE TABLE toolcharter_{table} {table_options}")
        for table, columns in step.columns.items():
            for column in columns:
                tx.change(f"ALTER TABLE toolcharter_{table} ADD COLUMN {column}")
        for name, index in step.indexes.items():
            tx.change(f"CREATE INDEX toolcharter_{name} ON toolcharter_{index}")
        for trigger in step.triggers.get(dialect, ()):
            tx.change(trigger)
        tx.change("INSERT INTO toolcharter_migrations (step) VALUES (?)", (number,))
        made += step.tables
    return [f"toolcharter_{table.partition(' ')[0]}" for table in made]


def check_version(tx: Transaction) -> None:
    ((oldest,),) = tx.rows(*OLDEST_READER)
    if oldest > READER_VERSION:
        raise NewerLedgerError(oldest, READER_VERSION)


def check_rights(tx: Transaction) -> None:
    """Raises unless every table can be changed. It changes no row."""
    for definition in (table for step in STEPS for table in step.tables):
        name, column = definition.replace("(", " ").split()[:2]
        table = f"toolcharter_{name}"
        tx.change(f"INSERT INTO {table} SELECT * FROM {table} WHERE 1 = 0")
        tx.change(f"UPDATE {table} SET {column} = {column} WHERE 1 = 0")
        tx.change(f"DELETE FROM {table} WHERE 1 = 0")
