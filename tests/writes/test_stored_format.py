"""Ledgers of every released schema version still open and remember.

A failure here means that a change to the tables or to identity.py needs a migration.
"""

import time
from pathlib import Path

import httpx2

from tests.writes.bank import code


def test_a_ledger_of_version_1_forgets_nothing(connect, ledger):
    script = Path(__file__).with_name("ledger_v1.sql").read_text(encoding="utf-8")
    with ledger.connect() as connection:
        if ledger.is_postgres:
            connection.execute(script.replace(" WITHOUT ROWID", ""))
        else:
            connection.executescript(script)
    tables = ("operations", "uses", "approvals", "trail")
    ledger.age(1_000_060 - round(time.time()), tables)  # so that it is a minute old
    sent = []

    def answer(request):
        sent.append(request)
        return httpx2.Response(200, json={})

    # The address is part of every key, so this API cannot be on a port of its own.
    http_client = httpx2.Client(transport=httpx2.MockTransport(answer))
    tools = connect(base_url="https://bank.example", http_client=http_client)
    ana = tools.view(principal="ana", scope="t1")
    outcomes = [record["outcome"] for record in tools.operator.trace()]
    assert outcomes == ["ok", "ok"]

    assert ana.pay_once(order="o1", amount=1)["data"] == {"order": "o1", "amount": 1}
    assert code(ana.pay_once(order="o1", amount=2)) == "idempotency_conflict"
    private = {"order": "o2", "note": "a secret"}
    assert tools.call("pay_privately", private, idempotency_key="k")["data"] == private
    assert code(ana.view(scope="t3").pay_three(order="o3")) == "outcome_unknown"
    (unknown,) = tools.operator.unresolved()
    tools.operator.resolve(unknown["operation_id"], happened=True)
    assert code(ana.view(scope="t2").pay_three(order="o3")) == "replayed"
    (waiting,) = tools.operator.approvals()
    assert tools.operator.approve(waiting["id"])["arguments"] == {"order": "o4"}
    assert sent == []

    codes = [code(ana.pay_three(order=order)) for order in "abc"]
    assert codes == ["ok", "ok", "limit_exceeded"]
