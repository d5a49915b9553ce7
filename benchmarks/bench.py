"""What the measurements share: specs, packages, peers and a loopback API."""

import json
import lzma
import ssl
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import yaml

from benchmarks.measuring import Cost, Program
from tests.support.released import COMMIT, Released, is_in_history
from toolcharter.overlay.editions import LATEST

ROOT = Path(__file__).parents[1]
OURS, RELEASED = "toolcharter", "First release"
_CACHE = ROOT / ".cache"
_PEERS = _CACHE / "peers"
_QUIET = {"FASTMCP_CHECK_FOR_UPDATES": "off", "FASTMCP_TELEMETRY_MODE": "off"}


@dataclass
class Bench:
    specs: Path
    scratch: Path
    rounds: int
    calls: int = 500  # in a round

    @property
    def call_rounds(self) -> int:
        """The time of a call varies more between processes than that of a build."""
        return 2 * self.rounds - 1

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

    @cached_property
    def released(self) -> Released:
        if not is_in_history():
            raise SystemExit(f"{COMMIT} is missing. Run `git fetch --unshallow`.")
        return Released(_CACHE / COMMIT)

    def overlay(self, api: str, *, released: bool = False) -> Path:
        """Returns the first release's tools, in the edition of the generator."""
        first = self.released.source / "specs" / f"{api}.overlay.yaml"
        if released:
            return first
        text = first.read_text(encoding="utf-8")
        latest = self.scratch / first.name
        latest.write_text(
            text.replace("toolcharter: 1", f"toolcharter: {LATEST}"), encoding="utf-8"
        )
        return latest

    def operations(self, api: str) -> list[str]:
        overlay = yaml.safe_load(self.overlay(api).read_bytes())
        return [tool["operation"] for tool in overlay["tools"].values()]

    @cached_property
    def example_issue(self) -> dict[str, Any]:
        examples = json.loads(self.spec("github").read_bytes())["components"][
            "examples"
        ]
        return dict(examples["issue"]["value"])

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def command(
        self, verb: str, overlay: Path, spec: Path | None, out: Path
    ) -> Program:
        """Commands with the same `out` share a cache, as in one checkout."""
        arguments = [verb, overlay, "--out", out, *(["--spec", spec] if spec else [])]
        cache = {"XDG_CACHE_HOME": f"{out}-cache"}
        return Program([sys.executable, "-m", "toolcharter", *arguments], cache)

    def generate(self, overlay: Path, spec: Path | None, out: Path) -> Program:
        return self.command("generate", overlay, spec, out)

    def generating(self, overlay: Path, spec: Path | None = None) -> Callable[[], Cost]:
        """Each run has an empty folder and an empty cache."""
        return lambda: self.generate(overlay, spec, self.new_folder()).whole_cost()

    def checking(self, overlay: Path, spec: Path | None = None) -> Callable[[], Cost]:
        """Each run follows the same `generate`, and nothing has changed."""
        out = self.new_folder()
        self.generate(overlay, spec, out).whole_cost()
        return self.command("check", overlay, spec, out).whole_cost

    def build(self, *, released: bool = False, **changes: Mapping[str, object]) -> Path:
        """The GitHub tools for either ledger, with other keys on the tools named."""
        overlay = yaml.safe_load(self.overlay("github", released=released).read_bytes())
        overlay["integrations"] = ["mcp", "postgres"]
        for name, keys in changes.items():
            overlay["tools"][name] |= keys
        out = self.new_folder()
        file = out / "overlay.json"
        file.write_text(json.dumps(overlay), encoding="utf-8")
        program = self.generate(file, self.spec("github"), out)
        (program | self.released.environment if released else program).whole_cost()
        return out

    @cached_property
    def packages(self) -> Path:
        return self.build()

    @cached_property
    def released_packages(self) -> Path:
        return self.build(released=True)

    def subject(
        self,
        name: str,
        *arguments: object,
        ledger: object = None,
        packages: Path | None = None,
    ) -> Program:
        environment = {
            "PYTHONPATH": f"{ROOT}:{packages or self.packages}",
            "GITHUB_TOKEN": "benchmark-token",
            "GITHUB_TOOLS_LEDGER": str(ledger or self.new_folder() / "ledger.sqlite"),
        }
        module = f"benchmarks.subjects.{name}"
        return Program([sys.executable, "-m", module, *arguments], environment)

    def both_releases(self, name: str, *arguments: object) -> dict[str, Program]:
        return {
            OURS: self.subject(name, *arguments),
            RELEASED: self.subject(name, *arguments, packages=self.released_packages),
        }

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


@contextmanager
def loopback_api(
    reply: object,
    delay: float = 0,
    seen: list[str] | None = None,
    tls: ssl.SSLContext | None = None,
    headers: bytes = b"",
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
            length = b"Content-Length: %d\r\n\r\n" % len(content)
            self.wfile.write(head + headers + length + content)

        do_POST = do_GET

    class Server(ThreadingHTTPServer):
        request_queue_size = 256

    with Server(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(
                server.socket, server_side=True, do_handshake_on_connect=False
            )
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
