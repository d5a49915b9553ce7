"""The entries of `inputs`, grouped by the value that they are about."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from toolcharter.diagnostics import Place
from toolcharter.lower.scope import ToolScope
from toolcharter.overlay.model import InputRule
from toolcharter.runtime.contract.paths import first_step


@dataclass(frozen=True)
class Written:
    """One entry of `inputs`."""

    key: str
    rule: InputRule
    place: Place

    @property
    def pins(self) -> bool:
        return self.rule.is_fixed or self.rule.context is not None


@dataclass
class Rules:
    """What the overlay says of one value, and by path of the values inside it."""

    own: Written | None = None
    nested: dict[str, Written] = field(default_factory=dict)
    says_list: bool = False

    @property
    def all(self) -> list[Written]:
        return [*([self.own] if self.own else []), *self.nested.values()]

    @property
    def first(self) -> Written:
        return self.all[0]

    @property
    def is_always_sent(self) -> bool:
        inside = () if self.says_list else self.nested.values()
        return any(each and each.pins for each in (self.own, *inside))


def group_rules(
    scope: ToolScope, entries: Mapping[str, Written], names: Collection[str]
) -> dict[str, Rules]:
    grouped: dict[str, Rules] = {}
    for path, written in entries.items():
        step = first_step(path, names)
        rules = grouped.setdefault(step.name, Rules())
        rules.says_list |= step.says_list
        if step.rest or step.says_list:
            first = rules.nested.setdefault(step.rest or "[]", written)
        else:
            first = rules.own = rules.own or written
        if first is not written:
            message = f"'{written.key}' and '{first.key}' are the same input."
            scope.error(written.place, message, "Spell them alike.")
    return grouped
