"""Work that will wait for the same lock queues here, without holding a connection."""

import threading
from collections.abc import Callable

from ..threads import start_afresh_in_children

# One holds the lock, and one waits at the server to take it over at once.
_WIDTH = 2


class Lanes:
    def __init__(self) -> None:
        start_afresh_in_children(self)

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._queues: dict[str, list[Callable[[], None]]] = {}

    def enter(self, lane: str, admit: Callable[[], None]) -> None:
        """`admit` is called when its turn has come, which may be now."""
        with self._lock:
            queue = self._queues.setdefault(lane, [])
            queue.append(admit)
            is_inside = len(queue) <= _WIDTH
        if is_inside:
            admit()

    def leave(self, lane: str, admit: Callable[[], None]) -> None:
        with self._lock:
            queue = self._queues[lane]
            was_inside = admit in queue[:_WIDTH]
            queue.remove(admit)
            following = queue[_WIDTH - 1 : _WIDTH] if was_inside else []
            if not queue:
                del self._queues[lane]
        for admit_next in following:
            admit_next()
