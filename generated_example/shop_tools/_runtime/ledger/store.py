"""The ledger as callers see it: transactions, each bounded in time."""

import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from typing import Generic, NamedTuple, TypeVar

from ..effects import Effects
from ..threads import Errand, Workers
from ..trail.record import TrailRecord
from . import migrations, pruning, records
from .backlog import Backlog
from .database import Database, LedgerError, Mode, Patience, Query, Transaction
from .lanes import Lanes

T = TypeVar("T")

# A record brings only a few rows to each table, so pruning outpaces growth.
_PRUNE_EVERY = 200
_PRUNE_AT_MOST = 1000
_NO_LANE = nullcontext()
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
        self._lanes = Lanes() if database.size > 1 else None
        self._unpruned = _PRUNE_EVERY  # a short-lived process prunes too

    def transact(
        self,
        work: Callable[[Transaction], T],
        mode: Mode,
        *locks: str,
        wait: float = 0.0,
    ) -> T:
        """Block until it is done. For people, who must see this process's calls."""
        self.backlog.flush(Patience(self.database))
        wait = wait or (_REPORT_WAIT if mode == "read" else 0.0)
        return self.do(Job(work, mode, locks), Patience(self.database, wait=wait))

    def do(self, job: Job[T], patience: Patience) -> T:
        work, mode, locks, ahead = job
        if ahead is None:
            return self.database.transact(work, mode, locks, (), patience)
        ahead = (migrations.OLDEST_READER, *ahead)
        return self.database.transact(
            partial(_if_readable, work), mode, locks, ahead, patience
        )

    async def run(
        self,
        effects: Effects,
        job: Job[T],
        deadline: float,
        take_back: Callable[[], None] | None = None,
    ) -> T:
        """`take_back` is called if it may have committed with its caller unaware."""
        patience = Patience(self.database, deadline)
        lanes = self._lanes if job.locks else None
        if not effects.is_async:
            with lanes.turn(job.locks[0], patience) if lanes else _NO_LANE:
                return self._attempt(job, patience, take_back)
        errand = Errand(partial(self._outcome, job, patience, take_back), take_back)
        if lanes:
            lanes.start(job.locks[0], self._workers, errand)
        else:
            self._workers.start(errand)
        try:
            value = await errand.value(deadline - time.monotonic())
        except TimeoutError:
            raise self.database.busy() from None
        if isinstance(value, LedgerError):
            raise value
        return value

    async def run_or_defer(
        self, effects: Effects, deed: Callable[[Patience], None], deadline: float
    ) -> None:
        """Do it now if the ledger is up, and later if not. It must bear repeating."""
        now = partial(deed, Patience(self.database, deadline))
        try:
            if effects.is_async:
                errand = Errand(now)
                self._workers.start(errand)
                await errand.value(deadline - time.monotonic())
            else:
                now()
        except (LedgerError, TimeoutError):
            self.backlog.add_job(deed)
        except BaseException:
            self.backlog.add_job(deed)
            raise

    def prune_if_due(self, saved: int, patience: Patience) -> None:
        self._unpruned += saved
        if self._unpruned >= _PRUNE_EVERY:
            self._unpruned = 0
            with suppress(LedgerError):
                work = partial(pruning.prune, at_most=_PRUNE_AT_MOST)
                self.do(Job(work, "write", ["prune"], None), patience)

    def close(self) -> None:
        self.backlog.finish()
        self.database.close()

    def _attempt(
        self, job: Job[T], patience: Patience, take_back: Callable[[], None] | None
    ) -> T:
        try:
            self.backlog.run_jobs(patience)  # it may need an outcome that is unsaved
            return self.do(job, patience)
        except BaseException as error:
            if take_back and getattr(error, "may_have_committed", True):
                take_back()
            raise

    def _outcome(
        self, job: Job[T], patience: Patience, take_back: Callable[[], None] | None
    ) -> T | LedgerError:
        """A failure as a value, since an errand that raises counts as unheard."""
        try:
            return self._attempt(job, patience, take_back)
        except LedgerError as error:
            return error

    def _save_all(self, batch: list[TrailRecord], patience: Patience) -> None:
        def work(tx: Transaction) -> None:
            for record in batch:
                records.add(tx, record, self.retention)

        self.do(Job(work, "write"), patience)
        self.prune_if_due(len(batch), patience)


def _if_readable(work: Callable[[Transaction], T], tx: Transaction) -> T:
    migrations.check_version(tx)
    return work(tx)
