"""What a reply says about the rest of its list, in the words of many APIs.

A guard heeds more signs than `paging.py`, which only offers a model the next page.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

from ...contract import JsonObject, page_names
from ...contract.page_names import MORE, TOKEN, folded
from . import paging
from .paging import Page
from .streams import parsed

LISTINGS = frozenset({"data", "results", "records", "nodes", "edges", "hits"})
# These patterns match whole names, once those are `folded`.
ID = re.compile("id|uuid|guid|sid|gid")
# These hold a cursor in some APIs, and an echo or a record's own field in others.
VAGUE = re.compile("(page|search|starting)?after(id)?|offset|locator")
_NEXT = re.compile(
    f"{page_names.NEXT.pattern}|after(url|link)|next(page)?(range|batch|skip|results"
    "|(starting)?after|maxid|(stream)?position|(row|partition)key|api|params)"
)
# Of the names for what comes next, only these cannot be a record's own.
_ABOUT_PAGES = re.compile(".*(cursor|token|marker|page|offset|link|ur[li]|evaluated).*")
_LAST = re.compile("(is)?last(page)?|endofstream|listcomplete")
# If one of these is true, the API has left items out of the page itself.
_GAVE_UP = re.compile("incomplete(results|search)|timedout|(is)?partialresults?")
_REMAINING = re.compile(
    "remaining(items?|results|records|count|itemcount)|(count|items|results)remaining"
    "|exceededtransferlimit"
)
_TOTAL = re.compile(
    "total(count|(item|result|record|entrie|entry|element|hit|row)(s|count))"
    "|odatacount|(item|result|record)stotal|numfound|nbhits|hydratotalitems"
)
_TOTAL_SIZE = re.compile("total(set)?size")
_ITEM_COUNT = re.compile("(item|record|result)s?count")
_PAGE_COUNT = re.compile("totalpages?|pages?(total|count)|noofpages|maxpages?")
_POSITION = re.compile("offset|limit|skip|start(at)?|(per|current)?page(size|number)?")
_ENVELOPE = re.compile(
    ".*(pagination|paging|pager|pageinfo).*|page(s|context|details|meta)?|links|next"
    "|(response|list|search)?meta(data)?|cursors|(result)?info|additionaldata|header"
)
_RECORDS_OWN = re.compile(
    f"total.*|.*count|cursor|marker|bookmark|{VAGUE.pattern}|{_GAVE_UP.pattern}"
    f"|{_REMAINING.pattern}|{_TOTAL.pattern}|{_PAGE_COUNT.pattern}"
)
_RANGE = re.compile(r"(?!bytes)(\w+[ =])?\d+-\d+/(\d+)")
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}

_Fields: TypeAlias = list[tuple[str, Any]]


class Claims(NamedTuple):
    more: bool | None  # This is None if the page has no flag.
    gave_up: bool
    url: str | None
    token: Any  # It names the next page, in a form other than a URL.
    likely_token: Any  # A bare `after` or `offset` may be something else.
    has_null_link: bool
    page_count: int | None
    this_page: int | None
    total: int | None  # This counts the items on all pages.
    likely_total: int | None  # A cart has a `total` too.
    # These two may count one page or all of them, so they prove no end.
    item_count: int | None
    likely_count: int | None
    named_total: int | None  # `total_refunds` may be a count or an amount.
    looks_paged: bool  # It gives its position, or has a total in an envelope.


def claims_of(page: Page) -> Claims:
    body = page.body if isinstance(page.body, dict) else {}
    rule = page.tool["output"].get("paging")
    fields = _fields_around_list(page) + _header_fields(page.headers)
    is_own = is_record(body) and not _is_listing(body)
    signs = paging.signs_of(page._replace(body=None) if is_own and not rule else page)

    def values(pattern: re.Pattern[str] | str) -> list[Any]:
        matches = re.compile(pattern).fullmatch
        return [value for name, value in fields if matches(name)]

    def count(pattern: re.Pattern[str] | str) -> int | None:
        return largest(*map(paging.as_count, values(pattern)))

    # A `cursor` beside a `next_cursor` is only an echo of the request.
    onward, length = values(_NEXT), max(page.lengths.values(), default=0)
    token = next(filter(_is_set, onward), None)
    if not length and paging.as_count(token):  # An offset stays put at the end.
        token = _unsent(page, onward)
    vague = [
        value
        for value in ([] if onward else values(VAGUE))
        if type(value) is str or (type(value) is int and value >= length)
    ]
    page_count = largest(signs.page_count, count(_PAGE_COUNT))
    is_from_zero = rule and (rule["kind"], rule.get("first")) == ("page", 0)
    if is_own and page_count in body.values():  # A book has `pages` too.
        page_count = None
    elif (last := count("(last|max)page")) and (is_from_zero or signs.this_page == 0):
        page_count = last + 1
    flagged = _flagged(fields)
    lists = "|".join(folded(path[-1]) for path in page.lengths if path)
    has_enveloped_total = not is_own and any(
        isinstance(member, dict) and "total" in member
        for name, member in body.items()
        if re.fullmatch("meta|pagination|paging|page(info)?", folded(name))
    )
    return Claims(
        flagged if flagged or signs.more is None else signs.more,
        any(map(_flag, values(_GAVE_UP))),
        signs.next_url,
        token if onward else _unsent(page, values(TOKEN)),
        _unsent(page, vague),
        signs.has_null_link,
        page_count,
        signs.this_page,
        # Beside another total, `total_size` counts bytes.
        count(_TOTAL_SIZE) if (total := count(_TOTAL)) is None else total,
        count("total"),
        count(_ITEM_COUNT),
        count("count"),
        count(f"(total|numberof)({lists})") if lists else None,
        bool(values(_POSITION)) or has_enveloped_total,
    )


def leads_on(value: JsonObject) -> bool:
    """Returns whether an object has a flag or cursor that surely means more pages."""
    return any(_is_sure_sign(*field) for field in _fields(value))


def partial_lists(value: JsonObject) -> set[str]:
    """Returns the names of the object's lists that are sure to have more items."""
    lengths = {k: len(each) for k, each in value.items() if isinstance(each, list)}
    if not lengths:
        return set()
    fields = list(_fields(value))
    if _is_inner_page(value, fields, lengths):
        return set(lengths)
    return {name for name in lengths if _has_more_of(name, lengths[name], fields)}


def _is_inner_page(value: JsonObject, fields: _Fields, lengths: dict[str, int]) -> bool:
    """Returns whether a nested object is surely one page of a longer list.

    A total alone is not enough, since a cart has a list and a total too.
    """
    if any(MORE.fullmatch(name) and _flag(flag) for name, flag in fields):
        return True
    # A page that says that it is the last may still name a cursor.
    if is_record(value) or _flagged(fields) is False:
        return False
    is_listing = not LISTINGS.isdisjoint(lengths)
    is_listing |= any(_POSITION.fullmatch(name) for name, _ in fields)
    for name, member in fields:
        if _is_sure_sign(name, member):
            return True
        if is_listing and _NEXT.fullmatch(name) and _is_set(member):
            return True
        totals = ("total", _TOTAL, _TOTAL_SIZE, _ITEM_COUNT)
        is_total = is_listing and any(re.fullmatch(each, name) for each in totals)
        count = paging.as_count(member) if is_total or name == "totalcount" else 0
        if (count or 0) > max(lengths.values()):
            return True
    return False


def _has_more_of(key: str, length: int, fields: _Fields) -> bool:
    """Returns whether a field such as `refunds_has_more` says that a list goes on."""
    own = folded(key)
    for name, value in fields:
        if not own or not (name.startswith(own) or name.endswith(own)):
            continue
        rest = name.replace(own, "", 1).removeprefix("odata")
        # A cart's `items_count` may count units and not lines.
        is_count = rest in ("count", "totalcount", "num") and own != "items"
        if is_count and (paging.as_count(value) or 0) > length:
            return True
        if _is_sure_sign(rest, value):
            return True
    return False


def is_record(value: JsonObject) -> bool:
    return any(ID.fullmatch(folded(name)) for name in value)


def largest(*counts: int | None) -> int | None:
    return max((count for count in counts if count is not None), default=None)


def _is_listing(value: JsonObject) -> bool:
    return any(isinstance(value.get(name), list) for name in LISTINGS)


def _unsent(page: Page, tokens: list[Any]) -> Any:
    """Returns the first token that is set and is no echo of the request."""
    sent = [
        str(value)
        for name, value in page.arguments.items()
        if page_names.is_position(name) or TOKEN.fullmatch(folded(name))
    ]
    return next((t for t in tokens if _is_set(t) and str(t) not in sent), None)


def _fields_around_list(page: Page) -> _Fields:
    """Returns the fields of the body, and of each object on the way to its list."""
    if not isinstance(holder := page.body, dict):
        return []
    fields, filled = _page_fields(holder), [k for k, n in page.lengths.items() if n]
    holders = {path[:-1] for path in filled or page.lengths}
    for key in holders.pop() if len(holders) == 1 and not is_record(holder) else ():
        holder = holder[key]
        fields += _page_fields(holder)
    return fields


def _page_fields(value: JsonObject) -> _Fields:
    """Leaves out the fields that are more likely a record's own than a page's."""

    def is_own(name: str) -> bool:
        if _NEXT.fullmatch(name):
            return not _ABOUT_PAGES.fullmatch(name)
        if _is_listing(value):
            return name in ("total", "count")
        return _RECORDS_OWN.fullmatch(name) is not None

    fields = list(_fields(value))
    return (
        [each for each in fields if not is_own(each[0])] if is_record(value) else fields
    )


def _header_fields(headers: Mapping[str, str]) -> _Fields:
    """Returns the headers about pages, named as a body's fields would be."""
    fields: _Fields = []
    for name, text in headers.items():
        if name == "content-range" and (counted := _RANGE.fullmatch(text)):
            fields.append(("totalcount", counted[2]))
        elif name.endswith("pagination"):  # It holds a JSON object.
            fields += _fields(held) if isinstance(held := parsed(text), dict) else ()
        elif not re.search("rate-?limit|retry|quota", name):
            plain = re.sub("^(x-)?(wp-|ms-|cb-|sforce-|pagination-|paging-)?", "", name)
            fields.append(("totalcount" if plain == "total" else folded(plain), text))
            # A vendor's name may come first, as in `opc-next-page`.
            if rest := re.search("-((next-|has-|total-|continuation).*)", plain):
                fields.append((folded(rest[1]), text))
    return fields


def _is_sure_sign(name: str, value: Any) -> bool:
    if MORE.fullmatch(name):
        return bool(_flag(value))
    if not _NEXT.fullmatch(name):
        return False
    # With no query, a link more likely leads to the next record.
    if paging.as_url(value) or str(value).startswith("/"):
        return "?" in str(value)
    return _ABOUT_PAGES.fullmatch(name) is not None and _is_set(value)


def _is_set(token: Any) -> bool:
    if isinstance(token, dict):
        return any(map(_is_set, token.values()))
    return token not in (None, "", 0, "0", -1, [], "null")


def _fields(value: JsonObject, depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Yields the members of an object and of its envelopes, by their folded names."""
    for name, member in value.items():
        name = folded(name)
        if isinstance(member, dict) and _ENVELOPE.fullmatch(name) and depth < 3:
            yield from _fields(member, depth + 1)
            if name != "next":
                continue
        is_wrapped = (
            name == "total" and isinstance(member, dict) and "relation" in member
        )
        yield name, member.get("value") if is_wrapped else member


def _flag(value: Any) -> bool | None:
    return _FLAGS.get(str(value).lower()) if isinstance(value, str | int) else None


def _flagged(fields: Iterable[tuple[str, Any]]) -> bool | None:
    """Returns whether the flags among these fields say more, or None with no flag."""
    flags = []
    for name, value in fields:
        flag = _flag(value)
        # A search that is not incomplete may still have another page.
        if MORE.fullmatch(name) and flag is not None and not _GAVE_UP.fullmatch(name):
            flags.append(flag)
        elif _LAST.fullmatch(name) and str(value).lower() in ("true", "false"):
            flags.append(not flag)
        elif _REMAINING.fullmatch(name) and (flag or paging.as_count(value)):
            flags.append(True)
    return any(flags) if flags else None
