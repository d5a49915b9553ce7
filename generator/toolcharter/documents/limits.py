"""What JSON and YAML documents may hold, and the limits on both."""

import gc
import math
from collections.abc import Iterable
from itertools import compress
from typing import TypeAlias, cast

from toolcharter.diagnostics import Place, UnusableInput, unusable
from toolcharter_runtime.text import shorten

Key: TypeAlias = str | int
Keys: TypeAlias = tuple[Key, ...]

MAX_BYTES = 256 * 2**20
MAX_DEPTH = 200
MAX_ALIASED_VALUES = 5_000_000
_MAX_DIGITS = 308
_TOO_LARGE = 10 ** (_MAX_DIGITS - 1)  # a minus sign counts as a digit
_NUMBERS = {int, float}


def integer(text: str) -> int | str:
    """A number that no double can hold stays text, as JSON could not carry it."""
    return int(text) if len(text) <= _MAX_DIGITS else text


def decimal(text: str) -> float | str:
    number = float(text)
    return number if math.isfinite(number) else text


def nests_too_deep(value: object) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        level = gc.get_referents(*level)  # the members of each list and map, at C speed
    return any(isinstance(each, dict | list) for each in level)


def is_within_limits(value: object) -> bool:
    """Whether it is not too deep, and holds no number that would have stayed text."""
    level = [value]
    for _ in range(MAX_DEPTH):
        level = gc.get_referents(*level)
        numbers = compress(level, map(_NUMBERS.__contains__, map(type, level)))
        if any(abs(number) >= _TOO_LARGE for number in cast(Iterable[float], numbers)):
            return False
    return not level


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
