"""Carries values from JSON into CEL, and results back."""

import base64
import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any, Literal, TypeAlias

from ..contract import Keep
from ..snapshot import Rounded, to_float
from .library import Unevaluable
from .parts import WHOLE, Reading

# Which numbers are doubles; every other whole number is an int.
Doubles: TypeAlias = "Keep | Literal['as given'] | None"


def to_cel(value: Any, reading: Reading, doubles: Doubles) -> Any:
    """Returns the parts that are read. Raises `Unevaluable` if CEL cannot hold one."""
    if isinstance(value, Unevaluable):
        raise value
    if reading.whole:
        reading = WHOLE
    elif not (reading.fields or reading.each):
        return _present(value, doubles)
    if isinstance(value, str):
        return _text(value)
    if isinstance(value, bool | datetime):
        return value
    if isinstance(value, int | float):
        return _number(value, doubles)
    if value is None:
        # The library fails on `a.?b` and `has(a.b)` where `a` is null.
        return None if reading.each or reading.compared_with_null else {}
    if isinstance(value, list | tuple):
        each = reading.each
        return [to_cel(item, each, doubles) for item in value] if each else []
    if isinstance(value, dict | Mapping):
        return {
            _text(name): to_cel(value[name], inner, _within(doubles, name))
            for name, inner in _members(value, reading)
        }
    raise Unevaluable(f"a {type(value).__name__} is not JSON")


def parts_read(
    path: str, value: Any, reading: Reading, unavailable: str | None = None
) -> Iterator[tuple[str, Any]]:
    """Yields each part with its dotted path, as deep as single fields are named.

    A part that cannot be judged is left out, unless `unavailable` stands in for it.
    """
    if (
        isinstance(value, dict)
        and reading.fields
        and not (reading.whole or reading.each)
    ):
        for name, inner in _members(value, reading):
            yield from parts_read(f"{path}.{name}", value[name], inner, unavailable)
    else:
        with suppress(Unevaluable, RecursionError):
            yield path, _trimmed(value, reading, unavailable)


def to_json(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        raise Unevaluable(f"the result is {value}")
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list):
        return [to_json(item) for item in value]
    if isinstance(value, dict):
        return {_key(name): to_json(inner) for name, inner in value.items()}
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat().replace("+00:00", "Z")
    if isinstance(value, timedelta):
        return f"{value.total_seconds():f}".rstrip("0").rstrip(".") + "s"
    if isinstance(value, bytes | bytearray):
        return base64.b64encode(value).decode()
    raise Unevaluable(f"the result, a {type(value).__name__}, is not JSON")


def _present(value: Any, doubles: Doubles) -> Any:
    """Returns a stand-in for a value of which only the presence is tested."""
    if isinstance(value, list | dict):
        return type(value)()
    try:
        return None if value is None else to_cel(value, WHOLE, doubles)
    except Unevaluable:
        return True


def _members(value: Mapping[str, Any], reading: Reading) -> list[tuple[str, Reading]]:
    if reading.each:
        return [(name, reading.fields.get(name, reading.each)) for name in value]
    return [pair for pair in reading.fields.items() if pair[0] in value]


def _trimmed(value: Any, reading: Reading, unavailable: str | None) -> Any:
    if unavailable and isinstance(value, Unevaluable | Rounded):
        return unavailable
    if isinstance(value, Unevaluable):
        raise value
    if isinstance(value, datetime):
        return to_json(value)
    if reading.whole:
        reading = WHOLE
    if isinstance(value, list):
        return (
            [_trimmed(item, reading.each, unavailable) for item in value]
            if reading.each
            else []
        )
    if isinstance(value, dict):
        return {
            n: _trimmed(value[n], inner, unavailable)
            for n, inner in _members(value, reading)
        }
    return value


def _text(text: str) -> str:
    # The library would end the text there, so that "cus_1\0x" equals "cus_1".
    if "\0" in text:
        raise Unevaluable("a text holds a NUL character")
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError:
            raise Unevaluable("a text holds half of a surrogate pair") from None
    return text


def _number(number: float, doubles: Doubles) -> float:
    """Beyond 2**53 a whole number is an int, as doubles no longer tell it apart."""
    if isinstance(number, Rounded):
        raise Unevaluable("a number has more digits than a double holds")
    if isinstance(number, float):
        if not math.isfinite(number):
            raise Unevaluable(f"a number is {number}")
        if 2**53 < abs(number) < 2**63:
            return int(Decimal(repr(number)))
        if doubles in (True, "as given") or not number.is_integer():
            return number
        return int(number) if abs(number) <= 2**53 else number
    if doubles is True and abs(number) <= 2**53:
        return float(number)
    if -(2**63) <= number < 2**64:
        return number
    if doubles is True and not isinstance(double := to_float(str(number)), Rounded):
        return double
    raise Unevaluable("an integer is beyond 64 bits")


def _within(doubles: Doubles, name: str) -> Doubles:
    if isinstance(doubles, dict):
        return doubles.get(name, doubles.get("*"))
    return doubles if doubles == "as given" else None


def _key(name: object) -> str:
    return str(name).lower() if isinstance(name, bool) else str(name)
