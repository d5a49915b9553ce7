"""What the measurements share: specs, packages, peers and a loopback API."""

import json
import lzma
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import yaml

from benchmarks.measuring import Program

ROOT = Path(__file__).parents[1]
_PEERS = ROOT / ".cache" / "peers"
_QUIET = {"FASTMCP_CHECK_FOR_UPDATES": "off", "FASTMCP_TELEMETRY_MODE": "off"}


@dataclass
class Bench:
    specs: Path
    scratch: Path
    rounds: int

    @property
    def call_rounds(self) -> int:
        """The time of a call varies more between processes than that of a build."""
        return 4 * self.rounds

    def spec(self, api: str) -> Path:
        plain = self.specs / f"{api}.json"
        if plain.exists():
            return plain
        unpacked = self.scratch / plain.name
        if not unpacked.exists():
            packed = plain.with_suffix(".json.xz")
            if not packed.exists():
                raise SystemExit(
                    f"{plain} is missing. specs/README.md says where it is."
                )
            unpacked.write_bytes(lzma.decompress(packed.read_bytes()))
        return unpacked

    def operations(self, api: str) -> list[str]:
        overlay = yaml.safe_load(_overlay(api).read_bytes())
        return [tool["operation"] for tool in overlay["tools"].values()]

    @cached_property
    def example_issue(self) -> dict[str, Any]:
        examples = json.loads(self.spec("github").read_bytes())["components"][
            "examples"
        ]
        return dict(examples["issue"]["value"])

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def generate(self, overlay: str | Path, spec: Path, out: Path) -> Program:
        path = _overlay(overlay) if isinstance(overlay, str) else overlay
        command = ["generate", path, "--spec", spec, "--out", out]
        return Program([sys.executable, "-m", "toolcharter", *command], {})

    @cached_property
    def packages(self) -> Path:
        """The GitHub tools, able to use either ledger."""
        out = self.new_folder()
        overlay = out / "overlay.yaml"
        text = _overlay("github").read_text(encoding="utf-8")
        overlay.write_text(f"{text}integrations: [mcp, postgres]\n", encoding="utf-8")
        self.generate(overlay, self.spec("github"), out).whole_cost()
        return out

    def subject(self, name: str, *arguments: object, ledger: object = None) -> Program:
        environment = {
            "PYTHONPATH": f"{ROOT}:{self.packages}",
            "GITHUB_TOKEN": "benchmark-token",
            "GITHUB_TOOLS_LEDGER": str(ledger or self.new_folder() / "ledger.sqlite"),
        }
        module = f"benchmarks.subjects.{name}"
        return Program([sys.executable, "-m", module, *arguments], environment)

    def peer(self, name: str, *arguments: object) -> Program:
        environment = _QUIET | {"PYTHONPATH": f"{ROOT}:{self.packages}"}
        module = f"benchmarks.subjects.{name}"
        return Program(
            [self.peer_programs / "python", "-m", module, *arguments], environment
        )

    @cached_property
    def peer_programs(self) -> Path:
        if not _PEERS.exists():
            subprocess.run([sys.executable, "-m", "venv", _PEERS], check=True)
        install = ["install", "--quiet", "-r", f"{ROOT}/benchmarks/peers.txt"]
        subprocess.run([_PEERS / "bin" / "pip", *install], check=True)
        return _PEERS / "bin"


def _overlay(api: str) -> Path:
    return ROOT / "specs" / f"{api}.overlay.yaml"


@contextmanager
def loopback_api(
    reply: object, delay: float = 0, seen: list[str] | None = None
) -> Iterator[str]:
    """Answers every request with `reply`. Its own time is never counted."""
    content = json.dumps(reply).encode()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            self.rfile.read(int(self.headers.get("content-length", 0)))
            if seen is not None:
                seen.append(self.path)
            time.sleep(delay)
            status = b"201 Created" if self.command == "POST" else b"200 OK"
            head = b"HTTP/1.1 %s\r\nContent-Type: application/json\r\n" % status
            self.wfile.write(
                head + b"Content-Length: %d\r\n\r\n" % len(content) + content
            )

        do_POST = do_GET

    class Server(ThreadingHTTPServer):
        request_queue_size = 256

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
