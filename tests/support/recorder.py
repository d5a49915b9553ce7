"""A loopback server that keeps the last request, whichever host it was meant for."""

import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

import httpx2

_TOKEN = 200, "application/json", b'{"access_token": "made-up-token"}'


@dataclass(frozen=True)
class Received:
    method: str
    target: str
    headers: Message
    body: bytes

    def __str__(self) -> str:
        content = f" {self.headers['content-type']} {self.body!r}" if self.body else ""
        return f"{self.method} {self.target}{content}"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "Recorder"

    def __getattr__(self, name: str) -> Any:
        if name.startswith("do_"):
            return self._serve
        raise AttributeError(name)

    def _serve(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        target = self.requestline.split(" ")[1]
        self.server.last = Received(self.command, target, self.headers, body)
        is_for_token = b"grant_type=client_credentials" in body
        status, media_type, reply = _TOKEN if is_for_token else self.server.reply
        reply = b"" if self.command == "HEAD" else reply
        self.send_response(status)
        self.send_header("Content-Type", media_type)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_: object) -> None:
        pass


class _ToLoopback(httpx2.HTTPTransport):
    """Operations and token URLs can name real servers whatever the base URL is."""

    port: int

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        url = request.url.copy_with(scheme="http", host="127.0.0.1", port=self.port)
        request.url = url
        return super().handle_request(request)


class Recorder(ThreadingHTTPServer):
    """Whatever goes through `client` arrives here, and nowhere else."""

    last: Received
    reply = 200, "application/json", b"{}"

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        transport = _ToLoopback(verify=False)  # never uses TLS, so load no certificates
        transport.port = self.server_port
        self.client = httpx2.Client(transport=transport, trust_env=False)

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.client.close()
        self.shutdown()
        self.server_close()
