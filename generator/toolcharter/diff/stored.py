"""Read a `contracts.json` that anyone may have edited."""

import json
import math
import typing
from collections import Counter
from typing import Any

from toolcharter.diagnostics import Place, unusable
from toolcharter.documents.limits import MAX_DEPTH, nests_too_deep
from toolcharter_runtime import contract
from toolcharter_runtime.contract.shapes import TypedValue, parts

FILE_NAME = "contracts.json"
_REMEDY = "Use the contracts.json of a generated package, or generate it again."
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
    if nests_too_deep(data):
        return f"they nest more than {MAX_DEPTH} levels deep"
    for part in parts(data, contract.Contracts, "$"):
        if fault := _fault(part):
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


def _fault(part: TypedValue) -> str | None:
    """Says how one value departs from its type.

    Unknown keys and unknown words pass, so that the diff reports them.
    """
    value, shape, path = part
    if shape == typing.Literal[True] and value is not True:
        return f"{path} is not true or an object"
    if not part.fits:
        return f"{path} is not {_NAMES[part.expected]}"
    if part.expected in (int, float) and abs(value) > 1e18:
        return f"{path} is out of range"
    if not typing.is_typeddict(shape):
        return None
    needed = set(shape.__required_keys__)
    if shape is contract.Limit:
        sums = value.keys() & {"total", "maximum"}
        if sums and "calls" in value:
            return f"{path} both counts calls and sums a total"
        needed |= {"total", "maximum"} if sums else {"calls"}
    if shape is contract.Contracts:
        if "apis" in value and value.keys() & {"auth", "base_url"}:
            return f"{path} has both 'apis' and the keys of one API"
        needed |= set() if value.get("apis") else {"auth"}
    missing = sorted(needed - value.keys())
    return f"{path} lacks '{missing[0]}'" if missing else None
