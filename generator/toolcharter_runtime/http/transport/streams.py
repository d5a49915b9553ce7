"""Network streams that obey the deadline of the request that is using them.

httpcore2 times each read and write alone, so a trickle of bytes could last for ever,
and its pool does not say how long a connection has been idle. These streams add both.
"""

import contextlib
import inspect
import re
import time
from collections.abc import Mapping
from contextvars import ContextVar
from types import SimpleNamespace
from typing import Any, Self

import httpx2

# Servers drop idle connections after as little as two seconds. Unless more is known,
# only a connection that was used within this time is sure to be open.
FRESH = 1.0
_SLICE = 16_384  # An upload looks at the clock after this many bytes.
_KEEP_ALIVE = re.compile(r'(?:^|[\s,;])timeout\s*=\s*"?(\d{1,9})', re.IGNORECASE)
_WRAPPER = f"wrapper of {__name__}"  # Several runtimes may share a host's client.


class DeadlinePassed(TimeoutError):
    """The request ran out of time."""


class StreamUse:
    """What one request asks of its connection, and learns about it."""

    def __init__(self, deadline: float, keep_alive: float | None) -> None:
        self.deadline = deadline
        self.keep_alive = keep_alive  # The host says that the server waits this long.
        self.is_surely_open = False  # This is set when an idle connection is taken.
        # A task that a host's hook has started inherits `current`, and may live on.
        self.is_over = False

    def time_left(self) -> float:
        if (left := self.deadline - time.monotonic()) <= 0:
            raise DeadlinePassed
        return left


current: ContextVar[StreamUse | None] = ContextVar("use", default=None)


class _TimedStream:
    """A stream wrapper that changes nothing outside a request of this package."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self._used_at = time.monotonic()
        self._keep_alive: int | None = None

    def note_reply(self, keep_alive_header: str) -> None:
        self._used_at = time.monotonic()
        # Apache names its timeout only in some replies, so silence changes nothing.
        if timeout := _KEEP_ALIVE.search(keep_alive_header):
            self._keep_alive = int(timeout[1])

    def get_extra_info(self, name: str) -> Any:
        # The pool asks this of an idle connection just before it sends on it.
        if name == "is_readable" and (use := _current_use()):
            known = [t for t in (self._keep_alive, use.keep_alive) if t is not None]
            # The margin covers the request's way to the server.
            safe = max(min(known) - 1, min(known) / 2) if known else FRESH
            use.is_surely_open = time.monotonic() - self._used_at < safe
        return self._stream.get_extra_info(name)


class SyncStream(_TimedStream):
    def read(self, max_bytes: int, timeout: float | None = None) -> Any:
        return self._stream.read(max_bytes, _time_left(timeout))

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        for at in range(0, len(buffer), _SLICE):
            self._stream.write(buffer[at : at + _SLICE], _time_left(timeout))

    def start_tls(self, **options: Any) -> Self:
        options["timeout"] = _time_left(None)
        return type(self)(self._stream.start_tls(**options))

    def close(self) -> None:
        self._stream.close()


class AsyncStream(_TimedStream):
    """The async wrapper. It sets no timeouts, since the loop's timer ends each wait."""

    async def read(self, max_bytes: int, timeout: float | None = None) -> Any:
        return await self._stream.read(max_bytes, timeout)

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        for at in range(0, len(buffer), _SLICE):
            _time_left(None)  # The timer cannot fire while the loop is blocked.
            await self._stream.write(buffer[at : at + _SLICE], timeout)

    async def start_tls(self, **options: Any) -> Self:
        return type(self)(await self._stream.start_tls(**options))

    async def aclose(self) -> None:
        await self._stream.aclose()


def note_reply(response: httpx2.Response, headers: Mapping[str, str]) -> None:
    """Records that the response's connection has just been used."""
    if wrapper := wrapper_of(response.extensions.get("network_stream")):
        wrapper.note_reply(headers.get("keep-alive", ""))


def wrapper_of(stream: Any) -> _TimedStream | None:
    """Returns the stream's wrapper, or None if it cannot have one.

    An httpx2 client takes no network backend, so its streams are altered in place.
    """
    if stream is None or isinstance(stream, _TimedStream):
        return stream
    if not hasattr(stream, _WRAPPER):
        with contextlib.suppress(AttributeError):
            methods = ("read", "write", "get_extra_info")
            plain = SimpleNamespace(**{name: getattr(stream, name) for name in methods})
            is_async = inspect.iscoroutinefunction(stream.write)
            wrapper = (AsyncStream if is_async else SyncStream)(plain)
            for name in methods:
                setattr(stream, name, getattr(wrapper, name))
            setattr(stream, _WRAPPER, wrapper)
    return getattr(stream, _WRAPPER, None)


def _current_use() -> StreamUse | None:
    use = current.get()
    return None if use is None or use.is_over else use


def _time_left(otherwise: float | None) -> float | None:
    use = _current_use()
    return use.time_left() if use else otherwise
