"""The fault run's API: it counts effects, ignores idempotency keys, and misbehaves."""

import json
import os
import signal
import socket
import threading
import time
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

TIMEOUT = 0.5
# "before" and "after" say which side of the effect the fault falls on.
FAULTS = (
    *("drop before", "drop after", "stall before", "stall after"),
    *("500 before", "503 after", "429 before", "kill before", "kill after"),
)

_PAYMENT = {
    "type": "object",
    "required": ["ref", "amount"],
    "properties": {"ref": {"type": "integer"}, "amount": {"type": "integer"}},
}
_CONTENT = {"content": {"application/json": {"schema": _PAYMENT}}}
SPEC = {
    "openapi": "3.0.3",
    "info": {"title": "Bank", "version": "1"},
    "paths": {
        "/payments": {
            "post": {
                "requestBody": {"required": True, **_CONTENT},
                "responses": {"200": {"description": "Paid", **_CONTENT}},
            }
        }
    },
}
SMALL_AMOUNT = 100
OVERLAY = {
    "toolcharter": 1,
    "spec": "spec.json",
    "out": ".",
    "integrations": ["postgres"],
    "auth": {"type": "bearer", "env": "BANK_TOKEN"},
    "tools": {
        "pay": {
            "operation": "POST /payments",
            "does": "Pays an amount from the user's account.",
            "not_for": "Asking for the balance.",
            "level": "write",
            "reversible": False,
            "approval": {"unless": {"amount": {"maximum": SMALL_AMOUNT}}},
            "limit": {"calls": 1_000_000, "per": "1h"},
            "timeout": TIMEOUT,
            "output": ["ref", "amount"],
        }
    },
}


class Bank(ThreadingHTTPServer):
    request_queue_size = 256
    daemon_threads = True

    def __init__(self, faults: dict[int, list[str]]) -> None:
        """`faults` says, by payment, what its first requests meet."""
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.faults = faults
        self.effects: Counter[int] = Counter()
        self.met: Counter[str] = Counter()
        self.workers: set[int] = set()  # the only processes that it may kill
        self.lock = threading.Lock()

    def handle_error(self, request: Any, client_address: Any) -> None:
        pass  # clients die and hang up on purpose


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Bank

    def do_POST(self) -> None:
        bank = self.server
        body = self.rfile.read(int(self.headers["content-length"]))
        ref = json.loads(body)["ref"]
        with bank.lock:
            fault = bank.faults[ref].pop(0) if bank.faults.get(ref) else "200 after"
            kind, side = fault.split()
            bank.met[fault] += 1
            bank.effects[ref] += side == "after"
            worker = int(self.headers["authorization"].rpartition("-")[2])
            if kind == "kill" and worker in bank.workers:
                with suppress(ProcessLookupError):
                    os.kill(worker, signal.SIGKILL)
        if kind.isdigit():
            self.send_response(int(kind))
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)
            return
        if kind == "stall":
            time.sleep(2 * TIMEOUT)
        self.close_connection = True
        self.connection.shutdown(socket.SHUT_RDWR)

    def log_message(self, *_: Any) -> None:
        pass
