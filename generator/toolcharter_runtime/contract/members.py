"""Walks over the inputs of a contract, and the rules for their members."""

import re
from collections.abc import Iterable, Iterator

from .tool import ToolContract
from .wire import Member, Schema

_AMOUNT = re.compile(
    r"(.*_)?(amount|price|total|cost|fee|cents|quantity|qty|credits|points|units)"
    r"|amount_(in_)?(minor|decimal|micros|money|usd|eur|gbp|to_.*)"
)
_VAGUE = ("value", "sum")  # These are amounts only if they are numbers.
_PARTS = re.compile(r"(.*_)?(lines|items)")
_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[-. ]")


def amount_arguments(tool: ToolContract) -> list[str]:
    """Returns the arguments whose names say that they hold money or a quantity."""
    properties = tool["input_schema"].get("properties", {})
    return [name for name, schema in properties.items() if _is_amount(name, schema)]


def _is_amount(name: str, schema: Schema | bool) -> bool:
    """Returns whether a field is an amount, holds one, or lists an order's lines."""
    schema = schema if isinstance(schema, dict) else {}
    word, kind = _WORD_START.sub("_", name).lower(), schema.get("type")
    if word in _VAGUE:
        return kind in ("integer", "number")
    if kind == "array" and _PARTS.fullmatch(word):
        return True
    is_named = kind != "boolean" and _AMOUNT.fullmatch(word) is not None
    return is_named or any(_is_amount(*e) for e in schema.get("properties", {}).items())


def all_members(members: Iterable[Member]) -> Iterator[Member]:
    for member in members:
        yield member
        if "members" in member:
            yield from all_members(member["members"])


def inputs_of(tool: ToolContract) -> list[Member]:
    """Returns the inputs that are sent, and those that only expressions read."""
    return [*tool["request"]["inputs"], *tool.get("extra_inputs", ())]


def always_sent(member: Member) -> bool:
    """Returns whether the member has a value even when the model gives none."""
    if "fixed" in member or "context" in member or "value" in member:
        return True
    return not member.get("array") and any(map(always_sent, member.get("members", ())))
