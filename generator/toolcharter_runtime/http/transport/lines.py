"""Makes each open connection obey the deadline of the request that is using it.

httpx2 times each read and write alone, so a trickle of bytes could last for ever, and
its pool does not say how long a connection has been idle. Both are added to the stream
here. Outside a request of this package, a stream behaves as before.
"""

import contextlib
import inspect
import time
from contextvars import ContextVar
from typing import Any

# Servers drop idle connections after as little as two seconds. A write that met such a
# close would have an unknown outcome, so it takes only a connection as fresh as this.
FRESH = 1.0
SLICE = 16_384  # of an upload, between two looks at the clock
_MARK = f"line of {__name__}"  # several packages may share a host's client


class Late(TimeoutError):
    """The deadline has passed."""


class Use:
    """What one request asks of its connection, and learns of it."""

    def __init__(self, deadline: float, *, wants_fresh: bool) -> None:
        self.deadline = deadline
        self.wants_fresh = wants_fresh
        self.idle: float | None = None  # None if the connection is new, or a stranger
        # A small body leaves with its head, which saves a packet and a system call.
        self.joins_body = False
        self.holds_head = False
        self.head = b""
        # A task that a host's hook has started inherits `current`, and may live on.
        self.is_over = False

    @property
    def is_fresh(self) -> bool:
        return self.idle is not None and self.idle < FRESH

    def time_left(self) -> float:
        if (left := self.deadline - time.monotonic()) <= 0:
            raise Late
        return left

    def slices(self, data: bytes) -> list[bytes]:
        if self.holds_head:
            self.holds_head, self.head = False, data
            return []
        if self.head:
            data, self.head = self.head + data, b""
            return [data]
        return [data[at : at + SLICE] for at in range(0, len(data), SLICE)]


current: ContextVar[Use | None] = ContextVar("use", default=None)


def _user() -> Use | None:
    use = current.get()
    return None if use is None or use.is_over else use


def adopt(stream: Any) -> None:
    """Take charge of a stream, or note that it has just been used."""
    if line := getattr(stream, _MARK, None):
        line.used_at = time.monotonic()
    elif stream is not None:
        # httpx2 promises the stream, but not that it can be altered.
        with contextlib.suppress(AttributeError):
            is_async = inspect.iscoroutinefunction(stream.write)
            setattr(stream, _MARK, (_AsyncLine if is_async else _SyncLine)(stream))


class _Line:
    def __init__(self, stream: Any) -> None:
        self.used_at = time.monotonic()
        self._write, self._info = stream.write, stream.get_extra_info
        stream.get_extra_info = self._extra_info

    def _extra_info(self, name: str) -> Any:
        """The pool asks this of an idle connection just before it sends on it."""
        if name == "is_readable" and (use := _user()):
            use.idle = time.monotonic() - self.used_at
        return self._info(name)


class _SyncLine(_Line):
    def __init__(self, stream: Any) -> None:
        super().__init__(stream)
        self._read = stream.read
        stream.read, stream.write = self.read, self.write

    def read(self, max_bytes: int, timeout: float | None = None) -> Any:
        use = _user()
        return self._read(max_bytes, use.time_left() if use else timeout)

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        if (use := _user()) is None:
            self._write(buffer, timeout)
            return
        for piece in use.slices(buffer):
            self._write(piece, use.time_left())


class _AsyncLine(_Line):
    """The loop's timer ends a wait, but cannot fire while the loop is blocked."""

    def __init__(self, stream: Any) -> None:
        super().__init__(stream)
        stream.write = self.write

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        if (use := _user()) is None:
            await self._write(buffer, timeout)
            return
        for piece in use.slices(buffer):
            use.time_left()
            await self._write(piece, timeout)
