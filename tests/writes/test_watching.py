"""Metrics, and the event for a limit."""

import queue

import pytest
from opentelemetry import metrics
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader

from tests.support.api import HANG_UP, Reply
from tests.support.packages import read_tool, write_tool
from tests.writes.bank import bank_package, both_clients, code, free, sqlite_only

TOTAL = {"total": "args.amount", "per": "1d"}
SHARED = TOTAL | {"name": "payouts", "maximum": 200, "by": "everyone", "unit": "cents"}
TOOLS = {
    "find": read_tool(operation="find", limit={"calls": 2, "per": "1h"}),
    "pay": free(limit=[SHARED]),
    "refund": free(
        operation="refund", limit=[SHARED, TOTAL | {"maximum": 40, "then": "ask"}]
    ),
    "close_order": write_tool(limit={"calls": 5, "per": "1h"}),
}


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    return bank_package(tmp_path_factory.mktemp("watching"), TOOLS)


@pytest.fixture
def collect(monkeypatch):
    """Gives each metric's points, by the values of their attributes."""
    monkeypatch.setattr("toolcharter_runtime.metrics._LEDGER_WAIT", 30)
    reader = InMemoryMetricReader()
    provider = MeterProvider([reader], shutdown_on_exit=False)
    monkeypatch.setattr(metrics, "get_meter_provider", lambda: provider)
    return lambda: {
        metric.name.removeprefix("toolcharter."): {
            " ".join(point.attributes.values()).removeprefix("demo_tools").strip(): (
                point.count if hasattr(point, "count") else point.value
            )
            for point in metric.data.data_points
        }
        for scope in reader.get_metrics_data().resource_metrics[0].scope_metrics
        for metric in scope.metrics
    }


def test_metrics_count_calls_here_and_read_the_rest_from_the_ledger(
    package, connect, collect, api, ledger
):
    connect(package)
    assert collect()["approvals.waiting"] == {"": 0}
    tools = connect(package, principal="ana")
    for _ in "12":
        tools.pay(order="o1", amount=20)
    tools.call("made_up")
    tools.close_order(order="o1")
    api.queue(HANG_UP)
    lost = code(tools.refund(order="o1", amount=30))
    found = collect()
    assert (
        found["calls"]
        == found["call.duration"]
        == {
            "pay ok": 1,
            "pay replayed": 1,
            "(unknown) unknown_tool": 1,
            "close_order approval_required": 1,
            f"refund {lost}": 1,
        }
    )
    assert found["approvals.waiting"] == found["writes.unknown"] == {"": 1}
    assert found["budget.used"] == {
        "find#1 find 1h": 0,
        "payouts 24h": 0.25,
        "refund#2 refund 24h": 0.75,
        "close_order#1 close_order 1h": 0,
    }
    ledger.sql("UPDATE toolcharter_schema SET version = 99")
    assert collect().keys() == {"calls", "call.duration"}
    ledger.sql("UPDATE toolcharter_schema SET version = 1")


@sqlite_only
def test_a_request_that_was_replaced_does_not_wait(tmp_path, connect, collect, api):
    lookups = {"found": {"operation": "find", "with": {"order": "args.order"}}}
    tool = write_tool(lookups=lookups, approval={"summary": "Pay {found.name}."})
    tools = connect(bank_package(tmp_path, {"pay": tool}))
    for order, name in ("1a", "1b", "2b"):
        api.default = Reply({"name": name})
        assert code(tools.pay(order=order)) == "approval_required"
    assert collect()["approvals.waiting"] == {"": 2}


@sqlite_only
@both_clients
def test_a_limit_tells_once_that_it_is_reached(package, connect):
    heard = queue.Queue()
    tools = connect(package, on_event=heard.put)
    assert [code(tools.find()) for _ in "1234"].count("limit_exceeded") == 2
    tools.refund(order="o1", amount=40)
    assert code(tools.refund(order="o2", amount=1)) == "approval_required"
    for name in ("ana", "bia"):
        refused = tools.view(principal=name).pay(order="o3", amount=170)
        assert code(refused) == "limit_exceeded"
    tools.close()
    events = [each for each in heard.queue if each["type"] == "limit.reached"]
    assert [each["tool"] for each in events] == ["find", "refund", "pay"]
    assert events[2]["text"].startswith("Limit reached (payouts: 200 cents per 24h)")
