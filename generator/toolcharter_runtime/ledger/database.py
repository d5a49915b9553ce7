"""Transactions over a few reused connections, for either SQL dialect."""

import math
import os
import queue
import time
import weakref
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from typing import Any, Literal, Protocol, TypeAlias, TypeVar

T = TypeVar("T")
# A "write" may be lost in a power cut. A "durable" one is on disk when it returns.
Mode: TypeAlias = Literal["read", "write", "durable"]
Query: TypeAlias = tuple[str, tuple[object, ...]]
Rows: TypeAlias = Callable[[str, tuple[object, ...]], list[Any]]  # It runs a query.

LOCK_WAIT = 5.0
# In SQL, this is the database's clock. Unlike `Transaction.now`, it costs no round
# trip.
NOW = "{now}"
# In SQL, this function finds its second argument in its first, or gives 0.
POSITION = "{position}"


def advisory_key(lock: str) -> str:
    """Returns the two numbers of a lock in PostgreSQL. The first is toolcharter's."""
    return f"{0x746F6F6C}, {zlib.crc32(lock.encode()) >> 1}"


class LedgerError(OSError):
    """The ledger could not do the work. The message holds no secret."""

    may_have_committed = False


class NewerLedgerError(LedgerError):
    """A later release has changed the schema in a way that this one cannot follow."""

    def __init__(self, found: int, known: int) -> None:
        super().__init__(
            f"The ledger has schema version {found}, which is newer than this "
            f"package's {known}. Upgrade toolcharter and regenerate the package."
        )
        self.found, self.known = found, known


class MisplacedLedgerError(LedgerError):
    """The ledger's schema or rights are wrong, so only the host can fix it."""


class Cursor(Protocol):
    @property
    def rowcount(self) -> int: ...

    def fetchone(self) -> Any: ...

    def fetchall(self) -> list[Any]: ...


class Transaction(Protocol):
    """An open transaction. Its SQL marks values with `?`."""

    began: float  # It is on the monotonic clock, and no later than `now`.

    @property
    def now(self) -> float:
        """Returns the database's time, as of when the locks were taken."""

    def rows(self, sql: str, values: tuple[object, ...] = (), /) -> list[Any]:
        """Returns a query's rows.

        One that was listed in `ahead` costs no round trip.
        """

    def change(self, sql: str, values: Sequence[object] = (), /) -> object:
        """Runs a statement, which may be batched with the next query or the commit."""

    def execute(self, sql: str, values: Sequence[object] = (), /) -> Cursor: ...

    def commit(self) -> int:
        """Commits now, and returns the number of rows that the last change touched."""


class Connection(Transaction, Protocol):
    commit_sent: bool

    def begin(
        self,
        mode: Mode,
        locks: Sequence[str],
        ahead: Sequence[Query],
        wait_limit: "WaitLimit",
    ) -> None:
        """Starts a transaction that excludes others with any of these locks."""

    def close(self) -> None:
        """Closes the connection, and rolls back any open transaction."""


class StaleConnectionError(Exception):
    """A connection broke while idle, as in a restart. A new one may well work."""


class WaitLimit:
    """How long to wait: until a deadline, and only while the ledger makes progress."""

    def __init__(
        self, database: "Database", deadline: float = math.inf, wait: float = 0.0
    ) -> None:
        self._database = database
        self._deadline = deadline
        self._wait = wait or LOCK_WAIT
        self._since = time.monotonic()

    def left(self) -> float:
        stalled = max(self._since, self._database.last_change) + self._wait
        return min(self._deadline, stalled) - time.monotonic()

    def wait_for(self, acquire: Callable[[float], bool]) -> None:
        while (left := self.left()) > 0:
            if acquire(left):
                return
        raise self._database.busy()


class Database(ABC):
    """A connection pool. It connects on first use, so an outage delays nothing else."""

    is_remote = False  # If so, naming queries `ahead` saves round trips.

    def __init__(self, name: str, connections: int) -> None:
        self.name = name
        self.size = connections
        self.last_change = 0.0
        self._empty_pool()
        _DATABASES.add(self)

    @abstractmethod
    def connect(self, wait_limit: WaitLimit) -> Connection:
        """Returns a new connection, after bringing the tables up to date."""

    def read_only(self) -> AbstractContextManager[Rows]:
        """Opens the ledger as it is, with no migration. Raises LedgerError."""
        raise NotImplementedError

    def purge(self) -> None:
        """Removes deleted data from files that are ours to rewrite."""
        return

    def busy(self) -> LedgerError:
        return LedgerError(f"The ledger at {self.name} is busy, or does not answer.")

    def transact(
        self,
        work: Callable[[Transaction], T],
        mode: Mode,
        locks: Sequence[str],
        ahead: Sequence[Query],
        wait_limit: WaitLimit,
    ) -> T:
        permits, slots = self._permits, self._slots
        wait_limit.wait_for(self._take_permit)
        connection = slots.pop()
        try:
            while True:
                is_new = connection is None
                connection = connection or self.connect(wait_limit)
                try:
                    connection.begin(mode, locks, ahead, wait_limit)
                    value = work(connection)
                    connection.commit()
                    break
                except StaleConnectionError:
                    if is_new:
                        raise
                    _close(connection)
                    connection = None
        except BaseException as error:
            broken, connection = connection, None
            _close(broken)
            if isinstance(error, Exception) and not isinstance(error, LedgerError):
                reason = str(error).partition("\n")[0] or type(error).__name__
                failed = LedgerError(f"The ledger at {self.name} failed: {reason}")
                failed.may_have_committed = broken is not None and broken.commit_sent
                raise failed from error
            raise
        finally:
            slots.append(connection)
            permits.put(None)
        if mode != "read":
            self.last_change = time.monotonic()
        return value

    def _take_permit(self, timeout: float) -> bool:
        try:
            self._permits.get(timeout=timeout)
        except queue.Empty:
            return False
        return True

    def close(self) -> None:
        """Closes the idle connections. Later work opens new ones."""
        self._release(self._drain(wait=1.0))

    def _empty_pool(self) -> None:
        # A permit is the right to take a slot. A LifoQueue does this, far more slowly.
        self._permits: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._slots: list[Connection | None] = []
        self._release(self.size)
        # This covers clients that nobody closes.
        weakref.finalize(self, _close_all, self._slots).atexit = False

    def _drain(self, wait: float) -> int:
        drained = 0
        with suppress(queue.Empty):
            while drained < self.size:
                self._permits.get(timeout=wait)
                _close(self._slots.pop())
                drained += 1
        return drained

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
_drained: list[tuple[Database, int]] = []


def _before_fork() -> None:
    for database in list(_DATABASES):
        _drained.append((database, database._drain(2 * LOCK_WAIT)))


def _after_fork_in_parent() -> None:
    while _drained:
        database, slots = _drained.pop()
        database._release(slots)


def _after_fork_in_child() -> None:
    _drained.clear()
    for database in _DATABASES:
        database._empty_pool()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork,
        after_in_parent=_after_fork_in_parent,
        after_in_child=_after_fork_in_child,
    )
