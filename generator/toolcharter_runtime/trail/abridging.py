"""Copies of bounded size: the trail is no store for uploaded files."""

from typing import Any

from ..contract import JsonObject
from ..text import shorten
from .record import ApprovalRequest

_LONGEST_TEXT = 2000
_MOST_VALUES = 500
_DEEPEST = 20
_CONTAINERS = (dict, list)


def abridged_request(request: ApprovalRequest) -> ApprovalRequest:
    arguments, sent = abridged(request["arguments"]), abridged(request["request"])
    return request | {"arguments": arguments, "request": sent}


def abridged(values: JsonObject) -> JsonObject:
    copy: JsonObject = _cut(values, 0, [_MOST_VALUES])
    return copy


def _cut(parent: Any, depth: int, room: list[int]) -> Any:
    """Every call is recorded, so a plain value costs no call of this function."""
    if depth > _DEEPEST:
        return "…"
    is_list = isinstance(parent, list)
    members: Any = enumerate(parent) if is_list else parent.items()
    kept = {}
    for key, value in members:
        if room[0] <= 1:
            kept["…"] = "…"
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
