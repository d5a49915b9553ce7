"""OAuth2 access tokens: fetched by one caller at a time, and renewed in time."""

import logging
import os
import time
from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any
from urllib.parse import urljoin

from ...contract import Credential
from ...contract.token_urls import following, origin_of
from ...effects import Effects
from ...results import Failure
from ..settings import DeclaredApi
from ..transport.connections import Connections
from . import oauth
from .credentials import Authorization, OAuthClient
from .grants import Grant, Grants

if TYPE_CHECKING:
    import asyncio

log = logging.getLogger("toolcharter")

_POLL = 0.01
# These grants are shared by the whole process. Otherwise two clients made from one
# secret would reuse a spent refresh token, and the server might revoke the grant.
_refreshed = Grants()
_under_way: "set[asyncio.Task[Any]]" = set()  # The loop holds a task only weakly.


class _Endpoints:
    """Chooses the token endpoint that gets a client's secret."""

    def __init__(self, given: str | None, api: DeclaredApi) -> None:
        self._given = given
        self._api = api
        self._chosen: dict[tuple[str, str], str] = {}

    def url_for(self, credential: Credential, base_url: str) -> str:
        key = (credential.get("token_url", ""), base_url)
        if key not in self._chosen:
            url = self._given or self._following_the_api(*key)
            self._chosen[key] = urljoin(base_url + "/", url)
        return self._chosen[key]

    def _following_the_api(self, declared: str, base_url: str) -> str:
        if not origin_of(declared):
            return declared
        servers = self._api.servers
        home = origin_of(base_url)
        if not servers or home in map(origin_of, [*servers, declared]):
            return declared
        if moved := following(declared, servers, base_url):
            return moved
        log.warning(
            "The API's address was changed to %s, but tokens still come from %s. "
            "To change that, or to confirm it, pass token_url= or set %s.",
            home,
            origin_of(declared),
            self._api.variable("token_url"),
        )
        return declared


class Tokens:
    """The access tokens that a client and its views share."""

    def __init__(
        self,
        effects: Effects,
        connections: Connections,
        url: str | None,
        api: DeclaredApi,
    ) -> None:
        self._effects = effects
        self._connections = connections
        self._endpoints = _Endpoints(url, api)
        self._grants = Grants()

    async def get(
        self,
        authorization: Authorization,
        client: OAuthClient,
        deadline: float,
        refused: str | None = None,
    ) -> str | Failure:
        url = self._endpoints.url_for(client.credential, authorization.base_url)
        grant = authorization.grant or self._grant_for(authorization, client, url)
        token = grant.usable_token(refused)
        result: str | Failure
        if token and not (grant.unsaved and authorization.on_refresh):
            result = token
        else:
            turn = self._in_turn(authorization, client, url, grant, deadline, refused)
            rotates = self._effects.is_async and client.refresh_token
            result = await (_shielded(turn) if rotates else turn)
        authorization.learn(grant.tokens)
        return result

    def _grant_for(
        self, authorization: Authorization, client: OAuthClient, url: str
    ) -> Grant:
        grant = Grant(client.refresh_token)
        if client.refresh_token:
            key = (url, client.id, client.secret, client.refresh_token)
            grant = _refreshed.setdefault(key, grant)
        else:
            grant = self._grants.setdefault((url, authorization.fingerprint), grant)
        authorization.continue_with(grant)
        return grant

    async def _in_turn(
        self,
        authorization: Authorization,
        client: OAuthClient,
        url: str,
        grant: Grant,
        deadline: float,
        refused: str | None,
    ) -> str | Failure:
        grant.queue.append(place := (object(), os.getpid(), deadline))
        try:
            while _first_in(grant) is not place:
                if token := grant.usable_token(refused):
                    return token
                if time.monotonic() >= deadline:
                    return oauth.timed_out()
                await self._effects.sleep(_POLL)
            result = grant.usable_token(refused) or await oauth.fetch(
                self._connections, url, client, grant, deadline
            )
            if grant.unsaved:
                key = (url, client.id, client.secret, grant.refresh_token)
                _refreshed.setdefault(key, grant)
                await self._call_on_refresh(authorization, grant)
            return result
        finally:
            grant.queue.remove(place)

    async def _call_on_refresh(
        self, authorization: Authorization, grant: Grant
    ) -> None:
        token = grant.refresh_token
        if authorization.on_refresh is None:
            log.warning(
                "The API replaced the refresh token, and the new one will be lost when "
                "this process ends. Pass on_refresh= to store it."
            )
            return
        try:
            await self._effects.invoke(authorization.on_refresh, token)
        except Exception as error:  # noqa: BLE001 (the host's code may raise anything)
            # The error's text is left out, since it may hold the token.
            log.error(
                "on_refresh raised %s, so the new refresh token is not stored. "
                "The next call offers it again.",
                type(error).__name__,
            )
        else:
            grant.unsaved = grant.refresh_token != token


def _first_in(grant: Grant) -> object:
    now, process = time.monotonic(), os.getpid()
    waiting = (p for p in list(grant.queue) if p[1] == process and p[2] > now)
    return next(waiting, None)


async def _shielded(work: Coroutine[Any, Any, str | Failure]) -> str | Failure:
    """Finishes a refresh even if cancelled, since its reply has the only new token."""
    import asyncio

    _under_way.add(task := asyncio.ensure_future(work))
    task.add_done_callback(_under_way.discard)
    return await asyncio.shield(task)
