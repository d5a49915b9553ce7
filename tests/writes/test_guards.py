"""`after`, `lock`, money limits and approvals that depend on data, on both ledgers."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import HANG_UP, Reply
from tests.writes.bank import Held, both_clients, code, sqlite_only
from tests.writes.store import REFUND


@pytest.fixture
def hurried(enter, runtime, monkeypatch):
    """A client that soon gives up on a lock, and still waits for a slow ledger."""
    monkeypatch.setattr(runtime("call.state"), "GRACE", 30)
    return enter(timeout=0.1)


def approve(tools, result):
    assert code(result) == "approval_required"
    return tools.operator.approve(result["error"]["approval_id"])


@both_clients
def test_a_prepare_serves_one_write_of_the_same_caller(ana, store):
    store.orders["o1"]["total"] = store.orders["o3"]["total"] = 40
    call = {"order": "o1", "amount": 40}
    ana.quote(order="o3")
    ana.quote(order="o9")
    ana.view(principal="bia").quote(order="o1")
    ana.view(context={"customer": "bia"}).quote(order="o1")
    error = ana.refund_quoted(**call)["error"]
    assert (error["code"], "Call quote" in error["hint"]) == ("prepare_required", True)
    ana.view(scope="an earlier turn").quote(order="o1")
    assert code(ana.refund_quoted(order="o1", amount=39)) == "not_as_quoted"
    assert [code(ana.refund_quoted(**call)) for _ in "12"] == ["ok", "replayed"]
    assert code(ana.view(scope="new").refund_quoted(**call)) == "prepare_required"
    assert len(store.writes) == 1


def test_the_latest_prepare_counts_and_only_while_it_is_fresh(ana, store, ledger):
    for total in (30, 40):
        store.orders["o1"]["total"] = total
        ana.quote(order="o1")
    ledger.age(14 * 60)
    assert code(ana.refund_quoted(order="o1", amount=30)) == "not_as_quoted"
    ledger.age(61)
    assert code(ana.refund_quoted(order="o1", amount=40)) == "prepare_required"


@pytest.mark.parametrize(
    ("idle", "then"), [(4 * 60, "ok"), (6 * 60, "prepare_required")]
)
def test_waiting_for_a_person_does_not_age_a_prepare(ana, ledger, idle, then):
    ana.quote(order="o1")
    ledger.age(10 * 60)
    waiting = ana.refund_quoted(order="o1", amount=100)
    ledger.age(5 * 3600)
    assert ana.refund_quoted(order="o1", amount=100)["error"] == waiting["error"]
    approve(ana, waiting)
    ledger.age(idle)
    assert code(ana.refund_quoted(order="o1", amount=100)) == then


def test_a_refused_write_leaves_its_prepare_and_an_unknown_one_does_not(ana, store):
    store.orders["o1"]["total"] = 40
    ana.quote(order="o1")
    for fault, then in ((Reply(status=400), "rejected"), (HANG_UP, "outcome_unknown")):
        store.faults["POST /orders/o1/refunds"] = fault
        assert code(ana.refund_quoted(order="o1", amount=40)) == then
    other = ana.refund_quoted(order="o1", amount=40, currency="usd")
    assert code(other) == "prepare_required"


def test_racing_writes_cannot_share_a_prepare(ana, enter, store):
    store.orders["o1"]["total"] = 40
    ana.quote(order="o1")

    def meanwhile(request):
        assert code(ana.view(scope="b").refund_quoted(order="o1", amount=40)) == "ok"

    late = enter(guards=[meanwhile]).refund_quoted(order="o1", amount=40)
    assert (code(late), len(store.writes)) == ("prepare_required", 1)


def test_a_lock_keeps_concurrent_refunds_within_what_was_paid(enter, store):
    clients = [enter(principal=f"agent {n}") for n in range(6)]
    with ThreadPoolExecutor(6) as pool:
        results = pool.map(lambda c: code(c.refund(order="o1", amount=40)), clients)
        assert sorted(results) == ["ok"] * 2 + ["over_paid"] * 4
    assert store.orders["o1"]["refunded"] == 80


def test_a_lock_holds_up_only_an_equal_value(ana, hurried, store):
    store.faults["POST /orders/o1/refunds"] = held = Held()
    with held.during(lambda: ana.refund(order="o1", amount=1)):
        error = hurried.refund_approved(order="o1", amount=2)["error"]
        assert (error["code"], error["effect"]) == ("in_progress", "none")
        assert code(ana.refund(order="o3", amount=1)) == "ok"
    assert code(ana.refund_approved(order="o1", amount=2)) == "ok"


@both_clients
def test_a_lock_is_free_after_any_certain_end(ana, store, ledger):
    store.faults["POST /orders/o3/refunds"] = Reply(status=400)
    calls = [
        ana.refund(order="o1", amount=1),
        ana.refund(order="o1", amount=500),
        ana.refund(order="o3", amount=1),
        ana.refund_approved(order="o1", amount=50),
    ]
    assert list(map(code, calls)) == [
        "ok",
        "over_paid",
        "rejected",
        "approval_required",
    ]
    assert ledger.count("locks") == 0


def test_a_worker_that_lost_its_lock_sends_nothing(ana, enter, store, ledger):
    def stall(request):
        ledger.age(60)
        assert code(ana.refund(order="o1", amount=70)) == "ok"

    assert code(enter(guards=[stall]).refund(order="o1", amount=60)) == "in_progress"
    assert store.orders["o1"]["refunded"] == 70


def test_a_lock_lasts_for_the_whole_request_after_slow_guards(
    enter, hurried, store, ledger
):
    store.faults["POST /orders/o1/refunds"] = held = Held()
    slow = enter(guards=[lambda _: ledger.age(20)])
    with held.during(lambda: slow.refund(order="o1", amount=1)):
        ledger.age(20)
        late = hurried.refund_approved(order="o1", amount=50)
        assert code(late) == "in_progress"


def test_rules_are_judged_again_after_a_yes_given_with_no_lock_held(ana, store):
    def approver(request):
        return ana.refund(order="o1", amount=70)["ok"]

    late = ana.view(approver=approver).refund_approved(order="o1", amount=60)
    assert (code(late), store.orders["o1"]["refunded"]) == ("over_paid", 70)


@pytest.mark.parametrize("change", [{"total": 200}, {"currency": "usd"}])
def test_an_approval_is_bound_to_its_summary_and_computed_inputs(ana, store, change):
    call = {"order": "o1", "amount": 60}
    assert approve(ana, ana.refund_approved(**call))["summary"] == "Refund 60 of 100"
    store.orders["o1"] |= change
    approve(ana, ana.refund_approved(**call))
    store.orders["o1"]["note"] = "Of no concern to the approver."
    assert (code(ana.refund_approved(**call)), len(store.writes)) == ("ok", 1)


@sqlite_only
@pytest.mark.parametrize(("changes", "then"), [(1, "ok"), (9, "approval_denied")])
def test_an_approver_is_asked_again_about_a_changed_request(ana, store, changes, then):
    asked = []

    def approver(request):
        asked.append(request["summary"])
        store.orders["o1"]["total"] += len(asked) <= changes
        return True

    assert (
        code(ana.view(approver=approver).refund_approved(order="o1", amount=60)) == then
    )
    assert asked[:2] == ["Refund 60 of 100", "Refund 60 of 101"]
    assert len(store.writes) == (then == "ok")


@sqlite_only
def test_an_unless_that_fails_needs_approval(ana, store):
    assert code(ana.refund_approved(order="o1", amount=10)) == "ok"
    store.faults["GET /stock"] = Reply(status=403)
    assert code(ana.refund_approved(order="o1", amount=9)) == "approval_required"


@sqlite_only
@pytest.mark.parametrize("tool", ["purge", "purge_few"])
def test_a_list_that_sends_nothing_is_not_exempt(ana, store, tool):
    for nothing in ([], [""]):
        assert code(ana.call(tool, {"ids": nothing})) == "approval_required"
    assert code(ana.call(tool, {"ids": ["a"]})) == "ok"
    assert [request.target for request in store.writes] == ["/items?ids=a"]


@both_clients
def test_sums_are_kept_for_each_principal_each_record_and_everyone(ana, store, ledger):
    def refund(amount, who="ana", order="o1"):
        return ana.view(principal=who).refund_budgeted(order=order, amount=amount)

    assert [code(refund(n)) for n in (60, 41, -1)] == ["ok"] + ["limit_exceeded"] * 2
    assert "retry_after" not in refund(101)["error"]
    ledger.age(600)
    assert [code(refund(n)) for n in (40, 60)] == ["ok", "replayed"]
    assert 2900 < refund(1)["error"]["retry_after"] <= 3000
    assert [code(refund(n, "bia")) for n in (51, 10, 9)] == [
        "limit_exceeded",  # everyone's sum
        "ok",
        "limit_exceeded",  # this order's calls
    ]
    assert code(refund(40, "bia", "o2")) == "ok"
    assert sum(each["amount"] for each in store.refunds) == 150
    own, everyone, by_order = ana.operator.usage("refund_budgeted")
    assert own["used"] == [{"by": "ana", "used": 100}, {"by": "bia", "used": 50}]
    assert everyone["used"] == [{"by": "everyone", "used": 150}]
    assert by_order["used"][0] == {"by": "o1", "used": 3}
    ledger.age(86400)
    assert code(refund(100)) == "ok"


def test_a_sum_counts_what_may_have_happened(ana, store):
    store.after_effect = [Reply(status=400), HANG_UP]
    results = [ana.refund_budgeted(order="o1", amount=n) for n in (100, 99, 2)]
    assert list(map(code, results)) == ["rejected", "outcome_unknown", "limit_exceeded"]
    ana.operator.resolve(results[1]["error"]["operation_id"], happened=False)
    assert code(ana.refund_budgeted(order="o1", amount=100)) == "ok"


def test_racing_principals_share_everyones_sum(enter, store):
    clients = [enter(principal=f"agent {n}") for n in range(8)]
    for n in range(8):
        store.orders[f"n{n}"] = {"refunded": 0}

    def refund(n):
        return code(clients[n].refund_budgeted(order=f"n{n}", amount=50))

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(refund, range(8))) == ["limit_exceeded"] * 5 + ["ok"] * 3


@sqlite_only
@pytest.mark.parametrize(
    "tool", ["locked_by_nothing", "locked_by_a_guess", "budgeted_by_stock"]
)
def test_a_lock_or_total_with_no_value_stops_the_write(enter, store, tool):
    tools = enter(principal=None)
    assert (code(tools.call(tool, REFUND)), store.writes) == ("rule_unchecked", [])


@sqlite_only
def test_a_number_and_its_digits_are_one_lock(enter, hurried, store):
    def meanwhile(request):
        seen.append(code(hurried.locked(order="7", amount=1)))

    seen = []
    enter(guards=[meanwhile]).locked_by_amount(order="o1", amount=7)
    assert (seen, len(store.writes)) == (["in_progress"], 1)


@sqlite_only
def test_a_lock_that_has_run_out_sends_nothing(enter, store, ledger):
    tools = enter(guards=[lambda request: ledger.age(60)])
    assert (code(tools.locked(**REFUND)), store.writes) == ("in_progress", [])


@sqlite_only
def test_a_lock_lingers_only_after_an_unknown_outcome(ana, store, ledger):
    store.after_effect = [Reply(status=400), HANG_UP]
    held = []
    for _ in "12":
        ana.locked(**REFUND)
        held.append(ledger.count("locks"))
    ledger.age(3)
    assert (held, code(ana.locked(order="o1", amount=2))) == ([0, 1], "ok")


@sqlite_only
def test_a_sum_says_when_an_amount_will_fit(ana, ledger):
    def wait_for(amount):
        error = ana.budgeted(order="o3", amount=amount)["error"]
        assert error["code"] == "limit_exceeded"
        return round(error["retry_after"] / 600) if "retry_after" in error else None

    for amount in (30, 31, 39):
        assert code(ana.budgeted(order="o1", amount=amount)) == "ok"
        ledger.age(600)
    amounts = (1, 30, 31, 61, 62, 100, 101)
    assert list(map(wait_for, amounts)) == [3, 3, 4, 4, 5, 5, None]
