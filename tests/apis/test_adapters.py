"""A package with several APIs under each framework, over MCP and in the console."""

import pytest

from tests.apis.two_apis import SECRETS
from tests.console.support import ConsoleUser, console_of
from tests.integrations.frameworks import FRAMEWORKS
from tests.integrations.mcp_support import connect, outcome

pytestmark = pytest.mark.anyio
ONE = {"id": "r1"}


@pytest.mark.parametrize("framework", FRAMEWORKS)
async def test_a_framework_reaches_both_apis(framework, tools, billing, tracker):
    run = framework(tools, [[("get_charge", ONE)], [("complain", ONE)]])
    await run.start()
    assert [run.outcome(0), run.outcome(1)] == ["ok", "ok"]
    assert (len(billing.requests), len(tracker.requests)) == (3, 1)


async def test_mcp_callers_bring_their_own_credential_for_one_api(
    desk, apis, billing, tracker
):
    del apis["tracker"]["auth"]
    async with desk.AsyncTools(apis=apis, per_user=True) as tools:
        for user in ("ana", "bo"):
            view = tools.view(
                principal=user, apis={"tracker": {"auth": f"key-of-{user}"}}
            )
            async with connect(tools, view_for=lambda _, view=view: view) as client:
                assert outcome(await client.call_tool("complain", ONE)) == "ok"
    assert [r.headers["x-key"] for r in tracker.requests] == ["key-of-ana", "key-of-bo"]
    assert {r.headers["authorization"] for r in billing.requests} == {
        f"Bearer {SECRETS['billing']}"
    }


def test_the_console_shows_one_conversation_and_each_tools_api(desk, tools):
    chat = tools.view(principal="ana", scope="chat-1")
    assert chat.refund(**ONE)["ok"] and chat.complain(**ONE)["ok"]
    app = console_of(desk).create_app(tools, identify=lambda _: "bo")
    with ConsoleUser(app) as user:
        trail = user.open("/trail?scope=chat-1")
        story = user.open(user.open(trail.link("/calls/")).link("/conversation")).text
        contract = user.open(user.open("/contracts").link("/complain")).text
    assert "refund" in story and "complain" in story
    assert "billing: GET /records/{id}" in contract
    assert "tracker API" in contract
