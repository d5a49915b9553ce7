"""The few things that differ between the sync and the async client.

The call path is written once, as coroutines over `Effects`. Sync effects never
suspend, so `run_sync` can drive such a coroutine to its end without an event loop.
asyncio is imported late because a sync program should not pay for it at start-up.
"""

import contextvars
import inspect
import queue
import time
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from functools import partial
from typing import Any, Protocol, TypeAlias, TypeVar, TypeVarTuple

from .threads import ThreadJob, Workers

T = TypeVar("T")
Args = TypeVarTuple("Args")
Step: TypeAlias = Callable[[], Coroutine[Any, Any, T]]

# These pools are apart from each other, the ledger's and the event loop's, so that a
# handful of slow approvers holds up nothing else.
_WORK = Workers(16)
_CALLBACKS = Workers(256)
_SIDE_BY_SIDE = Workers(256)


class Effects(Protocol):
    is_async: bool

    async def sleep(self, seconds: float) -> None: ...

    async def offload(self, fn: Callable[[*Args], T], *args: *Args) -> T:
        """Runs blocking work without holding up an event loop."""

    async def invoke(self, callback: Callable[..., Any], *args: object) -> Any:
        """Calls a host's callback, which may be sync or async in either client."""

    async def invoke_until(
        self, deadline: float, callback: Callable[..., Any], *args: object
    ) -> Any:
        """Calls a host's callback, and raises TimeoutError at the deadline.

        The sync client cannot stop a sync callback.
        """

    async def together(self, steps: Sequence[Step[T]]) -> list[T]: ...


class SyncEffects:
    is_async = False

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)  # noqa: ASYNC251 (there is no event loop to block)

    async def offload(self, fn: Callable[[*Args], T], *args: *Args) -> T:
        return fn(*args)

    async def invoke(self, callback: Callable[..., Any], *args: object) -> Any:
        value = callback(*args)
        return wait_for(value) if inspect.isawaitable(value) else value

    async def invoke_until(
        self, deadline: float, callback: Callable[..., Any], *args: object
    ) -> Any:
        value = callback(*args)
        if inspect.isawaitable(value):
            return wait_for(_until(deadline, value))
        return value

    async def together(self, steps: Sequence[Step[T]]) -> list[T]:
        ended: queue.SimpleQueue[BaseException | None] = queue.SimpleQueue()
        values: dict[int, T] = {}

        def run(index: int) -> None:
            try:
                values[index] = run_sync(steps[index]())
            except BaseException as error:  # noqa: BLE001 (raised again below)
                ended.put(error)
            else:
                ended.put(None)

        for index in range(1, len(steps)):
            _SIDE_BY_SIDE.start(partial(contextvars.copy_context().run, run, index))
        if steps:
            run(0)
        for _ in steps:
            if error := ended.get():
                raise error
        return [values[index] for index in range(len(steps))]


class AsyncEffects:
    is_async = True

    async def sleep(self, seconds: float) -> None:
        import asyncio

        await asyncio.sleep(seconds)

    async def offload(self, fn: Callable[[*Args], T], *args: *Args) -> T:
        return await _in_thread(_WORK, lambda: fn(*args))

    async def invoke(self, callback: Callable[..., Any], *args: object) -> Any:
        # A sync callback may block for long: an approver waits for a person.
        if inspect.iscoroutinefunction(callback):
            value = callback(*args)
        else:
            value = await _in_thread(_CALLBACKS, partial(callback, *args))
        return await value if inspect.isawaitable(value) else value

    async def invoke_until(
        self, deadline: float, callback: Callable[..., Any], *args: object
    ) -> Any:
        return await _until(deadline, self.invoke(callback, *args))

    async def together(self, steps: Sequence[Step[T]]) -> list[T]:
        import asyncio

        if len(steps) == 1:
            return [await steps[0]()]
        return await asyncio.gather(*(step() for step in steps))


def run_sync(coroutine: Coroutine[Any, Any, T]) -> T:
    """Runs a coroutine that awaits only `SyncEffects`, and returns its value."""
    try:
        coroutine.send(None)
    except StopIteration as finished:
        value: T = finished.value
        return value
    coroutine.close()
    raise RuntimeError("The sync client reached work that needs an event loop.")


def in_event_loop() -> bool:
    import asyncio

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def wait_for(awaitable: Awaitable[T]) -> T:
    """Runs the awaitable in a new event loop, and blocks until it is done."""
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    async def wait() -> T:
        return await awaitable

    if not in_event_loop():
        return asyncio.run(wait())
    # This call blocks the thread's own loop, as in a notebook, so use another thread.
    with ThreadPoolExecutor(1) as pool:
        context = contextvars.copy_context()
        return pool.submit(lambda: context.run(asyncio.run, wait())).result()


async def _in_thread(workers: Workers, work: Callable[[], T]) -> T:
    thread_job = ThreadJob(work)
    workers.start(thread_job)
    return await thread_job.value()


async def _until(deadline: float, awaitable: Awaitable[T]) -> T:
    import asyncio

    async with asyncio.timeout(deadline - time.monotonic()):
        return await awaitable
