"""Rules over the API's data, and the lookups behind them."""

import json
import threading
from datetime import UTC, datetime

import pytest

from tests.support.api import HANG_UP, Reply
from tests.writes.bank import TOKEN, Held, both_clients, code, sqlite_only

pytestmark = sqlite_only


@both_clients
def test_a_call_that_keeps_the_rules_is_sent_with_what_was_computed(ana, store):
    assert ana.refund(order="o1", amount=60)["data"] == {"id": "r1", "left": 40}
    assert [r.json for r in store.writes] == [{"amount": 60, "currency": "brl"}]
    assert store.api.requests[0].headers["authorization"] == f"Bearer {TOKEN}"
    (lookup,) = ana.operator.trace()[0]["lookups"]
    assert (lookup["name"], lookup["status"]) == ("order", 200)
    assert lookup["url"] == f"{store.api.url}/orders/o1"


@both_clients
def test_a_broken_rule_is_the_result_and_is_on_the_trail(ana, store):
    store.orders["o1"]["note"] = "{order.customer}"
    error = ana.refund(order="o1", amount=101)["error"]
    assert (error["code"], error["effect"]) == ("over_paid", "none")
    assert error["message"] == "At most 100 is left. {order.customer}"
    assert "Use get_order." in error["hint"]
    values = {"args.amount": 101, "order.total": 100, "order.refunded": 0}
    assert ana.operator.trace()[0]["rule"] == {"code": "over_paid", "values": values}
    assert store.writes == []


def test_a_foreign_record_looks_like_a_missing_one(ana, store):
    foreign, missing = (ana.refund(order=o, amount=999) for o in ("o2", "o9"))
    assert foreign == missing
    assert code(foreign) == "order_not_found"
    assert "100" not in json.dumps(foreign)
    assert code(ana.refund_honoured(order="o9", amount=1)) == "not_found"
    assert store.writes == []


def test_a_replay_comes_before_the_rules_and_is_the_customers_own(ana, store):
    first, again = (ana.refund(order="o1", amount=100) for _ in "12")
    assert (code(again), again["data"]) == ("replayed", first["data"])
    assert store.reads == ["/orders/o1"]
    bia = ana.view(context={"customer": "bia"})
    assert code(bia.refund(order="o1", amount=100)) == "order_not_found"


def test_a_twin_that_finishes_during_the_lookups_is_a_replay(ana, enter, store):
    def meanwhile(request):
        del store.faults["GET /orders/o1"]
        enter().refund_honoured(order="o1", amount=100)
        return store(request)

    store.faults["GET /orders/o1"] = meanwhile
    assert code(ana.refund_honoured(order="o1", amount=100)) == "replayed"
    assert len(store.writes) == 1


@pytest.mark.parametrize(
    "reply",
    [
        Reply({"message": "secret-of-bia"}, 403),
        Reply(status=410),
        Reply({"customer": "ana", "total": 100}),
        Reply({"customer": "ana", "total": "secret-of-bia", "refunded": 0}),
        Reply(b"secret-of-bia"),
        Reply(b"\xff\x00", headers={"content-type": "image/png"}),
        Reply({"customer": "ana", "total": 100, "refunded": 0, "currency": 7}),
        Reply({"customer": "ana", "total": 100, "refunded": 0}),
    ],
)
def test_what_cannot_be_judged_stops_the_call_and_reveals_nothing(ana, store, reply):
    store.faults["GET /orders/o1"] = reply
    result = ana.refund(order="o1", amount=1)
    assert (code(result), result["error"]["effect"]) == ("rule_unchecked", "none")
    assert "secret-of-bia" not in json.dumps(result)
    assert store.writes == []


@both_clients
def test_a_lookup_is_bounded_by_the_timeout(enter, store, clock):
    store.faults["GET /orders/o1"] = held = Held()
    tools = enter(timeout=clock.timeout_once("sent"))
    error = tools.refund(order="o1", amount=1)["error"]
    held.released.set()
    assert (error["code"], error["retryable"]) == ("rule_unchecked", True)
    assert store.writes == []


@both_clients
def test_independent_lookups_run_together_and_equal_ones_once(ana, store):
    together = threading.Barrier(3, timeout=30)

    def wait(request):
        together.wait()
        return store.answer(request)

    for path in ("/orders/o1", "/stock", "/refunds"):
        store.faults[f"GET {path}"] = wait
    assert code(ana.refund_checked(order="o1", amount=1)) == "ok"
    assert sorted(store.reads[3:]) == ["/parts/p1", "/parts/p2"]


def test_rules_go_in_order_and_look_up_no_more_than_they_need(ana, store):
    assert code(ana.refund_checked(order="o1", amount=0)) == "positive"
    assert store.reads == []
    store.orders["o1"]["parts"] = ["p1", "glass"]
    store.faults["GET /stock"] = Reply(status=403)
    assert code(ana.refund_checked(order="o1", amount=1)) == "fragile"
    assert code(ana.refund_checked(order="o3", amount=1)) == "rule_unchecked"
    del store.faults["GET /stock"]
    store.orders["o3"]["parts"] = []
    assert code(ana.refund_checked(order="o3", amount=1)) == "ok"


@pytest.mark.parametrize(("earlier", "then"), [(4, "ok"), (5, "often")])
def test_all_pages_are_read(ana, store, earlier, then):
    store.refunds, store.page_size = [{"id": "r"}] * earlier, 2
    assert code(ana.refund_checked(order="o1", amount=1)) == then


@pytest.mark.parametrize("endless", ["pages", "items"])
def test_lookups_are_bounded_in_requests(ana, store, endless):
    if endless == "pages":
        store.refunds, store.page_size = [{"id": "r"}] * 500, 1
    else:
        store.orders["o1"]["parts"] = [f"p{n}" for n in range(500)]
    assert code(ana.refund_checked(order="o1", amount=1)) == "rule_unchecked"
    assert len(store.reads) == (100 if endless == "pages" else 3)
    assert store.writes == []


def test_the_clock_sets_now_and_an_optional_lookup_may_be_null(enter, store):
    def at(moment, order):
        return code(enter(clock=lambda: moment).refund_timely(order=order, amount=1))

    late = datetime(2031, 1, 1, tzinfo=UTC)
    assert at(late, "o9") == "late"
    assert at(late.replace(tzinfo=None), "o9") == "rule_unchecked"
    assert store.writes == []
    assert at(late, "o1") == "ok"
    assert at(late.replace(year=2029), "o9") == "not_found"  # the API's own answer


@both_clients
def test_a_rule_on_the_reply_withholds_the_data(ana):
    assert ana.get_order(order="o1")["data"]["total"] == 100
    refused = ana.get_order(order="o2")
    assert (code(refused), "bia" in json.dumps(refused)) == ("order_not_found", False)


def test_context_that_a_rule_reads_is_needed_at_construction(ruled, settings):
    for context in ({}, {"customer": None}):  # who would own every guest's order
        with pytest.raises(ruled.ConfigurationError, match="'customer'"):
            ruled.Tools(**settings, context=context)


def test_an_output_that_fails_leaves_the_write_a_success(ana, store):
    store.orders["o1"] |= {"total": 2**63 - 1}
    result = ana.refund(order="o1", amount=-5)
    assert result["data"] == {"id": "r1"}
    assert "left" in result["note"]


def test_a_resend_is_the_first_request_and_is_judged_again(ana, store):
    store.faults["POST /orders/o1/refunds"] = HANG_UP
    assert code(ana.refund_honoured(order="o1", amount=60)) == "upstream_error"
    store.faults.clear()
    store.orders["o1"] |= {"currency": "usd", "refunded": 60}
    error = ana.refund_honoured(order="o1", amount=60)["error"]
    assert (error["code"], error["effect"]) == ("outcome_unknown", "unknown")
    store.orders["o1"]["refunded"] = 0
    assert code(ana.refund_honoured(order="o1", amount=60)) == "ok"
    first, again = store.writes
    assert again.json == first.json == {"amount": 60, "currency": "brl"}
    assert again.headers["idempotency-key"] == first.headers["idempotency-key"]


def test_a_secret_stays_out_of_rules_summaries_and_computed_inputs(ana, store, ledger):
    assert code(ana.refund_privately(order="o1", amount=1, pan="4242 42")) == "bad_card"
    call = {"order": "o1", "amount": 1, "pan": "4242 4242 4242"}
    request = ana.operator.approve(ana.refund_privately(**call)["error"]["approval_id"])
    assert request["summary"] == "Refund 1 to ***"
    assert request["request"]["body"] == {"amount": 1, "card": "***"}
    other = ana.refund_privately(**call | {"pan": "4242 4242 4343"})
    assert code(other) == "approval_required"
    assert code(ana.refund_privately(**call)) == "ok"
    assert store.writes[0].json["card"] == call["pan"]
    assert ana.operator.trace()[0]["rule"]["values"] == {"args.pan": "***"}
    assert "4242 4" not in ledger.dump()


def test_an_echo_of_a_computed_secret_is_not_stored(ana, store, ledger):
    store.orders["o1"]["note"] = "4242 4242"
    store.after_effect = [Reply({"id": "to 4242 4242"})]
    assert ana.refund_to_card(order="o1", amount=1)["data"] == {"id": "to 4242 4242"}
    assert ana.refund_to_card(order="o1", amount=1)["data"] == {"id": "to ***"}
    assert "4242 4" not in ledger.dump()


@both_clients
def test_a_host_guard_sees_the_request_that_would_leave(enter, store):
    seen = []

    async def small_only(request):
        seen.append(request)
        return "Too much today." if request["arguments"].get("amount", 0) > 5 else None

    tools = enter(guards=[lambda request: request["arguments"].clear(), small_only])
    error = tools.refund(order="o1", amount=6)["error"]
    assert (error["code"], error["message"]) == ("refused_by_host", "Too much today.")
    calls = [tools.refund(order="o1", amount=5) for _ in "12"]
    calls += [tools.refund(order="o2", amount=1), tools.get_order(order="o1")]
    assert list(map(code, calls)) == ["ok", "replayed", "order_not_found", "ok"]
    assert [request["tool"] for request in seen] == ["refund", "refund", "get_order"]
    assert seen[1]["request"]["body"] == store.writes[0].json


@pytest.mark.parametrize("said", [True, False, "", 0, ZeroDivisionError])
def test_only_none_passes_a_host_guard(enter, store, said):
    tools = enter(guards=[lambda _: 1 / 0 if said is ZeroDivisionError else said])
    assert code(tools.add(tags=["a"])) == "refused_by_host"
    assert store.writes == []


def test_a_read_that_its_lookup_refuses_is_just_refused(ana, store):
    assert (code(ana.get_if_closed(order="o1")), store.reads) == ("open", ["/stock"])
