"""Limits that tools share, limits that ask, and budgets with many spends."""

import copy
import json
import os
import random
import subprocess
import sys
import time
from decimal import Decimal
from pathlib import Path

import pytest

from tests.support.api import Reply
from tests.support.packages import generate_package, obj, one_operation, write_tool
from tests.writes.bank import both_clients, code, sqlite_only

AMOUNT = {"total": "args.amount", "per": "1d", "unit": "cents"}
UNATTENDED = AMOUNT | {"name": "unattended", "maximum": 100, "then": "ask"}
PAYOUTS = AMOUNT | {"name": "payouts", "maximum": 500, "by": "everyone"}
SPEC = one_operation("POST /pay", body=obj(["amount"], amount="number", ref="string"))


def free(*limits):
    return write_tool(approval="never", limit=copy.deepcopy(list(limits)))


TOOLS = {
    "refund": free(UNATTENDED, PAYOUTS),
    "credit": free(UNATTENDED, PAYOUTS)
    | {"approval": {"unless": "args.amount <= 60", "summary": "Credit {args.amount}"}},
    "double": free(PAYOUTS | {"total": "args.amount * 2.0"}),
    "twice": free({"calls": 2, "per": "1h", "then": "ask"}, {"calls": 3, "per": "1h"}),
    "large": free(
        {"total": "args.amount", "maximum": 100, "per": "1h", "by": "everyone"},
        {"total": "args.amount", "maximum": 150, "per": "1d", "by": "everyone"},
    ),
}


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    return generate_package(
        tmp_path_factory.mktemp("budgets"),
        SPEC,
        TOOLS,
        auth={"type": "bearer", "env": "BANK_TOKEN"},
        integrations=["postgres"],
    )


@pytest.fixture
def ana(connect, package):
    return connect(package, principal="ana")


def used(tools, name):
    return [[s["used"] for s in each["used"]] for each in tools.operator.usage(name)]


@both_clients
def test_past_the_unattended_sum_a_person_is_asked(ana, api):
    assert [code(ana.refund(amount=50)), code(ana.credit(amount=49))] == ["ok", "ok"]
    waiting = ana.credit(amount=2)
    assert (code(waiting), len(api.requests)) == ("approval_required", 2)
    request = ana.operator.approve(waiting["error"]["approval_id"])
    assert request["summary"] == "Credit 2"
    assert "100 cents" in request["why"]
    assert [code(ana.credit(amount=2)), code(ana.refund(amount=1))] == ["ok", "ok"]
    assert code(ana.refund(amount=0.01)) == "approval_required"
    assert code(ana.view(principal="bia").refund(amount=100)) == "ok"
    assert used(ana, "refund") == used(ana, "credit") == [[100, 100], [202]]


def test_what_a_person_approves_counts_only_against_the_hard_limit(ana):
    asked = []
    tools = ana.view(approver=lambda request: asked.append(request.get("why")) or True)
    assert [code(tools.credit(amount=61)), code(tools.refund(amount=339))] == ["ok"] * 2
    assert [why is None for why in asked] == [True, False]
    error = tools.refund(amount=101)["error"]
    assert (error["code"], len(asked)) == ("limit_exceeded", 2)
    assert "500 cents" in error["message"]
    assert code(ana.refund(amount=100)) == "ok"


@sqlite_only
def test_limits_of_one_name_may_add_up_different_totals(ana):
    assert code(ana.view(principal="bia").double(amount=230)) == "ok"
    assert [code(ana.refund(amount=n)) for n in (41, 40)] == ["limit_exceeded", "ok"]


@sqlite_only
def test_a_number_of_calls_can_ask_too(ana):
    results = [ana.twice(amount=n) for n in range(3)]
    assert list(map(code, results)) == ["ok", "ok", "approval_required"]
    ana.operator.approve(results[2]["error"]["approval_id"])
    assert [code(ana.twice(amount=n)) for n in (2, 3)] == ["ok", "limit_exceeded"]


@sqlite_only
def test_a_denied_sum_cannot_be_paid_in_unattended_parts(ana):
    ana.operator.deny(ana.refund(amount=120)["error"]["approval_id"])
    assert code(ana.refund(amount=40)) == "approval_required"


@sqlite_only
def test_without_a_principal_each_credential_has_its_own_sum(connect, package):
    first, second = (connect(package, auth=f"token-of-{n}") for n in ("ana", "bia"))
    assert [code(first.refund(amount=60)), code(second.refund(amount=60))] == ["ok"] * 2
    assert code(first.credit(amount=60)) == "approval_required"


def test_sums_are_exact(ana):
    amounts = (33.3, 33.3, 33.3, 0.1000001, 0.1, 1e-9)
    results = [ana.view(scope=str(n)).large(amount=a) for n, a in enumerate(amounts)]
    assert [each["ok"] for each in results] == [True, True, True, False, True, False]
    assert used(ana, "large") == [[100], [100]]


def spend_as_an_older_package(ledger, name, amounts):
    ((quota, budget),) = ledger.sql(
        "SELECT DISTINCT quota, budget FROM toolcharter_spends"
    )
    now = time.time()
    rows = ", ".join(
        f"('{name}{n}', '{quota}', '{budget}', '', {amount}, {now}, {now + 86400})"
        for n, amount in enumerate(amounts)
    )
    ledger.sql(
        "INSERT INTO toolcharter_spends"
        f" (id, quota, budget, holder, amount, used, expires) VALUES {rows}"
    )


def test_a_tally_follows_older_packages_and_the_window(ana, ledger):
    ana.large(amount=10)
    spend_as_an_older_package(ledger, "a", [0.1] * 300)
    assert code(ana.large(amount=20)) == "ok"
    assert ledger.sql("SELECT id FROM toolcharter_spends WHERE tallied IS NULL") == []
    spend_as_an_older_package(ledger, "b", [30])
    assert [code(ana.large(amount=n)) for n in (10.01, 9)] == ["limit_exceeded", "ok"]
    ledger.sql("DELETE FROM toolcharter_spends WHERE id LIKE 'a%'")
    assert [code(ana.large(amount=n)) for n in (31.01, 31)] == ["limit_exceeded", "ok"]
    ledger.age(3601)
    assert [code(ana.large(amount=n)) for n in (50.01, 50)] == ["limit_exceeded", "ok"]


@sqlite_only
@pytest.mark.parametrize("seed", range(int(os.environ.get("BUDGET_SEEDS", "2"))))
def test_a_tally_never_changes_a_verdict(ana, api, ledger, monkeypatch, seed):
    monkeypatch.setattr("toolcharter_runtime.ledger.tables.limits._MOST_UNTALLIED", 2)
    monkeypatch.setattr("toolcharter_runtime.ledger.tables.limits._TALLY_AT_ONCE", 2)
    chance, clock, spends = random.Random(seed), 0, [(0, Decimal(1))]
    ana.large(amount=1)
    for step in range(80):
        amount, kind = Decimal(chance.randrange(1, 200)) / 10, chance.random()
        if kind < 0.1:
            ledger.age(seconds := chance.choice((1000, 4000, 40_000)))
            clock += seconds
        elif kind < 0.2:
            spend_as_an_older_package(ledger, f"old{step}-", [amount])
            spends.append((clock, amount))
        elif kind < 0.23:
            ledger.sql("DELETE FROM toolcharter_tallies WHERE per = 3600")
        else:
            fits = all(
                amount + sum(a for at, a in spends if at > clock - per) <= most
                for per, most in ((3600, 100), (86400, 150))
            )
            api.default = Reply(status=400 if kind > 0.9 else 200)
            result = ana.large(amount=float(amount), ref=str(step))
            assert (code(result) != "limit_exceeded") == fits
            spends += [(clock, amount)] * result["ok"]


WORKER = """
import json, sys
from demo_tools import Tools

name, settings = sys.argv[1], json.loads(sys.argv[2])
with Tools(**settings, principal="ana", timeout=120) as tools:
    print(flush=True)
    for phase in sys.stdin:
        is_attended = phase.strip() == "attended"
        view = tools.view(approver=lambda _: True) if is_attended else tools
        for number, tool in enumerate(["refund", "credit"] * 2):
            view.call(tool, {"amount": 10, "ref": f"{name} {phase} {number}"})
        print(flush=True)
"""


def test_sixteen_processes_pass_neither_sum(ana, package, settings, api):
    ana.operator.approvals()  # This makes the tables.
    environment = os.environ | {"PYTHONPATH": str(Path(package.__file__).parents[1])}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "-c", WORKER]
    workers = [
        subprocess.Popen(
            [*command, str(n), json.dumps(settings)], env=environment, **pipes
        )
        for n in range(16)
    ]

    def paid_after(phase):
        for worker in workers:
            print(phase, file=worker.stdin, flush=True)
        assert [worker.stdout.readline() for worker in workers] == ["\n"] * 16
        return sum(request.json["amount"] for request in api.requests)

    try:
        assert [worker.stdout.readline() for worker in workers] == ["\n"] * 16
        assert (paid_after("alone"), paid_after("attended")) == (100, 500)
    finally:
        for worker in workers:
            worker.communicate(timeout=60)
