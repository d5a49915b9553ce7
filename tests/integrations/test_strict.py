"""Strict mode changes what the model is shown, and not what is enforced or sent."""

import json

import jsonschema_rs
import pytest

from tests.integrations.strict_rules import check_strict
from tests.support.packages import generate_package, obj, one_operation, read_tool

NULLABLE = {"type": ["string", "null"]}
NODE = {"$ref": "#/components/schemas/Node"}
BODY = obj(
    ["parent"],
    parent=NULLABLE,
    note=NULLABLE,
    code={"type": "string", "minLength": 3},
    count={"type": "integer", "maximum": 9},
    size={"type": "string", "enum": ["s", "m"]},
    lines={"type": "array", "items": obj(["sku"], sku="string", gift="boolean")},
    gaps={"type": "array", "items": NULLABLE},
    method={
        "oneOf": [
            obj(["kind", "ref"], kind={"const": "card"}, ref=NULLABLE),
            obj(["kind"], kind={"const": "bank"}, ref="string"),
        ]
    },
    tree=NODE,
)
NOTHING = dict.fromkeys(BODY["properties"])


def spec_of(body):
    node = obj(label="string", children={"type": "array", "items": NODE})
    return one_operation(
        "POST /things", body=body, openapi="3.1.0", schemas={"Node": node}
    )


@pytest.fixture(scope="module")
def finder(tmp_path_factory):
    flat = read_tool(inputs=dict.fromkeys(NOTHING.keys() - {"tree"}))
    tools = {"find": read_tool(), "find_flat": flat}
    return generate_package(tmp_path_factory.mktemp("strict"), spec_of(BODY), tools)


@pytest.fixture
def tools(finder, api):
    with finder.Tools(base_url=api.url) as client:
        yield client


def respond(tools, arguments):
    """Call as a model does that keeps to the strict schema."""
    schema = tools.definitions("openai-responses", strict=True)[0]["parameters"]
    check_strict("openai", schema)
    jsonschema_rs.validate(schema, arguments)
    call = {"call_id": "1", "name": "find", "arguments": json.dumps(arguments)}
    return json.loads(tools.respond("openai-responses", call, strict=True)["output"])


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        ({}, {}),
        ({"count": 0, "code": "abc"}, {"count": 0, "code": "abc"}),
        ({"lines": [{"sku": "a", "gift": None}]}, {"lines": [{"sku": "a"}]}),
        ({"gaps": [None, "a"]}, {"gaps": [None, "a"]}),
        ({"method": {"kind": "bank", "ref": None}}, {"method": {"kind": "bank"}}),
        (
            {"method": {"kind": "card", "ref": None}},
            {"method": {"kind": "card", "ref": None}},
        ),
        (
            {"tree": {"label": None, "children": [{"label": "a", "children": None}]}},
            {"tree": {"children": [{"label": "a"}]}},
        ),
    ],
)
def test_null_stays_only_where_it_cannot_mean_absent(given, sent, tools, api):
    assert respond(tools, NOTHING | given)["ok"]
    assert api.requests[0].json == {"parent": None} | sent


def test_what_cannot_be_expressed_is_said_and_still_enforced(tools, api):
    (definition, _) = tools.definitions("openai", strict=True)
    shown = definition["function"]["parameters"]["properties"]["code"]
    assert shown == {"type": ["string", "null"], "description": "Length at least 3."}
    error = respond(tools, NOTHING | {"code": "a"})["error"]
    assert (error["fields"][0]["field"], api.requests) == ("code", [])


def test_anthropic_keeps_optional_arguments_and_real_nulls(tools, api):
    flat = tools.view(only=["find_flat"])
    schema = flat.definitions("anthropic", strict=True)[0]["input_schema"]
    check_strict("anthropic", schema)
    assert schema["required"] == ["parent"]
    assert schema["properties"]["count"]["description"] == "At most 9."
    arguments = {"parent": "p", "note": None}
    call = {"id": "1", "name": "find_flat", "input": arguments}
    flat.respond("anthropic", call, strict=True)
    assert api.requests[0].json == arguments


def nested(levels):
    return obj(inner=nested(levels - 1)) if levels else "string"


@pytest.mark.parametrize(
    ("provider", "body", "reason"),
    [
        ("anthropic", obj(tree=NODE), "find: `tree.children[]` is recursive"),
        ("openai", obj(a=obj(b="object")), "find: `a.b` is an object with free-form"),
        ("openai", obj(a="array"), "find: `a[]` takes a value of any type"),
        ("openai", nested(11), "find: 11 levels of nesting"),
        (
            "openai",
            obj(["a"], a={"type": "integer", "enum": list(range(1001))}),
            "find: 1001 enum values",
        ),
        (
            "anthropic",
            obj(**{f"a{n}": "string" for n in range(25)}),
            "find (25): 25 optional arguments",
        ),
    ],
)
def test_a_tool_that_cannot_fit_is_named(provider, body, reason, generate):
    package = generate(spec_of(body), {"find": read_tool()})
    with pytest.raises(package.ConfigurationError) as raised:
        package.definitions(provider, strict=True)
    assert reason in str(raised.value)
