"""Dotted `inputs` through unions, lists and maps, and the ways round a rule."""

import pytest

from tests.support.packages import (
    json_content,
    obj,
    one_operation,
    parameter,
    read_tool,
    write_tool,
)
from toolcharter_runtime.schemas.validation import satisfies


def array(items):
    return {"type": "array", "items": items}


CARD = obj(["kind", "last4"], kind={"enum": ["card"]}, last4="string", more=obj(cvc={}))
BANK = obj(["kind", "iban"], kind={"enum": ["bank"]}, iban="string", more=obj(bic={}))
LINE = obj(sku="string", price="integer")
SPEC = one_operation(
    "POST /x",
    parameters=[parameter("X-Team", "header")],
    body=obj(
        method={"oneOf": [CARD, BANK]},
        labels={"oneOf": [array({"type": "string"}), array(obj(name="string"))]},
        one_or_many={"oneOf": [array(LINE), LINE]},
        lines=array(LINE),
        line=LINE,
        anything={},
        prices={"type": "object", "additionalProperties": LINE},
        coded={"type": "object", "patternProperties": {"^n_": {"type": "integer"}}},
        text={"type": "string", "nullable": True},
        day={"type": ["string", "integer"]},
        count="integer",
        capture="boolean",
    ),
)


@pytest.mark.parametrize(
    ("inputs", "good", "bad"),
    [
        ({"labels[].name": None}, [{"name": "a"}], ["a"]),
        ({"one_or_many.sku": None}, {"sku": "a"}, [{"sku": "a"}]),
        ({"one_or_many[].sku": None}, [{"sku": "a"}], {"sku": "a"}),
        ({"anything[].sku": None}, [{"sku": "a"}], {"sku": "a"}),
        ({"coded.n_a": None}, {"n_a": 1}, {"n_a": "1"}),
        ({"line": {"maxProperties": 1}, "line.sku": None, "line.price": None},
         {"price": 1}, {"price": 1, "sku": "a"}),
        ({"method.kind": None, "method.iban": None, "method.more.bic": None},
         {"kind": "bank", "iban": "a", "more": {"bic": 1}}, {"kind": "card"}),
        ({"text": {"minLength": 1}}, "a", None),
        ({"day": {"format": "date"}}, "2030-01-01", 5),
        ({"capture": {"const": "no"}}, False, True),
    ],
)  # fmt: skip
def test_a_rule_picks_the_values_that_it_is_about(lowered, inputs, good, bad):
    contract = lowered(SPEC, write_tool(inputs=inputs))
    [schema] = contract["input_schema"]["properties"].values()
    assert satisfies(schema, good)
    assert not satisfies(schema, bad)


TAGGED = {"method.kind": None, "method.iban": None}


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        ({"lines[].price": {"fixed": 0}, "lines.price": None}, "the same input"),
        ({"prices.*.price": {"fixed": 0}}, "* is only for `output`"),
        ({"line[].sku": None}, "Remove the []"),
        ({"line": {"enum": [{"sku": "a"}]}, "line.sku": None}, "only listed values"),
        ({"anything" + ".a" * 500: None}, "over 32 steps"),
        ({"count": {"format": "date"}}, "says nothing about"),
        ({"text": {"fixed": 12}}, "put it in quotes"),
        ({"X-Team": {"fixed": "São Paulo"}}, "printable ASCII"),
        (TAGGED | {"method.kind": {"fixed": "bnk"}}, "Did you mean 'bank'?"),
        (TAGGED | {"method.more.bik": None}, "Did you mean 'bic'?"),
        (TAGGED | {"method.kind": {"fixed": "bank"}, "method.last4": None},
         "no alternative has 'last4'"),
        (TAGGED | {"method.last4": {"name": "iban"}}, "Two inputs are named 'iban'"),
    ],
)  # fmt: skip
def test_a_rule_that_cannot_be_honoured_is_refused(refusal, inputs, expected):
    assert expected in refusal(SPEC, write_tool(inputs=inputs))


def test_yes_and_no_are_booleans_where_nothing_else_fits(client, lowered, api):
    inputs = {"capture": {"fixed": "no"}, "text": {"fixed": "no"}}
    assert client(SPEC, write_tool(inputs=inputs))()["ok"]
    assert api.requests[0].json == {"capture": False, "text": "no"}
    tool = write_tool(approval={"unless": {"capture": {"const": "no"}}})
    assert lowered(SPEC, tool)["approval"] == {"unless": {"capture": {"const": False}}}


@pytest.mark.parametrize(
    ("operation", "door"),
    [
        ({"parameters": [parameter("team")], "body": obj(team="string")}, "query_team"),
        ({"parameters": [parameter("Team", "header")], "body": obj(team={})}, "Team"),
        ({"parameters": [parameter("team")], "body": array(obj(team={}))}, "body.team"),
    ],
)
def test_a_common_value_has_no_second_name(refusal, lowered, operation, door):
    spec = one_operation("POST /x", **operation)
    defaults = {"inputs": {"team": {"context": "team"}}}
    assert f"as '{door}'" in refusal(spec, write_tool(), defaults=defaults)
    tool = write_tool(inputs={door: {"context": "team"}})
    inputs = lowered(spec, tool, defaults=defaults)["request"]["inputs"]
    assert str(inputs).count("'context': 'team'") == 2


def test_a_fixed_path_value_cannot_change_the_route(refusal):
    spec = one_operation("GET /a/{b}/c", parameters=[parameter("b", "path")])
    assert "cannot be sent" in refusal(spec, read_tool(inputs={"b": {"fixed": ".."}}))


def test_an_optional_body_that_needs_one_of_two_can_be_left_out(lowered):
    either = {"anyOf": [{"required": ["a"]}, {"required": ["b"]}]}
    body = json_content(obj(a="string", b="string") | either)
    spec = one_operation("POST /x", requestBody=body)
    assert "body" not in lowered(spec, write_tool(inputs={}))["request"]


def test_a_long_path_through_a_recursive_union_stays_small(lowered):
    link = {"$ref": "#/components/schemas/Link"}
    union = {"oneOf": [obj(kind={"const": n}, next=link) for n in range(3)]}
    spec = one_operation("POST /x", body=obj(v=link), schemas={"Link": union})
    contract = lowered(spec, write_tool(inputs={"v" + ".next" * 25 + ".kind": None}))
    assert len(str(contract["input_schema"])) < 200_000
