"""A real model's recorded writes to an airline, and a server that replays its API.

Each case has the API's replies at that moment, and the rules that the write breaks.
"""

import json
import lzma
import os
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import unquote

Case: TypeAlias = dict[str, Any]

_SPECS = Path(__file__).parents[2] / "specs"
NOW = datetime(2024, 5, 15, 15, tzinfo=UTC)
OVERLAY = _SPECS / "airline.overlay.yaml"
SPEC = _SPECS / "airline.openapi.json"
WHERE = "TOOLCHARTER_AIRLINE"


def recorded_file(specs: Path) -> Path:
    return Path(os.environ.get(WHERE) or specs.parent / "airline" / "writes.json.xz")


def read_cases(file: Path) -> list[Case]:
    return list(json.loads(lzma.decompress(file.read_bytes())))


@contextmanager
def airline_api(cases: Sequence[Case]) -> Iterator[tuple[str, Counter[int]]]:
    """Serves case N under /N, accepts every write, and counts them by case."""
    writes: Counter[int] = Counter()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            self.rfile.read(int(self.headers.get("content-length", 0)))
            _, number, path = unquote(self.path).split("/", 2)
            if self.command == "GET":
                reply = cases[int(number)]["api"].get(f"/{path}")
            else:
                writes[int(number)] += 1
                reply = {"id": "done"}
            content = json.dumps(reply).encode()
            self.send_response_only(200 if reply else 404)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        do_POST = do_PUT = do_GET

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", writes
        finally:
            server.shutdown()


def replay(client: Any, cases: Sequence[Case], url: str) -> list[str]:
    """The outcome of each case, through the generated `Tools` class."""
    outcomes = []
    for number, case in enumerate(cases):
        with client(
            base_url=f"{url}/{number}",
            context={"user_id": case["user_id"]},
            scope=str(number),
            clock=lambda: NOW,
        ) as tools:
            result = tools.call(case["tool"], case["arguments"])
        outcomes.append("ok" if result["ok"] else result["error"]["code"])
    return outcomes
