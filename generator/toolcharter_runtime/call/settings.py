"""Checks of the host's settings. A mistake raises at once, with its remedy."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypedDict

from ..contract import OwnRead, ToolContract, api_name, apis_of
from ..http.api import Api
from ..http.auth.credentials import Auth, RefreshHook
from ..http.request.building import check_base_url
from ..http.settings import naming
from ..http.transport.hosts_client import HttpClient
from ..http.transport.tls import ClientCert
from ..results import ConfigurationError
from .charter import Charter


class ApiAuth(TypedDict, total=False):
    """What a view may give one API."""

    auth: Auth | None
    on_refresh: RefreshHook | None


class ApiSettings(ApiAuth, total=False):
    """What a client may give one API."""

    base_url: str | None
    timeout: float | None
    http_client: HttpClient | None
    token_url: str | None
    client_cert: ClientCert | None
    keep_alive: float | None


def by_api(
    charter: Charter, apis: object, unnamed: Mapping[str, Any], shape: type
) -> dict[str, dict[str, Any]]:
    """Returns each API's settings, which have the keys of `shape`.

    `unnamed` holds those passed outside `apis=`. They suit only a package with one API.
    """
    found: dict[str, dict[str, Any]] = {name: {} for name in apis_of(charter.contracts)}
    first, names = next(iter(found)), ", ".join(found)
    if apis is not None and not isinstance(apis, Mapping):
        raise ConfigurationError("apis must map each API's name to its settings.")
    for name, given in (apis or {}).items():
        if not first:
            raise ConfigurationError(
                "This package's overlay has no `apis`. Pass base_url=, auth= and the "
                "other settings themselves."
            )
        if name not in found:
            raise ConfigurationError(
                f"No API is named {name!r}. The APIs are: {names}."
            )
        if not isinstance(given, Mapping) or given.keys() - shape.__annotations__:
            raise ConfigurationError(
                f"apis[{name!r}] must be a mapping with keys among: "
                f"{', '.join(shape.__annotations__)}."
            )
        found[name] |= given
    for key, value in unnamed.items():
        if len(found) > 1:
            raise ConfigurationError(
                f"{key}= does not say which API it is for ({names}). Pass "
                f"apis={{{first!r}: {{{key!r}: ...}}}}."
            )
        if found[first].get(key) is not None:
            raise ConfigurationError(f"{key} is given twice, once in apis[{first!r}].")
        found[first][key] = value
    return found


def base_urls(charter: Charter, apis: Mapping[str, Api]) -> dict[str, str]:
    """Returns each tool's address. Raises if it, or a read that it makes, has none.

    Each API learns the others' addresses, since two may share a host.
    """

    def address(api: str, caller: ToolContract | OwnRead) -> str:
        with naming(api):
            url = check_base_url(apis[api].address_for(caller))
        for other in apis.keys() - {api}:
            apis[other].others.add(url)
        return url

    urls = {}
    for name, tool in charter.tools.items():
        urls[name] = address(tool.api, tool.contract)
        for read in tool.needed_reads:
            if (api := api_name(read)) != tool.api:
                address(api, read)
    return urls


def label(name: str, value: object) -> str | None:
    """Returns a label or None. An empty one raises, since it would merge users."""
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


def hooks(name: str, values: Iterable[Any] | None) -> tuple[Callable[..., Any], ...]:
    if values is None:
        return ()
    if isinstance(values, Iterable) and all(map(callable, found := tuple(values))):
        return found
    raise ConfigurationError(f"{name} must be a list of functions, not {values!r}.")


def count(name: str, value: object) -> int | None:
    if value is None or (type(value) is int and value > 0):
        return value
    raise ConfigurationError(f"{name} must be a positive whole number: {value!r}.")
