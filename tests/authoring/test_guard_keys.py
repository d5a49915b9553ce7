"""From the keys that judge a call to the contract that enforces them."""

import copy
import json
import re

import jsonschema_rs
import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.authoring.overlays import contracts, operation, save
from tests.authoring.refunds import (
    ORDER,
    OVERLAY,
    edited,
    faults,
    lookup,
    package,
    refund,
    rule,
    spec,
)
from tests.authoring.test_faults import JUNK, slots
from tests.support.packages import ROOT, obj, parameter
from toolcharter.build import build_contracts
from toolcharter.diagnostics import UnusableInput
from toolcharter_runtime.expressions import Bindings

BY_ORDER = {"order_id": "args.order_id"}
CONFIRM = lookup(
    "listRefunds", BY_ORDER, happened="response.data.exists(r, r.key == key)"
)
EVERYTHING = {
    "/headers": {"X-Version": 2},
    "/prompts": [{"say": "Hello", "tool": "none"}],
    "lookups/past": lookup("listRefunds", BY_ORDER, all_pages=True),
    "lookups/products": lookup(
        "getProduct", {"sku": "item.sku"}, each="order.items", optional=True
    ),
    "rules/final": rule("size(past) < 3 && products.all(p, p == null || !p.final)"),
    "extra_inputs": {"why": {"enum": ["late", "broken"], "required": True}},
    "inputs/note": {"value": "args.why", "encode": "base64"},
    "reversible": {"by": "void_refund", "with": {"refund_id": "response.id"}},
    "idempotency": {"honoured": "6h", "confirm": CONFIRM | {"absent_after": "5m"}},
    "success": "response.amount > 0",
    "errors/412": {"effect": "unknown"},
    "examples": [{"name": "no amount", "arguments": {}, "expect": "invalid_arguments"}],
}


WHOLE = json.loads(json.dumps(yaml.safe_load(edited(EVERYTHING))))


def test_the_guards_reach_the_contract(tmp_path):
    tool = refund(tmp_path, EVERYTHING)
    assert [each["code"] for each in tool["rules"]] == [
        "order_not_found",
        "over_paid",
        "not_as_quoted",
        "final",
    ]
    assert tool["after"] == {
        "tool": "quote_refund",
        "same": ["order_id"],
        "within": 600,
    }
    assert tool["limit"] == [
        {"calls": 10, "per": 3600},
        {"total": "args.amount", "maximum": 500000, "per": 604800, "by": "everyone"},
    ]
    assert tool["variables"] == {"context": ["customer_id"]}
    assert list(tool["input_schema"]["properties"]) == ["order_id", "amount", "why"]
    assert tool["output"]["schema"]["properties"]["left"] == {"type": "integer"}
    assert tool["errors"]["412"] == {"effect": "unknown"}
    assert tool["reversible"]["arguments"] == {"refund_id": "response.id"}
    assert tool["idempotency"]["honoured_for"] == 6 * 3600
    confirm = tool["idempotency"]["confirm"]
    assert (confirm["request"]["method"], confirm["absent_after"]) == ("GET", 300)
    past = tool["lookups"]["past"]
    assert (past["items"], past["paging"]["argument"]) == (["data"], "page")
    assert set(past["input_schema"]["properties"]) == {"order_id", "page"}


def test_the_model_is_told_the_guards_but_no_lookup_or_expression(tmp_path):
    assert refund(tmp_path)["description"].split("\n", 2)[2] == (
        "First call quote_refund with the same order_id, at most 10m before.\n"
        "Output: left: In cents.\n"
        "Errors: order_not_found, over_paid, not_as_quoted.\n"
        "Write: cannot be undone; may need human approval; at most 10 calls per 1h; "
        "at most 500,000 in total amount per 7d for all users together."
    )
    hidden = {"total": "order.total", "maximum": 5, "per": "1h", "by": "order.id"}
    edits = {"limit": hidden, "approval": {"summary": "Refund {order.id}"}}
    assert refund(tmp_path, edits)["description"].endswith(
        "; needs human approval; at most 5 in total per 1h."
    )


def test_both_forms_and_the_editors_schema_take_every_key(tmp_path):
    native = yaml.safe_load(edited(EVERYTHING))
    schema = json.loads((ROOT / "docs" / "overlay.schema.json").read_bytes())
    jsonschema_rs.validate(schema, native)
    targets = {
        operation["operationId"]: f"$.paths['{path}'].{method}"
        for path, item in spec()["paths"].items()
        for method, operation in item.items()
    }
    actions = [
        {
            "target": targets[tool.pop("operation")],
            "update": {"x-agent-tool": {"name": name} | tool},
        }
        for name, tool in native.pop("tools").items()
    ]
    standard = {"overlay": "1.1.0", "x-agent-tools": native, "actions": actions}
    assert contracts(tmp_path, json.dumps(standard), spec()) == package(
        tmp_path, EVERYTHING
    )


def test_only_lookups_in_use_are_lowered_each_after_those_it_needs(tmp_path):
    edits = {
        "lookups/buyer": lookup("getCustomer", {"id": "order.customer.id"}),
        "lookups/idle": lookup("noSuchOperation", {"a": "?!"}),
        "rules": {"gold": rule("buyer.tier == 'gold'")},
    }
    quote, void, tool = package(tmp_path, edits)["tools"]
    assert list(tool["lookups"]) == ["order", "buyer"]
    assert {"lookups", "variables"}.isdisjoint({*quote, *void})


def test_a_lookup_is_sent_as_a_tool_would_be(tmp_path):
    api = spec()
    get_order = api["paths"]["/orders/{order_id}"]["get"]
    get_order["servers"] = [{"url": "http://127.0.0.1:2"}]
    get_order["security"] = [{"key": []}]
    get_order["parameters"] += [parameter("X-Key", "header"), parameter("unused")]
    scheme = {"type": "apiKey", "in": "header", "name": "X-Key"}
    api["components"] = {"securitySchemes": {"key": scheme}}
    edits = {
        "/defaults/inputs": {"shop": {"context": "shop"}},
        "/headers": {"X-Version": "1"},
        "headers": {"x-version": "2", "Accept": "text/x-own"},
        "inputs/order_id": {"slashes": True},
    }
    built = package(tmp_path, edits, api)
    tool = built["tools"][2]
    request = tool["lookups"]["order"]["request"]
    assert [(each["name"], each.get("context")) for each in request["inputs"]] == [
        ("shop", "shop"),
        ("order_id", None),
    ]
    assert request["inputs"][1]["slashes"]
    assert request["base_url"] == "http://127.0.0.1:2"
    assert request["headers"] == {"X-Version": "1"}
    assert tool["request"]["headers"] == {"x-version": "2"}
    assert (request["accept"], tool["request"]["accept"]) == (
        "application/json",
        "text/x-own",
    )
    assert [each["name"] for each in built["auth"]] == ["X-Key"]

    edits["/defaults/lookups/order/with/shop"] = "'main'"
    order = refund(tmp_path, edits, api)["lookups"]["order"]
    assert order["arguments"]["shop"] == "'main'"
    assert not any("context" in each for each in order["request"]["inputs"])


def test_a_lookup_may_say_how_its_pages_go(tmp_path):
    api = spec()
    listing = api["paths"]["/orders/{order_id}/refunds"]["get"]
    listing["parameters"][1] = parameter("resume")
    rows = {"type": "array", "items": obj(id="string")}
    reply = listing["responses"]["200"]["content"]["application/json"]
    reply["schema"] = obj(open=rows, done=rows, last="string")
    past = lookup("listRefunds", BY_ORDER, all_pages=True)
    edits = {"lookups/past": past, "rules/few": rule("size(past) < 3")}
    assert "several lists" in faults(tmp_path, edits, api)[0][1]
    past |= {"items": "done", "paging": {"argument": "resume", "source": "last"}}
    lowered = refund(tmp_path, edits, api)["lookups"]["past"]
    assert (lowered["items"], lowered["paging"]["source"]) == (["done"], ["last"])
    assert "resume" in lowered["input_schema"]["properties"]


def test_a_constant_header_is_taken_from_the_model(tmp_path):
    api = spec()
    quote = api["paths"]["/orders/{order_id}/quote"]["get"]
    quote["parameters"].append(parameter("X-Mode", "header", required=True))
    tool = package(tmp_path, {"/headers": {"x-mode": "live"}}, api)["tools"][0]
    assert list(tool["input_schema"]["properties"]) == ["order_id"]


def test_the_rules_of_defaults_come_first_and_are_never_dropped(tmp_path):
    edits = {"/defaults/rules/Closed": rule("context.is_open")}
    for tool in package(tmp_path, edits)["tools"]:
        assert tool["rules"][0]["code"] == "Closed"
    assert len(tool["rules"]) == 4


def test_a_rule_is_a_hard_rule(tmp_path):
    edits = {"approval": "never", "limit": ...}
    assert refund(tmp_path, edits)["approval"] == "never"
    assert "hard rule" in faults(tmp_path, edits | {"rules": ...})[0][1]


def test_only_an_optional_input_may_be_computed_as_null(tmp_path):
    inputs = refund(tmp_path, {"inputs/note": {"value": "order.status"}})["request"]
    schemas = {each["name"]: each.get("schema") for each in inputs["inputs"]}
    assert not jsonschema_rs.is_valid(schemas["currency"], None)
    assert jsonschema_rs.is_valid(schemas["note"], None)


def test_a_write_sees_the_computed_fields_of_its_prepare(tmp_path):
    edits = {
        "/tools/quote_refund/output": {"half": {"value": "response.amount / 2"}},
        "rules/not_as_quoted/require": "args.amount == prepared.data.half",
    }
    quote = package(tmp_path, edits)["tools"][0]
    assert quote["output"]["keep"] == {}
    assert quote["description"].count("Output: half.") == 1


def test_extra_inputs_take_any_shape(tmp_path):
    line = {"properties": {"sku": {"required": True}, "pin": {"sensitive": True}}}
    extra = {"lines": {"items": line, "maxItems": 2}, "count": {"maximum": 3}}
    tool = refund(tmp_path, {"extra_inputs": extra})
    assert tool["extra_inputs"] == [
        {"argument": "lines", "sensitive": True},
        {"argument": "count"},
    ]
    checker = jsonschema_rs.validator_for(tool["input_schema"] | {"required": []})
    assert checker.is_valid({"lines": [{"sku": "a"}], "count": 2})
    for bad in ({"lines": [{}]}, {"lines": [{"sku": 1}]}, {"count": 4}, {"count": "2"}):
        assert not checker.is_valid(bad)


@pytest.mark.parametrize(
    ("edition", "keys", "expected"),
    [
        (1, {"honoured": True}, (None, 24, None)),
        (2, {"honoured": True}, (True, 20, 3600)),
        (1, {"honoured": "6h", "window": "2h"}, (None, 2, 21600)),
        (2, {"honoured": False, "window": "24h"}, (True, 24, None)),
    ],
)
def test_an_edition_only_sets_defaults(tmp_path, edition, keys, expected):
    tool = refund(tmp_path, {"/toolcharter": edition, "idempotency": keys})
    key = tool["idempotency"]
    assert (
        tool.get("repair"),
        key["window"] / 3600,
        key.get("honoured_for"),
    ) == expected


def test_the_nearest_repair_wins(tmp_path):
    tools = package(tmp_path, {"/repair": False, "repair": True})["tools"]
    assert [tool.get("repair") for tool in tools] == [None, None, True]


def requiring(source):
    return {"rules/new": rule(source)}


def using(**lookups):
    edits = {f"lookups/{name}": each for name, each in lookups.items()}
    return edits | requiring(f"{next(iter(lookups))} != null")


@pytest.mark.parametrize(
    ("edits", "line", "said"),
    [
        (requiring("args.amount <"), "require:", "syntax error"),
        (requiring("ordr.total > 1"), "require:", "Did you mean 'order'?"),
        (requiring("order.totl > 1"), "require:", "Did you mean 'total'?"),
        (requiring("args.amont > 1"), "require:", "Did you mean 'amount'?"),
        (requiring("args.currency == 'a'"), "require:", "currency"),
        (requiring("order.status > 1"), "require:", "rules.new.require"),
        (requiring("order.total"), "require:", "boolean"),
        (requiring("prepared.data.amout > 1"), "require:", "Did you mean 'amount'?"),
        (requiring("response.id != ''"), "require:", "before the request is sent"),
        ({"rules/new": rule("true", "{order.idd}")}, "says:", "Did you mean 'id'?"),
        ({"rules/new": {"require": "true"}}, "new:", "'rules.new.says' is missing"),
        ({"rules/over_paid/use": "quote_refnd"}, "use:", "Did you mean 'quote_refund'"),
        ({"rules/ok": rule("true")}, "ok:", "only the package itself"),
        ({"rules/Replayed": rule("true")}, "Replayed:", "only the package itself"),
        ({"rules/too much": rule("true")}, "too much:", "is not a code"),
        ({"after": ...}, "require: args.amount == prepared", "Give this write"),
        (
            {"after/tool": "void_refund", "after/same": []}
            | {"rules/not_as_quoted": ...},
            "tool:",
            "Name a prepare",
        ),
        ({"after/tool": "quote"}, "tool:", "not a tool"),
        ({"after/same": ["amount"]}, "- amount", "'quote_refund' has no argument"),
        ({"/tools/quote_refund/lock": "1"}, "lock: '1'", "is for writes"),
        ({"lock": "order.id"}, "lock:", "has no value when"),
        (
            using(
                a=lookup("getCustomer", {"id": "b.id"}),
                b=lookup("getCustomer", {"id": "a.id"}),
            ),
            "id: a.id",
            "cycle: a -> b -> a",
        ),
        (using(a=lookup("editOrder", BY_ORDER)), "operation: editO", "must be a read"),
        (
            using(a=lookup("refundOrder", BY_ORDER)),
            "operation:",
            "'refund_order' calls",
        ),
        (using(a=lookup("getOrdr", BY_ORDER)), "operation:", "Did you mean 'getOrder'"),
        (using(a={"with": BY_ORDER}), "a:", "'lookups.a.operation' is missing"),
        (using(a=lookup("getOrder", {})), "with:", "requires 'order_id'"),
        (
            using(a=lookup("getOrder", {"orderid": "'1'"})),
            "orderid:",
            "mean 'order_id'",
        ),
        (using(a=lookup("getOrder", {"order_id": 1})), "order_id: 1", "text is needed"),
        (using(a=lookup("getOrder", BY_ORDER, each="order.id")), "each:", "a list"),
        (using(a=lookup("quote", BY_ORDER, all_pages=True)), "all_pages:", "no list"),
        (using(a=lookup("getOrder", BY_ORDER, items="items")), "items:", "all_pages"),
        ({"lookups/now": lookup("getOrder", BY_ORDER)}, "now:", "would hide"),
        (
            {"lookups/status": lookup("quote", BY_ORDER), "rules/a": rule("status.a")},
            "status:",
            "would hide",
        ),
        (
            {"lookups/item": lookup("getProduct", {"sku": "item"}, each="['a']")},
            "item:",
            "`item` of `each`",
        ),
        ({"idempotency/absent_after": "5m"}, "absent_after:", "needs 'confirm'"),
        ({"approval/unless": True}, "unless:", "every call would skip approval"),
        ({"lookups/a-b": lookup("getOrder", BY_ORDER)}, "a-b:", "needs a name"),
        (
            {"limit": {"total": "args.amount", "per": "1h"}},
            "limit:",
            "maximum' is missing",
        ),
        (
            {"limit": {"total": "args.amount", "max": 1, "per": "1h"}},
            "max:",
            "'maximum'?",
        ),
        (
            {"limit": {"total": "order.id", "maximum": 1, "per": "1h"}},
            "total:",
            "a number",
        ),
        (
            {"limit": {"calls": 1, "total": "1", "maximum": 1, "per": "1h"}},
            "calls:",
            "counts one thing",
        ),
        ({"limit": {"calls": 1, "per": "1h", "by": "everybody"}}, "by:", "everybody"),
        ({"approval/unless": "true"}, "unless:", "sets no condition"),
        ({"approval/unless": 5}, "unless:", "must be a map"),
        ({"approval/summary": "Pay {args.amount"}, "summary:", "never closed"),
        ({"inputs/currency": {"value": "order.total"}}, "value:", "text is needed"),
        ({"inputs/currency/fixed": "usd"}, "value:", "one source"),
        ({"inputs/amount/encode": "base64"}, "amount:", "only text or a file"),
        ({"inputs/amount/slashes": True}, "amount:", "for a path value"),
        ({"inputs/note": {"filename": "'a'"}}, "note:", "uploaded file"),
        (
            {"extra_inputs/amount": {"type": "integer"}},
            "amount:",
            "already an argument",
        ),
        ({"output/id": {"value": "1", "decode": "base64"}}, "decode:", "base64.decode"),
        ({"extra_inputs/a": {"type": "string", "maximum": 1}}, "a:", "says nothing"),
        ({"output/amount": {"decode": "base64"}}, "decode:", "Only text"),
        ({"output/a.b": {"value": "1"}}, "value:", "plain name"),
        ({"success": "response.okay"}, "success:", "okay"),
        ({"errors/412": {"effect": "maybe"}}, "effect:", "none, unknown"),
        ({"idempotency/honoured": "long"}, "honoured:", "or a duration"),
        ({"idempotency": {"field": "note", "quoted": True}}, "quoted:", "for a header"),
        (
            {"idempotency/confirm": CONFIRM | {"happened": "response.dat == []"}},
            "happened:",
            "'data'?",
        ),
        (
            {"idempotency/confirm": CONFIRM | {"happened": "order.total > 0"}},
            "happened:",
            "has no value when",
        ),
        (
            {"idempotency/confirm": CONFIRM | {"happened": "prepared.data.amount > 0"}},
            "happened:",
            "has no value when",
        ),
        (
            {"reversible": {"by": "void_refund", "with": {}}},
            "with:",
            "requires 'refund_id'",
        ),
        (
            {"reversible": {"by": "void_refund", "with": {"refundid": "'1'"}}},
            "refundid:",
            "'refund_id'?",
        ),
        ({"/headers": {"Authorization": "a"}}, "Authorization:", "under 'auth'"),
        ({"/headers": {"Content-Length": "1"}}, "Content-Length:", "HTTP client"),
        ({"headers": {"Idempotency-Key": "1"}}, "Idempotency-Key:", "each write"),
        (
            {"headers": {"X-Once": "1"}, "idempotency/header": "x-once"},
            "X-Once:",
            "each write",
        ),
        (
            {"/headers": {"x-key": "a"}, "/auth": {"type": "header", "name": "X-Key"}},
            "x-key:",
            "a credential",
        ),
        ({"headers": {"X-A": "a\r\nX-B: b"}}, "X-A:", "cannot be sent"),
        ({"headers": {"X A": "a"}}, "X A:", "not the name of a header"),
        ({"headers": {"X-A": "a", "x-a": "b"}}, "x-a:", "repeats 'X-A'"),
        ({"/prompts": [{"say": "Hi", "tool": "refund"}]}, "tool:", "Did you mean"),
        (
            {
                "/prompts": [
                    {"say": "Hi", "tool": "void_refund", "arguments": {"refundid": "1"}}
                ]
            },
            "refundid:",
            "'refund_id'?",
        ),
        (
            {
                "/prompts": [
                    {"say": "Hi", "tool": "void_refund", "arguments": {"refund_id": 1}}
                ]
            },
            "refund_id:",
            "refused",
        ),
        (
            {"examples": [{"name": "a", "expct": "ok"}]},
            "expct:",
            "Did you mean 'expect'?",
        ),
        (
            {"examples": [{"name": "a", "expect": "ok"}, {"name": "a", "expect": "b"}]},
            "- name: a",
            "earlier example",
        ),
        ({"/auth": {"type": "bearer", "audience": "a"}}, "audience:", "oauth2"),
    ],
)
def test_one_mistake_is_one_error_on_its_line(tmp_path, edits, line, said):
    ((found_line, error),) = faults(tmp_path, edits)
    assert found_line.startswith(line)
    assert said in error


EXPRESSIONS = st.sampled_from(["order", "past[0]", "args", "item", "{", "[1]", "key"])


@settings(
    max_examples=80,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.data())
def test_any_damage_gives_placed_errors_and_never_a_traceback(tmp_path, data):
    damaged = copy.deepcopy(WHOLE)
    for _ in range(2):
        everywhere = list(slots(damaged))[3:]
        parent, key = everywhere[data.draw(st.integers(0, len(everywhere) - 1))]
        parent[key] = data.draw(JUNK | EXPRESSIONS)
    try:
        build_contracts(save(tmp_path, json.dumps(damaged, indent=1), spec()))
    except UnusableInput as error:
        assert all(each.place.line and each.remedy for each in error.diagnostics)


MANUAL = (ROOT / "docs" / "overlay.md").read_text("utf-8")
FRAGMENTS = re.findall(
    r"```yaml\n(?!toolcharter|overlay|language)(.*?)```", MANUAL, re.DOTALL
)


@pytest.mark.parametrize("text", FRAGMENTS, ids=lambda text: text.partition(":")[0])
def test_each_fragment_of_the_manual_builds(tmp_path, text):
    api = spec()
    labels = {"type": "array", "items": obj(id="integer", name="string")}
    meta = obj(last="string", continues="boolean")
    api["paths"]["/labels"] = {"get": operation("listLabels", returns=labels)}
    api["paths"]["/comments/{id}"] = {
        "delete": operation("deleteComment", parameter("id", "path"))
    }
    api["paths"]["/orders/{order_id}/refunds"]["post"] = operation(
        "refundOrder",
        parameter("order_id", "path"),
        body=obj(
            amount="integer", currency="string", label_id="integer", after="string"
        ),
        returns=obj(**ORDER["properties"], content="string", ok="boolean", meta=meta),
    )
    keys = yaml.safe_load(text)
    quote, void, _ = OVERLAY["tools"].values()
    edits = {
        "/tools/get_order": quote | {"operation": "getOrder", "output": ["id"]},
        "/tools/delete_comment": void | {"operation": "deleteComment"},
        "/defaults/lookups/labels": {"operation": "listLabels"},
        "inputs": dict.fromkeys(["order_id", "amount", "currency", "after"])
        | keys.pop("inputs", {}),
    }
    edits |= {f"/{key}" if key == "auth" else key: keys[key] for key in keys}
    assert refund(tmp_path, edits, api)["name"] == "refund_order"


def test_absent_after_may_stand_beside_confirm(tmp_path):
    inside = {"idempotency/confirm": CONFIRM | {"absent_after": "5m"}}
    beside = {"idempotency/confirm": CONFIRM, "idempotency/absent_after": "5m"}
    assert refund(tmp_path, beside) == refund(tmp_path, inside)
    ((_, error),) = faults(tmp_path, beside | inside)
    assert "also under 'confirm'" in error


@pytest.mark.parametrize("name", ["item", "key"])
def test_a_lookup_may_take_a_name_that_nothing_beside_it_uses(tmp_path, name):
    api = spec()
    reply = api["paths"]["/products/{sku}"]["get"]["responses"]["200"]
    reply["content"]["application/json"]["schema"]["properties"]["price"] = {
        "type": "number"
    }
    edits = {
        f"lookups/{name}": lookup("getProduct", {"sku": "'a'"}),
        "rules/odd": rule(f"{name}.price / {name}.price == 1.0"),
        "idempotency/confirm": CONFIRM,
    }
    variables = refund(tmp_path, edits, api)["variables"]
    found = Bindings(variables, {name: {"price": 3}})
    assert repr(found.value(f"{name}.price")) == "3.0"
