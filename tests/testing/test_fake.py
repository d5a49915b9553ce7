"""`integrations.testing`: real tools over an API in memory."""

import asyncio
import importlib
import socket
import subprocess
import sys

import pytest

from tests.support.packages import (
    generate_package,
    json_content,
    obj,
    one_operation,
    parameter,
    read_tool,
    toolcharter,
    write_overlay,
    write_tool,
)

ID = [parameter("thing_id", "path")]
THING = obj(
    ["id"],
    id="string",
    colour={"type": "string", "example": "teal"},
    size={"type": "integer", "minimum": 40, "maximum": 40},
    owner=obj(id="string"),
    paid={"type": "array", "items": obj(reference="string")},
    unused="string",
)


def operation(name, content=None, status="200", **keys):
    reply = {"description": "Done"} | (content or {})
    return {"operationId": name, "responses": {status: reply}} | keys


def things_spec():
    example = {"examples": {"one": {"$ref": "#/components/examples/Newest"}}}
    page = obj(things={"type": "array", "items": THING})
    outcome = obj(id="string", amount="integer", state={"enum": ["failed", "done"]})
    paths = {
        "/things/{thing_id}": {
            "parameters": ID,
            "get": operation("getThing", json_content(THING)),
            "delete": operation("dropThing", status="204"),
        },
        "/things/newest": {
            "get": operation(
                "newest", {"content": {"application/json": {"schema": THING} | example}}
            )
        },
        "/things": {
            "get": operation(
                "listThings",
                json_content(page),
                parameters=[parameter("page", schema={"type": "integer"})],
            )
        },
        "/things/{thing_id}/réad me": {
            "get": operation("readMe", {"content": {"text/plain": {}}}, parameters=ID)
        },
        "/things/{thing_id}/payments": {
            "post": operation(
                "payThing",
                json_content(outcome),
                "201",
                parameters=ID,
                requestBody=json_content(obj(["amount"], amount="integer")),
            )
        },
    }
    newest = {"value": {"id": "t_9", "colour": "red", "unused": "x"}}
    components = {"examples": {"Newest": newest}}
    return one_operation() | {"paths": paths, "components": components}


THING_LOOKUP = {"operation": "getThing", "with": {"thing_id": "args.thing_id"}}
TOOLS = {
    "show": read_tool(operation="getThing", output=["id", "colour", "size"]),
    "newest": read_tool(operation="newest", output=["id", "colour"]),
    "read_me": read_tool(operation="readMe"),
    "count": read_tool(
        operation="newest",
        lookups={"all": {"operation": "listThings", "all_pages": True}},
        output={"count": {"value": "size(all)"}},
    ),
    "drop": write_tool(operation="dropThing"),
    "pay": write_tool(
        operation="payThing",
        approval="never",
        limit={"calls": 9, "per": "1h"},
        success="response.state == 'done'",
        lookups={"thing": THING_LOOKUP},
        rules={
            "not_yours": {
                "require": "thing.owner.id == context.owner_id",
                "says": "No.",
            }
        },
        output=["amount"],
    ),
    "pay_and_confirm": write_tool(
        operation="payThing",
        idempotency={"confirm": THING_LOOKUP | {"happened": "size(response.paid) > 0"}},
    ),
}
AUTH = [
    {"type": "oauth2", "env": "CLIENT", "token_url": "https://login.invalid/token"},
    {"type": "query", "env": "KEY", "name": "key"},
]
PAYMENT = {"thing_id": "t_1", "amount": 5}


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fake")
    spec = things_spec()
    return generate_package(folder, spec, TOOLS, integrations=["testing"], auth=AUTH)


@pytest.fixture
def testing(package, monkeypatch):
    """Whatever the environment says, nothing may connect."""
    attempts = []
    for name in ("connect", "connect_ex"):
        monkeypatch.setattr(socket.socket, name, lambda *to: attempts.append(to))
    for name in ("LEDGER", "BASE_URL", "WEBHOOK", "TOKEN_URL", "CLIENT_CERT"):
        monkeypatch.setenv(f"DEMO_TOOLS_{name}", "postgresql://127.0.0.1:1/unusable")
    for name in ("HTTPS_PROXY", "CLIENT", "KEY"):
        monkeypatch.setenv(name, "http://real-secret@127.0.0.1:1")
    yield importlib.import_module(f"{package.__name__}.integrations.testing")
    assert attempts == []


def code(result):
    return "ok" if result["ok"] else result["error"]["code"]


def test_replies_come_from_the_specs_examples_and_schemas(testing):
    with testing.fake(approver=lambda request: True) as tools:
        shown = tools.show(thing_id="t 1")
        assert shown["data"] == {"id": "t 1", "colour": "teal", "size": 40}
        assert tools.newest()["data"] == {"id": "t_9", "colour": "red"}
        assert isinstance(tools.read_me(thing_id="t_1")["data"], str)
        assert tools.count()["data"] == {"count": 1}
        assert tools.drop(thing_id="t_1")["ok"]
        assert tools.pay(**PAYMENT)["data"] == {"amount": 5}


def test_the_tools_are_real_and_gain_no_public_name(package, testing):
    with testing.fake() as tools:
        assert isinstance(tools, package.Tools)
        assert {n for n in dir(tools) if n[0] != "_"} == {
            n for n in dir(package.Tools) if n[0] != "_"
        }
        assert code(tools.call("show", {})) == "invalid_arguments"
        waiting = tools.drop(thing_id="t_1")
        assert testing.api_of(tools).requests == []
        tools.operator.approve(waiting["error"]["approval_id"])
        assert tools.drop(thing_id="t_1")["ok"]


def test_each_fake_has_a_fresh_ledger_and_a_record(testing, tmp_path):
    for ledger in (None, None, ":memory:"):
        with testing.fake(context={"owner_id": "ana"}, ledger=ledger) as tools:
            assert "replayed" not in tools.pay(**PAYMENT)
            assert tools.pay(**PAYMENT)["replayed"]
            other = tools.view(context={"owner_id": "bo"})
            assert code(other.pay(**PAYMENT)) == "not_yours"
        api = testing.api_of(other)
        assert [r.operation for r in api.requests] == [
            "getThing",
            "payThing",
            "getThing",
        ]
        [paid] = api.requests_to("pay")
        assert (paid.method, paid.path) == ("POST", "/things/t_1/payments")
        assert (paid.path_values, paid.json) == ({"thing_id": "t_1"}, {"amount": 5})
        assert "real-secret" not in paid.url + paid.headers["Authorization"]
    assert list(tmp_path.iterdir()) == []


def test_replies_can_be_scripted(testing):
    replies = {
        "getThing": testing.in_turn(
            {"id": "first", "unused": 1},
            testing.Reply(status=404),
            lambda request: {"id": request.path_values["thing_id"].upper()},
        ),
        "GET /things/newest": testing.Reply(
            b"plain", headers={"Content-Type": "text/plain"}
        ),
        "read_me": "olá",
    }
    with testing.fake(replies, base_url="https://elsewhere.invalid/v2") as tools:
        results = [tools.show(thing_id=name) for name in "abcd"]
        assert list(map(code, results)) == ["ok", "not_found", "ok", "ok"]
        assert [r["data"] for r in results if r["ok"]] == [
            {"id": name} for name in ("first", "C", "D")
        ]
        assert tools.read_me(thing_id="a")["data"] == "olá"
        testing.api_of(tools).reply("newest", {"id": "later"})
        assert tools.newest()["data"] == {"id": "later"}


@pytest.mark.parametrize(
    ("fault", "effect", "acted", "again"),
    [
        ("timeout", "unknown", 1, "outcome_unknown"),
        ("disconnect", "unknown", 1, "outcome_unknown"),
        ("rate_limit", "none", 0, "ok"),
        (500, "unknown", 0, "outcome_unknown"),
        (409, "none", 0, "ok"),
    ],
)
def test_a_fault_comes_once_before_or_after_the_effect(
    testing, fault, effect, acted, again
):
    effects = []
    replies = {"pay": lambda request: effects.append(request) or testing.Reply()}
    with testing.fake(replies, faults={"pay": fault}) as tools:
        assert tools.pay(**PAYMENT)["error"]["effect"] == effect
        assert len(effects) == acted
        assert code(tools.pay(**PAYMENT)) == again


def test_an_api_can_be_down_until_it_recovers(testing):
    with testing.fake() as tools:
        api = testing.api_of(tools)
        api.fail("payThing", "unreachable", times=None)
        assert tools.pay(**PAYMENT)["error"]["effect"] == "none"
        assert api.requests_to("payThing") == []
        api.recover()
        assert tools.pay(**PAYMENT)["ok"]


def test_a_confirmation_settles_a_lost_reply(testing):
    with testing.fake(faults={"payThing": "timeout"}, approver=lambda _: True) as tools:
        assert tools.pay_and_confirm(**PAYMENT)["ok"]
    operations = [request.operation for request in testing.api_of(tools).requests]
    assert operations == ["payThing", "getThing"]


def test_async_tools_trade_an_oauth2_client_for_a_token(package, testing):
    async def pay():
        auth = {"CLIENT": "id:secret", "KEY": "k"}
        async with testing.fake_async(auth=auth) as tools:
            assert isinstance(tools, package.AsyncTools)
            results = await asyncio.gather(*(tools.pay(**PAYMENT) for _ in range(3)))
        return results, testing.api_of(tools).requests_to("pay")

    results, [sent] = asyncio.run(pay())
    assert any(result["ok"] for result in results)
    assert sent.headers["authorization"] == "Bearer made-up-token"


@pytest.mark.parametrize("tool", ["show", "pay"])
def test_a_script_that_fails_is_raised_and_not_returned(testing, tool):
    arguments = PAYMENT if tool == "pay" else {"thing_id": "t_1"}
    with (
        testing.fake({"getThing": lambda request: request.query["absent"]}) as tools,
        pytest.raises(testing.ScriptError, match=r"getThing.*absent"),
    ):
        tools.call(tool, arguments)


def test_mistakes_are_named(package, testing):
    for settings, told in [
        ({"replies": {"getThings": {}}}, "Did you mean 'getThing'"),
        ({"replies": {"show": [testing.Reply()]}}, "use in_turn"),
        ({"faults": {"show": "slow"}}, "timeout, disconnect"),
        ({"faults": {"show": 42}}, "not the status"),
        ({"webhook": "http://127.0.0.1:1"}, "on_event"),
        ({"ledger": "postgresql://127.0.0.1:1/x"}, "opens no connection"),
    ]:
        with pytest.raises(package.ConfigurationError, match=told):
            testing.fake(**settings)


USERS_TEST = """
import pytest
pytest_plugins = ["demo_tools.integrations.fixtures"]

@pytest.fixture
def fake_settings():
    return {"approver": lambda request: True}

@pytest.mark.parametrize("run", range(2))
def test_drop(fake_tools, fake_api, run):
    assert fake_tools.drop(thing_id="t_1")["ok"]
    assert len(fake_api.requests) == 1
"""


def test_the_fixtures_give_each_test_its_own_fake(package, tmp_path):
    (tmp_path / "test_mine.py").write_text(USERS_TEST)
    out = package.__path__[0].removesuffix("demo_tools")
    pytest_ = [sys.executable, "-m", "pytest", "--disable-plugin-autoload", tmp_path]
    done = subprocess.run(pytest_, cwd=out, capture_output=True, text=True, check=False)
    assert "2 passed" in done.stdout, done.stdout


def test_the_fake_changes_no_contract_and_follows_only_what_is_used(tmp_path):
    spec, tools = things_spec(), {"show": TOOLS["show"]}
    package = tmp_path / "out" / "demo_tools"
    toolcharter("generate", write_overlay(tmp_path, spec, tools))
    contracts = (package / "contracts.json").read_bytes()
    assert not list(package.rglob("testing*"))

    def overlay(**fields):
        thing = THING | {"properties": THING["properties"] | fields}
        spec["paths"]["/things/{thing_id}"]["get"] = operation(
            "getThing", json_content(thing)
        )
        return write_overlay(tmp_path, spec, tools, integrations=["testing"])

    toolcharter("generate", overlay())
    assert (package / "contracts.json").read_bytes() == contracts
    assert toolcharter("check", overlay(added={"type": "integer"})).exit_code == 0
    stale = toolcharter("check", overlay(colour={"type": "string", "example": "pink"}))
    assert (stale.exit_code, "replies.json" in stale.output) == (1, True)
