"""MCP as it is deployed: several workers, a proxy, and an issuer that may be down."""

import contextlib
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import anyio
import httpx2
import jwt
import pytest
from mcp import MCPError
from starlette.requests import Request
from starlette.responses import Response

from tests.integrations.mcp_support import YES, Person, connect, http_server, outcome
from tests.integrations.support import adapter
from tests.integrations.users import (
    AUDIENCE,
    ISSUER,
    KEY,
    bearer,
    hosted,
    signed_in,
    token,
)
from tests.support.api import Reply
from tests.support.packages import generate_package, obj, one_operation, write_tool
from tests.support.pgbouncer import pooled
from tests.support.postgres import Postgres
from toolcharter_runtime.integrations.mcp import http, keys, tokens

pytestmark = pytest.mark.anyio
PUBLIC = jwt.algorithms.RSAAlgorithm.to_jwk(KEY.public_key(), as_dict=True)
HELLO = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-11-25",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    },
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("workers")


@pytest.fixture(scope="module")
def payments(folder):
    spec = one_operation("POST /payments", body=obj(order="string"))
    return generate_package(
        folder, spec, {"pay": write_tool()}, integrations=["mcp", "postgres"]
    )


def round_robin(urls, calls):
    """A proxy that notes which worker got each `tools/call`."""
    turns = itertools.cycle(urls)

    async def proxy(scope, receive, send):
        request, url = Request(scope, receive), next(turns)
        body = await request.body()
        if b'"tools/call"' in body:
            calls.append(url)
        async with httpx2.AsyncClient(trust_env=False, timeout=60) as client:
            reply = await client.request(
                request.method, url, headers=request.headers.raw, content=body
            )
        kind = reply.headers.get("content-type")
        await Response(reply.content, reply.status_code, None, kind)(
            scope, receive, send
        )

    return proxy


async def status_of(url, headers):
    async with httpx2.AsyncClient(trust_env=False, timeout=60) as client:
        accept = {"Accept": "application/json, text/event-stream"}
        return (
            await client.post(url, json=HELLO, headers=accept | headers)
        ).status_code


async def test_a_yes_that_reaches_another_worker_sends_once(payments, folder, api):
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(Postgres())
        ledger = stack.enter_context(pooled(server.new_database()))
        environment = {"PYTHONPATH": str(folder / "out"), "DEMO_TOOLS_LEDGER": ledger}

        def start(_):
            worker = http_server(
                environment, "--base-url", api.url, package="demo_tools"
            )
            return stack.enter_context(worker)

        with ThreadPoolExecutor(2) as pool:
            workers = list(pool.map(start, "ab"))
        calls, person = [], Person(YES)
        async with (
            hosted(round_robin(workers, calls)) as url,
            signed_in(url, "auto", {}, person) as client,
        ):
            replies = [await client.call_tool("pay", {"order": "o1"}) for _ in "123"]
        assert [outcome(each) for each in replies] == ["ok", "replayed", "replayed"]
        assert calls[0] != calls[1]
        assert (len(person.prompts), len(api.requests)) == (1, 1)
        with payments.Tools(base_url=api.url, ledger=ledger) as tools:
            assert tools.operator.problems() == []
            assert len(tools.operator.trace(about="o1", outcome="ok")) == 1


async def test_a_state_counts_only_on_its_ledger_and_where_users_may_answer(
    payments, api, tmp_path
):
    async def call(ledger, state=None, **options):
        async with (
            payments.AsyncTools(base_url=api.url, ledger=tmp_path / ledger) as tools,
            connect(tools, Person(), **options) as client,
        ):
            try:
                return await client.session.call_tool(
                    "pay",
                    {"order": "o1"},
                    request_state=state,
                    input_responses=state and {"approval": YES},
                    allow_input_required=True,
                )
            except MCPError as error:
                return error

    state = (await call("one")).request_state
    assert "requestState" in str(await call("other", state))
    assert (
        outcome(await call("one", state, defer_approvals=True)) == "approval_required"
    )
    assert outcome(await call("one", state)) == "ok"


async def test_a_view_for_application_answers_any_host_but_no_web_page(payments, api):
    async with payments.AsyncTools(base_url=api.url) as tools:
        server = adapter(tools, "mcp").create_server(tools, view_for=lambda _: None)
        async with hosted(server.streamable_http_app()) as url:
            assert await status_of(url, {"Host": "tools.test"}) == 200
            page = {"Host": "page.test", "Origin": "http://page.test"}
            assert await status_of(url, page) == 403


async def test_an_outage_of_the_issuer_calls_no_token_bad(payments, api, monkeypatch):
    for name in ("RETRY_AFTER", "_FRESH", "_COOLDOWN"):
        monkeypatch.setattr(keys, name, 0)
    for name in ("_FETCH_SECONDS", "_BRIEF_WAIT"):
        monkeypatch.setattr(keys, name, 60)
    async with payments.AsyncTools(base_url=api.url) as tools:
        callers = tokens.JwtCallers(
            tools, keys.PublishedKeys(api.url), ISSUER, AUDIENCE, "sub", {}
        )
        settings = http.AuthSettings(
            issuer_url=ISSUER,
            resource_server_url=AUDIENCE,
            validate_token_resource=False,
        )
        server = adapter(tools, "mcp").create_server(tools, view_for=callers.view_for)
        admission = http.SignIn(settings, callers)
        app = http.http_app(server, hosts=[], origins=[], admission=admission)
        async with hosted(app) as url:

            async def statuses():
                return [
                    await status_of(url, bearer(token("ana", kid=kid)))
                    for kid in ("k1", "k2")
                ]

            api.default = Reply(status=500)
            assert await statuses() == [503, 503]
            api.default = Reply({"keys": [PUBLIC | {"kid": "k1"}]})
            assert await statuses() == [200, 401]
            api.default = Reply({"message": "Back soon"})
            assert await statuses() == [200, 503]
            monkeypatch.setattr(keys, "_BRIEF_WAIT", 0.1)
            asked, released = threading.Event(), threading.Event()
            fetches = len(api.requests)
            rotated = Reply({"keys": [PUBLIC | {"kid": "k2"}]})
            api.default = lambda _: (asked.set(), released.wait(30), rotated)[-1]
            try:
                assert await statuses() == await statuses() == [200, 503]
                assert await anyio.to_thread.run_sync(asked.wait, 30)
                assert len(api.requests) == fetches + 1
            finally:
                released.set()
            with anyio.fail_after(30):
                while await statuses() != [401, 200]:
                    await anyio.sleep(0.02)
