"""The base classes of a package's `Tools` and `AsyncTools`."""

import copy
import os
from collections.abc import Coroutine, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

import httpx2

from . import expressions, metrics, phrases, providers
from .call import settings
from .call.charter import Charter
from .call.session import Approver, Clock, Guard, Session, Shared
from .call.settings import ApiAuth, ApiSettings
from .contract import JsonObject, apis_of
from .effects import (
    AsyncEffects,
    Effects,
    SyncEffects,
    in_event_loop,
    run_sync,
    wait_for,
)
from .http.api import Api
from .http.auth.credentials import Auth, RefreshHook
from .http.auth.keyring import GivenAuth, Keyring
from .http.reply import images
from .http.settings import DeclaredApi, from_environment, naming
from .http.transport.tls import ClientCert
from .ledger.backends.location import Location, database_at
from .ledger.store import Ledger
from .pipeline import call_tool, open_approval
from .results import ConfigurationError, Result
from .trail.events import EventHook, Events
from .trail.record import ApprovalRequest, RecordHook

if TYPE_CHECKING:
    import asyncio

    # These are imported on first use, since an agent's process seldom needs them.
    from .operator import Operator
    from .operator.answering import Verdict
    from .operator.services import Services

T = TypeVar("T")
HttpClientT = TypeVar("HttpClientT", httpx2.Client, httpx2.AsyncClient)
ClientT = TypeVar("ClientT", bound="SyncClient | AsyncClient")

_INHERITED: Any = object()


class _Client(Generic[HttpClientT]):
    _charter: ClassVar[Charter]
    _effects: ClassVar[Effects]
    _uses_environment: ClassVar[bool] = True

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
        retention: float | None = None,
        guards: Iterable[Guard] | None = None,
        clock: Clock | None = None,
        keep_results: bool = True,
        keep_lookups: bool = False,
        on_event: EventHook | None = None,
        webhook: str | None = None,
        webhook_secret: str | None = None,
        console_url: str | None = None,
        ledger_connections: int | None = None,
        token_url: str | None = None,
        client_cert: ClientCert | None = None,
        on_refresh: RefreshHook | None = None,
        apis: Mapping[str, ApiSettings] | None = None,
        keep_alive: float | None = None,
    ) -> None:
        """Raises ConfigurationError if anything that a call needs is missing.

        With `per_user`, credentials and context may be left to each `view`. A package
        with several APIs takes each one's address, credential and connection in `apis`.
        """
        charter = self._charter
        package = charter.contracts["package"]
        unnamed = {
            "base_url": base_url,
            "auth": auth,
            "on_refresh": on_refresh,
            "http_client": http_client,
            "token_url": token_url,
            "client_cert": client_cert,
            "keep_alive": keep_alive,
        }
        unnamed = {key: value for key, value in unnamed.items() if value is not None}
        given = settings.by_api(charter, apis, unnamed, ApiSettings)
        connected = {name: self._connect(name, each) for name, each in given.items()}
        keyring = Keyring(
            apis_of(charter.contracts),
            {name: _given_auth(each, is_own=False) for name, each in given.items()},
            from_environment=self._uses_environment,
        )
        shared = Shared(
            charter=charter,
            effects=self._effects,
            apis=connected,
            base_urls=settings.base_urls(charter, connected),
            timeout=None if timeout is None else settings.seconds("timeout", timeout),
            approval_ttl=settings.seconds("approval_ttl", approval_ttl),
            on_record=settings.hook("on_record", on_record),
            keep_results=bool(keep_results),
            keep_lookups=bool(keep_lookups),
            clock=settings.hook("clock", clock),
            guards=settings.hooks("guards", guards),
            ledger=_open_ledger(
                package,
                ledger,
                retention,
                settings.count("ledger_connections", ledger_connections),
            ),
            events=Events(
                package,
                on_event=on_event,
                webhook=webhook,
                webhook_secret=webhook_secret,
                console_url=console_url,
                from_environment=self._uses_environment,
            ),
        )
        tools = {name: tool.contract for name, tool in charter.tools.items()}
        self._session = Session(shared, tools, keyring).changed(
            principal=principal,
            scope=scope,
            context=context,
            approver=approver,
            only=only,
            reads_only=reads_only,
        )
        for tool in self._session.tools.values():
            if "variables" in tool:
                expressions.prepare(tool)
        if not per_user:
            self._session.checked().warn_of_rotation()
        metrics.watch(shared)
        self._is_per_user = per_user
        self._is_view = False
        # This holds the event loop that a host's AsyncClient uses. Views share it.
        self._loops: list[asyncio.AbstractEventLoop] | None = (
            [] if any(each.get("http_client") for each in given.values()) else None
        )

    def _connect(self, name: str, given: Mapping[str, Any]) -> Api:
        options = {k: v for k, v in given.items() if k not in ApiAuth.__annotations__}
        with naming(name):
            if options.get("timeout") is not None:
                options["timeout"] = settings.seconds("timeout", options["timeout"])
            if options.get("keep_alive") not in (None, 0):
                options["keep_alive"] = settings.seconds(
                    "keep_alive", options["keep_alive"]
                )
            declared = DeclaredApi(self._charter.contracts, name)
            return Api(self._effects, declared, **options)

    def view(
        self,
        *,
        principal: str | None = None,
        scope: str | None = None,
        auth: Auth | None = _INHERITED,
        context: Mapping[str, Any] | None = None,
        approver: Approver | None = None,
        only: Iterable[str] | None = None,
        reads_only: bool = False,
        on_refresh: RefreshHook | None = None,
        apis: Mapping[str, ApiAuth] | None = None,
    ) -> Self:
        """Returns a cheap client for one user, scope or subset, on these connections.

        With `per_user`, `auth=None` is a user who has no credential: it never stands
        for the service's own. An API that `apis` leaves out keeps its credential.
        """
        parent = self._session
        session = parent.changed(
            principal=principal,
            scope=scope,
            context=context,
            approver=approver,
            only=only,
            reads_only=reads_only,
        )
        own = self._own_auth(apis, auth, on_refresh)
        if own:
            session = session.with_own_auth(own)
        view = copy.copy(self)
        view._session, view._is_view = session.checked(), True
        if own or (self._is_per_user and not self._is_view):
            session.warn_of_rotation()
        return view

    def _own_auth(
        self, apis: object, auth: Auth | None, on_refresh: RefreshHook | None
    ) -> dict[str, GivenAuth]:
        """Returns the credentials that a view brings, by API."""
        unnamed: dict[str, Any] = (
            {} if on_refresh is None else {"on_refresh": on_refresh}
        )
        if auth is not _INHERITED and (auth is not None or self._is_per_user):
            unnamed["auth"] = auth
        own = {}
        for name, given in settings.by_api(
            self._charter, apis, unnamed, ApiAuth
        ).items():
            none_counts = self._is_per_user and not self._session.keyring.is_own(name)
            if "auth" in given and (given["auth"] is not None or none_counts):
                own[name] = _given_auth(given, is_own=True)
            elif given.get("on_refresh") is not None:
                raise ConfigurationError(
                    "on_refresh= belongs with the view's own auth=."
                )
        return own

    def definitions(
        self, provider: providers.Provider, *, strict: bool = False, prefix: str = ""
    ) -> list[JsonObject]:
        """Returns the definitions of this client's tools, in the provider's shape."""
        tools = list(self._session.tools.values())
        with phrases.speaking(self._charter.phrases):
            return providers.definitions(tools, provider, strict=strict, prefix=prefix)

    @property
    def operator(self) -> "Operator":
        """Approvals, pauses, unknown outcomes and the trail, of every principal."""
        from .operator import Operator

        return Operator(self._services())

    def _services(self) -> "Services":
        from .operator.services import Services

        shared = self._session.shared
        return Services(
            shared.charter, shared.ledger, shared.events, self._session, self._block_on
        )

    def _block_on(self, coroutine: Coroutine[Any, Any, T]) -> T:
        return run_sync(coroutine)

    async def _respond(
        self, provider: providers.Provider, tool_call: object, strict: bool, prefix: str
    ) -> JsonObject:
        session = self._session
        with phrases.speaking(self._charter.phrases):
            call = providers.read_call(provider, tool_call)
            names = providers.Prefix(prefix, session.tools.values())
            name, arguments = names.own_name(call.name), call.arguments
            if strict and (tool := session.tools.get(name or "")):
                arguments = providers.without_nulls(tool, arguments, provider)
            with images.whole() if provider == "mcp" else nullcontext():
                wanted = _NotOffered(call.name) if name is None else name
                result, _ = await call_tool(session, wanted, arguments, None, call.id)
            return providers.result_message(
                provider, call, names.in_result(result, name)
            )

    async def _close(self) -> None:
        if not self._is_view:
            shared = self._session.shared
            try:
                await shared.effects.offload(shared.ledger.close)
                await shared.effects.offload(shared.events.close)
            finally:
                for api in shared.apis.values():
                    await api.close()


class _NotOffered:
    """A name that lacks the prefix. It matches no tool, even one of that name."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __str__(self) -> str:
        return self._name


class SyncClient(_Client[httpx2.Client]):
    _effects = SyncEffects()

    def call(
        self,
        name: str,
        arguments: Mapping[str, Any] | str | None = None,
        *,
        idempotency_key: str | None = None,
        call_id: str | None = None,
    ) -> Result[Any]:
        """Call a tool with a mapping or JSON text. Failures are returned as data."""
        call = call_tool(self._session, name, arguments, idempotency_key, call_id)
        return run_sync(call)[0]

    def respond(
        self,
        provider: providers.Provider,
        tool_call: object,
        *,
        strict: bool = False,
        prefix: str = "",
    ) -> JsonObject:
        """Run a provider's tool call, and return its tool-result message."""
        return run_sync(self._respond(provider, tool_call, strict, prefix))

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
        call_id: str | None = None,
    ) -> Result[Any]:
        """Call a tool with a mapping or JSON text. Failures are returned as data."""
        self._note_loop()
        call = call_tool(self._session, name, arguments, idempotency_key, call_id)
        return (await call)[0]

    async def respond(
        self,
        provider: providers.Provider,
        tool_call: object,
        *,
        strict: bool = False,
        prefix: str = "",
    ) -> JsonObject:
        """Run a provider's tool call, and return its tool-result message."""
        self._note_loop()
        return await self._respond(provider, tool_call, strict, prefix)

    async def close(self) -> None:
        """Save the trail and close the connections. On a view, this does nothing."""
        await self._close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _note_loop(self) -> None:
        if self._loops is not None:
            import asyncio

            self._loops[:] = [asyncio.get_running_loop()]

    def _block_on(self, coroutine: Coroutine[Any, Any, T]) -> T:
        import asyncio

        for loop in self._loops or ():
            if loop.is_running() and not in_event_loop():
                return asyncio.run_coroutine_threadsafe(coroutine, loop).result()
        return wait_for(coroutine)


def _given_auth(given: Mapping[str, Any], *, is_own: bool) -> GivenAuth:
    on_refresh = settings.hook("on_refresh", given.get("on_refresh"))
    return GivenAuth(given.get("auth"), on_refresh, is_own)


def _open_ledger(
    package: str,
    location: Location,
    retention: float | None,
    connections: int | None = None,
) -> Ledger:
    if location is None:
        location = from_environment(package, "ledger")
    if retention is not None:
        retention = settings.seconds("retention", retention)
    return Ledger(database_at(location, package, connections), package, retention)


@contextmanager
def operator_for(
    charter: Charter, ledger: Location = None, retention: float | None = None
) -> Iterator[tuple["Operator", str]]:
    """Yields an operator that has no API credential, and the ledger's name."""
    from .operator import Operator
    from .operator.services import Services

    package = charter.contracts["package"]
    with (
        closing(_open_ledger(package, ledger, retention)) as opened,
        closing(Events(package)) as events,
    ):
        yield Operator(Services(charter, opened, events)), opened.name


def with_given(tools: ClientT, given: Mapping[str, Any]) -> ClientT:
    """Returns a view that takes its lookups and `prepared` from an example."""
    view = copy.copy(tools)
    session = replace(tools._session, given=given, is_example=True)
    view._session, view._is_view = session.checked(), True
    return view


def answer_for_framework(
    tools: SyncClient | AsyncClient,
    approval_id: str,
    verdict: "Verdict",
    *,
    by: str,
    reason: str | None = None,
    call_follows: bool,
) -> None:
    """Records a framework's answer to an approval, and blocks until it is saved.

    With `call_follows`, the framework's next call leaves the only trail record.
    """
    from .operator import answering
    from .operator.services import act

    answering.decide(
        tools._services(),
        approval_id,
        verdict,
        act(by, reason),
        call_follows=call_follows,
    )


def session_of(tools: SyncClient | AsyncClient) -> Session:
    return tools._session


async def pending_approval(
    tools: SyncClient | AsyncClient,
    name: str,
    arguments: object,
    *,
    shown_for: str | None = None,
) -> ApprovalRequest | None:
    """Opens or finds the approval at which this call would stop. No write is sent.

    For a sync client, `run_sync` can drive this in a thread that has no event loop.
    """
    search = open_approval(tools._session, name, arguments, shown_for)
    if isinstance(tools, SyncClient) and in_event_loop():
        return await AsyncEffects().offload(run_sync, search)
    return await search
