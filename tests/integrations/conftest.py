import contextlib

import pytest

from tests.integrations.support import AWKWARD
from tests.support.packages import (
    generate_package,
    obj,
    one_operation,
    read_tool,
    write_tool,
)
from tests.support.shop import Shop, shop_package


@pytest.fixture(autouse=True)
def no_telemetry(monkeypatch):
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setenv("LANGCHAIN_TRACING_V2", "false")


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def shop_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("shop")


@pytest.fixture(scope="session")
def package(shop_folder):
    everything = ["mcp", "openai-agents", "pydantic-ai", "langchain"]
    return shop_package(shop_folder, integrations=everything)


@pytest.fixture
def shop():
    with Shop() as server:
        yield server


@pytest.fixture
def shop_environment(shop, package, shop_folder, tmp_path):
    """What a program needs to find the package, the shop and this test's ledger."""
    return {
        "PYTHONPATH": str(shop_folder),
        "SHOP_TOKEN": shop.token,
        "SHOP_TOOLS_BASE_URL": shop.url,
        "SHOP_TOOLS_LEDGER": str(tmp_path / "ledger.db"),
    }


@pytest.fixture
def tools(package, shop, tmp_path):
    ledger = tmp_path / "ledger.db"
    with package.Tools(base_url=shop.url, auth=shop.token, ledger=ledger) as client:
        yield client


@pytest.fixture(params=["Tools", "AsyncTools"])
async def either_tools(request, package, shop, tmp_path):
    kind = getattr(package, request.param)
    client = kind(base_url=shop.url, auth=shop.token, ledger=tmp_path / "ledger.db")
    is_async = kind is package.AsyncTools
    async with contextlib.AsyncExitStack() as stack:
        if is_async:
            yield await stack.enter_async_context(client)
        else:
            yield stack.enter_context(client)


@pytest.fixture(scope="session")
def notes_package(tmp_path_factory):
    fields = dict.fromkeys([*AWKWARD, "account"], "string")
    tools = {
        "get_order": read_tool(inputs=dict.fromkeys(AWKWARD)),
        "add_note": write_tool(inputs={"title": None, "account": {"context": "who"}}),
        "set_title": write_tool(
            inputs={"title": None}, idempotency={"repeatable": True}
        ),
    }
    return generate_package(
        tmp_path_factory.mktemp("notes"),
        one_operation("POST /notes", body=obj(**fields)),
        tools,
        integrations=["openai-agents", "pydantic-ai", "langchain"],
    )


@pytest.fixture
def notes(notes_package, api, tmp_path):
    with notes_package.Tools(
        base_url=api.url, ledger=tmp_path / "ledger.db", context={"who": "ana"}
    ) as client:
        yield client
