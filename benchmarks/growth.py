"""How cost grows with the spec, the tools, the reply and the ledger."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from benchmarks.bench import Bench, loopback_api
from benchmarks.measuring import Cost, in_turn, table

LEDGER_RECORDS = 1_000_000


def growing(bench: Bench) -> Iterator[str]:
    def generate(overlay: str | Path, spec: Path) -> Cost:
        return bench.generate(overlay, spec, bench.new_folder()).whole_cost()

    github = bench.spec("github")
    runs = {
        "The GitHub spec": partial(generate, "github", github),
        "Ten times the spec": partial(generate, "github", _tenfold(bench, github)),
    }
    yield table("generate", in_turn(runs, bench.rounds), "The GitHub spec")

    runs = {
        f"{count} tools": partial(generate, _many_tools(bench, count), github)
        for count in (10, 100)
    }
    yield table("generate", in_turn(runs, bench.rounds), "10 tools")

    def labelled(count: int) -> object:
        return bench.example_issue | {"labels": bench.example_issue["labels"] * count}

    with loopback_api(labelled(4_000)) as small, loopback_api(labelled(40_000)) as big:
        runs = {
            name: partial(bench.subject("ours", "read", url, 10).cost_per_call)
            for name, url in {"4,000 items": small, "40,000 items": big}.items()
        }
        yield table("A read", in_turn(runs, bench.rounds), "4,000 items")


def full_ledger(bench: Bench) -> Iterator[str]:
    full = bench.new_folder() / "ledger.sqlite"
    with loopback_api(bench.example_issue) as url:

        def write(ledger: Path | None) -> Cost:
            return bench.subject(
                "ours", "write", url, 1000, ledger=ledger
            ).cost_per_call()

        write(full)
        _multiply(full)
        runs = {
            "Empty": partial(write, None),
            "A million records": partial(write, full),
        }
        yield table("A write on a ledger", in_turn(runs, bench.call_rounds), "Empty")


def _tenfold(bench: Bench, spec: Path) -> Path:
    document = json.loads(spec.read_bytes())
    sections = [document["paths"], document["x-webhooks"]]
    for section in [*sections, *document["components"].values()]:
        text = json.dumps(section)
        for copy in range(9):
            renamed = text.replace('"operationId": "', f'"operationId": "{copy}')
            section |= {f"{k}-{copy}": v for k, v in json.loads(renamed).items()}
    path = bench.scratch / "github-tenfold.json"
    path.write_text(json.dumps(document, indent=2), encoding="utf-8")
    return path


def _many_tools(bench: Bench, count: int) -> Path:
    operations = bench.operations("github")
    write = {"level": "write", "reversible": False, "approval": "always"}
    tools = {
        f"tool_{index}": write
        | {
            "operation": operations[index % len(operations)],
            "does": f"Does the job numbered {index}.",
            "not_for": "Any other job.",
            "output": "all",
        }
        for index in range(count)
    }
    overlay = {"toolcharter": 1, "package": "many", "max_tools": count, "tools": tools}
    path = bench.scratch / f"{count}-tools.json"
    path.write_text(json.dumps(overlay), encoding="utf-8")
    return path


def _multiply(ledger: Path) -> None:
    """Copy a real write's rows under earlier ids and random keys."""
    fresh = "lower(hex(randomblob(16)))"
    with closing(sqlite3.connect(ledger)) as database, database:
        database.execute("PRAGMA cache_size = -1000000")
        for name, prefix in (
            ("toolcharter_operations", "op_"),
            ("toolcharter_trail", ""),
        ):
            changed = dict.fromkeys(("key", "exact_key", "intent", "digest"), fresh)
            changed["id"] = f"printf('{prefix}%026x', n)"
            columns = [row[1] for row in database.execute(f"PRAGMA table_info({name})")]
            values = ", ".join(changed.get(column, column) for column in columns)
            database.execute(
                "WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1"
                f" FROM numbers WHERE n < ?) INSERT INTO {name} SELECT {values}"
                f" FROM numbers, (SELECT * FROM {name} LIMIT 1)",
                (LEDGER_RECORDS,),
            )
