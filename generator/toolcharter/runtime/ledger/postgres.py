"""The shared ledger, for agents on many machines."""

import zlib
from collections.abc import Sequence
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from ..results import ConfigurationError
from .database import LOCK_WAIT, Connection, Cursor, Database, Mode
from .schema import create_tables

_LOCK_SPACE = 0x746F6F6C  # keeps our advisory locks apart from an application's
_WAIT_MS = int(LOCK_WAIT * 1000)
# Unless the URL says otherwise, a server that has gone silent is given up quickly.
_DEFAULTS = {
    "application_name": "toolcharter",
    "client_encoding": "utf8",
    "connect_timeout": int(LOCK_WAIT),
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
    "read": "",
    "write": _BOUNDED,
    "durable": _BOUNDED + "SELECT set_config('synchronous_commit', 'on', true)"
    " WHERE current_setting('synchronous_commit') = 'off';",
}
_NOW = "SELECT extract(epoch FROM clock_timestamp())::float8"
_HAS_TABLES = (
    "SELECT 1 FROM pg_catalog.pg_class"
    " WHERE relname = 'toolcharter_schema' AND pg_table_is_visible(oid)"
)


class PostgresDatabase(Database):
    def __init__(self, url: str) -> None:
        try:
            self._settings: dict[str, Any] = _DEFAULTS | conninfo_to_dict(url)
        except (psycopg.Error, UnicodeError):
            self._settings = {}  # psycopg's message would quote the password
        # An unescaped "@" or "/" moves part of a password into the host or the name.
        host, name = (str(self._settings.get(key, "")) for key in ("host", "dbname"))
        if not self._settings or "@" in host + name:
            raise ConfigurationError(
                "The ledger's URL is malformed. Write it as postgresql://"
                "user:password@host:port/database, percent-encoding the password."
            )
        super().__init__(f"postgresql://{host}/{name}", connections=4)

    def connect(self) -> Connection:
        connection = _Connection(self._settings)
        try:
            if not connection.execute(_HAS_TABLES).fetchall():
                connection.begin("durable", "schema")
                if not connection.execute(_HAS_TABLES).fetchall():
                    create_tables(connection)
                connection.commit()
        except BaseException:
            connection.close()
            raise
        return connection


class _Connection:
    def __init__(self, settings: dict[str, Any]) -> None:
        self._postgres = psycopg.connect(
            autocommit=True, prepare_threshold=None, **settings
        )

    def execute(self, sql: str, values: Sequence[object] = (), /) -> Cursor:
        return self._postgres.execute(sql.replace("?", "%s").encode(), values or None)

    def begin(self, mode: Mode, lock: str | None) -> float:
        sql = _BEGIN + _BY_MODE[mode]
        if lock is not None:
            number = zlib.crc32(lock.encode()) >> 1
            sql += f"SELECT pg_advisory_xact_lock({_LOCK_SPACE}, {number});"
        try:
            cursor = self._postgres.execute((sql + _NOW).encode())
        except psycopg.Error as error:
            if self._postgres.closed:
                raise ConnectionError(error) from error
            raise
        while cursor.nextset():
            pass
        return float(cursor.fetchall()[0][0])

    def commit(self) -> None:
        self.execute("COMMIT")

    def close(self) -> None:
        self._postgres.close()
