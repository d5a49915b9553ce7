"""What an operator can do, and how the trail shows it."""

import asyncio
import json
import queue
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import HANG_UP, Reply
from tests.writes.bank import TOKEN, Held, both_clients, code, sqlite_only


def lose_reply(tools, store, tool, amount, *, lands):
    """An unknown outcome that could not be confirmed at the time."""
    store.faults["GET /refunds"] = Reply(status=403)
    store.after_effect = [HANG_UP] * lands
    if not lands:
        store.faults["POST /orders/o1/refunds"] = HANG_UP
    error = tools.call(tool, {"order": "o1", "amount": amount})["error"]
    store.faults.clear()
    assert error["code"] == "outcome_unknown"
    return error["operation_id"]


def test_a_decision_is_on_the_trail_at_once_and_the_model_hears_why(tools, connect):
    waiting = tools.pay_approved(order="o1")["error"]["approval_id"]
    operator = connect().operator
    operator.approve(waiting, by="bia")
    (unused,) = operator.approvals(state="approved")
    assert (unused["id"], unused["decided_by"]) == (waiting, "bia")
    with pytest.raises(LookupError, match="approved by bia already"):
        operator.deny(waiting, by="ana", if_pending=True)
    operator.deny(waiting, by="ana", reason="Paid by cheque.")
    (record,) = operator.trace()
    assert record["answered_before"]["by"] == "bia"
    assert record["answered"] | {"time": None} == {
        "answer": "denied",
        "by": "ana",
        "reason": "Paid by cheque.",
        "time": None,
    }
    assert "Paid by cheque." in tools.pay_approved(order="o1")["error"]["message"]
    assert operator.approvals(state="approved") == []


def test_wait_returns_the_answer(tools, connect):
    first, second = (tools.pay_approved(order=o)["error"]["approval_id"] for o in "ab")
    operator = connect().operator
    assert operator.wait(first, timeout=0.01) == "pending"
    with ThreadPoolExecutor(2) as pool:
        answers = pool.map(operator.wait, [first, second])
        tools.operator.approve(first)
        tools.operator.deny(second)
        assert list(answers) == ["approved", "denied"]
    with pytest.raises(LookupError, match="There is no approval"):
        operator.wait("ap_none")


@both_clients
def test_a_pause_stops_writes_everywhere_and_nothing_else(ana, enter, store):
    def codes():
        n = len(store.api.requests)
        return [
            code(ana.refund(order="o1", amount=n)),
            code(ana.add(tags=[str(n)])),
            code(ana.add(tags=["old"])),
            code(ana.quote(order="o1")),
        ]

    ana.add(tags=["old"])
    operator = enter().operator
    operator.pause("refund", by="bia", reason="Wrong prices.")
    assert "Wrong prices." in ana.refund(order="o1", amount=500)["error"]["message"]
    assert codes() == ["paused", "ok", "replayed", "ok"]
    operator.pause(by="bia")
    operator.resume("refund")
    assert codes() == ["paused", "paused", "replayed", "ok"]
    with pytest.raises(LookupError, match="Every write is paused"):
        operator.resume("add")
    operator.resume(by="ana")
    assert (codes(), operator.pauses()) == (["ok", "ok", "replayed", "ok"], [])
    paused = operator.trace(outcome="writes_paused")[0]["control"]
    assert (paused["by"], paused["reason"]) == ("bia", "Wrong prices.")
    assert operator.trace(outcome="writes_resumed")[-1]["control"]["by"] == "ana"


@sqlite_only
def test_a_pause_reaches_a_call_that_waited_and_a_resend(tools, api):
    api.queue(HANG_UP)
    tools.pay_honoured(order="o1")
    asking = tools.view(approver=lambda _: not tools.operator.pause())
    assert code(asking.pay_approved(order="o1")) == "paused"
    error = tools.pay_honoured(order="o1")["error"]
    assert (error["code"], error["effect"], len(api.requests)) == (
        "paused",
        "unknown",
        1,
    )
    with pytest.raises(LookupError, match="Did you mean pay_once"):
        tools.operator.pause("pay_onse")


@both_clients
def test_undo_runs_the_other_tool_once_on_the_operators_word(ana, enter, store, ledger):
    ana.view(scope="ticket").refund(order="o1", amount=60)
    operation = ana.operator.trace()[0]["operation_id"]
    ledger.age(3 * 86400)
    operator = enter(principal=None, context=None, per_user=True).operator
    assert operator.can_undo(operation)
    results = [operator.undo(operation, by="bia", reason="A mistake.") for _ in "12"]
    assert list(map(code, results)) == ["ok", "replayed"]
    assert [request.path for request in store.writes[1:]] == ["/refunds/r1/void"]
    done, undoing = operator.trace()
    assert (done["undone"]["by"], done["undone"]["record_id"]) == ("bia", undoing["id"])
    assert (undoing["principal"], undoing["scope"]) == ("ana", "ticket")
    assert (undoing["approved_by"], undoing["undo"]["reason"]) == ("bia", "A mistake.")
    assert not operator.can_undo(operation)


@sqlite_only
def test_undo_goes_through_the_guards_and_makes_the_replay_stale(ana, enter, store):
    ana.close_issue(issue="7")
    operator, operation = ana.operator, ana.operator.trace()[0]["operation_id"]
    operator.pause("reopen_issue")
    assert code(operator.undo(operation)) == "paused"
    operator.resume()
    with pytest.raises(LookupError, match="which this client does not call"):
        enter(base_url=f"{store.api.url}/sandbox").operator.undo(operation)
    assert code(operator.undo(operation)) == "ok"
    assert code(ana.close_issue(issue="7")) == "ok"
    assert [r.path.split("/")[-1] for r in store.writes] == ["close", "reopen", "close"]


@sqlite_only
def test_undo_says_what_stands_in_its_way(ana, store):
    ana.add(tags=["a"])
    plain = ana.operator.trace()[0]["operation_id"]
    lost = lose_reply(ana, store, "refund", 1, lands=True)
    for operation, said in (
        ("op_0", "There is no"),
        (plain, "No tool"),
        (lost, "resolved"),
    ):
        with pytest.raises(LookupError, match=said):
            ana.operator.undo(operation)
    ana.operator.resolve(lost, happened=True)
    with pytest.raises(LookupError, match="not on record"):
        ana.operator.undo(lost)


@sqlite_only
def test_a_write_that_a_person_resolved_can_be_undone(ana, store):
    store.faults["POST /issues/7/close"] = HANG_UP
    lost = ana.close_issue(issue="7")["error"]["operation_id"]
    ana.operator.resolve(lost, happened=True)
    assert code(ana.operator.undo(lost)) == "ok"
    assert store.writes[-1].path == "/issues/7/reopen"


def test_many_outcomes_are_resolved_at_once_or_none_is(tools, api):
    api.default = Reply({"message": "Overloaded"}, 503)
    ids = [tools.pay(order=order)["error"]["operation_id"] for order in "abc"]
    first = tools.operator.unresolved()[0]
    assert (first["outcome"], first["check"]) == ("outcome_unknown", "find")
    assert "Overloaded" in first["message"]
    assert first["request"]["body"] == {"order": "a"}
    with pytest.raises(LookupError, match="There is no operation"):
        tools.operator.resolve([*ids, "op_0"], happened=False)
    assert len(tools.operator.unresolved()) == 3
    tools.operator.resolve(ids, happened=False, by="ana", reason="Not in the bank.")
    assert tools.operator.unresolved() == []
    assert {r["resolved"]["reason"] for r in tools.operator.trace()} == {
        "Not in the bank."
    }


@both_clients
def test_confirm_settles_a_lost_reply_at_once(ana, store):
    store.after_effect = [HANG_UP]
    results = [ana.refund_confirmed(order="o1", amount=1) for _ in "12"]
    assert (list(map(code, results)), len(store.writes)) == (["ok", "replayed"], 1)
    assert ana.operator.trace()[0]["resolved"]["by"] == "confirm"
    assert ana.operator.unresolved() == []


def test_confirm_is_tried_on_a_repeat_and_absence_proves_nothing(ana, store, ledger):
    lose_reply(ana, store, "refund_confirmed", 1, lands=True)
    lose_reply(ana, store, "refund_confirmed", 2, lands=False)
    ledger.age(3600)
    later = ana.view(scope="later")
    codes = [code(later.refund_confirmed(order="o1", amount=n)) for n in (1, 2)]
    assert (codes, len(store.writes)) == (["replayed", "outcome_unknown"], 2)


def test_absence_is_proof_only_after_its_time_and_from_a_good_read(ana, store, ledger):
    def repeat():
        return code(ana.refund_provable(order="o1", amount=1))

    lose_reply(ana, store, "refund_provable", 1, lands=False)
    ledger.age(280)
    assert repeat() == "outcome_unknown"
    ledger.age(21)
    for fault in (Reply(status=403), Reply({"rows": []})):
        store.faults["GET /refunds"] = fault
        assert repeat() == "outcome_unknown"
    store.faults.clear()
    assert (repeat(), len(store.refunds)) == ("ok", 1)


@both_clients
def test_reconcile_settles_what_it_can(ana, enter, store, ledger):
    own = ana.view(auth="a-token-of-her-own")
    expected = {
        lose_reply(ana, store, "refund_provable", 1, lands=True): "happened",
        lose_reply(ana, store, "refund_provable", 2, lands=False): "not_happened",
        lose_reply(ana, store, "refund_confirmed", 3, lands=False): "unknown",
        lose_reply(ana, store, "refund_declared", 4, lands=True): "unknown",
        lose_reply(own, store, "refund_provable", 5, lands=False): "unknown",
    }
    ledger.age(301)
    elsewhere = enter(base_url=f"{store.api.url}/sandbox").operator
    assert set(elsewhere.reconcile().values()) == {"unknown"}
    operator = enter(principal=None, context=None, per_user=True).operator
    assert operator.reconcile(by="bia", reason="After the storm.") == expected
    resolved = operator.trace()[0]["resolved"]
    assert (resolved["by"], resolved["reason"]) == ("bia", "After the storm.")
    assert list(own.operator.reconcile().values()) == ["unknown"] * 2 + ["not_happened"]
    assert len(store.writes) == 5


@sqlite_only
def test_an_operator_works_beside_a_running_loop(ruled, settings, store):
    async def story():
        context = {"customer": "ana"}
        async with ruled.AsyncTools(**settings, context=context) as tools:
            await tools.close_issue(issue="7")
            operation = tools.operator.trace()[0]["operation_id"]
            return await asyncio.to_thread(tools.operator.undo, operation)

    assert code(asyncio.run(story())) == "ok"


def test_the_trail_keeps_results_unless_told_not_to_and_is_paged(tools, connect, api):
    api.default = Reply({"text": "x" * 5000, "token": TOKEN})
    given = [tools.find(), tools.pay(order="o1"), tools.call("pay", {})]
    given[0]["data"].clear()
    read, write, refused = tools.operator.trace()
    assert read["result"] == write["result"]
    assert len(read["result"]["data"]["text"]) == 2000
    assert TOKEN not in json.dumps(read)
    assert refused["result"] == given[2]
    assert tools.operator.trace(before=refused["id"], limit=1) == [write]
    assert tools.operator.record(read["id"]) == read
    quiet = connect(keep_results=False)
    quiet.pay(order="o2")
    assert "result" not in quiet.operator.trace()[-1]


@sqlite_only
def test_each_event_is_told_once(connect, api, ledger):
    events = queue.SimpleQueue()
    tools = connect(on_event=events.put)
    waiting, _ = (tools.pay_approved(order="o1")["error"]["approval_id"] for _ in "12")
    for _ in "12":
        tools.operator.approve(waiting)
    api.queue(HANG_UP, held := Held())
    for _ in "12":
        tools.pay_approved(order="o1")
    with held.during(lambda: connect().pay(order="its worker hangs")):
        ledger.age(60)
        for _ in "12":
            tools.pay(order="its worker hangs")
    tools.pay_approved(order="last")
    assert [events.get(timeout=30)["type"] for _ in range(5)] == [
        "approval.requested",
        "approval.answered",
        "outcome.unknown",
        "outcome.unknown",
        "approval.requested",
    ]
