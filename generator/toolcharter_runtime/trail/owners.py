"""Tells whose data a stored record, request or result is."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from ..http.request.styles import scalar_text
from .mentions import as_stored, values_in

T = TypeVar("T")


def context_hashes(context: Mapping[str, Any]) -> dict[str, str]:
    """Returns a hash for each value that could name a person, by the value's name.

    A record shows only the context that its tool reads, and masks what is sensitive.
    It keeps these hashes for the rest, so that an erasure finds it all the same.
    """
    return {
        name: _hash(name, scalar_text(value))
        for name, value in context.items()
        if value is not None and not isinstance(value, bool | dict | list | tuple)
    }


def without_hashes(stored: T) -> T:
    """Returns a record or a request as it may leave the ledger.

    A value that is easy to guess, such as a PIN, could be worked out from its hash.
    """
    if isinstance(stored, dict) and "context_hashes" in stored:
        return cast(T, {k: v for k, v in stored.items() if k != "context_hashes"})
    return stored


@dataclass(frozen=True)
class Person:
    """A person, known by a principal or by a set of context values."""

    principal: str | None
    context: Mapping[str, str]

    @property
    def names(self) -> list[str]:
        return list(self.context.values()) or [self.principal or ""]

    @property
    def spellings(self) -> tuple[str, str]:
        """Returns two texts, one of which is in each of this person's records."""
        hashes = context_hashes(self.context).values()
        return as_stored(self.names[0]), next(iter(hashes), as_stored(self.names[0]))

    def owns(self, stored: Mapping[str, Any]) -> bool:
        if not self.context:
            return stored.get("principal") == self.principal
        hashes = {*context_hashes(stored.get("context", {})).values()}
        hashes.update(stored.get("context_hashes", ()))
        return hashes.issuperset(context_hashes(self.context).values())

    def may_own(self, stored: object) -> bool:
        """Returns whether data is theirs. With no stated owner, naming them counts."""
        owner_keys = {"context", "context_hashes"} if self.context else {"principal"}
        if isinstance(stored, dict) and owner_keys & stored.keys():
            return self.owns(stored)
        return values_in(stored).issuperset(self.names)


def _hash(name: str, text: str) -> str:
    whole = f"{name}\n{text}".encode("utf-8", "surrogatepass")
    return hashlib.sha256(whole).hexdigest()[:16]
