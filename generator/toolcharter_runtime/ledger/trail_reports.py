"""Searching and counting a large trail, for the console.

Each search reads a bounded number of rows, and says where it stopped. The indexes
make those rows the likely ones. They exist only once a console has started, so other
ledgers do not pay for them.
"""

import json
import sqlite3
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

from ..text import printable
from ..trail.mentions import as_stored, mentions
from ..trail.record import TrailRecord, first_id_at
from .database import (
    LOCK_WAIT,
    NOW,
    Connection,
    LedgerError,
    Transaction,
    WaitLimit,
)
from .store import Ledger
from .tables import records
from .tables.trail_index import LAST_ID

# The columns that can be searched, those with the rarest values first.
COLUMNS = ("operation_id", "scope", "principal", "outcome", "tool", "package")
ROWS_READ = 10_000  # One page reads at most this many.

_OFTEN_NULL = ("operation_id", "scope", "principal")
_INDEX = "toolcharter_trail_by_"
_EVERY_ROW = "SELECT max(length(outcome || tool)) FROM toolcharter_trail"
_NOTABLE = ('"observed": ', '"resolved": ', '"status": 202', '"status": 207')
_LONG_WAIT = 3600.0  # Only background work waits this long.
_IN_USE = 600.0  # For this many seconds after a call, more are expected.
_LONGEST_BUILD = LOCK_WAIT / 2  # The rest of a writer's wait is left for the commit.


class Found(NamedTuple):
    records: list[TrailRecord]  # The newest comes first.
    more_before: str | None  # The next page starts here, unless the trail has ended.
    is_partial: bool  # The page is short only because the search was bounded.


class Scanned(NamedTuple):
    id: str
    tool: str
    outcome: str
    record: str | None  # Its JSON, unless it is a success with nothing to add.


class _Walk(NamedTuple):
    """Rows in the order of one index, as pieces of SQL."""

    source: str = "toolcharter_trail"
    key: str = "id"
    prefix: str = ""  # The key has this before the id.
    test: str = ""
    values: tuple[str, ...] = ()

    def between(self, first: str, before: str) -> tuple[str, tuple[str, ...]]:
        sql = f"FROM {self.source} WHERE {self.test}{self.key} >= ? AND {self.key} < ?"
        return sql, (*self.values, self.prefix + first, self.prefix + before)


class _Dialect(ABC):
    index_names: str  # This query lists them.
    contains: str  # The ledger may be an older runtime's, which has no `POSITION`.

    @abstractmethod
    def walk(self, column: str, value: str) -> _Walk: ...

    @abstractmethod
    def build_indexes(self, ledger: Ledger) -> None: ...

    def rows(self, tx: Transaction, sql: str, values: tuple[object, ...]) -> list[Any]:
        return tx.rows(sql, values)

    def indexed(self, tx: Transaction) -> set[str]:
        names = {name for (name,) in tx.rows(self.index_names)}
        return {column for column in COLUMNS if _INDEX + column in names}


class _Sqlite(_Dialect):
    contains = "instr(record, ?) > 0"
    index_names = "SELECT name FROM sqlite_master WHERE type = 'index'"

    def walk(self, column: str, value: str) -> _Walk:
        source = f"toolcharter_trail INDEXED BY {_INDEX}{column}"
        return _Walk(source, test=f"{column} = ? AND ", values=(value,))

    def build_indexes(self, ledger: Ledger) -> None:
        if ledger.name == "memory":  # It is small, and has only one connection.
            return
        with _own_connection(ledger) as connection:
            indexed = self.indexed(connection)
            if indexed != set(COLUMNS):
                connection.rows(_EVERY_ROW)  # The disk is read before writers wait.
            connection.commit()
            for column in (each for each in COLUMNS if each not in indexed):
                connection.begin("write", (), (), WaitLimit(ledger.database))
                self._build(column, connection)
                connection.commit()
                # A waiting call has several writes to make before the next build.
                time.sleep(time.monotonic() - connection.began)

    def _build(self, column: str, tx: Transaction) -> None:
        # Writers wait while SQLite builds an index, so give up well before they would.
        cursor = tx.execute("SELECT max(id) FROM toolcharter_trail")
        assert isinstance(cursor, sqlite3.Cursor)
        stop = threading.Timer(_LONGEST_BUILD, cursor.connection.interrupt)
        if (cursor.fetchall()[0][0] or "") > first_id_at(tx.now - _IN_USE):
            stop.start()
        try:
            tx.change(
                f"CREATE INDEX IF NOT EXISTS {_INDEX}{column}"
                f" ON toolcharter_trail ({column}, id)"
                + (f" WHERE {column} IS NOT NULL" if column in _OFTEN_NULL else "")
            )
        finally:
            stop.cancel()


class _Postgres(_Dialect):
    contains = "pg_catalog.strpos(record, ?) > 0"
    # A build that was interrupted leaves an index that is not valid.
    index_names = (
        "SELECT relname FROM pg_catalog.pg_index"
        " JOIN pg_catalog.pg_class ON pg_class.oid = indexrelid"
        " WHERE indrelid = 'toolcharter_trail'::regclass AND indisvalid"
    )
    # With stale statistics, the planner would rather read or sort every row.
    _KEEP_TO_INDEXES = (
        "SET LOCAL enable_sort = off; SET LOCAL enable_seqscan = off;"
        "SET LOCAL enable_bitmapscan = off; SET LOCAL jit = off;"
        "SET LOCAL max_parallel_workers_per_gather = 0;"
    )
    _KEY_LENGTH = 200  # An index entry that is too long would fail the write.

    def walk(self, column: str, value: str) -> _Walk:
        return _Walk(key=self._key(column), prefix=f"{value[: self._KEY_LENGTH]}\n")

    def rows(self, tx: Transaction, sql: str, values: tuple[object, ...]) -> list[Any]:
        return tx.rows(self._KEEP_TO_INDEXES + sql, values)

    def build_indexes(self, ledger: Ledger) -> None:
        with _own_connection(ledger) as connection:
            if self.indexed(connection) == set(COLUMNS):
                return
            # Another console's unfinished index must not be taken for a failed one.
            lock = "SELECT pg_try_advisory_lock(hashtext(current_schema() || ?))"
            if not connection.rows(lock, (_INDEX,))[0][0]:
                raise LedgerError("Another console is building the indexes.")
            for column in set(COLUMNS) - self.indexed(connection):
                name, key = _INDEX + column, self._key(column)
                connection.execute(f"DROP INDEX CONCURRENTLY IF EXISTS {name}")
                connection.execute(
                    f"CREATE INDEX CONCURRENTLY {name} ON toolcharter_trail ({key})"
                    f" WHERE {key} IS NOT NULL"
                )

    def _key(self, column: str) -> str:
        # The value and the id form one key, so no other index gives the same order.
        return f'((left({column}, {self._KEY_LENGTH}) || chr(10) || id) COLLATE "C")'


class TrailReports:
    """The console's queries. Each blocks, and raises OSError if the ledger fails."""

    def __init__(self, ledger: Ledger, package: str) -> None:
        self._ledger = ledger
        self._package = package
        is_postgres = ledger.name.startswith("postgresql://")
        self._dialect = _Postgres() if is_postgres else _Sqlite()
        self._building = threading.Lock()

    def build_indexes(self) -> None:
        with self._building:
            try:
                self._dialect.build_indexes(self._ledger)
            finally:
                # A runtime from before 0.2.0 has no index of mentioned values.
                if hasattr(self._ledger, "index_trail"):
                    self._ledger.index_trail()

    def search(
        self,
        equal: Mapping[str, str],
        before: str | None,
        size: int,
        containing: str = "",
    ) -> Found:
        """Returns up to `size` records that are older than the id `before`.

        `equal` is by column, and its `about` is a value that the records mention.
        Without `about`, `containing` is text that their stored JSON must have.
        """
        wanted = {**equal, "package": self._package}
        if (about := wanted.get("about")) is not None:
            columns = {name: wanted.get(name) for name in COLUMNS}
            return self._search_about(about, columns, before, size)
        tests = {name: printable(wanted[name]) for name in COLUMNS if name in wanted}
        end, texts = printable(before or LAST_ID), [containing] if containing else []

        def work(tx: Transaction) -> Found:
            walk, edge = self._furthest_walk(tx, tests, end)
            where, values = walk.between(edge or "", end)
            # The "||" and "+" keep the planner from trying other indexes.
            rows = self._dialect.rows(
                tx,
                f"SELECT id, record {where} AND +expires > {NOW}"
                + "".join(f" AND {name} || '' = ?" for name in tests)
                + "".join(f" AND {self._dialect.contains}" for _ in texts)
                + f" ORDER BY {walk.key} DESC LIMIT {size + 1}",
                (*values, *tests.values(), *texts),
            )
            # The row's id is the one that pages and links can find again.
            page = [json.loads(text) | {"id": id_} for id_, text in rows[:size]]
            if len(rows) > size:
                return Found(page, rows[size - 1][0], is_partial=False)
            return Found(page, edge, is_partial=edge is not None)

        return self._ledger.transact(work, "read")

    def scan(
        self, since: float, before: str | None
    ) -> tuple[list[Scanned], str | None]:
        """Returns a bounded run of the newest calls, and the id to go on from."""
        first, end = first_id_at(since), before or LAST_ID
        is_notable = "".join(f" OR {self._dialect.contains}" for _ in _NOTABLE)
        sql = (
            "SELECT id, tool, outcome, CASE WHEN outcome NOT IN ('ok', 'replayed')"
            f"{is_notable} THEN record END FROM toolcharter_trail"
            f" WHERE id >= ? AND id < ? AND package || '' = ? AND +expires > {NOW}"
        )

        def work(tx: Transaction) -> tuple[list[Scanned], str | None]:
            edge = self._edge(tx, _Walk(), first, end, ROWS_READ)
            values = (*_NOTABLE, edge or first, end, self._package)
            return list(map(Scanned._make, self._dialect.rows(tx, sql, values))), edge

        return self._ledger.transact(work, "read")

    def unsettled_operations(self) -> dict[str, str]:
        """Maps each running or unknown write's id to the call that last sent it."""
        sql = "SELECT id, record_id FROM toolcharter_operations WHERE expires IS NULL"
        return dict(self._rows(sql))

    def is_only_accepted(self, operation_id: str) -> bool:
        """Says whether a success can still be found not to have happened."""
        sql = "SELECT details FROM toolcharter_operations WHERE id = ? AND state = ?"
        rows = self._rows(sql, operation_id, "succeeded")
        return any("is_accepted" in json.loads(text or "{}") for (text,) in rows)

    def _rows(self, sql: str, *values: object) -> list[Any]:
        return self._ledger.transact(lambda tx: tx.rows(sql, values), "read")

    def _search_about(
        self, about: str, equal: Mapping[str, str | None], before: str | None, size: int
    ) -> Found:
        if self._building.locked():  # Until the index is built, the search is bounded.
            tests = {name: value for name, value in equal.items() if value is not None}
            page = self.search(tests, before, size, as_stored(about))
            kept = [each for each in page.records if about in mentions(each)]
            return page._replace(records=kept)
        self._ledger.index_trail()
        found = self._ledger.transact(
            lambda tx: records.search(tx, equal, 0.0, before, size + 1, about), "read"
        )[::-1]
        more_before = found[size - 1]["id"] if len(found) > size else None
        return Found(found[:size], more_before, is_partial=False)

    def _furthest_walk(
        self, tx: Transaction, tests: Mapping[str, str], before: str
    ) -> tuple[_Walk, str | None]:
        """Returns the index that reaches furthest back in the bound, and how far."""
        indexed = self._dialect.indexed(tx)
        walks = [
            self._dialect.walk(*each) for each in tests.items() if each[0] in indexed
        ]
        reached = []
        for walk in walks or [_Walk()]:
            edge = self._edge(tx, walk, "", before, ROWS_READ // len(tests))
            if edge is None:
                return walk, None
            reached.append((walk, edge))
        return min(reached, key=lambda pair: pair[1])

    def _edge(
        self, tx: Transaction, walk: _Walk, first: str, before: str, rows: int
    ) -> str | None:
        """Returns the id that lies `rows` back, or None if there are fewer."""
        where, values = walk.between(first, before)
        sql = f"SELECT id {where} ORDER BY {walk.key} DESC LIMIT 1 OFFSET {rows - 1}"
        found = self._dialect.rows(tx, sql, values)
        return str(found[0][0]) if found else None


@contextmanager
def _own_connection(ledger: Ledger) -> Iterator[Connection]:
    """Gives long work a connection, so that it keeps none from the calls."""
    database = ledger.database
    try:
        with closing(database.connect(WaitLimit(database))) as connection:
            connection.begin("read", (), (), WaitLimit(database, wait=_LONG_WAIT))
            yield connection
    except LedgerError:
        raise
    except Exception as error:  # Each driver has its own kinds.
        reason = str(error).partition("\n")[0]
        raise LedgerError(f"The ledger at {ledger.name} failed: {reason}") from error
