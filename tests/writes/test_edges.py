"""The far side of each condition in the guards, the claim and the settling."""

import asyncio

import pytest

from tests.support.api import HANG_UP, Reply
from tests.support.packages import read_tool, write_tool
from tests.writes.bank import code, sqlite_only, wire_keys
from tests.writes.store import free, rule, store_package

pytestmark = sqlite_only

REFUND = {"order": "o1", "amount": 1}
IN_ITS_CURRENCY = {
    "order": None,
    "amount": None,
    "currency": {"value": "order.currency"},
}
TOOLS = {
    "locked": free(lock="args.order"),
    "locked_by_amount": free(lock="args.amount"),
    "locked_by_nothing": free(lock="principal"),
    "locked_by_a_guess": free(lock="args.currency"),
    "budgeted": free(limit={"total": "args.amount", "maximum": 100, "per": "1h"}),
    "budgeted_by_stock": free(
        limit={"total": "dyn(stock.open)", "maximum": 100, "per": "1h"}
    ),
    "computed": free(inputs=IN_ITS_CURRENCY),
    "computed_honoured": free(inputs=IN_ITS_CURRENCY, idempotency={"honoured": True}),
    "named_key": free(idempotency={"honoured": True, "header": "X-Once"}),
    "declared": free(errors={"409": {"effect": "none"}}),
    "declared_honoured": free(
        idempotency={"honoured": True}, errors={"409": {"code": "sold_out"}}
    ),
    "confirmed_by_order": free(
        idempotency={
            "confirm": {
                "operation": "getOrder",
                "with": {"order": "args.order"},
                "happened": "response.refunded > 0",
                "absent_after": "5m",
            }
        }
    ),
    "refund": free(
        reversible={"by": "void", "with": {"refund": "dyn(response.amount)"}}
    ),
    "void": free("void"),
    "get_if_closed": read_tool(
        operation="getOrder", rules={"open": rule("!stock.open")}
    ),
    "unless_null": write_tool(
        operation="refund",
        approval={"unless": {"card": {"not": {"enum": ["gold", None]}}}},
    ),
}


@pytest.fixture(scope="module")
def edges(tmp_path_factory):
    return store_package(tmp_path_factory.mktemp("edges"), TOOLS)


@pytest.fixture
def tools(connect, edges, store):
    return connect(edges)


@pytest.mark.parametrize(
    "tool", ["locked_by_nothing", "locked_by_a_guess", "budgeted_by_stock"]
)
def test_a_lock_or_total_with_no_value_stops_the_write(tools, store, tool):
    assert (code(tools.call(tool, REFUND)), store.writes) == ("rule_unchecked", [])


def test_a_number_and_its_digits_are_one_lock(connect, edges, store):
    def meanwhile(request):
        seen.append(code(connect(edges, timeout=0.1).locked(order="7", amount=1)))

    seen = []
    connect(edges, guards=[meanwhile]).locked_by_amount(order="o1", amount=7)
    assert (seen, len(store.writes)) == (["in_progress"], 1)


def test_a_lock_that_has_run_out_sends_nothing(connect, edges, store, ledger):
    tools = connect(edges, guards=[lambda request: ledger.age(60)])
    assert (code(tools.locked(**REFUND)), store.writes) == ("in_progress", [])


def test_a_lock_lingers_only_after_an_unknown_outcome(tools, store, ledger):
    store.after_effect = [Reply(status=400), HANG_UP]
    held = []
    for _ in "12":
        tools.locked(**REFUND)
        held.append(ledger.count("locks"))
    ledger.age(3)
    assert (held, code(tools.locked(order="o1", amount=2))) == ([0, 1], "ok")


def test_a_sum_says_when_an_amount_will_fit(tools, ledger):
    def wait_for(amount):
        error = tools.budgeted(order="o3", amount=amount)["error"]
        assert error["code"] == "limit_exceeded"
        return round(error["retry_after"] / 600) if "retry_after" in error else None

    for amount in (30, 31, 39):
        assert code(tools.budgeted(order="o1", amount=amount)) == "ok"
        ledger.age(600)
    amounts = (1, 30, 31, 61, 62, 100, 101)
    assert list(map(wait_for, amounts)) == [3, 3, 4, 4, 5, 5, None]


def test_a_listed_null_does_not_widen_a_deny_list(tools):
    cards = ({"card": "plain"}, {"card": "gold"}, {})
    codes = [code(tools.unless_null(**REFUND, **card)) for card in cards]
    assert codes == ["ok", "approval_required", "approval_required"]


@pytest.mark.parametrize(
    ("tool", "reply", "effect"),
    [
        ("named_key", Reply({"error": "X-Once was sent before"}, 400), "unknown"),
        ("named_key", Reply({"error": "Duplicate request"}, 422), "unknown"),
        ("named_key", Reply({"error": "Too little"}, 400), "none"),
        ("named_key", Reply({"error": "Idempotency is off"}, 403), "none"),
        ("computed", Reply({"error": "Idempotency key is missing"}, 400), "none"),
        ("computed", Reply({"error": "Idempotency key in use"}, 409), "unknown"),
        ("declared", Reply({"error": "Idempotency key in use"}, 409), "none"),
        ("declared_honoured", Reply({"error": "None left"}, 409), "none"),
        ("declared_honoured", Reply({"error": "Idempotency key used"}, 409), "unknown"),
    ],
)
def test_only_a_refusal_of_a_used_key_is_unknown(tools, store, tool, reply, effect):
    store.after_effect = [reply]
    assert tools.call(tool, REFUND)["error"]["effect"] == effect


def test_a_resend_is_never_a_request_that_has_changed(tools, store, ledger):
    store.after_effect = [HANG_UP]
    tools.computed_honoured(**REFUND)
    # As when a computed value is too secret to be kept.
    ledger.sql("UPDATE toolcharter_operations SET details = NULL")
    store.orders["o1"]["currency"] = "usd"
    assert code(tools.computed_honoured(**REFUND)) == "outcome_unknown"
    store.orders["o1"]["currency"] = "brl"
    assert code(tools.computed_honoured(**REFUND)) == "ok"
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


@pytest.mark.parametrize(
    ("status", "finding"),
    [(404, "not_happened"), (410, "not_happened"), (403, "unknown")],
)
def test_only_a_missing_record_shows_absence(tools, store, ledger, status, finding):
    store.faults["POST /orders/o1/refunds"] = HANG_UP
    store.faults["GET /orders/o1"] = Reply(status=status)
    lost = tools.confirmed_by_order(**REFUND)["error"]["operation_id"]
    ledger.age(301)
    assert tools.operator.reconcile() == {lost: finding}


@pytest.mark.parametrize("happened", [True, False])
def test_a_persons_word_during_a_confirmation_stands(tools, store, happened):
    def resolve_meanwhile(request):
        tools.operator.resolve(lost, happened=happened)
        return Reply({"refunded": int(not happened)})

    store.faults["POST /orders/o1/refunds"] = HANG_UP
    lost = tools.confirmed_by_order(**REFUND)["error"]["operation_id"]
    store.faults["GET /orders/o1"] = resolve_meanwhile
    finding = "happened" if happened else "not_happened"
    assert tools.operator.reconcile() == {lost: finding}


def test_a_record_is_the_same_as_a_number_and_as_text(tools):
    codes = [code(tools.refund(order="o1", amount=7))]
    for refund in ("8", "7"):
        tools.void(refund=refund)
        codes.append(code(tools.refund(order="o1", amount=7)))
    assert codes == ["ok", "replayed", "ok"]


def test_a_read_that_its_lookup_refuses_is_just_refused(tools, store):
    assert (code(tools.get_if_closed(order="o1")), store.reads) == ("open", ["/stock"])


def test_a_finding_is_on_the_records_of_the_first_and_the_last_sending(connect, api):
    tools = connect()
    api.queue(HANG_UP, HANG_UP)
    tools.pay_honoured(order="o1")
    lost = tools.pay_honoured(order="o1")["error"]["operation_id"]
    tools.operator.resolve(lost, happened=True, by="ana")
    assert [each["resolved"]["by"] for each in tools.operator.trace()] == ["ana"] * 2


def test_a_scope_whose_resend_was_paused_shares_the_finding(connect, api):
    tools = connect()
    api.queue(HANG_UP)
    lost = tools.pay_honoured(order="o1")["error"]["operation_id"]
    tools.operator.pause()
    later = tools.view(scope="next turn")
    assert code(later.pay_honoured(order="o1")) == "paused"
    tools.operator.resolve(lost, happened=True)
    assert code(later.pay_honoured(order="o1")) == "replayed"


def test_a_request_that_an_adapter_opens_is_announced_once(connect, runtime):
    events = []
    tools, pending = (
        connect(on_event=events.append),
        runtime("client").pending_approval,
    )
    for _ in "123":
        asyncio.run(pending(tools, "pay_approved", {"order": "o1"}, shown_for=None))
    tools.close()
    assert [event["type"] for event in events] == ["approval.requested"]


def test_an_adapter_does_not_ask_again_after_a_no(connect, runtime):
    tools = connect()
    tools.operator.deny(tools.pay_approved(order="o1")["error"]["approval_id"])
    pending = runtime("client").pending_approval
    asking = pending(tools, "pay_approved", {"order": "o1"}, shown_for=None)
    assert asyncio.run(asking) is None
