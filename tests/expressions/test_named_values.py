"""`let`, `money()` and the `ordered-text` warning, from the overlay to the wire."""

import json

import pytest

from tests.support.api import Reply
from tests.support.packages import (
    obj,
    one_operation,
    toolcharter,
    write_overlay,
    write_tool,
)

ORDER = obj(
    total="number",
    refunded="number",
    cents="integer",
    currency="string",
    owed="string",
    day={"type": "string", "format": "date"},
    made={"type": "string", "format": "date-time"},
)
SPEC = one_operation("POST /refunds", body=obj(id="string", amount="number"))
SPEC["paths"] |= one_operation("GET /order", returns=ORDER, operationId="get")["paths"]
DEFAULTS = {
    "lookups": {"order": {"operation": "get"}},
    "let": {
        "fits": "args.amount <= left",
        "left": "order.total - order.refunded // what may be paid",
        "record": "args.id",
    },
}
OVER_PAID = {"require": "fits", "says": "{{At most}} {left} is left."}


def refund(**keys):
    return write_tool(approval="never", rules={"over_paid": OVER_PAID}) | keys


def check(folder, tool, *flags, **settings):
    overlay = write_overlay(
        folder, SPEC, {"refund": tool}, **{"defaults": DEFAULTS} | settings
    )
    return toolcharter("generate", overlay, *flags)


def test_a_value_serves_every_kind_of_expression(generate, api, tmp_path):
    budget = {"total": "left", "maximum": 60.4, "per": "1d", "by": "record"}
    tools = {
        "refund": refund(lock="record"),
        "rest": write_tool(
            let={"price": "money(order.cents, order.currency)"},
            inputs={"id": None, "amount": {"value": "left"}},
            approval={"summary": "Pay {left} of {price}"},
            limit=budget,
            output={"paid": {"value": "left"}},
        ),
        "plain": write_tool(approval={"unless": "record == 'a'"}),
    }
    order = {"total": 50.3, "refunded": 20.1, "cents": 5030, "currency": "usd"}
    api.answer = lambda request: Reply(order)
    asked = []
    client = generate(SPEC, tools, defaults=DEFAULTS).Tools(
        base_url=api.url, approver=lambda request: not asked.append(request["summary"])
    )
    error = client.refund(id="a", amount=30.21)["error"]
    assert error["message"] == "{At most} 30.2 is left."
    assert client.refund(id="a", amount=30.2)["ok"]
    assert client.rest(id="b")["data"] == {"paid": 30.2}
    assert asked == ["Pay 30.2 of 50.30 USD"]
    assert client.plain(id="a")["ok"]
    page = next(tmp_path.rglob("CONTRACTS.md")).read_text()
    assert "**Let** `record` be `args.id`" in page
    assert "cel.bind" not in page
    assert (
        "lookups" not in client.operator.trace()[-1]
    )  # No value of `plain` needs one.


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"let": {"left": "fits ? 1.0 : 2.0"}}, "uses itself"),
        ({"let": {"left": "order.totl"}}, "`let.left`: There is no field 'totl'"),
        ({"let": {"left": "1), (2"}}, "`let.left`: The expression has a syntax error"),
        ({"let": {"order": "1"}}, "has the name of a lookup"),
        ({"let": {"now": "1"}}, "would hide a built-in"),
        ({"let": {"a-b": "1"}}, "letters, digits and underscores"),
        (
            {"let": {"record": "response.id"}, "lock": "record"},
            "There is no 'response' yet",
        ),
        ({"approval": {"summary": "{order.totl} {ordr}"}}, "unknown name 'ordr'"),
        ({"lock": "left"}, "'order' has no value when this is worked out"),
        ({"lock": "recrod"}, "Did you mean 'record'?"),
        ({"lock": "money(1, 'usb')"}, "ISO 4217"),
        ({"lock": "money(args.id, 'usd')"}, "money(7500, 'usd')"),
    ],
)
def test_a_fault_is_reported_once_where_it_is_written(tmp_path, keys, message):
    result = check(tmp_path, refund(**keys))
    assert result.exit_code
    assert result.output.count(message) == 1, result.output


def test_an_edit_to_a_value_is_an_edit_to_what_uses_it(tmp_path):
    old = write_overlay(tmp_path / "a", SPEC, {"refund": refund()}, defaults=DEFAULTS)
    edited = {"refund": refund(let={"left": "order.total"})}
    new = write_overlay(tmp_path / "b", SPEC, edited, defaults=DEFAULTS)
    report = json.loads(toolcharter("diff", old, new, "--format", "json").stdout)
    assert '"permission"' in json.dumps(report)
    assert "over_paid" in json.dumps(report)


@pytest.mark.parametrize(
    ("source", "remedy"),
    [
        ("order.owed <= '50.00'", "with double("),
        ("order.made > args.id", "with timestamp("),
        ("order.owed < args.id", "double(…) for numbers, timestamp(…)"),
        ("order.day < args.id", None),
        ("order.made < '2024-01-01' && order.currency < 'm'", None),
        ("double(order.owed) <= 50", None),
    ],
)
def test_ordering_text_draws_a_warning(tmp_path, source, remedy):
    output = check(tmp_path, write_tool(approval={"unless": source})).output
    assert ("ordered-text" in output) == bool(remedy)
    assert (remedy or "") in output
