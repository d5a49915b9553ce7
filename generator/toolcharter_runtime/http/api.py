"""The one HTTP step of a tool, a lookup or a confirmation: sign, send once, judge."""

import contextlib
import time
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal, TypeAlias
from urllib.parse import unquote_plus

from ..contract import OwnRead, ToolContract, declared_error, media, methods
from ..contract.members import all_members
from ..effects import Effects
from ..phrases import say
from ..results import ConfigurationError, Failure, failure
from ..text import shorten
from . import settings
from .auth.credentials import Authorization, Credentials, header_for
from .redaction import Redactor, guard_logs, log_redactor
from .reply.errors import fields_of, no_reply, read_failure
from .reply.receiving import RawReply
from .request import styles
from .request.building import Request, check_base_url
from .request.sendable import overlaps
from .transport.connections import connections_for
from .transport.hosts_client import HttpClient
from .transport.messages import Message
from .transport.tls import ClientCert
from .transport.watch import Progress

if TYPE_CHECKING:
    from .auth.tokens import Tokens

Delivery: TypeAlias = Literal["not_sent", "refused", "succeeded", "unknown"]

# A gateway sends these when it gives up waiting, and the API may still be at work.
_GAVE_UP = (408, 499)


@dataclass(slots=True)
class Exchange:
    """The outcome of one request. A 2xx is left raw, for `successes` to read."""

    delivery: Delivery  # not_sent and refused mean that it certainly had no effect.
    answer: RawReply | Failure  # A failure's `retryable` and `effect` assume a read.
    status: int | None = None
    retry_after: float | None = None
    refusal: RawReply | None = None  # The failure was read from this reply.
    met_idle_close: bool = False


class Api:
    """One API's address, connections and tokens, which a client's views share."""

    def __init__(
        self,
        effects: Effects,
        declared: settings.DeclaredApi,
        *,
        base_url: str | None = None,
        timeout: float | None = None,
        http_client: HttpClient | None = None,
        token_url: str | None = None,
        client_cert: ClientCert | None = None,
        keep_alive: float | None = None,
    ) -> None:
        self._effects = effects
        self._declared = declared
        if base_url is None:
            base_url = declared.from_environment("base_url")
        self._base_url = None if base_url is None else check_base_url(base_url)
        self.timeout = timeout
        self.others: set[str] = set()  # These are the addresses of the other APIs.
        cert = settings.client_cert(client_cert, http_client, declared)
        tls = cert.context if cert else None
        self._certificate = cert.fingerprint if cert else None
        is_async = effects.is_async
        self._connections = connections_for(
            http_client, tls, keep_alive, is_async=is_async
        )
        # Where a redirect leads off the API, the certificate must not follow.
        self._elsewhere = (
            connections_for(None, None, is_async=is_async) if tls else self._connections
        )
        self._token_url = settings.token_url(token_url, declared)
        self._has_hosts_client = http_client is not None
        guard_logs()

    def check_connections(self) -> None:
        """Raises if the environment's proxy or trusted certificates are unusable."""
        if not self._has_hosts_client:
            from .transport.pool import open_sync  # httpcore2 is slow to load.

            open_sync(None).close()  # A pool connects only when it is used.

    def address_for(
        self, caller: ToolContract | OwnRead, fallback: str | None = None
    ) -> str:
        """Returns the base URL. The host's comes first, so no call leaves a sandbox."""
        url = (
            self._base_url
            or caller["request"].get("base_url")
            or self._declared.contract.get("base_url")
            or fallback
        )
        if not url:
            raise ConfigurationError(
                "The spec names no server. Pass base_url=, or set "
                f"{self._declared.variable('base_url')}."
            )
        return url

    @cached_property
    def _tokens(self) -> "Tokens":
        from .auth.tokens import Tokens  # Only OAuth2 needs it.

        new = Tokens(self._effects, self._connections, self._token_url, self._declared)
        # Of two threads that get here at once, both must use the same one.
        tokens: Tokens = vars(self).setdefault("_tokens", new)
        return tokens

    async def authorize(
        self, credentials: Credentials, base_url: str, timeout: float
    ) -> Authorization | Failure:
        try:
            authorization = await credentials.authorization(
                self._effects, base_url, self._certificate
            )
        except ConfigurationError as error:
            return failure("unauthorized", str(error), say("credential.hint"))
        except Exception as error:  # noqa: BLE001 (the host's code may raise anything)
            # The error's text is left out, since it may hold an unknown secret.
            message = say("credential.raised", error=type(error).__name__)
            return failure("unauthorized", message, say("credential.hint"))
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
        *,
        may_resend: bool = False,
    ) -> Exchange:
        """Sends the request, and returns its outcome.

        Nothing leaves after `deadline`, which is on the monotonic clock.
        `progress["delivery"]` stays up to date, in case the call is cancelled. A write
        takes an idle connection only if its caller `may_resend` it.
        """
        progress = {} if progress is None else progress
        progress["delivery"] = "not_sent"
        if clash := _credential_clash(request, authorization):
            return Exchange("not_sent", clash)
        headers = {name.lower(): (name, value) for name, value in request.headers}
        once = _may_change_things(tool)
        message = Message(
            request.method,
            request.url,
            headers,
            request.content,
            once=once,
            may_resend=may_resend,
        )
        token = None
        # The token may have expired during the wait for approval.
        if client := authorization.client:
            current = await self._tokens.get(authorization, client, deadline)
            if not isinstance(current, str):
                return Exchange("not_sent", current)
            token = current
        replies = await self._send(
            tool, message, authorization, token, deadline, progress
        )
        sent = _outcome(tool, authorization, replies)
        progress["delivery"] = sent.delivery
        if client and replies[0].status == 401:
            new = await self._tokens.get(authorization, client, deadline, token)
            if isinstance(new, str) and (sent.delivery == "refused" or not once):
                replies = await self._send(
                    tool, message, authorization, new, deadline, progress
                )
                sent = _outcome(tool, authorization, replies)
                progress["delivery"] = sent.delivery
        return sent

    async def close(self) -> None:
        """Closes our connections, but not a host's client. A later call reconnects."""
        await self._connections.close()
        await self._elsewhere.close()

    async def warm_up(self) -> None:
        """Opens the client before the deadline starts. Sending reports any failure."""
        with contextlib.suppress(Exception):
            await self._connections.open()

    async def _send(
        self,
        tool: ToolContract,
        message: Message,
        authorization: Authorization,
        token: str | None,
        deadline: float,
        progress: Progress | None,
    ) -> list[RawReply]:
        """Returns the reply to `message`, then those to any redirects it followed."""
        replies: list[RawReply] = []
        is_write = tool["level"] == "write"
        previous = log_redactor.set(_for_logs(tool, message, authorization))
        try:
            while True:
                replies.append(reply := RawReply(tool))
                signed = _signed(message, authorization, token)
                connections = self._connections if message.for_api else self._elsewhere
                await connections.exchange(signed, reply, deadline, progress)
                if "location" not in reply.headers:
                    return replies
                from . import redirects

                onward = redirects.follow(
                    message, reply, authorization, self.others, is_write=is_write
                )
                if onward is None or len(replies) > redirects.MAX_REDIRECTS:
                    return replies
                message, progress = onward, None  # The first request has left.
        finally:
            log_redactor.reset(previous)


def _may_change_things(tool: ToolContract) -> bool:
    """Returns whether a call may change state.

    A prepare may leave a draft or a hold.
    """
    if tool["level"] == "prepare":
        return tool["request"]["method"] not in methods.SAFE
    return tool["level"] == "write"


def _for_logs(
    tool: ToolContract, message: Message, authorization: Authorization
) -> Redactor:
    """Returns the redactor for logs, which also hides a URL with a sensitive value."""
    for each in tool["request"]["inputs"]:
        if each["location"] in ("path", "query", "querystring") and (
            each.get("sensitive")
            or (
                "members" in each
                and any(m.get("sensitive") for m in all_members([each]))
            )
        ):
            return Redactor([*authorization.redactor.secrets, message.url])
    return authorization.redactor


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
    return Message(
        message.method,
        url,
        headers,
        message.content,
        once=message.once,
        may_resend=message.may_resend,
    )


def _credential_clash(request: Request, authorization: Authorization) -> Failure | None:
    """Returns a failure if an argument supplies a credential of any API."""
    # A lookup's reply may echo its credential, and a computed input pass that on.
    head = " ".join([request.url, *(value for _, value in request.headers)])
    if authorization.redactor.finds_others_in(head, request.content or b""):
        message = say("credential.of_another_api")
        return failure("invalid_arguments", message, say("credential.as_argument.hint"))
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
                message = say("credential.as_argument", name=name)
                result = failure(
                    "invalid_arguments", message, say("credential.as_argument.hint")
                )
                result["error"]["fields"] = [{"field": name, "message": message}]
                return result
    return None


def _outcome(
    tool: ToolContract, authorization: Authorization, replies: list[RawReply]
) -> Exchange:
    reply, redactor = replies[-1], authorization.redactor
    if tool["level"] == "write" and len(replies) > 1:
        # A 303 leads to the outcome of a write, but also to a sign-in or error page.
        is_page = media.essence(reply.media_type) == "text/html"
        reply = reply if reply.is_success and not is_page else replies[0]
    status = reply.status
    if status is None:
        first, failed = replies[0], no_reply(reply, redactor)
        delivery: Delivery = "unknown" if first.may_have_left else "not_sent"
        return Exchange(delivery, failed, met_idle_close=first.met_idle_close)
    if reply.is_success:
        return Exchange("succeeded", reply, status)
    if location := status < 400 and status != 304 and reply.headers.get("location"):
        address = shorten(redactor.redact(location).partition("?")[0], 200)
        message = say("transport.redirected", address=address)
        moved = failure("upstream_error", message, say("transport.redirected.hint"))
        moved["error"]["status"] = status
        # Even a 307 can come after the work is done, so it proves nothing.
        return Exchange(_delivery(tool, status), moved, status)
    failed = read_failure(tool["errors"], status, reply, redactor, fields_of(tool))
    retry_after = failed["error"].get("retry_after")
    return Exchange(_delivery(tool, status), failed, status, retry_after, reply)


def _delivery(tool: ToolContract, status: int) -> Delivery:
    """Judges whether a failed request had an effect. The overlay's `effect` wins."""
    errors = tool["errors"]
    # What `default` says of errors is no promise about a redirect.
    is_covered = status >= 400 or str(status) in errors
    if is_covered and (effect := declared_error(errors, status).get("effect")):
        return "refused" if effect == "none" else "unknown"
    if status == 304:  # Not Modified
        return "refused"
    if status in _GAVE_UP and _may_change_things(tool):
        return "unknown"
    return "refused" if 400 <= status < 500 else "unknown"
