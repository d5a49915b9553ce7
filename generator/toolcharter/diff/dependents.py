"""What guards and approvers depend on, within a tool and across tools.

A judge sees one key, and a key that is harmless alone may hold up a guard elsewhere.
So each note that is no permission passes `Dependents.review`, which keeps it only if
nothing depends on that kind of change.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from toolcharter.diff.findings import Note, Notes, Record, note
from toolcharter_runtime import contract
from toolcharter_runtime.arguments.cases import sent_by_any_request
from toolcharter_runtime.contract.members import all_members
from toolcharter_runtime.contract.schema_paths import without_brackets
from toolcharter_runtime.expressions import Unevaluable, uses
from toolcharter_runtime.expressions.parts import Reading

# These refuse more calls or alter no call, so they are harmless to every dependent.
# Any other rule is a permission on a tool that another one depends on.
_ONLY_RESTRICTS = {
    *("input-tightened", "enum-value-removed", "context-required", "level-raised"),
    *("rule-added", "rule-strengthened", "lookup-added", "guard-added"),
    *("approval-strengthened", "limit-strengthened", "idempotency-strengthened"),
    *("error-code-changed", "reversibility-changed", "tests-changed", "rewritten"),
    "setting-changed",
    # An output's schema is never enforced, and `outputs` weighs a field that goes.
    *("output-optional", "output-shape-changed", "output-removed", "type-changed"),
}


@dataclass(frozen=True)
class Dependents:
    """What depends on one tool that both versions have."""

    old: Any
    new: Any
    old_tools: Sequence[Any] = ()
    new_tools: Sequence[Any] = ()

    @cached_property
    def prepared_writes(self) -> list[Any]:
        """Returns the writes whose `after` named this tool, and still does."""
        was, now = (
            {t["name"]: t for t in tools if t.get("after", {}).get("tool") == self.name}
            for tools in (self.old_tools, self.new_tools)
        )
        return [tool for name, tool in now.items() if name in was]

    @cached_property
    def undo_partners(self) -> list[str]:
        """Returns the tools that this one undoes, and the one that undoes it."""
        undone = [t["name"] for t in self.new_tools if _undoer(t) == self.name]
        return [*undone, *filter(None, [_undoer(self.new)])]

    @property
    def name(self) -> str:
        return str(self.new["name"])

    @property
    def is_write(self) -> bool:
        return any(t["level"] not in ("read", "prepare") for t in (self.old, self.new))

    @property
    def recognizes_repeats(self) -> bool:
        both = (tool.get("idempotency") for tool in (self.old, self.new))
        return all(each and not each["repeatable"] for each in both)

    def identifies(self, argument: str) -> bool:
        """Says whether the ledger knew the old tool's writes by this argument."""
        if not self.recognizes_repeats:
            return False
        identity = self.old["idempotency"].get("identity", [argument])
        return any(name.partition(".")[0] == argument for name in identity)

    def guards_read(self, *path: str) -> bool:
        """Says whether a guard of this tool reads any part of a value."""
        approval = self.new.get("approval")
        unless = approval.get("unless") if isinstance(approval, dict) else None
        if isinstance(unless, dict) and path[0] == "args":
            named = {name.partition(".")[0] for name in unless}
            if not path[1:] or path[1] in named:
                return True
        return reads(self.new, path, enforced_only=True)

    def guards_read_argument(self, path: str) -> bool:
        name = without_brackets(path).partition(".")[0]
        return self.guards_read("args", *filter(None, [name]))

    def writes_that_read(self, *path: str) -> str:
        """Returns the names of the writes that read this part of `prepared`."""
        found = (t for t in self.prepared_writes if reads(t, ("prepared", *path)))
        return ", ".join(tool["name"] for tool in found)

    def review(self, notes: Sequence[Note]) -> Notes:
        """Yields the notes, with a permission for each that something depends on."""
        permissions = [found for found in notes if found.kind == "permission"]
        for found in notes:
            is_idle = found.kind in ("permission", "prompt")
            is_told = any(each.extends(found) for each in permissions)
            is_settled = is_idle or is_told or found.rule in _ONLY_RESTRICTS
            reason = None if is_settled else self._of(found)
            if reason is None or found.kind != "safe":
                yield found
            if reason:
                yield found.because(reason)

    def preparing(self) -> Note:
        names = ", ".join(tool["name"] for tool in self.prepared_writes)
        return note("after-changed", "{} depends on this tool's result.", names)

    def undoing(self) -> Note:
        sentence = "That can decide whether this tool or {} counts as undone."
        return note("undo-changed", sentence, ", ".join(self.undo_partners))

    def _of(self, found: Note) -> Note | None:
        """Returns why this change is a permission, if it is one."""
        if found.rule == "input-masked":
            if contract.may_ask(self.old) and contract.may_ask(self.new):
                return note("approval-weakened", "An approver may not see it either.")
            # A guard refuses to judge a mask, but a summary shows it.
            asking = filter(contract.may_ask, self.prepared_writes)
            is_shown = any(reads(tool, ["prepared"]) for tool in asking)
            return self.preparing() if is_shown else None
        # The model could always give an optional argument, or leave it out.
        is_choice = found.rule in ("input-required", "input-removed")
        if self.prepared_writes and not is_choice:
            return self.preparing()
        return self.undoing() if self.undo_partners else None

    def forgetting(self) -> Notes:
        """Yields the changes after which the ledger does not know an earlier write."""
        was, now = _context_places(self.old), _context_places(self.new)
        # The ledger knows a value by its place, whether the model or the host gave it.
        pinned = {
            _place(each)
            for each in self.old["request"]["inputs"]
            if "argument" in each and self.identifies(each["argument"])
        }
        if self.recognizes_repeats and (
            moved := {n for at, n in was ^ now if at not in pinned}
        ):
            names = ", ".join(sorted(moved))
            sentence = "The context that identifies a write now differs by {}."
            yield note("setting-changed", sentence, names).because(FORGETS)


FORGETS = note(
    "history-forgotten", "A write from before this change can be sent again."
)


def expressions_of(tool: Any, *, enforced_only: bool = False) -> set[str]:
    """Returns a tool's expressions. An edited file's may raise `Unevaluable`."""
    rules = contract.enforced_rules(tool) if enforced_only else tool.get("rules", ())
    later = [] if enforced_only else list(uses.after_sending(tool))
    sources = [*uses.of_rules(rules), *uses.before_sending(tool), *later]
    return uses.with_lookups(tool, sources)


def reads(tool: Record, path: Sequence[str], *, enforced_only: bool = False) -> bool:
    """Says whether an expression may read a part of the value at the path."""
    try:
        variables = uses.read_by(expressions_of(tool, enforced_only=enforced_only))
    except Unevaluable:
        return True
    return _reaches(Reading(variables), path)


def _reaches(reading: Reading, path: Sequence[str]) -> bool:
    if reading.whole or not path:
        return True
    fields = reading.fields
    inner: Iterable[Reading | None] = (
        fields.values() if path[0] == "*" else [fields.get(path[0])]
    )
    # A path passes through a list without naming it, but names the member of a map.
    return any(_reaches(each, path[1:]) for each in inner if each) or (
        reading.each is not None
        and (_reaches(reading.each, path) or _reaches(reading.each, path[1:]))
    )


def _undoer(tool: Record) -> str | None:
    reversible = tool.get("reversible")
    return reversible["by"] if isinstance(reversible, dict) else None


def _place(member: Record) -> str:
    return f"{member.get('location', 'member')} {member.get('name')}"


def _context_places(tool: Any) -> set[tuple[str, str]]:
    """Returns the context values that identify a write, each with where it is sent."""
    inputs = all_members(tool["request"]["inputs"])
    sent = {(_place(each), each["context"]) for each in inputs if "context" in each}
    if "variables" not in tool:
        return sent
    with suppress(Unevaluable):  # What only observed rules read is no part of a write.
        tool = uses.as_enforced(tool)
    members = all_members(sent_by_any_request(tool))
    names = {each["context"] for each in members if "context" in each}
    for key in ("context", "optional_context"):
        names.update(tool.get("variables", {}).get(key, ()))
    return sent | {("", name) for name in names - {name for _, name in sent}}
