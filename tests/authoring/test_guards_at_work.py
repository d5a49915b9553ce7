"""What the overlay says of a lookup or an input is what the API receives."""

import base64

import pytest

from tests.authoring.overlays import save
from tests.authoring.refunds import edited, lookup, rule, spec
from tests.support.api import Reply
from tests.support.packages import import_package, toolcharter

EDITS = {
    "/language": "pt",
    "/headers": {"X-Version": 2},
    "/defaults/inputs/shop": {"context": "shop"},
    "headers": {"X-Reason": "agent"},
    "lookups/past": lookup(
        "listRefunds",
        {"order_id": "order.id"},
        all_pages=True,
        paging={"argument": "page", "kind": "page", "first": 1},
    ),
    "rules/too_many": rule("size(past) < 3", "Já há {size(past)} reembolsos."),
    "extra_inputs/why": {},
    "inputs/note": {"value": "args.?why", "encode": "base64"},
}
ORDER = {
    "id": "o1",
    "status": "delivered",
    "total": 900,
    "refunded": 0,
    "currency": "brl",
    "customer": {"id": "c1", "name": "Ana"},
}


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guards")
    assert toolcharter("generate", save(folder, edited(EDITS), spec())).exit_code == 0
    return import_package(folder / "shop_tools")


def refund(package, api, earlier, **arguments):
    pages = [{"data": [{}], "has_more": left > 1} for left in range(earlier, 0, -1)]
    api.queue(*map(Reply, ({"amount": 500}, ORDER, *pages, {"id": "r1"})))
    context = {"shop": "s1", "customer_id": "c1"}
    with package.Tools(base_url=api.url, context=context) as tools:
        tools.quote_refund(order_id="o1")
        return tools.call(
            "refund_order", {"order_id": "o1", "amount": "500"} | arguments
        )


@pytest.mark.parametrize("extra", [{}, {"why": "atraso"}])
def test_each_request_carries_what_the_overlay_says(package, api, extra):
    result = refund(package, api, 2, **extra)
    assert result == {"ok": True, "data": {"id": "r1", "left": 400}}
    _, order, first, second, write = api.requests
    assert [each.query for each in (order, first, second)] == [
        [("shop", "s1")],
        [],
        [("page", "2")],
    ]
    assert {each.headers["X-Version"] for each in api.requests} == {"2"}
    assert [each for each in api.requests if "X-Reason" in each.headers] == [write]
    notes = {"note": base64.b64encode(b"atraso").decode()} if extra else {}
    assert write.json == {"amount": 500, "currency": "brl"} | notes


def test_a_rule_judges_every_page(package, api):
    error = refund(package, api, 3)["error"]
    assert (error["code"], error["message"]) == ("too_many", "Já há 3 reembolsos.")
    assert {each.method for each in api.requests} == {"GET"}
