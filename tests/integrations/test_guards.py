"""Rules, `after`, locks, guards, pauses and denials, under every adapter."""

import threading

import pydantic_ai
import pytest
from langgraph.types import Command
from mcp_types import ElicitResult

from tests.integrations.frameworks import (
    FRAMEWORKS,
    LangGraph,
    OpenAIAgents,
    PydanticAI,
)
from tests.integrations.mcp_support import REVISIONS, YES, Person, connect, outcome
from tests.support.api import Reply
from tests.support.packages import (
    generate_package,
    obj,
    one_operation,
    parameter,
    read_tool,
    write_tool,
)

pytestmark = pytest.mark.anyio
every_framework = pytest.mark.parametrize("framework", FRAMEWORKS)
both_revisions = pytest.mark.parametrize("mode", REVISIONS.values())

REASON = "Offer a voucher first."


def refund(amount, tool="refund"):
    return tool, {"id": "o1", "amount": amount}


def refunds_package(folder, **settings):
    body = obj(["id", "amount"], id="string", amount="integer", currency="string")
    spec = one_operation("POST /refunds", body=body)
    spec["paths"] |= one_operation(
        "GET /orders/{id}",
        returns=obj(left="integer", name="string", currency="string"),
        parameters=[parameter("id", "path")],
        operationId="order",
    )["paths"]
    given = {"id": None, "amount": {"minimum": 1}}
    ruled = {
        "lookups": {"order": {"operation": "order", "with": {"id": "args.id"}}},
        "rules": {"over_paid": {"require": "args.amount <= order.left", "says": "No."}},
        "lock": "args.id",
        "inputs": given | {"currency": {"value": "order.currency"}},
    }
    summary = {"summary": "Refund {args.amount} to {order.name}"}
    tools = {
        "quote": read_tool(operation="order"),
        "refund": write_tool(**ruled, approval=summary),
        "refund_freely": write_tool(**ruled, approval="never"),
        "refund_quoted": write_tool(
            inputs=given, after={"tool": "quote", "same": ["id"]}
        ),
    }
    adapters = ["mcp", "openai-agents", "pydantic-ai", "langchain"]
    return generate_package(folder, spec, tools, integrations=adapters, **settings)


@pytest.fixture(scope="module")
def refunds(tmp_path_factory):
    return refunds_package(tmp_path_factory.mktemp("refunds"))


@pytest.fixture
def order(api):
    """The API's one order. Its `refunds` are the bodies that were posted."""
    state = {"left": 100, "name": "Ana", "currency": "usd", "refunds": []}

    def answer(request):
        if request.method == "POST":
            threading.Event().wait(0.05)  # room for a rival to look the order up
            state["left"] -= request.json["amount"]
            state["refunds"].append(request.json)
        return Reply(state)

    api.default = answer
    return state


@pytest.fixture
def client(refunds, api, order):
    def no_thirteen(request):
        return "Unlucky." if request["arguments"].get("amount") == 13 else None

    with refunds.Tools(base_url=api.url, guards=[no_thirteen]) as tools:
        yield tools


REFUSED = [refund(101), refund(13), refund(5, "refund_quoted")]
REFUSALS = ["over_paid", "refused_by_host", "prepare_required"]


@every_framework
async def test_a_refused_call_does_not_pause(framework, client, order):
    run = framework(client, [[call] for call in REFUSED])
    await run.start()
    assert (run.paused, list(map(run.outcome, range(3)))) == ([], REFUSALS)
    client.operator.pause(by="ana", reason="An incident.")
    run = framework(client, [[refund(5)]])
    await run.start()
    assert (run.paused, run.outcome(0)) == ([], "paused")
    assert (client.operator.approvals(), order["refunds"]) == ([], [])
    assert len(client.operator.trace(outcome="over_paid")) == 1


@both_revisions
async def test_mcp_does_not_ask_about_a_refused_call(mode, client, order):
    person = Person()
    async with connect(client, person, mode) as mcp:
        assert [outcome(await mcp.call_tool(*call)) for call in REFUSED] == REFUSALS
        client.operator.pause("refund", by="ana")
        assert outcome(await mcp.call_tool(*refund(5))) == "paused"
    assert (person.prompts, order["refunds"]) == ([], [])


@every_framework
async def test_a_prepared_write_survives_its_pause(framework, client, order):
    run = framework(client, [[("quote", {"id": "o1"})], [refund(5, "refund_quoted")]])
    await run.start()
    await run.answer(True)
    assert (run.outcome(1), len(order["refunds"])) == ("ok", 1)


@every_framework
async def test_parallel_calls_take_turns_at_a_lock(framework, client, order):
    calls = [refund(amount, "refund_freely") for amount in (60, 61, 62)]
    run = framework(client, [calls])
    await run.start()
    assert sorted(map(run.outcome, range(3))) == ["ok", "over_paid", "over_paid"]
    assert len(order["refunds"]) == 1


@every_framework
async def test_rules_are_judged_again_after_a_yes(framework, client, order):
    run = framework(client, [[refund(60)]])
    await run.start()
    order["left"] = 50
    await run.answer(True)
    assert (run.outcome(0), order["refunds"]) == ("over_paid", [])


CHANGES = pytest.mark.parametrize("change", [{"name": "Bo"}, {"currency": "eur"}])


@every_framework
@CHANGES
async def test_a_changed_summary_or_input_asks_again(framework, change, client, order):
    run = framework(client, [[refund(60)], [refund(60)]])
    await run.start()
    order.update(change)
    await run.answer(True)
    assert (run.paused, order["refunds"]) == (["refund"], [])
    await run.answer(True)
    assert [each["currency"] for each in order["refunds"]] == [order["currency"]]


@both_revisions
@CHANGES
async def test_mcp_asks_again_in_the_same_call(mode, change, client, order):
    person = Person(YES, YES)

    async def answer_as_it_changes(context, params):
        order.update(change)
        return await person(context, params)

    async with connect(client, answer_as_it_changes, mode) as mcp:
        assert outcome(await mcp.call_tool(*refund(60))) == "ok"
    first, second = person.prompts
    assert first.startswith("Refund 60 to Ana\nApprove refund?")
    assert second.startswith(f"Refund 60 to {order['name']}\n")
    assert [each["currency"] for each in order["refunds"]] == [order["currency"]]


@both_revisions
async def test_mcp_stops_asking_about_what_keeps_changing(mode, client, order):
    async def answer_as_it_changes(context, params):
        order["name"] += "!"
        return YES

    async with connect(client, answer_as_it_changes, mode) as mcp:
        assert outcome(await mcp.call_tool(*refund(60))) == "approval_required"
    assert (order["name"], order["refunds"]) == ("Ana!!!", [])


@every_framework
async def test_the_summary_comes_first(framework, client):
    run = framework(client, [[refund(60)]])
    await run.start()
    (request,) = run.requests()
    assert next(iter(request.items())) == ("summary", "Refund 60 to Ana")


def check_reason(client, reason):
    (request,) = {
        r["approval_id"] for r in client.operator.trace() if "approval_id" in r
    }
    assert client.operator.approval(request).get("reason") == reason
    answers = [r["answered"] for r in client.operator.trace() if "answered" in r]
    assert {answer.get("reason") for answer in answers} == {reason}


@pytest.mark.parametrize(
    ("framework", "answer", "options"),
    [
        (OpenAIAgents, False, {"rejection_message": REASON}),
        (PydanticAI, pydantic_ai.ToolDenied(REASON), {}),
        (LangGraph, {"type": "reject", "message": REASON}, {}),
        (LangGraph, {"decisions": [{"type": "reject", "message": REASON}]}, {}),
    ],
)
async def test_a_frameworks_denial_text_is_the_reason(
    framework, answer, options, client, order
):
    run = framework(client, [[refund(60)], [refund(60)]])
    await run.start()
    await run.resume(run.saved, answer, **options)
    assert (REASON in run.texts["c0"], REASON in run.texts["c1"]) == (True, True)
    assert (run.outcome(1), order["refunds"]) == ("approval_denied", [])
    check_reason(client, REASON)


@every_framework
async def test_a_frameworks_stock_text_is_no_reason(framework, client):
    run = framework(client, [[refund(60)]])
    await run.start()
    await run.answer(False)
    check_reason(client, None)


@pytest.mark.parametrize(("kind", "sent"), [("approve", 1), ("reject", 0)])
async def test_a_bare_decision_answers_a_graph(kind, sent, client, order):
    run = LangGraph(client, [[refund(60)]])
    await run.start()
    await run.answer({"type": "edit", "args": {}})
    assert run.paused == ["refund"]
    await run.go(Command(resume={"type": kind}))
    assert (run.paused, len(order["refunds"])) == ([], sent)


@both_revisions
async def test_an_mcp_users_reason_reaches_the_model(mode, client):
    no = ElicitResult(action="accept", content={"approve": False, "reason": REASON})
    async with connect(client, Person(no), mode) as mcp:
        reply = await mcp.call_tool(*refund(60))
    assert (outcome(reply), REASON in reply.content[0].text) == (
        "approval_denied",
        True,
    )
    check_reason(client, REASON)


async def test_a_portuguese_package_asks_in_portuguese(tmp_path, api, order):
    asked = []

    async def answer(context, params):
        asked.append(params)
        return YES

    package = refunds_package(tmp_path, language="pt")
    with package.Tools(base_url=api.url) as tools:
        async with connect(tools, answer) as mcp:
            await mcp.call_tool(*refund(60))
        strict = tools.definitions("anthropic", strict=True)[1]["input_schema"]
    question = asked[0].message.splitlines()[1]
    assert question.startswith("Aprovar refund?")
    assert question.endswith("Não é possível desfazer.")
    assert "Enviar esta requisição" in str(asked[0].requested_schema)
    assert strict["properties"]["amount"]["description"] == "No mínimo 1."
