"""Sensitive values that an API encodes or echoes, and records that stay private."""

import base64
import json
import logging

import pytest

from tests.support.api import Api, Reply
from tests.support.packages import (
    generate_package,
    obj,
    one_operation,
    read_tool,
    write_tool,
)
from tests.writes.bank import code
from tests.writes.store import free, operation, rule, store_package

CARD = obj(id="string", number="string", pin="integer", limit="integer")
SPEC = one_operation()
SPEC["paths"] = {
    "/cards/{number}": {"get": operation("card", "/cards/{number}", CARD)},
    "/pay": {"post": operation("pay", "/pay", CARD, obj(number="string", id="string"))},
}
SECRET = {"number": {"sensitive": True}}
EXTRA = {"extra_inputs": {"number": {"type": "string", "sensitive": True}}}


def looking_up(source, summary="{card.number} {card.pin}"):
    return write_tool(
        operation="pay",
        inputs=SECRET,
        lookups={"card": {"operation": "card", "with": {"number": source}}},
        approval={"summary": summary},
    )


TOOLS = {
    "encoded": free("pay", inputs={"number": {"sensitive": True, "encode": "base64"}}),
    "derived": free(
        "pay", **EXTRA, inputs={"id": {"value": "args.number.upperAscii()"}}
    ),
    "counted": free(
        "pay",
        inputs=SECRET,
        limit={"calls": 9, "per": "1h", "by": "args.number.upperAscii()"},
    ),
    "looked_up": looking_up("args.number"),
    "looked_up_loudly": looking_up("args.number.upperAscii()"),
    "on_file": looking_up("'zq73918'", "{card.number} may pay {card.limit}"),
    "check": read_tool(operation="card", level="prepare", inputs=SECRET),
    "prepared": write_tool(
        operation="pay",
        inputs=SECRET,
        after={"tool": "check", "same": ["number"]},
        approval={"summary": "{prepared.args.number} {prepared.data.number}"},
    ),
}


@pytest.fixture(scope="module")
def cards(tmp_path_factory):
    return generate_package(tmp_path_factory.mktemp("cards"), SPEC, TOOLS)


@pytest.fixture
def echoing(api):
    def answer(request):
        if request.method == "POST":
            return Reply(request.json)
        number = request.path.rpartition("/")[2]
        pin = int(number) if number.isdigit() else 0
        return Reply({"number": number, "pin": pin, "limit": 5000})

    api.default = answer
    return api


@pytest.mark.parametrize(
    ("name", "secret"),
    [*((name, "zq73918") for name in TOOLS), ("looked_up", "7391846")],
)
def test_a_secret_is_stored_and_announced_nowhere(
    cards, echoing, tmp_path, caplog, name, secret
):
    caplog.set_level(logging.DEBUG, "toolcharter")
    with Api() as hook:
        settings = {"ledger": tmp_path / "ledger.db", "webhook": hook.url}
        with cards.Tools(base_url=echoing.url, **settings) as tools:
            tools.check(number=secret)
            result = tools.call(name, {"number": secret})
            trail = json.dumps(tools.operator.trace())
    assert code(result) in ("ok", "approval_required")
    assert len(hook.requests) == (code(result) != "ok")
    stored = b"".join(file.read_bytes() for file in tmp_path.glob("ledger.db*"))
    seen = (trail + caplog.text).encode() + stored
    seen += b"".join(request.body for request in hook.requests)
    for form in (secret, secret.upper(), base64.b64encode(secret.encode()).decode()):
        assert form.rstrip("=").encode() not in seen


@pytest.mark.parametrize(
    ("secret", "echo"),
    [
        ("zq73918", b"zq73918".hex()),
        ("zq7", b"zq7".hex().upper()),
        ('zq"é\\73918', json.dumps('zq"é\\73918')[1:-1]),
    ],
)
def test_an_echo_in_hex_or_in_json_text_is_masked(cards, api, secret, echo):
    api.default = Reply({"number": f"got {echo}"})
    with cards.Tools(base_url=api.url) as tools:
        first, again = (tools.counted(number=secret) for _ in "12")
        trail = json.dumps(tools.operator.trace())
    assert json.dumps(echo)[1:-1] not in trail
    assert first["data"] == again["data"] == api.default.body


@pytest.mark.parametrize("name", ["encoded", "derived"])
def test_a_replay_has_the_echo_that_was_masked(cards, echoing, name):
    with cards.Tools(base_url=echoing.url) as tools:
        first, again = (tools.call(name, {"number": "zq73918"}) for _ in "12")
    assert (code(again), again["data"]) == ("replayed", first["data"])


@pytest.mark.parametrize(
    ("echo", "secret"),
    [
        (str.upper, "gb29nwbk60161331"),
        (lambda text: text.replace(" ", ""), "4242 4242 4242 4242"),
        (lambda text: f"{text[:4]} {text[4:8]} {text[8:]}", "424255556666"),
        (lambda text: base64.b64encode(f"u:{text}!".encode()).decode(), "zq4242x42k42"),
    ],
)
def test_an_echo_in_another_spelling_is_masked(cards, api, echo, secret):
    api.default = Reply({"number": echo(secret), "pin": 1})
    with cards.Tools(base_url=api.url) as tools:
        assert code(tools.looked_up(number=secret)) == "approval_required"
        first, again = (tools.derived(number=secret) for _ in "12")
        assert echo(secret) not in json.dumps(tools.operator.trace())
    assert again["data"] == first["data"] == api.default.body


@pytest.mark.parametrize(
    ("secret", "card", "expected"),
    [
        ("blocked", {"id": "blocked"}, "rule_unchecked"),
        ("limit", {"id": "c1", "limit": 0}, "rule_unchecked"),
        ("zq73918", {"id": "blocked"}, "unusable"),
        ("zq73918", {"id": "****4242", "number": "zq73918"}, "approval_required"),
    ],
)
def test_a_mask_in_a_prepared_result_is_shown_but_never_judged(
    generate, api, secret, card, expected
):
    require = "prepared.data.id != 'blocked' && !has(prepared.data.limit)"
    pay = write_tool(
        operation="pay",
        inputs={"id": None},
        after={"tool": "check", "same": []},
        rules={"unusable": {"require": require, "says": "No."}},
        approval={"summary": "From {prepared.args.number}"},
    )
    api.default = Reply(card)
    package = generate(SPEC, {"check": TOOLS["check"], "pay": pay})
    with package.Tools(base_url=api.url) as tools:
        tools.check(number=secret)
        assert code(tools.pay(id="p1")) == expected
        summary = tools.operator.trace()[-1].get("summary")
    assert summary == ("From ***" if expected == "approval_required" else None)


def test_a_secret_cannot_hide_a_number_from_an_unrelated_lookup(cards, echoing):
    with cards.Tools(base_url=echoing.url) as tools:
        tools.on_file(number="5000")
        assert tools.operator.approvals()[0]["summary"] == "zq73918 may pay 5000"


OWN = {"404": {"code": "order_not_found", "hint": "Ask for the id."}}
PART = {"part": {"operation": "getPart", "with": {"part": "args.currency"}}}
MINE = rule("order.customer == context.customer", "No order {args.order}.")
PRIVATE = {
    "get_order": read_tool(
        operation="getOrder",
        rules={
            "order_not_found": MINE
            | {"require": "response.customer == context.customer"}
        },
        errors=OWN,
    ),
    "refund": free(
        lookups=PART,
        rules={"order_not_found": MINE, "fragile": rule("!part.fragile")},
        errors=OWN,
    ),
    "refund_through": free(
        lookups={
            "first": {"operation": "getOrder", "with": {"order": "args.order"}},
            "owned": {"operation": "getOrder", "with": {"order": "order.id"}},
        },
        rules={
            "empty": rule("first.total > 0"),
            "order_not_found": MINE | {"require": "owned.customer == context.customer"},
        },
        errors=OWN,
    ),
    "refund_named": free(
        lookups=PART,
        rules={
            "open": rule("order.total > 0"),
            "part_not_found": rule("!part.fragile"),
        },
        errors={"404": {"code": "gone"}},
    ),
}


@pytest.fixture(scope="module")
def private(tmp_path_factory):
    return store_package(tmp_path_factory.mktemp("private"), PRIVATE)


@pytest.fixture
def customer(private, api, store):
    settings = {"auth": "a-long-token", "context": {"customer": "ana"}}
    with private.Tools(base_url=api.url, **settings) as tools:
        yield tools


@pytest.mark.parametrize(
    ("name", "more"),
    [
        ("get_order", {}),
        ("refund_through", {"amount": 1}),
        ("refund", {"amount": 1, "currency": "p1"}),
    ],
)
def test_a_foreign_record_and_a_missing_one_answer_alike(customer, store, name, more):
    foreign = customer.call(name, {"order": "o2"} | more)
    del store.orders["o2"]
    assert customer.call(name, {"order": "o2"} | more) == foreign
    assert foreign["error"]["message"] == "No order o2."


def test_a_404_blames_the_record_that_is_missing(customer, store):
    store.faults["GET /parts/p9"] = Reply(status=404)
    call = {"order": "o1", "amount": 1, "currency": "p9"}
    error = customer.refund(**call)["error"]
    assert (error["code"], "Ask for the id" in error["hint"]) == ("not_found", False)
    assert code(customer.refund_named(**call)) == "part_not_found"
    assert code(customer.refund_named(**call | {"order": "o9"})) == "gone"
