"""toolcharter beside FastMCP, openapi-python-client and a bare httpx2 client."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from benchmarks.bench import Bench, loopback_api
from benchmarks.measuring import Cost, Program, finish, in_turn, table

CALLS = 1000
_NOWHERE = "http://127.0.0.1:1"  # for programs that stop before any call


def generating(bench: Bench) -> Iterator[str]:
    github = bench.spec("github")
    as_yaml = bench.scratch / "github.yaml"
    with as_yaml.open("w", encoding="utf-8") as file:
        document = json.loads(github.read_bytes())
        yaml.dump(document, file, Dumper=yaml.CSafeDumper, sort_keys=False)

    def ours(api: str, spec: Path) -> Cost:
        return bench.generate(api, spec, bench.new_folder()).whole_cost()

    runs = {
        "FastMCP": _fast_mcp(bench, "github", "ready").whole_cost,
        "toolcharter": lambda: ours("github", github),
        "toolcharter, from YAML": lambda: ours("github", as_yaml),
        "openapi-python-client": _python_client_generator(bench).whole_cost,
    }
    yield table("Five GitHub tools", in_turn(runs, bench.rounds), "FastMCP")
    runs = {
        "FastMCP": _fast_mcp(bench, "stripe", "ready").whole_cost,
        "toolcharter": lambda: ours("stripe", bench.spec("stripe")),
    }
    yield table("Five Stripe tools", in_turn(runs, bench.rounds), "FastMCP")


def starting(bench: Bench) -> Iterator[str]:
    _python_client_generator(bench).whole_cost()
    with loopback_api(bench.example_issue) as url:
        subjects = _sync_subjects(bench, "first", url) | {
            "FastMCP": _fast_mcp(bench, "github", "first", url),
            "FastMCP, from the cut spec": _cut_fast_mcp(bench, "first", url),
        }
        runs = {name: program.whole_cost for name, program in subjects.items()}
        costs = in_turn(runs, bench.rounds)
    yield table("A new process to its first result", costs, "FastMCP")


def calling(bench: Bench) -> Iterator[str]:
    _python_client_generator(bench).whole_cost()
    with loopback_api(bench.example_issue) as url:
        yield _per_call(bench, "A read", _sync_subjects(bench, "read", url))
        floor = bench.subject("floor", "write", url, CALLS)
        subjects = _sync_subjects(bench, "write", url)
        subjects["httpx2 and one durable SQLite row"] = floor
        yield _per_call(bench, "A write", subjects)


def awaiting(bench: Bench) -> Iterator[str]:
    """FastMCP is async only, and async costs more, so it is compared apart."""
    with loopback_api(bench.example_issue) as url:
        for work in ("read", "write"):
            subjects = {
                "httpx2": bench.subject("bare_async", work, url, CALLS),
                "toolcharter": bench.subject("ours_async", work, url, CALLS),
                "FastMCP": _cut_fast_mcp(bench, work, url),
            }
            yield _per_call(bench, f"An async {work}", subjects)


def write_steps(bench: Bench) -> Iterator[str]:
    with loopback_api(bench.example_issue) as url:
        printed, _ = finish(bench.subject("write_steps", url, 3 * CALLS).start())
    rows = [f"| {step} | {share:.0%} |" for step, share in json.loads(printed).items()]
    yield "\n".join(["| Step of a write | Share of CPU |", "|---|--:|", *rows])


def mistakes(bench: Bench) -> Iterator[str]:
    _python_client_generator(bench).whole_cost()
    rows = [
        "| | Wrong enum | Misspelt argument | One write twice | Definitions | Result |",
        "|---|--:|--:|--:|--:|--:|",
    ]
    for name, subject, run in (
        ("toolcharter", "ours", bench.subject),
        ("FastMCP", "fast_mcp", bench.peer),
        ("FastMCP, `strict_input_validation`", "strict_fast_mcp", bench.peer),
        ("openapi-python-client", "python_client", bench.peer),
    ):
        paths: list[str] = []
        with loopback_api(bench.example_issue, seen=paths) as url:
            printed, _ = finish(run("mistakes", subject, url, _cut_spec(bench)).start())
        if not any("/valid/" in path for path in paths):
            raise SystemExit(f"{name} did not send a valid call.")
        cells = [
            f"{sum(f'/{mistake}/' in path for path in paths)} sent"
            for mistake in ("wrong-enum", "misspelt", "twice")
        ]
        cells += [f"{size:,} B" if size else "" for size in map(int, printed.split())]
        rows.append(f"| {name} | {' | '.join(cells)} |")
    yield "\n".join(rows)


def _per_call(bench: Bench, title: str, subjects: dict[str, Program]) -> str:
    runs = {name: program.cost_per_call for name, program in subjects.items()}
    return table(title, in_turn(runs, bench.call_rounds), "httpx2")


def _sync_subjects(bench: Bench, work: str, url: str) -> dict[str, Program]:
    return {
        "httpx2": bench.subject("bare", work, url, CALLS),
        "toolcharter": bench.subject("ours", work, url, CALLS),
        "openapi-python-client": bench.peer("python_client", work, url, CALLS),
    }


def _cut_fast_mcp(bench: Bench, work: str, url: str) -> Program:
    return _fast_mcp(bench, "github", work, url, _cut_spec(bench))


def _fast_mcp(
    bench: Bench, api: str, work: str, url: str = _NOWHERE, spec: Path | None = None
) -> Program:
    spec = spec or bench.spec(api)
    return bench.peer("fast_mcp", work, url, CALLS, spec, *bench.operations(api))


def _python_client_generator(bench: Bench) -> Program:
    programs = bench.peer_programs
    command = [programs / "openapi-python-client", "generate", "--meta", "none"]
    out = bench.packages / "github_client"
    return Program(
        [*command, "--overwrite", "--path", _cut_spec(bench), "--output-path", out],
        {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"},
    )


def _cut_spec(bench: Bench) -> Path:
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
