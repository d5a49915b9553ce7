"""Work that will wait for the same lock queues here, without holding a connection."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..threads import Workers, start_afresh_in_children
from .database import Patience

# One holds the lock, and one waits at the server to take it over at once.
_WIDTH = 2


class Lanes:
    def __init__(self) -> None:
        start_afresh_in_children(self)

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._queues: dict[str, list[Callable[[], None]]] = {}

    @contextmanager
    def turn(self, lane: str, patience: Patience) -> Iterator[None]:
        """For a caller with a thread of its own."""
        admitted = threading.Event()
        try:
            self._enter(lane, admitted.set)
            patience.wait_for(admitted.wait)
            yield
        finally:
            self._leave(lane, admitted.set)

    def start(self, lane: str, workers: Workers, errand: Callable[[], None]) -> None:
        """The errand takes a thread only when its turn has come."""

        def run() -> None:
            errand()
            self._leave(lane, admit)

        def admit() -> None:
            workers.start(run)

        self._enter(lane, admit)

    def _enter(self, lane: str, admit: Callable[[], None]) -> None:
        """`admit` is called when its turn has come, which may be now."""
        with self._lock:
            queue = self._queues.setdefault(lane, [])
            queue.append(admit)
            is_inside = len(queue) <= _WIDTH
        if is_inside:
            admit()

    def _leave(self, lane: str, admit: Callable[[], None]) -> None:
        with self._lock:
            queue = self._queues[lane]
            was_inside = admit in queue[:_WIDTH]
            queue.remove(admit)
            following = queue[_WIDTH - 1 : _WIDTH] if was_inside else []
            if not queue:
                del self._queues[lane]
        for admit_next in following:
            admit_next()
