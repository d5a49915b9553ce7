"""A loopback relay that stands for a network: it delays bytes, or swallows them."""

import asyncio
import threading
from contextlib import suppress
from typing import Self
from urllib.parse import urlsplit


class Relay:
    """`round_trip` is in seconds. A new connection costs one, for its handshake."""

    def __init__(self, url: str, round_trip: float = 0.0) -> None:
        self.connections = 0
        self.round_trips = 0  # times that a client spoke after having listened
        self.is_silent = False
        self._target = urlsplit(url)
        self._delay = round_trip / 2
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self) -> Self:
        starting = asyncio.start_server(self._serve, "127.0.0.1", 0, backlog=512)
        self._server = self._loop.run_until_complete(starting)
        port = self._server.sockets[0].getsockname()[1]
        place = self._target.netloc.rpartition(":")[0]
        self.url = self._target._replace(netloc=f"{place}:{port}").geturl()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        asyncio.run_coroutine_threadsafe(self._stop(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _stop(self) -> None:
        self._server.close()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)

    async def _serve(
        self, client: asyncio.StreamReader, to_client: asyncio.StreamWriter
    ) -> None:
        self.connections += 1
        has_listened = [True]
        with suppress(OSError, asyncio.CancelledError):
            await asyncio.sleep(2 * self._delay)
            server, to_server = await asyncio.open_connection(
                "127.0.0.1", self._target.port
            )
            try:
                await asyncio.gather(
                    self._pass(client, to_server, has_listened, is_client=True),
                    self._pass(server, to_client, has_listened, is_client=False),
                )
            finally:
                to_server.close()
        to_client.close()

    async def _pass(
        self,
        source: asyncio.StreamReader,
        sink: asyncio.StreamWriter,
        has_listened: list[bool],
        *,
        is_client: bool,
    ) -> None:
        def deliver(chunk: bytes) -> None:
            if not sink.is_closing():
                sink.write(chunk)

        with suppress(OSError):
            while chunk := await source.read(2**16):
                if not self.is_silent:
                    self.round_trips += is_client and has_listened[0]
                    has_listened[0] = not is_client
                    self._loop.call_later(self._delay, deliver, chunk)
        await asyncio.sleep(self._delay + 0.001)
        sink.close()
