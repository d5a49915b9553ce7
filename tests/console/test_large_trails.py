"""The bound on a page's work is lowered, so a small trail stands for a large one."""

import contextlib
import importlib
import itertools
import json
import os
import random
import sqlite3
import time

import psycopg
import pytest

from tests.console.support import both_ledgers, console_of

pytestmark = both_ledgers
COLUMNS = ("tool", "principal", "scope", "outcome")


def connect(ledger):
    if ledger.startswith("postgresql:"):
        return psycopg.connect(ledger, autocommit=True)
    return contextlib.closing(sqlite3.connect(ledger, isolation_level=None))


@pytest.fixture
def reports(package, site, monkeypatch):
    console_of(package)
    runtime = "toolcharter_runtime"
    module = importlib.import_module(f"{runtime}.ledger.trail_reports")
    monkeypatch.setattr(module, "ROWS_READ", 60)
    session = importlib.import_module(f"{runtime}.client").session_of(site.tools)
    return module.TrailReports(session.shared.ledger, "shop_tools")


@pytest.fixture
def records(site, ledger):
    """Put there by position, as a released package does. The newest is first."""
    site.operator.trace()
    chance, now, rows, live = random.Random(1), time.time(), [], []
    for number in range(300):
        record = {
            "id": f"{int((now - 30 - number * 200) * 1e6):014x}{number:012x}",
            "time": "2026-01-01T00:00:00.000Z",
            "package": chance.choice(["shop_tools"] * 5 + ["other"]),
            "tool": chance.choice(["get_order", "refund_order"]),
            "principal": chance.choice(["a", "a b", "ab", None]),
            "scope": chance.choice(["x" * 300, "x" * 301]),
            "outcome": chance.choice(["ok", "ok", "limit_exceeded"]),
            "arguments": {},
            "attempts": [],
        }
        expires = 1 if number % 10 == 3 else 1e10
        if number == 299:
            record |= {"principal": "rare", "package": "shop_tools"}
        columns = [record[name] for name in ("id", "package", *COLUMNS)]
        rows.append([*columns, None, expires, json.dumps(record)])
        if record["package"] == "shop_tools" and expires > 1:
            live.append(record)
    mark = "%s" if ledger.startswith("postgresql:") else "?"
    values = ", ".join([f"({', '.join([mark] * 9)})"] * len(rows))
    with connect(ledger) as database:
        sql = f"INSERT INTO toolcharter_trail VALUES {values}"
        database.execute(sql, list(itertools.chain(*rows)))
    return live


def test_paging_finds_every_match_once_with_or_without_indexes(reports, records):
    chance = random.Random(2)
    for _ in range(2):
        for _ in range(12):
            like = chance.choice(records)
            names = chance.sample(COLUMNS, chance.randint(0, 4))
            equal = {name: like[name] or "rare" for name in names}
            found, before = [], ""
            while before is not None:
                page, before, _ = reports.search(equal, before, 20)
                found += page
            assert found == [each for each in records if equal.items() <= each.items()]
        reports.build_indexes()


def test_only_a_console_adds_indexes_and_they_find_a_rare_call(
    reports, records, site, user_named
):
    equal = {"principal": "rare", "tool": records[-1]["tool"]}
    assert reports.search(equal, None, 20).is_partial
    user = user_named()
    assert reports.search(equal, None, 20) == ([records[-1]], None, False)
    page = user.open("/trail?tool=get_order&outcome=ok&principal=a")
    assert "Search further back" in page.text

    # No index may make a write fail, whatever the length of its values.
    site.agent = site.agent.view(scope=os.urandom(6000).hex())
    assert site.charge(100)["ok"]


def test_the_chart_says_when_it_is_bounded_and_then_counts_all(
    reports, records, user_named
):
    user = user_named()
    page = user.open("/trail")
    assert "counts only the ledger" in page.text
    deadline = time.monotonic() + 60
    while "This count is from" not in page.text and time.monotonic() < deadline:
        time.sleep(0.05)
        page = user.open("/trail")
    done = sum(record["outcome"] == "ok" for record in records)
    assert f"Done {done} " in page.text
    assert f"Refused {len(records) - done} " in page.text
