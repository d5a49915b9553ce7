"""Threads for blocking work. They start on demand, and never hold up an exit."""

import contextvars
import os
import queue
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Generic, Literal, Protocol, TypeVar

T = TypeVar("T")

_IDLE = 10.0


class Resettable(Protocol):
    def reset(self) -> None: ...


_SHARED_BY_THREADS: weakref.WeakSet[Resettable] = weakref.WeakSet()


def reset_now_and_after_fork(state: Resettable) -> None:
    """Resets `state` now, and in each forked child, which lacks its threads."""
    state.reset()
    _SHARED_BY_THREADS.add(state)


def _reset_in_child() -> None:
    for state in _SHARED_BY_THREADS:
        state.reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_in_child)


class Workers:
    def __init__(self, most: int) -> None:
        self._most = most
        reset_now_and_after_fork(self)

    def reset(self) -> None:
        self._jobs: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._threads = self._unfinished = 0

    def start(self, job: Callable[[], None]) -> None:
        """Queues a job, which must not raise."""
        with self._lock:
            if self._threads <= self._unfinished and self._threads < self._most:
                threading.Thread(
                    target=self._work, name="toolcharter", daemon=True
                ).start()
                self._threads += 1
            self._unfinished += 1
        self._jobs.put(job)

    def _work(self) -> None:
        while True:
            try:
                self._jobs.get(timeout=_IDLE)()
            except queue.Empty:
                with self._lock:
                    if self._unfinished < self._threads:
                        self._threads -= 1
                        return
            else:
                with self._lock:
                    self._unfinished -= 1


class ThreadJob(Generic[T]):
    """Work for another thread, whose task may be cancelled or run out of time.

    Work that has not begun by then is dropped. Otherwise `take_back` is called once
    the work is over, so that what it did can be taken back.
    """

    def __init__(
        self, work: Callable[[], T], take_back: Callable[[], None] | None = None
    ) -> None:
        import asyncio

        self._work, self._take_back = work, take_back
        self._context = contextvars.copy_context()
        self._loop = asyncio.get_running_loop()
        self._future: asyncio.Future[T] = self._loop.create_future()
        self._lock = threading.Lock()
        self._state: Literal["wanted", "done", "dropped"] = "wanted"

    def __call__(self) -> None:
        if self._state == "dropped":
            return
        value = error = None
        try:
            value = self._context.run(self._work)
        except StopIteration:  # A future cannot hold it, and would never end.
            error = RuntimeError("The work raised StopIteration.")
        except BaseException as raised:  # noqa: BLE001 (the task gets it)
            error = raised  # type: ignore[assignment]
        if self._set_state("done") == "wanted":
            with suppress(RuntimeError):  # The loop has closed.
                self._loop.call_soon_threadsafe(self._deliver, value, error)
        elif self._take_back:
            self._context.run(self._take_back)

    async def value(self, timeout: float | None = None) -> T:
        """Waits for the work's value, or raises TimeoutError."""
        timer = None
        if timeout is not None:
            timer = self._loop.call_later(timeout, self._deliver, None, TimeoutError())
        try:
            return await self._future
        except BaseException:
            if self._set_state("dropped") == "done" and self._take_back:
                self._take_back()
            raise
        finally:
            if timer:
                timer.cancel()

    def _set_state(self, state: Literal["done", "dropped"]) -> str:
        with self._lock:
            previous, self._state = self._state, state
        return previous

    def _deliver(self, value: Any, error: BaseException | None) -> None:
        if self._future.done():
            return
        if error is None:
            self._future.set_result(value)
        else:
            self._future.set_exception(error)
