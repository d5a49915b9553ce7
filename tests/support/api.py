"""A loopback API that records each request and answers as the test tells it to."""

import json
import socket
import threading
from collections import deque
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl


@dataclass
class Received:
    method: str
    target: str
    headers: Message
    body: bytes

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def query(self):
        return parse_qsl(self.target.partition("?")[2], keep_blank_values=True)

    @property
    def form(self):
        return parse_qsl(self.body.decode(), keep_blank_values=True)

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Reply:
    """`body` is sent as it is when it is bytes, and as JSON otherwise."""

    body: object = field(default_factory=dict)
    status: int = 200
    headers: dict = field(default_factory=dict)


HANG_UP = object()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __getattr__(self, name):
        if name.startswith("do_"):
            return self._serve
        raise AttributeError(name)

    def _serve(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        # Not self.path, from which the standard library strips leading slashes.
        target = self.requestline.split(" ")[1]
        reply = self.server.answer(Received(self.command, target, self.headers, body))
        if reply is HANG_UP:
            self.close_connection = True
            self.connection.shutdown(socket.SHUT_RDWR)
            return
        raw = isinstance(reply.body, bytes)
        content = reply.body if raw else json.dumps(reply.body).encode()
        headers = {"content-type": "application/json", "content-length": len(content)}
        headers |= {name.lower(): value for name, value in reply.headers.items()}
        self.send_response(reply.status)
        for name, value in headers.items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def log_message(self, *_):
        pass


class Api(ThreadingHTTPServer):
    """Answers with the queued replies in turn, then with `default`.

    Each is a Reply, HANG_UP, or a function from the request to one of those.
    """

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.default = Reply()
        self._queued = deque()
        self._lock = threading.Lock()

    def queue(self, *replies):
        self._queued.extend(replies)

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            reply = self._queued.popleft() if self._queued else self.default
        return reply(request) if callable(reply) else reply

    def handle_error(self, request, client_address):
        pass  # clients hang up on purpose in many tests

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
