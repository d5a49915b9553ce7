"""The ledger as callers see it: transactions, each bounded in time."""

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
from .tables import records

T = TypeVar("T")

# A record brings only a few rows to each table, so pruning outpaces growth.
_PRUNE_EVERY = 200
_PRUNE_AT_MOST = 1000
_NO_QUEUE = nullcontext()
_REPORT_WAIT = 30.0  # for a person's query, which may read the whole trail


class Job(NamedTuple, Generic[T]):
    """One transaction."""

    work: Callable[[Transaction], T]
    mode: Mode
    # Always in one order, a subject first, so that two jobs never wait for each other.
    locks: Sequence[str] = ()
    # The queries that `work` will ask. None: it only changes rows, and can be repeated.
    ahead: Sequence[Query] | None = ()


class Ledger:
    def __init__(self, database: Database, retention: float) -> None:
        self.name = database.name
        self.retention = retention
        self.backlog = Backlog(database, self._save_all)
        self.database = database
        self._workers = Workers(database.size + 1)
        self._lock_queues = LockQueues() if database.size > 1 else None
        self._unpruned = _PRUNE_EVERY  # a short-lived process prunes too

    def transact(
        self,
        work: Callable[[Transaction], T],
        mode: Mode,
        *locks: str,
        wait: float = 0.0,
    ) -> T:
        """Block until it is done. For people, who must see this process's calls."""
        self.backlog.flush(WaitLimit(self.database))
        wait = wait or (_REPORT_WAIT if mode == "read" else 0.0)
        return self.do(Job(work, mode, locks), WaitLimit(self.database, wait=wait))

    def do(self, job: Job[T], wait_limit: WaitLimit) -> T:
        work, mode, locks, ahead = job
        if ahead is None:
            return self.database.transact(work, mode, locks, (), wait_limit)
        ahead = (migrations.OLDEST_READER, *ahead)
        return self.database.transact(
            partial(_if_readable, work), mode, locks, ahead, wait_limit
        )

    async def run(
        self,
        effects: Effects,
        job: Job[T],
        deadline: float,
        take_back: Callable[[], None] | None = None,
    ) -> T:
        """`take_back` is called if it may have committed with its caller unaware."""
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
        self, effects: Effects, deed: Callable[[WaitLimit], None], deadline: float
    ) -> None:
        """Do it now if the ledger is up, and later if not. It must bear repeating."""
        now = partial(deed, WaitLimit(self.database, deadline))
        try:
            if effects.is_async:
                thread_job = ThreadJob(now)
                self._workers.start(thread_job)
                await thread_job.value(deadline - time.monotonic())
            else:
                now()
        except (LedgerError, TimeoutError):
            self.backlog.add_job(deed)
        except BaseException:
            self.backlog.add_job(deed)
            raise

    def prune_if_due(self, saved: int, wait_limit: WaitLimit) -> None:
        self._unpruned += saved
        if self._unpruned >= _PRUNE_EVERY:
            self._unpruned = 0
            with suppress(LedgerError):
                work = partial(pruning.prune, at_most=_PRUNE_AT_MOST)
                self.do(Job(work, "write", ["prune"], None), wait_limit)

    def close(self) -> None:
        self.backlog.finish()
        self.database.close()

    def _attempt(
        self, job: Job[T], wait_limit: WaitLimit, take_back: Callable[[], None] | None
    ) -> T:
        try:
            self.backlog.run_jobs(wait_limit)  # it may need an outcome that is unsaved
            return self.do(job, wait_limit)
        except BaseException as error:
            if take_back and getattr(error, "may_have_committed", True):
                take_back()
            raise

    def _outcome(
        self, job: Job[T], wait_limit: WaitLimit, take_back: Callable[[], None] | None
    ) -> T | LedgerError:
        """A failure as a value, since a job that raises counts as unheard."""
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


def _if_readable(work: Callable[[Transaction], T], tx: Transaction) -> T:
    migrations.check_version(tx)
    return work(tx)
