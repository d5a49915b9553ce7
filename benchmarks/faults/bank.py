"""The API. It notes who caused each effect, and misbehaves as planned.

Only its charges honour idempotency keys.
"""

import json
import socket
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple, Self

from benchmarks.faults.plan import Write

_NO_FAULT = "200 after"
_REPLIES = {
    "409": (409, {"error": "A request with this idempotency key is in progress."}),
    "ok-false": (200, {"ok": False, "error": "channel_is_busy"}),
    "idle-close": (200, {"ok": True}),
    "207": (207, {"ok": False, "error": "One of two messages was sent."}),
    "202": (202, {"ok": True}),
    "page": (200, "<html><body>Please sign in.</body></html>"),
    "200": (200, {"ok": True}),
}


class Caller(NamedTuple):
    """Sent as the credential, which is no part of a write's identity."""

    write: int
    process: int
    serial: int

    @property
    def token(self) -> str:
        return "call-{}-{}-{}".format(*self)


class Effect(NamedTuple):
    caller: Caller
    time: float  # on the monotonic clock, which all processes share


class Bank(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, writes: list[Write], kill: Callable[[int], None]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.kill = kill
        self.effects: defaultdict[int, list[Effect]] = defaultdict(list)
        self.requests = self.resends = 0
        self.strays: list[int] = []  # Writes that were sent to another tenant.
        self._tenants = {write.id: write.tenant for write in writes}
        self.met: defaultdict[int, list[str]] = defaultdict(list)  # by write
        self._faults = {write.id: list(write.faults) for write in writes}
        self._keys: Counter[str] = Counter()  # the effects under each
        self._connections: set[socket.socket] = set()
        self._changed = threading.Condition()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def act(self, caller: Caller, key: str | None, tenant: str) -> str:
        """Returns how to answer."""
        with self._changed:
            self.requests += 1
            if tenant != self._tenants[caller.write]:
                self.strays.append(caller.write)
                return "200"
            planned = self._faults[caller.write]
            if planned:
                self.met[caller.write].append(planned[0])
            kind, side = (planned.pop(0) if planned else _NO_FAULT).split()
            self.resends += key in self._keys
            acts = side == "after" and not (key and self._keys[key])
            if key:
                self._keys[key] += acts
            if acts:
                self.effects[caller.write].append(Effect(caller, time.monotonic()))
        return kind

    def finish_work(self) -> None:
        """Once every client has hung up, wait until nothing more can take effect."""
        with socket.create_connection(("127.0.0.1", self.server_port)) as last:
            last.shutdown(socket.SHUT_WR)
            last.recv(1)  # so each earlier connection has been accepted
        with self._changed:
            self._changed.wait_for(lambda: not self._connections)

    def process_request(self, request: Any, client_address: Any) -> None:
        with self._changed:
            self._connections.add(request)
        super().process_request(request, client_address)

    def shutdown_request(self, request: Any) -> None:
        super().shutdown_request(request)
        with self._changed:
            self._connections.discard(request)
            self._changed.notify_all()

    def handle_error(self, request: Any, client_address: Any) -> None:
        pass  # clients die and hang up on purpose


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1
    server: Bank

    def do_POST(self) -> None:
        length = int(self.headers["content-length"])
        if len(self.rfile.read(length)) < length:
            self.close_connection = True
            return
        caller = Caller(*map(int, self.headers["authorization"].split("-")[1:]))
        is_charge = self.path.startswith("/charges/")
        key = self.headers["idempotency-key"] if is_charge else None
        kind = self.server.act(caller, key, self.headers["tenant"])
        if kind == "kill":
            self.server.kill(caller.process)
        if kind in ("kill", "stall"):
            self.rfile.read(1)  # until the client has gone
        elif kind != "drop":
            self._answer(*_REPLIES.get(kind) or (int(kind), {"error": "Sorry."}))
        self.close_connection = kind in ("kill", "stall", "drop", "idle-close")

    do_PUT = do_DELETE = do_POST

    def _answer(self, status: int, body: object) -> None:
        is_page = isinstance(body, str)
        content = (str(body) if is_page else json.dumps(body)).encode()
        self.send_response_only(status)
        self.send_header("content-type", "text/html" if is_page else "application/json")
        self.send_header("content-length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_: Any) -> None:
        pass
