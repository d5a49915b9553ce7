"""`repair`: what clients do to a call on its way is undone, and nothing is guessed."""

import itertools
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.packages import obj, parameter, read_tool, write_tool
from tests.wire.building import faults, package_of, tool

INTEGER, TEXT = {"type": "integer"}, {"type": "string"}
NODE = {"$ref": "#/components/schemas/Node"}
CARD = obj(["kind", "last"], kind={"const": "card"}, last="integer")
BANK = obj(["kind", "last"], kind={"const": "bank"}, last="string")
ORDER = obj(
    ["count"],
    count=INTEGER | {"maximum": 1000},
    price="number",
    gift="boolean",
    note="string",
    due={"type": "string", "format": "date"},
    level={"enum": [1, 2, 3]},
    parent={"type": ["integer", "null"]},
    either={"anyOf": [INTEGER, TEXT]},
    size={"anyOf": [INTEGER, {"enum": ["all"]}]},
    ids={"type": "array", "items": INTEGER},
    lines={"type": "array", "items": obj(["sku"], sku="string", units="integer")},
    pay={"oneOf": [CARD, BANK]},
    twin={"anyOf": [obj(a=INTEGER, b=TEXT), obj(a=TEXT, b=INTEGER)]},
    stock={"type": "object", "additionalProperties": INTEGER},
    tree=NODE,
    free={},
)
QUERY = [
    parameter("q", required=True),
    parameter("owner"),
    parameter("limit", schema=INTEGER),
    parameter("depth", schema={"type": ["integer", "null"]}),
    parameter("label", schema={"type": ["string", "null"]}),
    parameter("tag", "header"),
]
# Text that a careless repair would take for something else.
WORDS = st.sampled_from(["", "7", "1.10", "true", "null", "[1]", "{}", '"a"', "a b"])
NUMBERS = st.integers(-(2**64), 1000)
LINES = st.fixed_dictionaries({"sku": WORDS}, optional={"units": NUMBERS})
TYPED = {
    "price": NUMBERS | st.floats(allow_nan=False, allow_infinity=False),
    "gift": st.booleans(),
    "level": st.sampled_from([1, 2, 3]),
    "parent": NUMBERS | st.none(),
    "ids": st.lists(NUMBERS, max_size=3),
    "lines": st.lists(LINES, max_size=2),
    "stock": st.dictionaries(WORDS, NUMBERS, max_size=2),
}
AS_THEY_ARE = {
    "note": WORDS,
    "either": NUMBERS | WORDS,
    "free": st.none() | WORDS | st.lists(WORDS, max_size=2),
    "pay": st.fixed_dictionaries({"kind": st.just("bank"), "last": WORDS}),
}
ORDERS = st.fixed_dictionaries({"count": NUMBERS}, optional=TYPED | AS_THEY_ARE)
seeded = settings(
    max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
scopes = map(str, itertools.count())


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    nodes = [obj(child=NODE, n=INTEGER, kind={"const": kind}) for kind in "abc"]
    small = {"unless": {"count": {"minimum": 0, "maximum": 5}}}
    tools = {
        "order": tool("POST /", body=ORDER),
        "buy": tool("POST /", write_tool(approval=small), body=ORDER),
        "search": tool(parameters=QUERY),
        "rename": tool("POST /", write_tool(), parameters=QUERY),
        "strict": tool(overlay=read_tool(repair=False), parameters=QUERY),
    }
    schemas = {"Node": {"anyOf": nodes}}
    return package_of(
        tmp_path_factory, tools, schemas, toolcharter=2, runtime="installed"
    )


@pytest.mark.parametrize(
    ("arguments", "sent"),
    [
        ({"count": "317", "price": "2.50"}, {"count": 317, "price": 2.5}),
        ({"gift": "false", "level": "2"}, {"gift": False, "level": 2}),
        ({"ids": "[1, 2]", "size": "5"}, {"ids": [1, 2], "size": 5}),
        ({"ids": '["1"]', "parent": "null"}, {"ids": [1], "parent": None}),
        (
            {"lines": ['{"sku": "7", "units": "2"}']},
            {"lines": [{"sku": "7", "units": 2}]},
        ),
        ({"lines": [{"sku": "", "units": None}]}, {"lines": [{"sku": ""}]}),
        ({"pay": '{"kind":"card","last":"42"}'}, {"pay": {"kind": "card", "last": 42}}),
        ({"stock": {"a": "1"}}, {"stock": {"a": 1}}),
        ({"gift": None, "ids": "", "due": "", "note": None, "parent": ""}, {}),
        (
            {"count": "9", "note": "", "either": "5"},
            {"count": 9, "note": "", "either": "5"},
        ),
    ],
)
def test_what_is_repaired(send, arguments, sent):
    assert send("order", **{"count": 1} | arguments).json == {"count": 1} | sent


@pytest.mark.parametrize(
    "arguments",
    [
        *(
            {"count": v}
            for v in (None, "", "007", " 7", "7.5", "1_0", "\u0667", "true")
        ),
        *({"price": v} for v in ("NaN", "1e999", "1e-999", "1,5", "0." + "1" * 30)),
        *({"gift": v} for v in ("False", "yes", "1", 1, "null")),
        *({"ids": v} for v in ("1,2", "1", 1, "[1", "[NaN]", "[" * 5000)),
        {"stock": '{"a": 1, "a": 2}'},
        {"note": 7},
        {"size": '"all"'},
        {"colour": None},
        {"colour": ""},
    ],
    ids=lambda arguments: str(arguments)[:30],
)
def test_nothing_else_is_guessed(tools, api, arguments):
    assert set(faults(tools.call("order", {"count": 1} | arguments))) == set(arguments)
    assert not api.requests


@pytest.mark.parametrize(
    "arguments",
    [{"twin": {"a": "1", "b": "2"}}, {"stock": {"a": None}}, {"ids": [1, None]}],
)
def test_two_readings_or_a_null_that_is_no_option_are_refused(tools, arguments):
    assert faults(tools.call("order", {"count": 1} | arguments))


def test_a_refusal_names_only_the_models_own_faults(tools):
    pay = {"kind": "card", "last": "42", "cvc": 1}
    found = faults(tools.call("order", {"count": "5000", "gift": "true", "pay": pay}))
    assert set(found) == {"count", "pay.cvc"}
    assert found["count"]["message"] == "Must be at most 1000."


def test_a_deep_recursive_union_is_repaired(send):
    tree, clean = {"kind": "c", "n": "1"}, {"kind": "c", "n": 1}
    for _ in range(30):
        tree, clean = ({"kind": "c", "child": each} for each in (tree, clean))
    assert send("order", count=1, tree=tree).json["tree"] == clean


def test_only_reads_drop_an_empty_optional_query_value(send):
    read = send("search", q="", owner="", tag="")
    assert (read.query, read.headers["tag"]) == ([("q", "")], "")
    assert send("rename", q="a", owner="", limit="").query == [
        ("q", "a"),
        ("owner", ""),
    ]


def test_a_tool_can_opt_out(tools, send):
    found = faults(tools.call("strict", {"q": "a", "limit": "5", "tag": None}))
    assert set(found) == {"limit", "tag"}
    assert send("strict", q="a", owner="").query == [("q", "a"), ("owner", "")]


def test_guards_approvers_and_the_trail_see_the_repaired_call(package, api):
    asked = []
    with package.Tools(base_url=api.url, approver=lambda r: bool(asked.append(r))) as t:
        assert t.call("buy", {"count": "5"})["ok"]
        assert not t.call("buy", {"count": "6", "ids": ["1"], "gift": None})["ok"]
        record = t.operator.trace()[-1]
    assert [request["arguments"] for request in asked] == [{"count": 6, "ids": [1]}]
    assert sorted(record["repaired"]) == ["count", "gift", "ids[0]"]


@seeded
@given(ORDERS)
def test_a_valid_call_is_never_changed(send, order):
    assert send("order", **order).json == order


@seeded
@given(st.fixed_dictionaries({"q": WORDS}, optional={"owner": WORDS}))
def test_a_valid_query_loses_only_its_empty_options(send, query):
    kept = {name: text for name, text in query.items() if text or name == "q"}
    assert dict(send("search", **query).query) == kept


@seeded
@given(ORDERS, st.randoms(use_true_random=False))
def test_a_repaired_call_and_its_clean_twin_are_one_operation(tools, api, order, rng):
    def as_a_proxy_sends(value):
        if isinstance(value, list):
            value = list(map(as_a_proxy_sends, value))
        elif isinstance(value, dict):
            value = {name: as_a_proxy_sends(each) for name, each in value.items()}
        return (
            json.dumps(value)
            if type(value) is not str and rng.random() < 0.6
            else value
        )

    mangled = {name: rng.choice([None, ""]) for name in ("gift", "ids", "due")}
    for name, value in order.items():
        mangled[name] = value if name in AS_THEY_ARE else as_a_proxy_sends(value)
    view, before = tools.view(scope=next(scopes)), len(api.requests)
    first, second = rng.sample([order, mangled], 2)

    assert "replayed" not in view.call("buy", first)
    assert view.call("buy", second)["replayed"]
    assert [request.json for request in api.requests[before:]] == [order]


def test_null_as_text_is_left_out_only_where_it_cannot_be_text(send):
    request = send("search", q="a", depth="null", label="null")
    assert request.query == [("q", "a"), ("label", "null")]
