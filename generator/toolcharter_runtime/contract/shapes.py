"""Walks JSON beside the type that the contract declares for it."""

import types
import typing
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from .tool import Contracts
from .wire import Output


class TypedValue(NamedTuple):
    value: Any
    shape: Any  # This is never a union.
    path: str

    @property
    def expected(self) -> Any:
        """Returns the Python type that the value should have, or `Any`."""
        origin = typing.get_origin(self.shape)
        if origin is typing.Literal:
            return type(typing.get_args(self.shape)[0])
        return dict if typing.is_typeddict(self.shape) else origin or self.shape

    @property
    def fits(self) -> bool:
        found = type(self.value)
        return self.expected in (Any, found) or (self.expected, found) == (float, int)


def parts(value: Any, shape: Any, path: str) -> Iterator[TypedValue]:
    """Yields the value, and each one inside it that has a declared type."""
    yield (part := _chosen(value, shape, path))
    if not part.fits:
        return
    arguments = typing.get_args(part.shape)
    if typing.is_typeddict(part.shape):
        for key, inner in _fields(part.shape).items():
            if key in value:
                yield from parts(value[key], inner, f"{path}.{key}")
    elif part.expected is dict:
        for key, each in value.items():
            yield from parts(each, arguments[1], f"{path}.{key}")
    elif part.expected is list:
        for index, each in enumerate(value):
            yield from parts(each, arguments[0], f"{path}[{index}]")


def unknown_parts(contracts: Any) -> Iterator[str]:
    """Yields each key and each word that the contract's types do not declare."""
    for value, shape, path in parts(contracts, Contracts, "$"):
        if typing.is_typeddict(shape) and isinstance(value, dict):
            known = _fields(shape)
            yield from (f"the key {path}.{key}" for key in value if key not in known)
        is_word = typing.get_origin(shape) is typing.Literal
        if is_word and value not in typing.get_args(shape):
            yield f"the value {value!r} of {path}"


def _chosen(value: Any, shape: Any, path: str) -> TypedValue:
    """Picks a union's alternative by JSON type, which no two alternatives share."""
    if isinstance(shape, typing.ForwardRef | str):  # This is Keep, which is recursive.
        shape = _fields(Output)["keep"]
    if typing.get_origin(shape) not in (typing.Union, types.UnionType):
        return TypedValue(value, shape, path)
    options = [TypedValue(value, option, path) for option in typing.get_args(shape)]
    return next((option for option in options if option.fits), options[-1])


@cache
def _fields(shape: type) -> dict[str, Any]:
    return typing.get_type_hints(shape)
