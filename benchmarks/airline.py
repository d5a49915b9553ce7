"""Replays a real model's recorded writes against an airline's written policy."""

import json
from collections.abc import Iterator
from pathlib import Path

import yaml

from benchmarks.bench import ROOT, Bench
from benchmarks.measuring import Program, finish
from tests.support.airline import (
    OVERLAY,
    SPEC,
    WHERE,
    airline_api,
    read_cases,
    recorded_file,
)


def policy(bench: Bench) -> Iterator[str]:
    file = recorded_file(bench.specs)
    if not file.exists():
        raise SystemExit(f"{file} is missing. Name the recorded writes in {WHERE}.")
    cases = read_cases(file)
    breaking = {number for number, case in enumerate(cases) if case["breaks"]}
    others = set(range(len(cases))) - breaking
    rows = [
        f"| | Stopped, of {len(breaking)} | Sent once, of the other {len(others)} |",
        "|---|--:|--:|",
    ]
    for name, subject in (("toolcharter", _ours), ("FastMCP", _fast_mcp)):
        with airline_api(cases) as (url, writes):
            finish(subject(bench, file, url).start())
        stopped = sum(writes[number] == 0 for number in breaking)
        sent = sum(writes[number] == 1 for number in others)
        rows.append(f"| {name} | {stopped} | {sent} |")
    yield "\n".join(rows)


def _ours(bench: Bench, file: Path, url: str) -> Program:
    out = bench.new_folder()
    bench.generate(OVERLAY, SPEC, out).whole_cost()
    command = bench.subject("airline_ours", file, url).command
    ledger = str(out / "ledger.sqlite")
    return Program(
        command, {"PYTHONPATH": f"{ROOT}:{out}", "AIRLINE_TOOLS_LEDGER": ledger}
    )


def _fast_mcp(bench: Bench, file: Path, url: str) -> Program:
    tools = yaml.safe_load(OVERLAY.read_bytes())["tools"]
    operations = {name: tool["operation"] for name, tool in tools.items()}
    return bench.peer("airline_fast_mcp", file, url, SPEC, json.dumps(operations))
