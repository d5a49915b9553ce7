"""Dotted paths, as in `items[].sku`, where a name may itself hold dots."""

import re
from collections.abc import Collection
from typing import NamedTuple

MAX_STEPS = 32
_STEP_END = re.compile(r"(?:\[\])*(?:\.|$)")


class Step(NamedTuple):
    name: str
    says_list: bool  # written with []
    rest: str


def is_too_long(path: str) -> bool:
    return path.count(".") >= MAX_STEPS


def first_step(path: str, names: Collection[str]) -> Step:
    """Split off the longest of `names` that starts the path, else its first word."""
    if path in names:
        return Step(path, False, "")
    steps = [
        Step(path[: end.start()], "[" in end[0], path[end.end() :])
        for end in _STEP_END.finditer(path)
    ]
    return next((step for step in reversed(steps) if step.name in names), steps[0])
