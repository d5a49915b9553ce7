"""The one HTTP step of a tool, a lookup or a confirmation: sign, send once, judge."""

import contextlib
import time
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias
from urllib.parse import unquote_plus

from ..contract import Contracts, ToolContract, media
from ..contract.members import all_members
from ..effects import Effects
from ..results import ConfigurationError, Failure, failure
from ..text import shorten
from . import redirects
from .auth.credentials import Authorization, Credentials, header_for
from .auth.oauth import Tokens
from .redaction import Redactor, guard_logs, log_redactor
from .reply.errors import no_reply, read_failure
from .reply.receiving import Reply
from .request import styles
from .request.building import Request
from .request.sendable import overlaps
from .transport.connections import HttpClient, Message, connections_for
from .transport.senders import ClientCert

Delivery: TypeAlias = Literal["not_sent", "refused", "succeeded", "unknown"]
Progress: TypeAlias = Any  # a dict, or a TypedDict, with a "delivery"

_TELL_THE_USER = "The host's credential is not working. Tell the user."


@dataclass(slots=True)
class Exchange:
    """What became of one request. A 2xx is still raw: `successes` reads it."""

    delivery: Delivery  # not_sent and refused mean that it certainly had no effect
    answer: Reply | Failure  # a failure's `retryable` and `effect` are a read's
    status: int | None = None
    retry_after: float | None = None


class Api:
    """The connections and tokens that a client shares with all its views."""

    def __init__(
        self,
        effects: Effects,
        http_client: HttpClient | None,
        *,
        token_url: str | None = None,
        client_cert: ClientCert | None = None,
        contracts: Contracts | None = None,
    ) -> None:
        self._effects = effects
        self._connections = connections_for(http_client, is_async=effects.is_async)
        self._tokens = Tokens(effects, self._connections)
        guard_logs()

    async def authorize(
        self, credentials: Credentials, base_url: str, timeout: float
    ) -> Authorization | Failure:
        try:
            authorization = await credentials.authorization(self._effects, base_url)
        except ConfigurationError as error:
            return failure("unauthorized", str(error), _TELL_THE_USER)
        except Exception as error:  # noqa: BLE001 (the host's code may raise anything)
            # Not its text, which may hold a secret that nothing here could recognise.
            message = f"The host's auth callable raised {type(error).__name__}."
            return failure("unauthorized", message, _TELL_THE_USER)
        if client := authorization.client:
            await self.warm_up()
            deadline = time.monotonic() + timeout
            token = await self._tokens.get(authorization, client, deadline)
            if not isinstance(token, str):
                return token
        return authorization

    async def exchange(
        self,
        tool: ToolContract,
        request: Request,
        authorization: Authorization,
        deadline: float,
        progress: Progress | None = None,
    ) -> Exchange:
        """Nothing leaves after `deadline`, which is on the monotonic clock."""
        if progress is not None:
            progress["delivery"] = "unknown"
        if clash := _credential_clash(request, authorization):
            return Exchange("not_sent", clash)
        headers = {name.lower(): (name, value) for name, value in request.headers}
        message = Message(request.method, request.url, headers, request.content)
        token = None
        if client := authorization.client:  # the wait for approval may have been long
            current = await self._tokens.get(authorization, client, deadline)
            if not isinstance(current, str):
                return Exchange("not_sent", current)
            token = current
        replies = await self._send(tool, message, authorization, token, deadline)
        if client and replies[0].status == 401:
            new = await self._tokens.get(authorization, client, deadline, token)
            if isinstance(new, str):
                replies = await self._send(tool, message, authorization, new, deadline)
        return _outcome(tool, authorization, replies)

    async def close(self) -> None:
        """A client that the host brought stays open. A later call connects anew."""
        await self._connections.close()

    async def warm_up(self) -> None:
        """Making the first client is not the API's time. Sending says if it fails."""
        with contextlib.suppress(Exception):
            await self._connections.open()

    async def _send(
        self,
        tool: ToolContract,
        message: Message,
        authorization: Authorization,
        token: str | None,
        deadline: float,
    ) -> list[Reply]:
        """The reply to `message`, then those to the redirects that were followed."""
        replies: list[Reply] = []
        is_write = tool["level"] == "write"
        previous = log_redactor.set(_for_logs(tool, message, authorization))
        try:
            while True:
                replies.append(reply := Reply(tool["output"]["max_items"]))
                signed = _signed(message, authorization, token)
                await self._connections.exchange(signed, reply, deadline)
                onward = redirects.follow(
                    message, reply, authorization, is_write=is_write
                )
                if onward is None or len(replies) > redirects.MAX_REDIRECTS:
                    return replies
                message = onward
        finally:
            log_redactor.reset(previous)


def _for_logs(
    tool: ToolContract, message: Message, authorization: Authorization
) -> Redactor:
    """A host's own client logs each URL, which may hold a sensitive value."""
    in_url = (
        each
        for each in tool["request"]["inputs"]
        if each["location"] in ("path", "query", "querystring")
    )
    if not any(member.get("sensitive") for member in all_members(in_url)):
        return authorization.redactor
    return Redactor([*authorization.redactor.secrets, message.url])


def _signed(
    message: Message, authorization: Authorization, token: str | None
) -> Message:
    if not message.for_api or not authorization.held:
        return message
    url, added = message.url, list(authorization.headers)
    if token and authorization.client:
        added.append(header_for(authorization.client[0], token))
    if authorization.cookies:
        cookies = ["=".join(pair) for pair in authorization.cookies]
        cookies += message.headers.get("cookie", ())[1:]
        added.append(("Cookie", "; ".join(cookies)))
    for name, secret in authorization.query:
        url += (
            f"{'&' if '?' in url else '?'}{styles.escape(name)}={styles.escape(secret)}"
        )
    headers = message.headers | {name.lower(): (name, value) for name, value in added}
    return Message(message.method, url, headers, message.content)


def _credential_clash(request: Request, authorization: Authorization) -> Failure | None:
    """A free-form argument must not supply a credential of its own."""
    if not authorization.query and not authorization.cookies:
        return None
    cookies = dict(request.headers).get("Cookie", "").split(";")
    query = request.url.partition("?")[2].split("&")
    for credentials, pairs in (
        (authorization.query, query),
        (authorization.cookies, cookies),
    ):
        for name, _ in credentials:
            if any(overlaps(unquote_plus(p.partition("=")[0]), name) for p in pairs):
                message = f"The key {name} is the API's credential; leave it out."
                result = failure("invalid_arguments", message, "Nothing was sent.")
                result["error"]["fields"] = [{"field": name, "message": message}]
                return result
    return None


def _outcome(
    tool: ToolContract, authorization: Authorization, replies: list[Reply]
) -> Exchange:
    reply, redactor = replies[-1], authorization.redactor
    if tool["level"] == "write" and len(replies) > 1:
        # A 303 leads to the outcome of a write, but also to a sign-in or error page.
        is_page = media.essence(reply.media_type) == "text/html"
        reply = reply if reply.is_success and not is_page else replies[0]
    status = reply.status
    if status is None:
        left = replies[0].may_have_left
        return Exchange("unknown" if left else "not_sent", no_reply(reply, redactor))
    if reply.is_success:
        return Exchange("succeeded", reply, status)
    if location := status < 400 and reply.headers.get("location"):
        address = shorten(redactor.redact(location).partition("?")[0], 200)
        message = f"The API redirected the call to {address}, which was not followed."
        hint = "The API's address may have changed. Tell the user."
        moved = failure("upstream_error", message, hint)
        moved["error"]["status"] = status
        # Even a 307 can come after the work is done, so it proves nothing.
        return Exchange("unknown", moved, status)
    failed = read_failure(tool["errors"], status, reply, redactor)
    delivery: Delivery = "refused" if 400 <= status < 500 else "unknown"
    return Exchange(delivery, failed, status, failed["error"].get("retry_after"))
