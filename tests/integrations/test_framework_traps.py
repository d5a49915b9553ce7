"""What can go wrong in one framework alone."""

import sys
import threading
import uuid

import pydantic_ai
import pytest
from langchain_core.tools import tool
from langgraph.types import Command, interrupt

from tests.integrations.frameworks import LangGraph, OpenAIAgents, PydanticAI
from tests.integrations.support import CANCEL, CANCEL_OTHER, adapter
from tests.support.api import Reply

pytestmark = pytest.mark.anyio
invoke_and_ainvoke = pytest.mark.parametrize("blocking", [True, False])


@tool
def ask() -> str:
    """Ask the user."""
    return f"They said {interrupt({'tool': 'ask'})}."


def cancelled(shop):
    return [effect["cancelled"] for effect in shop.effects]


async def test_always_approve_covers_only_the_call_that_was_shown(tools, shop):
    run = OpenAIAgents(tools, [[CANCEL], [CANCEL_OTHER], [CANCEL_OTHER]])
    await run.start()
    await run.resume(run.saved, True, always_approve=True)
    assert [run.outcome(n) for n in range(3)] == ["ok", *["approval_required"] * 2]
    assert cancelled(shop) == ["ord_1001"]


async def test_always_reject_does_not_deny_for_other_runs(tools, shop):
    other = OpenAIAgents(tools, [[("list_orders", {})], [CANCEL_OTHER]])
    run = OpenAIAgents(tools, [[CANCEL]])
    await other.start()
    await run.start()
    await run.resume(run.saved, False, always_reject=True)
    await other.answer(True)
    assert cancelled(shop) == ["ord_1004"]


@pytest.mark.parametrize("framework", [OpenAIAgents, PydanticAI])
async def test_text_that_is_not_a_json_object_comes_back_as_data(framework, tools):
    twice = '{"order_id": "ord_1001", "order_id": "ord_1003"}'
    texts = ['{"order_id": ', "{", "[1]", twice, '{"order_id": "ord_1001"}']
    script = [[("get_order", text)] for text in texts] + [[("list_orders", "")]]
    run = framework(tools, script)
    await run.start()
    assert list(map(run.outcome, range(6))) == [*["invalid_arguments"] * 4, "ok", "ok"]


async def test_pydantic_ai_shows_the_request_and_takes_no_edited_yes(tools, shop):
    run = PydanticAI(tools, [[CANCEL]])
    await run.start()
    request = run.last.output.metadata["c0"]["request"]
    assert request["body"] == {"reason": "customer_request", "restock": True}
    await run.answer(pydantic_ai.ToolApproved(override_args=CANCEL_OTHER[1]))
    assert (run.outcome(0), shop.effects) == ("approval_required", [])


@invoke_and_ainvoke
async def test_each_answer_in_one_node_lands_on_its_own_call(
    blocking, either_tools, shop
):
    orders = {"ord_1001": False, "ord_1003": True, "ord_1004": False}
    calls = [("cancel_order", {"order_id": o, "reason": "duplicate"}) for o in orders]
    run = LangGraph(either_tools, [calls], blocking=blocking)
    await run.start()
    for _ in orders:
        (pause,) = run.saved
        await run.answer(orders[pause.value["arguments"]["order_id"]])
    assert (run.paused, cancelled(shop)) == ([], ["ord_1003"])
    assert [reply.status for reply in run.replies] == ["error", "success", "error"]


@invoke_and_ainvoke
async def test_a_restarted_node_repeats_no_write(blocking, notes, api):
    calls = [("set_title", {"title": "a"}), ("set_title", {"title": "b"})]
    run = LangGraph(notes, [calls, calls[:1]], blocking=blocking)
    await run.start()
    for _ in range(3):
        await run.answer(True)
    assert run.paused == []
    assert sorted(request.json["title"] for request in api.requests) == ["a", "a", "b"]


async def test_only_true_approves(tools, shop):
    run = LangGraph(tools, [[CANCEL]])
    await run.start()
    (pause,) = run.saved
    for answer in ("no", 1, {"ok": True}):
        for resume in (answer, {pause.id: answer}):
            await run.go(Command(resume=resume))
            assert (run.saved, shop.effects) == ([pause], [])
    await run.answer(True)
    assert len(shop.effects) == 1


@invoke_and_ainvoke
async def test_a_bare_answer_settles_the_one_interrupt(blocking, either_tools, shop):
    third = "cancel_order", {"order_id": "ord_1003", "reason": "duplicate"}
    script = [[CANCEL], [third], [CANCEL_OTHER]]
    run = LangGraph(either_tools, script, uuid.uuid4(), blocking=blocking)
    await run.start()
    for answer in (True, True, False):
        await run.go(None)  # no answer, whatever the step before was given
        await run.go(Command(resume=answer))
    assert [run.outcome(n) for n in range(3)] == ["ok", "ok", "approval_denied"]
    assert cancelled(shop) == ["ord_1001", "ord_1003"]


@invoke_and_ainvoke
@pytest.mark.parametrize("first", [True, False])
async def test_a_bare_answer_lands_on_the_call_that_was_shown(
    blocking, first, tools, shop
):
    run = LangGraph(tools, [[CANCEL, CANCEL_OTHER]], blocking=blocking)
    await run.start()
    shown = {}
    for answer in (first, not first):
        (pause,) = run.saved
        shown[answer] = pause.value["arguments"]["order_id"]
        await run.go(Command(resume=answer))
    assert (run.paused, cancelled(shop)) == ([], [shown[True]])


@pytest.mark.parametrize("then", [None, Command(resume=True)])
@pytest.mark.parametrize("nested", [True, False])
async def test_a_bare_yes_that_may_be_left_over_approves_nothing(
    then, nested, tools, shop, caplog
):
    both = [CANCEL, CANCEL_OTHER]
    run = LangGraph(tools, [both, both], blocking=True, nested=nested)
    await run.start()
    await run.go(Command(resume=True))
    await run.go(then)
    assert cancelled(shop) == ["ord_1001"]
    assert "{interrupt.id: answer}" in caplog.text
    await run.answer(True)  # the model has called again
    assert run.outcome(1) == "approval_required"
    assert cancelled(shop) == ["ord_1001", "ord_1004"]


async def test_a_bare_yes_does_not_come_back_after_time_travel(tools, shop):
    run = LangGraph(tools, [[CANCEL, CANCEL_OTHER]], blocking=True)

    async def replay_the_last_checkpoint():
        saved = run.checkpointer.get({"configurable": {"thread_id": "talk"}})
        await run.go(None, checkpoint_id=saved["id"])

    await run.start()
    await replay_the_last_checkpoint()
    await run.go(Command(resume=True))
    await replay_the_last_checkpoint()
    await run.go(None)
    assert cancelled(shop) == ["ord_1001"]


async def test_a_bare_yes_to_another_tool_approves_nothing(tools, shop):
    run = LangGraph(tools, [[("ask", {}), CANCEL]], others=[ask], blocking=True)
    await run.start()
    assert run.paused == ["ask"]
    await run.go(Command(resume=True))
    assert (run.paused, shop.effects) == (["cancel_order"], [])
    await run.go(None)
    assert (run.outcome(1), shop.effects) == ("approval_required", [])


@pytest.mark.parametrize("key", ["_ANSWERS_BY_ID", "_SCRATCHPAD", "_CHECKPOINTER"])
async def test_without_a_private_key_the_call_pauses_again(
    key, package, tools, shop, monkeypatch
):
    pauses = "toolcharter_runtime.integrations.langchain.pauses"
    run = LangGraph(tools, [[CANCEL]])
    await run.start()
    monkeypatch.setattr(sys.modules[pauses], key, "renamed")
    by_id = key == "_ANSWERS_BY_ID"
    await (run.answer(True) if by_id else run.go(Command(resume=True)))
    assert (run.paused, shop.effects) == (["cancel_order"], [])
    tools.operator.approve(run.saved[0].value["id"])
    await run.go(None)
    assert cancelled(shop) == ["ord_1001"]


async def test_answers_do_not_cross_with_another_tools_interrupt(tools, shop):
    run = LangGraph(tools, [[("ask", {}), CANCEL]], others=[ask], blocking=True)
    await run.start()
    assert run.paused == ["ask"]
    await run.answer(True)
    assert (run.paused, shop.effects) == (["cancel_order"], [])
    await run.answer(False)
    assert (run.texts["c0"], shop.effects) == ("They said True.", [])


async def test_a_pause_waits_for_a_sibling_write(package, api):
    asked = threading.Event()

    def answer_once_the_sibling_has_asked(request):
        if request.method == "GET":  # the lookup for the sibling's summary
            return Reply({"total": 100, "customer": {"name": "Ana"}})
        assert asked.wait(30)
        threading.Event().wait(0.2)
        return Reply({"id": "ch_1"})

    api.default = answer_once_the_sibling_has_asked
    charge = "charge_customer", {"customer_id": "cus_1", "amount": 100}
    outcomes = []

    def note(record):
        outcomes.append(record["outcome"])
        asked.set()

    async with package.AsyncTools(base_url=api.url, auth="x", on_record=note) as tools:
        await LangGraph(tools, [[charge, CANCEL]]).start()
        assert outcomes == ["approval_required", "ok"]


def test_outside_a_graph_approval_is_deferred(tools, shop):
    by_name = {each.name: each for each in adapter(tools, "langchain").as_tools(tools)}
    assert '"approval_required"' in by_name["cancel_order"].invoke(CANCEL[1])
    tools.operator.approve(tools.operator.approvals()[0]["id"])
    assert by_name["cancel_order"].invoke(CANCEL[1]).startswith('{"ok":true')
