import pytest

from tests.apis.two_apis import SECRETS, overlay, package_from
from tests.support.api import Api, Reply

MINE = {"id": "r1", "owner": "me", "note": "Paid."}


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def desk(tmp_path_factory):
    content = overlay(
        integrations=[
            "mcp",
            "testing",
            "console",
            "openai-agents",
            "pydantic-ai",
            "langchain",
        ]
    )
    return package_from(tmp_path_factory.mktemp("desk"), content)


@pytest.fixture
def servers():
    with Api() as billing, Api() as tracker:
        billing.default = tracker.default = Reply(MINE)
        yield {"billing": billing, "tracker": tracker}


@pytest.fixture
def billing(servers):
    return servers["billing"]


@pytest.fixture
def tracker(servers):
    return servers["tracker"]


@pytest.fixture
def apis(servers):
    return {
        n: {"base_url": each.url, "auth": SECRETS[n]} for n, each in servers.items()
    }


@pytest.fixture
def tools(desk, apis):
    with desk.Tools(apis=apis) as client:
        yield client
