"""The arguments that fetch the next page of a list."""

import json
import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import parse_qs

from ...contract import JsonObject, Paging, ToolContract, page_names
from ...schemas.validation import satisfies
from .cutting import Lengths, ListPath, list_lengths
from .page_signs import Signs, as_url, read_signs
from .receiving import RawReply

_TAKES_URL = re.compile("(url|uri|link)$", re.IGNORECASE)


class Page(NamedTuple):
    tool: ToolContract
    arguments: JsonObject
    url: str  # as requested
    headers: Mapping[str, str]
    body: Any  # before it was trimmed
    lengths: Lengths  # of the body's lists, before any was cut
    kept: Lengths  # of those that were cut


class Next(NamedTuple):
    """With no changes, `exists` means a page that the tool cannot ask for."""

    exists: bool
    changes: JsonObject | None = None
    by_hand: bool = False  # but a caller who reads the reply may know how to
    is_stuck: bool = False  # a page with items gave back the cursor that was sent


def following(
    tool: ToolContract, arguments: JsonObject, url: str, reply: RawReply, body: Any
) -> JsonObject | None:
    """The changes for the next page, or None on the last, when nothing is cut.

    Raises ValueError rather than let a part of a list pass for all of it.
    """
    page = Page(tool, arguments, url, reply.headers, body, list_lengths(body), {})
    onward = next_page(page)
    if onward.is_stuck or (onward.exists and not onward.changes):
        raise ValueError("The API has a next page that cannot be asked for.")
    return onward.changes


def next_page(page: Page) -> Next:
    """There are no changes when the next page would skip items that were cut."""
    rule = page.tool["output"].get("paging")
    # Without a list, `next` and `pages` are a record's own fields.
    body = page.body if page.lengths or rule else None
    signs = read_signs(page.headers, body, page.lengths)
    if rule:
        signs = _with_declared(page, rule, signs)
    if signs.next_url and signs.more is not False and not page.kept:
        if changes := _from_link(page, signs.next_url):
            return Next(True, changes)
        signs = signs._replace(more=True)
    if not rule and signs.page_count is not None:
        rule = _by_page_number(page.tool)
    if not rule:
        names = page.tool["input_schema"].get("properties", ())
        by_hand = not signs.next_url and any(map(page_names.is_position, names))
        return Next(bool(signs.more) or _is_before_last(page, signs), None, by_hand)
    position = _position(page, rule, signs)
    if position in (None, ""):
        return Next(bool(signs.more))
    if position == page.arguments.get(rule["argument"]):
        return Next(bool(signs.more), is_stuck=any(page.lengths.values()))
    return Next(True, _fitted(page.tool, {rule["argument"]: position}))


def size_argument(tool: ToolContract) -> str | None:
    names = tool["input_schema"].get("properties", ())
    return next((name for name in names if page_names.SIZE.search(name)), None)


def _with_declared(page: Page, rule: Paging, signs: Signs) -> Signs:
    """What the overlay points at counts for more than any convention."""
    flag = _at(page, rule["more"]) if "more" in rule else None
    if isinstance(flag, bool):
        signs = signs._replace(more=flag)
    elif isinstance(flag, int):
        signs = signs._replace(page_count=flag)
    if rule["kind"] == "cursor" and (url := as_url(_at(page, rule.get("source", [])))):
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
    """For a tool with no argument that pages, and so for what is likely page one."""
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
        cursor = _at(page, list(source)) if resumes else None
        is_link = signs.next_url is not None and cursor == signs.next_url
        if is_link and not _TAKES_URL.search(rule["argument"]):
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
    """Of several lists, the shortest likely one: too small a step skips nothing."""
    source = tuple(rule.get("source", ()))
    if source and source in page.lengths:
        return source
    usual = [path for path in page.lengths if path and path[-1] in page_names.LISTS]
    filled = [path for path, length in page.lengths.items() if length]
    return min(usual or filled, key=page.lengths.__getitem__, default=None)


def _at(page: Page, source: list[str]) -> Any:
    """Where the path crosses a list, it goes on from the last item that is returned."""
    value = page.body
    for depth in range(len(source) + 1):
        if isinstance(value, list):
            value = value[: page.kept.get(tuple(source[:depth]))]
            value = value[-1] if value else None
        if depth < len(source):
            value = value.get(source[depth]) if isinstance(value, dict) else None
    return value


def _from_link(page: Page, url: str) -> JsonObject | None:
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
    fitted = _fitted(page.tool, changes) or {}
    return {k: value for k, value in fitted.items() if value != page.arguments.get(k)}


def _query(url: str) -> dict[str, list[str]]:
    return parse_qs(url.partition("#")[0].partition("?")[2])


def _fitted(tool: ToolContract, changes: JsonObject) -> JsonObject | None:
    """The changes in the types of their arguments, if the tool would accept them."""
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
