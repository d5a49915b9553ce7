"""Finds the numbers of a reply that lost digits when it was parsed."""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from ...snapshot import Rounded, to_float

_LONG = re.compile(rb"[:,\[]\s*(-?\d[\d.]{15,}(?:[eE][+-]?\d{1,4})?)(?=\s*[,\]}])")


def with_rounded(data: Any, content: bytes, mark: Callable[[float], Any]) -> Any:
    """Returns `data`, which came from `content`, with each such number marked."""
    texts = (text.decode() for text in _LONG.findall(content) if text.count(b".") == 1)
    rounded = {float(text) for text in texts if _loses_digits(text)}

    def marked(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: marked(member) for name, member in value.items()}
        if isinstance(value, list):
            return [marked(item) for item in value]
        return mark(value) if type(value) is float and value in rounded else value

    return marked(data) if rounded else data


def _loses_digits(text: str) -> bool:
    """Many servers print a double with 17 digits, as in 0.10000000000000001."""
    number = to_float(text)
    return type(number) is Rounded and Decimal(text) != Decimal(f"{number:.17g}")
