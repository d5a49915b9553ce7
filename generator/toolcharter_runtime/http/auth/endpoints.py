"""Chooses the token endpoint that gets a client's secret."""

import logging
from urllib.parse import urljoin

from ...contract import Credential
from ...contract.token_urls import following, origin_of
from ..settings import DeclaredApi

log = logging.getLogger("toolcharter")


class TokenEndpoints:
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
