"""The package's own connections, for a host that brings no client.

They are a bare httpcore2 pool, since a client's cookies, auth and redirects are
unwanted. Only a client can choose among the environment's proxies, so those get one.
"""

import functools
import ipaddress
import re
import socket
import ssl
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any, NamedTuple, TypeVar
from urllib.request import getproxies

import httpcore2
import httpx2

from ...phrases import say
from ...results import ConfigurationError
from .messages import OWN_HEADERS, Message
from .streams import AsyncStream, DeadlinePassed, SyncStream
from .tls import shared_context
from .watch import Watch

T = TypeVar("T")

# An agent thinks between its calls, so connections are kept for long, though not for
# the minute after which many load balancers forget them.
_LIMITS: dict[str, Any] = {
    "max_connections": None,
    "max_keepalive_connections": 20,
    "keepalive_expiry": 50,
}
_ERRORS = (
    httpcore2.NetworkError,
    httpcore2.ProtocolError,
    httpcore2.TimeoutException,
    httpcore2.UnsupportedProtocol,
)
# This matches an origin, then a path and query that httpx2 would leave unchanged.
_PLAIN_URL = re.compile(
    r"(https?://[\w.:-]+)((?:/(?!\.)[\w.~%!$&()*+,;=:@-]*)+(?:\?[\w.~%&=,+:@/-]+)?)",
    re.ASCII,
)


class SyncPool:
    def __init__(self, tls: ssl.SSLContext) -> None:
        backend = _SyncBackend()
        self._pool = httpcore2.ConnectionPool(tls, network_backend=backend, **_LIMITS)

    def send(self, message: Message, watch: Watch) -> httpx2.Response:
        extensions = {"trace": watch.trace, "timeout": {"connect": watch.time_left()}}
        try:
            return _response(self._pool.handle_request(_request(message, extensions)))
        except _ERRORS as error:
            raise _for_httpx(error) from None

    def close(self) -> None:
        self._pool.close()


class AsyncPool:
    def __init__(self, tls: ssl.SSLContext) -> None:
        self._pool = httpcore2.AsyncConnectionPool(
            tls, network_backend=_AsyncBackend(), **_LIMITS
        )

    async def send(self, message: Message, watch: Watch) -> httpx2.Response:
        request = _request(message, {"trace": watch.atrace})
        try:
            return _response(await self._pool.handle_async_request(request))
        except _ERRORS as error:
            raise _for_httpx(error) from None

    async def aclose(self) -> None:
        await self._pool.aclose()


def open_sync(tls: ssl.SSLContext | None) -> SyncPool | httpx2.Client:
    trusted = tls or shared_context()
    return _proxy_client(httpx2.Client, trusted) or SyncPool(trusted)


def open_async(tls: ssl.SSLContext | None) -> AsyncPool | httpx2.AsyncClient:
    """Returns a pool. This blocks, and must run in a thread with no event loop."""
    import anyio

    # Otherwise the first request loads anyio's backend, and holds up the loop.
    anyio.run(anyio.sleep, 0)
    trusted = tls or shared_context()
    return _proxy_client(httpx2.AsyncClient, trusted) or AsyncPool(trusted)


def _proxy_client(client: Callable[..., T], tls: ssl.SSLContext) -> T | None:
    if getproxies().keys().isdisjoint({"http", "https", "all"}):
        return None
    try:
        return client(
            headers=list(OWN_HEADERS.values()),
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=())),
            limits=httpx2.Limits(**_LIMITS),
            verify=tls,
        )
    except (ImportError, ValueError, httpx2.InvalidURL):  # It may quote a password.
        raise ConfigurationError(say("transport.proxy_unusable")) from None


def _request(message: Message, extensions: dict[str, Any]) -> httpcore2.Request:
    if plain := _PLAIN_URL.fullmatch(message.url):
        # Parsing a URL is slow, so only its origin is parsed, and only once.
        url, target = _parsed_origin(plain[1]), plain[2].encode("ascii")
    else:
        url = _parsed(message.url)
        target = url.target
    headers = message.all_headers(url.authority, OWN_HEADERS)
    return httpcore2.Request(
        message.method,
        httpcore2.URL(scheme=url.scheme, host=url.host, port=url.port, target=target),
        headers=[(name.encode(), value.encode()) for name, value in headers],
        content=message.content,
        extensions=extensions,
    )


class _Url(NamedTuple):
    scheme: bytes
    host: bytes
    port: int | None
    authority: str
    target: bytes


def _parsed(text: str) -> _Url:
    url = httpx2.URL(text)
    authority = url.netloc.decode("ascii")
    return _Url(url.raw_scheme, url.raw_host, url.port, authority, url.raw_path)


_parsed_origin = functools.lru_cache(maxsize=64)(_parsed)


def _response(response: httpcore2.Response) -> httpx2.Response:
    """Returns httpx2's form of the response, which can undo a Content-Encoding."""
    return httpx2.Response(
        response.status,
        headers=response.headers,
        stream=_Body(response),
        extensions=response.extensions,
    )


class _Body(httpx2.SyncByteStream, httpx2.AsyncByteStream):
    def __init__(self, response: httpcore2.Response) -> None:
        self._stream: Any = response.stream

    def __iter__(self) -> Iterator[bytes]:
        try:
            yield from self._stream
        except _ERRORS as error:
            raise _for_httpx(error) from None

    async def __aiter__(self) -> AsyncIterator[bytes]:
        chunks = aiter(self._stream)
        try:
            async for chunk in chunks:
                yield chunk
        except _ERRORS as error:
            raise _for_httpx(error) from None
        finally:
            await chunks.aclose()

    def close(self) -> None:
        self._stream.close()

    async def aclose(self) -> None:
        await self._stream.aclose()


def _for_httpx(error: Exception) -> Exception:
    """Returns httpx2's error of the same name, as a host's client would raise it."""
    twin: type[Exception] = getattr(httpx2, type(error).__name__)
    return twin(str(error))


class _AsyncBackend(httpcore2.AnyIOBackend):
    async def connect_tcp(self, *address: Any, **options: Any) -> Any:
        return AsyncStream(await super().connect_tcp(*address, **options))


class _SyncBackend(httpcore2.SyncBackend):
    def connect_tcp(
        self, host: str, port: int, timeout: float | None = None, *_: Any, **__: Any
    ) -> Any:
        """Tries each address of the host in turn, all within the timeout."""
        assert timeout is not None
        deadline = time.monotonic() + timeout
        *earlier, last = _addresses(host, port, timeout)
        for address in earlier:
            try:
                # An address that stays silent must leave time for the others.
                return self._connect(address, (deadline - time.monotonic()) / 2)
            except (httpcore2.ConnectError, httpcore2.ConnectTimeout):
                continue
        return self._connect(last, deadline - time.monotonic())

    def _connect(self, address: tuple[str, int], timeout: float) -> SyncStream:
        if timeout <= 0:
            raise DeadlinePassed
        return SyncStream(super().connect_tcp(*address, timeout))


def _addresses(host: str, port: int, seconds: float) -> list[tuple[str, int]]:
    """Looks the name up in a thread, since the resolver ignores any timeout."""
    try:
        ipaddress.ip_address(host)
    except ValueError:
        pass
    else:
        return [(host, port)]
    answers: list[Any] = []

    def ask() -> None:
        try:
            answers.append(socket.getaddrinfo(host, port, 0, socket.SOCK_STREAM))
        except Exception as error:  # noqa: BLE001 (raised again below)
            answers.append(error)

    # A daemon thread does not hold up exit if the resolver never answers.
    thread = threading.Thread(target=ask, name="toolcharter-lookup", daemon=True)
    try:
        thread.start()
    except RuntimeError:  # Python is exiting, or has no thread to spare.
        return [(host, port)]
    thread.join(seconds)
    if not answers:
        raise DeadlinePassed
    if isinstance(answers[0], Exception):
        raise httpcore2.ConnectError(str(answers[0]))
    return [_address(*found[4]) for found in answers[0]] or [(host, port)]


def _address(host: str, port: int, _flow: int = 0, zone: int = 0) -> tuple[str, int]:
    return (f"{host}%{zone}" if zone else host), port
