"""One request and its reply over httpx2, bounded in time and size."""

import contextlib
import os
import time
import weakref
from collections.abc import AsyncGenerator, Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import httpx2

from ...results import ConfigurationError
from ..reply.receiving import Reply
from .senders import AsyncSender, Sender, new_async_sender, new_sender

if TYPE_CHECKING:
    import asyncio

HttpClient: TypeAlias = httpx2.Client | httpx2.AsyncClient

_OWN_HEADERS = {
    "accept": ("Accept", "*/*"),
    "accept-encoding": ("Accept-Encoding", "gzip, deflate"),
    "user-agent": ("User-Agent", f"toolcharter python-httpx2/{httpx2.__version__}"),
}
_deadline: ContextVar[float | None] = ContextVar("deadline", default=None)


@dataclass(slots=True, repr=False)
class Message:
    """A request as it leaves, credentials included."""

    method: str
    url: str
    headers: dict[str, tuple[str, str]]  # by lower case
    content: bytes | None = None
    # Whether the headers, parameters and auth of the host's own client belong on it.
    for_api: bool = True


def connections_for(http_client: HttpClient | None, *, is_async: bool) -> "Connections":
    if is_async and isinstance(http_client, httpx2.AsyncClient | None):
        return AsyncConnections(http_client)
    if not is_async and isinstance(http_client, httpx2.Client | None):
        return SyncConnections(http_client)
    wanted = "AsyncClient for AsyncTools" if is_async else "Client for Tools"
    raise ConfigurationError(f"http_client must be an httpx2.{wanted}.")


class SyncConnections:
    def __init__(self, hosts: httpx2.Client | None) -> None:
        self._hosts = hosts
        self._own: dict[int, Sender] = {}  # by process: sockets are not shared

    async def open(self) -> Sender:
        if self._hosts:
            return self._hosts
        if (client := self._own.get(os.getpid())) is None:
            client = self._own.setdefault(os.getpid(), new_sender())
            weakref.finalize(self, client.close).atexit = False
        return client

    async def exchange(self, message: Message, reply: Reply, deadline: float) -> None:
        """Fills `reply`, or records there what went wrong."""
        response, previous = None, _deadline.set(deadline)
        try:
            client = await self.open()
            request, options = _prepare(message, self._hosts, deadline)
            request.extensions["trace"] = _bound_new_connections
            reply.may_have_left = True
            if isinstance(client, httpx2.Client):
                response = client.send(request, **options)
            else:
                response = client.handle_request(request)
            reply.begin(response)
            # A host's hook or transport may have read the body already.
            is_raw = not self._hosts and "content-encoding" not in reply.headers
            raw = cast(httpx2.SyncByteStream, response.stream)
            for chunk in raw if is_raw else response.iter_bytes():
                if not reply.add(chunk):
                    break
                _time_left(deadline)
        except Exception as error:  # noqa: BLE001 (failure is data)
            reply.fail(error)
        finally:
            _deadline.reset(previous)
            if response is not None and not response.is_closed:
                with contextlib.suppress(Exception):
                    response.close()

    async def close(self) -> None:
        if client := self._own.pop(os.getpid(), None):
            client.close()


class AsyncConnections:
    def __init__(self, hosts: httpx2.AsyncClient | None) -> None:
        self._hosts = hosts
        # A connection works only in the process and the event loop that opened it.
        self._own: dict[tuple[int, asyncio.AbstractEventLoop], _LoopClient] = {}

    async def open(self) -> AsyncSender:
        import asyncio

        if self._hosts:
            return self._hosts
        key = (os.getpid(), asyncio.get_running_loop())
        if key not in self._own or self._own[key].is_spent:
            for old in list(self._own):
                if old[1].is_closed():
                    self._own.pop(old, None)
            self._own[key] = _LoopClient()
        return await asyncio.shield(self._own[key].ready)

    async def exchange(self, message: Message, reply: Reply, deadline: float) -> None:
        import asyncio

        response = None
        try:
            client = await self.open()
            request, options = _prepare(message, self._hosts, deadline)
            async with asyncio.timeout(deadline - time.monotonic()):
                reply.may_have_left = True
                if isinstance(client, httpx2.AsyncClient):
                    response = await client.send(request, **options)
                else:
                    response = await client.handle_async_request(request)
                reply.begin(response)
                async with contextlib.aclosing(response.aiter_bytes()) as chunks:
                    async for chunk in chunks:
                        if not reply.add(chunk):
                            break
        except Exception as error:  # noqa: BLE001 (failure is data)
            reply.fail(error)
        finally:
            if response is not None:
                with contextlib.suppress(Exception):
                    await response.aclose()

    async def close(self) -> None:
        import asyncio

        if own := self._own.pop((os.getpid(), asyncio.get_running_loop()), None):
            await asyncio.wait([own.ready])
            await own.lifetime.aclose()


Connections: TypeAlias = SyncConnections | AsyncConnections


class _LoopClient:
    """A client made once, off the loop, and closed when that loop shuts down."""

    def __init__(self) -> None:
        import asyncio

        # asyncio finishes each open generator before it closes a loop.
        self.lifetime = _async_client()
        self.ready = asyncio.ensure_future(anext(self.lifetime))

    @property
    def is_spent(self) -> bool:
        ready = self.ready
        return ready.done() and (ready.cancelled() or ready.exception() is not None)


async def _async_client() -> AsyncGenerator[AsyncSender, None]:
    import asyncio

    # Not `to_thread`: with this task's context, anyio would see a loop already running.
    making = asyncio.get_running_loop().run_in_executor(None, new_async_sender)
    async with await making as client:
        yield client


def _prepare(
    message: Message, hosts: HttpClient | None, deadline: float
) -> tuple[httpx2.Request, dict[str, Any]]:
    """Not `build_request`, which would add one user's cookies to another's call."""
    if hosts and hosts.is_closed:
        raise ConfigurationError("The host's http_client is closed.")
    url, defaults = message.url, _OWN_HEADERS
    options: dict[str, Any] = {"stream": True, "follow_redirects": False}
    if hosts and message.for_api:
        defaults = {name: (name, value) for name, value in hosts.headers.items()}
        if hosts.params:
            url += ("&" if "?" in url else "?") + str(hosts.params)
    if not message.for_api or "authorization" in message.headers:
        options["auth"] = None
    left = _time_left(deadline)
    # Connecting gives up first, since its own error shows that nothing was sent.
    timeout = {"pool": left * 0.9, "connect": left * 0.9, "write": left, "read": left}
    # Given a stream, httpx2 skips its slow work on the headers and leaves these to us.
    address, content = httpx2.URL(url), message.content or b""
    framing = {"host": ("Host", address.netloc.decode("ascii"))}
    if content or message.method in ("POST", "PUT", "PATCH", "QUERY"):
        framing["content-length"] = ("Content-Length", str(len(content)))
    request = httpx2.Request(
        message.method,
        address,
        headers=list((framing | defaults | message.headers).values()),
        stream=httpx2.ByteStream(content),
        extensions={"timeout": timeout},
    )
    if hosts:
        request.read()  # its hooks and auth may look at the content
    return request, options


def _time_left(deadline: float) -> float:
    if (left := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    return left


def _bound_new_connections(event: str, details: dict[str, Any]) -> None:
    """httpx2 times each read alone, so a trickle of bytes could last for ever."""
    if event.endswith(("connect_tcp.complete", "start_tls.complete")):
        stream = details["return_value"]
        # httpx2 promises this hook and the stream, but not that it can be altered.
        with contextlib.suppress(AttributeError):
            stream.read = _bounded(stream.read)


def _bounded(read: Callable[[int, float | None], bytes]) -> Callable[..., bytes]:
    def bounded_read(max_bytes: int, timeout: float | None = None) -> bytes:
        deadline = _deadline.get()
        return read(max_bytes, timeout if deadline is None else _time_left(deadline))

    return bounded_read
