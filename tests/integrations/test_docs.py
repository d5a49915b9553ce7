"""Every example in docs/integrations.md, as it is written there."""

import asyncio
import importlib
import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import anthropic
import pytest
from mcp import Client, StdioServerParameters

from tests.integrations import frameworks
from tests.integrations.support import CANCEL
from tests.support.api import Reply
from tests.support.packages import ROOT, one_operation, read_tool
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
        if name.partition(".")[0] in ("shop_tools", "gitea_tools"):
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


def test_mcp_in_memory(run):
    assert run("MCP") == "paid"


def test_mcp_client_configuration(shop_environment):
    entry = json.loads(EXAMPLES["MCP", "json"])["mcpServers"]["shop"]
    entry |= {"command": sys.executable, "env": shop_environment | entry["env"]}

    async def get_order():
        async with Client(StdioServerParameters(**entry)) as client:
            return await client.call_tool("get_order", {"order_id": "ord_1001"})

    assert asyncio.run(get_order()).structured_content["data"]["status"] == "paid"


def test_several_packages(run, generate, monkeypatch):
    tools = dict.fromkeys(["create_issue", "get_issue"], read_tool())
    settings = {"package": "gitea_tools", "integrations": ["openai-agents"]}
    gitea = generate(one_operation(), tools, **settings)
    monkeypatch.syspath_prepend(f"{gitea.__path__[0]}/..")
    printed = run("Subsets and several packages")
    assert printed == "get_order list_orders gitea_create_issue"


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
    for name in [library, *sys.modules]:
        if name.partition(".")[0] == library:
            monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(ImportError) as raised:
        importlib.import_module(f"shop_tools.integrations.{module}")
    command = str(raised.value).partition("Run: ")[2].replace(" --upgrade", "")
    assert f"| `{command}` |" in PAGE


def test_only_listed_integrations_are_in_a_package(tmp_path):
    shop_package(tmp_path, integrations=["pydantic-ai"])
    names = {path.stem for path in tmp_path.glob("**/integrations/*.py")}
    assert names == {"__init__", "bridge", "pydantic_ai"}
