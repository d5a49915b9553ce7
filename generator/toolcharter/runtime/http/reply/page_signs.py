"""What a reply says, by common conventions, about the pages that follow it."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

_LINK = re.compile(r'<([^<>]*)>((?:[^<"]|"[^"]*")*)')
_RELATION = re.compile(r';\s*rel\s*=\s*(?:"([^"]*)"|([^\s;,]+))', re.IGNORECASE)
_URL = re.compile(r"https?://|[^?\s]*\?[^=\s]+=")


def _spellings(*names: str) -> frozenset[str]:
    """Each name in snake, kebab, camel and Pascal case."""
    pascal = [name.title().replace("_", "") for name in names]
    camel = [name[0].lower() + name[1:] for name in pascal]
    kebab = [name.replace("_", "-") for name in names]
    return frozenset({*names, *kebab, *camel, *pascal})


_NEXT = _spellings(
    *("next", "next_link", "next_url", "next_href", "next_uri", "next_page"),
    *("next_page_url", "next_page_uri", "next_page_link"),
) | {"@odata.nextLink", "odata.nextLink", "@nextLink", "__next", "hydra:next"}
_PAGE_COUNT = _spellings(
    *("total_pages", "page_count", "pages_count", "total_page_count", "pages"),
    *("last_page", "num_pages", "nb_pages", "number_of_pages"),
)
_THIS_PAGE = _spellings("page", "current_page", "page_number", "page_index", "number")
_MORE = _spellings("has_more", "has_next", "has_next_page")
_LAST = _spellings("last", "is_last", "is_last_page")
_ENVELOPES = _spellings(
    *("meta", "metadata", "pagination", "paging", "page_info", "page", "pages"),
    *("links", "info", "result_info", "response_metadata", "d"),
) | {"_links", "_meta", "hydra:view"}
_IN_BODY = _NEXT | _PAGE_COUNT | _MORE | _ENVELOPES
_COUNT_HEADERS = ("x-total-pages", "x-wp-totalpages", "x-pagination-page-count")
_IN_HEADERS = frozenset({"link", *_COUNT_HEADERS})


class Signs(NamedTuple):
    next_url: str | None = None
    more: bool | None = None  # None: the reply does not say
    page_count: int | None = None
    this_page: int | None = None
    item_count: int | None = None  # of all pages together


def has_signs(headers: Mapping[str, str], body: Any) -> bool:
    """A quick look, since most replies have none."""
    in_body = isinstance(body, dict) and not _IN_BODY.isdisjoint(body)
    return in_body or not _IN_HEADERS.isdisjoint(headers)


def read_signs(headers: Mapping[str, str], body: Any) -> Signs:
    members = list(_members(body, 0))

    def first(names: frozenset[str], kind: type) -> Any:
        return next((v for k, v in members if k in names and type(v) is kind), None)

    links = dict(_links(headers.get("link", "")))
    next_url = links.get("next") or next(filter(None, map(_next_url, members)), None)
    more = first(_MORE, bool)
    if more is None and (last := first(_LAST, bool)) is not None:
        more = not last
    if not next_url and links.keys() & {"first", "prev", "previous", "last"}:
        more = False
    counts = [value for name, value in members if name in _PAGE_COUNT]
    counts += map(headers.get, _COUNT_HEADERS)
    page_count = next((n for n in map(_count, counts) if n is not None), None)
    item_count = _count(headers.get("x-total-count"))
    return Signs(next_url, more, page_count, first(_THIS_PAGE, int), item_count)


def as_url(value: Any) -> str | None:
    """The address in a link, which HAL and others wrap in an object."""
    if isinstance(value, dict):
        value = value.get("href") or value.get("url") or value.get("link")
    return value if isinstance(value, str) and _URL.match(value) else None


def _members(value: Any, depth: int) -> Iterator[tuple[str, Any]]:
    """Those of the body and of its envelopes. A list of links counts by relation."""
    if isinstance(value, list) and depth:
        links = (item for item in value if isinstance(item, dict))
        yield from ((str(k.get("rel") or k.get("relation")), k) for k in links)
    elif isinstance(value, dict) and depth < 4:
        yield from value.items()
        for name, member in value.items():
            if name in _ENVELOPES:
                yield from _members(member, depth + 1)


def _next_url(member: tuple[str, Any]) -> str | None:
    # With no query, it is more likely the address of the next record.
    url = as_url(member[1]) if member[0] in _NEXT else None
    return url if url and "?" in url else None


def _links(header: str) -> Iterator[tuple[str, str]]:
    """By relation, from last to first so that the first of several counts."""
    for url, parameters in reversed(_LINK.findall(header)):
        if found := _RELATION.search(parameters):
            yield from ((r, url) for r in (found[1] or found[2] or "").lower().split())


def _count(value: Any) -> int | None:
    if isinstance(value, str) and re.fullmatch("[0-9]{1,15}", value):
        return int(value)
    return value if type(value) is int and value >= 0 else None
