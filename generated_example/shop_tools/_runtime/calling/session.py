"""Who is calling, with which tools, and what all views of a client share."""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from ..contract import ToolContract
from ..effects import Effects
from ..guards.approval import Approver
from ..guards.context import check_context
from ..http.api import Api
from ..http.auth.credentials import Auth, Credentials
from ..http.request.building import check_base_url
from ..ledger.store import Ledger
from ..results import ConfigurationError
from ..text import nearest
from ..trail.record import RecordHook
from .charter import Charter


@dataclass
class Question:
    """An approver is being asked. Identical calls wait for the same answer."""

    refused: bool = False


@dataclass(frozen=True)
class Shared:
    charter: Charter
    effects: Effects
    api: Api
    ledger: Ledger
    base_urls: Mapping[str, str]  # by tool
    timeout: float | None
    approval_ttl: float
    on_record: RecordHook | None
    questions: dict[object, Question] = field(default_factory=dict)


@dataclass(frozen=True)
class Session:
    shared: Shared
    tools: Mapping[str, ToolContract]
    principal: str | None = None
    scope: str | None = None
    auth: Auth | None = field(default=None, repr=False)
    inherited: Credentials | None = None  # so that a view does not read them again
    context: Mapping[str, Any] = field(default_factory=dict, repr=False)
    approver: Approver | None = None

    @property
    def package(self) -> str:
        return self.shared.charter.contracts["package"]

    @cached_property
    def credentials(self) -> Credentials:
        """Raises ConfigurationError unless this session has all that calls need."""
        charter = self.shared.charter
        credentials = self.inherited or Credentials(
            charter.contracts["auth"], self.auth
        )
        for name, tool in self.tools.items():
            if charter.tools[name].context_names:
                check_context(tool, self.context)
        return credentials

    def checked(self) -> Self:
        _ = self.credentials
        return self

    def changed(
        self,
        *,
        principal: str | None,
        scope: str | None,
        auth: Auth | None,
        context: Mapping[str, Any] | None,
        approver: Approver | None,
        only: Iterable[str] | None,
        reads_only: bool,
    ) -> Self:
        """A session that keeps whatever is not given."""
        if context is not None and not isinstance(context, Mapping):
            raise ConfigurationError("context must be a mapping of names to values.")
        return replace(
            self,
            tools=self._narrowed(only, reads_only),
            principal=label("principal", principal) or self.principal,
            scope=label("scope", scope) or self.scope,
            auth=self.auth if auth is None else auth,
            context={**self.context, **(context or {})},
            inherited=vars(self).get("credentials") if auth is None else None,
            approver=self.approver if approver is None else hook("approver", approver),
        )

    def _narrowed(
        self, only: Iterable[str] | None, reads_only: bool
    ) -> Mapping[str, ToolContract]:
        if only is None and not reads_only:
            return self.tools
        names = [only] if isinstance(only, str) else only
        wanted = set(self.tools if names is None else names)
        for name in sorted(wanted.difference(self.tools), key=str):
            guess = nearest(str(name), self.tools)
            raise ConfigurationError(
                f"only names {name!r}, which is not among these tools. "
                + (f"Did you mean {guess}?" if guess else ", ".join(self.tools))
            )
        return {
            name: tool
            for name, tool in self.tools.items()
            if name in wanted and (tool["level"] == "read" or not reads_only)
        }


def from_environment(package: str, setting: str) -> str | None:
    return os.environ.get(f"{package}_{setting}".upper()) or None


def base_urls(charter: Charter, given: str | None) -> dict[str, str]:
    """The host's address outranks an operation's own, so nothing escapes a sandbox."""
    package = charter.contracts["package"]
    if given is None:
        given = from_environment(package, "base_url")
    if given is not None:
        return dict.fromkeys(charter.tools, check_base_url(given))
    urls = {}
    for name, tool in charter.tools.items():
        url = tool.contract["request"].get("base_url")
        if not (url := url or charter.contracts.get("base_url")):
            raise ConfigurationError(
                "The spec names no server. Pass base_url=, or set "
                f"{package.upper()}_BASE_URL."
            )
        urls[name] = check_base_url(url)
    return urls


def label(name: str, value: object) -> str | None:
    """An empty label is refused: it is how different users end up as one."""
    if value is None or (isinstance(value, str) and value):
        return value
    raise ConfigurationError(f"{name} must be a non-empty string, not {value!r}.")


def seconds(name: str, value: object) -> float:
    if isinstance(value, int | float) and value is not True and 0 < value < math.inf:
        return float(value)
    raise ConfigurationError(f"{name} must be a positive number of seconds: {value!r}.")


def hook(name: str, value: Any) -> Any:
    if value is None or callable(value):
        return value
    raise ConfigurationError(f"{name} must be a function, not {value!r}.")
