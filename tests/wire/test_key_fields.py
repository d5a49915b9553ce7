"""`idempotency.field`: where in a request the key can go."""

from urllib.parse import parse_qsl

import pytest

from tests.support.packages import (
    obj,
    one_operation,
    parameter,
    toolcharter,
    write_overlay,
    write_tool,
)

MAP = {"type": "object", "additionalProperties": {"type": "string"}}
BODY = obj(
    amount="integer",
    metadata={"anyOf": [MAP, {"type": "string", "enum": [""]}]},
    counts={"type": "object", "additionalProperties": {"type": "integer"}},
    source=obj(
        ["trace"],
        trace=obj(["id"], id={"type": "string", "maxLength": 20}),
        app="string",
    ),
)
FILTER = parameter("by", schema=MAP, style="deepObject")


def tool(field, **keys):
    return write_tool(approval="never", limit={"calls": 9, "per": "1h"}) | {
        "idempotency": {"field": field},
        **keys,
    }


def spec(is_form=False):
    described = one_operation("POST /refunds", body=BODY, parameters=[FILTER])
    if is_form:
        encoding = {"metadata": {"style": "deepObject", "explode": True}}
        content = {"schema": BODY, "encoding": encoding}
        body = described["paths"]["/refunds"]["post"]["requestBody"]
        body["content"] = {"application/x-www-form-urlencoded": content}
    return described


def test_the_key_joins_what_else_its_object_holds(generate, api):
    tools = {
        "in_map": tool("metadata.intent", inputs={"metadata": None}),
        "deep": tool("source.trace.id", inputs={"source": None}),
        "in_query": tool("by.key", inputs={"amount": None}),
    }
    with generate(spec(), tools).Tools(base_url=api.url) as client:
        client.in_map(metadata={"ticket": "7", "intent": "the model's"})
        client.deep(source={"app": "desk"})
        client.deep()
        client.in_query(amount=1)
        assert not client.deep(source={"trace": {"id": "mine"}})["ok"]
    in_map, deep, alone, in_query = api.requests
    metadata = in_map.json["metadata"]
    assert (metadata["ticket"], len(metadata["intent"])) == ("7", 32)
    source = deep.json["source"]
    assert (source["app"], len(source["trace"]["id"])) == ("desk", 20)
    assert list(alone.json["source"]) == ["trace"]
    assert [(name, len(key)) for name, key in in_query.query] == [("by[key]", 32)]


def test_a_form_writes_the_key_as_its_map_is_written(generate, api):
    tools = {"refund": tool("metadata.intent", inputs={"amount": None})}
    tools["refund"]["idempotency"]["honoured"] = True
    with generate(spec(is_form=True), tools).Tools(base_url=api.url) as client:
        client.refund(amount=5)
    sent = dict(parse_qsl(api.requests[0].body.decode()))
    assert list(sent) == ["amount", "metadata[intent]"]
    assert api.requests[0].headers["idempotency-key"] == sent["metadata[intent]"]


@pytest.mark.parametrize("field", ["metadata", "by"])
def test_a_map_in_pairs_takes_other_members_beside_the_key(generate, api, field):
    tools = {"refund": tool(f"{field}.intent", inputs={field: None})}
    with generate(spec(is_form=True), tools).Tools(base_url=api.url) as client:
        assert client.call("refund", {field: {"ticket": "7"}})["ok"]
        assert not client.call("refund", {field: {"Intent": "mine"}})["ok"]
    (request,) = api.requests
    names = [name for name, _ in request.form + request.query]
    assert names == [f"{field}[ticket]", f"{field}[intent]"]


@pytest.mark.parametrize(
    ("field", "said"),
    [
        ("metadata", "`field: metadata.intent`"),
        ("amount", "cannot hold the key"),
        ("counts.key", "cannot hold the key"),
        ("source.ap", "'source' has no member 'ap'"),
        ("amount.key", "'amount' has no member 'key'"),
        ("metdata.intent", "Did you mean"),
        ("metadata.", "cannot hold the key"),
    ],
)
def test_a_field_that_cannot_hold_the_key_is_refused(tmp_path, field, said):
    result = toolcharter(
        "generate", write_overlay(tmp_path, spec(), {"a": tool(field)})
    )
    assert (result.exit_code != 0, said in result.output) == (True, True), result.output


def test_an_earlier_edition_is_only_warned_of_such_a_field(tmp_path):
    overlay = write_overlay(tmp_path, spec(), {"a": tool("metadata")}, toolcharter=2)
    result = toolcharter("generate", overlay)
    assert (result.exit_code, "unfit-key" in result.output) == (0, True), result.output
