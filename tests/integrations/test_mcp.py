"""The MCP server's answers, through the official client, in memory."""

import pytest
from mcp import Client, MCPError
from mcp_types import ElicitResult, ErrorData

from tests.integrations.mcp_support import NO, REVISIONS, YES, Person, outcome
from tests.integrations.support import CANCEL, adapter
from tests.support.api import Reply
from tests.support.packages import obj, one_operation, write_tool

pytestmark = pytest.mark.anyio
both_revisions = pytest.mark.parametrize("mode", REVISIONS.values())


def connect(tools, person=None, mode="auto", **options):
    server = adapter(tools, "mcp").create_server(tools, **options)
    return Client(server, mode=mode, elicitation_callback=person)


async def test_annotations_follow_the_contract(either_tools):
    async with connect(either_tools) as client:
        listed = (await client.list_tools()).tools
    hints = {
        tool.name: (a.read_only_hint, a.destructive_hint, a.idempotent_hint)
        for tool in listed
        for a in [tool.annotations]
    }
    assert hints["get_order"] == (True, None, None)
    assert hints["simulate_exchange"] == (False, False, False)
    assert hints["cancel_order"] == (False, True, True)


def test_a_reversible_repeatable_write_is_marked_so(generate):
    tool = write_tool(reversible=True, idempotency={"repeatable": True})
    package = generate(one_operation("POST /things"), {"touch": tool})
    assert package.definitions("mcp")[0]["annotations"] == {
        "readOnlyHint": False,
        "destructiveHint": False,
        "idempotentHint": False,
    }


@both_revisions
@pytest.mark.parametrize(
    "answer",
    [
        None,  # a client that cannot ask
        ElicitResult(action="cancel"),
        ElicitResult(action="accept"),
        ElicitResult(action="accept", content={"approve": "true"}),
        ElicitResult(action="accept", content={"approve": 1}),
        ElicitResult(action="cancel", content={"approve": True}),
    ],
)
async def test_without_a_clear_answer_approval_is_deferred(mode, answer, tools, shop):
    async with connect(tools, answer and Person(answer), mode) as client:
        reply = await client.call_tool(*CANCEL)
        assert (outcome(reply), shop.effects) == ("approval_required", [])
        tools.operator.approve(reply.structured_content["error"]["approval_id"])
        assert outcome(await client.call_tool(*CANCEL)) == "ok"


async def test_a_prompt_that_fails_defers_approval(tools):
    person = Person(ErrorData(code=-32603, message="No window."))
    async with connect(tools, person, "legacy") as client:
        assert outcome(await client.call_tool(*CANCEL)) == "approval_required"


@both_revisions
@pytest.mark.parametrize(
    "answer", [NO, ElicitResult(action="accept", content={"approve": False})]
)
async def test_a_no_is_on_the_ledger(mode, answer, tools, shop):
    async with connect(tools, Person(answer), mode) as client:
        assert outcome(await client.call_tool(*CANCEL)) == "approval_denied"
    assert tools.call(*CANCEL)["error"]["code"] == "approval_denied"
    assert (tools.operator.trace()[-1]["denied_by"], shop.effects) == ("mcp", [])


@both_revisions
async def test_approval_can_be_kept_from_the_client(mode, tools):
    person = Person(YES)
    async with connect(tools, person, mode, defer_approvals=True) as client:
        assert outcome(await client.call_tool(*CANCEL)) == "approval_required"
    assert person.prompts == []


async def test_the_prompt_shows_the_request_and_the_model_cannot_reshape_it(
    tools, shop
):
    person = Person(NO)
    charge = {"customer_id": "cus_1", "amount": 9000, "description": "a\nb\u202e"}
    async with connect(tools, person) as client:
        await client.call_tool("charge_customer", charge)
    question, route, *_, body = person.prompts[0].splitlines()
    assert question.endswith("It cannot be undone.")
    assert route == f"POST {shop.url}/customers/cus_1/charges"
    assert '"currency":"usd"' in body
    assert r'"a\nb\u202e"' in body


@pytest.fixture
def things(generate, api):
    spec = one_operation(
        "POST /things", body=obj(n="integer"), returns=obj(["id"], id="integer")
    )
    tool = write_tool(idempotency={"repeatable": True})
    with generate(spec, {"make": tool}).Tools(base_url=api.url) as client:
        yield client


async def test_an_answer_counts_once_and_only_for_its_call(things, api):
    async with connect(things, Person()) as client:

        async def call(n, state=None):
            return await client.session.call_tool(
                "make",
                {"n": n},
                request_state=state,
                input_responses={"approval": YES},
                allow_input_required=True,
            )

        asked = await call(1)  # a yes before the question is no answer
        (waiting,) = things.operator.approvals()
        for n, state in [(2, asked.request_state), (1, waiting["id"])]:
            with pytest.raises(MCPError, match="requestState"):
                await call(n, state)
        assert api.requests == []
        replies = [await call(1, asked.request_state) for _ in range(3)]
    assert list(map(outcome, replies)) == ["ok", *["approval_required"] * 2]
    assert len(api.requests) == 1


@both_revisions
async def test_no_reply_makes_the_client_raise_after_a_write(mode, things, api):
    bodies = [{"id": "text"}, {}, [1], None, b"", b"<html>", b'{"id": NaN}']
    bodies += [b'{"id": "\\ud800"}', b'{"id": 1e999}', b'{"id": %s}' % (b"9" * 400)]
    bodies += [b'{"id":' * n + b"1" + b"}" * n for n in (90, 199, 300)]
    api.queue(*map(Reply, bodies))
    async with connect(things.view(approver=lambda _: True), mode=mode) as client:
        for n in range(len(bodies)):
            reply = await client.call_tool("make", {"n": n})
            type(reply).model_validate_json(reply.model_dump_json(by_alias=True))
            assert outcome(reply) == "ok"


async def test_a_tool_outside_the_view_is_a_protocol_error(tools, shop):
    async with connect(tools.view(reads_only=True)) as client:
        with pytest.raises(MCPError, match="cancel_order") as raised:
            await client.call_tool(*CANCEL)
    assert (raised.value.code, shop.effects) == (-32602, [])
