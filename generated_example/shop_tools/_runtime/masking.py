"""Keeping the values of `sensitive` inputs out of what is stored."""

import copy
import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from .contract import Member, ToolContract

MASK = "***"
_DISTINCTIVE = 4  # shorter text turns up by chance, so it counts only as a whole word
_SEAL = re.compile("«[0-9a-f]{8}»")


def all_members(members: Iterable[Member]) -> Iterator[Member]:
    for member in members:
        yield member
        if "members" in member:
            yield from all_members(member["members"])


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
