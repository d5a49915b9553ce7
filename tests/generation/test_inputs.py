"""What `inputs` lets a model pass, and what then reaches the API."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.packages import (
    json_content,
    obj,
    one_operation,
    parameter,
    read_tool,
    write_tool,
)
from toolcharter.lower.naming import argument_names

is_provider_safe = re.compile(r"[A-Za-z0-9_.-]{1,64}").fullmatch
LINE = obj(["sku"], sku="string", price="integer", note="string")
ORDER = one_operation(
    "POST /orders/{id}",
    parameters=[parameter("id", "path"), parameter("dry_run")],
    body=obj(
        ["currency"],
        amount={"type": "integer", "minimum": 1, "maximum": 900, "nullable": True},
        currency={"type": "string", "enum": ["usd", "brl"]},
        customer="string",
        address=obj(["city"], city="string", zip="string", country="string"),
        lines={"type": "array", "items": LINE},
        metadata={"type": "object", "additionalProperties": {"type": "string"}},
    ),
)
NEEDED = {"id": None, "currency": {"fixed": "usd"}}


def narrowed(**inputs):
    return write_tool(inputs=NEEDED | inputs)


def faulty_fields(result):
    return {fault["field"] for fault in result["error"]["fields"]}


def test_rename_fixed_and_context_reach_the_wire_and_stay_hidden(client, api):
    tool = narrowed(amount={"name": "cents"}, customer={"context": "customer_id"})
    call = client(ORDER, tool, context={"customer_id": "c9"})

    assert call(id="o1", cents=5)["ok"]
    assert api.requests[0].json == {"currency": "usd", "amount": 5, "customer": "c9"}
    hidden = {"amount": 5, "currency": "brl", "customer": "c1", "dry_run": "1"}
    assert faulty_fields(call(id="o1", **hidden)) == set(hidden)
    assert len(api.requests) == 1


def test_nested_rules_apply_to_objects_and_to_each_item(client, api):
    rules = {
        "address.city": None,
        "address.zip": {"name": "postcode"},
        "lines[].sku": {"pattern": "^S"},
        "lines[].price": {"fixed": 0},
        "metadata.source": {"fixed": "agent"},
    }
    call = client(ORDER, narrowed(**rules))

    address, lines = {"city": "Natal", "postcode": "59"}, [{"sku": "S1"}, {"sku": "S2"}]
    assert call(id="o1", address=address, lines=lines)["ok"]
    assert api.requests[0].json == {
        "currency": "usd",
        "address": {"city": "Natal", "zip": "59"},
        "lines": [{"sku": "S1", "price": 0}, {"sku": "S2", "price": 0}],
        "metadata": {"source": "agent"},
    }
    assert not call(id="o1", lines=[{"sku": "S1", "price": 1}])["ok"]
    assert not call(id="o1", lines=[{"sku": "x"}])["ok"]
    assert not call(id="o1", address={"city": "Natal", "country": "BR"})["ok"]
    assert not call(id="o1", metadata={"source": "person"})["ok"]


def test_leaving_an_object_out_does_not_escape_its_fixed_member(lowered):
    tool = narrowed(**{"address.city": None, "address.country": {"fixed": "BR"}})
    assert "address" in lowered(ORDER, tool)["input_schema"]["required"]


def test_a_misspelt_nested_member_is_refused(client, api):
    result = client(ORDER, write_tool())(
        id="o1", currency="usd", address={"city": "Natal", "zipp": "59"}
    )
    assert faulty_fields(result) == {"address.zipp"}
    assert api.requests == []


def test_null_cannot_step_around_a_bound_on_an_amount(client):
    call = client(ORDER, narrowed(amount={"maximum": 50}) | {"repair": False})
    assert [call(id="o", amount=a)["ok"] for a in (50, 51, None)] == [
        True,
        False,
        False,
    ]


def test_a_fixed_tag_picks_its_branch_of_a_union(client, api):
    card = obj(["kind", "last4"], kind={"enum": ["card"]}, last4="string")
    bank = obj(["kind", "iban"], kind={"enum": ["bank"]}, iban="string")
    spec = one_operation("POST /pay", body=obj(method={"oneOf": [card, bank]}))
    inputs = {"method.kind": {"fixed": "bank"}, "method.iban": None}

    assert client(spec, write_tool(inputs=inputs))(method={"iban": "PT50"})["ok"]
    assert api.requests[0].json == {"method": {"kind": "bank", "iban": "PT50"}}


def test_a_body_that_needs_one_of_several_properties_stays_flat(client, lowered):
    either = {"anyOf": [{"required": ["email"]}, {"required": ["phone"]}]}
    spec = one_operation("POST /x", body=obj(email="string", phone="string") | either)
    call = client(spec, write_tool())

    assert call(phone="1")["ok"]
    assert call()["error"]["code"] == "invalid_arguments"
    assert "at least one of: email, phone" in lowered(spec, write_tool())["description"]


def test_listing_a_common_input_keeps_its_fixed_value(lowered):
    tool = write_tool(inputs={"id": None, "currency": None})
    contract = lowered(ORDER, tool, defaults={"inputs": {"currency": {"fixed": "brl"}}})
    assert list(contract["input_schema"]["properties"]) == ["id"]


def test_renaming_a_common_input_does_not_hand_it_to_the_model(refusal):
    tool = write_tool(inputs={"id": None, "currency": {"name": "money"}})
    defaults = {"inputs": {"currency": {"fixed": "brl"}}}
    assert "never sees it" in refusal(ORDER, tool, defaults=defaults)


def test_a_misspelt_common_input_is_an_error(refusal):
    defaults = {"inputs": {"custmer": {"fixed": "c1"}}}
    assert "Did you mean 'customer'?" in refusal(ORDER, write_tool(), defaults=defaults)


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        ({"ammount": None}, "Did you mean 'amount'?"),
        ({"amount": {"maximum": 901}}, "only tighten"),
        ({"amount": {"exclusiveMinimum": -5}}, "only tighten"),
        ({"amount": {"minimum": 901}}, "no integer"),
        ({"amount": {"maxLength": 3}}, "says nothing about"),
        ({"amount": {"type": "string"}}, "not string"),
        ({"amount": {"fixed": "5"}}, "is not allowed"),
        ({"currency": {"enum": ["usd", "brll"]}}, "Did you mean 'brl'?"),
        ({"currency": {"required": False}}, "the API requires"),
        ({"amount": {"name": "id"}}, "Two inputs are named 'id'"),
        ({"address.zip": None}, "also requires 'city'"),
        ({"address.city": None, "address.zipp": None}, "Did you mean 'zip'?"),
        ({"customer.id": None}, "cannot lead into"),
    ],
)
def test_faulty_rules_are_refused(refusal, inputs, expected):
    assert expected in refusal(ORDER, narrowed(**inputs))


def test_a_required_argument_cannot_be_left_out(refusal):
    assert "requires 'currency'" in refusal(ORDER, write_tool(inputs={"id": None}))


def test_a_free_form_map_cannot_smuggle_an_unlisted_parameter(refusal, lowered):
    parameters = [parameter("filter", schema={"type": "object"}), parameter("sudo")]
    spec = one_operation(parameters=parameters)
    assert "could set 'sudo'" in refusal(spec, read_tool(inputs={"filter": None}))
    contract = lowered(spec, read_tool(inputs={"filter.colour": None}))
    assert not contract["input_schema"]["properties"]["filter"]["additionalProperties"]


def test_a_parameter_may_share_a_read_only_schema(client, api):
    number = {"type": "integer", "readOnly": True}
    spec = one_operation("GET /a/{n}", parameters=[parameter("n", "path", number)])
    assert client(spec, read_tool())(n=4)["ok"]
    assert api.requests[0].path == "/a/4"


def test_an_empty_list_cannot_stand_for_a_required_parameter(client):
    ids = parameter("ids", schema={"type": "array", "items": {}}, required=True)
    call = client(one_operation(parameters=[ids]), read_tool())
    assert [call(ids=ids)["ok"] for ids in ([1], [])] == [True, False]


def test_an_empty_object_cannot_stand_for_a_required_form_field(client):
    form = {
        "schema": obj(["features"], features=obj(cancel="boolean")),
        "encoding": {"features": {"style": "deepObject"}},
    }
    body = {"content": {"application/x-www-form-urlencoded": form}}
    call = client(one_operation("POST /x", requestBody=body), write_tool())
    assert [call(features=f)["ok"] for f in ({"cancel": True}, {})] == [True, False]


def test_a_branch_may_require_a_property_that_is_not_described(client):
    either = {"oneOf": [{"required": ["email"]}, {"required": ["phone"]}]}
    call = client(
        one_operation("POST /x", body=obj(email="string") | either), write_tool()
    )
    assert [call(**given)["ok"] for given in ({"phone": "1"}, {})] == [True, False]


def test_an_optional_body_can_be_left_out_whole(client, api):
    body = json_content(obj(["reason"], reason="string"))
    spec = one_operation("POST /x", parameters=[parameter("id")], requestBody=body)
    assert client(spec, write_tool(inputs={"id": None}))(id="1")["ok"]
    assert api.requests[0].body == b""


def test_what_http_cannot_carry_is_reported(lowered, refusal):
    form = {"application/x-www-form-urlencoded": {"schema": {"type": "array"}}}
    spec = one_operation("POST /x", requestBody={"content": form})
    assert "has no fields" in refusal(spec, write_tool())
    spec = one_operation(parameters=[parameter("My Key", "header")])
    assert "'My Key' is no header name" in lowered(spec, read_tool())["repairs"][0]


def test_a_broken_schema_of_an_unlisted_input_does_not_block(lowered):
    spec = one_operation("POST /x", body=obj(a="string", b={"$ref": "#/nowhere"}))
    contract = lowered(spec, write_tool(inputs={"a": None}))
    assert list(contract["input_schema"]["properties"]) == ["a"]


def test_credentials_and_idempotency_keys_are_never_arguments(client, api, monkeypatch):
    key = {"type": "string", "format": "uuid"}
    spec = one_operation(
        "POST /x",
        parameters=[
            parameter("x-api-key", "header", required=True),
            parameter("PayPal-Request-Id", "header", key, required=True),
        ],
    )
    monkeypatch.setenv("KEY", "secret-key")
    auth = {"type": "header", "name": "X-API-Key", "env": "KEY"}

    assert client(spec, write_tool(), auth=auth)()["ok"]
    headers = api.requests[0].headers
    assert headers["X-API-Key"] == "secret-key"
    assert [len(p) for p in headers["PayPal-Request-Id"].split("-")] == [8, 4, 4, 4, 12]


def test_a_uuid_key_needs_room_for_one(refusal):
    key = parameter("Idempotency-Key", "header", {"type": "string", "format": "uuid"})
    spec = one_operation("POST /x", parameters=[key])
    assert "must be a UUID" in refusal(spec, write_tool(idempotency={"max_length": 32}))


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"approval": {"unless": {"ammount": {"maximum": 5}}}}, "mean 'amount'?"),
        ({"approval": {"unless": {"customer": {"maximum": 5}}}}, "says nothing"),
        ({"approval": {"unless": {"currency": {"const": "usdd"}}}}, "mean 'usd'?"),
        ({"idempotency": {"identity": ["idd"]}}, "mean 'id'?"),
        ({"idempotency": {"field": "custome"}}, "mean 'customer'?"),
        ({"paging": {"argument": "page"}}, "no argument 'page'"),
        ({"media_type": "text/csv"}, "application/json"),
    ],
)
def test_keys_that_name_arguments_are_checked(refusal, keys, expected):
    assert expected in refusal(ORDER, write_tool(**keys))


@pytest.mark.parametrize("method", ["PUT", "PATCH", "DELETE"])
def test_only_a_write_may_change_things(refusal, method):
    assert "level: write" in refusal(one_operation(f"{method} /x"), read_tool())


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["path", "query", "header", "body"]),
            st.text("ab_[]$<é", max_size=4) | st.just("x" * 70),
        ),
        unique=True,
    )
)
def test_default_names_are_distinct_and_safe(wire):
    names = argument_names(wire)
    assert len(set(names)) == len(wire)
    assert all(map(is_provider_safe, names))
    for (location, written), name in zip(wire, names, strict=True):
        assert name == written or location != "body" or not is_provider_safe(written)
