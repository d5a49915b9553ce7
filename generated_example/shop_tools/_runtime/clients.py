"""The base classes of a package's `Tools` and `AsyncTools`."""

import copy
import os
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Generic, Self, TypeVar

import httpx2

from . import providers
from .calling.charter import Charter
from .calling.dispatch import dispatch, open_approval
from .calling.session import Session, Shared, base_urls, from_environment, hook, seconds
from .contract import JsonObject
from .effects import AsyncEffects, Effects, SyncEffects, in_event_loop, run_sync
from .guards.approval import ApprovalRequest, Approver
from .http.api import Api
from .http.auth.credentials import Auth
from .ledger.location import database_at
from .ledger.store import Ledger
from .operator.operator import Operator
from .results import Result
from .trail.record import RecordHook

HttpClientT = TypeVar("HttpClientT", httpx2.Client, httpx2.AsyncClient)

RETENTION = 30 * 24 * 3600.0


class _Client(Generic[HttpClientT]):
    _charter: ClassVar[Charter]
    _effects: ClassVar[Effects]

    def __init__(
        self,
        *,
        base_url: str | None = None,
        auth: Auth | None = None,
        ledger: str | os.PathLike[str] | None = None,
        approver: Approver | None = None,
        principal: str | None = None,
        scope: str | None = None,
        context: Mapping[str, Any] | None = None,
        timeout: float | None = None,
        http_client: HttpClientT | None = None,
        on_record: RecordHook | None = None,
        only: Iterable[str] | None = None,
        reads_only: bool = False,
        per_user: bool = False,
        approval_ttl: float = 3600,
        retention: float = RETENTION,
    ) -> None:
        """Raises ConfigurationError if anything that a call needs is missing.

        With `per_user`, credentials and context may be left to each `view`.
        """
        charter = self._charter
        shared = Shared(
            charter=charter,
            effects=self._effects,
            base_urls=base_urls(charter, base_url),
            timeout=None if timeout is None else seconds("timeout", timeout),
            approval_ttl=seconds("approval_ttl", approval_ttl),
            on_record=hook("on_record", on_record),
            ledger=open_ledger(charter, ledger, seconds("retention", retention)),
            api=Api(self._effects, http_client),
        )
        tools = {name: tool.contract for name, tool in charter.tools.items()}
        session = Session(shared, tools).changed(
            principal=principal,
            scope=scope,
            auth=auth,
            context=context,
            approver=approver,
            only=only,
            reads_only=reads_only,
        )
        self._session = session if per_user else session.checked()
        self._is_view = False

    def view(
        self,
        *,
        principal: str | None = None,
        scope: str | None = None,
        auth: Auth | None = None,
        context: Mapping[str, Any] | None = None,
        approver: Approver | None = None,
        only: Iterable[str] | None = None,
        reads_only: bool = False,
    ) -> Self:
        """A cheap client for one user, scope or subset, on the same connections."""
        view = copy.copy(self)
        view._is_view = True
        view._session = self._session.changed(
            principal=principal,
            scope=scope,
            auth=auth,
            context=context,
            approver=approver,
            only=only,
            reads_only=reads_only,
        ).checked()
        return view

    def definitions(
        self, provider: providers.Provider, *, strict: bool = False
    ) -> list[JsonObject]:
        """The definitions of this client's tools, in the provider's own shape."""
        tools = list(self._session.tools.values())
        return providers.definitions(tools, provider, strict=strict)

    @property
    def operator(self) -> Operator:
        """Approvals, unknown outcomes and the trail, of every principal."""
        return Operator(self._session.shared.ledger, self._session.package)

    async def _respond(
        self, provider: providers.Provider, tool_call: object, strict: bool
    ) -> JsonObject:
        call = providers.read_call(provider, tool_call)
        arguments = call.arguments
        if strict and (tool := self._session.tools.get(call.name)):
            arguments = providers.without_nulls(tool, arguments, provider)
        result = await dispatch(self._session, call.name, arguments, None)
        return providers.result_message(provider, call, result)

    async def _close(self) -> None:
        if not self._is_view:
            shared = self._session.shared
            try:
                await shared.effects.offload(shared.ledger.close)
            finally:
                await shared.api.close()


class SyncClient(_Client[httpx2.Client]):
    _effects = SyncEffects()

    def call(
        self,
        name: str,
        arguments: Mapping[str, Any] | str | None = None,
        *,
        idempotency_key: str | None = None,
    ) -> Result[Any]:
        """Call a tool with a mapping or JSON text. Failures are returned as data."""
        return run_sync(dispatch(self._session, name, arguments, idempotency_key))

    def respond(
        self, provider: providers.Provider, tool_call: object, *, strict: bool = False
    ) -> JsonObject:
        """Run a provider's tool call, and return its tool-result message."""
        return run_sync(self._respond(provider, tool_call, strict))

    def close(self) -> None:
        """Save the trail and close the connections. On a view, this does nothing."""
        run_sync(self._close())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(_Client[httpx2.AsyncClient]):
    _effects = AsyncEffects()

    async def call(
        self,
        name: str,
        arguments: Mapping[str, Any] | str | None = None,
        *,
        idempotency_key: str | None = None,
    ) -> Result[Any]:
        """Call a tool with a mapping or JSON text. Failures are returned as data."""
        return await dispatch(self._session, name, arguments, idempotency_key)

    async def respond(
        self, provider: providers.Provider, tool_call: object, *, strict: bool = False
    ) -> JsonObject:
        """Run a provider's tool call, and return its tool-result message."""
        return await self._respond(provider, tool_call, strict)

    async def close(self) -> None:
        """Save the trail and close the connections. On a view, this does nothing."""
        await self._close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def open_ledger(
    charter: Charter, location: str | os.PathLike[str] | None, retention: float
) -> Ledger:
    package = charter.contracts["package"]
    if location is None:
        location = from_environment(package, "ledger")
    return Ledger(database_at(location, package), retention)


def session_of(tools: SyncClient | AsyncClient) -> Session:
    return tools._session


async def pending_approval(
    tools: SyncClient | AsyncClient,
    name: str,
    arguments: object,
    *,
    shown_for: str | None = None,
) -> ApprovalRequest | None:
    """Open or find the approval at which this call would now stop. Nothing is sent.

    For a sync client, `run_sync` can drive this in a thread that has no event loop.
    """
    search = open_approval(tools._session, name, arguments, shown_for)
    if isinstance(tools, SyncClient) and in_event_loop():
        return await AsyncEffects().offload(run_sync, search)
    return await search
