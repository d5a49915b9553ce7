"""A limit that asks, and a no that reaches other calls, under every adapter."""

import pytest

from tests.integrations.frameworks import FRAMEWORKS
from tests.integrations.mcp_support import NO, REVISIONS, YES, Person, connect, outcome
from tests.support.packages import generate_package, obj, one_operation, write_tool

pytestmark = pytest.mark.anyio


def refund(amount):
    return "refund", {"id": "o1", "amount": amount}


@pytest.fixture(scope="module")
def budgeted(tmp_path_factory):
    body = obj(["id", "amount"], id="string", amount="integer")
    limit = {"total": "args.amount", "maximum": 20, "per": "1d", "unit": "cents"}
    tool = write_tool(approval="never", lock="args.id", limit=limit | {"then": "ask"})
    return generate_package(
        tmp_path_factory.mktemp("budgeted"),
        one_operation("POST /refunds", body=body),
        {"refund": tool},
        integrations=["mcp", "openai-agents", "pydantic-ai", "langchain"],
    )


@pytest.fixture
def client(budgeted, api):
    with budgeted.Tools(base_url=api.url) as tools:
        yield tools


def paid(api):
    return [request.json["amount"] for request in api.requests]


@pytest.mark.parametrize("framework", FRAMEWORKS)
async def test_a_run_pauses_only_past_the_limit(framework, client, api):
    run = framework(client, [[refund(15)], [refund(6)], [refund(5)]])
    await run.start()
    assert (run.paused, paid(api)) == (["refund"], [15])
    assert "20 cents" in run.requests()[0]["why"]
    await run.answer(True)
    assert (run.paused, paid(api)) == ([], [15, 6, 5])


@pytest.mark.parametrize("framework", FRAMEWORKS)
async def test_after_a_no_a_smaller_call_pauses_too(framework, client, api):
    run = framework(client, [[refund(50)], [refund(5)]])
    await run.start()
    await run.answer(False)
    assert (run.paused, paid(api)) == (["refund"], [])
    assert "denied" in run.requests()[0]["why"]
    await run.answer(True)
    assert paid(api) == [5]


@pytest.mark.parametrize("mode", REVISIONS.values())
async def test_an_mcp_user_is_asked_and_told_why(mode, client, api):
    person = Person(NO, YES)
    async with connect(client, person, mode) as mcp:
        results = [outcome(await mcp.call_tool(*refund(n))) for n in (15, 6, 5)]
    assert (results, paid(api)) == (["ok", "approval_denied", "ok"], [15, 5])
    assert "20 cents" in person.prompts[0]
    assert "denied" in person.prompts[1]
