import gzip
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.api import Reply
from tests.support.packages import obj, parameter, read_tool, write_tool
from tests.wire.building import package_of, tool

ITEM = obj(id="integer", owner=obj(name="string"))
LIST = obj(data={"type": "array", "items": ITEM}, has_more="boolean", next="string")
QUERY = [
    *(parameter(n, schema={"type": "integer"}) for n in ("page", "offset", "per_page")),
    parameter("after"),
]
ERRORS = {"404": {"code": "no_thing", "hint": "Check the id", "use": "whole"}}
JSON = st.recursive(
    st.floats() | st.text(st.characters()) | st.just("é" * 700),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=25,
)


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    def listing(**keys):
        overlay = read_tool(max_items=3, **keys)
        return tool(overlay=overlay, parameters=QUERY, returns=LIST)

    def paged(argument, **keys):
        return listing(paging={"argument": argument, "more": "has_more"} | keys)

    renamed = {"page": {"name": "sheet"}, "per_page": None}
    chosen = read_tool(output=["id", "owner.name"], errors=ERRORS)
    tools = {
        "whole": tool(),
        "small": tool(overlay=read_tool(max_bytes=1000)),
        "chosen": tool(overlay=chosen, returns=ITEM),
        "write": tool("POST /", write_tool()),
        "linked": tool(
            overlay=read_tool(max_items=3, inputs=renamed), parameters=QUERY
        ),
        "by_id": paged("after", source="data[].id"),
        "by_token": paged("after", source="next"),
        "by_page": paged("page", kind="page"),
        "by_offset": paged("offset", kind="offset"),
    }
    return package_of(tmp_path_factory, tools)


@pytest.fixture
def ask(tools, api):
    def ask(name, body, media_type="application/json", status=200, headers=(), **args):
        api.default = Reply(body, status, {"content-type": media_type, **dict(headers)})
        result = tools.call(name, args)
        json.dumps(result, allow_nan=False, ensure_ascii=False).encode()
        return result

    return ask


def page_of(count, more=True):
    return {"data": [{"id": i} for i in range(count)], "has_more": more, "next": "t2"}


@pytest.mark.parametrize(
    ("body", "media_type", "data"),
    [
        (b"", None, None),
        (b"caf\xe9", "text/plain; charset=latin-1", "café"),
        (b'\xef\xbb\xbf{"a":1}', "text/html", {"a": 1}),
        (b'[NaN,"\\ud800",9007199254740993]', None, [None, "\ufffd", 2**53 + 1]),
        (b"caf-dma", "text/plain; charset=punycode", "caf-dma"),
        (b"{oops", "application/json", "{oops"),
        (
            b"\0\xff",
            "image/png",
            {"media_type": "image/png", "bytes": 2, "base64": "AP8="},
        ),
        (b'{"a":1}\n\n{"a":2}', "application/jsonl", [{"a": 1}, {"a": 2}]),
        (
            b': hi\r\nevent: e\r\ndata: {"a":\r\ndata: 1}\r\n\r\ndata: end\n\n',
            "text/event-stream",
            [{"event": "e", "data": {"a": 1}}, {"data": "end"}],
        ),
    ],
)
def test_kinds_of_reply(ask, body, media_type, data):
    assert ask("whole", body, media_type) == {"ok": True, "data": data}


@pytest.mark.parametrize(
    ("body", "data"),
    [
        (
            {"id": 1, "ssn": 2, "owner": {"name": "a", "ssn": 2}},
            {"id": 1, "owner": {"name": "a"}},
        ),
        ({"owner": "u1"}, {"owner": "u1"}),
        ([{"owner": [{"ssn": 2}]}], [{"owner": [{}]}]),
        (b'{"id": 1, "ssn": 2', None),
        (b"<ssn>2</ssn>", None),
        (b"OK", "OK"),
    ],
)
def test_only_chosen_fields_come_back(ask, body, data):
    assert ask("chosen", body)["data"] == data


def test_deep_nesting_is_no_crash(ask):
    assert "too deeply" in str(ask("whole", b"[" * 500 + b"]" * 500)["data"])
    assert ask("whole", b"[" * 9000 + b"]" * 9000)["ok"]


def test_a_compressed_bomb_is_refused_but_a_write_stays_done(ask):
    bomb, headers = gzip.compress(b" " * 40_000_000, 1), {"content-encoding": "gzip"}
    assert "32 MB" in ask("whole", bomb, headers=headers)["error"]["message"]
    assert ask("write", bomb, headers=headers)["ok"]


def test_bytes_are_cut_at_an_item(ask):
    items = [{"id": i, "text": "x" * 100} for i in range(20)]
    result = ask("small", {"items": items, "count": 20})
    assert result["data"] == {"items": items[:8], "count": 20}
    assert (result["truncated"]["returned"], result["truncated"]["total"]) == (8, 20)


def test_long_text_is_cut_before_a_short_list(ask):
    data = ask("small", {"text": "x" * 5000, "tags": ["a", "b"]})["data"]
    assert data["tags"] == ["a", "b"]
    assert "x […] x" in data["text"]


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(JSON)
def test_any_reply_fits_max_bytes(ask, body):
    data = ask("small", body)["data"]
    assert (
        len(json.dumps(data, ensure_ascii=False, separators=(",", ":")).encode())
        <= 1000
    )


@pytest.mark.parametrize(
    ("name", "body", "arguments", "expected"),
    [
        ("by_id", page_of(2), {}, {"after": "1"}),
        ("by_id", page_of(2, more=False), {}, None),
        ("by_id", page_of(5, more=False), {}, {"after": "2"}),
        ("by_token", page_of(2), {}, {"after": "t2"}),
        ("by_token", page_of(2), {"after": "t2"}, None),
        ("by_token", page_of(5), {}, None),
        ("by_token", page_of(2) | {"next": False}, {}, None),
        ("by_offset", page_of(2) | {"facets": [1, 2, 3]}, {}, {"offset": 2}),
        ("by_page", page_of(2), {}, {"page": 2}),
        ("by_page", page_of(0), {}, None),
        ("by_page", page_of(5), {}, None),
        ("by_offset", page_of(5), {"offset": 10}, {"offset": 13}),
    ],
)
def test_the_next_page_skips_nothing(ask, name, body, arguments, expected):
    assert ask(name, body, **arguments).get("next_page") == expected


def test_a_link_header_in_the_models_names(ask):
    def linked(query, count):
        link = f'</x?page=9>; rel="last", </x?{query}>; title="a,b"; rel="next"'
        return ask("linked", [{}] * count, headers={"link": link}, per_page=2)

    assert linked("per_page=2&page=2&hidden=1", 2)["next_page"] == {"sheet": 2}
    assert "cannot ask" in linked("per_page=3&cursor=abc", 2)["note"]
    cut = linked("page=2", 5)
    assert "next_page" not in cut
    assert "per_page at most 3" in cut["truncated"]["message"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"title": "Bad", "detail": "Too late."}, "Too late."),
        ({"error": {"message": "No card", "param": "source"}}, "source: No card"),
        (
            {"message": "Failed", "errors": [{"field": "a", "code": "missing"}]},
            "Failed; a: missing",
        ),
        ({"detail": [{"loc": ["body", "n"], "msg": "Too big"}]}, "body.n: Too big"),
        ({"errors": {"email": ["is taken"]}}, "email: is taken"),
        (b"<html><style>p{}</style><p>No &amp;\n never</p>", "No & never"),
        (b"x" * 999, "x" * 299 + "…"),
        ({"errors": [{"detail": "Short", "source": {"pointer": "/a"}}]}, "/a: Short"),
        ({"message": "Invalid", "fields": {"a": "too short"}}, "Invalid; a: too short"),
        ({"errors": "Not Found"}, "Not Found"),
        ({"error_msg": "No id"}, "No id"),
        ({"meta": {"message": "No id", "ssn": "2"}}, "No id"),
        ({"email": ["is taken"], "status": 422}, "email: is taken"),
        ({"id": "u1", "phones": ["555"]}, "The API answered 422."),
        ({"ssn": "2"}, "The API answered 422."),
    ],
)
def test_the_apis_own_message(ask, body, message):
    error = ask("whole", body, status=422)["error"]
    assert (error["code"], error["message"]) == ("rejected", message)


def test_the_overlays_code_and_hint(ask):
    error = ask("chosen", {}, status=404)["error"]
    assert (error["code"], error["hint"]) == ("no_thing", "Check the id. Use whole.")


@pytest.mark.parametrize(
    ("status", "headers", "seconds"),
    [
        (429, {"retry-after": "120"}, 120),
        (429, {"retry-after-ms": "1500"}, 1.5),
        (429, {"retry-after": "Mon, 01 Jan 2001 00:01:00 GMT"}, 60),
        (403, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "30"}, 30),
        (429, {"retry-after": "nan"}, None),
    ],
)
def test_retry_after(ask, status, headers, seconds):
    headers = headers | {"date": "Mon, 01 Jan 2001 00:00:00 GMT"}
    error = ask("write", {}, status=status, headers=headers)["error"]
    assert (error["code"], error.get("retry_after")) == ("rate_limited", seconds)
