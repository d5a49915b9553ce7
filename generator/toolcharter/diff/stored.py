"""Read a `contracts.json` that anyone may have edited."""

import json
import math
import types
import typing
from collections import Counter
from functools import cache
from typing import Any

from toolcharter.diagnostics import Place, unusable
from toolcharter.runtime import contract

FILE_NAME = "contracts.json"
_REMEDY = "Use the contracts.json of a generated package, or generate it again."
_DEEPEST = 200
_NAMES = {
    dict: "an object",
    list: "a list",
    str: "text",
    bool: "true or false",
    int: "a whole number",
    float: "a number",
}


def parse_json(content: bytes, name: str) -> object:
    try:
        return json.loads(
            content, parse_float=_finite, parse_constant=_finite, object_pairs_hook=_map
        )
    except json.JSONDecodeError as error:
        conflicted = b"\n<<<<<<< " in b"\n" + content
        fault = "holds a merge conflict" if conflicted else f"is not JSON ({error.msg})"
        raise unusable(
            Place(name, error.lineno), f"This file {fault}.", _REMEDY
        ) from None
    except (ValueError, RecursionError) as error:
        raise unusable(
            Place(name), f"This file is not JSON ({error}).", _REMEDY
        ) from None


def parse_contracts(content: bytes, name: str) -> contract.Contracts:
    return as_contracts(parse_json(content, name), name)


def as_contracts(data: Any, name: str) -> contract.Contracts:
    version = data.get("format") if isinstance(data, dict) else None
    if type(version) is int and version > contract.FORMAT:
        raise unusable(
            Place(name),
            f"These contracts have format {version}, and this toolcharter reads "
            f"format {contract.FORMAT}.",
            "Upgrade toolcharter.",
        )
    if fault := _whole_fault(data, version):
        raise unusable(Place(name), f"These are not tool contracts: {fault}.", _REMEDY)
    return typing.cast(contract.Contracts, data)


def _whole_fault(data: Any, version: object) -> str | None:
    if version != contract.FORMAT:
        return f"'format' is not {contract.FORMAT}"
    if _depth(data) > _DEEPEST:
        return f"they nest more than {_DEEPEST} levels deep"
    if fault := _fault(data, contract.Contracts, "$"):
        return fault
    names = Counter(tool["name"] for tool in data["tools"])
    return next((f"two tools are named '{n}'" for n in names if names[n] > 1), None)


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:30]} is out of range")
    return number


def _map(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    # A reviewer would read the first of two values, and the runtime the second.
    if len(found := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key '{key}' is repeated")
    return found


def _depth(data: object) -> int:
    depth, level = 0, [data]
    while level := [
        inner
        for value in level
        if isinstance(value, dict | list)
        for inner in (value.values() if isinstance(value, dict) else value)
    ]:
        depth += 1
    return depth


@cache
def _fields(shape: type) -> dict[str, Any]:
    return typing.get_type_hints(shape)


def _fault(value: Any, shape: Any, path: str) -> str | None:
    """How `value` departs from a type of the contract.

    Unknown keys and unknown words pass, so that the diff reports them.
    """
    if isinstance(shape, typing.ForwardRef | str):  # Keep, which refers to itself
        shape = _fields(contract.Output)["keep"]
    origin, arguments = typing.get_origin(shape), typing.get_args(shape)
    if shape is Any:
        return None
    if origin in (typing.Union, types.UnionType):
        faults = [_fault(value, option, path) for option in arguments]
        return faults[-1 if isinstance(value, dict) else 0] if all(faults) else None
    if origin is typing.Literal:
        if arguments == (True,):
            return None if value is True else f"{path} is not true or an object"
        shape = origin = str
    expected = dict if typing.is_typeddict(shape) else origin or shape
    if type(value) is not expected and (expected, type(value)) != (float, int):
        return f"{path} is not {_NAMES[expected]}"
    if expected in (int, float) and abs(value) > 1e18:
        return f"{path} is out of range"
    if typing.is_typeddict(shape):
        if missing := sorted(shape.__required_keys__ - value.keys()):
            return f"{path} lacks '{missing[0]}'"
        parts = [
            (value[k], s, f".{k}") for k, s in _fields(shape).items() if k in value
        ]
    elif expected is dict:
        parts = [(inner, arguments[1], f".{key}") for key, inner in value.items()]
    elif expected is list:
        parts = [(inner, arguments[0], f"[{i}]") for i, inner in enumerate(value)]
    else:
        return None
    found = (_fault(inner, part, path + step) for inner, part, step in parts)
    return next(filter(None, found), None)
