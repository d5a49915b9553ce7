"""Keeps a model from getting round the overlay's rule for a nested member."""

from collections.abc import Iterator, Sequence
from typing import Any

from ..contract import JsonObject, Member
from ..contract.members import always_sent
from ..http.request import sendable
from ..phrases import say
from ..snapshot import Fault, Path


def clashes(
    rules: Sequence[Member], given: JsonObject, path: Path = ()
) -> Iterator[Fault]:
    """Places where the model's value would get round a rule for a nested member."""
    for rule in rules:
        if "members" in rule and (name := rule.get("argument")) in given:
            yield from _clashes_in(rule, given[name], (*path, name))


def _clashes_in(parent: Member, value: Any, path: Path) -> Iterator[Fault]:
    rules = parent["members"]
    if isinstance(value, list) and (value or parent.get("array")):
        for i, item in enumerate(value):
            yield from _clashes_in(parent, item, (*path, i))
    elif isinstance(value, dict):
        shown = {rule.get("argument") for rule in rules}
        guarded = [rule for rule in rules if rule.get("argument") != rule["name"]]
        for name in value:
            for rule in () if name in shown else guarded:
                if sendable.overlaps(name, rule["name"]):
                    yield _clash(rule, (*path, name))
        yield from clashes(rules, value, path)
    elif always_sent(parent):
        yield Fault(path, say("fault.must_be_object"))


def _clash(rule: Member, path: Path) -> Fault:
    if name := rule.get("argument"):
        return Fault(path, say("fault.renamed", name=name), None, name)
    return Fault(path, say("fault.set_by_tool"))
