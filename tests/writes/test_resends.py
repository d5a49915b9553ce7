"""An approval and a kept key each cover one request, and nothing like it."""

import pytest

from tests.support.api import HANG_UP
from tests.support.packages import write_tool
from tests.writes.bank import bank_package, code, free, sqlite_only, wire_keys
from tests.writes.store import REFUND, store_package
from tests.writes.store import free as free_in_store

pytestmark = sqlite_only
BY_ORDER = {"identity": ["order"]}


@pytest.fixture(scope="module")
def later(tmp_path_factory):
    """The bank's tools after some changes to their overlay."""
    tools = {
        "pay": free(idempotency={"honoured": True}),
        "pay_honoured": free(operation="refund", idempotency={"honoured": True}),
        "pay_approved_honoured": write_tool(),
        "pay_once": write_tool(idempotency=BY_ORDER | {"honoured": True}),
    }
    return bank_package(tmp_path_factory.mktemp("later"), tools)


def test_an_approval_is_for_the_arguments_and_not_the_identity(connect, later, api):
    tools = connect(later)
    tools.operator.approve(tools.pay_once(order="o1", amount=5)["error"]["approval_id"])
    assert code(tools.pay_once(order="o1", amount=5000)) == "approval_required"
    assert code(tools.pay_once(order="o1", amount=5)) == "ok"
    assert [request.json["amount"] for request in api.requests] == [5]


def test_other_arguments_are_never_sent_under_a_kept_key(connect, later, api):
    tools = connect(later, approver=lambda request: request["arguments"]["amount"] == 5)
    api.queue(HANG_UP)
    codes = [code(tools.pay_once(order="o1", amount=n)) for n in (5, 5000, 5)]
    assert codes == ["upstream_error", "outcome_unknown", "ok"]
    assert [request.json["amount"] for request in api.requests] == [5, 5]


@pytest.mark.parametrize(
    "tool",
    [
        pytest.param("pay", id="its key was not honoured then"),
        pytest.param("pay_approved_honoured", id="its key is not honoured now"),
        pytest.param("pay_honoured", id="it goes to another route now"),
    ],
)
def test_a_changed_overlay_allows_no_resend(connect, later, api, tool):
    api.queue(HANG_UP)
    connect(approver=lambda _: True).call(tool, {"order": "o1"})
    again = connect(later, approver=lambda _: True).call(tool, {"order": "o1"})
    assert (code(again), len(api.requests)) == ("outcome_unknown", 1)


@pytest.fixture(scope="module")
def with_expressions(tmp_path_factory):
    tools = {"add": free_in_store("add", success="status == 200")}
    return store_package(tmp_path_factory.mktemp("judged"), tools, defaults={})


@pytest.mark.parametrize("spellings", [({}, {"tags": []}), ({"tags": []}, {})])
def test_an_empty_list_is_a_repeat_beside_expressions_too(
    connect, with_expressions, spellings
):
    tools = connect(with_expressions)
    codes = [code(tools.call("add", each)) for each in (*spellings, {"tags": ["a"]})]
    assert codes == ["ok", "replayed", "ok"]


def test_a_resend_is_never_a_request_that_has_changed(ana, store, ledger):
    store.after_effect = [HANG_UP]
    ana.computed_honoured(**REFUND)
    # As when a computed value is too secret to be kept.
    ledger.sql("UPDATE toolcharter_operations SET details = NULL")
    store.orders["o1"]["currency"] = "usd"
    assert code(ana.computed_honoured(**REFUND)) == "outcome_unknown"
    store.orders["o1"]["currency"] = "brl"
    assert code(ana.computed_honoured(**REFUND)) == "ok"
    assert [request.json["currency"] for request in store.writes] == ["brl", "brl"]


def test_a_resend_with_an_unclear_claim_leaves_the_write_unknown(
    connect, api, runtime, monkeypatch
):
    tools, connection = connect(), runtime("ledger.backends.sqlite")._Connection
    commit = connection.commit

    def commit_unheard(self):
        monkeypatch.setattr(connection, "commit", commit)
        commit(self)
        raise ConnectionResetError

    api.queue(HANG_UP)
    tools.pay_honoured(order="o1")
    monkeypatch.setattr(connection, "commit", commit_unheard)
    assert code(tools.pay_honoured(order="o1")) == "ledger_unavailable"
    assert len(tools.operator.unresolved()) == 1
    assert code(tools.pay_honoured(order="o1")) == "ok"
    assert len(set(wire_keys(api))) == 1


@pytest.mark.parametrize(("age", "then"), [(3500, "ok"), (3601, "outcome_unknown")])
@pytest.mark.parametrize("tool", ["refund_kept_an_hour", "refund_honoured"])
def test_resends_end_when_the_api_forgets_keys(ana, store, ledger, tool, age, then):
    store.after_effect = [HANG_UP]
    ana.call(tool, {"order": "o1", "amount": 1})
    ledger.age(age)
    assert code(ana.call(tool, {"order": "o1", "amount": 1})) == then
