import datetime
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.packages import obj, parameter, read_tool
from tests.wire.building import content, faults, package_of, tool

NODE = {"$ref": "#/components/schemas/Node"}
KINDS = [obj(child=NODE, kind={"type": "string", "enum": [kind]}) for kind in "abc"]
CARD = obj(["kind", "number"], kind={"const": "card"}, number="string")
BANK = obj(["kind", "iban"], kind={"const": "bank"}, iban="string")
FREE = {"type": "object", "additionalProperties": True}
ORDER = obj(
    ["amount"],
    amount={"type": "integer", "minimum": 1, "format": "int64"},
    reason={"type": "string", "enum": ["duplicate", "fraud"]},
    due={"type": "string", "format": "date"},
    lines={"type": "array", "items": obj(["sku"], sku="string", units="integer")},
    pay={"oneOf": [CARD, BANK]},
    where={"anyOf": [obj(["street"], street="string"), obj(["box"], box="integer")]},
    tree=NODE,
    extra=FREE,
    country={"type": "string", "enum": [f"c{i}" for i in range(250)]},
)
LOCKED = {"meta": None, "meta.tenant": {"context": "tenant"}, "meta.note": None}
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["kind", "sku", "child", "0", ""]), inner)
    ),
    max_leaves=6,
)


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    either = obj(email="string", phone="string")
    either["anyOf"] = [{"required": ["email"]}, {"required": ["phone"]}]
    tools = {
        "order": tool("POST /", body=ORDER),
        "refund": tool("POST /", body=obj(["pay_id"], pay_id="string", ids="string")),
        "contact": tool("POST /", body=either),
        "pin": tool(
            "POST /",
            read_tool(inputs={"pin": {"sensitive": True}}),
            body=obj(pin={"type": "string", "pattern": "^[0-9]{4}$"}),
        ),
        "path": tool(
            "GET /{one}/{many}/{label}/{left}.{right}",
            parameters=[
                *(parameter(name, "path") for name in ("one", "left", "right")),
                parameter("many", "path", {"type": "array", "items": {}}),
                parameter("label", "path", style="label"),
            ],
        ),
        "plain": tool(
            parameters=[
                parameter("tag", "header"),
                parameter("crumb", "cookie", style="cookie"),
                parameter("q"),
            ]
        ),
        "search": tool(
            overlay=read_tool(inputs={"filter": None, "tenant": {"context": "tenant"}}),
            parameters=[parameter("filter", schema=FREE), parameter("tenant")],
        ),
        "pair": tool(parameters=[parameter(name, schema=FREE) for name in "ab"]),
        "form": tool(
            "POST /",
            read_tool(inputs=LOCKED | {"tags": None}),
            requestBody=content(
                "application/x-www-form-urlencoded",
                obj(meta=obj(tenant="string", note="string"), tags=FREE),
                meta={"style": "deepObject"},
                tags={"style": "deepObject"},
            ),
        ),
        "upload": tool("POST /", requestBody=content("application/octet-stream", {})),
    }
    return package_of(tmp_path_factory, tools, {"Node": {"anyOf": KINDS}}, repair=False)


def test_one_refusal_lists_every_fault_with_its_remedy(tools, api):
    lines = [{"sku": "a"}, {"units": "2"}]
    call = {"ammount": 5, "reason": "Fraud", "due": "31/01/2030", "lines": lines}
    found = faults(tools.call("order", call))

    assert set(found) == {
        *("amount", "ammount", "reason", "due", "lines[1].sku", "lines[1].units")
    }
    assert found["ammount"]["did_you_mean"] == "amount"
    assert found["reason"]["allowed"] == ["duplicate", "fraud"]
    assert found["reason"]["did_you_mean"] == "fraud"
    assert "2030-01-31" in found["due"]["message"]
    assert found["lines[1].units"]["message"] == "Must be an integer, not a string."
    assert not api.requests


@pytest.mark.parametrize(
    ("arguments", "fields"),
    [
        ({"pay": {"kind": "bank", "number": "1"}}, {"pay.iban", "pay.number"}),
        ({"pay": {"kind": "cash", "iban": "1"}}, {"pay.kind"}),
        ({"pay": {"iban": "1"}}, {"pay.kind"}),
        ({"pay": "card"}, {"pay"}),
        ({"where": {"box": "7"}}, {"where.box"}),
        ({"where": {"boxx": 7}}, {"where.box", "where.boxx"}),
        ({"amount": 2**63}, {"amount"}),
        ({"amount": True}, {"amount"}),
        ({"amount": float("nan"), "due": datetime.date.min}, {"amount", "due"}),
        ({"extra": {"a": "\ud800", "b": {1}, 3: 4}}, {"extra.a", "extra.b", "extra"}),
    ],
)
def test_faults_are_placed_where_the_caller_erred(tools, arguments, fields):
    assert set(faults(tools.call("order", {"amount": 1} | arguments))) == fields


def test_a_refusal_says_what_to_do_instead(tools):
    found = faults(tools.call("order", {"amount": 1.5, "due": None, "country": "zz"}))
    assert found["amount"]["message"] == "Must be an integer, with no fraction."
    assert found["due"]["message"].endswith("For no value, leave it out.")
    assert len(found["country"]["allowed"]) == 250
    assert "leave it out" not in str(tools.call("order", {"amount": None}))
    assert faults(tools.call("refund", {"id": "p"}))["id"]["did_you_mean"] == "pay_id"


def test_a_whole_number_in_json_text_keeps_its_digits(tools, api):
    assert tools.call("order", '{"amount": 9007199254740993.0}')["ok"]
    assert api.requests[0].body == b'{"amount":9007199254740993}'


def test_two_free_objects_cannot_name_one_parameter(tools):
    assert tools.call("pair", {"a": {"x[1]": 1, "x[2]": 1}, "b": {"x[12]": 1}})["ok"]
    found = faults(tools.call("pair", {"a": {"x[1]": 1, "w": 1}, "b": {"X": 1}}))
    assert '"x[1]"' in found["a"]["message"]
    assert '"X"' in found["b"]["message"]


def test_an_unknown_tag_lists_those_of_all_branches(tools):
    found = faults(tools.call("order", {"amount": 1, "pay": {"kind": "cash"}}))
    assert found["pay.kind"]["allowed"] == ["card", "bank"]


def test_a_fault_deep_in_a_recursive_union_is_found(tools):
    tree = 1
    for _ in range(40):
        tree = {"child": tree, "kind": "c"}
    (field,) = faults(tools.call("order", {"amount": 1, "tree": tree}))
    assert field.startswith("tree.child.child")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"amount": 1, "amount": 900}', "more than once"),
        ('{"amount": NaN}', "finite"),
        ('{"amount": 1e999}', "finite"),
        ('{"amount": 1', "not valid JSON"),
        ("[1]", "one JSON object"),
        ("[" * 100_000, "nested"),
        ('{"extra": ' + "[" * 70 + "]" * 70 + "}", "nested"),
        (" " * 16_000_000 + "{}", "too large"),
    ],
    ids=range(8),
)
def test_unusable_json_text(tools, text, words):
    assert words in tools.call("order", text)["error"]["message"]


def test_a_refusal_is_bounded(tools):
    result = tools.call("order", {f"{i}{'x' * 999}": 1 for i in range(500)})
    assert len(faults(result)) == 50
    assert len(json.dumps(result)) < 15_000


def test_one_of_a_required_group(tools):
    assert "email; phone" in faults(tools.call("contact"))["email"]["message"]
    assert tools.call("contact", {"phone": "1"})["ok"]


def test_a_refusal_never_quotes_the_value(tools):
    assert "hunter2" not in str(faults(tools.call("pin", {"pin": "hunter2"})))


@pytest.mark.parametrize(
    "change",
    [
        *({"one": text} for text in ("", ".", "..", "a/../b", "a\\..", "..;x")),
        *({"many": items} for items in ([], ["a", ".."], [""])),
        {"label": "/x"},
        {"left": "a/", "right": "/b"},
    ],
)
def test_a_path_value_cannot_change_the_route(tools, api, change):
    fine = {"one": "a..b", "many": ["x"], "label": "y", "left": "l", "right": "r"}
    assert set(faults(tools.call("path", fine | change))) == set(change)
    assert tools.call("path", fine)["ok"]
    assert [request.path for request in api.requests] == ["/path/a..b/x/.y/l.r"]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("plain", {"tag": "a\r\nX-Admin: 1", "crumb": "a; admin=1"}),
        ("plain", {"tag": "é"}),
        ("plain", {"q": "é" * 11_000}),
        ("search", {"filter": {"tenant": "t2"}}),
        ("search", {"filter": {"Tenant[]": "t2"}}),
        ("form", {"tags": {"a][b": "1"}}),
        ("form", {"tags": {"k" * 100_000: [1] * 100_000}}),
        ("search", {"filter": {"k" * 100_000: [1] * 100_000}}),
        ("upload", {"body": "/etc/app.conf"}),
    ],
    ids=range(9),
)
def test_values_that_would_break_the_request(tools, api, name, arguments):
    assert set(faults(tools.call(name, arguments))) == set(arguments)
    assert not api.requests


def test_a_nested_context_value_is_the_hosts(tools, api):
    assert "meta.tenant" in faults(tools.call("form", {"meta": {"tenant": "t2"}}))
    assert tools.call("form")["ok"]
    assert api.requests[0].form == [("meta[tenant]", "t1")]


@pytest.mark.parametrize("context", [{}, {"tenant": 7}, {"tenant": object()}])
def test_a_faulty_context_value_is_the_hosts_mistake(package, api, context):
    with pytest.raises(package.ConfigurationError, match="tenant"):
        package.Tools(base_url=api.url, context=context)


@settings(max_examples=120, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(st.sampled_from(list(ORDER["properties"])), JSON, max_size=2))
def test_a_call_is_sent_as_given_or_refused_with_a_place(tools, api, arguments):
    arguments, before = {"amount": 1} | arguments, len(api.requests)
    result = tools.call("order", arguments)
    json.dumps(result, allow_nan=False, ensure_ascii=False).encode()
    if result["ok"]:
        assert api.requests[-1].json == arguments
    else:
        assert faults(result)
        assert len(api.requests) == before
