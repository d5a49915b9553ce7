"""Finds the model's keys in an overlay as it was written, shorthands and all."""

from collections.abc import Callable
from typing import Any

from toolcharter.diagnostics import Place
from toolcharter.overlay.outputs import status_key
from toolcharter.overlay.section import Keys


def places(data: Any, locate: Callable[..., Place]) -> Callable[..., Place]:
    """Wraps `locate` to take the model's keys, and to look in `defaults` too."""

    def written(keys: Keys) -> Keys:
        return tuple(key for _, key in follow(data, keys))

    def place(*keys: str | int) -> Place:
        own = written(keys)
        if keys[:1] == ("tools",):
            common = written(("defaults", *keys[2:]))
            if len(common[1:]) > len(own[2:]):
                return locate(*common)
        return locate(*own)

    return place


def follow(node: Any, keys: Keys) -> list[tuple[Any, str | int]]:
    """Returns each container and key on the way to `keys`, as far as it is written."""
    steps = []
    for key in keys:
        if isinstance(key, int) and not isinstance(node, list):
            continue  # One item stands in place of a list.
        if not (way := _way(node, key)):
            break
        for step in way:
            steps.append((node, step))
            node = node[step]
    return steps


def _way(node: Any, key: str | int) -> Keys:
    if isinstance(node, dict):
        spellings = (written for written in node if status_key(written) == key)
        return (key,) if key in node else tuple(spellings)[:1]
    if not isinstance(node, list):
        return ()
    if isinstance(key, int):
        return (key,) if key < len(node) else ()
    for index, item in enumerate(node):  # A list stands in place of a map.
        if item == key:
            return (index,)
        if isinstance(item, dict) and key in item:
            return index, key
    return ()
