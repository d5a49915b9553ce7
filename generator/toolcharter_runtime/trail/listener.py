"""Calls the host's `on_event`, sync or async, away from the call that caused it."""

import contextlib
import contextvars
import inspect
import logging
import os
import sys
import threading
import time
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, TypeAlias

from ..contract import JsonObject
from .retry_queue import MAX_JOBS, RetryQueue

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop, Task
    from concurrent.futures import Future

    Running: TypeAlias = Task[Any] | Future[Any]

log = logging.getLogger("toolcharter")

# A call waits this long for the hook. A hook that takes longer is never waited for
# again.
_QUICK = 0.05


class Listener:
    def __init__(self, hook: Callable[[JsonObject], Any]) -> None:
        self._hook = hook
        self._is_quick = True
        self._loop: tuple[int, AbstractEventLoop] | None = None
        self._running: dict[Running, threading.Event] = {}
        self._retry_queue = RetryQueue("on_event")
        self._note_loop()

    def send(self, event: JsonObject) -> None:
        if self._note_loop() and inspect.iscoroutinefunction(self._hook):
            self._start(self._hook(event))
            return
        context = contextvars.copy_context()
        self._retry_queue.add(lambda: context.run(self._call, event))
        if self._is_quick:
            self._is_quick = self._retry_queue.wait(time.monotonic() + _QUICK)

    def finish(self, until: float) -> None:
        self._retry_queue.finish(until)
        if not self._note_loop() and self._running_loop():
            for ended in list(self._running.values()):
                ended.wait(until - time.monotonic())

    def _running_loop(self) -> "AbstractEventLoop | None":
        process, loop = self._loop or (None, None)
        return loop if loop and process == os.getpid() and loop.is_running() else None

    def _note_loop(self) -> bool:
        """Remembers the running loop for async hooks, and returns whether one runs."""
        if asyncio := sys.modules.get("asyncio"):
            with contextlib.suppress(RuntimeError):
                self._loop = (os.getpid(), asyncio.get_running_loop())
                return True
        return False

    def _call(self, event: JsonObject) -> None:
        if inspect.isawaitable(value := self._hook(event)):
            self._start(value)

    def _start(self, value: Awaitable[Any]) -> None:
        import asyncio

        work = value if inspect.iscoroutine(value) else _awaited(value)
        if (loop := self._running_loop()) is None:
            asyncio.run(work)
        elif len(self._running) >= MAX_JOBS:
            work.close()
            log.warning("on_event is too far behind, so an event is dropped.")
        else:
            # A task of its own starts even if this call is the last thing on the loop.
            future: Running = (
                loop.create_task(work)
                if self._note_loop()
                else asyncio.run_coroutine_threadsafe(work, loop)
            )
            self._running[future] = threading.Event()
            future.add_done_callback(self._ended)

    def _ended(self, future: "Running") -> None:
        self._running.pop(future).set()
        if future.cancelled():
            log.warning("on_event was cancelled, because its event loop ended.")
        elif error := future.exception():
            log.error("on_event raised %s.", type(error).__name__, exc_info=error)


async def _awaited(value: Awaitable[Any]) -> None:
    await value
