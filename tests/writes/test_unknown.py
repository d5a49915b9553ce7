"""Writes that may or may not have happened."""

import asyncio
import contextlib
import itertools
import socket

import pytest

from tests.support.api import HANG_UP, Reply
from tests.writes.bank import (
    FIRST_EDITION,
    Held,
    bank_package,
    both_clients,
    code,
    sqlite_only,
    wire_keys,
)
from tests.writes.store import REFUND


@both_clients
@pytest.mark.parametrize("reply", [HANG_UP, Reply(status=503)], ids=["drop", "503"])
def test_an_unknown_outcome_is_never_advice_to_retry(tools, api, reply):
    api.queue(reply)
    first, again = (tools.pay(order="o1")["error"] for _ in "12")
    for error in (first, again):
        assert error["code"] == "outcome_unknown"
        assert (error["effect"], error["retryable"]) == ("unknown", False)
        assert error["hint"].startswith("Do not retry")
        assert "Use find" in error["hint"]
        assert "try again" not in str(error).lower()
    assert first["operation_id"] == again["operation_id"]
    assert len(api.requests) == 1


@both_clients
@sqlite_only
def test_a_timeout_after_sending_is_unknown(connect, api, clock):
    api.queue(held := Held())
    tools = connect(timeout=clock.timeout_once("sent"))
    assert code(tools.pay(order="o1")) == "outcome_unknown"
    held.released.set()


def test_a_write_that_never_left_can_be_tried_again(connect):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        tools = connect(base_url=f"http://127.0.0.1:{closed.getsockname()[1]}")
        errors = [tools.pay_three(order="o1")["error"] for _ in range(4)]
    assert {(e["code"], e["effect"]) for e in errors} == {("unreachable", "none")}


def test_it_blocks_every_scope_and_key_for_ever(tools, api, ledger):
    api.queue(HANG_UP)
    tools.pay_once(order="o1", amount=1)
    ledger.age(400 * 86400)
    attempts = [
        tools.view(scope="later").pay_once(order="o1", amount=1),
        tools.call("pay_once", {"order": "o1", "amount": 1}, idempotency_key="new"),
        tools.pay_once(order="o1", amount=2),
    ]
    assert {code(attempt) for attempt in attempts} == {"outcome_unknown"}
    assert code(tools.pay_once(order="o2")) == "ok"
    assert code(tools.view(principal="bia").pay_once(order="o1", amount=1)) == "ok"


@pytest.mark.parametrize(("happened", "then"), [(True, "replayed"), (False, "ok")])
def test_a_person_resolves_it(tools, api, happened, then):
    api.queue(HANG_UP)
    operation = tools.pay(order="o1")["error"]["operation_id"]
    (listed,) = tools.operator.unresolved()
    assert (listed["operation_id"], listed["arguments"]) == (operation, {"order": "o1"})
    tools.operator.resolve(operation, happened=happened, by="ana")
    assert code(tools.pay(order="o1")) == then
    assert tools.operator.unresolved() == []
    resolved = tools.operator.trace(operation_id=operation)[0]["resolved"]
    assert (resolved["happened"], resolved["by"]) == (happened, "ana")
    with pytest.raises(LookupError, match="is settled"):
        tools.operator.resolve(operation, happened=not happened)


@pytest.mark.parametrize(("happened", "then"), [(True, "replayed"), (False, "ok")])
def test_a_scope_that_was_held_up_shares_the_finding(tools, api, happened, then):
    api.queue(HANG_UP)
    operation = tools.pay(order="o1")["error"]["operation_id"]
    next_turn = tools.view(scope="next turn")
    assert code(next_turn.pay(order="o1")) == "outcome_unknown"
    second = ("pay", {"order": "o1"})
    assert code(tools.call(*second, idempotency_key="2")) == "outcome_unknown"
    tools.operator.resolve(operation, happened=happened)
    assert code(next_turn.pay(order="o1")) == then
    assert code(tools.call(*second, idempotency_key="2")) == "ok"
    assert code(tools.view(scope="new work").pay(order="o1")) == "ok"


def test_every_scope_that_resent_a_write_replays_it(tools, connect, api, ledger):
    api.queue(HANG_UP, HANG_UP)
    turns = [tools.view(scope=scope) for scope in "abc"]
    codes = [code(turn.pay_honoured(order="o1")) for turn in turns * 2]
    assert codes == ["upstream_error"] * 2 + ["ok"] + ["replayed"] * 3
    assert len(set(wire_keys(api))) == 1
    ledger.age(86401)
    connect().pay(order="prunes")
    assert ledger.count("aliases") == 0


def test_resolving_does_not_shorten_the_retention(connect, api, ledger):
    api.queue(HANG_UP)
    failed = connect(retention=365 * 86400).pay(order="o1")
    operator = connect().operator
    operator.resolve(failed["error"]["operation_id"], happened=True)
    ledger.age(100 * 86400)
    assert operator.trace()[0]["resolved"]["happened"]


def test_a_success_after_the_lease_ran_out_still_counts(tools, api, ledger):
    api.queue(held := Held())
    with held.during(lambda: tools.pay(order="o1")) as first:
        (running,) = tools.operator.trace(outcome="unfinished")
        with pytest.raises(LookupError, match="may still be running"):
            tools.operator.resolve(running["operation_id"], happened=False)
        ledger.age(60)
        assert code(tools.pay(order="o1")) == "outcome_unknown"
        tools.operator.resolve(running["operation_id"], happened=False)
    assert code(first.result()) == "ok"
    assert tools.pay(order="o1")["data"] == {"id": "held"}
    assert len(api.requests) == 1


@both_clients
def test_an_honoured_key_is_resent_without_a_second_approval(connect, api):
    asked = []
    tools = connect(approver=lambda request: not asked.append(request))
    api.queue(Reply(status=500))
    error = tools.pay_approved_honoured(order="o1")["error"]
    assert (error["effect"], error["retryable"]) == ("unknown", True)
    elsewhere = tools.view(scope="next turn")
    results = [c.pay_approved_honoured(order="o1") for c in (elsewhere,) * 2 + (tools,)]
    assert [code(result) for result in results] == ["ok", "replayed", "replayed"]
    assert (len(api.requests), len(set(wire_keys(api))), len(asked)) == (2, 1, 1)
    assert tools.operator.trace(outcome="ok")[0]["approved_by"] == "approver"


@pytest.mark.parametrize(("status", "retryable"), [(400, False), (409, True)])
def test_a_refused_resend_proves_nothing(tools, api, status, retryable):
    api.queue(HANG_UP, Reply(status=status))
    tools.pay_honoured(order="o1")
    error = tools.pay_honoured(order="o1")["error"]
    assert (error["effect"], error["retryable"]) == ("unknown", retryable)
    assert code(tools.pay_honoured(order="o1")) == "ok"
    assert len(set(wire_keys(api))) == 1


def test_resends_end_with_the_window_of_the_first_request(
    connect, api, ledger, tmp_path
):
    tools = connect(bank_package(tmp_path, **FIRST_EDITION))  # keys last for the window
    api.default = HANG_UP
    for _ in "12":
        tools.pay_honoured(order="o1")
        ledger.age(13 * 3600)
    assert code(tools.pay_honoured(order="o1")) == "outcome_unknown"
    assert len(api.requests) == 2


def test_a_late_refusal_does_not_undo_a_resend(tools, api, ledger):
    api.queue(held := Held(Reply(status=400)), HANG_UP)
    with held.during(lambda: tools.pay_honoured(order="o1")):
        ledger.age(60)
        tools.pay_honoured(order="o1")
    assert len(tools.operator.unresolved()) == 1


class Interrupting:
    """Cancels a coroutine at its nth suspension, whatever it was waiting for."""

    def __init__(self, coroutine, nth):
        self.coroutine, self.nth = coroutine, nth

    def __await__(self):
        steps = self.coroutine.__await__()
        resume, turns = (steps.send, None), itertools.count()
        while True:
            try:
                waiting = resume[0](resume[1])
            except StopIteration as end:
                return end.value
            if next(turns) == self.nth:
                asyncio.current_task().cancel()
            try:
                resume = steps.send, (yield waiting)
            except asyncio.CancelledError as error:
                resume = steps.throw, error


def test_cancelling_at_any_await_neither_repeats_nor_strands(bank, settings, api):
    async def story():
        ends = []
        async with bank.AsyncTools(**settings, approver=lambda _: True) as tools:
            while True:
                nth = len(ends)
                user = tools.view(principal=f"user {nth}")

                async def pay(user=user, nth=nth):
                    return await Interrupting(user.pay_approved(order=str(nth)), nth)

                with contextlib.suppress(asyncio.CancelledError):
                    await asyncio.create_task(pay())
                    return ends, tools.operator.trace()
                ends.append(code(await user.pay_approved(order=str(nth))))

    ends, trail = asyncio.run(story())
    assert set(ends) - {"replayed"} == {"ok", "outcome_unknown"}
    orders = [request.json["order"] for request in api.requests if request.body]
    assert len(orders) == len(set(orders))
    assert len(trail) == 2 * len(ends) + 1
    assert "unfinished" not in {record["outcome"] for record in trail}


@pytest.mark.parametrize(
    ("module", "owner", "step", "after", "then"),
    [
        ("ledger.store", "Ledger", "do", False, "ok"),
        ("ledger.store", "Ledger", "do", True, "ok"),
        ("ledger.tables.records", None, "add", True, "ok"),
        ("http.api", "Api", "exchange", False, "outcome_unknown"),
        ("call.output", None, "_shaped", False, "outcome_unknown"),
        ("writes.settle", None, "_save", False, "replayed"),
        ("writes.settle", None, "_save", True, "replayed"),
    ],
)
def test_ctrl_c_at_any_step(
    tools, runtime, monkeypatch, module, owner, step, after, then
):
    owner = getattr(runtime(module), owner) if owner else runtime(module)
    original = getattr(owner, step)

    def interrupted(*arguments, **keywords):
        if getattr(owner, step) is original:
            return original(*arguments, **keywords)
        monkeypatch.setattr(owner, step, original)
        if after:
            original(*arguments, **keywords)
        raise KeyboardInterrupt

    monkeypatch.setattr(owner, step, interrupted)
    with pytest.raises(KeyboardInterrupt):
        tools.pay(order="o1")
    assert code(tools.pay(order="o1")) == then
    assert len(tools.operator.trace()) == 2


@sqlite_only
@pytest.mark.parametrize(
    ("status", "finding"),
    [(404, "not_happened"), (410, "not_happened"), (403, "unknown")],
)
def test_only_a_missing_record_shows_absence(ana, store, ledger, status, finding):
    store.faults["POST /orders/o1/refunds"] = HANG_UP
    store.faults["GET /orders/o1"] = Reply(status=status)
    lost = ana.confirmed_by_order(**REFUND)["error"]["operation_id"]
    ledger.age(301)
    assert ana.operator.reconcile() == {lost: finding}


@sqlite_only
def test_a_proxys_404_page_shows_no_absence(ana, store, ledger):
    store.faults["POST /orders/o1/refunds"] = HANG_UP
    store.faults["GET /orders/o1"] = Reply(b"<html><h1>404 Not Found</h1>", 404)
    lost = ana.confirmed_by_order(**REFUND)["error"]["operation_id"]
    ledger.age(301)
    assert ana.operator.reconcile() == {lost: "unknown"}
    assert code(ana.confirmed_by_order(**REFUND)) == "outcome_unknown"


@sqlite_only
@pytest.mark.parametrize("happened", [True, False])
def test_a_persons_word_during_a_confirmation_stands(ana, store, happened):
    def resolve_meanwhile(request):
        ana.operator.resolve(lost, happened=happened)
        return Reply({"refunded": int(not happened)})

    store.faults["POST /orders/o1/refunds"] = HANG_UP
    lost = ana.confirmed_by_order(**REFUND)["error"]["operation_id"]
    store.faults["GET /orders/o1"] = resolve_meanwhile
    finding = "happened" if happened else "not_happened"
    assert ana.operator.reconcile() == {lost: finding}


@sqlite_only
def test_a_finding_is_on_the_records_of_the_first_and_the_last_sending(connect, api):
    tools = connect()
    api.queue(HANG_UP, HANG_UP)
    tools.pay_honoured(order="o1")
    lost = tools.pay_honoured(order="o1")["error"]["operation_id"]
    tools.operator.resolve(lost, happened=True, by="ana")
    assert [each["resolved"]["by"] for each in tools.operator.trace()] == ["ana"] * 2


@sqlite_only
def test_a_scope_whose_resend_was_paused_shares_the_finding(connect, api):
    tools = connect()
    api.queue(HANG_UP)
    lost = tools.pay_honoured(order="o1")["error"]["operation_id"]
    tools.operator.pause()
    later = tools.view(scope="next turn")
    assert code(later.pay_honoured(order="o1")) == "paused"
    tools.operator.resolve(lost, happened=True)
    assert code(later.pay_honoured(order="o1")) == "replayed"


def test_two_host_keys_are_never_one_charge(tools, api):
    def pay(key):
        return code(tools.call("pay_honoured", {"order": "o"}, idempotency_key=key))

    api.queue(HANG_UP)
    keys = ["invoice-1", "invoice-2", "invoice-1", "invoice-2"]
    assert list(map(pay, keys)) == ["upstream_error", "outcome_unknown", "ok", "ok"]
    first, resent, second = wire_keys(api)
    assert first == resent != second
