"""Null and empty values, which have no spelling outside JSON."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.packages import obj, parameter, read_tool, write_tool
from tests.wire.building import content, faults, package_of, tool
from toolcharter_runtime.http.request import styles

FORM = "application/x-www-form-urlencoded"
IDS = {"type": "array", "items": {"type": "integer"}}
NULLABLE = {
    "any_of": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
    "listed": {"type": ["string", "null"]},
    "flagged": {"type": "string", "nullable": True},
    "swagger": {"type": "string", "x-nullable": True},
    "choice": {"enum": ["a", None]},
    "named": {"$ref": "#/components/schemas/Maybe"},
}
NEEDED = {"inputs": {"v": {"required": True}}}
PINNED = {"v": {"required": True}, "v.a": {"fixed": "x"}, "v.b": None}
FILES = {"type": "array", "items": {"type": "string", "format": "binary"}}


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    def needing(**operation):
        return tool("POST /", read_tool(**NEEDED), **operation)

    either = obj(ids=IDS, name="string")
    either["anyOf"] = [{"required": ["ids"]}, {"required": ["name"]}]
    nested = obj(["ids"], ids=IDS, name="string")
    few = write_tool(approval={"unless": {"ids": {"maxItems": 3}}})
    tools = {
        "maybe": tool(
            "POST /",
            parameters=[
                *(parameter(name, schema=each) for name, each in NULLABLE.items()),
                parameter("head", "header", NULLABLE["listed"]),
                parameter("crumb", "cookie", NULLABLE["listed"]),
                parameter("plain"),
            ],
            requestBody=content(FORM, obj(field=NULLABLE["listed"])),
        ),
        "query": needing(parameters=[parameter("v", schema={})]),
        "commas": needing(parameters=[parameter("v", schema={}, explode=False)]),
        "header": needing(parameters=[parameter("v", "header", {})]),
        "cookie": needing(parameters=[parameter("v", "cookie", {})]),
        "form": needing(requestBody=content(FORM, obj(v={}))),
        "files": needing(requestBody=content("multipart/form-data", obj(v=FILES))),
        "json": needing(body=obj(v=IDS)),
        "either": tool("POST /", requestBody=content(FORM, either)),
        "nested": tool(parameters=[parameter("v", schema=nested, style="deepObject")]),
        "pinned": tool(
            overlay=read_tool(inputs=PINNED),
            parameters=[parameter("v", schema=obj(a="string", b="string"))],
        ),
        "optional": tool(parameters=[parameter("v", schema=IDS, explode=False)]),
        "remove": tool("DELETE /", few, parameters=[parameter("ids", schema=IDS)]),
    }
    return package_of(
        tmp_path_factory, tools, {"Maybe": NULLABLE["listed"]}, repair=False
    )


def test_a_null_that_the_spec_allows_sends_nothing_even_without_repair(tools, send):
    request = send("maybe", **dict.fromkeys([*NULLABLE, "head", "crumb", "field"]))
    assert (request.query, request.body) == ([], b"")
    assert (request.headers["head"], request.headers["cookie"]) == (None, None)
    assert set(faults(tools.call("maybe", {"plain": None}))) == {"plain"}


@pytest.mark.parametrize("name", ["query", "commas", "header", "cookie", "form"])
def test_a_required_value_must_reach_the_api(tools, api, name):
    for nothing in ([], {}, None):
        assert set(faults(tools.call(name, {"v": nothing}))) == {"v"}
    assert not api.requests
    for something in ([0], 0, False, {"a": 1}):
        assert tools.call(name, {"v": something})["ok"]


def test_emptiness_is_judged_as_it_is_encoded(tools, send):
    for hollow in ({"a": []}, {"a": None}, [None]):
        assert faults(tools.call("query", {"v": hollow}))
    assert send("query", v={"a": None, "b": [1, None]}).query == [("b", "1")]
    assert faults(tools.call("files", {"v": []}))
    assert "v.ids" in faults(tools.call("nested", {"v": {"ids": [], "name": "a"}}))
    assert send("json", v=[]).json == {"v": []}
    assert send("pinned", v={}).query == [("a", "x")]
    assert send("optional", v=[]).query == []


def test_an_empty_value_does_not_stand_for_its_group(tools, send):
    assert faults(tools.call("either", {"ids": []}))
    assert send("either", ids=[], name="a").form == [("name", "a")]


def test_an_empty_list_is_not_a_short_one_to_an_approval(package, api):
    with package.Tools(base_url=api.url) as tools:
        assert tools.call("remove", {"ids": []})["error"]["code"] == "approval_required"
        assert tools.call("remove", {"ids": [1]})["ok"]
    assert [request.query for request in api.requests] == [[("ids", "1")]]


@given(
    st.sampled_from(["form", "deepObject", "pipeDelimited"]),
    st.booleans(),
    st.recursive(
        st.none() | st.just(0),
        lambda inner: (
            st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner)
        ),
        max_leaves=3,
    ),
)
def test_a_form_field_sends_nothing_exactly_when_it_has_no_pair(style, explode, value):
    source = {"name": "v", "location": "body", "style": style, "explode": explode}
    assert styles.sends_nothing(source, value) == (not styles.pairs(source, value))
