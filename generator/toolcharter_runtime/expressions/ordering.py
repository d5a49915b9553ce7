"""Text is compared by its letters, unless it spells values that compare otherwise."""

import itertools
import re
from datetime import UTC, datetime
from decimal import Decimal
from email.utils import parsedate_to_datetime
from typing import Any

from .numbers import NUMBER

_THOUSANDS = re.compile(r"[+-]?\d{1,3}(,\d{3})+(\.\d*)?", re.ASCII)
_DECIMAL_COMMA = re.compile(r"[+-]?(\d+|\d{1,3}(\.\d{3})+),\d+", re.ASCII)
_CURRENCY = re.compile(
    r"^(?:[A-Z]{0,3}[$¢-¥₠-₿]\s?|[A-Z]{3}\s)|(?<=^[+-])[$¢-¥₠-₿]"
    r"|(?:\s?[$¢-¥₠-₿%]|\s[A-Z]{3})$"
)
_WITH_UNIT = re.compile(r"([\d\s.,+-]*\d)(\D{1,12})")
_GROUPING = re.compile(r"(?<=\d)[\s'\u2019](?=\d{3}(?!\d))")
_HTTP_DATE = re.compile(r"[A-Z]{3}, \d\d? [A-Z]{3} \d{4} [\d:]{8} \S+", re.ASCII)
_DATE_TIME = re.compile(
    r"(\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d)?|\d{8}T\d{6})(?:[.,](\d+))?"
    r" ?(?:(Z|[+-]\d\d(?::?\d\d)?)|UTC|GMT)?(?:\[.*\]| [A-Z]{3,4})?",
    re.ASCII,
)


def check_order(left: str, right: str) -> bool:
    """Returns True, or raises where the letters would mislead."""
    first, second = spelt_value(left), spelt_value(right)
    ours, theirs = _WITH_UNIT.fullmatch(left), _WITH_UNIT.fullmatch(right)
    if ours and theirs and ours[2] == theirs[2]:  # as in "4000 kr" and "50 kr"
        first, second = spelt_value(ours[1]), spelt_value(theirs[1])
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


def check_unlike(left: list[Any], right: list[Any]) -> bool:
    """Returns True, or raises where text on one side spells a value on the other.

    To CEL, 7 and "7" differ, so a list of blocked ids would stop nothing.
    """
    for texts, values in ((left, right), (right, left)):
        others = {_plain(each) for each in values if isinstance(each, int | float)}
        if any(_plain(each) in others for each in texts if isinstance(each, str)):
            raise ValueError(
                "text is compared with the number or boolean that it spells; "
                "convert one of them with string() or int()"
            )
    return True


def may_spell(text: str) -> bool:
    """Returns whether text spells a number or a boolean."""
    return _plain(text) is not None


def _plain(value: str | float) -> Decimal | str | None:
    text = str(value).lower()
    if text in ("true", "false"):
        return text
    return Decimal(text) if NUMBER.fullmatch(text) else None


def spelt_value(text: str) -> Any:
    """Returns a Decimal, a time with its fraction of a second, or None."""
    text = text.strip().upper()
    amount = _GROUPING.sub("", _CURRENCY.sub("", text))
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
    fraction = Decimal(f"0.{(parts and parts[2]) or 0}")
    return time.replace(tzinfo=time.tzinfo or UTC), fraction
