"""Whole programs: `generate`, `check`, and a new process to its first result."""

import json
from collections.abc import Iterator

import yaml

from benchmarks import peers
from benchmarks.bench import OURS, ROOT, Bench, loopback_api
from benchmarks.measuring import in_turn, table


def github(bench: Bench) -> Iterator[str]:
    spec, first = bench.spec("github"), bench.overlay("github")
    current = ROOT / "specs" / "github.overlay.yaml"
    as_yaml = bench.scratch / "github.yaml"
    with as_yaml.open("w", encoding="utf-8") as file:
        document = json.loads(spec.read_bytes())
        yaml.dump(document, file, Dumper=yaml.CSafeDumper, sort_keys=False)

    runs = {
        "FastMCP": peers.fast_mcp(bench, "github", "ready").whole_cost,
        "`generate`": bench.generating(first, spec),
        "`generate`, today's overlay": bench.generating(current, spec),
        "`generate`, from YAML": bench.generating(first, as_yaml),
        "`check`": bench.checking(first, spec),
        "`check`, today's overlay": bench.checking(current, spec),
        "openapi-python-client": peers.python_client_generator(bench).whole_cost,
    }
    yield table("Five GitHub tools", in_turn(runs, bench.rounds), "FastMCP")


def stripe(bench: Bench) -> Iterator[str]:
    overlay, spec = bench.overlay("stripe"), bench.spec("stripe")
    runs = {
        "FastMCP": peers.fast_mcp(bench, "stripe", "ready").whole_cost,
        OURS: bench.generating(overlay, spec),
    }
    yield table("Five Stripe tools", in_turn(runs, bench.rounds), "FastMCP")


def starting(bench: Bench) -> Iterator[str]:
    peers.python_client_generator(bench).whole_cost()
    with loopback_api(bench.example_issue) as url:
        subjects = {
            "httpx2": bench.subject("bare", "first", url),
            OURS: bench.subject("ours", "first", url),
            "openapi-python-client": bench.peer("python_client", "first", url),
            "FastMCP": peers.fast_mcp(bench, "github", "first", url),
            "FastMCP, from the cut spec": peers.cut_fast_mcp(bench, "first", url),
        }
        runs = {name: program.whole_cost for name, program in subjects.items()}
        costs = in_turn(runs, bench.rounds)
    yield table("A new process to its first result", costs, "FastMCP")
