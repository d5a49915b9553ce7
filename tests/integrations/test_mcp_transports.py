"""`python -m <package> mcp`, as real clients meet it."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from operator import itemgetter

import anyio
import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.integrations.mcp_support import (
    NO,
    REVISIONS,
    YES,
    Person,
    http_server,
    outcome,
    run_command,
    stdio_server,
)
from tests.integrations.support import CANCEL, CANCEL_OTHER, real_package
from tests.support import needs
from tests.support.api import Reply
from tests.support.gitea import Gitea
from tests.support.packages import (
    generate_package,
    obj,
    one_operation,
    parameter,
    read_tool,
)

pytestmark = pytest.mark.anyio

TOKEN = "a-token-for-the-mcp-client"


@pytest.mark.parametrize("revision", REVISIONS)
@pytest.mark.parametrize("transport", ["stdio", "http"])
async def test_a_bad_call_a_yes_a_repeat_and_a_no_have_one_effect(
    transport, revision, shop_environment, shop
):
    person = Person(YES, NO)
    bad = "cancel_order", {"order_id": "ord_1001", "reason": "bored"}
    if transport == "stdio":
        serving = contextlib.nullcontext(stdio_server(shop_environment))
    else:
        serving = http_server(shop_environment)
    with serving as server:
        mode = REVISIONS[revision]
        async with Client(server, mode=mode, elicitation_callback=person) as client:
            assert client.protocol_version == revision
            assert len((await client.list_tools()).tools) == 10
            calls = [bad, CANCEL, CANCEL, CANCEL_OTHER]
            outcomes = [outcome(await client.call_tool(*call)) for call in calls]
    assert outcomes == ["invalid_arguments", "ok", "replayed", "approval_denied"]
    assert (len(person.prompts), len(shop.effects)) == (2, 1)


@pytest.mark.parametrize("mode", REVISIONS.values())
async def test_a_write_that_the_client_gave_up_on_is_replayed(
    mode, shop_environment, api
):
    arrived, abandoned = threading.Event(), threading.Event()

    def answer_late(request):
        arrived.set()
        abandoned.wait(30)
        return Reply({"id": "ch_1"})

    api.default = answer_late
    charge = "charge_customer", {"customer_id": "cus_1", "amount": 100}
    with http_server(shop_environment | {"SHOP_TOOLS_BASE_URL": api.url}) as url:
        async with Client(url, mode=mode) as client:
            async with anyio.create_task_group() as first:
                first.start_soon(client.call_tool, *charge)
                await anyio.to_thread.run_sync(arrived.wait, 30)
                first.cancel_scope.cancel()
            await client.list_tools()  # by now the server has heard
            abandoned.set()
            assert outcome(await client.call_tool(*charge)) == "replayed"
    assert len(api.requests) == 1


def piped(*requests):
    hello = {
        "protocolVersion": "2025-11-25",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    }
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        *requests,
    ]
    return "".join(json.dumps({"jsonrpc": "2.0", **m}) + "\n" for m in messages)


# It waits for a write that is under way, however slow the machine is.
PATIENT_SERVER = """
import runpy
from toolcharter_runtime.integrations.mcp import stdio

stdio._SECONDS_AFTER_SIGNAL *= 20
runpy.run_module("shop_tools", run_name="__main__")
"""


@pytest.mark.parametrize(
    ("api_answers", "input_ends"), [(True, False), (False, False), (False, True)]
)
def test_sigterm_leaves_a_write_settled_or_on_record(
    api_answers, input_ends, shop_environment, api, tools
):
    arrived, released = threading.Event(), threading.Event()

    def answer_late(request):
        arrived.set()
        released.wait(60)
        return Reply({"id": "ch_1"})

    api.default = answer_late
    charge = {"customer_id": "cus_1", "amount": 100}
    calls = [{"name": "get_order"}, {"name": "charge_customer", "arguments": charge}]
    program = ["-c", PATIENT_SERVER] if api_answers else ["-m", "shop_tools"]
    with subprocess.Popen(
        [sys.executable, *program, "mcp", "--base-url", api.url],
        env=shop_environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        encoding="utf-8",
    ) as server:
        try:
            requests = [{"method": "tools/call", "params": call} for call in calls]
            server.stdin.write(
                piped(*(r | {"id": n} for n, r in enumerate(requests, 2)))
            )
            server.stdin.close() if input_ends else server.stdin.flush()
            assert arrived.wait(60)
            server.terminate()
            if api_answers:
                released.set()
            assert server.wait(30) == -signal.SIGTERM
        finally:
            released.set()
            server.kill()
    read, write = sorted(tools.operator.trace(), key=itemgetter("level"))
    assert read["outcome"] == "invalid_arguments"
    if api_answers:
        assert (write["outcome"], tools.operator.unresolved()) == ("ok", [])
    else:
        assert (write["outcome"], write["effect"]) == ("cancelled", "unknown")
        tools.operator.resolve(write["operation_id"], happened=True)  # no lease is held


def test_a_fake_needs_no_credential_address_or_context(tmp_path):
    spec = one_operation(parameters=[parameter("who")], returns=obj(["n"], n="integer"))
    tools = {"find": read_tool(inputs={"who": {"context": "who"}})}
    settings = {"auth": {"type": "bearer", "env": "KEY"}}
    generate_package(tmp_path, spec, tools, integrations=["mcp", "testing"], **settings)
    output = subprocess.check_output(
        [sys.executable, "-m", "demo_tools", "mcp", "--fake"],
        env={"PYTHONPATH": str(tmp_path / "out"), "HOME": str(tmp_path)},
        input=piped({"id": 2, "method": "tools/call", "params": {"name": "find"}}),
        encoding="utf-8",
        timeout=60,
    )
    result = json.loads(output.splitlines()[-1])["result"]["structuredContent"]
    assert isinstance(result["data"]["n"], int)


def test_a_fake_needs_its_integration(generate, capsys):
    package = generate(one_operation(), {"find": read_tool()})
    assert run_command(package, "mcp", "--fake") == 2
    assert "Add testing to `integrations`" in capsys.readouterr().err


def test_piped_requests_are_answered_and_output_holds_only_protocol(shop_environment):
    messages = [
        {"id": 2, "method": "tools/list"},
        {"id": 3, "method": "tools/call", "params": {"name": "list_orders"}},
    ]
    flags = ["--only", "get_order,cancel_order", "--only=list_orders", "--reads-only"]
    output = subprocess.check_output(
        [sys.executable, "-m", "shop_tools", "mcp", *flags],
        env=shop_environment,
        input=piped(*messages),
        encoding="utf-8",
        timeout=60,
    )
    _, listing, reply = sorted(
        map(json.loads, output.splitlines()), key=itemgetter("id")
    )
    assert reply["result"]["structuredContent"]["ok"]
    names = [tool["name"] for tool in listing["result"]["tools"]]
    assert names == ["get_order", "list_orders"]


async def test_http_checks_token_host_and_origin_and_keeps_the_token(
    shop_environment, api
):
    settings = {"SHOP_TOOLS_MCP_TOKEN": TOKEN, "SHOP_TOOLS_BASE_URL": api.url}
    flags = "--allow-host", "tools.test", "--allow-origin", "https://app.test"
    bearer = {"Authorization": f"Bearer {TOKEN}"}
    with http_server(shop_environment | settings, *flags) as url:
        async with httpx2.AsyncClient(trust_env=False) as http:

            async def refusal(headers):
                status = (await http.post(url, json={}, headers=headers)).status_code
                return status if status in (401, 403, 421) else None

            assert await refusal({}) == 401
            assert await refusal({"Authorization": f"Bearer {TOKEN}x"}) == 401
            assert await refusal({"Authorization": b"Bearer \xe9"}) == 401
            assert await refusal({"Authorization": f"Basic {TOKEN}"}) == 401
            assert await refusal(bearer | {"Host": "other.test"}) == 421
            assert await refusal(bearer | {"Origin": "https://other.test"}) == 403
            assert await refusal(bearer | {"Origin": "null"}) == 403
            assert await refusal(bearer | {"Host": "tools.test"}) is None
            assert await refusal(bearer | {"Origin": "https://app.test"}) is None

            http.headers.update(bearer)
            async with Client(streamable_http_client(url, http_client=http)) as client:
                await client.call_tool("get_order", {"order_id": "ord_1001"})
    (received,) = api.requests
    assert received.headers["authorization"].endswith(shop_environment["SHOP_TOKEN"])
    assert TOKEN not in str(received.headers)


def test_http_without_a_token_still_checks_host_and_origin(shop_environment):
    with http_server(shop_environment) as url, httpx2.Client(trust_env=False) as http:
        for version in REVISIONS:
            for header, status in [("Host", 421), ("Origin", 403)]:
                headers = {header: "other.test", "MCP-Protocol-Version": version}
                assert http.post(url, json={}, headers=headers).status_code == status


@pytest.fixture
def command(package, shop_environment, monkeypatch, capsys):
    """Runs the command in this process, and gives its status and its error output."""
    for name, value in shop_environment.items():
        monkeypatch.setenv(name, value)

    def run(*flags):
        status = run_command(package, "mcp", *flags)
        return status, capsys.readouterr().err

    return run


@pytest.mark.parametrize(
    ("flags", "token"),
    [
        (["--host", "0.0.0.0"], ""),
        (["--host", "::"], " "),
        (["--host", "0.0.0.0"], "short"),
        (["--allow-host", "tools.test"], ""),
    ],
)
def test_any_other_address_needs_a_token(flags, token, command, monkeypatch):
    monkeypatch.setenv("SHOP_TOOLS_MCP_TOKEN", token)
    monkeypatch.setattr(socket.socket, "bind", lambda *_: pytest.fail("It listened."))
    status, message = command("--http", *flags)
    assert status == 2
    assert "Set SHOP_TOOLS_MCP_TOKEN" in message


def test_mistakes_on_the_command_line_are_explained(command, api):
    status, message = command("--http", "--port", str(api.server_port))
    assert (status, "Choose another --host or --port" in message) == (2, True)
    status, message = command("--only", "get_ordr")
    assert (status, "Did you mean get_order?" in message) == (2, True)
    status, message = command("--port", "0")
    assert (status, "--port needs --http" in message) == (2, True)


def test_the_inspector_lists_and_calls_the_tools(shop_environment, api, tmp_path):
    inspector = needs.program("mcp-inspector")
    environment = shop_environment | {"SHOP_TOOLS_BASE_URL": api.url}
    api.default = Reply({"id": 7, "amount": "off the schema", "status": None})

    def inspect(*arguments):
        finished = subprocess.run(
            [inspector, "--cli", *arguments, "--format", "json"],
            env={"PATH": os.environ["PATH"], "HOME": str(tmp_path)},
            capture_output=True,
            encoding="utf-8",
            timeout=120,
            check=False,  # it exits with a fault when the tool reports one
        )
        assert finished.stdout and "Warning" not in finished.stderr, finished.stderr
        return json.loads(finished.stdout)["result"]

    def call(target, name, arguments):
        tool = "--tool-name", name, "--tool-args-json", json.dumps(arguments)
        return inspect(*target, "--method", "tools/call", *tool)["structuredContent"]

    config = tmp_path / "mcp.json"
    entry = stdio_server(environment).model_dump(include={"command", "args", "env"})
    config.write_text(json.dumps({"mcpServers": {"shop": entry}}), "utf-8")
    over_stdio = "--config", str(config), "--server", "shop"
    assert (
        len(inspect(*over_stdio, "--method", "tools/list", "--strict")["tools"]) == 10
    )
    with http_server(environment) as url:
        charge = "charge_customer", {"customer_id": "cus_1", "amount": 100}
        assert call([url], *charge)["data"] == api.default.body
        assert call([url, "--protocol-era", "modern"], *charge)["replayed"] is True
        assert call([url], *CANCEL)["error"]["code"] == "approval_required"
    assert [request.method for request in api.requests] == ["POST", "GET"]  # a lookup


async def test_two_identical_calls_make_one_gitea_issue(tmp_path):
    with Gitea() as gitea:
        real_package("gitea", gitea.spec_url, tmp_path)
        environment = {"PYTHONPATH": str(tmp_path), "GITEA_TOKEN": gitea.token}
        flags = "--base-url", gitea.url, "--ledger", str(tmp_path / "ledger.db")
        server = stdio_server(environment, *flags, package="gitea_tools")
        repo = gitea.new_repo()
        issue = {"owner": gitea.owner, "repo": repo, "title": "The door sticks"}
        async with Client(server, elicitation_callback=Person(YES)) as client:
            replies = [await client.call_tool("create_issue", issue) for _ in range(2)]
        assert list(map(outcome, replies)) == ["ok", "replayed"]
        assert [each["title"] for each in gitea.issues(repo)] == ["The door sticks"]
