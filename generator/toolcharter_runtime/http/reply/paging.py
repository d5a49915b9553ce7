"""What a reply says about the next page of a list, and the arguments that fetch it."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import parse_qs

from ...contract import JsonObject, Paging, ToolContract, page_names
from ...schemas.validation import satisfies
from .cutting import Lengths, ListPath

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
    more: bool | None = None  # This is None if the reply does not say.
    page_count: int | None = None
    this_page: int | None = None
    item_count: int | None = None  # of all pages together
    has_null_link: bool = False  # as in "next": null


def has_signs(headers: Mapping[str, str], body: Any, lengths: Lengths) -> bool:
    """Most replies have no signs, and this finds that out quickly."""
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
            page_count = as_count(value)
        elif name in _THIS_PAGE and this_page is None:
            this_page = as_count(value)
    for name in _COUNT_HEADERS:
        if name in headers and page_count is None:
            page_count = as_count(headers[name])
    if "x-total-count" in headers:
        item_count = as_count(headers["x-total-count"])
    return Signs(next_url, more, page_count, this_page, item_count, has_null_link)


def as_url(value: Any) -> str | None:
    """Returns the address in a link, which HAL and others wrap in an object."""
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
    """Yields the members of the body and its envelopes, and links by relation."""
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
    """Yields each relation and URL backwards, so that the first of several counts."""
    for url, parameters in reversed(re.findall(_LINK, header)):
        if found := re.search(_RELATION, parameters):
            yield from ((r, url) for r in (found[1] or found[2] or "").lower().split())


def as_count(value: Any) -> int | None:
    if isinstance(value, str) and re.fullmatch("[0-9]{1,15}", value):
        return int(value)
    return value if type(value) is int and value >= 0 else None


class Page(NamedTuple):
    tool: ToolContract
    arguments: JsonObject
    url: str  # as requested
    headers: Mapping[str, str]
    body: Any  # before it was trimmed
    lengths: Lengths  # of the body's lists, before any was cut
    kept: Lengths  # of those that were cut


class Next(NamedTuple):
    """The next page. If it exists and `changes` is None, it cannot be asked for."""

    exists: bool
    changes: JsonObject | None = None
    by_hand: bool = False  # A caller who reads the reply may still work them out.


def next_page(page: Page) -> Next:
    """Gives no changes if the next page would skip items that were cut."""
    rule = page.tool["output"].get("paging")
    signs = signs_of(page)
    if signs.next_url and signs.more is not False and not page.kept:
        if changes := changes_from_link(page, signs.next_url):
            return Next(True, changes)
        signs = signs._replace(more=True)
    if not rule and signs.page_count is not None:
        rule = _by_page_number(page.tool)
    if not rule:
        names = page.tool["input_schema"].get("properties", ())
        by_hand = not signs.next_url and any(map(page_names.is_position, names))
        return Next(bool(signs.more) or _is_before_last(page, signs), None, by_hand)
    position = _position(page, rule, signs)
    if position in (None, "", page.arguments.get(rule["argument"])):
        return Next(bool(signs.more))
    return Next(True, fitted_changes(page.tool, {rule["argument"]: position}))


def signs_of(page: Page) -> Signs:
    rule = page.tool["output"].get("paging")
    # Without a list, `next` and `pages` are a record's own fields.
    body = page.body if page.lengths or rule else None
    signs = read_signs(page.headers, body, page.lengths)
    return _with_declared(page, rule, signs) if rule else signs


def takes_url(argument: str) -> bool:
    return argument.lower().endswith(("url", "uri", "link"))


def size_argument(tool: ToolContract) -> str | None:
    names = tool["input_schema"].get("properties", ())
    return next((name for name in names if page_names.SIZE.search(name)), None)


def _with_declared(page: Page, rule: Paging, signs: Signs) -> Signs:
    """What the overlay points at counts for more than any convention."""
    flag = value_at(page, rule["more"]) if "more" in rule else None
    if isinstance(flag, bool):
        signs = signs._replace(more=flag)
    elif isinstance(flag, int):
        signs = signs._replace(page_count=flag)
    if rule["kind"] == "cursor" and (
        url := as_url(value_at(page, rule.get("source", [])))
    ):
        signs = signs._replace(next_url=url)
    return signs


def _by_page_number(tool: ToolContract) -> Paging | None:
    for source in tool["request"]["inputs"]:
        if "argument" in source and page_names.NUMBER.fullmatch(source.get("name", "")):
            schema = tool["input_schema"]["properties"][source["argument"]]
            first = page_names.first_of(schema, "page")
            return {"argument": source["argument"], "kind": "page", "first": first}
    return None


def _is_before_last(page: Page, signs: Signs) -> bool:
    """Returns whether more pages follow, for a tool that can ask only for the first."""
    if signs.more is False:
        return False
    if signs.page_count is not None:
        # A book has `pages` too.
        is_listing = any(
            not path or path[-1] in page_names.LISTS for path in page.lengths
        )
        return (signs.this_page or 1) < signs.page_count and (
            is_listing or signs.this_page is not None
        )
    return (signs.item_count or 0) > max(page.lengths.values(), default=math.inf)


def _position(page: Page, rule: Paging, signs: Signs) -> Any:
    if signs.more is False and not page.kept:
        return None
    if rule["kind"] == "cursor":
        source = tuple(rule.get("source", ()))
        resumes = all(source[: len(path)] == path for path in page.kept)
        cursor = value_at(page, list(source)) if resumes else None
        is_link = signs.next_url is not None and cursor == signs.next_url
        if is_link and not takes_url(rule["argument"]):
            return None
        return cursor if type(cursor) in (str, int, float) else None
    if signs.has_null_link and not (signs.more or page.kept):
        return None
    listed = _paged_list(page, rule)
    if listed is None or not page.lengths[listed] or page.kept.keys() - {listed}:
        return None
    by_page = rule["kind"] == "page"
    first = rule.get("first", 1 if by_page else 0)
    try:
        current = int(page.arguments[rule["argument"]])
    except (KeyError, TypeError, ValueError):
        # Asked for no page, the API may say which number its first one has.
        is_told = by_page and signs.this_page in (0, 1)
        current = first = (signs.this_page or 0) if is_told else first
    if not by_page:
        after = current + page.kept.get(listed, page.lengths[listed])
        is_last = signs.item_count is not None and after - first >= signs.item_count
        return None if is_last and not signs.more else after
    pages_seen = current - min(first, current) + 1
    is_last = (signs.page_count is not None and pages_seen >= signs.page_count) or (
        signs.item_count == page.lengths[listed]
    )
    return None if page.kept or (is_last and not signs.more) else current + 1


def _paged_list(page: Page, rule: Paging) -> ListPath | None:
    """Returns the shortest likely list, since too small a step skips no item."""
    source = tuple(rule.get("source", ()))
    if source and source in page.lengths:
        return source
    usual = [path for path in page.lengths if path and path[-1] in page_names.LISTS]
    filled = [path for path, length in page.lengths.items() if length]
    return min(usual or filled, key=page.lengths.__getitem__, default=None)


def value_at(page: Page, source: list[str]) -> Any:
    """Where the path crosses a list, it goes on from the last item that is returned."""
    value = page.body
    for depth in range(len(source) + 1):
        if isinstance(value, list):
            value = value[: page.kept.get(tuple(source[:depth]))]
            value = value[-1] if value else None
        if depth < len(source):
            value = value.get(source[depth]) if isinstance(value, dict) else None
    return value


def changes_from_link(page: Page, url: str) -> JsonObject | None:
    sent = _query(page.url)
    by_name = {
        source["name"]: source["argument"]
        for source in page.tool["request"]["inputs"]
        if source["location"] == "query" and "argument" in source
    }
    paged_by = page.tool["output"].get("paging", {"argument": ""})["argument"]
    changes: JsonObject = {}
    moved = lost = False
    for name, texts in _query(url).items():
        if texts == sent.get(name):
            continue
        value = texts if len(texts) > 1 else texts[0]
        parent, _, member = name.removesuffix("]").partition("[")
        if name in by_name:
            changes[by_name[name]] = value
        elif parent in by_name and member:  # page[number], under deepObject
            given = changes.get(by_name[parent], page.arguments.get(by_name[parent]))
            given = given if isinstance(given, dict) else {}
            changes[by_name[parent]] = given | {member: value}
        else:
            lost = True
            continue
        if by_name.get(name) == paged_by or page_names.is_position(name):
            moved = True
    # If the link's position is in a parameter that the model cannot set, the rest of
    # the link would only fetch this page again.
    if not moved and (lost or all(map(page_names.SIZE.search, changes))):
        return None
    fitted = fitted_changes(page.tool, changes) or {}
    return {k: value for k, value in fitted.items() if value != page.arguments.get(k)}


def _query(url: str) -> dict[str, list[str]]:
    return parse_qs(url.partition("#")[0].partition("?")[2])


def fitted_changes(tool: ToolContract, changes: JsonObject) -> JsonObject | None:
    """Returns the changes in their arguments' types, or None if one does not fit."""
    root = tool["input_schema"]
    fitted = {name: _typed(root, root, name, value) for name, value in changes.items()}
    return None if None in fitted.values() else fitted


def _typed(root: JsonObject, parent: JsonObject, name: str, value: Any) -> Any:
    schema = parent.get("properties", {}).get(name)
    schema = schema if isinstance(schema, dict) else {}
    if isinstance(value, dict):
        value = {key: _typed(root, schema, key, value[key]) for key in value}
    texts = value.split(",") if isinstance(value, str) else value
    options = [value, _literal(value)]
    if isinstance(texts, list):
        options += [texts, [_literal(text) for text in texts]]
    elif isinstance(value, int):
        options.append(str(value))
    whole = schema | {"$defs": root.get("$defs", {})}
    return next((option for option in options if _fits(whole, option)), None)


def _fits(schema: JsonObject, value: Any) -> bool:
    try:
        return satisfies(schema, value)
    except ValueError:  # a lone surrogate
        return False


def _literal(text: Any) -> Any:
    pattern = r"true|false|-?(0|[1-9][0-9]{0,30})(\.[0-9]{1,30})?"
    is_literal = isinstance(text, str) and re.fullmatch(pattern, text)
    return json.loads(text) if is_literal else text
