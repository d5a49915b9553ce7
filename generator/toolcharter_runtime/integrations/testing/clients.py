"""Builds a package's own client over the fake API."""

from collections.abc import Mapping
from functools import partial
from typing import Any, TypeVar

import httpx2

from ...call.charter import Charter
from ...call.settings import ApiSettings, by_api
from ...client import AsyncClient, SyncClient
from ...contract import Credential, JsonObject, apis_of
from ...ledger.backends.sqlite import MemoryDatabase
from ...results import ConfigurationError
from .api import FakeApi, Fault
from .samples import SampleApi, load

ClientT = TypeVar("ClientT", bound=SyncClient | AsyncClient)

BASE_URL = "https://api.invalid"  # Each API has this address, on its own transport.
_SECRET = "made-up-secret"  # for OAuth2, an access token


def fake_client(
    client: type[ClientT],
    replies: Mapping[str, object] | None = None,
    *,
    faults: Mapping[str, Fault] | None = None,
    sample: SampleApi | None = None,
    **given: Any,
) -> ClientT:
    """Takes the client's own settings, and makes up those that a call needs."""
    settings = {name: value for name, value in given.items() if value is not None}
    keys = ApiSettings.__annotations__.keys() - {"timeout"}
    unnamed = {key: settings.pop(key) for key in keys & settings.keys()}
    apis = by_api(client._charter, settings.pop("apis", None), unnamed, ApiSettings)
    for each in (settings, *apis.values()):
        _refuse_sockets(each)
    sample = sample or load(client._charter)
    if "only" in settings and not isinstance(settings["only"], str):
        settings["only"] = list(settings["only"])  # it is read twice
    context = _needed(client._charter, sample, settings.get("only"))
    context |= settings.get("context", {})
    for each in apis.values():
        each["base_url"] = each.get("base_url") or BASE_URL
    api = FakeApi(sample, {name: apis[name]["base_url"] for name in apis}, context)
    for operation, script in (replies or {}).items():
        api.reply(operation, script)
    for operation, fault in (faults or {}).items():
        api.fail(operation, fault)
    if not settings.get("per_user"):
        settings["context"] = context
    http = httpx2.Client if issubclass(client, SyncClient) else httpx2.AsyncClient
    for name, declared in apis_of(client._charter.contracts).items():
        own, credentials = apis[name], declared["auth"]
        if credentials and not settings.get("per_user") and own.get("auth") is None:
            own["auth"] = {each["env"]: _secret(each) for each in credentials}
        if any(each["type"] == "oauth2" for each in credentials):
            own.setdefault("token_url", f"{BASE_URL}/token")
        transport = httpx2.MockTransport(partial(api.answer, api=name))
        own["http_client"] = http(transport=transport, trust_env=False)
    settings |= apis.get("") or {"apis": apis}
    if settings.get("ledger", ":memory:") == ":memory:":
        settings["ledger"] = MemoryDatabase()
    # A subclass, so that views share the API and the client gains no public name.
    members = {"_uses_environment": False, "_fake_api": api}
    faked: type[ClientT] = type(client.__name__, (client,), members)
    return faked(**settings)


def _secret(credential: Credential) -> str | tuple[str, str]:
    return ("user", _SECRET) if credential["type"] == "basic" else _SECRET


def api_of(tools: SyncClient | AsyncClient) -> FakeApi:
    """The API behind fake tools or a view of them: its record, replies and faults."""
    api = getattr(tools, "_fake_api", None)
    if not isinstance(api, FakeApi):
        raise ConfigurationError("These tools are real. Make them with fake().")
    return api


def _needed(charter: Charter, sample: SampleApi, only: list[str] | None) -> JsonObject:
    """No more than that, since a rule may turn on whether a value is there."""
    tools = charter.tools
    chosen = [tool for name, tool in tools.items() if only is None or name in only]
    names = {name for tool in chosen for name in tool.needed_context}
    return {name: value for name, value in sample["context"].items() if name in names}


def _refuse_sockets(settings: Mapping[str, Any]) -> None:
    for name, remedy in (
        ("http_client", "Script the API with replies=."),
        ("client_cert", "It needs no credential."),
        ("webhook", "Collect the events with on_event=."),
    ):
        if settings.get(name) is not None:
            raise ConfigurationError(f"The fake takes no {name}. {remedy}")
    if "://" in str(settings.get("ledger")):
        raise ConfigurationError(
            "The fake opens no connection, so its ledger is in memory or in a file."
        )
