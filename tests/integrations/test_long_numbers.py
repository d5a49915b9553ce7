"""A number with more digits than a double holds is refused on every way in."""

import json
import subprocess
import sys

import httpx2
import pytest

from tests.integrations.mcp_support import http_server
from tests.support.packages import generate_package, obj, one_operation, read_tool

LONG, SHORT = "50.000000000000000001", "50.10"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("numbers")


@pytest.fixture(scope="module")
def prices(folder):
    spec = one_operation("POST /prices", body=obj(amount="number"))
    return generate_package(folder, spec, {"price": read_tool(level="prepare")})


@pytest.fixture
def environment(prices, folder, api, tmp_path):
    return {
        "PYTHONPATH": str(folder / "out"),
        "DEMO_TOOLS_BASE_URL": api.url,
        "DEMO_TOOLS_LEDGER": str(tmp_path / "ledger.db"),
    }


def messages():
    client = {"name": "test", "version": "1"}
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
    call = {"name": "price", "arguments": {"amount": "?"}}
    bodies = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        *({"id": n, "method": "tools/call", "params": call} for n in (2, 3)),
    ]
    texts = [json.dumps({"jsonrpc": "2.0", **body}) for body in bodies]
    return [*texts[:2], texts[2].replace('"?"', LONG), texts[3].replace('"?"', SHORT)]


def test_as_json_text_and_as_text_to_repair(prices, api):
    tools = prices.Tools(base_url=api.url)
    refused = tools.call("price", f'{{"amount": {LONG}}}')["error"]
    assert "more digits" in refused["message"]
    assert not tools.call("price", {"amount": LONG})["ok"]
    for kept in (SHORT, "12345678901234567890123", "0.30000000000000004"):
        assert tools.call("price", f'{{"amount": {kept}}}')["ok"]
        assert api.requests.pop().json == {"amount": json.loads(kept)}
    assert not api.requests


def test_over_mcp_on_standard_input(environment, api):
    command = [sys.executable, "-m", "demo_tools", "mcp"]
    lines = "\n".join([*messages(), ""])
    output = subprocess.check_output(command, env=environment, input=lines, text=True)
    assert "more digits" in output
    assert [request.json for request in api.requests] == [{"amount": 50.1}]


def test_over_mcp_on_http(environment, api):
    headers = {
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
    }
    with (
        http_server(environment, package="demo_tools") as url,
        httpx2.Client(trust_env=False, headers=headers) as http,
    ):
        texts = []
        for message in messages():
            reply = http.post(url, content=message)
            texts.append(reply.text)
            if session := reply.headers.get("mcp-session-id"):
                http.headers["mcp-session-id"] = session
    assert "more digits" in texts[2]
    assert [request.json for request in api.requests] == [{"amount": 50.1}]
