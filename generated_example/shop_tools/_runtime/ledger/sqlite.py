"""The embedded ledger, for the threads and processes of one machine."""

import os
import sqlite3
import time
from contextlib import suppress
from pathlib import Path

from .database import LOCK_WAIT, Connection, Database, Mode
from .schema import create_tables

_HAS_TABLES = "SELECT 1 FROM sqlite_master WHERE name = 'toolcharter_schema'"


class SqliteDatabase(Database):
    def __init__(self, path: Path) -> None:
        super().__init__(str(path), connections=1)
        self._path = path

    def connect(self) -> Connection:
        _create_private(self._path.resolve())
        connection = _Connection(self._path)
        try:
            connection.prepare()
        except BaseException:
            connection.close()
            raise
        return connection


class _Connection:
    def __init__(self, path: Path) -> None:
        self._sqlite = sqlite3.connect(
            path, timeout=LOCK_WAIT, isolation_level=None, check_same_thread=False
        )
        self.execute = self._sqlite.execute
        self._mode: Mode | None = None

    def prepare(self) -> None:
        self._use_wal()
        self.execute("PRAGMA fullfsync = ON")  # macOS does not flush otherwise
        if not self.execute(_HAS_TABLES).fetchall():
            self.begin("durable", None)
            if not self.execute(_HAS_TABLES).fetchall():
                create_tables(self, "WITHOUT ROWID")
            self.commit()

    def begin(self, mode: Mode, lock: str | None) -> float:
        if mode == "read":
            self.execute("BEGIN")
        else:
            if mode != self._mode:
                level = "FULL" if mode == "durable" else "NORMAL"
                self.execute(f"PRAGMA synchronous = {level}")
                self._mode = mode
            self.execute("BEGIN IMMEDIATE")  # one writer at a time covers every lock
        return time.time()

    def commit(self) -> None:
        self.execute("COMMIT")

    def close(self) -> None:
        self._sqlite.close()

    def _use_wal(self) -> None:
        # When processes race to switch a new file to WAL, SQLite does not wait.
        deadline = time.monotonic() + LOCK_WAIT
        while True:
            try:
                self.execute("PRAGMA journal_mode = WAL").fetchall()
                return
            except sqlite3.OperationalError as error:
                busy = error.sqlite_errorname.startswith("SQLITE_BUSY")
                if not busy or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)


def _create_private(path: Path) -> None:
    """Make an empty file for its owner alone. SQLite's side files copy its mode."""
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
        except OSError:  # a file system without hard links
            path.touch(mode=0o600)
        finally:
            draft.unlink()
    elif path.is_file() and path.stat().st_size == 0:
        with suppress(PermissionError):
            path.chmod(0o600)
