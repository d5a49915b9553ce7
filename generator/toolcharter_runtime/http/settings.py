"""The host's settings for the HTTP step, from its arguments or its environment."""

import os

import httpx2

from ..contract import Contracts
from ..results import ConfigurationError
from .transport.hosts_client import HttpClient
from .transport.tls import ClientCert, Identity, identity_of


def from_environment(package: str, setting: str) -> str | None:
    return os.environ.get(f"{package}_{setting}".upper()) or None


def web_address(name: str, given: object) -> str:
    """The message leaves the address out, since it may hold a secret."""
    try:
        url = httpx2.URL(given.strip()) if isinstance(given, str) else None
    except (httpx2.InvalidURL, UnicodeError):
        url = None
    if url is None or url.scheme not in ("http", "https") or not url.raw_host:
        raise ConfigurationError(
            f"{name} must be a URL that starts with https:// or http:// and a host."
        )
    return str(url)


def token_url(given: str | None, contracts: Contracts | None) -> str | None:
    if contracts and not any(each["type"] == "oauth2" for each in contracts["auth"]):
        if given is None:
            return None
        raise ConfigurationError(
            "token_url is of no use, since this package has no oauth2 credential. "
            "Add one to the overlay's `auth:` and regenerate."
        )
    if given is None and contracts:
        given = from_environment(contracts["package"], "token_url")
    if given is None or (isinstance(given, str) and given.startswith("/")):
        return given
    return web_address("token_url", given)


def identity(
    given: ClientCert | None, hosts: HttpClient | None, contracts: Contracts | None
) -> Identity | None:
    if hosts is not None:
        if given is None:
            return None
        raise ConfigurationError(
            "client_cert cannot be added to your http_client. Leave one of them out, "
            "or give that client an ssl.SSLContext with the certificate."
        )
    if given is None and contracts:
        certificate, key, password = (
            from_environment(contracts["package"], f"client_{part}")
            for part in ("cert", "key", "key_password")
        )
        if certificate:
            given = (certificate, key or certificate, password or "")
    return None if given is None else identity_of(given)
