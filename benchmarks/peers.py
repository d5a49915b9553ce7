"""How FastMCP and openapi-python-client are run."""

import json
import os
import re
from pathlib import Path
from typing import Any

from benchmarks.bench import Bench
from benchmarks.measuring import Program

_NOWHERE = "http://127.0.0.1:1"  # for programs that stop before any call


def cut_fast_mcp(bench: Bench, work: str, url: str) -> Program:
    return fast_mcp(bench, "github", work, url, cut_spec(bench))


def fast_mcp(
    bench: Bench, api: str, work: str, url: str = _NOWHERE, spec: Path | None = None
) -> Program:
    spec = spec or bench.spec(api)
    return bench.peer("fast_mcp", work, url, spec, *bench.operations(api))


def python_client_generator(bench: Bench) -> Program:
    programs = bench.peer_programs
    command = [programs / "openapi-python-client", "generate", "--meta", "none"]
    out = bench.packages / "github_client"
    return Program(
        [*command, "--overwrite", "--path", cut_spec(bench), "--output-path", out],
        {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"},
    )


def cut_spec(bench: Bench) -> Path:
    """GitHub's spec with only the five operations, for a peer that cannot choose."""
    path = bench.scratch / "github-cut.json"
    if path.exists():
        return path
    whole = json.loads(bench.spec("github").read_bytes())
    chosen = bench.operations("github")
    cut: dict[str, Any] = {key: whole[key] for key in ("openapi", "info", "servers")}
    cut |= {"paths": {}, "components": {}}
    for route, item in whole["paths"].items():
        for method, operation in item.items():
            if operation["operationId"] in chosen:
                cut["paths"].setdefault(route, {})[method] = operation
    unread = [cut["paths"]]
    while unread:
        text = json.dumps(unread.pop())
        for section, name in re.findall(r'"#/components/(\w+)/([^"]+)"', text):
            kept = cut["components"].setdefault(section, {})
            if name not in kept:
                kept[name] = whole["components"][section][name]
                unread.append(kept[name])
    path.write_text(json.dumps(cut), encoding="utf-8")
    return path
