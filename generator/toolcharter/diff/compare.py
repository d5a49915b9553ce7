"""Compare two versions of a package's contracts."""

from dataclasses import replace

from toolcharter.diff.dependents import Dependents
from toolcharter.diff.difference import Difference
from toolcharter.diff.findings import (
    EVERY_TOOL,
    KIND_OF,
    Finding,
    Note,
    Notes,
    Record,
    differing_keys,
    leaves,
    note,
    unknown,
)
from toolcharter.diff.judges import JUDGES, unjudged
from toolcharter.diff.package import aligned, shared_limits
from toolcharter.diff.wording import readable
from toolcharter.wording.contracts import approval_text, limit_terms, route_text
from toolcharter_runtime.contract import Contracts, ToolContract, limits_of

_RANK = {rule: rank for rank, rule in enumerate(KIND_OF)}
# The judge of one of these keys may be silent if that of another has told the change.
_TOLD_BY = {
    "does": ("description",),
    "not_for": ("description",),
    "output.meanings": ("description",),
    "request": ("input_schema", "extra_inputs"),
    "extra_inputs": ("input_schema", "request"),
}


def compare(old: Contracts | None, new: Contracts | None) -> list[Finding]:
    """Returns what changed, permissions first. None stands for no package."""
    findings = []
    if old and new:
        old, new, renamed = aligned(old, new)
        notes = [*renamed, *_package_notes(old, new), *shared_limits(old, new)]
        findings += [Finding(EVERY_TOOL, found) for found in notes]
    before, after = (
        {tool["name"]: tool for tool in contracts["tools"]} if contracts else {}
        for contracts in (old, new)
    )
    tools = [*before.values()], [*after.values()]
    for name in {**after, **before}:
        if name not in before:
            notes = [_added(after[name]), *unjudged({}, after[name], ToolContract)]
        elif name not in after:
            notes = [note("tool-removed", "The tool is gone.")]
        else:
            tool = Dependents(before[name], after[name], *tools)
            notes = list(tool.review(list(_tool_notes(tool))))
        versions: tuple[Record, Record] = before.get(name, {}), after.get(name, {})
        findings += [Finding(name, _as_written(found, *versions)) for found in notes]
    return in_order(findings)


def in_order(findings: list[Finding]) -> list[Finding]:
    return sorted(dict.fromkeys(findings), key=lambda found: _RANK[found.note.rule])


def _as_written(found: Note, old: Record, new: Record) -> Note:
    values = tuple(readable(each, old, new) for each in found.values)
    return replace(found, values=values)


def _package_notes(old: Record, new: Record) -> Notes:
    yield from unjudged({**old, "tools": []}, {**new, "tools": []}, Contracts)
    for key in differing_keys(old, new):
        yield from Difference(JUDGES, Dependents({}, {}), old, new, key).judged_as(
            Contracts
        )


def _added(tool: ToolContract) -> Note:
    sentence = "New {} tool for {}"
    values = [tool["level"], route_text(tool["request"])]
    if "approval" in tool:
        sentence += ", approval {}"
        values.append(approval_text(tool["approval"]))
    if limits := limits_of(tool):
        sentence += ", at most {}"
        values.append(" and ".join(map(limit_terms, limits)))
    if lookups := tool.get("lookups"):
        sentence += ", which also reads {}"
        values.append(", ".join(route_text(v["request"]) for v in lookups.values()))
    return note("tool-added", f"{sentence}.", *values)


def _tool_notes(tool: Dependents) -> Notes:
    old, new = tool.old, tool.new
    yield from tool.forgetting()
    told = {
        key: list(Difference(JUDGES, tool, old, new, key).judged_as(ToolContract))
        for key in differing_keys(old, new)
    }
    for key, notes in told.items():
        was, now = ({key: each[key]} if key in each else {} for each in (old, new))
        notes = [*unjudged(was, now, ToolContract), *notes]
        yield from notes
        # A judge that has nothing to say may have missed something.
        for path, *values in () if notes else leaves(old.get(key), new.get(key), key):
            # A named value is part of each expression that uses it.
            tellers = told if key == "let" else _tellers(path)
            if not any(map(told.get, tellers)):
                yield unknown(path, *values)


def _tellers(path: str) -> tuple[str, ...]:
    matches = (keys for at, keys in _TOLD_BY.items() if f"{path}.".startswith(f"{at}."))
    return next(matches, ())
