"""Work that no caller waits for: most of the trail, and outcomes to save again."""

import logging
import os
import threading
import weakref
from collections import deque
from collections.abc import Callable
from typing import TypeAlias

from ..trail.record import TrailRecord
from .database import LedgerError

Job: TypeAlias = Callable[[], None]

_DELAY = 0.1
_LONGEST_DELAY = 2.0
_BATCH = 500
_MAX_RECORDS = 20_000  # while the ledger is down, older ones are dropped

log = logging.getLogger("toolcharter")


class Backlog:
    """Its thread lives only while there is work, and Python waits for it at exit.

    That covers `multiprocessing` children too, which run no `atexit` hook.
    """

    def __init__(self, save: Callable[[list[TrailRecord]], None]) -> None:
        self._save = save
        self._reset()
        _BACKLOGS.add(self)

    def _reset(self) -> None:
        self._records: deque[TrailRecord] = deque(maxlen=_MAX_RECORDS)
        self._batch: list[TrailRecord] = []
        self._jobs: deque[Job] = deque()
        self._flushing = threading.Lock()
        self._running = threading.Lock()

    def add_record(self, record: TrailRecord) -> None:
        self._records.append(record)
        self._wake()

    def add_job(self, job: Job) -> None:
        """`job` is run until it raises no LedgerError, so it must bear repeating."""
        self._jobs.append(job)
        self._wake()

    def run_jobs(self) -> None:
        if self._jobs:
            with self._flushing:
                while self._jobs:
                    self._jobs[0]()
                    self._jobs.popleft()

    def flush(self) -> None:
        self.run_jobs()
        with self._flushing:
            for _ in range(len(self._records) // _BATCH + 1):
                while self._records and len(self._batch) < _BATCH:
                    self._batch.append(self._records.popleft())
                if self._batch:
                    self._save(self._batch)
                    self._batch = []

    def finish(self) -> None:
        """Try once more, and give up what cannot be saved."""
        try:
            self.flush()
        except LedgerError as error:
            with self._flushing:
                lost = len(self._jobs) + len(self._records) + len(self._batch)
                self._jobs.clear()
                self._records.clear()
                self._batch = []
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
            except RuntimeError:  # Python is exiting, or has no thread to spare
                pass
        self._running.release()
        self.finish()

    def _run(self) -> None:
        main, delay = threading.main_thread(), _DELAY
        try:
            while True:
                main.join(delay)  # a sleep that ends when the program does
                if not main.is_alive():
                    self.finish()
                    break
                try:
                    self.flush()
                    break
                except LedgerError as error:
                    if delay == _DELAY:
                        log.warning("%s The trail waits in memory.", error)
                    delay = min(2 * delay, _LONGEST_DELAY)
        finally:
            self._running.release()
        if self._records or self._jobs:
            self._wake()


_BACKLOGS: weakref.WeakSet[Backlog] = weakref.WeakSet()


def _leave_to_parent() -> None:
    for backlog in _BACKLOGS:
        backlog._reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_to_parent)
