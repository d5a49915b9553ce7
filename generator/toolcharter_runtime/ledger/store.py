"""The ledger as callers see it: transactions, each bounded in time."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from typing import Generic, NamedTuple, TypeVar

from ..effects import Effects
from ..threads import ThreadJob, Workers
from ..trail.record import TrailRecord
from . import migrations, pruning
from .backlog import Backlog
from .database import Database, LedgerError, Mode, Query, Transaction, WaitLimit
from .lock_queues import LockQueues
from .tables import records, settings, trail_index

T = TypeVar("T")

_RETENTION = 30 * 24 * 3600.0
_SETTINGS_LAST = 60.0  # After this many seconds, a process reads them again.
# A record brings only a few rows to each table, so pruning outpaces growth.
_PRUNE_EVERY = 200
_PRUNE_AT_MOST = 1000
_NO_QUEUE = nullcontext()
_REPORT_WAIT = 30.0  # A person's query may read the whole trail.


class Job(NamedTuple, Generic[T]):
    """One transaction."""

    work: Callable[[Transaction], T]
    mode: Mode
    # Locks are always in one order, the subject first, so that jobs cannot deadlock.
    locks: Sequence[str] = ()
    # These are the queries that `work` will run. With None, the ledger's version is not
    # checked, and `work` must be safe to repeat.
    ahead: Sequence[Query] | None = ()


class Ledger:
    def __init__(
        self, database: Database, package: str, retention: float | None = None
    ) -> None:
        """A `retention` is saved in the ledger, for every process of the package."""
        self.name = database.name
        self.retention = retention or _RETENTION
        self._package = package
        self._settings_read = -math.inf
        self._is_retention_unsaved = retention is not None
        self.backlog = Backlog(database, self._save_all)
        self.database = database
        self._workers = Workers(database.size + 1)
        self._lock_queues = LockQueues() if database.size > 1 else None
        self._unpruned = _PRUNE_EVERY  # A short-lived process prunes too.
        if retention is not None:
            self.backlog.add_job(self._save_retention)

    def transact(
        self,
        work: Callable[[Transaction], T],
        mode: Mode,
        *locks: str,
        wait: float = 0.0,
    ) -> T:
        """Saves the backlog and then runs `work`, so that people see recent calls."""
        self.backlog.flush(WaitLimit(self.database))
        if mode != "read":
            self._settings_read = -math.inf
        wait = wait or (_REPORT_WAIT if mode == "read" else 0.0)
        return self.do(Job(work, mode, locks), WaitLimit(self.database, wait=wait))

    def do(self, job: Job[T], wait_limit: WaitLimit) -> T:
        work, mode, locks, ahead = job
        if ahead is None:
            return self.database.transact(work, mode, locks, (), wait_limit)
        ahead = (migrations.OLDEST_READER, *ahead)
        return self.database.transact(
            partial(self._if_readable, work), mode, locks, ahead, wait_limit
        )

    async def run(
        self,
        effects: Effects,
        job: Job[T],
        deadline: float,
        take_back: Callable[[], None] | None = None,
    ) -> T:
        """Runs a job, and calls `take_back` if it fails but may have committed."""
        wait_limit = WaitLimit(self.database, deadline)
        lock_queues = self._lock_queues if job.locks else None
        if not effects.is_async:
            with (
                lock_queues.turn(job.locks[0], wait_limit) if lock_queues else _NO_QUEUE
            ):
                return self._attempt(job, wait_limit, take_back)
        thread_job = ThreadJob(
            partial(self._outcome, job, wait_limit, take_back), take_back
        )
        if lock_queues:
            lock_queues.start(job.locks[0], self._workers, thread_job)
        else:
            self._workers.start(thread_job)
        try:
            value = await thread_job.value(deadline - time.monotonic())
        except TimeoutError:
            raise self.database.busy() from None
        if isinstance(value, LedgerError):
            raise value
        return value

    async def run_or_defer(
        self, effects: Effects, work: Callable[[WaitLimit], None], deadline: float
    ) -> None:
        """Runs `work` now, or later if the ledger is down.

        It must be safe to repeat.
        """
        now = partial(work, WaitLimit(self.database, deadline))
        try:
            if effects.is_async:
                thread_job = ThreadJob(now)
                self._workers.start(thread_job)
                await thread_job.value(deadline - time.monotonic())
            else:
                now()
        except (LedgerError, TimeoutError):
            self.backlog.add_job(work)
        except BaseException:
            self.backlog.add_job(work)
            raise

    def prune_if_due(self, saved: int, wait_limit: WaitLimit) -> None:
        self._unpruned += saved
        if self._unpruned >= _PRUNE_EVERY:
            self._unpruned = 0
            with suppress(LedgerError):
                work = partial(pruning.prune, at_most=_PRUNE_AT_MOST)
                self.do(Job(work, "write", ["prune"], None), wait_limit)
                self._index_more(wait_limit)

    def index_trail(self) -> None:
        """Brings the index up to date. A search is right without it, but slower."""
        with suppress(LedgerError):  # The role may only be allowed to read.
            self.backlog.flush(WaitLimit(self.database))
            while self._index_more(WaitLimit(self.database)):
                time.sleep(0.001)  # Other threads may be waiting for the connection.

    def close(self) -> None:
        self.backlog.finish()
        self.database.close()

    def _index_more(self, wait_limit: WaitLimit) -> bool:
        """Indexes a batch, and returns whether there was one. Reading holds no lock."""
        if self.do(Job(trail_index.is_due, "read", ahead=None), wait_limit):
            self.do(
                Job(trail_index.extend, "write", [trail_index.LOCK], None), wait_limit
            )
        if found := self.do(
            Job(trail_index.missing_hashes, "read", (), None), wait_limit
        ):
            save = partial(trail_index.save_hashes, found=found)
            self.do(Job(save, "write", ahead=None), wait_limit)
        return bool(found)

    def _save_retention(self, wait_limit: WaitLimit) -> None:
        def work(tx: Transaction) -> None:
            if settings.retention(tx, self._package) != self.retention:
                settings.set_retention(tx, self._package, self.retention)

        self.do(Job(work, "durable"), wait_limit)
        self._is_retention_unsaved = False

    def _if_readable(self, work: Callable[[Transaction], T], tx: Transaction) -> T:
        migrations.check_version(tx)
        is_stale = time.monotonic() > self._settings_read + _SETTINGS_LAST
        if is_stale and not self._is_retention_unsaved:
            self.retention = settings.retention(tx, self._package) or self.retention
            self._settings_read = time.monotonic()
        return work(tx)

    def _attempt(
        self, job: Job[T], wait_limit: WaitLimit, take_back: Callable[[], None] | None
    ) -> T:
        try:
            # The job may need an outcome that is still unsaved.
            self.backlog.run_jobs(wait_limit)
            return self.do(job, wait_limit)
        except BaseException as error:
            if take_back and getattr(error, "may_have_committed", True):
                take_back()
            raise

    def _outcome(
        self, job: Job[T], wait_limit: WaitLimit, take_back: Callable[[], None] | None
    ) -> T | LedgerError:
        """Returns a failure as a value, since raising would trigger `take_back`."""
        try:
            return self._attempt(job, wait_limit, take_back)
        except LedgerError as error:
            return error

    def _save_all(self, batch: list[TrailRecord], wait_limit: WaitLimit) -> None:
        def work(tx: Transaction) -> None:
            for record in batch:
                records.add(tx, record, self.retention)

        self.do(Job(work, "write"), wait_limit)
        self.prune_if_due(len(batch), wait_limit)
