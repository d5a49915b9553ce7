"""The embedded ledger, for the threads and processes of one machine."""

import functools
import os
import re
import sqlite3
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from .. import migrations
from ..database import (
    NOW,
    POSITION,
    Connection,
    Cursor,
    Database,
    LedgerError,
    Mode,
    Query,
    Rows,
    WaitLimit,
)

_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table'"
_LARGEST_LOG = 4_000_000  # SQLite itself would checkpoint at about this many bytes.
_PURGE_WAIT = 3.0  # It is less than the time for which writers wait for a purge.
_LOOK_AT_LOG_EVERY = 32  # This counts commits.


def has_wal_reset_bug(version: tuple[int, ...] = sqlite3.sqlite_version_info) -> bool:
    """Returns whether a checkpoint during another process's write can lose a commit."""
    backports: dict[tuple[int, ...], int] = {(3, 44): 6, (3, 50): 7}
    if version[:2] in backports:
        return version[2] < backports[version[:2]]
    return version < (3, 51, 3)


class SqliteDatabase(Database):
    def __init__(self, path: Path) -> None:
        super().__init__(str(path), connections=1)
        self._path = path

    def connect(self, wait_limit: WaitLimit) -> Connection:
        path = self._path.resolve()
        _create_private(path)
        connection = _FileConnection(path)
        try:
            connection.use_wal(wait_limit)
            connection.migrate(wait_limit)
        except BaseException:
            connection.close()
            raise
        return connection

    @contextmanager
    def read_only(self) -> Iterator[Rows]:
        try:
            uri = f"{self._path.resolve().as_uri()}?mode=ro"
            with closing(sqlite3.connect(uri, uri=True)) as sqlite:
                yield lambda sql, values: sqlite.execute(sql, values).fetchall()
        except sqlite3.Error as error:
            message = f"The ledger at {self.name} cannot be read: {error}."
            raise LedgerError(message) from error

    def purge(self) -> None:
        """Rewrites the file, and empties the log. Writers wait meanwhile."""
        try:
            with closing(sqlite3.connect(self._path, timeout=_PURGE_WAIT)) as sqlite:
                sqlite.execute("PRAGMA fullfsync = ON")
                sqlite.execute("VACUUM")
                # This kind of checkpoint takes the write lock, so no write overlaps it.
                # It does not wait for another checkpoint, so it is tried again.
                deadline = time.monotonic() + _PURGE_WAIT
                while sqlite.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                    if time.monotonic() > deadline:
                        raise self.busy()
                    time.sleep(0.05)
        except sqlite3.Error as error:
            raise LedgerError(f"The ledger at {self.name} failed: {error}.") from error


class MemoryDatabase(Database):
    """A ledger that lasts only as long as the process, for tests and backtests."""

    def __init__(self, clock: Callable[[], float] | None = None) -> None:
        super().__init__("memory", connections=1)
        self._connection = _Connection(":memory:", clock)
        self._connection.migrate(WaitLimit(self))
        weakref.finalize(self, self._connection.sqlite.close).atexit = False

    def connect(self, wait_limit: WaitLimit) -> Connection:
        return self._connection


class _Connection:
    def __init__(
        self, path: Path | str, clock: Callable[[], float] | None = None
    ) -> None:
        self._clock = clock
        self.sqlite = sqlite3.connect(
            path, isolation_level=None, check_same_thread=False
        )
        self._mode: Mode | None = None
        self._wait = -1.0
        self._changed = 0
        self.began = self.now = 0.0
        self.commit_sent = False

    def migrate(self, wait_limit: WaitLimit) -> None:
        if migrations.steps_taken(self, self._tables()) < len(migrations.STEPS):
            self.begin("durable", (), (), wait_limit)
            migrations.migrate(self, self._tables(), "sqlite")
            self.commit()

    def begin(
        self,
        mode: Mode,
        locks: Sequence[str],
        ahead: Sequence[Query],
        wait_limit: WaitLimit,
    ) -> None:
        execute, self.commit_sent = self.sqlite.execute, False
        self._wait_at_most(wait_limit.left())
        if mode == "read":
            execute("BEGIN")
        else:
            if mode != self._mode:
                level = "FULL" if mode == "durable" else "NORMAL"
                execute(f"PRAGMA synchronous = {level}")
                self._mode = mode
            # SQLite has one writer at a time, which covers every lock.
            execute("BEGIN IMMEDIATE")
        self.began, self.now = time.monotonic(), (self._clock or time.time)()

    def execute(self, sql: str, values: Sequence[object] = (), /) -> Cursor:
        sql, places = _with_clock_as_value(sql)
        if places:
            values = list(values)
            for place in places:
                values.insert(place, self.now)
        return self.sqlite.execute(sql, values)

    def rows(self, sql: str, values: tuple[object, ...] = (), /) -> list[Any]:
        return self.execute(sql, values).fetchall()

    def change(self, sql: str, values: Sequence[object] = (), /) -> None:
        self._changed = self.execute(sql, values).rowcount

    def commit(self) -> int:
        if not self.commit_sent:
            self.commit_sent = True
            self.sqlite.execute("COMMIT")
        return self._changed

    def close(self) -> None:
        self.sqlite.rollback()

    def _tables(self) -> set[str]:
        return {name for (name,) in self.rows(_TABLES)}

    def _wait_at_most(self, seconds: float) -> None:
        if abs(seconds - self._wait) > 0.05 * seconds:
            self._wait = seconds
            self.sqlite.execute(f"PRAGMA busy_timeout = {max(0, int(seconds * 1000))}")


class _FileConnection(_Connection):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._path = path
        self._checkpoints_itself = has_wal_reset_bug()
        self._until_look = 0

    def use_wal(self, wait_limit: WaitLimit) -> None:
        # When processes race to switch a new file to WAL, SQLite does not wait.
        while True:
            try:
                self._wait_at_most(wait_limit.left())
                self.rows("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:
                busy = error.sqlite_errorname.startswith("SQLITE_BUSY")
                if not busy or wait_limit.left() <= 0:
                    raise
                time.sleep(0.01)
        self.rows("PRAGMA fullfsync = ON")  # macOS does not flush otherwise.
        if self._checkpoints_itself:
            self.rows("PRAGMA wal_autocheckpoint = 0")
            self.rows(f"PRAGMA journal_size_limit = {_LARGEST_LOG}")

    def begin(
        self,
        mode: Mode,
        locks: Sequence[str],
        ahead: Sequence[Query],
        wait_limit: WaitLimit,
    ) -> None:
        super().begin(mode, locks, ahead, wait_limit)
        if self._checkpoints_itself and mode != "read":
            self._until_look -= 1
            if self._until_look < 0:
                self._until_look = _LOOK_AT_LOG_EVERY
                if self._checkpoint_if_due():
                    # Only a transaction that begins afterwards starts the log anew.
                    self.sqlite.rollback()
                    super().begin(mode, locks, ahead, wait_limit)

    def close(self) -> None:
        self.sqlite.close()

    def _checkpoint_if_due(self) -> bool:
        """Checkpoints a large log, and returns whether it did. Hold the write lock."""
        # On failure the log only grows until the next try.
        with suppress(OSError, sqlite3.Error):
            if Path(f"{self._path}-wal").stat().st_size > _LARGEST_LOG:
                with closing(sqlite3.connect(self._path)) as other:
                    other.execute("PRAGMA fullfsync = ON")
                    other.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
                return True
        return False


@functools.lru_cache(maxsize=256)
def _with_clock_as_value(sql: str) -> tuple[str, list[int]]:
    """Returns SQL with `?` for the clock, so it stays cached, and those positions."""
    sql = sql.replace(POSITION, "instr")
    marks = re.findall(rf"\?|{re.escape(NOW)}", sql)
    return sql.replace(NOW, "?"), [i for i, mark in enumerate(marks) if mark == NOW]


def _create_private(path: Path) -> None:
    """Creates an empty file that only its owner can read. Side files copy its mode."""
    if not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Closing the real file would drop the locks that SQLite holds on it for
        # another thread, so it is made under another name.
        draft = path.with_name(f".ledger-{os.urandom(8).hex()}")
        draft.touch(mode=0o600)
        try:
            path.hardlink_to(draft)
        except FileExistsError:
            pass
        except OSError:  # The file system has no hard links.
            path.touch(mode=0o600)
        finally:
            draft.unlink()
    elif path.is_file() and path.stat().st_size == 0:
        with suppress(PermissionError):
            path.chmod(0o600)
