"""What holds in every framework."""

import pytest

from tests.integrations.frameworks import FRAMEWORKS, LangGraph, PydanticAI
from tests.integrations.support import AWKWARD, CANCEL, CANCEL_OTHER, adapter

pytestmark = pytest.mark.anyio
every_framework = pytest.mark.parametrize("framework", FRAMEWORKS)

SMALL_CHARGE = "charge_customer", {"customer_id": "cus_1", "amount": 100}


@every_framework
async def test_a_bad_call_a_yes_a_repeat_and_a_no_have_one_effect(
    framework, either_tools, shop
):
    script = [
        [("cancel_order", {"order_id": "ord_1001", "reason": "bored"})],
        [CANCEL],
        [CANCEL],
        [CANCEL_OTHER],
        [CANCEL_OTHER],
    ]
    run = framework(either_tools, script)

    await run.start()
    assert run.result(0)["error"]["fields"][0]["field"] == "reason"
    assert (run.paused, shop.effects) == (["cancel_order"], [])

    await run.answer(True)
    assert [run.outcome(1), run.outcome(2)] == ["ok", "replayed"]
    assert run.paused == ["cancel_order"]

    await run.answer(False)
    assert (run.paused, run.outcome(4)) == ([], "approval_denied")
    assert len(shop.effects) == 1
    assert either_tools.operator.approvals() == []
    (sent,) = either_tools.operator.trace(outcome="ok")
    assert sent["approved_by"] == framework.name


@every_framework
async def test_a_no_is_in_the_trail_once(framework, package, shop):
    heard = []
    with package.Tools(
        base_url=shop.url, auth=shop.token, scope="ticket-7", on_record=heard.append
    ) as tools:
        run = framework(tools, [[CANCEL], [("list_orders", {})]])
        await run.start()
        (request,) = tools.operator.approvals()
        await run.answer(False)
        (record,) = tools.operator.trace(outcome="approval_denied", scope="ticket-7")
    assert (record["tool"], record["arguments"]) == CANCEL
    assert record["denied_by"] == framework.name
    assert record["approval_id"] == request["id"]
    assert record in heard


@every_framework
async def test_calls_that_need_no_approval_do_not_pause(framework, tools, shop):
    missing = "get_order", {"order_id": "ord_9"}
    run = framework(tools, [[SMALL_CHARGE], *[[missing]] * 4])
    await run.start()
    assert (run.paused, run.outcome(0), len(shop.effects)) == ([], "ok", 1)
    assert run.outcome(4) == "order_not_found"  # failures spend no retry budget


@every_framework
async def test_the_hosts_approver_replaces_the_pause(framework, tools, shop):
    run = framework(tools.view(approver=lambda request: True), [[CANCEL]])
    await run.start()
    assert (run.paused, run.outcome(0), len(shop.effects)) == ([], "ok", 1)


@every_framework
async def test_an_operator_can_sign_the_approval(framework, tools):
    run = framework(tools, [[CANCEL]])
    await run.start()
    (request,) = tools.operator.approvals()
    tools.operator.approve(request["id"], by="ana")
    await run.answer(True)
    assert tools.operator.trace(outcome="ok")[0]["approved_by"] == "ana"


@every_framework
@pytest.mark.parametrize("operator_says", [True, False])
async def test_a_no_from_either_side_wins(framework, operator_says, tools, shop):
    run = framework(tools, [[CANCEL]])
    await run.start()
    (request,) = tools.operator.approvals()
    (tools.operator.approve if operator_says else tools.operator.deny)(request["id"])
    await run.answer(not operator_says)
    assert (run.paused, shop.effects) == ([], [])


@every_framework
@pytest.mark.parametrize("change", [{"context": {"who": "bo"}}, {"principal": "bo"}])
async def test_a_yes_does_not_pass_to_a_changed_request(framework, change, notes, api):
    run = framework(notes, [[("add_note", {"title": "a"})]])
    await run.start()
    run.clients = {"": notes.view(**change)}
    paused = run.saved
    await run.resume(paused, True)
    await run.resume(paused, True)
    assert api.requests == []


@every_framework
async def test_a_yes_that_is_sent_again_is_not_used_again(framework, notes, api):
    call = "set_title", {"title": "a"}  # repeatable, so only approval holds it back
    run = framework(notes, [[call], [call]])
    await run.start()
    paused = run.saved
    await run.resume(paused, True)
    assert (run.paused, len(api.requests)) == (["set_title"], 1)
    await run.resume(paused, True)
    assert len(api.requests) == 1


@every_framework
async def test_arguments_are_shown_and_sent_whatever_their_names(framework, notes, api):
    arguments = {name: f"the {name}" for name in AWKWARD}
    run = framework(notes, [[("get_order", arguments)]])
    await run.start()
    assert api.requests[0].json == arguments
    assert run.shown == {
        each["name"]: each["input_schema"] for each in notes.definitions("anthropic")
    }


@every_framework
async def test_a_view_offers_only_its_tools(framework, tools):
    run = framework(tools.view(reads_only=True), [])
    await run.start()
    assert list(run.shown) == ["get_order", "list_orders"]


@every_framework
async def test_two_packages_share_an_agent_and_a_ledger(
    framework, tools, notes, shop, api
):
    script = [
        [("get_order", {"order_id": "ord_1001"}), ("notes_get_order", {"name": "x"})],
        [CANCEL, ("notes_add_note", {"title": "Cancelled"})],
        [("notes_add_note", {"title": "Again"})],
    ]
    run = framework({"": tools, "notes_": notes}, script)
    await run.start()
    assert run.result(0)["data"]["status"] == "paid"
    while "c3" not in run.texts:
        await run.answer(True)
    await run.answer(False)
    assert (len(shop.effects), len(api.requests)) == (1, 2)
    assert notes.operator.approvals() == []


@pytest.mark.parametrize("framework", [PydanticAI, LangGraph])
@pytest.mark.parametrize(("host_scope", "effects"), [(None, 2), ("ticket-7", 1)])
async def test_the_conversation_is_the_scope_unless_the_host_set_one(
    framework, host_scope, effects, tools, shop
):
    for conversation in ("monday", "monday", "tuesday"):
        view = tools.view(scope=host_scope)
        await framework(view, [[SMALL_CHARGE]], conversation).start()
    assert len(shop.effects) == effects
    assert tools.operator.trace()[-1]["scope"] == (host_scope or "tuesday")


def test_a_prefix_must_leave_a_valid_name(package, tools):
    as_tools = adapter(tools, "langchain").as_tools
    assert "(use shop_list_orders)" in as_tools(tools, prefix="shop_")[0].description
    with pytest.raises(package.ConfigurationError, match=r"'shop\.get_order'"):
        as_tools(tools, prefix="shop.")
