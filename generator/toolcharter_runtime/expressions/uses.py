"""Which expressions a tool's contract holds, and what they read."""

from collections.abc import Iterable, Iterator
from typing import Any

from ..contract import Expression, Lookup, Rule, ToolContract, enforced_rules, limits_of
from ..contract.members import all_members
from .parts import Reading
from .reading import names_in, reading_of
from .templates import expressions_in


def of_rules(rules: Iterable[Rule]) -> Iterator[Expression]:
    for rule in rules:
        yield rule["require"]
        yield from expressions_in(rule["says"])


def of_lookup(lookup: Lookup) -> list[Expression]:
    return [*lookup["arguments"].values(), *filter(None, [lookup.get("each")])]


def before_sending(tool: ToolContract) -> Iterator[Expression]:
    """Yields those of every guard but the rules, and those of computed inputs."""
    approval = tool.get("approval")
    approval = approval if isinstance(approval, dict) else {}
    yield from expressions_in(approval.get("summary", ""))
    members = all_members(tool["request"]["inputs"])
    for holder in (tool, approval, *limits_of(tool), *members):
        yield from _under(
            holder, "lock", "keep", "unless", "total", "value", "filename"
        )
    yield from (by for each in limits_of(tool) if (by := each.get("by")))


def after_sending(tool: ToolContract) -> Iterator[Expression]:
    """Yields those that judge or shape the reply, confirm the write or undo it."""
    undo = tool.get("reversible")
    confirm = tool["idempotency"].get("confirm") if "idempotency" in tool else None
    yield from _under(tool, "success")
    yield from tool["output"].get("computed", {}).values()
    if isinstance(undo, dict):
        yield from undo.get("arguments", {}).values()
    if confirm:
        yield from confirm["arguments"].values()
        yield from _under(confirm, "happened", "failed")


def with_lookups(tool: ToolContract, sources: Iterable[Expression]) -> set[Expression]:
    """Returns these expressions, and those of each lookup that they depend on."""
    found, unread = set(), list(sources)
    lookups = tool.get("lookups", {})
    while unread:
        if (source := unread.pop()) not in found:
            found.add(source)
            for name in names_in(source) & lookups.keys():
                unread += of_lookup(lookups[name])
    return found


def when_enforcing(tool: ToolContract) -> set[Expression]:
    """Returns all that a call would evaluate if the tool had no observed rule."""
    rules = enforced_rules(tool)
    sources = [*of_rules(rules), *before_sending(tool), *after_sending(tool)]
    return with_lookups(tool, sources)


def read_by(sources: Iterable[Expression]) -> dict[str, Reading]:
    """Returns the parts that any of the expressions reads, by variable."""
    variables = Reading()
    for source in sorted(sources):
        variables.include(Reading(reading_of(source)))
    variables.settle()
    return variables.fields


def _under(holder: Any, *keys: str) -> Iterator[Expression]:
    return (holder[key] for key in keys if isinstance(holder.get(key), str))
