"""OAuth2 access tokens: fetched by one caller at a time, and renewed in time."""

import logging
import os
import time
from collections.abc import Coroutine
from typing import TYPE_CHECKING, Any

from ...effects import Effects
from ...results import Failure
from ..transport.connections import Connections
from . import oauth
from .credentials import Authorization, OAuthClient
from .endpoints import TokenEndpoints
from .grants import Grant, Grants

if TYPE_CHECKING:
    import asyncio

log = logging.getLogger("toolcharter")

_POLL = 0.01
# These grants are shared by the whole process. Otherwise two clients made from one
# secret would reuse a spent refresh token, and the server might revoke the grant.
_refreshed = Grants()
_under_way: "set[asyncio.Task[Any]]" = set()  # The loop holds a task only weakly.


class Tokens:
    """The access tokens that a client and its views share."""

    def __init__(
        self, effects: Effects, connections: Connections, endpoints: TokenEndpoints
    ) -> None:
        self._effects = effects
        self._connections = connections
        self._endpoints = endpoints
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
            result = await (_to_the_end(turn) if rotates else turn)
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
                await self._hand_back(authorization, grant)
            return result
        finally:
            grant.queue.remove(place)

    async def _hand_back(self, authorization: Authorization, grant: Grant) -> None:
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


async def _to_the_end(work: Coroutine[Any, Any, str | Failure]) -> str | Failure:
    """Finishes a refresh even if cancelled, since its reply has the only new token."""
    import asyncio

    _under_way.add(task := asyncio.ensure_future(work))
    task.add_done_callback(_under_way.discard)
    return await asyncio.shield(task)
