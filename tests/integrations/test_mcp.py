"""The MCP server's answers, through the official client, in memory."""

import base64

import pytest
from mcp import MCPError
from mcp_types import ElicitResult, ErrorData

from tests.integrations.mcp_support import NO, REVISIONS, YES, Person, connect, outcome
from tests.integrations.support import CANCEL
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
both_revisions = pytest.mark.parametrize("mode", REVISIONS.values())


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


def test_hints_follow_the_effect_and_not_whether_it_can_be_undone(generate):
    expected = {  # destructive, idempotent
        "POST /things": (False, False),
        "POST /things/{id}": (True, False),
        "PATCH /things/{id}": (True, False),
        "PUT /things/{id}": (True, True),
        "DELETE /things/{id}": (True, True),
    }
    spec, tools = one_operation() | {"paths": {}}, {}
    for n, route in enumerate(expected):
        ids = [parameter("id", "path")] * ("{" in route)
        paths = one_operation(route, operationId=f"op{n}", parameters=ids)["paths"]
        for path, operations in paths.items():
            spec["paths"].setdefault(path, {}).update(operations)
        tools[f"tool_{n}"] = write_tool(
            operation=f"op{n}", reversible=True, idempotency={"repeatable": True}
        )
    hints = [each["annotations"] for each in generate(spec, tools).definitions("mcp")]
    found = [(each["destructiveHint"], each["idempotentHint"]) for each in hints]
    assert dict(zip(expected, found, strict=True)) == expected


PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    spec = one_operation()
    content = {"image/png": {"schema": {"type": "string", "format": "binary"}}}
    spec["paths"]["/things"]["get"]["responses"]["200"]["content"] = content
    folder = tmp_path_factory.mktemp("photos")
    return generate_package(folder, spec, {"photo": read_tool()})


@pytest.mark.parametrize(
    ("content", "label", "shown_as"),
    [
        (PNG, "image/png", "image/png"),
        (PNG * 2000, "image/png", "image/png"),
        (PNG, "application/octet-stream", "image/png"),
        (b"\xff\xd8\xff\xe0\0", "image/png", "image/jpeg"),
        (b"RIFF\0\0\0\0WEBP\xff", "image/webp; q=1", "image/webp"),
        (b"%PDF-1.7\0\xff", "image/png", None),
    ],
    ids=["png", "large", "unlabelled", "mislabelled", "webp", "no picture"],
)
async def test_a_picture_is_an_image_block(content, label, shown_as, photos, api):
    api.default = Reply(content, headers={"content-type": label})
    with photos.Tools(base_url=api.url) as tools:
        async with connect(tools) as client:
            reply = await client.call_tool("photo", {})
        message = tools.respond("mcp", {"name": "photo"})
    pictures = [(b.mime_type, base64.b64decode(b.data)) for b in reply.content[1:]]
    assert (outcome(reply), pictures) == ("ok", [(shown_as, content)] * bool(shown_as))
    assert ("base64" in reply.structured_content["data"]) is not bool(shown_as)
    assert len(message["content"]) == len(reply.content)


async def test_the_prompt_shortens_a_long_value_and_hides_no_other(generate, api):
    spec = one_operation("POST /things", body=obj(text="string", to="string"))
    person = Person(NO)
    with generate(spec, {"send": write_tool()}).Tools(base_url=api.url) as tools:
        async with connect(tools, person) as client:
            await client.call_tool("send", {"text": "a" * 300_000, "to": "everyone"})
    *_, body, way = person.prompts[0].splitlines()
    assert (len(body) < 3000, body[-27:]) == (True, '…[300000]","to":"everyone"}')
    assert "python -m demo_tools show ap_" in way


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
            is_page = bodies[n] == b"<html>"
            assert outcome(reply) == ("upstream_error" if is_page else "ok")


async def test_a_tool_outside_the_view_is_a_protocol_error(tools, shop):
    async with connect(tools.view(reads_only=True)) as client:
        with pytest.raises(MCPError, match="cancel_order") as raised:
            await client.call_tool(*CANCEL)
    assert (raised.value.code, shop.effects) == (-32602, [])
