"""`keep`: an update sends the rest of the record as a lookup found it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from ..call.facts import Unavailable, log_unavailable
from ..call.state import Call
from ..contract import Input, JsonObject, Member, ToolContract, media
from ..contract.paths import value_at
from ..contract.tool import KeptField, KeptFields
from ..snapshot import Unusable, snapshot
from ..trail.masking import secrets_in

ETAG = "toolcharter_etag"  # The lookup's ETag is a fact of this name.
OTHERS = "*"  # As a kept field, this stands for each one that the spec does not name.


def key_of(tool: ToolContract) -> str:
    """Returns the expression under which the kept values stand among computed ones."""
    return f"({tool['keep']})"


def taken_by(call: Call) -> JsonObject:
    """Returns what this call takes from the lookup, or raises `Unavailable`.

    Nothing else of the record is in it, so a change elsewhere keeps an approval.
    """
    tool = call.tool.contract
    # No expression reads the record, so a part that CEL cannot hold does no harm.
    kept, facts, lookup = tool["kept"], call.facts, tool["keep"]
    is_bound = lookup in facts.bound() and not facts.unavailable_for(lookup)
    record = facts.bound()[lookup] if is_bound else facts.value(lookup, "keep")
    is_new = record is None and tool["lookups"][lookup].get("optional")
    record = _record_in(record, kept)
    if is_new:
        record = {}
    fields = _fields_in(record, kept) if isinstance(record, dict) else {}
    is_empty_map = record == {} and _named(kept).keys() == {OTHERS}
    if not (fields or is_new or is_empty_map):
        raise _refusal(call, "The reply is not the record.")
    given = {
        source.get("name")
        for argument, source in call.tool.inputs_by_argument.items()
        if source["location"] == "body" and call.arguments.get(argument) is not None
    }
    has_null = media.is_json(tool["request"]["body"]["media_type"])
    taken: JsonObject = {
        "fields": {
            name: _without(record[name], field.get("without", ()))
            for name, field in fields.items()
            if (name not in given or "merged" in field)
            and (record[name] is not None or has_null)
        }
    }
    try:
        taken["fields"], faults = snapshot(taken["fields"])
    except Unusable as error:
        raise _refusal(call, str(error)) from None
    if faults:
        path = ".".join(map(str, faults[0].path))
        raise _refusal(call, f"{path} is not whole and exact, so it cannot be kept.")
    if "if_match" in kept:
        with suppress(Unavailable):
            taken["etag"] = call.facts.value(ETAG)
    return taken


def _named(kept: KeptFields) -> dict[str, KeptField]:
    return {field["input"]["name"]: field for field in kept["fields"]}


def _fields_in(record: JsonObject, kept: KeptFields) -> dict[str, KeptField]:
    """Returns the rule for each member of the record that may be sent back."""
    named = _named(kept)
    found = {name: field for name, field in named.items() if name in record}
    # A reply with none of the named fields is something other than the record.
    if (others := named.get(OTHERS)) and (found or len(named) == 1):
        paths = others.get("without", [])
        for name in sorted(record.keys() - found.keys()):
            if [name] not in paths:
                found[name] = others | {"without": _within(paths, name)}
    return found


def _refusal(call: Call, cause: str) -> Unavailable:
    log_unavailable(call.journal, "keep", cause)
    return Unavailable(cause)


def hide_secrets(call: Call, reply: Any) -> None:
    """What the record holds for a sensitive input is as secret as an argument."""
    if call.tool.has_sensitive:
        tool = call.tool.contract
        body = [
            each for each in tool["request"]["inputs"] if each["location"] == "body"
        ]
        held = list(_sensitive_in(_record_in(reply, tool["kept"]), body))
        call.journal.secrets = [*call.journal.secrets, *secrets_in(held)]


def _record_in(reply: Any, kept: KeptFields) -> Any:
    record = value_at(reply, kept.get("record", ()))
    if "members" not in kept or not isinstance(record, dict):
        return record
    members = {name: record[name] for name in kept["members"] if name in record}
    return dict.fromkeys(_named(kept), members) if members else None


def _sensitive_in(value: Any, members: Sequence[Member]) -> Iterator[Any]:
    if isinstance(value, list):
        for item in value:
            yield from _sensitive_in(item, members)
    for member in members if isinstance(value, dict) else ():
        inner = value.get(member["name"]) if "name" in member else value
        if member.get("sensitive"):
            yield inner
        yield from _sensitive_in(inner, member.get("members", ()))


def add_to(inputs: list[Input], kept: KeptFields, taken: JsonObject) -> None:
    listed = {each.get("name"): each for each in inputs if each["location"] == "body"}
    fields, whole = _named(kept), listed.get(None)
    rest = dict(taken["fields"])
    for name, field in fields.items() if whole is None else ():
        if name in rest:
            if name not in listed:
                inputs.append(listed.setdefault(name, field["input"].copy()))
            listed[name]["kept"] = rest.pop(name)
            listed[name]["merged"] = field.get("merged", [])
    if rest:
        if whole is None:
            inputs.append(whole := Input(location="body"))
        inner = [
            [n, *p] for n, field in fields.items() for p in field.get("merged", ())
        ]
        whole["kept"], whole["merged"] = rest, [[], *inner]
    if "etag" in taken:
        header: Input = {"location": "header", "name": kept["if_match"]}
        inputs.append(
            header | {"style": "simple", "explode": False, "fixed": taken["etag"]}
        )


def lacking(tool: ToolContract, sent: Sequence[tuple[Input, Any]]) -> str | None:
    """Returns a required field that neither the call nor the record gave."""
    names = set()
    for source, value in sent:
        if source["location"] == "body":
            is_whole = "name" not in source and isinstance(value, dict)
            names |= {*value} if is_whole else {source.get("name")}
    fields = tool["kept"]["fields"] if "kept" in tool else []
    required = (field["input"]["name"] for field in fields if field.get("required"))
    return next((name for name in required if name not in names), None)


def _without(value: Any, paths: Sequence[Sequence[str]]) -> Any:
    if paths and isinstance(value, list):
        return [_without(item, paths) for item in value]
    if not paths or not isinstance(value, dict):
        return value
    return {
        name: _without(member, _within(paths, name))
        for name, member in value.items()
        if [name] not in paths
    }


def _within(paths: Sequence[Sequence[str]], name: str) -> list[list[str]]:
    return [[*path[1:]] for path in paths if path[1:] and path[0] in (name, OTHERS)]
