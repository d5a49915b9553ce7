"""Each call has one `execute_tool` span, which carries the call's id."""

import pydantic_ai
import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from tests.integrations.frameworks import FRAMEWORKS, LangGraph, PydanticAI
from tests.integrations.mcp_support import REVISIONS, YES, Person, connect
from tests.integrations.support import CANCEL
from tests.integrations.test_providers import sdk_call

pytestmark = pytest.mark.anyio

GET = "get_order", {"order_id": "ord_1001"}
CALL_ID = "gen_ai.tool.call.id"


@pytest.fixture
def spans(monkeypatch):
    """Gives the attributes of each `execute_tool` span so far."""
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "_TRACER_PROVIDER", provider)
    # The SDK's tracer keeps the first provider that it meets.
    monkeypatch.setattr("mcp.shared._otel._tracer", provider.get_tracer("mcp"))
    return lambda: [
        span.attributes
        for span in exporter.get_finished_spans()
        if span.attributes.get("gen_ai.operation.name") == "execute_tool"
    ]


@pytest.mark.parametrize(
    "provider", ["anthropic", "openai", "openai-responses", "gemini"]
)
def test_respond(provider, tools, spans):
    tools.respond(provider, sdk_call(provider, *GET))
    assert [span[CALL_ID] for span in spans()] == ["id1"]


@pytest.mark.parametrize("framework", FRAMEWORKS)
async def test_parallel_calls_in_a_framework(framework, either_tools, spans):
    await framework(either_tools, [[GET, ("list_orders", {})]]).start()
    found = sorted((span[CALL_ID], span["gen_ai.tool.name"]) for span in spans())
    assert found == [("c0", "get_order"), ("c1", "list_orders")]


async def test_a_blocking_graph(tools, spans):
    await LangGraph(tools, [[GET]], blocking=True).start()
    assert [span[CALL_ID] for span in spans()] == ["c0"]


async def test_a_frameworks_own_span_is_used(either_tools, spans):
    pydantic_ai.Agent.instrument_all()
    try:
        await PydanticAI(
            {"shop_": either_tools}, [[("shop_" + GET[0], GET[1])]]
        ).start()
    finally:
        pydantic_ai.Agent.instrument_all(False)
    (span,) = spans()
    assert (span[CALL_ID], span["toolcharter.outcome"]) == ("c0", "ok")
    assert span["gen_ai.tool.name"] == "shop_get_order"


def test_the_span_of_a_hosts_own_tool_is_left_alone(tools, spans):
    own = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "get_order"}
    with trace.get_tracer("host").start_as_current_span("outer", attributes=own):
        tools.call(*GET)
    inner, outer = spans()
    assert (inner["toolcharter.outcome"], dict(outer)) == ("ok", own)


@pytest.mark.parametrize("mode", REVISIONS.values())
async def test_mcp_has_one_for_each_request(mode, either_tools, spans):
    async with connect(either_tools, Person(YES), mode) as client:
        await client.call_tool(*GET)
        await client.call_tool(*CANCEL)
    served = [span for span in spans() if "toolcharter.outcome" in span]
    asked = [] if mode == "legacy" else ["approval_required"]  # a request of its own
    assert [span["toolcharter.outcome"] for span in served] == ["ok", *asked, "ok"]
    assert served == spans()
    assert all(span[CALL_ID] == span["jsonrpc.request.id"] for span in served)
    assert "error.type" not in served[-1]
