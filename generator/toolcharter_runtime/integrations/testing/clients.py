"""Builds a package's own client over the fake API."""

from collections.abc import Mapping
from typing import Any, TypeVar

import httpx2

from ...call.charter import Charter
from ...client import AsyncClient, SyncClient
from ...contract import JsonObject
from ...ledger.backends.sqlite import MemoryDatabase
from ...results import ConfigurationError
from .api import FakeApi, Fault
from .samples import SampleApi, load

ClientT = TypeVar("ClientT", bound=SyncClient | AsyncClient)

BASE_URL = "https://api.invalid"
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
    _refuse_sockets(settings)
    sample = sample or load(client._charter)
    if "only" in settings and not isinstance(settings["only"], str):
        settings["only"] = list(settings["only"])  # it is read twice
    context = _needed(client._charter, sample, settings.get("only"))
    context |= settings.get("context", {})
    api = FakeApi(sample, settings.setdefault("base_url", BASE_URL), context)
    for operation, script in (replies or {}).items():
        api.reply(operation, script)
    for operation, fault in (faults or {}).items():
        api.fail(operation, fault)
    credentials = client._charter.contracts.get("auth", [])
    if not settings.get("per_user"):
        settings["context"] = context
        if credentials:
            secrets = {
                each["env"]: ("user", _SECRET) if each["type"] == "basic" else _SECRET
                for each in credentials
            }
            settings.setdefault("auth", secrets)
    if any(each["type"] == "oauth2" for each in credentials):
        settings.setdefault("token_url", f"{BASE_URL}/token")
    if settings.get("ledger", ":memory:") == ":memory:":
        settings["ledger"] = MemoryDatabase()
    http = httpx2.Client if issubclass(client, SyncClient) else httpx2.AsyncClient
    transport = httpx2.MockTransport(api.answer)
    settings["http_client"] = http(transport=transport, trust_env=False)
    # A subclass, so that views share the API and the client gains no public name.
    members = {"_uses_environment": False, "_fake_api": api}
    faked: type[ClientT] = type(client.__name__, (client,), members)
    return faked(**settings)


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
        if name in settings:
            raise ConfigurationError(f"The fake takes no {name}. {remedy}")
    if "://" in str(settings.get("ledger")):
        raise ConfigurationError(
            "The fake opens no connection, so its ledger is in memory or in a file."
        )
