"""What `output` keeps of a reply, and how its paths are checked."""

import pytest

from tests.support.api import Reply
from tests.support.packages import obj, one_operation, parameter, read_tool
from toolcharter_runtime.schemas.validation import satisfies


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


SCHEMAS = {
    "Base": obj(["id"], id="string", password={"type": "string", "writeOnly": True}),
    "Order": {
        "allOf": [
            ref("Base"),
            obj(
                items={"type": "array", "items": obj(sku="string", cost="integer")},
                payment={"oneOf": [obj(last4="string"), obj(iban="string")]},
                customer={"anyOf": [{"type": "string"}, ref("Base")]},
                parent=ref("Order"),
                broken={"$ref": "#/nowhere"},
                **{"@odata.count": "integer"},
            ),
        ]
    },
}
ORDER = one_operation(returns=ref("Order"), schemas=SCHEMAS)
ORDERS = one_operation(
    returns={"type": "array", "items": ref("Order")}, schemas=SCHEMAS
)


def test_paths_reach_through_every_kind_of_combination(client, api):
    paths = ["id", "items[].sku", "payment.iban", "customer.id", "@odata.count"]
    api.default = Reply(
        {
            "id": "o1",
            "items": [{"sku": "s", "cost": 3}],
            "payment": {"iban": "PT50", "last4": "42"},
            "customer": "c1",
            "@odata.count": 1,
            "margin": 9,
        }
    )
    assert client(ORDER, read_tool(output=paths))()["data"] == {
        "id": "o1",
        "items": [{"sku": "s"}],
        "payment": {"iban": "PT50"},
        "customer": "c1",
        "@odata.count": 1,
    }


@pytest.mark.parametrize("path", ["id", "[].id"])
def test_a_top_level_list_takes_either_spelling(client, api, path):
    api.default = Reply([{"id": "o1", "margin": 9}])
    assert client(ORDERS, read_tool(output=[path]))()["data"] == [{"id": "o1"}]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("items[].skus", "Did you mean 'sku'?"),
        ("payment.last", "Did you mean 'last4'?"),
        ("id.length", "Its type is string"),
        ("id[]", "is not a list"),
        ("[].id", "is not a list"),
        ("parent." * 500 + "id", "over 32 steps"),
        ("password", "no field 'password'"),
    ],
)
def test_a_path_that_is_not_in_the_response_is_refused(refusal, path, expected):
    assert expected in refusal(ORDER, read_tool(output=[path]))


def test_a_path_in_an_undescribed_reply_is_a_warning(lowered):
    contract = lowered(one_operation(), read_tool(output=["a.b"]))
    assert contract["output"]["keep"] == {"a": {"b": True}}
    assert "untyped-output" in contract["warning_codes"]


def test_a_whole_reply_is_typed_despite_recursion_and_broken_references(lowered):
    fields = lowered(ORDER, read_tool())["output"]["schema"]["properties"]
    assert fields["id"] == {"type": "string"}
    assert fields["broken"] == {}
    assert fields["parent"] == {"type": "object"}


@pytest.mark.parametrize(
    ("media_type", "sent", "path", "kept"),
    [
        ("application/x-ndjson", '{"a": 1, "b": 2}\n', "a", {"a": 1}),
        (
            "text/event-stream",
            'data: {"a": 1, "b": 2}\n\n',
            "data.a",
            {"data": {"a": 1}},
        ),
    ],
)
def test_a_stream_is_checked_and_typed_as_the_list_it_becomes(
    client, lowered, api, media_type, sent, path, kept
):
    reply = {"content": {media_type: {"schema": obj(a="integer", b="integer")}}}
    spec, tool = one_operation(responses={"200": reply}), read_tool(output=[path])
    api.default = Reply(sent.encode(), headers={"Content-Type": media_type})

    assert client(spec, tool)()["data"] == [kept]
    assert satisfies(lowered(spec, tool)["output"]["schema"], [kept])


def test_a_reply_of_lists_and_maps_that_doubles_stays_small(lowered):
    levels = {
        f"L{n}": {"anyOf": [{"items": inner}, {"additionalProperties": inner}]}
        for n in range(40)
        for inner in [ref(f"L{n + 1}")]
    }
    spec = one_operation(returns=ref("L0"), schemas=levels | {"L40": {}})
    assert len(str(lowered(spec, read_tool())["output"]["schema"])) < 500_000


def test_a_conventional_cursor_needs_no_paging_key(client, api):
    page = obj(rows={"type": "array"}, meta=obj(nextCursor="string"))
    spec = one_operation(parameters=[parameter("cursor")], returns=page)
    api.default = Reply({"rows": [1], "meta": {"nextCursor": "abc"}})
    assert client(spec, read_tool(output=["rows"]))()["next_page"] == {"cursor": "abc"}


def test_an_empty_accept_header_drops_the_one_from_the_spec(client, api):
    api.default = Reply({"id": "o1", "margin": 9})
    tool = read_tool(output=["id"], headers={"Accept": ""})
    assert client(ORDER, tool)()["data"] == {"id": "o1"}
    assert api.requests[0].headers["accept"] == "*/*"
