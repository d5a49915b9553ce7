"""A prefix renames a tool wherever a model reads its name, and nothing else."""

import json

import pytest

from tests.integrations.frameworks import FRAMEWORKS
from tests.integrations.test_providers import DEFINITION_TYPES, sdk_call
from tests.support.api import Reply
from tests.support.packages import (
    generate_package,
    obj,
    one_operation,
    read_tool,
    write_tool,
)

NAMING = [
    "Ids come from list_orders.",
    "Call search first.",
    "See `search`, or the search tool.",
]
NOT_NAMING = [
    "A search that finds nothing is a refund of time.",
    "Use search terms from the ticket.",
    'Not /list_orders, list_orders_v2, a.list_orders or "list_orders".',
]


@pytest.fixture(scope="module")
def named(tmp_path_factory):
    body = obj(order_state="string", id="string")
    tools = {
        "search": read_tool(),
        "list_orders": read_tool(),
        "order_state": read_tool(),
        "charge": write_tool(
            approval="never",
            limit={"calls": 99, "per": "1h"},
            reversible={"by": "refund"},
        ),
        "refund": write_tool(
            does=" ".join(NAMING + NOT_NAMING) + " Give order_state as it stands.",
            not_for=[{"text": "Finding a charge", "use": "search"}],
            approval="never",
            limit={"calls": 99, "per": "1h"},
            inputs={"order_state": None, "id": {"description": "From list_orders."}},
            errors={404: {"code": "gone", "hint": "Check the id", "use": "search"}},
            idempotency={"check": "order_state"},
        ),
    }
    folder = tmp_path_factory.mktemp("named")
    return generate_package(folder, one_operation("POST /things", body=body), tools)


@pytest.fixture
def client(named, api):
    with named.Tools(base_url=api.url) as tools:
        yield tools


def respond(client, name, arguments=None):
    call = {"id": "1", "name": name, "input": arguments or {}}
    return json.loads(client.respond("anthropic", call, prefix="shop_")["content"])


def test_only_mentions_of_a_tool_are_renamed(client):
    definitions = client.view(only=["charge", "refund", "list_orders", "order_state"])
    *_, charge, refund = definitions.definitions("anthropic", prefix="shop_")
    assert "reversible with shop_refund" in charge["description"]
    for sentence in (
        "Ids come from shop_list_orders.",
        "Call shop_search first.",
        "See `shop_search`, or the shop_search tool.",
        "Finding a charge (use shop_search)",
        "Give order_state as it stands.",  # an argument, though a tool has its name
        *NOT_NAMING,
    ):
        assert sentence in refund["description"]
    fields = refund["input_schema"]["properties"]
    assert fields["id"]["description"] == "From shop_list_orders."
    assert "order_state" in fields


@pytest.mark.parametrize("provider", DEFINITION_TYPES)
def test_a_prefixed_name_is_offered_and_answered(provider, client, named, api):
    before = named.definitions(provider)
    offered = client.definitions(provider, prefix="shop_")
    assert offered == named.definitions(provider, prefix="shop_")
    assert offered[0].get("function", offered[0])["name"] == "shop_search"
    assert named.definitions(provider) == before
    call = sdk_call(provider, "shop_search", {})
    message = client.respond(provider, call, prefix="shop_")
    assert (len(api.requests), client.operator.trace()[0]["tool"]) == (1, "search")
    if provider == "gemini":
        assert message["function_response"]["name"] == "shop_search"


def test_hints_name_the_tools_that_the_model_has(client, api):
    api.queue(Reply({"message": "Call list_orders."}, 404), Reply(status=500))
    gone = respond(client, "shop_refund", {"id": "1"})["error"]
    assert gone["hint"].endswith("Use shop_search.")
    assert "Call list_orders." in gone["message"]  # the API's own words
    unknown = respond(client, "shop_refund", {"id": "2"})["error"]
    assert "Use shop_order_state to see" in unknown["hint"]
    api.default = Reply({"text": "list_orders"})
    assert respond(client, "shop_search")["data"] == {"text": "list_orders"}


@pytest.mark.parametrize("name", ["search", "shop_serch", "shop_shop_search"])
def test_a_name_that_was_not_offered_runs_nothing(name, client, api):
    error = respond(client, name)["error"]
    assert (error["code"], api.requests) == ("unknown_tool", [])
    assert repr(name) in error["message"]
    listed = "shop_search, shop_list_orders, shop_order_state, shop_charge, shop_refund"
    assert listed in error["hint"]
    assert " search" not in error["hint"]


def test_a_prefix_that_providers_refuse_raises(named):
    for prefix in ("shop.", "9", "x" * 60):
        with pytest.raises(named.ConfigurationError, match="providers refuse"):
            named.definitions("openai", prefix=prefix)


@pytest.mark.anyio
@pytest.mark.parametrize("framework", FRAMEWORKS)
async def test_an_adapters_hints_have_its_prefix(framework, tools):
    run = framework({"shop_": tools}, [[("shop_get_order", {"order_id": "ord_9"})]])
    await run.start()
    assert "shop_list_orders" in run.result(0)["error"]["hint"]
