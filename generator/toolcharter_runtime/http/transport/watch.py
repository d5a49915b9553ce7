"""Follows one request to the socket: stops it when late, and knows whether it left.

httpx2 reports each step of a request to its `trace` extension. A host's transport may
report nothing, so from the moment that it has the request, the request may have left.
"""

import time
from typing import Any, TypeAlias

import httpx2

from ...phrases import say
from ...results import ConfigurationError
from .messages import Message
from .streams import DeadlinePassed, StreamUse, wrapper_of

Progress: TypeAlias = Any  # It is a dict with the key "delivery".

# A transport raises these before it writes any of the request.
_BEFORE_SENDING = (
    httpx2.ConnectError,
    httpx2.ConnectTimeout,
    httpx2.PoolTimeout,
    httpx2.ProxyError,
    httpx2.UnsupportedProtocol,
    DeadlinePassed,
)
_CLOSED_BY_PEER = (httpx2.RemoteProtocolError, httpx2.ReadError, httpx2.WriteError)
# After one of these a host's client may send a write again, as Digest auth does.
_ASKS_FOR_A_RESEND = (401, 407, 429)


class Watch(StreamUse):
    def __init__(
        self,
        message: Message,
        deadline: float,
        progress: Progress | None,
        keep_alive: float | None,
    ) -> None:
        super().__init__(deadline, keep_alive)
        # A write that met an idle close would have an unknown outcome.
        self._avoids_idle = message.once and not message.may_resend
        # The monotonic clock stands still while a machine sleeps. Leases do not.
        self._wall_deadline = time.time() + deadline - time.monotonic()
        self._once = message.once
        self._progress = progress
        self._written = False
        self._may_resend = True
        self._connected = False
        self._on_idle_connection = False
        self._is_hosts = False
        self._untraced = False
        self.trusts_errors = True

    def hand_over(self, _request: httpx2.Request | None = None) -> None:
        """Notes that a host's transport is about to get the request."""
        self._check_time()
        self._written |= self._untraced
        self._is_hosts, self.is_surely_open = True, False
        self._note(untraced=True)

    def answered(self, _response: httpx2.Response) -> None:
        """Notes that a host's transport has returned, before the host's hooks run."""
        self._written = True
        self._note(untraced=False)

    def follows(self, request: httpx2.Request) -> bool:
        trace = request.extensions.get("trace")
        return trace in (self.trace, self.atrace)

    def may_have_left(self, error: Exception) -> bool:
        if self._written or not self._untraced:
            return self._written
        return not (self.trusts_errors and isinstance(error, _BEFORE_SENDING))

    def met_idle_close(self, error: Exception) -> bool:
        """Returns whether the server may have closed the idle connection it took."""
        return self._on_idle_connection and isinstance(error, _CLOSED_BY_PEER)

    def tries_again(self, error: Exception) -> bool:
        """Returns whether to resend a read now, on a connection that is surely open."""
        if self._once or not self.met_idle_close(error):
            return False
        self._avoids_idle, self._written = True, False
        self._on_idle_connection = False
        return True

    def trace(self, event: str, details: dict[str, Any]) -> None:
        if step := _STEPS.get(event):
            step(self, details)

    async def atrace(self, event: str, details: dict[str, Any]) -> None:
        if step := _STEPS.get(event):
            step(self, details)

    def _connecting(self, details: dict[str, Any]) -> None:
        self.trusts_errors = True
        self._note(untraced=False)
        if details.get("timeout"):
            details["timeout"] = self.time_left()

    def _connected_to(self, details: dict[str, Any]) -> None:
        self._connected = True
        wrapper_of(details["return_value"])

    def _failed_to_connect(self, details: dict[str, Any]) -> None:
        # Unless it was cancelled, a host's transport may now try some other way.
        if isinstance(details["exception"], Exception):
            self._note(untraced=self._is_hosts)

    def _sending_http1(self, details: dict[str, Any]) -> None:
        if details["request"].method == b"CONNECT":  # This opens a proxy's tunnel.
            return
        self._on_idle_connection = not (self._connected or self.is_surely_open)
        # Both describe this connection alone, and a host's client may take another.
        self._connected = self.is_surely_open = False
        if self._avoids_idle and self._on_idle_connection:
            self._check_time()
            import httpcore2  # It is slow to load, and by now it is loaded.

            # The pool closes this connection and takes another.
            raise httpcore2.ConnectionNotAvailable
        self._sending(details)

    def _sending(self, _details: dict[str, Any]) -> None:
        if self._once and not self._may_resend:
            raise ConfigurationError(say("transport.host_resent"))
        self.trusts_errors = True
        self._check_time()
        self._written, self._may_resend = True, False
        self._note(untraced=False)

    def _received(self, details: dict[str, Any]) -> None:
        self._on_idle_connection = False
        if self._is_hosts and self._written:
            status = next(v for v in details["return_value"] if isinstance(v, int))
            self._may_resend = status in _ASKS_FOR_A_RESEND

    def _http2_failed(self, details: dict[str, Any]) -> None:
        """Allows a resend if a closing HTTP/2 server says that it never read it."""
        if type(details["exception"]).__name__ == "ConnectionNotAvailable":
            self._may_resend = True

    def _check_time(self) -> None:
        self.time_left()
        if time.time() > self._wall_deadline:
            raise DeadlinePassed

    def _note(self, *, untraced: bool) -> None:
        self._untraced = untraced
        if self._progress is not None:
            may_have_left = self._written or untraced
            self._progress["delivery"] = "unknown" if may_have_left else "not_sent"


_STEPS = {
    **{
        f"{step}.{stage}": method
        for step in (
            *("connection.connect_tcp", "connection.connect_unix_socket"),
            *("connection.start_tls", "proxy.start_tls"),
            *("socks.connect_tcp", "socks.start_tls"),
        )
        for stage, method in (
            ("started", Watch._connecting),
            ("complete", Watch._connected_to),
            ("failed", Watch._failed_to_connect),
        )
    },
    "http11.send_request_headers.started": Watch._sending_http1,
    "http11.receive_response_headers.complete": Watch._received,
    "http2.send_request_headers.started": Watch._sending,
    "http2.receive_response_headers.complete": Watch._received,
    "http2.receive_response_headers.failed": Watch._http2_failed,
}
