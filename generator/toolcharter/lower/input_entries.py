"""The entries of `inputs`, grouped by the value that they are about."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from toolcharter.diagnostics import Place
from toolcharter.lower.scope import ToolScope
from toolcharter.overlay.inputs import InputRule
from toolcharter_runtime.contract.paths import first_step


@dataclass(frozen=True)
class Entry:
    """One entry of `inputs`."""

    key: str
    rule: InputRule
    place: Place

    @property
    def pins(self) -> bool:
        return bool(self.rule.sources)


@dataclass
class Entries:
    """What the overlay says of one value, and by path of the values inside it."""

    own: Entry | None = None
    nested: dict[str, Entry] = field(default_factory=dict)
    says_list: bool = False

    @property
    def all(self) -> list[Entry]:
        return [*([self.own] if self.own else []), *self.nested.values()]

    @property
    def first(self) -> Entry:
        return self.all[0]

    @property
    def is_always_sent(self) -> bool:
        inside = () if self.says_list else self.nested.values()
        return any(each and each.pins for each in (self.own, *inside))


def group_entries(
    scope: ToolScope, entries: Mapping[str, Entry], names: Collection[str]
) -> dict[str, Entries]:
    grouped: dict[str, Entries] = {}
    for path, written in entries.items():
        step = first_step(path, names)
        group = grouped.setdefault(step.name, Entries())
        group.says_list |= step.says_list
        if step.rest or step.says_list:
            first = group.nested.setdefault(step.rest or "[]", written)
        else:
            first = group.own = group.own or written
        if first is not written:
            message = f"'{written.key}' and '{first.key}' are the same input."
            scope.error(written.place, message, "Spell them alike.")
    return grouped
