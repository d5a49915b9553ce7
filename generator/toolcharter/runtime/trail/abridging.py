"""Copies of bounded size: the trail is no store for uploaded files."""

from typing import Any

from ..contract import JsonObject
from ..text import shorten
from .record import ApprovalRequest

_LONGEST_TEXT = 2000
_MOST_VALUES = 500
_DEEPEST = 20


def abridged_request(request: ApprovalRequest) -> ApprovalRequest:
    arguments, sent = abridged(request["arguments"]), abridged(request["request"])
    return request | {"arguments": arguments, "request": sent}


def abridged(values: JsonObject) -> JsonObject:
    room = _MOST_VALUES

    def cut(value: Any, depth: int) -> Any:
        nonlocal room
        room -= 1
        if isinstance(value, str):
            return (
                value if len(value) <= _LONGEST_TEXT else shorten(value, _LONGEST_TEXT)
            )
        if not isinstance(value, dict | list):
            return value
        if depth > _DEEPEST:
            return "…"
        if isinstance(value, list):
            items = [cut(item, depth + 1) for item in value if room > 0]
            return items if len(items) == len(value) else [*items, "…"]
        members = {
            shorten(key, _LONGEST_TEXT): cut(inner, depth + 1)
            for key, inner in value.items()
            if room > 0
        }
        return members if len(members) == len(value) else members | {"…": "…"}

    copy: JsonObject = cut(values, 0)
    return copy
