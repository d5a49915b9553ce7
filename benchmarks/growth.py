"""How cost grows with the spec, the tools, the reply, the ledger and a budget."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmarks.bench import Bench, loopback_api
from benchmarks.measuring import in_turn, table
from benchmarks.turns import per_call

LEDGER_RECORDS = 1_000_000


def larger_spec(bench: Bench) -> Iterator[str]:
    overlay, github = bench.overlay("github"), bench.spec("github")
    runs = {
        "The GitHub spec": bench.generating(overlay, github),
        "Ten times the spec": bench.generating(overlay, _tenfold(bench, github)),
    }
    yield table("generate", in_turn(runs, bench.rounds), "The GitHub spec")


def more_tools(bench: Bench) -> Iterator[str]:
    github = bench.spec("github")
    runs = {
        f"{count} tools": bench.generating(_many_tools(bench, count), github)
        for count in (10, 100)
    }
    yield table("generate", in_turn(runs, bench.rounds), "10 tools")


def larger_reply(bench: Bench) -> Iterator[str]:
    def labelled(count: int) -> object:
        return bench.example_issue | {"labels": bench.example_issue["labels"] * count}

    with loopback_api(labelled(4_000)) as small, loopback_api(labelled(40_000)) as big:
        subjects = {
            name: bench.subject("ours", "read", url)
            for name, url in {"4,000 items": small, "40,000 items": big}.items()
        }
        costs = per_call(subjects, bench.rounds, calls=10, warm_up=2)
    yield table("A read", costs, "4,000 items")


def full_ledger(bench: Bench) -> Iterator[str]:
    full = bench.new_folder() / "ledger.sqlite"
    with loopback_api(bench.example_issue) as url:
        on_full = bench.subject("ours", "write", url, ledger=full)
        per_call({"The rows to copy": on_full}, rounds=1, calls=1)
        _multiply(full)
        subjects = {
            "New": bench.subject("ours", "write", url),
            "A million records": on_full,
        }
        costs = per_call(subjects, bench.call_rounds, bench.calls)
    yield table("A write on a ledger", costs, "New")


def full_budget(bench: Bench) -> Iterator[str]:
    limit = {
        "total": "size(args.title)",
        "maximum": 10**9,
        "per": "1d",
        "by": "everyone",
    }
    packages, subjects = bench.build(create_issue={"limit": limit}), {}
    with loopback_api(bench.example_issue) as url:
        for count in (1_000, 100_000):
            ledger = bench.new_folder() / "ledger.sqlite"
            subject = bench.subject(
                "ours", "write", url, ledger=ledger, packages=packages
            )
            per_call({"The spend to copy": subject}, rounds=1, calls=1, warm_up=1)
            _add_spends(ledger, count)
            subjects[f"{count:,} spends"] = subject
        costs = per_call(subjects, bench.call_rounds, bench.calls)
    yield table("A write under a shared budget", costs, "1,000 spends")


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


def _add_spends(ledger: Path, count: int) -> None:
    """Copies a real spend, in the form in which an older package would save it."""
    with closing(sqlite3.connect(ledger)) as database, database:
        database.execute(
            "WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1"
            " FROM numbers WHERE n < ?) INSERT INTO toolcharter_spends"
            " (id, quota, budget, holder, amount, used, expires)"
            " SELECT printf('op_%026x', n), quota, budget, holder, amount,"
            " used - n / 10.0, expires"
            " FROM numbers, (SELECT * FROM toolcharter_spends LIMIT 1)",
            (count,),
        )
