"""A private copy of a caller's value that holds only what JSON can carry."""

import json
import math
from collections.abc import Mapping
from decimal import Decimal, InvalidOperation
from enum import Enum
from typing import Any, NamedTuple, TypeAlias

from .phrases import say

MAX_CHARACTERS = 16_000_000
MAX_VALUES = 200_000
MAX_DEPTH = 64
_LARGEST_EXACT_FLOAT = 2**53
_MAX_INTEGER_BITS = 1024

Path: TypeAlias = tuple[str | int, ...]


class Fault(NamedTuple):
    path: Path
    message: str
    allowed: list[Any] | None = None
    did_you_mean: str | None = None


class Unusable(ValueError):
    """No part of the value can be used."""


class Rounded(float):
    """The nearest double to a number that was written with more digits."""


class _Pairs(list[tuple[str, Any]]):
    """An object from JSON text, with any repeated key still there to be found."""


def parse(text: str | bytes) -> object:
    """Parses JSON text for `snapshot`, or raises `Unusable`."""
    if len(text) > MAX_CHARACTERS:
        raise _too_large()
    try:
        return json.loads(text, object_pairs_hook=_Pairs, parse_float=_number)
    except json.JSONDecodeError as error:
        place = {"line": error.lineno, "column": error.colno}
        raise Unusable(say("json.invalid_at", cause=error.msg, **place)) from None
    except RecursionError:
        raise _too_deep() from None
    except ValueError:
        raise Unusable(say("json.invalid")) from None


def _number(text: str) -> int | float:
    """Parses a decimal. A whole number keeps all its digits, even with ".0"."""
    whole, _, fraction = text.partition(".")
    return int(whole) if fraction and not fraction.strip("0") else to_float(text)


def to_float(text: str) -> float:
    """Returns a `Rounded` unless the double spells the same number as the text."""
    number = float(text)
    try:
        is_kept = text == repr(number) or Decimal(text) == Decimal(repr(number))
    except InvalidOperation:  # The exponent is beyond even a Decimal.
        is_kept = False
    return number if is_kept else Rounded(number)


def snapshot(value: object) -> tuple[Any, list[Fault]]:
    """Returns a JSON copy and its faults, each replaced by null or repaired text."""
    copier = _Copier()
    return copier.copy(value, ()), copier.faults


def plain_copy(value: Any) -> Any:
    """Returns a deep copy of a value that is known to be JSON."""
    if isinstance(value, dict):
        return {name: plain_copy(member) for name, member in value.items()}
    return [plain_copy(item) for item in value] if isinstance(value, list) else value


def _too_large() -> Unusable:
    limits = {"characters": f"{MAX_CHARACTERS:,}", "values": f"{MAX_VALUES:,}"}
    return Unusable(say("json.too_large", **limits))


def _too_deep() -> Unusable:
    return Unusable(say("json.too_deep", depth=MAX_DEPTH))


class _Copier:
    def __init__(self) -> None:
        self.faults: list[Fault] = []
        self._characters = 0
        self._values = 0

    def copy(self, value: object, path: Path) -> Any:
        self._values += 1
        if self._values > MAX_VALUES:
            raise _too_large()
        if len(path) > MAX_DEPTH:
            raise _too_deep()
        if isinstance(value, str):
            return self._text(value, path)
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, int):
            if value.bit_length() <= _MAX_INTEGER_BITS:
                return int(value)
            problem = say("json.huge_number")
        elif isinstance(value, Rounded) and math.isfinite(value):
            problem = say("json.too_many_digits")
        elif isinstance(value, float):
            # 5.0 is the JSON number 5. One spelling suits the APIs that refuse "5.0"
            # for an integer, and keeps a repeated write recognisable.
            if value.is_integer() and abs(value) <= _LARGEST_EXACT_FLOAT:
                return int(value)
            if math.isfinite(value):
                return float(value)
            problem = say("json.not_finite")
        elif isinstance(value, (dict, _Pairs, Mapping)):
            return self._object(value, path)
        elif isinstance(value, list | tuple):
            return [self.copy(item, (*path, i)) for i, item in enumerate(value)]
        elif isinstance(value, Enum):
            return self.copy(value.value, path)
        else:
            problem = say("json.python_value", type=type(value).__name__)
        self.faults.append(Fault(path, problem))
        return None

    def _object(self, value: Mapping[Any, Any] | _Pairs, path: Path) -> dict[str, Any]:
        copy: dict[str, Any] = {}
        for key, member in value if isinstance(value, _Pairs) else value.items():
            if not isinstance(key, str):
                self.faults.append(Fault(path, say("json.key_not_text")))
                continue
            name = self._text(key, path)
            if name in copy:
                self.faults.append(Fault((*path, name), say("json.repeated_key")))
            copy[name] = self.copy(member, (*path, name))
        return copy

    def _text(self, text: str, path: Path) -> str:
        self._characters += len(text)
        if self._characters > MAX_CHARACTERS:
            raise _too_large()
        if not text.isascii():
            try:
                text.encode("utf-8")
            except UnicodeEncodeError:
                problem = say("json.lone_surrogate")
                self.faults.append(Fault(path, problem))
                return text.encode("utf-8", "replace").decode("utf-8")
        return str.__str__(text)  # This is the plain text, even of an enum.
