"""The few things that differ between the sync and the async client.

The call path is written once, as coroutines over `Effects`. Sync effects never
suspend, so `run_sync` can drive such a coroutine to its end without an event loop.
asyncio is imported late because a sync program should not pay for it at start-up.
"""

import contextvars
import functools
import inspect
import os
import time
from collections.abc import Awaitable, Callable, Coroutine
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, TypeVarTuple

if TYPE_CHECKING:
    from concurrent.futures import Executor

T = TypeVar("T")
Args = TypeVarTuple("Args")

# Not the loop's own few threads: a locked ledger would hold up its name look-ups,
# and a handful of slow approvers would hold up the ledger.
_WORK_THREADS = 16
_CALLBACK_THREADS = 256


class Effects(Protocol):
    is_async: bool

    async def sleep(self, seconds: float) -> None: ...

    async def offload(self, fn: Callable[[*Args], T], *args: *Args) -> T:
        """Run blocking work without holding up an event loop."""

    async def invoke(self, callback: Callable[..., Any], *args: object) -> Any:
        """Call a host's callback, which may be sync or async in either client."""


class SyncEffects:
    is_async = False

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)  # noqa: ASYNC251 (there is no event loop to block)

    async def offload(self, fn: Callable[[*Args], T], *args: *Args) -> T:
        return fn(*args)

    async def invoke(self, callback: Callable[..., Any], *args: object) -> Any:
        value = callback(*args)
        return _wait_for(value) if inspect.isawaitable(value) else value


class AsyncEffects:
    is_async = True

    async def sleep(self, seconds: float) -> None:
        import asyncio

        await asyncio.sleep(seconds)

    async def offload(self, fn: Callable[[*Args], T], *args: *Args) -> T:
        return await _in_thread(_WORK_THREADS, fn, *args)

    async def invoke(self, callback: Callable[..., Any], *args: object) -> Any:
        # A sync callback may block for long: an approver waits for a person.
        if inspect.iscoroutinefunction(callback):
            value = callback(*args)
        else:
            value = await _in_thread(_CALLBACK_THREADS, _call, callback, args)
        return await value if inspect.isawaitable(value) else value


def run_sync(coroutine: Coroutine[Any, Any, T]) -> T:
    """The value of a coroutine that awaits only `SyncEffects`."""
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


def _call(callback: Callable[..., Any], args: tuple[object, ...]) -> Any:
    try:
        return callback(*args)
    except StopIteration as error:  # a future cannot hold it, and would never end
        raise RuntimeError("The callback raised StopIteration.") from error


async def _in_thread(pool_size: int, fn: Callable[[*Args], T], *args: *Args) -> T:
    import asyncio

    context, pool = contextvars.copy_context(), _pool(pool_size, os.getpid())
    loop = asyncio.get_running_loop()
    return await loop.run_in_executor(pool, lambda: context.run(fn, *args))


@functools.cache
def _pool(size: int, _process: int) -> "Executor":
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(size, "toolcharter")


def _wait_for(awaitable: Awaitable[T]) -> T:
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    async def wait() -> T:
        return await awaitable

    if not in_event_loop():
        return asyncio.run(wait())
    # This thread's loop is stopped at our call, as in a notebook.
    with ThreadPoolExecutor(1) as pool:
        context = contextvars.copy_context()
        return pool.submit(lambda: context.run(asyncio.run, wait())).result()
