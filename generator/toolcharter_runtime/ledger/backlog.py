"""Work that no caller waits for: most of the trail, and outcomes to save again."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

from ..threads import reset_now_and_after_fork
from ..trail.record import TrailRecord
from .database import Database, LedgerError, WaitLimit

DeferredJob: TypeAlias = Callable[[WaitLimit], None]

_DELAY = 0.1
_LONGEST_DELAY = 2.0
_LOOK_EVERY = 0.02
_LAST_WAIT = 1.0  # At exit, a ledger that has just failed gets this long.
_BATCH = 500
_MAX_RECORDS = 20_000  # While the ledger is down, older records are dropped.

log = logging.getLogger("toolcharter")


class Backlog:
    """A queue whose thread runs only while there is work.

    Python waits for that thread at exit, even in `multiprocessing` children, which run
    no `atexit` hook.
    """

    def __init__(
        self, database: Database, save: Callable[[list[TrailRecord], WaitLimit], None]
    ) -> None:
        self._database = database
        self._save = save
        reset_now_and_after_fork(self)

    def reset(self) -> None:
        self._records: deque[TrailRecord] = deque(maxlen=_MAX_RECORDS)
        self._batch: list[TrailRecord] = []
        self._jobs: deque[DeferredJob] = deque()
        self._flushing = threading.Lock()
        self._working = threading.Lock()
        self._running = threading.Lock()
        self._is_failing = False

    def add_record(self, record: TrailRecord) -> None:
        self._records.append(record)
        self._wake()

    def add_job(self, job: DeferredJob) -> None:
        """Runs `job` until it raises no LedgerError, so it must be safe to repeat."""
        self._jobs.append(job)
        self._wake()

    def run_jobs(self, wait_limit: WaitLimit) -> None:
        if self._jobs:
            with _holding(self._working, wait_limit):
                jobs = self._jobs
                while jobs:
                    jobs[0](wait_limit)
                    jobs.popleft()

    def flush(self, wait_limit: WaitLimit) -> None:
        self.run_jobs(wait_limit)
        with _holding(self._flushing, wait_limit):
            records, batch = self._records, self._batch
            for _ in range(len(records) // _BATCH + 1):
                while records and len(batch) < _BATCH:
                    batch.append(records.popleft())
                if batch:
                    self._save(batch, wait_limit)
                    batch.clear()

    def finish(self) -> None:
        """Tries once more, and gives up what cannot be saved."""
        wait = _LAST_WAIT if self._is_failing else 0.0
        try:
            self.flush(WaitLimit(self._database, wait=wait))
        except LedgerError as error:
            lost = len(self._jobs) + len(self._records) + len(self._batch)
            # These are replaced and not cleared, as the thread may still use them.
            self._jobs, self._batch = deque(), []
            self._records = deque(maxlen=_MAX_RECORDS)
            if lost:
                log.warning("%s Records that were not saved: %d.", error, lost)

    def _wake(self) -> None:
        if not self._running.acquire(blocking=False):
            return
        if threading.main_thread().is_alive():
            try:
                threading.Thread(
                    target=self._run, name="toolcharter-trail", daemon=False
                ).start()
                return
            except RuntimeError:  # Python is exiting, or has no thread to spare.
                pass
        self._running.release()
        self.finish()

    def _run(self) -> None:
        delay = _DELAY
        try:
            while True:
                if _program_ends_within(delay):
                    self.finish()
                    break
                try:
                    self.flush(WaitLimit(self._database))
                    self._is_failing = False
                    break
                except LedgerError as error:
                    self._is_failing = True
                    if delay == _DELAY:
                        log.warning("%s The trail waits in memory.", error)
                    delay = min(2 * delay, _LONGEST_DELAY)
        finally:
            self._running.release()
        if self._records or self._jobs:
            self._wake()


def _program_ends_within(delay: float) -> bool:
    """Polls, since joining the main thread can make Python 3.11 abandon this one."""
    for _ in range(round(delay / _LOOK_EVERY)):
        time.sleep(_LOOK_EVERY)
        if not threading.main_thread().is_alive():
            return True
    return False


@contextmanager
def _holding(lock: threading.Lock, wait_limit: WaitLimit) -> Iterator[None]:
    wait_limit.wait_for(lambda timeout: lock.acquire(timeout=timeout))
    try:
        yield
    finally:
        lock.release()
