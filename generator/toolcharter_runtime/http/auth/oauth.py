"""Asks an OAuth2 endpoint for a token, with client credentials or a refresh token."""

import math
from typing import Any
from urllib.parse import quote_plus

from ...contract import media
from ...phrases import say
from ...results import Failure, failure
from ..redaction import Redactor, log_redactor
from ..reply import content
from ..reply.errors import no_reply, read_failure
from ..reply.receiving import RawReply
from ..request import styles
from ..transport.connections import Connections
from ..transport.messages import Message
from .credentials import OAuthClient, basic_token, fits_header
from .grants import Grant

_DEFAULT_LIFETIME = 3600.0
# A server that answers one of these has recognised the client.
_PAST_SIGN_IN = ("invalid_grant", "invalid_scope", "invalid_target")


async def fetch(
    connections: Connections,
    url: str,
    client: OAuthClient,
    grant: Grant,
    deadline: float,
) -> str | Failure:
    """Returns a new access token, and stores it and any refresh token in `grant`."""
    basic = basic_token(quote_plus(client.id), quote_plus(client.secret))
    secrets = [client.secret, basic, grant.refresh_token or "", *grant.tokens]
    redactor = Redactor(filter(None, secrets))

    async def post(*, in_form: bool) -> RawReply:
        message = _message(url, client, grant, None if in_form else basic)
        await connections.exchange(message, reply := RawReply(), deadline)
        return reply

    is_public = bool(grant.refresh_token) and not client.secret
    previous = log_redactor.set(redactor)
    try:
        reply = await post(in_form=grant.uses_form or is_public)
        # Many servers read only the form. A refused refresh token is not shown twice.
        spent = grant.refresh_token and _error(reply) == "invalid_grant"
        if reply.status in (400, 401, 403) and not (is_public or spent):
            other = await post(in_form=not grant.uses_form)
            if _access_token(other):
                reply, grant.uses_form = other, not grant.uses_form
            elif _says_more(other, than=reply):
                reply = other
    finally:
        log_redactor.reset(previous)
    return _keep(reply, grant) or _no_token(reply, redactor, grant)


def timed_out() -> Failure:
    reply = RawReply()
    reply.timed_out = True
    return _about_the_token(no_reply(reply, Redactor([])))


def _message(url: str, client: OAuthClient, grant: Grant, basic: str | None) -> Message:
    form = {"grant_type": "client_credentials"}
    if grant.refresh_token:
        form = {"grant_type": "refresh_token", "refresh_token": grant.refresh_token}
    if scopes := client.credential.get("scopes"):
        form["scope"] = " ".join(scopes)
    if audience := client.credential.get("audience"):
        form["audience"] = audience
    headers = {
        "accept": ("Accept", "application/json"),
        "content-type": ("Content-Type", media.FORM),
    }
    if basic:
        headers["authorization"] = ("Authorization", f"Basic {basic}")
    else:
        form["client_id"] = client.id
        if client.secret or not grant.refresh_token:
            form["client_secret"] = client.secret
    body = styles.content_text(media.FORM, form).encode("ascii")
    once = bool(grant.refresh_token)
    return Message("POST", url, headers, body, for_api=False, once=once)


def _members(reply: RawReply) -> dict[str, Any]:
    body = content.decode(reply.content, reply.media_type, expect_text=False)
    return body if isinstance(body, dict) else {}


def _error(reply: RawReply) -> object:
    return _members(reply).get("error")


def _access_token(reply: RawReply) -> str | None:
    text = _members(reply).get("access_token") if reply.is_success else None
    return text.strip() if isinstance(text, str) and fits_header(text.strip()) else None


def _says_more(second: RawReply, *, than: RawReply) -> bool:
    """Returns whether only the second try authenticated, so that its error counts."""
    signed_in = second.is_success or _error(second) in _PAST_SIGN_IN
    return signed_in and _error(than) not in _PAST_SIGN_IN


def _keep(reply: RawReply, grant: Grant) -> str | None:
    members = _members(reply) if reply.is_success else {}
    rotated = members.get("refresh_token")
    is_new = isinstance(rotated, str) and rotated not in ("", grant.refresh_token)
    if grant.refresh_token and is_new and str(rotated).isprintable():
        grant.rotate(str(rotated))
    if token := _access_token(reply):
        try:
            lifetime = float(members["expires_in"])
        except (KeyError, TypeError, ValueError, OverflowError):
            lifetime = math.nan
        grant.renew(token, lifetime if math.isfinite(lifetime) else _DEFAULT_LIFETIME)
    return token


def _no_token(reply: RawReply, redactor: Redactor, grant: Grant) -> Failure:
    if reply.status is None or reply.trouble:
        return _about_the_token(no_reply(reply, redactor))
    expired = grant.refresh_token and _error(reply) == "invalid_grant"
    hint = say("oauth.sign_in_again" if expired else "oauth.hint")
    # Some servers report an error with a 200.
    if reply.is_success and not _error(reply):
        return _about_the_token(failure("unauthorized", say("oauth.no_token"), hint))
    result = read_failure({}, reply.status, reply, redactor)
    if not result["error"]["retryable"]:
        result["error"]["code"], result["error"]["hint"] = "unauthorized", hint
    return _about_the_token(result)


def _about_the_token(result: Failure) -> Failure:
    result["error"]["message"] = say("oauth.failed", reason=result["error"]["message"])
    return result
