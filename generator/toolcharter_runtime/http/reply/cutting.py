"""Cuts a result down to a tool's `max_items` and `max_bytes`."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, TypeAlias

from .content import size_of

ListPath: TypeAlias = tuple[str, ...]
Lengths: TypeAlias = dict[ListPath, int]

_CONTAINERS = (dict, list)
_GAP = " […] "


def list_lengths(value: Any) -> Lengths:
    return {path: len(items) for path, items in _outer_lists(value)}


def _outer_lists(
    value: Any, path: ListPath = ()
) -> Iterator[tuple[ListPath, list[Any]]]:
    """Yields the lists that are not inside an item of another list."""
    if isinstance(value, list):
        yield path, value
    elif isinstance(value, dict):
        for name, member in value.items():
            if isinstance(member, _CONTAINERS):
                yield from _outer_lists(member, (*path, name))


def cut(data: Any, size: int, max_items: int, max_bytes: int) -> tuple[Any, bool]:
    """Returns what fits, and whether it took more than dropping whole items.

    Lists in `data` are shortened in place.
    """
    lists = [items for _, items in _outer_lists(data)]
    if any(len(items) > max_items for items in lists):
        for items in lists:
            del items[max_items:]
        size = size_of(data)
    weighed = sorted(
        ((size_of(items), i) for i, items in enumerate(lists)), reverse=True
    )
    for weight, i in weighed:
        rest = size - weight
        if size <= max_bytes or (rest > max_bytes and weight * len(lists) * 2 < size):
            break  # What is still too large is not a list.
        size = rest + _drop_items(lists[i], max_bytes - rest)
    if size <= max_bytes:
        return data, False
    room = max_bytes
    while size > max_bytes and room:
        data = _squeeze(data, room)
        size, room = size_of(data), room * 7 // 8
    return (data if size <= max_bytes else None), True


def _drop_items(items: list[Any], room: int) -> int:
    """Keeps the items that fit, and at least one, and returns their size."""
    used = 1
    for count, item in enumerate(items):
        weight = size_of(item) + 1
        if count and used + weight > room:
            del items[count:]
            break
        used += weight
    return max(used, 2)


def _both_ends(text: str, limit: int) -> str:
    """Cuts out the middle, as a log starts with what ran and ends with what failed."""
    if len(text) <= limit:
        return text
    half = (limit - len(_GAP)) // 2
    return text[:half] + _GAP + text[-half:]


def _squeeze(value: Any, room: int) -> Any:
    """Shortens long text first, then long lists, and an object's members last."""
    if isinstance(value, str):
        return _both_ends(value, max(room, 64) if room > 8 else room * 8)
    if isinstance(value, list):
        return [_squeeze(item, room) for item in value[: room // 16 + 1]]
    if isinstance(value, dict):
        return {k: _squeeze(member, room) for k, member in islice(value.items(), room)}
    return value
