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


def test_the_server_answers_as_its_spec_says(shop):
    spec = OpenAPI.from_file_path(str(ROOT / "specs" / "shop.openapi.yaml"))
    requests = {
        "GET /orders": None,
        "GET /orders/ord_1003": None,
        "POST /orders/ord_1001/exchange-quotes": {"sku": "TEE-M", "new_sku": "TEE-L"},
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
