"""`trace(about=…)`, with stretches so short that a small trail has many."""

import json
import random
import time

import pytest

from tests.support.api import Reply
from tests.writes.bank import Held
from tests.writes.commands import runner


@pytest.fixture(autouse=True)
def short_stretches(runtime, monkeypatch):
    monkeypatch.setattr(runtime("ledger.tables.trail_index"), "_RECORDS", 4)
    monkeypatch.setattr(runtime("ledger.tables.trail_index"), "_HELD_BACK", 0)


def found(tools, about, **filters):
    return [each["tool"] for each in tools.operator.trace(about=about, **filters)]


def test_it_finds_arguments_and_the_ids_of_results_exactly(tools, api):
    tools.find(order="ord_7")
    tools.pay(order="ord_70", note="about ord_7", meta={"tags": ["çã'o%?", 42.0]})
    api.queue(
        Reply({"rows": [{"order": "ord_7", "userId": 42}], "total": 9, "s": "ok"})
    )
    tools.quote(order="x")
    tools.pay_privately(order="y", note="ord_7")
    assert found(tools, "ord_7") == ["find", "quote"]
    assert found(tools, 42) == found(tools, "42") == ["pay", "quote"]
    assert found(tools, "çã'o%?") == ["pay"]
    assert found(tools, "ord_7", limit=1) == found(tools, "ord_7", tool="quote")
    for absent in ("ord_", "ORD_7", "order", "9", "ok", "***", "", "\0\ud800"):
        assert found(tools, absent) == []


def test_it_finds_a_context_value(ana, enter):
    ana.get_order(order="o1")
    enter(principal="bia", context={"customer": "bia"}).get_order(order="o2")
    assert [each["arguments"] for each in ana.operator.trace(about="ana")] == [
        {"order": "o1"}
    ]


def test_a_result_that_comes_after_its_record_was_indexed_is_found(connect, api):
    slow, tools, held = connect(), connect(), Held(Reply({"id": "late"}))
    api.queue(held)
    with held.during(lambda: slow.pay(order="o1")):
        for _ in range(8):
            tools.find()
        assert found(tools, "late") == []
    assert found(tools, "late") == ["pay"]


def test_it_agrees_with_a_scan_in_whatever_order_other_releases_save(
    tools, ledger, runtime
):
    chance, now, saved = random.Random(1), time.time(), {}
    tools.operator.trace()
    store = runtime("client").session_of(tools).shared.ledger
    ages = chance.sample(range(1000), 90)
    for batch in (ages[:60], ages[60:]):
        rows = []
        for age in batch:
            id_, order = (
                f"{int((now - age) * 1e6):014x}{age:012x}",
                chance.choice("abc"),
            )
            saved[id_] = order
            text = json.dumps({"id": id_, "arguments": {"order": order}})
            rows.append(
                f"('{id_}', 'demo_tools', 't', NULL, NULL, 'ok', NULL, 1e10, '{text}')"
            )
        ledger.sql(f"INSERT INTO toolcharter_trail VALUES {', '.join(rows)}")
        for order in "abc":
            before, limit = chance.choice(list(saved)), chance.randint(1, 30)
            ids = sorted(k for k, v in saved.items() if v == order and k < before)
            page = tools.operator.trace(about=order, before=before, limit=limit)
            assert [each["id"] for each in page] == ids[-limit:]
    index = runtime("ledger.tables.trail_index")
    read = store.transact(lambda tx: index.stretches_with(tx, "z", "", "g"), "read")
    assert len(read) == 1  # Only the newest records are read for an absent value.


def test_agents_keep_the_index_and_prune_it(tools, ledger, runtime, monkeypatch):
    monkeypatch.setattr(runtime("ledger.store"), "_PRUNE_EVERY", 2)
    for order in range(9):
        tools.pay(order=str(order))
    assert ledger.count("trail_index") == 2
    ledger.age(40 * 86400)
    for order in "ab":
        tools.pay(order=order)
    assert ledger.count("trail_index") == 0


def test_the_command_takes_it(bank, api, ledger, monkeypatch, capsys):
    run = runner(bank, api, ledger, monkeypatch, capsys)
    for order in ("o1", "o2"):
        run("call", "pay", json.dumps({"order": order}))
    _, output = run("trace", "--about", "o2", "--json")
    assert json.loads(output)["arguments"] == {"order": "o2"}
