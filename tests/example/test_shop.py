"""The shop's overlay, server and demo agree with its spec and with one another."""

import os
import re
import subprocess
import sys

import httpx2
import pytest
from openapi_core import OpenAPI
from openapi_core.testing import MockRequest, MockResponse

from tests.support.packages import ROOT, toolcharter
from tests.support.shop import Shop, shop_package


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("shop")


@pytest.fixture(scope="module")
def package(folder):
    return shop_package(folder)


@pytest.fixture
def shop():
    with Shop() as server:
        yield server


@pytest.fixture
def tools(package, shop):
    with package.Tools(base_url=shop.url, auth=shop.token) as client:
        yield client.view(approver=lambda request: True)


def test_the_overlay_draws_no_warning(tmp_path):
    overlay = ROOT / "specs" / "shop.overlay.yaml"
    result = toolcharter("generate", overlay, "--out", tmp_path, "--strict")
    assert result.exit_code == 0, result.output


def test_the_demo_tells_its_story(package, folder):
    done = subprocess.run(
        [sys.executable, "-m", "specs.demo"],
        cwd=ROOT,
        env=os.environ | {"PYTHONPATH": str(folder)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    steps = re.split(r"\n\d\. ", done.stdout)[1:]
    signs = ["paid", "invalid_arguments", "3900", "approval_required", "succeeded"]
    for step, sign in zip(steps, [*signs, "replayed"], strict=True):
        assert sign in step.partition("->")[2]
    assert "over_paid" in steps[1]
    assert done.stdout.endswith("Charges that the shop took: 1\n")


def test_pages_of_orders_follow_one_another(tools):
    first = tools.list_orders(limit=3)
    last = tools.list_orders(limit=3, **first["next_page"])
    orders = first["data"]["orders"] + last["data"]["orders"]
    assert [order["id"] for order in orders] == [f"ord_100{n}" for n in (4, 3, 2, 1)]
    assert "next_page" not in last


def test_a_cancelled_order_is_refunded_once(tools, shop):
    cancelled = tools.cancel_order(order_id="ord_1001", reason="customer_request")
    reworded = tools.cancel_order(order_id="ord_1001", reason="duplicate")
    order = tools.get_order(order_id="ord_1001")["data"]
    assert (order["status"], order["total"]) == (
        "cancelled",
        cancelled["data"]["refunded"],
    )
    assert reworded["error"]["code"] == "idempotency_conflict"
    assert len(shop.effects) == 1


def test_the_shops_refusals_carry_the_overlays_codes(tools, shop):
    results = [
        tools.get_order(order_id="ord_404"),
        tools.simulate_exchange(order_id="ord_1001", sku="HAT", new_sku="SOCKS"),
        tools.cancel_order(order_id="ord_1002", reason="duplicate"),
        tools.charge_customer(customer_id="cus_3", amount=100),
        tools.send_message(customer_id="cus_404", text="Hello"),
    ]
    assert [result["error"]["code"] for result in results] == [
        "order_not_found",
        "cannot_exchange",
        "not_cancellable",
        "payment_declined",
        "customer_not_found",
    ]
    assert shop.effects == []


def code(result):
    return "ok" if result["ok"] else result["error"]["code"]


def test_a_refund_is_quoted_bounded_and_made_once(tools, shop):
    own = tools.view(context={"customer_id": "cus_1"})
    order = {"order_id": "ord_1001"}
    assert code(own.refund_order(**order, amount=1800)) == "prepare_required"
    assert own.quote_refund(**order, sku="SOCKS")["data"] == {"amount": 1800}
    assert code(own.refund_order(**order, amount=4301)) == "over_paid"
    assert code(own.refund_order(**order, amount=1801)) == "not_as_quoted"
    assert own.refund_order(**order, amount=1800)["data"]["left"] == 2500
    assert own.refund_order(**order, amount=1800)["replayed"]
    assert own.quote_refund(**order)["data"] == {"amount": 2500}
    assert shop.effects == [{"refunded": "ord_1001", "amount": 1800}]


def test_no_tool_reaches_another_customer(package, tools, shop):
    theirs = {"order_id": "ord_1004"}
    hold = tools.hold_order(**theirs, reason="address_check")["data"]["id"]
    calls = {
        "get_order": theirs,
        "list_orders": {},
        "simulate_exchange": theirs | {"sku": "SOCKS", "new_sku": "TEE-M"},
        "cancel_order": theirs | {"reason": "duplicate"},
        "charge_customer": {"customer_id": "cus_2", "amount": 1},
        "send_message": {"customer_id": "cus_2", "text": "Hello"},
        "quote_refund": theirs,
        "refund_order": theirs | {"amount": 900},
        "hold_order": theirs | {"reason": "customer_request"},
        "release_hold": theirs | {"hold_id": hold},
    }
    assert set(calls) == {each["name"] for each in package.definitions("anthropic")}
    own = tools.view(context={"customer_id": "cus_1"})
    results = [own.call(name, arguments) for name, arguments in calls.items()]
    refusals = {"order_not_found", "other_customer", "prepare_required"}
    assert set(map(code, results)) == refusals
    assert "cus_2" not in str(results)
    assert len(shop.effects) == 1


def test_an_operator_undoes_a_hold(tools, shop):
    assert tools.hold_order(order_id="ord_1001", reason="address_check")["ok"]
    [held] = tools.operator.trace(tool="hold_order")
    assert tools.operator.undo(held["operation_id"], by="ana")["ok"]
    assert tools.get_order(order_id="ord_1001")["data"]["holds"] == []
    again = tools.hold_order(order_id="ord_1001", reason="address_check")
    assert (again.get("replayed", False), len(shop.effects)) == (False, 3)


def test_the_server_answers_as_its_spec_says(shop):
    spec = OpenAPI.from_file_path(str(ROOT / "specs" / "shop.openapi.yaml"))
    requests = {
        "GET /orders": None,
        "GET /orders/ord_1003": None,
        "POST /orders/ord_1001/exchange-quotes": {"sku": "TEE-M", "new_sku": "TEE-L"},
        "POST /orders/ord_1001/holds": {"reason": "fraud"},
        "DELETE /orders/ord_1001/holds/hold_1": None,
        "GET /orders/ord_1001/refund-quote": None,
        "POST /orders/ord_1001/refunds": {"amount": 5},
        "POST /orders/ord_1001/cancellation": {"reason": "fraud"},
        "POST /customers/cus_2/charges": {"amount": 5, "currency": "usd"},
        "POST /customers/cus_3/messages": {"channel": "sms", "text": "Hello"},
    }
    headers = {"Authorization": f"Bearer {shop.token}"}
    with httpx2.Client(base_url=shop.url, headers=headers, trust_env=False) as http:
        for route, body in requests.items():
            reply = http.request(*route.split(), json=body).raise_for_status()
            spec.validate_response(
                MockRequest("http://127.0.0.1:8000", *route.split()),
                MockResponse(reply.content, reply.status_code),
            )
