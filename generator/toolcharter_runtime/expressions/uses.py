"""Which expressions a tool's contract holds, and what they read."""

from collections.abc import Iterable, Iterator
from typing import Any, cast

from ..contract import (
    Expression,
    Keep,
    Lookup,
    Rule,
    ToolContract,
    approval_policy,
    confirmation_of,
    enforced_rules,
    limits_of,
)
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


def needs_of(lookup: Lookup) -> set[str]:
    """Returns the variables that must have a value before a lookup can be made."""
    return {name for source in of_lookup(lookup) for name in names_in(source)}


def of_inputs(tool: ToolContract) -> Iterator[Expression]:
    for member in all_members(tool["request"]["inputs"]):
        yield from _under(member, "value", "filename")


def before_sending(tool: ToolContract) -> Iterator[Expression]:
    """Yields those of every guard but the rules, and those of computed inputs."""
    approval = approval_policy(tool)
    yield from expressions_in(approval.get("summary", ""))
    for holder in (tool, approval, *limits_of(tool)):
        yield from _under(holder, "lock", "keep", "unless", "total")
    yield from of_inputs(tool)
    yield from (by for each in limits_of(tool) if (by := each.get("by")))


def after_sending(tool: ToolContract) -> Iterator[Expression]:
    """Yields those that judge or shape the reply, confirm the write or undo it."""
    undo = tool.get("reversible")
    yield from _under(tool, "success")
    yield from tool["output"].get("computed", {}).values()
    if isinstance(undo, dict):
        yield from undo.get("arguments", {}).values()
    if confirm := confirmation_of(tool):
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


def of_tool(tool: ToolContract) -> Iterator[Expression]:
    """Yields every expression of the tool."""
    rules = of_rules(tool.get("rules", ()))
    yield from with_lookups(tool, [*rules, *before_sending(tool), *after_sending(tool)])


def readers_of(tool: ToolContract, variable: str) -> Iterator[Expression]:
    """Yields the tool's expressions that name this variable."""
    yield from (source for source in of_tool(tool) if variable in names_in(source))


def judged_in(tool: ToolContract, variable: str) -> Reading | None:
    """Returns the parts of a variable that any expression but the summary's reads."""
    unsummarized = tool.copy()
    unless = approval_policy(tool).get("unless")
    unsummarized["approval"] = {"unless": unless} if unless else "always"
    return read_by(of_tool(unsummarized)).get(variable)


def when_enforcing(tool: ToolContract) -> set[Expression]:
    """Returns all that a call would evaluate if the tool had no observed rule."""
    rules = enforced_rules(tool)
    sources = [*of_rules(rules), *before_sending(tool), *after_sending(tool)]
    return with_lookups(tool, sources)


def as_enforced(tool: ToolContract) -> ToolContract:
    """Returns the contract that the overlay would give without its observed rules."""
    rules = enforced_rules(tool)
    if rules == tool.get("rules", []):
        return tool
    sources = when_enforcing(tool)
    read, variables = read_by(sources), tool.get("variables", {})
    context = read.get("context", Reading()).fields
    doubles = variables.get("doubles", {})
    # A confirmation's expressions know this variable as `response`.
    types = Reading(read | {"confirmed": Reading(whole=True)})
    narrowed = {
        "context": variables.get("context"),
        "optional_context": [
            key for key in variables.get("optional_context", ()) if key in context
        ],
        "doubles": _doubles_in(doubles, types),
    }
    parts = {
        "rules": rules,
        "lookups": {k: v for k, v in tool.get("lookups", {}).items() if k in read},
        "let": {
            name: value
            for name, value in tool.get("let", {}).items()
            if any(f"cel.bind({name}, " in source for source in sources)
        },
    }
    rest: Any = {k: v for k, v in tool.items() if k not in (*parts, "variables")}
    if sources or "summary" in approval_policy(tool):
        rest["variables"] = {key: value for key, value in narrowed.items() if value}
    return cast(ToolContract, rest | {k: v for k, v in parts.items() if v})


def _doubles_in(doubles: Keep, reading: Reading) -> Keep:
    """Returns the branches of `doubles` that lead to something which is read."""
    if not isinstance(doubles, dict) or reading.whole:
        return doubles
    branches = {}
    for name, inner in doubles.items():
        holder: Reading | None = reading
        while holder and name != "*" and name not in holder.fields:
            holder = holder.each  # The paths of `doubles` leave lists out.
        if holder and name == "*":
            branches[name] = inner
        elif holder and (branch := _doubles_in(inner, holder.fields[name])):
            branches[name] = branch
    return branches


def of_guards(tool: ToolContract) -> dict[str, Reading]:
    """Returns the parts of each variable that the guards read."""
    sources = [*of_rules(tool.get("rules", ())), *before_sending(tool)]
    # Of its record, `keep` reads only the fields that it may send.
    read = read_by(with_lookups(tool, sources) - {tool.get("keep")})
    if "keep" in tool:
        record = read.setdefault(tool["keep"], Reading())
        for name in tool["kept"].get("record", ()):
            record = record.of_field(name)
        names = [field["input"]["name"] for field in tool["kept"]["fields"]]
        for name in tool["kept"].get("members", names):
            record.of_field(name).whole = True
    return read


def read_by(sources: Iterable[Expression]) -> dict[str, Reading]:
    """Returns the parts that any of the expressions reads, by variable."""
    variables = Reading()
    for source in sorted(sources):
        variables.include(Reading(reading_of(source)))
    variables.settle()
    return variables.fields


def fields_read(variable: str, sources: Iterable[Expression]) -> set[str]:
    """Returns the fields of one variable that any of the expressions names."""
    readings = (reading_of(source).get(variable) for source in sources)
    return {name for reading in readings if reading for name in reading.fields}


def _under(holder: Any, *keys: str) -> Iterator[Expression]:
    return (holder[key] for key in keys if isinstance(holder.get(key), str))
