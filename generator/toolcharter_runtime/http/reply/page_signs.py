"""What a reply says, by common conventions, about the pages that follow it."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from .cutting import Lengths

# Not compiled here: every process imports this, and few replies need them.
_LINK = r'<([^<>]*)>((?:[^<"]|"[^"]*")*)'
_RELATION = r'(?i);\s*rel\s*=\s*(?:"([^"]*)"|([^\s;,]+))'
_URL = r"https?://|[^?\s]*\?[^=\s]+="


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
_TELLING = _NEXT | _PAGE_COUNT | _THIS_PAGE | _MORE | _LAST
_COUNT_HEADERS = ("x-total-pages", "x-wp-totalpages", "x-pagination-page-count")
_IN_HEADERS = frozenset({"link", *_COUNT_HEADERS})


class Signs(NamedTuple):
    next_url: str | None = None
    more: bool | None = None  # None: the reply does not say
    page_count: int | None = None
    this_page: int | None = None
    item_count: int | None = None  # of all pages together
    has_null_link: bool = False  # as in "next": null


def has_signs(headers: Mapping[str, str], body: Any, lengths: Lengths) -> bool:
    """A quick look, since most replies have none."""
    body = _unwrapped(body, lengths)
    in_body = isinstance(body, dict) and not _IN_BODY.isdisjoint(body)
    return in_body or not _IN_HEADERS.isdisjoint(headers)


def read_signs(headers: Mapping[str, str], body: Any, lengths: Lengths) -> Signs:
    next_url = more = page_count = this_page = item_count = None
    has_null_link = False
    if "link" in headers:
        links = dict(_links(headers["link"]))
        next_url = links.get("next")
        if not next_url and links.keys() & {"first", "prev", "previous", "last"}:
            more = False
    for name, value in _members(_unwrapped(body, lengths), 0):
        if name in _NEXT:
            # With no query, it is more likely the address of the next record.
            url, has_null_link = as_url(value), has_null_link or value is None
            next_url = next_url or (url if url and "?" in url else None)
        elif isinstance(value, bool):
            if more is None and (name in _MORE or name in _LAST):
                more = value if name in _MORE else not value
        elif name in _PAGE_COUNT and page_count is None:
            page_count = _count(value)
        elif name in _THIS_PAGE and this_page is None:
            this_page = _count(value)
    for name in _COUNT_HEADERS:
        if name in headers and page_count is None:
            page_count = _count(headers[name])
    if "x-total-count" in headers:
        item_count = _count(headers["x-total-count"])
    return Signs(next_url, more, page_count, this_page, item_count, has_null_link)


def as_url(value: Any) -> str | None:
    """The address in a link, which HAL and others wrap in an object."""
    if isinstance(value, dict):
        value = value.get("href") or value.get("url") or value.get("link")
    return value if isinstance(value, str) and re.match(_URL, value) else None


def _unwrapped(body: Any, lengths: Lengths) -> Any:
    """In {"data": {"items": […], "next": …}}, the signs stand beside the list."""
    if not lengths or not isinstance(body, dict):
        return body
    holders = {path[:1] for path, length in lengths.items() if length}
    if len(holders) == 1 and (name := holders.pop()):
        holder = body.get(name[0])
        return holder | body if isinstance(holder, dict) else body
    return body


def _members(value: Any, depth: int) -> Iterator[tuple[str, Any]]:
    """Those of the body and of its envelopes. A list of links counts by relation."""
    if isinstance(value, list) and depth:
        links = (item for item in value if isinstance(item, dict))
        yield from ((str(k.get("rel") or k.get("relation")), k) for k in links)
    elif isinstance(value, dict) and depth < 4:
        for name, member in value.items():
            if name in _ENVELOPES and isinstance(member, (dict, list)):
                yield from _members(member, depth + 1)
            elif name in _TELLING:
                yield name, member


def _links(header: str) -> Iterator[tuple[str, str]]:
    """By relation, from last to first so that the first of several counts."""
    for url, parameters in reversed(re.findall(_LINK, header)):
        if found := re.search(_RELATION, parameters):
            yield from ((r, url) for r in (found[1] or found[2] or "").lower().split())


def _count(value: Any) -> int | None:
    if isinstance(value, str) and re.fullmatch("[0-9]{1,15}", value):
        return int(value)
    return value if type(value) is int and value >= 0 else None
