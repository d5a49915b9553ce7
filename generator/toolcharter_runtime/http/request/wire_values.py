"""Where each value on the wire comes from: the model, the overlay or the host."""

from collections.abc import Mapping
from typing import Any

from ...contract import Input, JsonObject, Member, ToolContract
from ...contract.members import always_sent
from ...schemas import base64_text
from ...snapshot import snapshot

_ABSENT: Any = object()


def wire_values(
    tool: ToolContract, arguments: JsonObject, context: Mapping[str, Any]
) -> list[tuple[Input, Any]]:
    """Returns each input that this call sends, with its value under the API's names."""
    values = []
    for source in tool["request"]["inputs"]:
        value = _value(source, arguments, context)
        if "kept" in source:
            value = _merged(source, source["kept"], value, [])
        if value is not _ABSENT:
            values.append((source, value))
    return values


def _merged(source: Input, kept: Any, given: Any, path: list[str]) -> Any:
    if given is _ABSENT:
        return kept
    are_objects = isinstance(kept, dict) and isinstance(given, dict)
    if not are_objects or path not in source.get("merged", ()):
        return given
    return kept | {
        name: _merged(source, kept.get(name), member, [*path, name])
        for name, member in given.items()
    }


def _value(rule: Member, given: JsonObject, context: Mapping[str, Any]) -> Any:
    if "fixed" in rule:
        value = rule["fixed"]
    elif "context" in rule:
        value = snapshot(context[rule["context"]])[0]
    else:
        value = given.get(rule["argument"], _ABSENT) if "argument" in rule else _ABSENT
        if "members" in rule:
            if value is _ABSENT and always_sent(rule):
                value = {}
            value = _with_rules(rule["members"], value, context)
    return _in_base64(value) if "encode" in rule else value


def _in_base64(value: Any) -> Any:
    if isinstance(value, list):
        return [_in_base64(item) for item in value]
    return base64_text.encode(value.encode()) if isinstance(value, str) else value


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
