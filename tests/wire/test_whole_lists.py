"""A guard judges all of a list or none of it, however the API pages."""

import random
import time

import pytest

from tests.support.api import Reply
from tests.support.packages import (
    generate_package,
    obj,
    one_operation,
    parameter,
    read_tool,
    toolcharter,
    write_overlay,
    write_tool,
)

TEXT, NUMBER, FLAG = ({"type": name} for name in ("string", "integer", "boolean"))
ROWS = {"type": "array", "items": obj(id="string", amount="integer", key="string")}


def token(argument, field, last=None):
    def serve(rows, size, query):
        at = int(query.get(argument, "t0")[1:])
        onward = f"t{at + size}" if at + size < len(rows) else last
        return {"data": rows[at : at + size], field: onward}

    return {argument: TEXT}, obj(data=ROWS, **{field: TEXT}), serve


def numbered(first, *, clamps=True, counts=False):
    def serve(rows, size, query):
        index = int(query.get("page", first)) - first
        index = max(index, 0) if clamps else index
        found = rows[index * size : (index + 1) * size] if index >= 0 else []
        return (
            {"data": found} | {"total_pages": -(-len(rows) // size)}
            if counts
            else {"data": found}
        )

    return {"page": NUMBER, "per_page": NUMBER}, obj(data=ROWS), serve


def offset(argument, total=None):
    def serve(rows, size, query):
        at = int(query.get(argument, 0))
        return {"data": rows[at : at + size]} | ({total: len(rows)} if total else {})

    return {argument: NUMBER}, obj(data=ROWS, **{total or "kind": NUMBER}), serve


def last_id(argument, flag):
    def serve(rows, size, query):
        at = int(query.get(argument, "r-1")[1:]) + 1
        more = {"has_more": at + size < len(rows)} if flag else {}
        return {"data": rows[at : at + size]} | more

    returns = obj(data=ROWS, has_more=FLAG) if flag else obj(data=ROWS)
    return {argument: TEXT}, returns, serve


def by_link(rows, size, query):
    at = int(query.get("cursor", 0))
    link = f'</x?cursor={at + size}>; rel="next"' if at + size < len(rows) else None
    return Reply(rows[at : at + size], headers={"link": link})


def by_header(rows, size, query):
    at = int(query.get("cursor", 0))
    onward = at + size if at + size < len(rows) else None
    return Reply(rows[at : at + size], headers={"x-next-cursor": onward})


def by_after_header(rows, size, query):
    """The last page names a cursor too, so only an empty page ends the list."""
    at = int(query.get("after", 0))
    found = rows[at : at + size]
    return Reply(found, headers={"cb-after": at + len(found) if found else None})


def by_page_token(rows, size, query):
    """Like protobuf, it leaves out whatever is empty."""
    page = token("pageToken", "nextPageToken")[2](rows, size, query)
    return {name: value for name, value in page.items() if value}


def by_last_page(rows, size, query):
    at = int(query.get("page", 0))
    last = max(len(rows) - 1, 0) // size
    return {"data": rows[at * size :][:size], "page": at, "last_page": last}


def counting_one_page(**more):
    def serve(rows, size, query):
        found = rows[int(query.get("offset", 0)) :][:size]
        counts = {name: len(rows) for name in more}
        return {"data": found, "record_count": len(found)} | counts

    return {"offset": NUMBER}, obj(data=ROWS), serve


def totalling(total, argument="offset"):
    """Its bare `total` is something other than the number of all items."""

    def serve(rows, size, query):
        step = size if argument == "page" else 1
        found = rows[int(query.get(argument, 0)) * step :][:size]
        return {"data": found, "total": total(rows, found)}

    return {argument: NUMBER}, obj(data=ROWS, total=NUMBER), serve


def money_in(rows):
    return sum(row["amount"] for row in rows)


def miscounted(**count):
    def serve(rows, size, query):
        return numbered(1)[2](rows, size, query) | count

    return {"page": NUMBER}, obj(data=ROWS), serve


def by_result_count(rows, size, query):
    page = token("next_token", "next_token")[2](rows, size, query)
    meta = {"result_count": len(page["data"]), "next_token": page.pop("next_token")}
    return (page if rows else {}) | {"meta": meta}


def by_next_offset(rows, size, query):
    at = int(query.get("offset", 0))
    found = rows[at : at + size]
    return {"data": found, "next_offset": at + len(found)}


def by_url(rows, size, query):
    at = int(query.get("after", 0))
    url = f"http://127.0.0.1:1/x?after={at + size}" if at + size < len(rows) else None
    return {"data": rows[at : at + size], "next": url}


def by_page_info(rows, size, query):
    end = int(query.get("after", 0)) + size
    info = {"endCursor": str(end), "hasNextPage": end < len(rows)}
    return {"data": rows[end - size : end], "pageInfo": info}


PAGE_INFO = obj(endCursor=TEXT, hasNextPage=FLAG)
STYLES = {
    "cursor": token("cursor", "next_cursor"),
    "after": token("after", "next_cursor", ""),
    "marker": token("Marker", "NextMarker"),
    "continuation": token("continuationToken", "continuationToken"),
    "same_name": token("cursor", "cursor"),
    "bare_next": token("cursor", "next"),
    "text_offset": token("offset", "offset"),
    "text_page": token("page", "next_page"),
    "from_zero": numbered(0),
    "from_one": numbered(1),
    "no_page_zero": numbered(1, clamps=False),
    "counted_from_zero": numbered(0, counts=True),
    "counted_from_one": numbered(1, counts=True),
    "offset": offset("offset"),
    "skip": offset("skip", "total_count"),
    "start": offset("start", "total"),
    "starting_after": last_id("starting_after", flag=True),
    "after_id": last_id("after", flag=True),
    "since_id": last_id("since_id", flag=False),
    "link": ({"cursor": TEXT}, ROWS, by_link),
    "header": ({"cursor": TEXT}, ROWS, by_header),
    "after_header": ({"after": TEXT}, ROWS, by_after_header),
    "page_token": (*token("pageToken", "nextPageToken")[:2], by_page_token),
    "last_page": ({"page": NUMBER}, obj(data=ROWS), by_last_page),
    "own_count": counting_one_page(),
    "two_counts": counting_one_page(total_count=True),
    "total_of_page": totalling(lambda _, found: len(found)),
    "total_of_numbered_page": totalling(lambda _, found: len(found), "page"),
    "total_of_money": totalling(lambda rows, _: money_in(rows)),
    "money_of_page": totalling(lambda _, found: money_in(found)),
    "no_total": miscounted(total_count=0),
    "no_pages": miscounted(total_pages=0),
    "result_count": (
        {"next_token": TEXT},
        obj(data=ROWS, meta=obj(next_token=TEXT)),
        by_result_count,
    ),
    "next_offset": ({"offset": NUMBER}, obj(data=ROWS), by_next_offset),
    "url": ({"after": TEXT}, obj(data=ROWS, next=TEXT), by_url),
    "page_info": ({"after": TEXT}, obj(data=ROWS, pageInfo=PAGE_INFO), by_page_info),
}
OTHERS = {
    "limited": ({"limit": NUMBER}, obj(data=ROWS)),
    "plain": ({}, ROWS),
    "odd_pager": ({"startRow": NUMBER}, ROWS),
    "charge": ({}, obj(id=TEXT, total=NUMBER, refunds=obj(data=ROWS, has_more=FLAG))),
}


def spec():
    body = obj(["amount"], amount="integer", key="string")
    whole = one_operation("POST /refunds", body=body, operationId="refund")
    for name, (query, returns, *_) in (STYLES | OTHERS).items():
        parameters = [parameter(key, schema=schema) for key, schema in query.items()]
        whole["paths"] |= one_operation(
            f"GET /{name}", operationId=name, returns=returns, parameters=parameters
        )["paths"]
    return whole


def seeing(operation, value="past.map(row, row.amount)", **keys):
    return read_tool(
        operation="plain",
        lookups={"past": {"operation": operation, **keys}},
        rules={"seen": {"require": f"type({value}) != bool", "says": "No."}},
        output={"seen": {"value": value}},
    )


def confirming(operation, happened="response.data.exists(r, r.key == key)", **keys):
    confirm = {"operation": operation, "happened": happened, "absent_after": "5m"}
    once = {"field": "key", "confirm": confirm | keys}
    return write_tool(operation="refund", idempotency=once)


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    tools = {name: seeing(name, all_pages=True) for name in [*STYLES, "limited"]}
    paging = {"argument": "page", "kind": "page", "first": 0}
    tools |= {
        "odd_pager": seeing("odd_pager", all_pages=True),
        "unpaged": seeing("plain", all_pages=True),
        "optional": seeing("charge", "string(past == null)", optional=True),
        "told_zero": seeing("from_zero", all_pages=True, paging=paging),
        "one_page": seeing("starting_after", "size(past.data)"),
        "newest": seeing("starting_after", "size(past.data)", first_page=True),
        "hold": seeing("charge", "dyn(past).?hold.orValue('none')"),
        "verdict": seeing("charge", "string(dyn(past).ok)"),
        "unshipped": seeing("charge", "string(dyn(past).status != 'shipped')"),
        "declined": seeing("charge", "string(dyn(past).status == 'declined')"),
        "valid": seeing("charge", "string(dyn(past).valid)"),
        "clear": seeing("charge", "string(dyn(past).ok && dyn(past).holds == [])"),
        "sized": seeing("limited", "size(past.data)", **{"with": {"limit": "1"}}),
        "mapped": seeing("charge", "size(dyn(past).?refunds.orValue({}))"),
        "beside": seeing("charge", "size(dyn(past).notes)"),
        "own_reply": read_tool(
            operation="charge",
            rules={"held": {"require": "!has(dyn(response).hold)", "says": "No."}},
        ),
        "holds": seeing("plain", "size(past)"),
        "total": seeing("charge", "past.total"),
        "refunds": seeing("charge", "size(past.refunds.data)"),
        "on_a_page": confirming("starting_after"),
        "on_a_silent_page": confirming("from_one"),
        "by_absence": confirming(
            "starting_after", "!response.data.exists(r, r.key == key)"
        ),
        "in_the_page": confirming("starting_after", all_pages=True),
        "in_the_list": confirming(
            "cursor", "response.exists(r, r.key == key)", all_pages=True
        ),
    }
    return generate_package(
        tmp_path_factory.mktemp("lists"), spec(), tools, max_tools=99
    )


def rows_of(count, amount=None):
    return [{"id": f"r{n}", "amount": amount or n, "key": "old"} for n in range(count)]


def serve(api, rows, size):
    def answer(request):
        if request.path == "/refunds":
            return Reply(status=503)
        if request.path == "/plain":
            return Reply([])
        reply = STYLES[request.path[1:]][2](rows, size, dict(request.query))
        return reply if isinstance(reply, Reply) else Reply(reply)

    api.default = answer


def seen(result):
    return result["data"]["seen"] if result["ok"] else result["error"]["code"]


@pytest.mark.parametrize("style", STYLES)
def test_every_item_is_read_once(tools, api, style):
    chance = random.Random(style)
    sizes = [(chance.randrange(12), chance.randrange(1, 6)) for _ in range(4)]
    for count, size in [(0, 3), (1, 3), (3, 3), (6, 3), (7, 3), *sizes]:
        serve(api, rows_of(count), size)
        assert seen(tools.call(style)) == list(range(count)), (count, size)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("told_zero", [5] * 6),
        ("no_page_zero", [5] * 6),
        ("from_zero", "rule_unchecked"),
    ],
)
def test_equal_items_without_ids_are_never_miscounted(tools, api, name, expected):
    serve(api, [{"amount": 5}] * 6, 2)
    assert seen(tools.call(name)) == expected


A, B, C = rows_of(3)


@pytest.mark.parametrize(
    ("name", "pages"),
    [
        ("offset", [{"data": [A, B]}] * 2),
        ("from_one", [{"data": [A, B]}] * 3),
        ("offset", [{"data": [A], "total_count": 3}, {"data": [], "total_count": 3}]),
        (
            "skip",
            [
                {"data": [A], "total_count": 3},
                {"data": [C], "total_count": 2},
                {"data": []},
            ],
        ),
        ("offset", [{"data": [A], "has_more": False, "total_count": 2}]),
        ("offset", [{"data": [A]}, {"data": [], "has_more": True}]),
        ("offset", [{"data": [A]}, {"error": "Sign in"}]),
        ("offset", [{"data": [A]}, {"data": None, "errors": [{"code": 7}]}]),
        ("offset", [{"data": [], "ok": False, "took": 12}]),
        ("offset", [{"data": [A, B]}, {"data": [B | {"amount": 9}, C]}]),
        ("cursor", [{"data": [A], "has_more": True}]),
        ("cursor", [{"data": [A], "nextMarker": "t1"}]),
        (
            "cursor",
            [
                {"data": [r], "next_cursor": t}
                for r, t in zip([A, B, C], "xyx", strict=True)
            ],
        ),
        ("starting_after", [{"data": [{"amount": 1}], "has_more": True}]),
        ("limited", [{"data": [A]}]),
        ("odd_pager", [[A]]),
        ("offset", [{"data": [A, B], "total": 9}, {"data": [], "total": 9}]),
        ("cursor", [{}]),
        ("offset", [{"data": [A]}, {}]),
        ("page_token", [{"data": [A], "nextPageToken": "t1"}, {}]),
        ("page_token", [{"message": "Come back later"}]),
        ("page_token", [{"refunds": [A]}]),
        ("cursor", [{"data": [A], "next_cursor": "t1", "incomplete_results": True}]),
        ("offset", [{"data": [A], "timed_out": True}]),
        ("offset", [{"data": [A]}, {"data": [], "code": 429, "took": 3}]),
        ("offset", [{"data": [A], "pages": 3}, {"data": [], "pages": 3}]),
    ],
)
def test_an_end_that_is_not_proven_is_no_list(tools, api, name, pages):
    api.queue(*map(Reply, pages))
    assert seen(tools.call(name)) == "rule_unchecked"
    assert len(api.requests) == len(pages)


@pytest.mark.parametrize(
    ("name", "pages"),
    [
        ("offset", [{"data": [A, B]}, {"data": [B, C]}, {"data": None}]),
        ("from_zero", [{"data": [A, B]}, {"data": [C]}, {"data": [C]}]),
        ("cursor", [{"data": [], "next_cursor": "t"}, {"data": [A, B, C]}]),
        ("limited", [{"data": [A, B, C], "total": 3}]),
        ("told_zero", [{"data": [A, B, C], "total": 3}] * 2),
        ("unpaged", [[A, B, C]]),
        ("limited", [{"data": [A, B, C], "total_size": 9000, "total_count": 3}]),
        ("page_token", [{"nextPageToken": "t"}, {"data": [A, B, C]}]),
        ("page_token", [{"data": [A, B, C], "nextPageToken": "t"}, {"kind": "list"}]),
        ("told_zero", [{"data": rows, "pages": 3} for rows in ([A], [], [B, C])]),
    ],
)
def test_an_untidy_list_still_has_an_end(tools, api, name, pages):
    api.queue(*map(Reply, pages), Reply([]))
    assert seen(tools.call(name)) == [0, 1, 2]


@pytest.mark.parametrize("name", ["total", "total_count"])
@pytest.mark.parametrize(("total", "expected"), [(1, [0]), (2, "rule_unchecked")])
def test_an_api_may_refuse_the_page_after_its_total(tools, api, name, total, expected):
    api.queue(Reply({"data": [A], name: total}), Reply(status=404), Reply([]))
    assert seen(tools.call("told_zero")) == expected


@pytest.mark.parametrize("name", ["total", "total_count"])
@pytest.mark.parametrize("cap", [1, 2])
def test_a_capped_total_does_not_end_a_list(tools, api, name, cap):
    api.queue(*(Reply({"data": rows, name: cap}) for rows in ([A], [B], [C], [])))
    api.queue(Reply([]))
    assert seen(tools.call("told_zero")) == [0, 1, 2]


def test_a_short_page_that_reaches_the_total_ends_a_list(tools, api):
    api.queue(*(Reply({"data": rows, "total_count": 3}) for rows in ([A, B], [C])))
    api.queue(Reply([]))
    assert seen(tools.call("told_zero")) == [0, 1, 2]
    assert len(api.requests) == 2 + 1


def test_no_content_ends_a_list_unless_more_was_promised(tools, api):
    nothing = Reply(b"", 204)
    api.queue(Reply({"data": [A]}), nothing, Reply([]))
    assert seen(tools.call("offset")) == [0]
    api.queue(Reply({"data": [A], "has_more": True}), nothing)
    assert seen(tools.call("offset")) == "rule_unchecked"


@pytest.mark.parametrize(
    "signs",
    [
        {"has_more": True},
        {"next_cursor": "c"},
        {"after": "r0"},
        {"paging": {"cursors": {"after": "r0"}}},
        {"offset": "itr1/rec1"},
        {"offset": 1},
        {"has_more": "yes"},
        {"next_max_id": "r0"},
        {"pagesTotal": 2},
        {"count_remaining": 4},
        {"paginationResult": {"totalRecordCount": 2}},
        {"total": {"value": 2, "relation": "eq"}},
        {"total_count": 2, "included": [A, B, C]},
        {"id": "search_1", "total_count": 2},
        {"page": 0, "last_page": 1},
        {"total": 2},
        {"meta": {"last_page": 2}},
        {"hasMore": "True"},
        {"end_of_stream": False},
        {"page_context": {"has_more_page": True}},
        {"pages": {"next": {"starting_after": "r0"}}},
        {"additional_data": {"pagination": {"more_items_in_collection": True}}},
    ],
)
def test_one_page_is_judged_only_where_the_author_means_it(tools, api, signs):
    for name, body, expected in [
        ("one_page", signs, "rule_unchecked"),
        ("newest", signs, 1),
        ("one_page", {"has_more": False, "total": 4200}, 1),
    ]:
        api.queue(Reply({"data": [A]} | body), *[Reply([])] * (expected == 1))
        assert seen(tools.call(name)) == expected


@pytest.mark.parametrize(
    ("name", "body", "expected"),
    [
        ("sized", {"data": [A], "offset": 1}, "rule_unchecked"),
        ("sized", {"data": [A], "offset": 0, "after": None}, 1),
        ("sized", {"data": [A], "after": "r0", "next": None}, 1),
        ("sized", {"data": [A], "after": "r0", "total": 1}, 1),
        ("sized", {"data": [A], "nextSyncToken": "s", "remaining": 4200}, 1),
        ("mapped", {"refunds": {"r0": A}, "has_more": True}, "rule_unchecked"),
        ("mapped", {"next_cursor": "c"}, "rule_unchecked"),
        ("mapped", {"refunds": {"r0": A}, "next_url": "/checkout"}, 1),
        ("beside", {"notes": [A], "pagination": {"total": 2}}, "rule_unchecked"),
        ("beside", {"notes": [A], "meta": {"total": 1}}, 1),
        ("beside", {"notes": [A], "header": {"total": 4200}}, 1),
        ("beside", {"notes": [A], "before": "1a", "after": "2b", "offset": 3600}, 1),
        ("beside", {"id": "c", "notes": [A], "page_count": 9, "next_batch": "b"}, 1),
        ("beside", {"id": "c", "notes": [A], "notes_count": 1, "views_count": 9}, 1),
        ("beside", {"id": "c", "notes": [A], "notes_count": 2}, "rule_unchecked"),
        ("beside", {"id": "c", "notes": [A], "hasMoreNotes": True}, "rule_unchecked"),
    ],
)
def test_a_sign_of_more_is_told_from_a_field_like_it(tools, api, name, body, expected):
    api.queue(Reply(body), Reply([]))
    assert seen(tools.call(name)) == expected


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("Next-Range", "id ]r0..; max=1", "rule_unchecked"),
        ("CB-After", "17", "rule_unchecked"),
        ("opc-next-page", "p2", "rule_unchecked"),
        ("NextPageToken", "p2", "rule_unchecked"),
        ("x-ms-continuation", "p2", "rule_unchecked"),
        ("Total", "2", "rule_unchecked"),
        ("X-PageCount", "2", "rule_unchecked"),
        ("X-Paging-TotalResults", "2", "rule_unchecked"),
        ("X-Pagination", '{"HasNext": true}', "rule_unchecked"),
        ("X-Next-Page", "", 1),
        ("Sforce-Locator", "null", 1),
        ("Retry-After", "30", 1),
        ("X-RateLimit-Total-Count", "30", 1),
    ],
)
def test_a_header_can_name_the_next_page(tools, api, name, text, expected):
    api.queue(Reply([A], headers={name: text}), Reply([]))
    assert seen(tools.call("holds")) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (Reply([A], headers={"content-range": "items 0-0/9"}), "rule_unchecked"),
        (Reply([A], headers={"content-range": "0-0/1"}), 1),
        (Reply([], 202), "rule_unchecked"),
    ],
)
def test_a_status_or_a_header_can_say_that_more_is_to_come(tools, api, reply, expected):
    api.queue(reply, Reply([]))
    assert seen(tools.call("holds")) == expected


@pytest.mark.parametrize(
    "signs",
    [
        {"has_more": True},
        {"total_count": 5},
        {"total": 5, "startAt": 0},
        {"paging": {"next": "/refunds?after=r0"}},
        {"data@odata.nextLink": "/refunds?$skip=1"},
    ],
)
def test_a_record_is_judged_but_not_the_partial_list_in_it(tools, api, signs):
    charge = Reply({"id": "c", "total": 70, "refunds": {"data": [A]} | signs})
    api.queue(charge, Reply([]), charge)
    assert seen(tools.call("total")) == 70
    assert seen(tools.call("refunds")) == "rule_unchecked"


@pytest.mark.parametrize(
    "body", [b"<html>Sign in</html>", b"Sign in", b'[{"id": 1', b"", {"error": "No"}]
)
@pytest.mark.parametrize("label", ["application/json", "text/html", None])
def test_a_lookup_takes_only_what_the_spec_promised(tools, api, body, label):
    api.queue(Reply(body, headers={"content-type": label}))
    assert seen(tools.call("holds")) == "rule_unchecked"


@pytest.mark.parametrize(
    ("name", "body", "expected"),
    [
        ("hold", {"error": "Session expired", "code": 401}, "rule_unchecked"),
        ("hold", {"errors": [{"message": "Busy"}], "hold": None}, "rule_unchecked"),
        ("hold", {"status": "error", "message": "Busy"}, "rule_unchecked"),
        ("hold", {"ok": False}, "rule_unchecked"),
        ("hold", {"error": "Busy", "request_id": "q", "path": "/c"}, "rule_unchecked"),
        ("hold", {"message": "Unauthorized"}, "rule_unchecked"),
        ("hold", {"detail": "Please sign in."}, "rule_unchecked"),
        ("hold", {"success": "false"}, "rule_unchecked"),
        ("hold", {"code": 503, "message": "Busy"}, "rule_unchecked"),
        ("hold", {"errcode": 40001, "errmsg": "Bad key"}, "rule_unchecked"),
        ("hold", {"data": {"order": None}, "errors": ["Busy"]}, "rule_unchecked"),
        ("holds", [{"error": {"type": 1}}], "rule_unchecked"),
        ("unshipped", {"status": "error", "message": "Busy"}, "rule_unchecked"),
        ("unshipped", {"status": 500}, "rule_unchecked"),
        ("unshipped", {"status": "failed"}, "true"),
        ("unshipped", {"id": "c", "status": "error"}, "true"),
        ("holds", [{"status": "failed"}], 1),
        ("hold", {"errcode": 0, "errmsg": "ok"}, "none"),
        ("hold", {"code": 200, "message": "No hold"}, "none"),
        ("hold", {"id": "c", "status": "failed", "error": "Declined"}, "none"),
        ("hold", {"errors": [], "success": True}, "none"),
        ("verdict", {"ok": False, "error": "not_found"}, "false"),
        ("verdict", {"ok": True, "errors": ["This field is deprecated"]}, "true"),
        ("hold", {"success": True, "message": "Rate limit updated"}, "none"),
        ("hold", {"success": True, "error": "Busy"}, "rule_unchecked"),
        ("hold", {"error_code": "NONE", "error_message": "OK"}, "none"),
        ("declined", {"status": "declined", "error": "No funds"}, "true"),
        ("declined", {"status": "declined", "reason": "Item unavailable"}, "true"),
        ("declined", {"status": "busy", "error": "Busy"}, "rule_unchecked"),
        ("valid", {"valid": False, "error": "The coupon has expired"}, "false"),
        ("clear", {"ok": True, "errors": ["Busy"], "holds": []}, "rule_unchecked"),
    ],
)
def test_an_error_in_a_200_is_no_fact_unless_it_is_read(
    tools, api, name, body, expected
):
    api.queue(Reply(body), Reply([]))
    assert seen(tools.call(name)) == expected


@pytest.mark.parametrize(
    ("success", "body"),
    [
        ("dyn(response).ok", {"ok": True, "message": "Done. Please log in again."}),
        ("dyn(response).code == 0", {"code": 0, "msg": "The timeout is set."}),
    ],
)
def test_the_message_of_a_success_is_no_error(tmp_path, api, success, body):
    limit = {"calls": 9, "per": "1h"}
    tool = write_tool(approval="never", limit=limit, success=success)
    package = generate_package(tmp_path, one_operation("POST /things"), {"set": tool})
    api.queue(Reply(body))
    with package.Tools(base_url=api.url) as tools:
        assert tools.call("set")["ok"]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (b"<html>\r\n<head><title>404 Not Found</title></head>", "rule_unchecked"),
        (b"\n<!DOCTYPE html><title>Page not found</title>", "rule_unchecked"),
        (b"<!-- edge --><h1>No such site</h1>", "rule_unchecked"),
        (b"<!doctype html>\n<html lang=en>\n<title>404 Not Found</title><h1>", "true"),
        (b'{"detail": "<h1>No such hold</h1>"}', "true"),
        (b"<Error><Code>NoSuchKey</Code></Error>", "true"),
        (b"Not found", "true"),
        (b"", "true"),
    ],
)
def test_only_the_apis_own_404_shows_that_a_record_is_missing(
    tools, api, body, expected
):
    api.queue(Reply(body, 404, {"content-type": "text/html"}), Reply([]))
    assert seen(tools.call("optional")) == expected


def test_a_rule_over_the_reply_does_not_pass_an_error(tools, api):
    api.queue(Reply({"error": "Busy"}), Reply({"id": "c", "error": "Declined"}))
    assert seen(tools.call("own_reply")) == "rule_unchecked"
    assert tools.call("own_reply")["ok"]


@pytest.mark.parametrize("inner", [{"next_cursor": "c"}, {"total_count": 2}])
def test_an_inner_page_need_not_call_its_list_data(tools, api, inner):
    api.queue(Reply({"id": "c", "refunds": {"items": [A]} | inner}))
    assert seen(tools.call("mapped")) == "rule_unchecked"


def test_absence_is_proven_only_by_the_whole_list(tools, api, monkeypatch):
    serve(api, rows_of(5), 2)
    resent = {"on_a_page": 1, "on_a_silent_page": 1, "by_absence": 1}
    resent |= {"in_the_page": 2, "in_the_list": 2}
    for amount, name in enumerate(resent):
        assert tools.call(name, {"amount": amount})["error"]["effect"] == "unknown"
    monkeypatch.setattr(time, "time", lambda real=time.time: real() + 301)
    for amount, name in enumerate(resent):
        assert not tools.call(name, {"amount": amount})["ok"]
    sent = [r.json["amount"] for r in api.requests if r.method == "POST"]
    assert [sent.count(amount) for amount in range(5)] == [*resent.values()]


@pytest.mark.parametrize(
    ("name", "count"), [("on_a_page", 0), ("in_the_page", 4), ("in_the_list", 4)]
)
def test_a_write_is_found_where_it_stands(tools, api, name, count):
    serve(api, rows := rows_of(5), 2)

    def lose_the_reply(request):
        rows[count]["key"] = request.json["key"]
        return Reply(status=503)

    api.queue(lose_the_reply)
    assert tools.call(name, {"amount": 1})["ok"]


@pytest.mark.parametrize(
    ("tool", "code"),
    [
        (seeing("from_one", all_pages=True), "unknown-paging"),
        (seeing("limited", all_pages=True), "unknown-paging"),
        (seeing("odd_pager", all_pages=True), "unknown-paging"),
        (seeing("starting_after", "size(past.data)"), "one-page"),
        (confirming("starting_after"), "one-page"),
        (seeing("marker", all_pages=True), None),
        (seeing("offset", "size(past.data)", first_page=True), None),
        (seeing("charge", "past.total"), None),
    ],
)
def test_generate_says_where_a_list_may_be_partial(tmp_path, tool, code):
    overlay = write_overlay(tmp_path, spec(), {"run": tool}, toolcharter=2)
    output = toolcharter("generate", overlay).output
    found = [each for each in ("unknown-paging", "one-page") if f"[{each}]" in output]
    assert found == ([code] if code else [])
