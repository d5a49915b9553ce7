"""Where each value on the wire comes from: the model, the overlay or the host."""

from collections.abc import Mapping
from typing import Any

from ...contract import Input, JsonObject, Member, ToolContract
from ...contract.members import always_sent
from ...snapshot import snapshot

_ABSENT: Any = object()


def wire_values(
    tool: ToolContract, arguments: JsonObject, context: Mapping[str, Any]
) -> list[tuple[Input, Any]]:
    """Each input that this call sends, with its value under the API's own names."""
    return [
        (source, value)
        for source in tool["request"]["inputs"]
        if (value := _value(source, arguments, context)) is not _ABSENT
    ]


def _value(rule: Member, given: JsonObject, context: Mapping[str, Any]) -> Any:
    if "fixed" in rule:
        return rule["fixed"]
    if "context" in rule:
        return snapshot(context[rule["context"]])[0]
    value = given.get(rule["argument"], _ABSENT) if "argument" in rule else _ABSENT
    if "members" not in rule:
        return value
    if value is _ABSENT and always_sent(rule):
        value = {}
    return _with_rules(rule["members"], value, context)


def _with_rules(rules: list[Member], value: Any, context: Mapping[str, Any]) -> Any:
    if isinstance(value, list):
        return [_with_rules(rules, item, context) for item in value]
    if not isinstance(value, dict):
        return value
    ruled = {rule.get("argument") for rule in rules}
    sent = {name: member for name, member in value.items() if name not in ruled}
    for rule in rules:
        if (member := _value(rule, value, context)) is not _ABSENT:
            sent[rule["name"]] = member
    return sent
