"""Queues the jobs that need the same lock, so that they wait without a connection."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..threads import Workers, reset_now_and_after_fork
from .database import WaitLimit

# One job holds the lock, and one waits at the server to take it over at once.
_WIDTH = 2


class LockQueues:
    def __init__(self) -> None:
        reset_now_and_after_fork(self)

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._queues: dict[str, list[Callable[[], None]]] = {}

    @contextmanager
    def turn(self, lock_name: str, wait_limit: WaitLimit) -> Iterator[None]:
        """Waits for the caller's turn, which blocks its thread."""
        admitted = threading.Event()
        try:
            self._enter(lock_name, admitted.set)
            wait_limit.wait_for(admitted.wait)
            yield
        finally:
            self._leave(lock_name, admitted.set)

    def start(self, lock_name: str, workers: Workers, job: Callable[[], None]) -> None:
        """Queues the job, which takes a thread only when its turn has come."""

        def run() -> None:
            job()
            self._leave(lock_name, admit)

        def admit() -> None:
            workers.start(run)

        self._enter(lock_name, admit)

    def _enter(self, lock_name: str, admit: Callable[[], None]) -> None:
        """Queues `admit`, to be called when its turn comes, which may be now."""
        with self._lock:
            queue = self._queues.setdefault(lock_name, [])
            queue.append(admit)
            is_inside = len(queue) <= _WIDTH
        if is_inside:
            admit()

    def _leave(self, lock_name: str, admit: Callable[[], None]) -> None:
        with self._lock:
            queue = self._queues[lock_name]
            was_inside = admit in queue[:_WIDTH]
            queue.remove(admit)
            following = queue[_WIDTH - 1 : _WIDTH] if was_inside else []
            if not queue:
                del self._queues[lock_name]
        for admit_next in following:
            admit_next()
