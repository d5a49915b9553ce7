"""What JSON and YAML documents may hold, and the limits on both."""

import math
from typing import Any, TypeAlias

from toolcharter.diagnostics import Place, UnusableInput, unusable
from toolcharter_runtime.text import shorten

Key: TypeAlias = str | int
Keys: TypeAlias = tuple[Key, ...]

MAX_BYTES = 256 * 2**20
MAX_DEPTH = 200
MAX_ALIASED_VALUES = 5_000_000
_MAX_DIGITS = 308
_CONTAINERS = {dict, list}


def integer(text: str) -> int | str:
    """Parses an integer, but leaves as text one that is too large for a double."""
    return int(text) if len(text) <= _MAX_DIGITS else text


def decimal(text: str) -> float | str:
    number = float(text)
    return number if math.isfinite(number) else text


def nests_too_deep(value: Any) -> bool:
    level = [value] if type(value) in _CONTAINERS else []
    for _ in range(MAX_DEPTH):
        level = [
            member
            for each in level
            for member in (each.values() if type(each) is dict else each)
            if type(member) in _CONTAINERS
        ]
    return bool(level)


def too_deep(place: Place) -> UnusableInput:
    return unusable(
        place,
        f"The document nests more than {MAX_DEPTH} levels deep, which is the limit.",
        "Move the inner parts out and refer to them with $ref.",
    )


def duplicate_key(place: Place, key: str, first_line: int) -> UnusableInput:
    return unusable(
        place,
        f"Duplicate key '{shorten(key, 80)}': it is also on line {first_line}.",
        "Keep one of the two, or rename one.",
    )
