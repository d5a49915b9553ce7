"""The arguments that fetch the next page of a list."""

import json
import re
from dataclasses import dataclass
from typing import Any, TypeAlias
from urllib.parse import parse_qs

from ...contract import JsonObject, Paging, ToolContract
from ...schemas.validation import satisfies
from .cutting import ListPath, outer_lists

Lengths: TypeAlias = dict[ListPath, int]

_LIST_NAMES = ("data", "items", "records", "results", "values")
_LINK = re.compile(r'<([^<>]*)>((?:[^<"]|"[^"]*")*)')
_RELATION = re.compile(r';\s*rel\s*=\s*(?:"([^"]*)"|([^\s;,]+))', re.IGNORECASE)
_PAGE_SIZE = re.compile(
    r"(per|page|max)\W?_?(page|size|len|results|items)|(^|[\W_])(limit|size|top|count)\b",
    re.IGNORECASE,
)
_POSITION = re.compile(
    "page|offset|cursor|after|before|start|since|skip|token|marker|from|next|continu",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Page:
    tool: ToolContract
    arguments: JsonObject
    url: str  # as requested
    link: str | None  # the reply's Link header
    body: Any  # before it was trimmed
    lengths: Lengths  # of the body's lists, before any was cut
    kept: Lengths  # of those that were cut

    @property
    def next_url(self) -> str | None:
        for url, parameters in _LINK.findall(self.link or ""):
            relation = _RELATION.search(parameters)
            if (
                relation
                and "next" in (relation[1] or relation[2] or "").lower().split()
            ):
                return str(url)
        return None


def list_lengths(body: Any) -> Lengths:
    return {path: len(items) for path, items in outer_lists(body)}


def next_page(page: Page) -> JsonObject | None:
    """None on the last page, and when the next one would skip items that were cut."""
    changes = None
    if not page.kept and (url := page.next_url):
        changes = _from_link(page, url)
    if not changes and (rule := page.tool["output"].get("paging")):
        position = _from_rule(page, rule)
        if position not in (None, "", page.arguments.get(rule["argument"])):
            changes = _fitted(page.tool, {rule["argument"]: position})
    return changes or None


def size_argument(tool: ToolContract) -> str | None:
    names = tool["input_schema"].get("properties", ())
    return next((name for name in names if _PAGE_SIZE.search(name)), None)


def _from_rule(page: Page, rule: Paging) -> Any:
    ended = _at(page, rule["more"]) is False if "more" in rule else False
    if page.link and not page.next_url and re.search("first|prev|last", page.link):
        ended = True
    if ended and not page.kept:
        return None
    if rule["kind"] == "cursor":
        source = tuple(rule.get("source", ()))
        resumes = all(source[: len(path)] == path for path in page.kept)
        cursor = _at(page, list(source)) if resumes else None
        return cursor if type(cursor) in (str, int, float) else None
    listed = _paged_list(page, rule)
    if listed is None or not page.lengths[listed] or page.kept.keys() - {listed}:
        return None
    by_page = rule["kind"] == "page"
    try:
        current = int(page.arguments[rule["argument"]])
    except (KeyError, TypeError, ValueError):
        current = rule.get("first", 1 if by_page else 0)
    if by_page:
        return None if page.kept else current + 1
    return current + page.kept.get(listed, page.lengths[listed])


def _paged_list(page: Page, rule: Paging) -> ListPath | None:
    """Of several lists, the shortest likely one: too small a step skips nothing."""
    source = tuple(rule.get("source", ()))
    if source and source in page.lengths:
        return source
    usual = [path for path in page.lengths if path and path[-1] in _LIST_NAMES]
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
        if not _PAGE_SIZE.search(name):
            moved = moved or _POSITION.search(name) is not None
    # If the link's position is in a parameter that the model cannot set, the rest of
    # the link would only fetch this page again.
    if not moved and (lost or all(map(_PAGE_SIZE.search, changes))):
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
