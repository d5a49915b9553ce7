"""How a test says what the API answers, and what it sees of each request."""

import json
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple

from ...results import ConfigurationError


class ScriptError(BaseException):
    """A scripted reply failed. As an Exception, a call would return it as data."""


@dataclass(frozen=True)
class Request:
    """A request as the API received it."""

    operation: str
    method: str
    url: str
    path: str
    path_values: dict[str, str]
    query: dict[str, str | list[str]]  # a list where a name is repeated
    headers: Mapping[str, str] = field(repr=False)  # in any case
    content: bytes
    form: dict[str, str | list[str]] = field(repr=False)

    @property
    def json(self) -> Any:
        """None if there is no body."""
        return json.loads(self.content) if self.content else None


@dataclass(frozen=True)
class Reply:
    """What is left out is made up, so `Reply()` is the operation's usual success."""

    body: Any = ...
    _: KW_ONLY
    status: int | None = None
    headers: Mapping[str, object] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.status not in (None, *range(200, 600)):
            raise ConfigurationError(f"{self.status!r} is not the status of a reply.")


class Turns(NamedTuple):
    replies: tuple[object, ...]


def in_turn(first: object, *later: object) -> Turns:
    """One reply for each request. The last goes on for ever."""
    return Turns((first, *later))
