"""Next pages that a reply announces in its body, or by a count of pages."""

import pytest

from tests.support.api import Reply
from tests.support.packages import obj, parameter, read_tool
from tests.wire.building import package_of, tool

INTEGER = {"type": "integer"}
ROWS = [{"id": 1}, {"id": 2}]
LIST = {"type": "array", "items": obj(id="integer")}
PAGE = obj(results=LIST, onward="string", sheets="integer")
QUERY = [
    *(parameter(name, schema=INTEGER) for name in ("page", "offset", "limit")),
    *map(parameter, ("cursor", "$skiptoken", "mark")),
]


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    def listing(parameters=QUERY, returns=PAGE, **keys):
        return tool(overlay=read_tool(**keys), parameters=parameters, returns=returns)

    def looking_up(operation):
        return listing(
            lookups={"rows": {"operation": operation, "all_pages": True}},
            rules={"none": {"require": "size(rows) > 0", "says": "There is no row."}},
            output={"ids": {"value": "rows.map(row, row.id)"}},
        )

    total = {"value": "int(headers['x-total'])"}
    tools = {
        "found": listing(output=["results[].id"]),
        "short": listing(max_items=1),
        "unpaged": listing([]),
        "from_zero": listing([parameter("page", schema=INTEGER | {"default": 0})]),
        "by_mark": listing(paging={"argument": "mark", "source": "onward"}),
        "by_page": listing(paging={"argument": "page", "kind": "page"}),
        "by_count": listing(
            paging={"argument": "page", "kind": "page", "more": "sheets"}
        ),
        "counted": listing(
            returns=LIST,
            output={"id": None, "total": total},
            paging={"argument": "offset", "kind": "offset"},
            max_items=1,
        ),
        "every": looking_up("found"),
        "every_mark": looking_up("marked"),
        "marked": listing(
            [parameter("cursor")], obj(results=LIST, next_cursor="string")
        ),
        "wrapped": listing(returns=obj(photos=PAGE), output=["photos.results[].id"]),
        "every_unpaged": looking_up("unpaged"),
    }
    return package_of(tmp_path_factory, tools)


@pytest.mark.parametrize(
    ("signs", "expected"),
    [
        ({"next": "http://x/t?limit=2&offset=2"}, {"limit": 2, "offset": 2}),
        ({"@odata.nextLink": "http://x/t?%24skiptoken=a%2Bb"}, {"skiptoken": "a+b"}),
        ({"_links": {"next": {"href": "/t?page=2"}}}, {"page": 2}),
        ({"links": [{"rel": "next", "href": "t?page=2"}]}, {"page": 2}),
        ({"meta": {"pagination": {"links": {"next": "?cursor=c"}}}}, {"cursor": "c"}),
        ({"next": None}, None),
        ({"next": "/t?page=2", "has_more": False}, None),
        ({"next": "http://x/episodes/2"}, None),
        ({"total_pages": 3}, {"page": 2}),
        ({"meta": {"last_page": 1}}, None),
        ({"totalPages": 2, "number": 0, "last": False}, {"page": 1}),
    ],
)
def test_conventions_need_no_key_in_the_overlay(ask, signs, expected):
    result = ask("found", {"results": ROWS} | signs)
    assert (result.get("next_page"), result.get("note")) == (expected, None)


@pytest.mark.parametrize(
    ("name", "signs", "page", "expected"),
    [
        ("found", {"pageCount": 3}, 2, {"page": 3}),
        ("found", {"pageCount": 3}, 3, None),
        ("found", {"totalPages": 3, "last": True}, 2, None),
        ("from_zero", {"nbPages": 3}, 1, {"page": 2}),
        ("from_zero", {"nbPages": 3}, 2, None),
        ("by_page", {"total_pages": 3}, 3, None),
        ("by_page", {"next": None}, 3, None),
        ("by_count", {"sheets": 3}, 2, {"page": 3}),
        ("by_count", {"sheets": 3}, 3, None),
    ],
)
def test_a_page_count_says_which_page_is_last(ask, name, signs, page, expected):
    assert ask(name, {"results": ROWS} | signs, page=page).get("next_page") == expected


@pytest.mark.parametrize(
    ("signs", "expected"),
    [
        ({"page": 1, "pages": 2}, {"page": 2}),
        ({"page": 1, "pages": 1}, None),
        ({"next": "/t?cursor=c"}, {"cursor": "c"}),
        ({"pagination": {"total_pages": 4}}, {"page": 2}),
    ],
)
def test_signs_beside_a_list_inside_a_wrapper(ask, signs, expected):
    body = {"stat": "ok", "photos": {"results": ROWS} | signs}
    assert ask("wrapped", body).get("next_page") == expected


def test_a_cursor_that_comes_back_ends_a_list_only_with_an_empty_page(tools, api):
    full, empty = (Reply({"results": r, "next_cursor": "c"}) for r in (ROWS, []))
    api.queue(full, empty)
    assert tools.call("every_mark")["data"] == {"ids": [1, 2]}
    api.queue(full, full)
    assert tools.call("every_mark")["error"]["code"] == "rule_unchecked"


def test_a_page_count_in_a_header(ask):
    headers = {"x-wp-totalpages": "2"}
    assert ask("from_zero", ROWS, headers=headers)["next_page"] == {"page": 1}


def test_a_source_may_hold_a_url_or_the_cursor_itself(ask):
    def after(onward):
        return ask("by_mark", {"results": ROWS, "onward": onward})

    assert after("http://x/t?mark=m%3D&sig=1")["next_page"] == {"mark": "m="}
    assert after("/9j+a==")["next_page"] == {"mark": "/9j+a=="}
    for url in ("http://x/t?other=1", "http://x/t/2"):
        assert "next_page" not in after(url)
        assert "cannot ask" in after(url)["note"]


def test_a_page_that_cannot_be_asked_for_is_mentioned(ask):
    for signs in ({"next": "/t?page=2"}, {"total_pages": 2}):
        assert "cannot ask" in ask("unpaged", {"results": ROWS} | signs)["note"]
    assert "note" not in ask("found", {"results": ROWS, "has_more": True})
    assert "note" not in ask("unpaged", {"title": "A book", "pages": 320})
    assert "note" not in ask("unpaged", {"title": "A", "pages": 320, "tags": ["a"]})


def test_no_next_page_skips_items_that_were_cut(ask):
    for signs in ({"next": "/t?page=2"}, {"total_pages": 2}):
        assert "next_page" not in ask("short", {"results": ROWS} | signs)


def test_a_total_from_a_header_stands_beside_a_list_that_still_pages(ask):
    result = ask("counted", ROWS, headers={"x-total": "9"})
    assert result["data"] == {"items": ROWS[:1], "total": 9}
    assert result["next_page"] == {"offset": 1}


@pytest.mark.parametrize(
    "pages",
    [
        [
            {"results": ROWS[:1], "next": "/t?cursor=c"},
            {"results": ROWS[1:], "next": None},
        ],
        [{"results": [row], "total_pages": 2} for row in ROWS],
        [{"results": [row]} for row in ROWS] + [{"results": []}],
    ],
)
def test_a_lookup_reads_every_page_and_no_more(tools, api, pages):
    api.queue(*map(Reply, pages))
    assert tools.call("every")["data"] == {"ids": [1, 2]}
    assert len(api.requests) == len(pages) + 1


@pytest.mark.parametrize(
    "signs", [{"next": "/t?page=2"}, {"has_more": True}, {"total_pages": 2}]
)
def test_a_part_of_a_list_never_passes_for_all_of_it(ask, signs):
    assert ask("every_unpaged", {"results": ROWS})["ok"]
    error = ask("every_unpaged", {"results": ROWS} | signs)["error"]
    assert error["code"] == "rule_unchecked"
