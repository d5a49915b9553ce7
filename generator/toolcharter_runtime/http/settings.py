"""The host's settings for the HTTP step, from its arguments or its environment."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import httpx2

from ..contract import ApiContract, Contracts, api_name, apis_of, variable_name
from ..results import ConfigurationError
from .transport.hosts_client import HttpClient
from .transport.tls import ClientCert, LoadedCert, load_cert


class DeclaredApi(NamedTuple):
    """One API of a package, and the environment variables that belong to it."""

    contracts: Contracts
    name: str

    @property
    def contract(self) -> ApiContract:
        return apis_of(self.contracts)[self.name]

    @property
    def servers(self) -> list[str]:
        """Returns the addresses that the overlay and the spec give it."""
        tools = (t for t in self.contracts["tools"] if api_name(t) == self.name)
        own = [tool["request"].get("base_url") for tool in tools]
        return [url for url in (self.contract.get("base_url"), *own) if url]

    def variable(self, setting: str) -> str:
        return variable_name(self.contracts["package"], self.name, setting)

    def from_environment(self, setting: str) -> str | None:
        """Returns a setting's variable. With one API, it need not name the API."""
        if found := os.environ.get(self.variable(setting)):
            return found
        package = self.contracts["package"]
        found = from_environment(package, setting)
        if found and len(apis_of(self.contracts)) > 1:
            # To ignore it would send to production what was meant for a sandbox.
            raise ConfigurationError(
                f"{variable_name(package, '', setting)} does not say which API it is "
                f"for. Unset it, or set {self.variable(setting)}."
            )
        return found


@contextmanager
def naming(api: str) -> Iterator[None]:
    """Makes a ConfigurationError say which API it is about."""
    try:
        yield
    except ConfigurationError as error:
        if not api:
            raise
        raise ConfigurationError(f"In apis[{api!r}]: {error}") from None


def from_environment(package: str, setting: str) -> str | None:
    return os.environ.get(f"{package}_{setting}".upper()) or None


def web_address(name: str, given: object) -> str:
    """Returns a valid URL, or raises without quoting it, as it may hold a secret."""
    try:
        url = httpx2.URL(given.strip()) if isinstance(given, str) else None
    except (httpx2.InvalidURL, UnicodeError):
        url = None
    if url is None or url.scheme not in ("http", "https") or not url.raw_host:
        raise ConfigurationError(
            f"{name} must be a URL that starts with https:// or http:// and a host."
        )
    return str(url)


def token_url(given: str | None, api: DeclaredApi) -> str | None:
    if not any(each["type"] == "oauth2" for each in api.contract["auth"]):
        if given is None:
            return None
        raise ConfigurationError(
            "token_url is of no use, since this package has no oauth2 credential. "
            "Add one to the overlay's `auth:` and regenerate."
        )
    if given is None:
        given = api.from_environment("token_url")
    if given is None or (isinstance(given, str) and given.startswith("/")):
        return given
    return web_address("token_url", given)


def client_cert(
    given: ClientCert | None, hosts: HttpClient | None, api: DeclaredApi
) -> LoadedCert | None:
    if hosts is not None:
        if given is None:
            return None
        raise ConfigurationError(
            "client_cert cannot be added to your http_client. Leave one of them out, "
            "or give that client an ssl.SSLContext with the certificate."
        )
    if given is None:
        certificate, key, password = (
            api.from_environment(f"client_{part}")
            for part in ("cert", "key", "key_password")
        )
        if certificate:
            given = (certificate, key or certificate, password or "")
    return None if given is None else load_cert(given)
