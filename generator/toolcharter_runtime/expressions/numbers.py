"""Decimal arithmetic. A double stands for the shortest decimal that spells it."""

import math
import operator
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

from ..snapshot import Rounded, to_float

NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,4})?", re.ASCII)
OPERATORS: dict[str, Callable[[Fraction, Fraction], Fraction]] = {
    "_+_": operator.add,
    "_-_": operator.sub,
    "_*_": operator.mul,
    "_/_": operator.truediv,
}

_SAFE_DIGITS = 15  # A double holds every decimal with this many.


def exactly(number: float) -> Fraction:
    return Fraction(Decimal(repr(number)))


def plain_text(number: float) -> str:
    """Spells every digit, with no exponent and no trailing zero."""
    text = f"{Decimal(repr(number + 0)):f}"
    return text.removesuffix(".0")


def calculate(name: str, left: float, right: float, is_result: bool) -> float:
    answer = OPERATORS[name](exactly(left), exactly(right))
    return _as_double(answer, (left, right), is_result and name != "_/_")


def scale(operands: list[Any]) -> float:
    """Returns `a / b * c`, rounded once, so that three thirds of 100 are 100."""
    if not set(map(type, operands)) <= {int, float}:
        raise TypeError("only numbers can be divided and multiplied")
    dividend, divisor, factor = map(exactly, operands)
    return float(dividend / divisor * factor)


def total(numbers: list[Any], is_result: bool) -> float:
    types = set(map(type, numbers))
    if not types <= {int, float}:
        raise TypeError("sum() takes a list of numbers")
    if float in types:
        return _as_double(sum(map(exactly, numbers), Fraction()), numbers, is_result)
    answer: int = sum(numbers)
    if not -(2**63) <= answer < 2**63:
        raise OverflowError("sum() overflows")
    return answer


def to_double(value: str | int) -> float:
    text = str(value).strip()
    if not NUMBER.fullmatch(text):
        raise ValueError("double() was given text that is no decimal number")
    if type(number := to_float(text)) is Rounded:
        raise ValueError("double() was given more digits than a double holds")
    return number


def _as_double(answer: Fraction, operands: Sequence[float], is_result: bool) -> float:
    nearest = float(answer)
    if (held := exactly(nearest)) == answer or not all(map(_is_short, operands)):
        return nearest  # A long operand, such as a third, was approximate already.
    if is_result:
        raise ValueError("the answer has more digits than a double holds")
    if not _is_short(nearest):
        return nearest
    # The answer must stay on its own side of any short number that it is compared to.
    return math.nextafter(nearest, math.inf if answer > held else -math.inf)


def _is_short(number: float) -> bool:
    return isinstance(number, int) or float(f"{number:.{_SAFE_DIGITS}g}") == number
