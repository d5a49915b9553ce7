"""Enforces the overlay's rules for inputs: renamed, fixed, context and sensitive."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .contract import JsonObject, Member, ToolContract
from .http import sendable
from .http.styles import scalar_text
from .http.values import always_sent, wire_values
from .masking import MASK, all_members
from .results import ConfigurationError
from .snapshot import Fault, Path, Unusable, snapshot
from .validation import SchemaChecker, satisfies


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
        yield Fault(path, "Must be an object, since the tool adds members to it.")


def _clash(rule: Member, path: Path) -> Fault:
    if name := rule.get("argument"):
        return Fault(path, f"Is called {name} in this tool.", None, name)
    return Fault(path, "Is set by the tool itself; leave it out.")


def check_context(tool: ToolContract, context: Mapping[str, Any]) -> None:
    """Raise unless the host gave a fitting value for each `context` input."""
    rules = [r for r in all_members(tool["request"]["inputs"]) if "context" in r]
    if not rules:
        return
    for rule in rules:
        key = rule["context"]
        if key not in context:
            raise ConfigurationError(
                f"{tool['name']} needs the context value {key!r}. "
                f"Pass context={{{key!r}: ...}}."
            )
        if problem := _misfit(rule, context[key]):
            raise _bad_context(tool, key, problem)
    for source, problem in sendable.problems(tool, wire_values(tool, {}, context)):
        for rule in all_members([source]):
            if "context" in rule:
                raise _bad_context(tool, rule["context"], problem)


def _misfit(rule: Member, value: object) -> str | None:
    try:
        copy, found = snapshot(value)
    except Unusable:
        return "Is too large or too deeply nested."
    if not found and not satisfies(rule.get("schema", {}), copy):
        found = SchemaChecker(rule["schema"]).faults(copy)
    return found[0].message if found else None


def _bad_context(tool: ToolContract, key: str, problem: str) -> ConfigurationError:
    return ConfigurationError(
        f"The context value {key!r} does not fit {tool['name']}. {problem}"
    )


def mask_sensitive(tool: ToolContract, arguments: JsonObject) -> JsonObject:
    """Arguments that passed their check, as the trail may keep them."""
    masked: JsonObject = _masked(tool["request"]["inputs"], arguments)
    return masked


def _masked(rules: Sequence[Member], value: Any) -> Any:
    if isinstance(value, list):
        return [_masked(rules, item) for item in value]
    if not isinstance(value, dict):
        return value
    masked = dict(value)
    for rule in rules:
        if (name := rule.get("argument")) in masked:
            if rule.get("sensitive"):
                masked[name] = MASK
            elif "members" in rule:
                masked[name] = _masked(rule["members"], masked[name])
    return masked


def sensitive_values(
    tool: ToolContract, arguments: JsonObject, context: Mapping[str, Any]
) -> list[str]:
    """The text of each sensitive value, so that an echo of it can be masked."""
    found = _sensitive(tool["request"]["inputs"], arguments, context)
    return [text for value in found for text in _texts(value)]


def _sensitive(
    rules: Sequence[Member], given: Any, context: Mapping[str, Any]
) -> Iterator[Any]:
    if isinstance(given, list):
        for item in given:
            yield from _sensitive(rules, item, context)
        return
    for rule in rules:
        value = given.get(rule.get("argument")) if isinstance(given, dict) else None
        if rule.get("sensitive"):
            yield context.get(rule["context"]) if "context" in rule else value
            yield rule.get("fixed")
        if "members" in rule:
            yield from _sensitive(rule["members"], value, context)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list | tuple):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _texts(member)
    elif not isinstance(value, bool) and (text := scalar_text(value)):
        yield text
