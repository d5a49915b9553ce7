"""One overlay with three APIs, against the same tools in three overlays with one."""

import json
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from benchmarks.bench import ROOT, Bench
from benchmarks.measuring import Cost, Program, in_turn, table

_APIS = ("github", "stripe", "gitea")
_NOWHERE = "http://127.0.0.1:1"  # No call is made.
_APART, _TOGETHER = "Three overlays, summed", "One overlay with three APIs"


def three_apis(bench: Bench) -> Iterator[str]:
    overlays = {api: _example(bench, api) for api in _APIS}
    apart = [_saved(bench, overlay) for overlay in overlays.values()]
    together = _saved(bench, _joined(overlays))
    works: dict[str, Callable[[Path], Callable[[], Cost]]] = {
        "`generate`": bench.generating,
        "`check`": bench.checking,
        "A new process to its definitions": lambda overlay: _starting(bench, overlay),
    }
    for title, work in works.items():
        runs = {_APART: _summed(list(map(work, apart))), _TOGETHER: work(together)}
        yield table(title, in_turn(runs, bench.rounds), _APART)


def _example(bench: Bench, api: str) -> dict[str, Any]:
    """Returns the example overlay, with tool names that no other API has."""
    overlay = yaml.safe_load((ROOT / "specs" / f"{api}.overlay.yaml").read_bytes())
    text = json.dumps(overlay)
    for name in overlay["tools"]:
        text = text.replace(f'"{name}"', f'"{api}_{name}"')
    spec = bench.spec(overlay["spec"].removesuffix(".json"))
    own = {"package": "bench_tools", "spec": str(spec), "base_url": _NOWHERE}
    return {**json.loads(text), **own}


def _joined(overlays: Mapping[str, dict[str, Any]]) -> dict[str, Any]:
    apis, lookups = {}, {}
    tools: dict[str, Any] = {}
    inputs: dict[str, Any] = {}
    for api, overlay in overlays.items():
        apis[api] = {key: overlay[key] for key in ("spec", "base_url", "auth")}
        tools |= {name: tool | {"api": api} for name, tool in overlay["tools"].items()}
        defaults = overlay.get("defaults", {})
        inputs |= defaults.get("inputs", {})
        for name, lookup in defaults.get("lookups", {}).items():
            lookups[name] = lookup | {"api": api}
    return {
        "toolcharter": 3,
        "package": "bench_tools",
        "max_tools": len(tools),
        "apis": apis,
        "defaults": {"inputs": inputs, "lookups": lookups},
        "tools": tools,
    }


def _saved(bench: Bench, overlay: dict[str, Any]) -> Path:
    path = bench.new_folder() / "overlay.json"
    path.write_text(json.dumps(overlay), encoding="utf-8")
    return path


def _starting(bench: Bench, overlay: Path) -> Callable[[], Cost]:
    out = bench.new_folder()
    bench.generate(overlay, None, out).whole_cost()
    environment = {
        **dict.fromkeys(("GITHUB_TOKEN", "STRIPE_API_KEY", "GITEA_TOKEN"), "benchmark"),
        "BENCH_TOOLS_LEDGER": str(out / "ledger.sqlite"),
        "PYTHONPATH": str(out),
    }
    code = (
        "from bench_tools import Tools;"
        "Tools(context={'customer_id': 'cus_1'}).definitions('anthropic')"
    )
    return Program([sys.executable, "-c", code], environment).whole_cost


def _summed(runs: list[Callable[[], Cost]]) -> Callable[[], Cost]:
    def run() -> Cost:
        seconds, megabytes = zip(*(each() for each in runs), strict=True)
        return Cost(sum(seconds), sum(megabytes))

    return run
