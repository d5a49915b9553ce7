"""Does work in the background, in order, and tries again later what fails."""

import atexit
import heapq
import itertools
import logging
import threading
import time
import weakref
from collections.abc import Callable
from typing import TypeAlias

from ..threads import reset_now_and_after_fork

log = logging.getLogger("toolcharter")

# A job returns None when it is finished, or else the seconds until it is to run again.
# With 0 it keeps its place in the queue.
Job: TypeAlias = Callable[[], float | None]

CLOSING_WAIT = 2.0  # Closing, or exit, waits this many seconds for the last jobs.
MAX_JOBS = 1000
_retry_queues: "weakref.WeakSet[RetryQueue]" = weakref.WeakSet()


class RetryQueue:
    """A queue whose thread exists only while there is work, and never holds up exit."""

    _has_thread: bool

    def __init__(self, name: str) -> None:
        self._name = name
        self._serial = itertools.count()
        reset_now_and_after_fork(self)  # The parent delivers its own events.
        _retry_queues.add(self)

    def add(self, job: Job) -> None:
        with self._changed:
            if len(self._jobs) >= MAX_JOBS:
                # The oldest is dropped, as the newest most likely needs a person.
                self._jobs.remove(min(self._jobs, key=lambda each: each[1]))
                heapq.heapify(self._jobs)
                log.warning("%s is too far behind, so an event is dropped.", self._name)
            heapq.heappush(self._jobs, (time.monotonic(), next(self._serial), job))
            self._is_awaited = False
            self._changed.notify_all()
            if not self._has_thread:
                threading.Thread(
                    target=self._run, name="toolcharter-events", daemon=True
                ).start()
                self._has_thread = True

    def hold(self, seconds: float) -> None:
        """Starts no job for this long."""
        self._held_until = time.monotonic() + seconds

    def wait(self, until: float) -> bool:
        """Waits for the jobs due by `until`, and returns whether they finished."""

        def is_done() -> bool:
            return not self._is_busy and (not self._jobs or self._next_due() > until)

        with self._changed:
            return self._changed.wait_for(is_done, until - time.monotonic())

    def finish(self, until: float) -> None:
        """Waits for the jobs only once, so that close and exit do not both wait."""
        if not self._is_awaited:
            self._is_awaited = True
            self.wait(until)

    def reset(self) -> None:
        self._changed = threading.Condition()
        self._jobs: list[tuple[float, int, Job]] = []  # It is a heap, by due time.
        self._has_thread = self._is_busy = False
        self._is_awaited = True
        self._held_until = 0.0

    def _next_due(self) -> float:
        return max(self._jobs[0][0], self._held_until)

    def _run(self) -> None:
        while taken := self._next():
            due, serial, job = taken
            try:
                again = job()
            except BaseException as error:  # The host's code may raise anything.
                log.error(
                    "%s raised %s.", self._name, type(error).__name__, exc_info=error
                )
                again = None
            with self._changed:
                if again is not None:
                    due = time.monotonic() + again if again else due
                    heapq.heappush(self._jobs, (due, serial, job))
                self._is_busy = False
                self._changed.notify_all()

    def _next(self) -> tuple[float, int, Job] | None:
        with self._changed:
            while self._jobs:
                if (pause := self._next_due() - time.monotonic()) <= 0:
                    self._is_busy = True
                    return heapq.heappop(self._jobs)
                self._changed.wait(pause)
            self._has_thread = False
            return None


@atexit.register
def _finish_all() -> None:
    until = time.monotonic() + CLOSING_WAIT
    for retry_queue in list(_retry_queues):
        retry_queue.finish(until)
        if undone := len(retry_queue._jobs) + retry_queue._is_busy:
            log.warning("%s missed %d event(s) at exit.", retry_queue._name, undone)
