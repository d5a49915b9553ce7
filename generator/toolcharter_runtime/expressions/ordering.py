"""Text is ordered by its letters, unless it spells values that order otherwise."""

import itertools
import re
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from .numbers import NUMBER

_THOUSANDS = re.compile(r"[+-]?\d{1,3}(,\d{3})+(\.\d*)?", re.ASCII)
_DATE_TIME = re.compile(
    r"(\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d)?)(\.\d+)? ?(Z|[+-]\d\d(?::?\d\d)?)?",
    re.ASCII,
)


def check_order(left: str, right: str) -> bool:
    """Returns True, or raises where the letters would mislead."""
    first, second = spelt_value(left), spelt_value(right)
    if first is None or type(first) is not type(second):
        return True
    if (left < right, left > right) != (first < second, first > second):
        raise ValueError(
            "text that spells numbers or times is ordered by its letters; "
            "convert it with double() or timestamp()"
        )
    return True


def check_sort(texts: list[str]) -> bool:
    return all(itertools.starmap(check_order, itertools.pairwise(sorted(texts))))


def spelt_value(text: str) -> Any:
    """Returns a Decimal, a time with its fraction of a second, or None."""
    text = text.strip().upper()
    if NUMBER.fullmatch(text) or _THOUSANDS.fullmatch(text):
        return Decimal(text.replace(",", ""))
    if not (parts := _DATE_TIME.fullmatch(text)):
        return None
    try:
        time = datetime.fromisoformat(parts[1] + (parts[3] or ""))
    except ValueError:
        return None
    return time.replace(tzinfo=time.tzinfo or UTC), Decimal(parts[2] or 0)
