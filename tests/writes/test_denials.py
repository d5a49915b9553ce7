"""What a person's yes and no cover, and what that person is shown."""

import pytest

from tests.support.api import Reply
from tests.support.packages import write_tool
from tests.writes.bank import both_clients, code, sqlite_only
from tests.writes.store import Store, store_package

SMALL = {"unless": "args.amount <= 20 && stock.open"}
TOOLS = {
    "refund": write_tool(operation="refund", approval=SMALL),
    "refund_locked": write_tool(operation="refund", approval=SMALL, lock="args.order"),
    "refund_summed": write_tool(
        operation="refund",
        approval={"summary": "{args.amount} {args.currency} for {order.parts}"},
    ),
}
either_edition = pytest.mark.parametrize("edition", [2, 3])


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    return {
        n: store_package(tmp_path_factory.mktemp("denials"), TOOLS, toolcharter=n)
        for n in (2, 3)
    }


@pytest.fixture
def edition():
    return 3


@pytest.fixture
def ana(connect, packages, edition, api):
    Store(api)
    return connect(packages[edition], principal="ana")


@pytest.fixture
def store(ana, api):
    return api.default


def deny(tools, result):
    assert code(result) == "approval_required"
    tools.operator.deny(result["error"]["approval_id"], by="bo", reason="Fraud.")


@either_edition
def test_a_no_stands_when_the_call_becomes_exempt(ana, store, ledger):
    store.faults["GET /stock"] = Reply(status=403)
    deny(ana, ana.refund(order="o1", amount=5))
    store.faults.clear()
    again = ana.view(scope="later").refund(order="o1", amount=5)
    assert (code(again), "Fraud." in again["error"]["message"]) == (
        "approval_denied",
        True,
    )
    inline = ana.view(approver=lambda _: True).refund(order="o1", amount=5)
    assert (code(inline), store.writes) == ("approval_denied", [])
    ledger.age(3601)
    assert code(ana.refund(order="o1", amount=5)) == "ok"


@both_clients
def test_after_a_no_smaller_calls_need_approval(ana, store, ledger):
    deny(ana, ana.refund(order="o1", amount=50))
    parts = [ana.refund(order=order, amount=17) for order in ("o1", "o3")]
    assert (list(map(code, parts)), store.writes) == (["approval_required"] * 2, [])
    assert "denied" in ana.operator.approve(parts[0]["error"]["approval_id"])["why"]
    assert code(ana.refund(order="o1", amount=17)) == "ok"
    assert code(ana.refund(order="o1", amount=16)) == "approval_required"
    assert code(ana.view(principal="bia").refund(order="o2", amount=17)) == "ok"
    assert code(ana.refund_locked(order="o1", amount=17)) == "ok"
    ledger.age(3601)
    assert code(ana.refund(order="o1", amount=15)) == "ok"


def test_with_a_lock_a_no_reaches_only_that_record(ana):
    deny(ana, ana.refund_locked(order="o1", amount=50))
    assert code(ana.refund_locked(order="o1", amount=17)) == "approval_required"
    assert code(ana.refund_locked(order="o3", amount=17)) == "ok"


@sqlite_only
def test_a_no_from_an_older_package_reaches_every_record(ana, ledger):
    deny(ana, ana.refund_locked(order="o1", amount=50))
    ledger.sql("DELETE FROM toolcharter_questions")
    assert code(ana.refund_locked(order="o1", amount=50)) == "approval_denied"
    assert code(ana.refund_locked(order="o3", amount=17)) == "approval_required"


@sqlite_only
@pytest.mark.parametrize("edition", [2])
def test_in_edition_2_a_no_covers_only_its_call(ana):
    deny(ana, ana.refund(order="o1", amount=50))
    assert code(ana.refund(order="o1", amount=17)) == "ok"


@both_clients
def test_an_approvers_no_makes_later_calls_ask(ana, store, ledger):
    asked = []

    def approver(request):
        asked.append((request["arguments"]["amount"], "why" in request))
        return request["arguments"]["amount"] == 2

    tools = ana.view(approver=approver)
    results = [tools.refund_locked(order="o1", amount=n) for n in (50, 17, 2)]
    assert list(map(code, results)) == ["approval_denied", "approval_denied", "ok"]
    assert code(tools.refund_locked(order="o3", amount=17)) == "ok"
    assert code(ana.refund_locked(order="o1", amount=3)) == "approval_required"
    ledger.age(3601)
    assert code(tools.refund_locked(order="o1", amount=17)) == "ok"
    assert asked == [(50, False), (17, True), (2, True)]


@sqlite_only
@either_edition
def test_an_approvers_no_is_not_overtaken_by_unless(ana, store):
    tools = ana.view(approver=lambda _: False)
    store.faults["GET /stock"] = Reply(status=403)
    assert code(tools.refund(order="o1", amount=5)) == "approval_denied"
    store.faults.clear()
    assert code(tools.refund(order="o1", amount=5)) == "approval_denied"


@sqlite_only
def test_an_approver_that_fails_has_not_said_no(ana):
    broken = ana.view(approver=lambda _: 1 / 0)
    assert code(broken.refund(order="o1", amount=50)) == "approval_denied"
    assert code(broken.refund(order="o1", amount=5)) == "ok"


@sqlite_only
@either_edition
def test_a_yes_is_bound_to_the_part_of_a_value_that_is_cut(ana, store):
    parts = store.orders["o1"]["parts"] = [f"part number {n}" for n in range(30)]
    call = {"order": "o1", "amount": 5}
    first = ana.operator.approve(ana.refund_summed(**call)["error"]["approval_id"])
    parts.append("one more")
    second = ana.operator.approve(ana.refund_summed(**call)["error"]["approval_id"])
    assert first["summary"] == second["summary"]
    assert (first["id"] != second["id"], store.writes) == (True, [])
    assert code(ana.refund_summed(**call)) == "ok"


@sqlite_only
def test_an_approver_is_asked_again_when_the_cut_part_changes(ana, store):
    parts = store.orders["o1"]["parts"] = [f"part number {n}" for n in range(30)]
    growing = ana.view(approver=lambda _: parts.append("more") or True)
    assert code(growing.refund_summed(order="o1", amount=5)) == "approval_denied"
    assert store.writes == []


@sqlite_only
@pytest.mark.parametrize(
    ("reply", "then"),
    [
        (Reply(status=404), "not_found"),
        (Reply(status=403), "rule_unchecked"),
        (Reply(b"<html>Sign in</html>"), "rule_unchecked"),
    ],
)
def test_a_summary_without_its_facts_asks_nobody(ana, store, reply, then):
    store.faults["GET /orders/o1"], asked = reply, []
    for tools in (ana, ana.view(approver=asked.append)):
        assert code(tools.refund_summed(order="o1", amount=5)) == then
    assert (ana.operator.approvals(), asked, store.writes) == ([], [], [])


@sqlite_only
def test_a_summary_may_show_a_field_that_the_api_left_out(ana, store):
    store.faults["GET /orders/o1"] = Reply({"id": "o1"})
    assert code(ana.refund_summed(order="o1", amount=5)) == "approval_required"
    assert ana.operator.approvals()[0]["summary"] == "5 (unknown) for (unknown)"


@sqlite_only
def test_a_summary_may_show_an_argument_that_was_left_out(ana):
    ana.refund_summed(order="o1", amount=5)
    assert ana.operator.approvals()[0]["summary"].startswith("5 (unknown) for [")
