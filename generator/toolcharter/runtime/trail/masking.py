"""Keeping the values of `sensitive` inputs out of what is stored."""

import copy
import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ..contract import JsonObject, Member, ToolContract
from ..contract.members import all_members
from ..http.request.styles import scalar_text

MASK = "***"
_DISTINCTIVE = 4  # shorter text turns up by chance, so it counts only as a whole word
_SEAL = re.compile("«[0-9a-f]{8}»")


def masked_contract(tool: ToolContract) -> ToolContract:
    """With masked arguments, this builds a request that is fit to store.

    Searching a real request for the values would let a model hide an amount from
    the person who approves, by repeating it in a sensitive argument.
    """
    masked = copy.deepcopy(tool)
    member: Any
    for member in all_members(masked["request"]["inputs"]):
        if member.get("sensitive"):
            for key in ("members", "binary", "context"):
                member.pop(key, None)
            if "argument" not in member:
                member["fixed"] = MASK
    return masked


def seal(result: object, secrets: Sequence[str], salt: str) -> str:
    """JSON text with a token for each secret that the API echoed."""
    text = json.dumps(result)
    if not any(secrets):
        return text
    tokens = {hidden: token for token, hidden in _tokens(secrets, salt).items()}
    longest_first = sorted(tokens, key=len, reverse=True)
    pattern = "|".join(
        re.escape(s) if len(s) >= _DISTINCTIVE else rf"(?<!\w){re.escape(s)}(?!\w)"
        for s in longest_first
    )
    return re.sub(pattern, lambda found: tokens[found[0]], text)


def unseal(text: str, values: object, salt: str) -> Any:
    """Undo `seal`. A replay has the same arguments, so `values` holds the secrets."""
    if not text.isascii():
        hidden = _tokens(_texts(values), salt)
        text = _SEAL.sub(lambda found: hidden.get(found[0], MASK), text)
    try:
        return json.loads(text)
    except ValueError:  # a secret number that the contract no longer holds
        return None


def _tokens(secrets: Iterable[str], salt: str) -> dict[str, str]:
    spellings = (json.dumps(s)[1:-1] for s in secrets if s)
    return {
        f"«{hashlib.sha256((salt + text).encode()).hexdigest()[:8]}»": text
        for text in spellings
    }


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, dict | list | tuple):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)
    else:
        yield str(value)
        if isinstance(value, float) and value.is_integer():
            yield str(int(value))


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
    return [text for value in found for text in _wire_texts(value)]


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


def _wire_texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list | tuple):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _wire_texts(member)
    elif not isinstance(value, bool) and (text := scalar_text(value)):
        yield text
