"""`case`: one spelling for a value, from the moment that it arrives."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ..contract import JsonObject, Member, Schema, ToolContract
from ..contract.members import all_members
from ..schemas.validation import SchemaChecker, item_schema, member_schemas

_UUID = re.compile(r"(urn:uuid:)?\{?[0-9a-f-]{32,36}\}?", re.IGNORECASE | re.ASCII)
_PLAIN_UUID = re.compile(r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")


def folded(tool: ToolContract, member: Member, value: Any) -> Any:
    """Returns the value by the member's `case`, and else by the tool's for UUIDs."""
    if "uuid_case" in tool and "schema" in member:
        root = member["schema"]
        value = _with_lower_uuids(value, [root], SchemaChecker(root))
    return in_case(value, member)


def folded_context(tools: Iterable[ToolContract], context: JsonObject) -> JsonObject:
    """Folds each value as the first input that it fills would."""
    done: JsonObject = {}
    for tool in tools:
        for member in all_members(sent_by_any_request(tool)):
            if (key := member.get("context")) in context and key not in done:
                assert key is not None
                if "case" in member or (
                    "uuid_case" in tool and mentions_uuid(member.get("schema"))
                ):
                    done[key] = folded(tool, member, context[key])
    return context | done


def in_case(value: Any, member: Member) -> Any:
    if isinstance(value, list):
        return [in_case(item, member) for item in value]
    if isinstance(value, str) and "case" in member:
        return value.lower() if member["case"] == "lower" else value.upper()
    if isinstance(value, dict) and "members" in member:
        rules = {rule.get("argument"): rule for rule in member["members"]}
        return {k: in_case(v, rules[k]) if k in rules else v for k, v in value.items()}
    return value


def uuid_spellings(
    tool: ToolContract, arguments: JsonObject, context: JsonObject
) -> dict[str, str]:
    """Returns how a call spells each UUID that it names, by its lower case.

    An argument that was folded must still equal the same id in the API's spelling.
    """
    if "uuid_case" not in tool or "variables" not in tool:
        return {}
    root, given = tool["input_schema"], list(_uuids_in(arguments))
    # Of the arguments, only those count that the schema calls UUIDs.
    loud = respelt(arguments, {each.lower(): each.upper() for each in given})
    quiet = set(_uuids_in(_with_lower_uuids(loud, [root], SchemaChecker(root))))
    declared = (each for each in given if each.lower() in quiet)
    return {each.lower(): each for each in (*_uuids_in(context), *declared)}


def respelt(value: Any, spellings: Mapping[str, str]) -> Any:
    """Returns a copy in which each of these UUIDs has its given spelling."""
    if isinstance(value, str):
        return spellings.get(value.lower(), value) if len(value) == 36 else value
    if isinstance(value, list):
        return [respelt(item, spellings) for item in value]
    if isinstance(value, dict):
        return {respelt(k, spellings): respelt(v, spellings) for k, v in value.items()}
    return value


def respelt_source(source: str, spellings: Mapping[str, str]) -> str:
    """Returns an expression whose constants spell these UUIDs as given."""
    return _PLAIN_UUID.sub(lambda found: respelt(found[0], spellings), source)


def lower_uuids_in(value: Any) -> Any:
    """Returns a copy with every UUID in lower case, also within longer text."""
    if isinstance(value, list):
        return list(map(lower_uuids_in, value))
    if isinstance(value, dict):
        return {name: lower_uuids_in(inner) for name, inner in value.items()}
    if isinstance(value, str):
        return _PLAIN_UUID.sub(lambda found: found[0].lower(), value)
    return value


def _uuids_in(value: Any) -> Iterator[str]:
    if isinstance(value, str) and _PLAIN_UUID.fullmatch(value):
        yield value
    elif isinstance(value, list | dict):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _uuids_in(inner)


def sent_by_any_request(tool: ToolContract) -> list[Member]:
    """Returns the inputs of the tool, its lookups and its confirmation."""
    requests = [each["request"] for each in (tool, *tool.get("lookups", {}).values())]
    if "idempotency" in tool and "confirm" in tool["idempotency"]:
        requests.append(tool["idempotency"]["confirm"]["request"])
    return [source for request in requests for source in request["inputs"]]


def mentions_uuid(part: object) -> bool:
    if isinstance(part, Mapping):
        return part.get("format") == "uuid" or mentions_uuid([*part.values()])
    return isinstance(part, list) and any(map(mentions_uuid, part))


def _with_lower_uuids(value: Any, nodes: list[Any], checker: SchemaChecker) -> Any:
    """Folds text that is a UUID, where one of its schemas says that it may be."""
    if not nodes or not isinstance(value, str | list | dict):
        return value
    forms = list(_forms(nodes, checker, set()))
    if isinstance(value, str):
        is_uuid = any(form.get("format") == "uuid" for form in forms)
        return value.lower() if is_uuid and _UUID.fullmatch(value) else value
    if isinstance(value, list):
        return [
            _with_lower_uuids(item, [item_schema(form, at) for form in forms], checker)
            for at, item in enumerate(value)
        ]
    return {
        name: _with_lower_uuids(
            inner, [s for form in forms for s in member_schemas(form, name)], checker
        )
        for name, inner in value.items()
    }


def _forms(
    nodes: list[Any], checker: SchemaChecker, seen: set[int]
) -> Iterator[Schema]:
    for node in nodes:
        if isinstance(node, dict) and id(node) not in seen:
            seen.add(id(node))
            yield node
            inner = [checker.resolve(node["$ref"])] if "$ref" in node else []
            inner += [*node.get("anyOf", ()), *node.get("allOf", ())]
            yield from _forms(inner, checker, seen)
