"""Approvers, deferred approvals, `unless` and limits."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import HANG_UP, Reply
from tests.support.packages import one_operation, write_tool
from tests.writes.bank import TOOLS, bank_package, both_clients, code, sqlite_only
from tests.writes.store import REFUND
from toolcharter_runtime.call.charter import Tool
from toolcharter_runtime.guards.conditions import all_hold


async def async_yes(request):
    await asyncio.sleep(0)
    return True


async def async_no(request):
    return False


def approval_id(result):
    assert code(result) == "approval_required"
    return result["error"]["approval_id"]


@both_clients
@sqlite_only
def test_only_true_approves(tools, api):
    answers = (False, None, 1, "yes", [True])
    refusers = [lambda _, answer=answer: answer for answer in answers]
    for approver in (*refusers, async_no, lambda _: 1 / 0, lambda _: next(iter(()))):
        result = tools.view(approver=approver).pay_approved(order="o1")
        assert code(result) == "approval_denied"
    assert api.requests == []
    for order, approver in enumerate(
        (async_yes, lambda r: async_yes(r), lambda _: True)
    ):
        assert (
            code(tools.view(approver=approver).pay_approved(order=str(order))) == "ok"
        )


@sqlite_only
def test_an_async_approver_serves_a_sync_client_inside_a_loop(connect):
    async def notebook_cell():
        return connect(approver=async_yes).pay_approved(order="o1")

    assert code(asyncio.run(notebook_cell())) == "ok"


@sqlite_only
def test_the_approver_sees_the_exact_request_and_cannot_change_it(connect, api):
    seen = []

    def approver(request):
        seen.append((request["tool"], request["level"], request["reversible"]))
        seen.append((request["request"]["url"], dict(request["request"]["body"])))
        request["arguments"]["amount"] = request["request"]["body"]["amount"] = 999
        return True

    tools = connect(approver=approver)
    results = [tools.pay_approved(order="o1", amount=5) for _ in "12"]
    body = {"order": "o1", "amount": 5, "currency": "brl"}
    assert seen == [("pay_approved", "write", False), (f"{api.url}/payments", body)]
    assert [request.json for request in api.requests] == [body]
    assert code(results[1]) == "replayed"


def test_no_lock_is_held_while_the_approver_thinks(connect):
    other = connect(approver=lambda _: True)
    tools = connect(approver=lambda _: other.pay_approved(order="o1")["ok"])
    assert code(tools.pay_approved(order="o1")) == "replayed"


@sqlite_only
@pytest.mark.parametrize("answer", [True, False])
def test_identical_calls_share_one_question(
    bank, settings, api, runtime, monkeypatch, answer
):
    asked, waiting, all_wait = [], set(), asyncio.Event()

    async def sleep(_, seconds):
        waiting.add(asyncio.current_task())
        if len(waiting) == 3:
            all_wait.set()
        await asyncio.sleep(seconds)

    monkeypatch.setattr(runtime("effects").AsyncEffects, "sleep", sleep)

    async def approver(request):
        asked.append(request)
        await asyncio.wait_for(all_wait.wait(), 30)
        return answer

    async def story():
        async with bank.AsyncTools(**settings, approver=approver) as tools:
            return await asyncio.gather(
                *(tools.pay_approved(order="o") for _ in "1234")
            )

    assert {result["ok"] for result in asyncio.run(story())} == {answer}
    assert (len(asked), len(api.requests)) == (1, answer)


@both_clients
def test_a_deferred_approval_is_used_once(tools, connect, api):
    waiting = approval_id(tools.pay_approved(order="o1"))
    assert approval_id(tools.pay_approved(order="o1")) == waiting
    operator = connect().operator
    (request,) = operator.approvals()
    assert request["request"]["body"] == {"order": "o1", "currency": "brl"}
    operator.approve(waiting, by="ana")
    assert operator.approvals() == api.requests == []
    next_turn = tools.view(scope="next turn")
    assert [code(next_turn.pay_approved(order="o1")) for _ in "12"] == [
        "ok",
        "replayed",
    ]
    assert approval_id(tools.pay_approved(order="o1")) != waiting
    (record,) = tools.operator.trace(outcome="ok")
    assert (record["approved_by"], record["approval_id"]) == ("ana", waiting)
    with pytest.raises(LookupError, match="has been used"):
        operator.approve(waiting)


def test_racing_scopes_cannot_share_one_approval(tools, connect, api):
    tools.operator.approve(approval_id(tools.pay_approved(order="o1")))
    clients, start = [connect(scope=scope) for scope in "abcd"], threading.Barrier(4)

    def pay(client):
        start.wait()
        return code(client.pay_approved(order="o1"))

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(pay, clients)) == ["approval_required"] * 3 + ["ok"]
    assert len(api.requests) == 1


def test_an_approval_fits_nothing_else(tools, connect, ledger, api, tmp_path):
    granted = approval_id(tools.pay_approved(order="o1", amount=5))
    tools.operator.approve(granted)
    reworded = {"pay_approved": TOOLS["pay_approved"] | {"does": "Pays for an order."}}
    changed = connect(bank_package(tmp_path, reworded))
    others = [
        tools.pay_approved(order="o1", amount=6),
        tools.view(principal="bia").pay_approved(order="o1", amount=5),
        connect(base_url=f"{api.url}/live").pay_approved(order="o1", amount=5),
        changed.pay_approved(order="o1", amount=5),
    ]
    ledger.age(3601)
    others.append(tools.pay_approved(order="o1", amount=5))
    assert granted not in map(approval_id, others)
    assert api.requests == []


def test_an_unanswered_request_expires(tools, ledger):
    waiting = approval_id(tools.pay_approved(order="o1"))
    ledger.age(86401)
    assert tools.operator.approvals() == []
    with pytest.raises(LookupError, match=r"has expired|There is no"):
        tools.operator.approve(waiting)


def test_a_denial_stands_for_a_while(tools, ledger):
    waiting = approval_id(tools.pay_approved(order="o1"))
    tools.operator.approve(waiting)
    tools.operator.deny(waiting, by="ana")
    assert code(tools.pay_approved(order="o1")) == "approval_denied"
    assert tools.operator.trace()[-1]["denied_by"] == "ana"
    with pytest.raises(LookupError, match="was denied by ana"):
        tools.operator.approve(waiting)
    ledger.age(3601)
    assert approval_id(tools.pay_approved(order="o1")) != waiting


def test_adapters_can_open_an_approval_without_calling(tools, runtime, api):
    def pending(name, shown_for=None, **arguments):
        find = runtime("client").pending_approval
        return asyncio.run(find(tools, name, arguments, shown_for=shown_for))

    opened = [pending("pay_approved", call, order="o1") for call in ("a", "b", "a")][-1]
    assert opened["shown_for"] == ["a", "b"]
    assert tools.operator.approvals() == [opened]
    assert pending("pay", order="o1") is pending("pay_approved") is None
    tools.operator.approve(opened["id"])
    assert pending("pay_approved", order="o1") is None
    assert api.requests == []
    assert code(tools.pay_approved(order="o1")) == "ok"


@sqlite_only
def test_unless_exempts_only_what_it_names(tools):
    assert code(tools.pay_small(order="o1", amount=50)) == "ok"
    for amount in ({"amount": 50.01}, {"amount": None}, {}):
        assert code(tools.pay_small(order="o1", **amount)) == "approval_required"


@pytest.mark.parametrize(
    ("unless", "exempt", "gated"),
    [
        ({"a": {"maximum": 5}}, {"a": 5}, [{"a": v} for v in ("9", None, [9], True)]),
        ({"a": {"maxLength": 2}}, {"a": "ab"}, [{"a": 12345}]),
        ({"a.b": {"maximum": 5}}, {"a": {"b": 1}}, [{"a": {}}, {"a": [{"b": 1}]}]),
        ({"a.b": {"maximum": 5}}, {"a.b": 1}, [{"a.b": 6}]),
        ({"a": {"items": {"maximum": 5}}}, {"a": [1]}, [{"a": ["9"]}, {"a": 9}]),
        ({"a": {"anyOf": [{"maximum": 5}, {"const": 7}]}}, {"a": 7}, [{"a": "9"}]),
        ({"a": {"properties": {"b": {"maximum": 5}}}}, {"a": {"b": 5}}, [{"a": {}}]),
        ({"a.b": {"maximum": 5}}, {"a": {"b": 1}}, [{"a": {"b": 6}, "a.b": 1}]),
        ({"a": {"not": {"enum": ["x"]}}}, {"a": "y"}, [{"a": None}, {"a": ["x"]}]),
        ({"a": {"enum": [None, 1]}}, {"a": None}, [{"a": 2}, {}]),
        ({"a": {"const": 1}, "b": {"const": 2}}, {"a": 1, "b": 2}, [{"a": 1}]),
    ],
)
def test_a_condition_fails_where_it_does_not_apply(unless, exempt, gated):
    contract = {
        "name": "tool",
        "level": "write",
        "input_schema": {"properties": dict.fromkeys(exempt, True)},
        "request": {"inputs": []},
        "approval": {"unless": unless},
    }
    tool = Tool(contract, charter=None)
    assert all_hold(tool, exempt)
    assert not any(all_hold(tool, arguments) for arguments in gated)


def test_a_limit_slides_and_is_kept_for_each_principal(tools, ledger):
    def pay(orders, client=tools):
        return [code(client.pay_three(order=order)) for order in orders]

    assert pay("a") == ["ok"]
    ledger.age(1800)
    assert pay("bacd") == ["ok", "replayed", "ok", "limit_exceeded"]
    assert 1700 < tools.pay_three(order="d")["error"]["retry_after"] <= 1800
    assert pay("d", tools.view(scope="other")) == ["limit_exceeded"]
    assert pay("d", tools.view(principal="bia")) == ["ok"]
    ledger.age(1801)
    assert pay("de") == ["ok", "limit_exceeded"]


def test_a_limit_counts_what_may_have_happened(tools, api):
    api.queue(HANG_UP, Reply(status=400))
    results = [tools.pay_three(order=order) for order in "abcde"]
    assert [code(result) for result in results[2:]] == ["ok", "ok", "limit_exceeded"]
    tools.operator.resolve(results[0]["error"]["operation_id"], happened=False)
    assert [code(tools.pay_three(order=o)) for o in "ef"] == ["ok", "limit_exceeded"]


def test_nobody_is_asked_about_a_call_over_the_limit(tools, ledger):
    granted = approval_id(tools.pay_approved(order="kept"))
    asked = []
    asking = tools.view(approver=lambda request: not asked.append(request))
    assert [code(asking.pay_approved(order=o)) for o in "abcd"][3] == "limit_exceeded"
    assert code(tools.pay_approved(order="e")) == "limit_exceeded"
    assert (len(asked), len(tools.operator.approvals())) == (3, 1)
    ledger.age(1800)
    tools.operator.approve(granted)
    assert code(tools.pay_approved(order="kept")) == "limit_exceeded"
    ledger.age(1801)
    assert code(tools.pay_approved(order="kept")) == "ok"


def test_a_read_can_have_a_limit(tools):
    assert [code(tools.find_rarely()) for _ in "123"] == ["ok", "ok", "limit_exceeded"]


@sqlite_only
@pytest.mark.parametrize("place", [{}, {"header": "Accept"}, {"field": "key"}])
def test_asking_changes_nothing_on_the_wire(settings, tmp_path, api, place):
    tool = write_tool(idempotency=place | {"window": "3650d"})
    for approval, name in (
        ("always", "asked"),
        ({"unless": {"amount": {"const": 1}}}, "exempt"),
    ):
        (folder := tmp_path / name).mkdir()
        package = bank_package(folder, {"pay": tool | {"approval": approval}})
        own = {"ledger": folder / "ledger", "approver": lambda _: True}
        with package.Tools(**settings | own) as tools:
            assert code(tools.pay(order="o1", amount=1)) == "ok"
    asked, exempt = api.requests
    assert (dict(asked.headers), asked.json) == (dict(exempt.headers), exempt.json)


@sqlite_only
def test_a_listed_null_does_not_widen_a_deny_list(ana):
    cards = ({"card": "plain"}, {"card": "gold"}, {})
    codes = [code(ana.unless_null(**REFUND, **card)) for card in cards]
    assert codes == ["ok", "approval_required", "approval_required"]


@sqlite_only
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


@sqlite_only
def test_an_adapter_does_not_ask_again_after_a_no(connect, runtime):
    tools = connect()
    tools.operator.deny(tools.pay_approved(order="o1")["error"]["approval_id"])
    pending = runtime("client").pending_approval
    asking = pending(tools, "pay_approved", {"order": "o1"}, shown_for=None)
    assert asyncio.run(asking) is None


@pytest.mark.parametrize(("status", "then"), [(429, "ok"), (400, "approval_required")])
def test_an_approval_outlasts_a_refusal_that_invites_a_retry(tools, api, status, then):
    tools.operator.approve(tools.pay_approved(order="o1")["error"]["approval_id"])
    api.queue(Reply(status=status))
    assert tools.pay_approved(order="o1")["error"]["retryable"] is (then == "ok")
    assert code(tools.pay_approved(order="o1")) == then
    assert code(tools.view(scope="new").pay_approved(order="o1")) == "approval_required"


def test_a_dotted_key_of_the_callers_decides_nothing(generate, api):
    body = {"type": "object", "properties": {"payment": {"type": "object"}}}
    body["properties"]["payment"] |= {"additionalProperties": True}
    tool = write_tool(
        approval={"unless": {"payment.price.amount": {"maximum": 50}}},
        idempotency={"identity": ["payment.order.id"]},
    )
    package = generate(one_operation("POST /pay", body=body), {"pay": tool})

    def pay(amount, **more):
        payment = {"price": {"amount": amount}, "order": {"id": 1}} | more
        return code(tools.pay(payment=payment))

    with package.Tools(base_url=api.url) as tools:
        assert pay(99999, **{"price.amount": 1}) == "approval_required"
        assert pay(5) == "ok"
        assert pay(5, **{"order.id": 2}) == "idempotency_conflict"
