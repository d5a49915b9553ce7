"""One request and its reply over httpx2, bounded in time and size."""

import contextlib
import os
import ssl
import weakref
from collections.abc import AsyncGenerator
from typing import TYPE_CHECKING, TypeAlias, cast

import httpx2

from ...results import ConfigurationError
from ..reply.receiving import RawReply
from . import hosts_client, streams
from .hosts_client import HttpClient
from .messages import Message
from .watch import Progress, Watch

if TYPE_CHECKING:
    import asyncio

    from .pool import AsyncPool, SyncPool

Sender: TypeAlias = "httpx2.Client | SyncPool"
AsyncSender: TypeAlias = "httpx2.AsyncClient | AsyncPool"


def connections_for(
    http_client: HttpClient | None,
    tls: ssl.SSLContext | None,
    keep_alive: float | None = None,
    *,
    is_async: bool,
) -> "Connections":
    if is_async and isinstance(http_client, httpx2.AsyncClient | None):
        return AsyncConnections(http_client, tls, keep_alive)
    if not is_async and isinstance(http_client, httpx2.Client | None):
        return SyncConnections(http_client, tls, keep_alive)
    wanted = "AsyncClient for AsyncTools" if is_async else "Client for Tools"
    raise ConfigurationError(f"http_client must be an httpx2.{wanted}.")


class SyncConnections:
    def __init__(
        self,
        hosts: httpx2.Client | None = None,
        tls: ssl.SSLContext | None = None,
        keep_alive: float | None = None,
    ) -> None:
        self._hosts, self._tls, self._keep_alive = hosts, tls, keep_alive
        self._own: dict[int, Sender] = {}  # Each process has its own sockets.

    async def open(self) -> Sender:
        if self._hosts:
            return self._hosts
        if (client := self._own.get(os.getpid())) is None:
            from .pool import open_sync  # httpcore2 is slow to load.

            client = self._own.setdefault(os.getpid(), open_sync(self._tls))
            weakref.finalize(self, client.close).atexit = False
        return client

    async def exchange(
        self,
        message: Message,
        reply: RawReply,
        deadline: float,
        progress: Progress | None = None,
    ) -> None:
        """Fills `reply`, or records there what went wrong."""
        watch = Watch(message, deadline, progress, self._keep_alive)
        response, previous = None, streams.current.set(watch)
        try:
            response = self._send(await self.open(), message, watch)
            reply.begin(response)
            raw = cast(httpx2.SyncByteStream, response.stream)
            for chunk in raw if _is_raw(reply, self._hosts) else response.iter_bytes():
                if not reply.add(chunk):
                    break
                watch.time_left()
        except Exception as error:  # noqa: BLE001 (failure is data)
            _fail(reply, error, watch)
        finally:
            watch.is_over = True
            streams.current.reset(previous)
            if response is not None:
                streams.note_reply(response, reply.headers)
                with contextlib.suppress(Exception):
                    response.close()

    async def close(self) -> None:
        if client := self._own.pop(os.getpid(), None):
            client.close()

    def _send(self, sender: Sender, message: Message, watch: Watch) -> httpx2.Response:
        while True:
            try:
                if isinstance(sender, httpx2.Client):
                    return hosts_client.send(sender, message, watch)
                return sender.send(message, watch)
            except httpx2.TransportError as error:
                if not watch.tries_again(error):
                    raise


class AsyncConnections:
    def __init__(
        self,
        hosts: httpx2.AsyncClient | None,
        tls: ssl.SSLContext | None,
        keep_alive: float | None,
    ) -> None:
        self._hosts, self._tls, self._keep_alive = hosts, tls, keep_alive
        # A connection works only in the process and the event loop that opened it.
        self._own: dict[tuple[int, asyncio.AbstractEventLoop], _LoopClient] = {}

    async def open(self) -> AsyncSender:
        import asyncio

        if self._hosts:
            return self._hosts
        key = (os.getpid(), asyncio.get_running_loop())
        own = self._own.get(key)
        if own is None or own.is_spent:
            for old in list(self._own):
                if old[1].is_closed():
                    self._own.pop(old, None)
            own = self._own[key] = _LoopClient(self._tls)
        return (
            own.ready.result() if own.ready.done() else await asyncio.shield(own.ready)
        )

    async def exchange(
        self,
        message: Message,
        reply: RawReply,
        deadline: float,
        progress: Progress | None = None,
    ) -> None:
        import asyncio

        watch = Watch(message, deadline, progress, self._keep_alive)
        response, previous = None, streams.current.set(watch)
        try:
            sender = await self.open()
            async with asyncio.timeout(watch.time_left()):
                response = await self._send(sender, message, watch)
                reply.begin(response)
                raw = cast(httpx2.AsyncByteStream, response.stream)
                body = raw if _is_raw(reply, self._hosts) else response.aiter_bytes()
                chunks = cast(AsyncGenerator[bytes, None], aiter(body))
                async with contextlib.aclosing(chunks):
                    async for chunk in chunks:
                        if not reply.add(chunk):
                            break
        except Exception as error:  # noqa: BLE001 (failure is data)
            _fail(reply, error, watch)
        finally:
            watch.is_over = True
            streams.current.reset(previous)
            if response is not None:
                streams.note_reply(response, reply.headers)
                with contextlib.suppress(Exception):
                    await response.aclose()

    async def close(self) -> None:
        import asyncio

        if own := self._own.pop((os.getpid(), asyncio.get_running_loop()), None):
            await asyncio.wait([own.ready])
            await own.lifetime.aclose()

    async def _send(
        self, sender: AsyncSender, message: Message, watch: Watch
    ) -> httpx2.Response:
        while True:
            try:
                if isinstance(sender, httpx2.AsyncClient):
                    return await hosts_client.send_async(sender, message, watch)
                return await sender.send(message, watch)
            except httpx2.TransportError as error:
                if not watch.tries_again(error):
                    raise


Connections: TypeAlias = SyncConnections | AsyncConnections


class _LoopClient:
    """A client made once, off the loop, and closed when that loop shuts down."""

    def __init__(self, tls: ssl.SSLContext | None) -> None:
        import asyncio

        # asyncio finishes each open generator before it closes a loop.
        self.lifetime = _async_client(tls)
        self.ready = asyncio.ensure_future(anext(self.lifetime))

    @property
    def is_spent(self) -> bool:
        ready = self.ready
        return ready.done() and (ready.cancelled() or ready.exception() is not None)


async def _async_client(
    tls: ssl.SSLContext | None,
) -> AsyncGenerator[AsyncSender, None]:
    import asyncio

    # `to_thread` would copy this task's context, and anyio would see a running loop.
    making = asyncio.get_running_loop().run_in_executor(None, _open_async, tls)
    async with contextlib.aclosing(await making) as client:
        yield client


def _open_async(tls: ssl.SSLContext | None) -> AsyncSender:
    from .pool import open_async  # httpcore2 is slow to load.

    return open_async(tls)


def _is_raw(reply: RawReply, hosts: HttpClient | None) -> bool:
    """Returns whether the body can be read raw. A host's hook may have consumed it."""
    return not hosts and "content-encoding" not in reply.headers


def _fail(reply: RawReply, error: Exception, watch: Watch) -> None:
    # A host's hook may raise for the API's status, but also for some call of its own.
    if isinstance(error, httpx2.HTTPStatusError) and watch.follows(error.request):
        reply.begin(error.response)
    reply.met_idle_close = watch.met_idle_close(error)
    reply.fail(error, may_have_left=watch.may_have_left(error))
