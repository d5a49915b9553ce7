"""Walks over the inputs of a contract, and the rules for their members."""

from collections.abc import Iterable, Iterator

from .tool import ToolContract
from .wire import Member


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
