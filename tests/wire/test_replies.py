import base64
import gzip
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.packages import obj, parameter, read_tool, write_tool
from tests.wire.building import package_of, tool

ITEM = obj(id="integer", owner=obj(name="string"))
LIST = obj(data={"type": "array", "items": ITEM}, has_more="boolean", next="string")
QUERY = [
    *(parameter(n, schema={"type": "integer"}) for n in ("page", "offset", "per_page")),
    parameter("after"),
]
ERRORS = {"404": {"code": "no_thing", "hint": "Check the id", "use": "whole"}}
FILES = obj(files={"type": "array", "items": obj(content="string")})
DECODED = {"files[].content": {"decode": "base64"}}
PLACE = {"place": {"value": "headers.location"}}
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
        "files": tool(overlay=read_tool(output=DECODED), returns=FILES),
        "made": tool("POST /", write_tool(output={"id": None} | PLACE), returns=ITEM),
        "refused": tool(overlay=read_tool(success="status != 200")),
        "placed": tool("POST /", write_tool(output=PLACE, success="status != 200")),
        "uncoded": tool(overlay=read_tool(errors={"5XX": {"effect": "none"}})),
        "linked": tool(
            overlay=read_tool(max_items=3, inputs=renamed), parameters=QUERY
        ),
        "by_id": paged("after", source="data[].id"),
        "by_token": paged("after", source="next"),
        "by_page": paged("page", kind="page"),
        "by_offset": paged("offset", kind="offset"),
    }
    return package_of(tmp_path_factory, tools)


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
        (b'{"v": 1.10}', "text/plain", '{"v": 1.10}'),
        (b"[1]", "text/markdown; charset=utf-8", "[1]"),
        (b'{"a":1}', "application/x-amz-json-1.1", {"a": 1}),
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
        (b"OK", "OK"),
    ],
)
def test_only_chosen_fields_come_back(ask, body, data):
    assert ask("chosen", body)["data"] == data


@pytest.mark.parametrize("body", [b'{"id": 1, "ssn": 2', b"<ssn>2</ssn>"])
def test_a_body_whose_fields_cannot_be_told_apart_is_withheld(ask, body):
    result = ask("chosen", body)
    assert (result["ok"], "ssn" in json.dumps(result)) == (False, False)


def test_chosen_fields_are_still_read_from_json_labelled_as_text(ask):
    assert ask("chosen", {"id": 1, "ssn": 2}, "text/plain")["data"] == {"id": 1}


def test_base64_fields_become_text(ask):
    text = "Olá ~~~ ???\n" * 9
    wrapped = base64.encodebytes(text.encode()).decode()
    bare = base64.urlsafe_b64encode(text.encode()).decode().rstrip("=")
    result = ask("files", {"files": [{"content": c} for c in (wrapped, bare, None)]})
    assert [file["content"] for file in result["data"]["files"]] == [text, text, None]
    assert "note" not in result


@pytest.mark.parametrize("content", ["/9j/4A==", "AAAA", "not base64!"])
def test_what_is_no_text_stays_as_it_came(ask, content):
    result = ask("files", {"files": [{"content": content}]})
    assert result["data"] == {"files": [{"content": content}]}
    assert "files.content" in result["note"]


@pytest.mark.parametrize(
    ("name", "body", "media_type", "data"),
    [
        ("made", {"id": 1, "ssn": 2}, "application/json", {"id": 1}),
        ("made", [{"id": 1}], "application/json", {"items": [{"id": 1}]}),
        ("made", b"", None, {}),
        ("placed", [{"id": 1}], "application/json", {}),
        ("placed", b"<p>Made</p>", "text/html", {}),
        ("placed", b"\0", "image/png", {}),
    ],
)
def test_computed_fields_join_any_reply(ask, name, body, media_type, data):
    result = ask(name, body, media_type, 201, {"location": "/t/1"})
    assert result == {"ok": True, "data": data | {"place": "/t/1"}}


def test_accepted_is_not_finished(ask):
    assert "not finished" in ask("write", {}, status=202)["note"]


def test_a_refusal_in_a_200_gives_the_apis_reason(ask):
    body = {"ok": False, "error": "no_room", "rooms": ["private"]}
    error = ask("placed", body)["error"]
    assert (error["code"], error["message"]) == ("rejected", "no_room")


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


@pytest.mark.parametrize("filler", ["step passed\n", "é😀"])
def test_a_cut_text_keeps_both_its_ends(ask, filler):
    log = f"START {filler * 900} FATAL"
    whole = ask("small", log.encode(), "text/plain")
    for text in (
        whole["data"],
        ask("small", {"job": {"log": log}})["data"]["job"]["log"],
    ):
        assert (text[:5], text[-5:], text.count("[…]")) == ("START", "FATAL", 1)
    assert "cut short" in whole["truncated"]["message"]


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
        ({"town": ["no"], "message": ["blank"]}, "message: blank; town: no"),
        ({"message": "Invalid.", "town": ["no"]}, "Invalid. town: no"),
        (
            {"to": {"zip": ["no"]}, "rows": [{}, {"n": ["big"]}]},
            "to.zip: no; rows[1].n: big",
        ),
        ({"errors": {"title": "blank", "town": "no"}}, "title: blank; town: no"),
        (
            {"errors": {"message": ["blank"], "name": ["no"]}},
            "message: blank; name: no",
        ),
        ({"errors": {"message": "No id", "code": "e1"}}, "No id"),
        (
            {"errors": {"a": {"message": "no"}, "b": {"message": "big"}}},
            "a: no; b: big",
        ),
        (
            {"message": "Bad", "data": {"a": {"code": "c", "message": "no"}}},
            "Bad; data.a: no",
        ),
        (
            {"error": "Bad", "message": ["a is no", "b is big"]},
            "Bad; a is no; b is big",
        ),
        ({"errors": [{"field": "a", "code": "C", "defaultMessage": "no"}]}, "a: no"),
        ({"issues": [{"path": ["a", 0], "message": "no", "keys": ["k"]}]}, "a.0: no"),
        ([{"message": "Missing", "fields": ["Name"]}], "Name: Missing"),
        (
            {
                "error": {
                    "message": "Bad",
                    "details": [
                        {
                            "@type": "BadRequest",
                            "fieldViolations": [{"field": "a", "description": "no"}],
                        }
                    ],
                }
            },
            "Bad; a: no",
        ),
        ({"message": "Taken", "user": {"id": "u1", "phones": ["555"]}}, "Taken"),
        ({"status": "fail", "data": {"title": "blank"}}, "title: blank"),
        ({"result": "error", "error-type": "bad-key"}, "error-type: bad-key"),
        ({"id": "u1", "phones": ["555"]}, "The API answered 422."),
        ({"ssn": "2"}, "The API answered 422."),
    ],
)
def test_the_apis_own_message(ask, body, message):
    error = ask("whole", body, status=422)["error"]
    assert (error["code"], error["message"]) == ("rejected", message)


def test_a_fault_in_plain_text_is_known_by_the_name_of_its_input(ask):
    body = {"page": "is too high", "after": ["is stale"]}
    message = ask("by_page", body, status=400)["error"]["message"]
    assert message == "page: is too high; after: is stale"


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"message": "Bad", "level": "high", "page": ["big"]}, "Bad; page: big"),
        ({"error": {"message": "Bad", "page": ["big"]}}, "Bad; page: big"),
        (
            {"message": "Bad", "details": {"page": "big", "description": "long"}},
            "Bad; page: big; description: long",
        ),
        (
            {"message": "Bad", "hint": "h", "faults": [{"field": "a", "msg": "no"}]},
            "Bad; faults.a: no",
        ),
        ({"message": "Bad", "id": "u1", "notes": [{"by": "a", "msg": "hi"}]}, "Bad"),
    ],
)
def test_field_faults_are_found_whatever_stands_beside_them(ask, body, message):
    assert ask("by_page", body, status=400)["error"]["message"] == message


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"status": "OVER_QUERY_LIMIT", "results": []}, "OVER_QUERY_LIMIT"),
        ({"success": False, "data": "Bad nonce"}, "Bad nonce"),
        ({"success": False, "data": {"reason": "locked", "ssn": "2"}}, "locked"),
        ({"status": 0, "info": "INVALID_KEY"}, "INVALID_KEY"),
        ({"status": "error", "message": "No room"}, "No room"),
        ({"ssn": "2"}, "The API's reply says that the call did not succeed."),
    ],
)
def test_a_refusal_in_a_200_gives_its_reason(ask, body, message):
    assert ask("refused", body)["error"]["message"] == message


def test_every_field_of_a_long_form_is_named(ask):
    body = {f"field_{i}": ["This field may not be blank."] for i in range(40)}
    message = ask("whole", body, status=400)["error"]["message"]
    assert [name for name in body if f"{name}:" not in message] == []
    huge = {f"field_{i}": ["x" * 999] for i in range(200)}
    assert len(ask("whole", huge, status=400)["error"]["message"]) <= 4000


def test_an_entry_with_no_code_keeps_the_usual_one(ask):
    assert ask("uncoded", {}, status=501)["error"]["code"] == "upstream_error"


@pytest.mark.parametrize(
    ("status", "message", "code", "seconds"),
    [
        (403, "You have exceeded a secondary rate limit.", "rate_limited", 60),
        (429, "You have exceeded a secondary rate limit.", "rate_limited", 60),
        (403, "User Rate Limit Exceeded", "rate_limited", 60),
        (403, "You may not change the rate limit.", "unauthorized", None),
    ],
)
def test_a_limit_that_names_no_time(ask, api, status, message, code, seconds):
    error = ask("whole", {"message": message}, status=status)["error"]
    assert (error["code"], error.get("retry_after")) == (code, seconds)
    assert len(api.requests) == 1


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
        (429, {"ratelimit-remaining": "0.0", "ratelimit-reset": "9"}, 9),
        (429, {"retry-after": "2001-01-01T00:01Z"}, 60),
        (429, {"retry-after": "nan"}, None),
    ],
)
def test_retry_after(ask, status, headers, seconds):
    headers = headers | {"date": "Mon, 01 Jan 2001 00:00:00 GMT"}
    error = ask("write", {}, status=status, headers=headers)["error"]
    assert (error["code"], error.get("retry_after")) == ("rate_limited", seconds)
