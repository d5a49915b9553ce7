"""The shared ledger, for agents on many machines.

Statements travel in batches: a transaction's locks with the queries that it names
`ahead`, and its changes with its commit.
"""

import logging
import math
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.sql import Identifier, Literal

from ...results import ConfigurationError
from .. import migrations
from ..database import (
    LOCK_WAIT,
    NOW,
    POSITION,
    Connection,
    Cursor,
    Database,
    LedgerError,
    MisplacedLedgerError,
    Mode,
    Query,
    Rows,
    StaleConnectionError,
    WaitLimit,
    advisory_key,
)

_CONNECTIONS = 4
_SHORTEST_WAIT = 0.5  # A batch that has been sent gets at least this long to answer.
_LONGEST_READ = 60.0
_WAIT_MS = int(LOCK_WAIT * 1000)
# Unless the URL says otherwise, a server that has gone silent is given up quickly.
_DEFAULTS = {
    "application_name": "toolcharter",
    "client_encoding": "utf8",
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 2 * _WAIT_MS,
}
# Settings and locks last for one transaction, so a connection pooler can sit between.
# READ COMMITTED lets the statements after the lock see what its last holder did.
_BEGIN = (
    "BEGIN ISOLATION LEVEL READ COMMITTED;"
    f"SET LOCAL lock_timeout = {_WAIT_MS};"
    f"SET LOCAL idle_in_transaction_session_timeout = {2 * _WAIT_MS};"
)
_BOUNDED = f"SET LOCAL statement_timeout = {2 * _WAIT_MS};"
_BY_MODE = {
    "write": _BOUNDED,
    "durable": _BOUNDED + "SELECT set_config('synchronous_commit', 'on', true)"
    " WHERE current_setting('synchronous_commit') = 'off';",
}
_CLOCK = "SELECT extract(epoch FROM clock_timestamp())::float8"
# This time precedes any wait for a lock. It is constant, so an index can serve it.
_BATCH_TIME = "extract(epoch FROM statement_timestamp())::float8"
_TABLES = (
    "SELECT relname, relnamespace::regnamespace::text, pg_table_is_visible(oid)"
    " FROM pg_catalog.pg_class WHERE relpersistence <> 't'"
    " AND relname IN ('toolcharter_schema', 'toolcharter_migrations')"
)
# A schema is chosen in the URL, or for the role, which also works through a pooler.
_SCHEMA_IS_CHOSEN = (
    "SELECT source IN ('client', 'user', 'database user')"
    " FROM pg_catalog.pg_settings WHERE name = 'search_path'"
)
_GRANTS = (
    "SELECT privilege_type, CASE grantee WHEN 0 THEN NULL"
    " ELSE pg_get_userbyid(grantee) END"
    " FROM pg_catalog.pg_class, aclexplode(relacl)"
    " WHERE oid = 'toolcharter_operations'::regclass"
)

log = logging.getLogger("toolcharter")


class PostgresDatabase(Database):
    is_remote = True

    def __init__(self, url: str, connections: int | None) -> None:
        try:
            self._settings: dict[str, Any] = _DEFAULTS | conninfo_to_dict(url)
        except (psycopg.Error, UnicodeError):
            self._settings = {}  # psycopg's message would quote the password.
        # An unescaped "@" or "/" moves part of a password into the host or the name.
        host, name = (str(self._settings.get(key, "")) for key in ("host", "dbname"))
        is_url = url.startswith("postgres")
        if not self._settings or (is_url and "@" in host + name):
            raise ConfigurationError(
                "The ledger's URL is malformed. Write it as postgresql://"
                "user:password@host:port/database, percent-encoding the password."
                if is_url
                else "The ledger is neither a path nor PostgreSQL's settings, as in "
                "\"host=db dbname=agent password='a b'\". A path may start with ./"
            )
        super().__init__(f"postgresql://{host}/{name}", connections or _CONNECTIONS)

    def connect(self, wait_limit: WaitLimit) -> Connection:
        wait = {"connect_timeout": max(2, math.ceil(wait_limit.left()))}
        connection = _Connection(wait | self._settings)
        try:
            connection.begin("read", (), (), wait_limit)
            _, tables = self._find_tables(connection)
            if migrations.steps_taken(connection, tables) < len(migrations.STEPS):
                connection.begin("durable", ["schema"], (), wait_limit)
                self._migrate(connection)
                connection.commit()
        except BaseException:
            connection.close()
            raise
        return connection

    @contextmanager
    def read_only(self) -> Iterator[Rows]:
        def rows(sql: str, values: tuple[object, ...]) -> list[Any]:
            connection.begin("read", (), (), WaitLimit(self, wait=_LONGEST_READ))
            return connection.rows(sql, values)

        try:
            connection = _Connection(
                {"connect_timeout": int(LOCK_WAIT)} | self._settings
            )
            with closing(connection):
                yield rows
        except psycopg.Error as error:
            reason = str(error).partition("\n")[0]
            message = f"The ledger at {self.name} cannot be read: {reason}."
            raise LedgerError(message) from error

    def _find_tables(self, connection: "_Connection") -> tuple[str | None, set[str]]:
        """Returns the ledger's schema and tables, and checks for a second ledger.

        With two ledgers, each write could happen twice.
        """
        found = connection.rows(_TABLES)
        ledgers = {s: seen for name, s, seen in found if name == "toolcharter_schema"}
        own = next((schema for schema, seen in ledgers.items() if seen), None)
        others = sorted(ledgers.keys() - {own})
        if others and not connection.rows(_SCHEMA_IS_CHOSEN)[0][0]:
            message = (
                f"{self.name} has a ledger in the schema {others[0]}, which this role "
                "does not use. Choose one schema for every role, as in `ALTER ROLE "
                f"CURRENT_USER SET search_path = {others[0]}`, and grant each role its "
                "tables. Behind PgBouncer, then run its RECONNECT."
            )
            if own is None:
                raise MisplacedLedgerError(message)
            log.warning("%s", message)
        return own, {name for name, schema, _ in found if schema == own}

    def _migrate(self, connection: "_Connection") -> None:
        schema, tables = self._find_tables(connection)
        if schema is None:
            migrations.migrate(connection, tables, "postgres")
            return
        connection.change("SELECT set_config('search_path', ?, true)", (schema,))
        grants = connection.rows(_GRANTS)
        made = migrations.migrate(connection, tables, "postgres")
        # The roles that share the ledger must be able to use its new tables too.
        for privilege, role in grants if made else ():
            grantee = "PUBLIC" if role is None else Identifier(role).as_string()
            connection.change(f"GRANT {privilege} ON {', '.join(made)} TO {grantee}")
        try:
            connection.commit()
        except psycopg.errors.InsufficientPrivilege:
            raise MisplacedLedgerError(
                f"The ledger at {self.name} needs new tables, which only the role that "
                "owns it can add. Run the package's `ready` command once as that role."
            ) from None


class _BoundedConnection(psycopg.Connection[tuple[Any, ...]]):
    """A connection with its own deadline, since a silent server enforces no timeout."""

    deadline = math.inf

    def wait(self, gen: Generator[Any, Any, Any], *args: Any, **keys: Any) -> Any:
        return super().wait(self._bounded(gen), *args, **keys)

    def _bounded(self, steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        try:
            wanted = next(steps)
            while True:
                ready = yield wanted
                if not ready and time.monotonic() > self.deadline:
                    raise TimeoutError("it did not answer in time")
                wanted = steps.send(ready)
        except StopIteration as end:
            return end.value


class _Connection:
    def __init__(self, settings: dict[str, Any]) -> None:
        self._postgres = _BoundedConnection.connect(
            autocommit=True, prepare_threshold=None, **settings
        )
        self._batch: list[bytes] = []
        self._answers: dict[Query, list[Any]] = {}
        self._now: float | None = None
        self._changed = 0
        self.began = 0.0
        self.commit_sent = False

    def begin(
        self,
        mode: Mode,
        locks: Sequence[str],
        ahead: Sequence[Query],
        wait_limit: WaitLimit,
    ) -> None:
        self._mode, self._ahead, self._wait_limit = mode, ahead, wait_limit
        self._answers, self._now = {}, None
        self._has_answered = self.commit_sent = False
        self._batch = [] if mode == "read" else [(_BEGIN + _BY_MODE[mode]).encode()]
        for lock in locks:
            self.change(f"SELECT pg_advisory_xact_lock({advisory_key(lock)})")

    @property
    def now(self) -> float:
        if self._now is None:
            self.began = time.monotonic()
            for query in (*self._ahead, (_CLOCK, ())):
                self.change(*query)
            cursor = self._send()
            for index, query in enumerate(self._ahead, -len(self._ahead) - 1):
                self._answers[query] = cursor.set_result(index).fetchall()
            self._now = float(cursor.set_result(-1).fetchall()[0][0])
        return self._now

    def rows(self, sql: str, values: tuple[object, ...] = (), /) -> list[Any]:
        if self._ahead:
            _ = self.now
        if (answer := self._answers.pop((sql, values), None)) is not None:
            return answer
        return self.execute(sql, values).fetchall()

    def change(self, sql: str, values: Sequence[object] = (), /) -> None:
        sql = sql.replace(NOW, _BATCH_TIME).replace(POSITION, "pg_catalog.position")
        first, *pieces = sql.encode().split(b"?", len(values))
        for value, piece in zip(values, pieces, strict=True):
            first += Literal(value).as_bytes(self._postgres) + piece
        self._batch.append(first + b";")

    def execute(self, sql: str, values: Sequence[object] = (), /) -> Cursor:
        self.change(sql, values)
        return self._send().set_result(-1)

    def commit(self) -> int:
        if self._mode != "read" and not self.commit_sent:
            self.commit_sent, has_changes = True, bool(self._batch)
            self.change("COMMIT")
            cursor = self._send()
            self._changed = cursor.set_result(-2).rowcount if has_changes else 0
        return self._changed

    def close(self) -> None:
        self._postgres.close()

    def _send(self) -> psycopg.Cursor[tuple[Any, ...]]:
        sql, self._batch = b"".join(self._batch), []
        wait = max(self._wait_limit.left(), _SHORTEST_WAIT)
        self._postgres.deadline = time.monotonic() + wait
        try:
            cursor = self._postgres.execute(sql)
        except psycopg.Error as error:
            # Work that commits in its first batch is safe to run twice.
            if self._postgres.closed and not self._has_answered:
                raise StaleConnectionError(error) from error
            raise
        self._has_answered = True
        return cursor
