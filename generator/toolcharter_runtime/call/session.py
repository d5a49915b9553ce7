"""Who is calling, with which tools, and what all views of a client share."""

import warnings
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any, Self, TypeAlias, TypedDict

from ..arguments.cases import folded_context
from ..contract import JsonObject, Level, ToolContract
from ..effects import Effects
from ..http.api import Api
from ..http.auth.credentials import Authorization
from ..http.auth.keyring import GivenAuth, Keyring
from ..ledger.store import Ledger
from ..phrases import say
from ..results import ConfigurationError, Failure, failure
from ..text import nearest
from ..trail.events import Events
from ..trail.owners import context_hashes
from ..trail.record import ApprovalRequest, RecordHook
from .charter import Charter, Tool
from .context import check_context
from .settings import hook, label


class GuardRequest(TypedDict):
    """A call that is about to be sent."""

    package: str
    tool: str
    level: Level
    principal: str | None
    scope: str | None
    context: JsonObject
    arguments: JsonObject  # These are as the model gave them.
    request: JsonObject  # It holds the method, url, headers and body.


Approver: TypeAlias = Callable[[ApprovalRequest], bool | Awaitable[bool]]
Guard: TypeAlias = Callable[[GuardRequest], str | Awaitable[str | None] | None]
Clock: TypeAlias = Callable[[], datetime]


@dataclass
class Asking:
    """An approver is being asked. Identical calls wait for the same answer."""

    refused: bool = False


@dataclass(frozen=True)
class Shared:
    charter: Charter
    effects: Effects
    apis: Mapping[str, Api]  # by name
    ledger: Ledger
    events: Events
    base_urls: Mapping[str, str]  # by tool
    timeout: float | None
    approval_ttl: float
    on_record: RecordHook | None
    keep_results: bool
    keep_lookups: bool
    clock: Clock | None
    guards: tuple[Guard, ...]
    asking: dict[object, Asking] = field(default_factory=dict)

    def timeout_of(self, tool: Tool) -> float:
        return self.apis[tool.api].timeout or self.timeout or tool.contract["timeout"]


@dataclass(frozen=True)
class Session:
    shared: Shared
    tools: Mapping[str, ToolContract]
    keyring: Keyring = field(repr=False)
    principal: str | None = None
    scope: str | None = None
    context: Mapping[str, Any] = field(default_factory=dict, repr=False)
    approver: Approver | None = None
    given: Mapping[str, Any] = field(default_factory=dict)  # An example gives these.
    is_example: bool = False
    # In a backtest, this gives a lookup's value from its name and a digest of it.
    recorded: Callable[[str, str], Any] | None = None

    @property
    def package(self) -> str:
        return self.shared.charter.contracts["package"]

    @property
    def has_own_auth(self) -> bool:
        """Returns whether a view brought a credential for any API."""
        return any(map(self.keyring.is_own, self.shared.apis))

    @cached_property
    def credentials(self) -> Keyring:
        """Returns the keyring, or raises if a credential or context value is bad."""
        self.require_credentials()
        for name in self.tools:
            if (tool := self.shared.charter.tools[name]).context_names:
                check_context(tool, self.context)
        return self.keyring

    def require_credentials(self) -> None:
        """Raises if an API that its tools use, or any if none, has no credential."""
        tools = self.shared.charter.tools
        needed = {api for name in self.tools for api in tools[name].apis}
        self.keyring.require(needed or self.shared.apis)

    async def authorize(
        self, api: str, base_url: str, timeout: float
    ) -> Authorization | Failure:
        """Fetches the caller's current credential for one API."""
        try:
            credentials = self.keyring.of(api)
        except ConfigurationError as error:
            return failure("unauthorized", str(error), say("credential.hint"))
        return await self.shared.apis[api].authorize(credentials, base_url, timeout)

    @cached_property
    def context_hashes(self) -> list[str]:
        """Returns the context values' hashes, as given and as `case` spells them."""
        given = dict(self.context)
        spellings = given, folded_context(self.shared.charter.contracts["tools"], given)
        hashes = (each for s in spellings for each in context_hashes(s).values())
        return list(dict.fromkeys(hashes))

    def checked(self) -> Self:
        _ = self.credentials
        return self

    def warn_of_rotation(self) -> None:
        tools = (self.shared.charter.tools[name] for name in self.tools)
        written = {tool.api for tool in tools if tool.is_write}
        rotates = any(self.credentials.of(api).rotates for api in written)
        if self.principal is None and rotates:
            warnings.warn(
                "The credential can rotate, but there is no principal=. The credential "
                "then identifies the caller, so a new token forgets which writes were "
                "sent and starts a fresh limit. Pass principal=.",
                stacklevel=3,
            )

    def changed(
        self,
        *,
        principal: str | None = None,
        scope: str | None = None,
        context: Mapping[str, Any] | None = None,
        approver: Approver | None = None,
        only: Iterable[str] | None = None,
        reads_only: bool = False,
    ) -> Self:
        """Returns a copy with the given settings changed."""
        if context is not None and not isinstance(context, Mapping):
            raise ConfigurationError("context must be a mapping of names to values.")
        return replace(
            self,
            tools=self._narrowed(only, reads_only),
            principal=label("principal", principal) or self.principal,
            scope=label("scope", scope) or self.scope,
            context={**self.context, **(context or {})},
            approver=self.approver if approver is None else hook("approver", approver),
        )

    def acting_for(
        self,
        principal: str | None,
        scope: str | None,
        context: Mapping[str, Any],
        tool: str,
    ) -> Self:
        """Returns a session in which an operator acts for an earlier write's caller."""
        return replace(
            self,
            tools={tool: self.shared.charter.tools[tool].contract},
            principal=principal,
            scope=scope,
            context=context,
        ).checked()

    def with_own_auth(self, given: Mapping[str, GivenAuth]) -> Self:
        return replace(self, keyring=self.keyring.replacing(given))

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
