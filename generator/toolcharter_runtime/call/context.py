"""The check of the values that the host gives as `context`."""

from collections.abc import Mapping
from typing import Any

from ..arguments.cases import folded_context
from ..contract import JsonObject, Member, ToolContract
from ..contract.members import all_members
from ..http.request import sendable
from ..http.request.wire_values import wire_values
from ..results import ConfigurationError
from ..schemas.validation import SchemaChecker, satisfies
from ..snapshot import Unusable, snapshot
from .charter import Tool


def check_context(tool: Tool, context: Mapping[str, Any]) -> None:
    """Raises unless the host gave a valid value for each key that the tool needs."""
    judged = tool.contract.get("variables", {}).get("context", ())
    for key in tool.needed_context:
        # A rule would see None as the owner of every record that has no owner.
        if key not in context or (context[key] is None and key in judged):
            raise ConfigurationError(
                f"{tool.name} needs the context value {key!r}. "
                f"Pass context={{{key!r}: ...}}."
            )
    for key in context.keys() & tool.context_names:
        if problem := _misfit({}, context[key]):
            raise _bad_context(tool.name, key, problem)
    copy = {
        key: snapshot(context[key])[0] for key in context.keys() & tool.context_names
    }
    context = folded_context([tool.contract], copy)
    reads = (read for read in tool.own_reads if read.declared in tool.needed_reads)
    for contract in (tool.contract, *(read.contract for read in reads)):
        check_inputs(tool.name, contract, context)


def observed_context(tool: Tool, context: Mapping[str, Any]) -> JsonObject:
    """Returns the usable values that only observed rules read."""
    given = (key for key in tool.observed_context if key in context)
    return {k: snapshot(context[k])[0] for k in given if not _misfit({}, context[k])}


def check_inputs(name: str, tool: ToolContract, context: Mapping[str, Any]) -> None:
    """Raises unless the context can fill the inputs of this request."""
    rules = [r for r in all_members(tool["request"]["inputs"]) if "context" in r]
    if not rules:
        return
    for rule in rules:
        key = rule["context"]
        problem = _misfit(rule, context[key]) if key in context else "It is missing."
        if problem:
            raise _bad_context(name, key, problem)
    for source, problem in sendable.problems(tool, wire_values(tool, {}, context)):
        for rule in all_members([source]):
            if "context" in rule:
                raise _bad_context(name, rule["context"], problem)


def _misfit(rule: Member, value: object) -> str | None:
    try:
        copy, found = snapshot(value)
    except Unusable:
        return "Is too large or too deeply nested."
    if not found and not satisfies(rule.get("schema", {}), copy):
        found = SchemaChecker(rule["schema"]).faults(copy)
    return found[0].message if found else None


def _bad_context(tool: str, key: str, problem: str) -> ConfigurationError:
    return ConfigurationError(
        f"The context value {key!r} does not fit {tool}. {problem}"
    )
