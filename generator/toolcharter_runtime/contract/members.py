"""Walks over the inputs of a contract, and the rules for their members."""

import re
from collections.abc import Iterable, Iterator

from .tool import ToolContract
from .wire import Member

_AMOUNT = re.compile(
    r"(.*_)?(amount|price|total|cost|fee|cents|quantity|qty|credits|points|units)"
    r"|amount_(in_)?(minor|decimal|micros|money|usd|eur|gbp|to_.*)"
)
_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[-. ]")


def amount_arguments(tool: ToolContract) -> list[str]:
    """Returns the arguments whose names say that they hold money or a quantity."""
    return [
        name
        for name, schema in tool["input_schema"].get("properties", {}).items()
        if _AMOUNT.fullmatch(_WORD_START.sub("_", name).lower())
        and schema.get("type") != "boolean"
    ]


def all_members(members: Iterable[Member]) -> Iterator[Member]:
    for member in members:
        yield member
        if "members" in member:
            yield from all_members(member["members"])


def inputs_of(tool: ToolContract) -> list[Member]:
    """Those that are sent, and those that only expressions read."""
    return [*tool["request"]["inputs"], *tool.get("extra_inputs", ())]


def always_sent(member: Member) -> bool:
    """Whether it has a value even when the model gives none."""
    if "fixed" in member or "context" in member or "value" in member:
        return True
    return not member.get("array") and any(map(always_sent, member.get("members", ())))
