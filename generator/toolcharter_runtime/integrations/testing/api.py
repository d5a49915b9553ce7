"""The API in memory: it records each request, and answers as it is told."""

import contextlib
import json
import threading
from collections.abc import Iterator, Mapping
from itertools import chain, repeat
from typing import Any, Literal, TypeAlias

import httpx2

from ...contract import JsonObject, media
from ...results import ConfigurationError
from ...text import nearest
from .routes import Routes
from .samples import SampleApi, SampleOperation, body_for
from .scripts import Reply, Request, ScriptError, Turns

Fault: TypeAlias = (
    Literal["timeout", "disconnect", "unreachable", "rate_limit"] | int | Reply
)

_AFTER_THE_EFFECT = {"timeout": httpx2.ReadTimeout, "disconnect": httpx2.ReadError}
_NAMED_FAULTS = (*_AFTER_THE_EFFECT, "unreachable", "rate_limit")
_RATE_LIMIT = Reply(status=429, headers={"Retry-After": 60})
_TOKEN = {"access_token": "made-up-token", "token_type": "Bearer", "expires_in": 3600}


class FakeApi:
    """An operation goes by its id, by "METHOD /path", or by the name of its tool.

    If two APIs have that id or route, put the API's name first: "billing:GetCharge".
    """

    def __init__(
        self, sample: SampleApi, base_urls: Mapping[str, str], context: JsonObject
    ) -> None:
        self.requests: list[Request] = []
        operations = sample["operations"]
        self._names = {a: each["name"] for each in operations for a in each["aliases"]}
        self._names |= {each["name"]: each["name"] for each in operations}
        self._routes = {
            api: Routes([o for o in operations if o.get("api", "") == api], url)
            for api, url in base_urls.items()
        }
        self._context = context
        self._scripts: dict[str, Iterator[object]] = {}
        self._faults: dict[str, Iterator[Fault]] = {}
        self._lock = threading.Lock()

    def reply(self, operation: str, script: object) -> None:
        """From now on answer with a body, a Reply, a function, or `in_turn` of those.

        A function takes the Request, and returns a body or a Reply.
        """
        turns = script.replies if isinstance(script, Turns) else (script,)
        for turn in turns:
            _check_body(operation, turn.body if isinstance(turn, Reply) else turn)
        self._scripts[self._name(operation)] = chain(turns, repeat(turns[-1]))

    def fail(self, operation: str, fault: Fault, *, times: int | None = 1) -> None:
        """Spoil the next requests, or with `times=None` all until `recover`.

        With "timeout" and "disconnect" the API acts, and its reply is lost. With
        "unreachable" nothing arrives. With "rate_limit", a status or a Reply, the
        API answers so without acting.
        """
        if isinstance(fault, int):
            fault = Reply(status=fault)
        if not isinstance(fault, Reply) and fault not in _NAMED_FAULTS:
            raise ConfigurationError(
                f"{fault!r} is not a fault. Use a status, a Reply or one of: "
                f"{', '.join(_NAMED_FAULTS)}."
            )
        name = self._name(operation)
        faults = repeat(fault) if times is None else repeat(fault, times)
        self._faults[name] = chain(self._faults.get(name, ()), faults)

    def recover(self) -> None:
        """Drop the faults that are still to come."""
        self._faults.clear()

    def requests_to(self, operation: str) -> list[Request]:
        name = self._name(operation)
        return [request for request in self.requests if request.operation == name]

    def answer(self, sent: httpx2.Request, api: str = "") -> httpx2.Response:
        """The handler of the client's transport to one API."""
        if (routed := self._routes[api].read(sent)) is None:
            if b"grant_type=" in sent.content:
                return httpx2.Response(200, json=_TOKEN)
            return httpx2.Response(404, json={"message": "No such operation."})
        operation, request = routed
        with self._lock:
            fault = next(self._faults.get(request.operation, iter(())), None)
            if fault == "unreachable":
                raise httpx2.ConnectError("The fake API is unreachable.", request=sent)
            self.requests.append(request)
            script: object = _RATE_LIMIT if fault == "rate_limit" else fault
            if not isinstance(script, Reply):
                script = next(self._scripts.get(request.operation, iter(())), Reply())
        try:
            reply = script(request) if callable(script) else script
            reply = reply if isinstance(reply, Reply) else Reply(reply)
            response = self._response(operation, request, reply)
        except Exception as error:
            message = f"The reply to {request.operation} failed: {error!r}"
            raise ScriptError(message) from error
        if isinstance(fault, str) and fault in _AFTER_THE_EFFECT:
            raise _AFTER_THE_EFFECT[fault]("The reply was lost.", request=sent)
        return response

    def _name(self, operation: str) -> str:
        if operation in self._names:
            return self._names[operation]
        if shared := [repr(n) for n in self._names if n.endswith(f":{operation}")]:
            raise ConfigurationError(
                f"Several APIs have that operation. Use {' or '.join(shared)}."
            )
        close = nearest(str(operation), self._names)
        known = ", ".join(dict.fromkeys(self._names.values()))
        remedy = f"Did you mean {close!r}?" if close else f"Use one of: {known}."
        raise ConfigurationError(f"No tool uses the operation {operation!r}. {remedy}")

    def _response(
        self, operation: SampleOperation, request: Request, reply: Reply
    ) -> httpx2.Response:
        status, body = reply.status or operation["status"], reply.body
        media_type = operation.get("media_type", media.BYTES)
        if status >= 300:
            media_type = "text/plain"
            if body is ...:
                body = {"message": httpx2.codes.get_reason_phrase(status)}
        elif body is ... and "body" in operation:
            body = body_for(operation, self._values(request))
        elif body is not ... and body is not None and status == 204:
            status = reply.status or 200
        headers, content = httpx2.Headers(), b""
        if body is not ... and status != 204 and request.method != "HEAD":
            headers["content-type"], content = _encoded(body, media_type)
        headers.update({name: str(value) for name, value in reply.headers.items()})
        return httpx2.Response(status, headers=headers, content=content)

    def _values(self, request: Request) -> Mapping[str, Any]:
        body = None
        with contextlib.suppress(ValueError):
            body = request.json
        sent = request.query | request.form | (body if isinstance(body, dict) else {})
        return self._context | sent | request.path_values


def _check_body(operation: str, body: object) -> None:
    try:
        if body is not ... and not callable(body) and not isinstance(body, bytes):
            json.dumps(body)
    except (TypeError, ValueError) as error:
        raise ConfigurationError(
            f"The reply to {operation} is not JSON ({error}). For one reply after "
            "another, use in_turn(first, second)."
        ) from None


def _encoded(body: object, media_type: str) -> tuple[str, bytes]:
    """In the operation's own media type where the value allows, and else as JSON."""
    if isinstance(body, bytes):
        return media_type, body
    if isinstance(body, str) and not media.is_json(media_type):
        return media_type, body.encode()
    if isinstance(body, list) and media.is_json_lines(media_type):
        return media_type, "".join(f"{json.dumps(item)}\n" for item in body).encode()
    if isinstance(body, list) and media.essence(media_type) == media.EVENTS:
        return media_type, "".join(map(_event, body)).encode()
    label = media_type if media.is_json(media_type) else "application/json"
    return label, json.dumps(body).encode()


def _event(event: JsonObject) -> str:
    lines = [f"{name}: {event[name]}\n" for name in ("event", "id") if name in event]
    return f"{''.join(lines)}data: {json.dumps(event['data'])}\n\n"
