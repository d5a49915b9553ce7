"""Every example in docs/integrations.md, as it is written there."""

import asyncio
import importlib
import json
import re
import shlex
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import anthropic
import pytest
from mcp import Client, MCPError, StdioServerParameters

from tests.integrations import frameworks, users
from tests.integrations.mcp_support import http_server, outcome
from tests.integrations.support import CANCEL
from tests.support.api import Reply
from tests.support.packages import ROOT
from tests.support.shop import shop_package

PAGE = (ROOT / "docs" / "integrations.md").read_text("utf-8")
EXAMPLES = {
    (section.partition("\n")[0], language): code
    for section in PAGE.split("\n## ")
    for language, code in re.findall(r"```(\w+)\n(.*?)```", section, re.DOTALL)
}
MODELS = {
    "OpenAI Agents SDK": frameworks.agents_model,
    "Pydantic AI": frameworks.pydantic_model,
    "LangChain and LangGraph": frameworks.langchain_model,
}


@pytest.fixture
def run(shop_environment, monkeypatch, tmp_path, capsys):
    """Runs a section's example with the given names, and returns what it printed."""
    for name, value in shop_environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.syspath_prepend(shop_environment["PYTHONPATH"])
    monkeypatch.chdir(tmp_path)

    def run_example(section, **names):
        # In a thread, since `run_sync` leaves its event loop on the one that calls it.
        with ThreadPoolExecutor(1) as pool:
            pool.submit(exec, EXAMPLES[section, "python"], names).result()
        return capsys.readouterr().out.strip()

    yield run_example
    for name in list(sys.modules):
        if name.partition(".")[0] == "shop_tools":
            del sys.modules[name]


def test_no_example_is_left_out():
    assert PAGE.count("```") == 2 * len(EXAMPLES) == 2 * 7


@pytest.mark.parametrize("section", MODELS)
@pytest.mark.parametrize("yes", [True, False])
def test_framework(section, yes, run, shop):
    asked = []

    def confirm(request):
        asked.append(request)
        return yes

    assert run(section, model=MODELS[section]([[CANCEL]]), confirm=confirm) == "Done."
    assert (len(asked), len(shop.effects)) == (1, yes)


def test_own_loop(run, api, shop):
    name, arguments = CANCEL
    call = {"type": "tool_use", "id": "t1", "name": name, "input": arguments}
    text = {"type": "text", "text": "Done."}
    api.queue(Reply({"content": [call]}), Reply({"content": [text]}))
    client = anthropic.Anthropic(base_url=api.url, api_key="none")
    printed = run("Your own loop", anthropic_client=client, model="m", confirm=bool)
    (result,) = api.requests[1].json["messages"][-1]["content"]
    assert (printed, result["tool_use_id"], len(shop.effects)) == ("Done.", "t1", 1)


def test_mcp_client_configuration(shop_environment, tmp_path):
    entry = json.loads(EXAMPLES["MCP", "json"])["mcpServers"]["shop"]
    entry |= {"command": sys.executable, "env": shop_environment | entry["env"]}
    entry["args"][entry["args"].index("--ledger") + 1] = str(tmp_path / "named.db")

    async def get_order():
        async with Client(StdioServerParameters(**entry)) as client:
            return await client.call_tool("get_order", {"order_id": "ord_1001"})

    assert asyncio.run(get_order()).structured_content["data"]["status"] == "paid"
    assert (tmp_path / "named.db").exists()


@pytest.mark.anyio
async def test_many_users_from_the_command_line(shop_environment, tmp_path):
    (tmp_path / "issuer.pem").write_bytes(users.pem(users.KEY))
    words = shlex.split(EXAMPLES["MCP for many users", "sh"].replace("\\\n", ""))
    flags = [str(tmp_path / w) if w == "issuer.pem" else w for w in words[4:]]
    issuer, audience = (w for w in flags[:5] if w.startswith("https:"))
    headers = users.bearer(users.token("cus_1", iss=issuer, aud=audience))
    with http_server(shop_environment, *flags) as url:
        proxied = headers | {"Host": "tools.example.com"}
        async with users.signed_in(url, "auto", proxied) as client:
            reply = await client.call_tool("get_order", {"order_id": "ord_1001"})
    assert outcome(reply) == "ok"


@pytest.mark.anyio
async def test_many_users_with_a_login_of_ones_own(run, shop):
    ana = SimpleNamespace(name="ana", customer_id="cus_1", shop_token=shop.token)
    names = {"find_user": {"Bearer hers": ana}.get}
    exec(EXAMPLES["MCP for many users", "python"], names)  # noqa: S102
    async with names["tools"], users.hosted(names["app"]) as url:
        async with users.signed_in(url, "auto", users.bearer("hers")) as client:
            reply = await client.call_tool("get_order", {"order_id": "ord_1001"})
        async with users.signed_in(url, "auto", users.bearer("other")) as client:
            with pytest.raises(MCPError, match="who is calling"):
                await client.call_tool("get_order", {"order_id": "ord_1001"})
    assert outcome(reply) == "ok"


@pytest.mark.parametrize(
    ("module", "library"),
    [
        ("mcp", "mcp"),
        ("openai_agents", "agents"),
        ("pydantic_ai", "pydantic_ai"),
        ("langchain", "langgraph"),
    ],
)
def test_a_missing_library_gives_the_documented_command(
    module, library, run, monkeypatch
):
    adapter = f"toolcharter_runtime.integrations.{module}"
    for name in [library, *sys.modules]:
        if name.startswith(adapter):  # another test may have imported it
            monkeypatch.delitem(sys.modules, name)
        if name.partition(".")[0] == library:
            monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(ImportError) as raised:
        importlib.import_module(f"shop_tools.integrations.{module}")
    command = str(raised.value).partition("Run: ")[2].replace(" --upgrade", "")
    assert f"| `{command}` |" in PAGE


def test_only_listed_integrations_are_in_a_package(tmp_path):
    shop_package(tmp_path, integrations=["pydantic-ai"], runtime="copied")
    names = {path.stem for path in tmp_path.glob("**/integrations/*.py")}
    assert names == {"__init__", "bridge", "pydantic_ai"}
