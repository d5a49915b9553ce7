"""Sends through the host's client, whose hooks, auth and transport may do anything."""

import copy
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import httpx2

from ...phrases import say
from ...results import ConfigurationError
from .messages import OWN_HEADERS, Message
from .watch import Watch

HttpClient: TypeAlias = httpx2.Client | httpx2.AsyncClient
ClientT = TypeVar("ClientT", httpx2.Client, httpx2.AsyncClient)


def send(client: httpx2.Client, message: Message, watch: Watch) -> httpx2.Response:
    request, options = _prepare(client, message, watch, watch.trace)
    client = _watched(client, watch, watch.hand_over, watch.answered)
    return client.send(request, **options)


async def send_async(
    client: httpx2.AsyncClient, message: Message, watch: Watch
) -> httpx2.Response:
    async def hand_over(request: httpx2.Request) -> None:
        watch.hand_over(request)

    async def answered(response: httpx2.Response) -> None:
        watch.answered(response)

    request, options = _prepare(client, message, watch, watch.atrace)
    return await _watched(client, watch, hand_over, answered).send(request, **options)


def _prepare(
    client: HttpClient, message: Message, watch: Watch, trace: Callable[..., Any]
) -> tuple[httpx2.Request, dict[str, Any]]:
    if client.is_closed:
        raise ConfigurationError(say("transport.client_closed"))
    url, defaults = message.url, OWN_HEADERS
    options: dict[str, Any] = {"stream": True, "follow_redirects": False}
    if message.for_api:
        defaults = {name: (name, value) for name, value in client.headers.items()}
        if client.params:
            url += ("&" if "?" in url else "?") + str(client.params)
    if not message.for_api or "authorization" in message.headers:
        options["auth"] = None
    left, parsed = watch.time_left(), httpx2.URL(url)
    # Connecting gives up first, since its own error shows that nothing was sent.
    timeouts = {"pool": left * 0.9, "connect": left * 0.9, "write": left, "read": left}
    # The client's `build_request` would add one user's cookies to another's call.
    request = httpx2.Request(
        message.method,
        parsed,
        headers=message.all_headers(parsed.netloc.decode("ascii"), defaults),
        stream=httpx2.ByteStream(message.content or b""),
        extensions={"timeout": timeouts, "trace": trace},
    )
    request.read()  # The host's hooks and auth may look at the content.
    return request, options


def _watched(
    client: ClientT,
    watch: Watch,
    hand_over: Callable[..., Any],
    answered: Callable[..., Any],
) -> ClientT:
    """Returns the client, with `watch` between its hooks and its transport."""
    hooks: dict[str, list[Callable[..., Any]]] = client.event_hooks
    if client.auth or hooks["request"] or hooks["response"]:
        is_plain = type(client) in (httpx2.Client, httpx2.AsyncClient)
        if is_plain and "send" not in vars(client):
            twin = copy.copy(client)  # The copy shares the connections.
            twin.event_hooks = {
                "request": [*hooks["request"], hand_over],
                "response": [answered, *hooks["response"]],
            }
            return twin
        # A copy would lose what a subclass stores, so a hook's error and the
        # transport's cannot be told apart.
        watch.trusts_errors = False
    watch.hand_over()
    return client
