"""Text is ordered by its letters, unless it spells values that order otherwise."""

import itertools
import re
from datetime import UTC, datetime
from decimal import Decimal
from email.utils import parsedate_to_datetime
from typing import Any

from .numbers import NUMBER

_THOUSANDS = re.compile(r"[+-]?\d{1,3}(,\d{3})+(\.\d*)?", re.ASCII)
_DECIMAL_COMMA = re.compile(r"[+-]?(\d+|\d{1,3}(\.\d{3})+),\d+", re.ASCII)
_CURRENCY = re.compile(r"^[A-Z]{0,2}[$€£¥₹] ?| ?[$€£¥₹%]$| [A-Z]{3}$")
_HTTP_DATE = re.compile(r"[A-Z]{3}, \d\d? [A-Z]{3} \d{4} [\d:]{8} \S+", re.ASCII)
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
    amount = _CURRENCY.sub("", text)
    if NUMBER.fullmatch(amount) or _THOUSANDS.fullmatch(amount):
        return Decimal(amount.replace(",", ""))
    if _DECIMAL_COMMA.fullmatch(amount):
        return Decimal(amount.replace(".", "").replace(",", "."))
    try:
        if parts := _DATE_TIME.fullmatch(text):
            time = datetime.fromisoformat(parts[1] + (parts[3] or ""))
        elif _HTTP_DATE.fullmatch(text):
            time = parsedate_to_datetime(text)
        else:
            return None
    except ValueError:
        return None
    return time.replace(tzinfo=time.tzinfo or UTC), Decimal((parts and parts[2]) or 0)
