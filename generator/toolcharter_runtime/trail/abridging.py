"""Copies of bounded size, for the trail to store and for a person to read."""

from typing import Any

from ..contract import JsonObject
from ..text import shorten
from .record import ApprovalRequest

CUT = "…"
MOST_VALUES = 500
WHOLE_REPLY = 5000  # The most values of a reply that `keep_lookups` keeps.
_LONGEST_TEXT = 2000
_DEEPEST = 20
_CONTAINERS = (dict, list)
_MOST_ITEMS = 20  # This and the next bound an excerpt.
_MOST_MEMBERS = 100


def abridged_request(request: ApprovalRequest) -> ApprovalRequest:
    arguments, sent = abridged(request["arguments"]), abridged(request["request"])
    return request | {"arguments": arguments, "request": sent}


def abridged(values: JsonObject, most: int = MOST_VALUES) -> JsonObject:
    copy: JsonObject = _cut(values, 0, [most])
    return copy


def is_cut(value: Any) -> bool:
    """Says whether `abridged` may have left out the end of this text, list or map."""
    if isinstance(value, str):
        return value == CUT or (len(value) > _LONGEST_TEXT - 100 and value[-1] == CUT)
    if isinstance(value, list):
        return value[-1:] == [CUT]
    return isinstance(value, dict) and CUT in value


def _cut(parent: Any, depth: int, room: list[int]) -> Any:
    """Returns a bounded copy.

    It recurses only for containers, as every call runs it.
    """
    if depth > _DEEPEST:
        return CUT
    is_list = isinstance(parent, list)
    members: Any = enumerate(parent) if is_list else parent.items()
    kept = {}
    for key, value in members:
        if room[0] <= 1:
            kept[CUT] = CUT
            break
        room[0] -= 1
        if isinstance(value, str):
            if len(value) > _LONGEST_TEXT:
                value = shorten(value, _LONGEST_TEXT)
        elif isinstance(value, _CONTAINERS):
            value = _cut(value, depth + 1, room)
        if not is_list and len(key) > _LONGEST_TEXT:
            key = shorten(key, _LONGEST_TEXT)
        kept[key] = value
    return list(kept.values()) if is_list else kept


def excerpt(value: Any, longest: int) -> Any:
    """Returns a copy with each value cut alone, so a long one cannot hide the next.

    A cut says how large the whole is, in figures, which need no translation.
    """
    if isinstance(value, str):
        return value if len(value) <= longest else f"{value[:longest]}…[{len(value)}]"
    if isinstance(value, list):
        items = [excerpt(item, longest) for item in value[:_MOST_ITEMS]]
        return items if len(value) <= _MOST_ITEMS else [*items, f"…[{len(value)}]"]
    if isinstance(value, dict):
        members = {
            excerpt(name, longest): excerpt(member, longest)
            for name, member in list(value.items())[:_MOST_MEMBERS]
        }
        is_whole = len(members) == len(value)
        return members if is_whole else members | {"…": f"[{len(value)}]"}
    return value
