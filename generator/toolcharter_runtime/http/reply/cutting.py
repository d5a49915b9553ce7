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
    """The lists that are not inside an item of another."""
    if isinstance(value, list):
        yield path, value
    elif isinstance(value, dict):
        for name, member in value.items():
            if isinstance(member, _CONTAINERS):
                yield from _outer_lists(member, (*path, name))


def cut(data: Any, size: int, max_items: int, max_bytes: int) -> tuple[Any, bool]:
    """What fits, and whether dropping whole items was not enough to get there.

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
            break  # what is too large now is not a list
        size = rest + _drop_items(lists[i], max_bytes - rest)
    if size <= max_bytes:
        return data, False
    room = max_bytes
    while size > max_bytes and room:
        data = _squeeze(data, room)
        size, room = size_of(data), room * 7 // 8
    return (data if size <= max_bytes else None), True


def _drop_items(items: list[Any], room: int) -> int:
    """Keep the items that fit, and at least one. Returns their size."""
    used = 1
    for count, item in enumerate(items):
        weight = size_of(item) + 1
        if count and used + weight > room:
            del items[count:]
            break
        used += weight
    return max(used, 2)


def _both_ends(text: str, limit: int) -> str:
    """A log says at its start what ran, and at its end what went wrong."""
    if len(text) <= limit:
        return text
    half = (limit - len(_GAP)) // 2
    return text[:half] + _GAP + text[-half:]


def _squeeze(value: Any, room: int) -> Any:
    """Long text goes first, then long lists; members of an object go last."""
    if isinstance(value, str):
        return _both_ends(value, max(room, 64) if room > 8 else room * 8)
    if isinstance(value, list):
        return [_squeeze(item, room) for item in value[: room // 16 + 1]]
    if isinstance(value, dict):
        return {k: _squeeze(member, room) for k, member in islice(value.items(), room)}
    return value
