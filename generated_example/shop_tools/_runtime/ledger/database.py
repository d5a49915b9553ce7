"""Transactions over a few reused connections, for either SQL dialect."""

import os
import queue
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, Literal, Protocol, TypeAlias, TypeVar

T = TypeVar("T")
# A "write" may be lost in a power cut. A "durable" one is on disk when it returns.
Mode: TypeAlias = Literal["read", "write", "durable"]

LOCK_WAIT = 5.0


class LedgerError(OSError):
    """The ledger could not do the work. The message holds no secret."""


class NewerLedgerError(LedgerError):
    """A later release of the runtime has changed the schema."""


class Cursor(Protocol):
    @property
    def rowcount(self) -> int: ...

    def fetchone(self) -> Any: ...

    def fetchall(self) -> list[Any]: ...


class Connection(Protocol):
    def execute(self, sql: str, values: Sequence[object] = (), /) -> Cursor:
        """Run SQL that marks its values with `?`."""

    def begin(self, mode: Mode, lock: str | None) -> float:
        """Start a transaction that excludes others with this lock; tell the time."""

    def commit(self) -> None: ...

    def close(self) -> None:
        """Close, rolling back any open transaction."""


class Transaction:
    def __init__(self, connection: Connection, mode: Mode, lock: str | None) -> None:
        self.now = connection.begin(mode, lock)
        self.execute = connection.execute


class Database(ABC):
    """Connects on first use, so that a ledger that is down delays nothing else."""

    def __init__(self, name: str, connections: int) -> None:
        self.name = name
        self._size = connections
        self._empty_pool()
        _DATABASES.add(self)

    @abstractmethod
    def connect(self) -> Connection:
        """A connection to a ledger whose tables exist."""

    def transact(
        self, work: Callable[[Transaction], T], mode: Mode, lock: str | None = None
    ) -> T:
        """Commit `work`. After a LedgerError the commit may still have happened."""
        permits, slots = self._permits, self._slots
        try:
            permits.get(timeout=LOCK_WAIT)
        except queue.Empty:
            raise LedgerError(f"The ledger at {self.name} is busy.") from None
        connection = slots.pop()
        try:
            transaction = None
            if connection is not None:
                try:
                    transaction = Transaction(connection, mode, lock)
                except ConnectionError:  # it broke while idle, as in a restart
                    _close(connection)
            if connection is None or transaction is None:
                connection = self.connect()
                transaction = Transaction(connection, mode, lock)
            value = work(transaction)
            connection.commit()
            return value
        except BaseException as error:
            _close(connection)
            connection = None
            if isinstance(error, Exception) and not isinstance(error, LedgerError):
                reason = str(error).partition("\n")[0] or type(error).__name__
                message = f"The ledger at {self.name} failed: {reason}"
                raise LedgerError(message) from error
            raise
        finally:
            slots.append(connection)
            permits.put(None)

    def close(self) -> None:
        """Close the connections. Later work opens new ones."""
        self._release(self._seize())

    def _empty_pool(self) -> None:
        # A permit is the right to take a slot. A LifoQueue does this, far more slowly.
        self._permits: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._slots: list[Connection | None] = []
        self._release(self._size)
        # For clients that nobody closes.
        weakref.finalize(self, _close_all, self._slots).atexit = False

    def _seize(self) -> int:
        seized = 0
        with suppress(queue.Empty):
            while seized < self._size:
                self._permits.get(timeout=2 * LOCK_WAIT)
                _close(self._slots.pop())
                seized += 1
        return seized

    def _release(self, slots: int) -> None:
        for _ in range(slots):
            self._slots.append(None)
            self._permits.put(None)


def _close_all(connections: list[Connection | None]) -> None:
    for connection in connections:
        _close(connection)


def _close(connection: Connection | None) -> None:
    if connection is not None:
        with suppress(Exception):
            connection.close()


# No connection may cross a fork: a child would share PostgreSQL's socket, and would
# believe that it holds SQLite's file locks, which corrupts the file.
_DATABASES: weakref.WeakSet[Database] = weakref.WeakSet()
_seized: list[tuple[Database, int]] = []


def _before_fork() -> None:
    for database in list(_DATABASES):
        _seized.append((database, database._seize()))


def _after_fork_in_parent() -> None:
    while _seized:
        database, slots = _seized.pop()
        database._release(slots)


def _after_fork_in_child() -> None:
    _seized.clear()
    for database in _DATABASES:
        database._empty_pool()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork,
        after_in_parent=_after_fork_in_parent,
        after_in_child=_after_fork_in_child,
    )
