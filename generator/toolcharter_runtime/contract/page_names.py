"""What APIs call the arguments that page through a list, and the list itself."""

import re

from .wire import Schema

LISTS = ("data", "items", "records", "results", "values", "value", "content")
SIZE = re.compile(
    r"(per|page|max)\W?_?(page|size|len|results|items)|(^|[\W_])(limit|size|top|count)\b",
    re.IGNORECASE,
)
NUMBER = re.compile(r"_?page([\W_]?(number|num|no|index)\]?)?", re.IGNORECASE)
# The patterns below match whole names, once those are `folded`.
OFFSET = re.compile("(page|result)?offset|skip(count)?|start(at|index|position)")
TOKEN = re.compile(
    "(next|page|nextpage|start|paging|pagination|after)?(cursor|marker)|bookmark"
    "|(next|page|nextpage|paging|pagination|skip|resumption)token|pageinfo|scrollid"
    "|continu(e|ation)(token)?"
)
NEXT = re.compile(
    "(odata|hydra)?next(page)?(cursor|token|marker|continuationtoken|key|offset|start"
    "|startindex|id|link|url|uri|href|recordsurl|number)?|endcursor|lastevaluatedkey"
)
MORE = re.compile(
    "(has|is)?more(results|items|records|pages?|data)?(available|incollection)?"
    "|hasnext(page)?|(is)?truncated|incompleteresults"
)
_POSITION = re.compile(
    "page|offset|cursor|after|before|start|since|skip|token|marker|from|next|continu",
    re.IGNORECASE,
)


def is_position(name: str) -> bool:
    return _POSITION.search(name) is not None and not SIZE.search(name)


def first_of(schema: Schema, kind: str) -> int:
    """Returns the page or offset that the argument stands for when it is absent."""
    first = schema.get("default", schema.get("minimum"))
    return int(first) if first in (0, 1) else int(kind == "page")


def stated_first(schema: Schema) -> int | None:
    """Returns the first page's number. A minimum of 0 may only mean "not negative"."""
    if (default := schema.get("default")) in (0, 1, "0", "1"):
        return int(default)
    return 1 if schema.get("minimum") == 1 else None


def folded(name: str) -> str:
    return re.sub(r"[^a-z]", "", name.lower())


def reads_page(source: str, items: list[str]) -> bool:
    """Says whether an expression finds the list in `response.data`, not `response`."""
    field = re.escape(items[0]) if items else None
    pattern = rf"""\bresponse\s*(\.\??{field}\b(?!\()|\[\??['"]{field}['"])"""
    return bool(field and re.search(pattern, source))


def is_later_page(argument: tuple[str, object]) -> bool:
    """Returns whether this name and value ask for a page after the first."""
    name, value = argument
    if NUMBER.fullmatch(name):
        return value not in (None, "", 0, "0", 1, "1")
    plain = folded(name)
    skips = OFFSET.fullmatch(plain) and type(value) is int
    return bool(value and (skips or TOKEN.fullmatch(plain) or plain == "startingafter"))
