"""What can go wrong in one framework alone."""

import threading

import pydantic_ai
import pytest
from langchain_core.tools import tool
from langgraph.types import Command, interrupt

from tests.integrations.frameworks import LangGraph, OpenAIAgents, PydanticAI
from tests.integrations.support import CANCEL, CANCEL_OTHER, adapter
from tests.support.api import Reply

pytestmark = pytest.mark.anyio
invoke_and_ainvoke = pytest.mark.parametrize("blocking", [True, False])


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


async def test_text_that_is_not_json_comes_back_as_data(tools):
    run = OpenAIAgents(tools, [[("get_order", '{"order_id": '), ("list_orders", "")]])
    await run.start()
    assert [run.outcome(0), run.outcome(1)] == ["invalid_arguments", "ok"]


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


async def test_only_true_under_the_interrupts_id_approves(tools, shop):
    run = LangGraph(tools, [[CANCEL]])
    await run.start()
    (pause,) = run.saved
    for answer in (True, {pause.id: "no"}, {pause.id: 1}, {pause.id: {"ok": True}}):
        await run.go(Command(resume=answer))
        assert (run.saved, shop.effects) == ([pause], [])
    await run.answer(True)
    assert len(shop.effects) == 1


async def test_answers_do_not_cross_with_another_tools_interrupt(tools, shop):
    @tool
    def ask() -> str:
        """Ask the user."""
        return f"They said {interrupt({'tool': 'ask'})}."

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
