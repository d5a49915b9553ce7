"""OAuth2 client credentials: access tokens, fetched once and renewed in time."""

import time
from dataclasses import dataclass
from urllib.parse import quote_plus, urljoin

from ...contract import Credential, media
from ...effects import Effects
from ...results import Failure, failure
from ..redaction import Redactor, log_redactor
from ..reply import content
from ..reply.errors import no_reply, read_failure
from ..reply.receiving import Reply
from ..request import styles
from ..transport.connections import Connections, Message
from .credentials import Authorization, basic_token, fits_header

_MAX_TOKENS = 1024
_DEFAULT_LIFETIME = 3600.0
_POLL = 0.01


@dataclass(frozen=True, repr=False)
class _Token:
    text: str
    renew_at: float


class Tokens:
    """Shared by a client and its views, with one token for each OAuth2 client."""

    def __init__(self, effects: Effects, connections: Connections) -> None:
        self._effects = effects
        self._connections = connections
        self._tokens: dict[tuple[str, str], _Token] = {}
        # When each fetch under way gives up. Unlike a lock, this suits threads, several
        # event loops and a forked child alike.
        self._fetching: dict[tuple[str, str], list[float]] = {}

    async def get(
        self,
        authorization: Authorization,
        client: tuple[Credential, tuple[str, str]],
        deadline: float,
        refused: str | None = None,
    ) -> str | Failure:
        credential, secret = client
        url = urljoin(authorization.base_url + "/", credential.get("token_url", ""))
        key, claim = (url, authorization.fingerprint), [deadline]
        while True:
            token = self._tokens.get(key)
            if token and token.text != refused and time.time() < token.renew_at:
                authorization.learn(token.text)
                return token.text
            holder = self._fetching.setdefault(key, claim)
            if holder is claim or time.monotonic() > min(holder[0], deadline):
                break
            await self._effects.sleep(_POLL)
        self._fetching[key] = claim
        try:
            scopes = credential.get("scopes", [])
            fetched = await self._fetch(url, secret, scopes, deadline)
            if not isinstance(fetched, _Token):
                return fetched
            for old in list(self._tokens)[:-_MAX_TOKENS]:
                self._tokens.pop(old, None)
            self._tokens[key] = fetched
        finally:
            self._fetching.pop(key, None)
        authorization.learn(fetched.text)
        return fetched.text

    async def _fetch(
        self, url: str, client: tuple[str, str], scopes: list[str], deadline: float
    ) -> _Token | Failure:
        basic = basic_token(*map(quote_plus, client))
        redactor = Redactor([client[1], basic])
        form = {"grant_type": "client_credentials"}
        if scopes:
            form["scope"] = " ".join(scopes)
        previous = log_redactor.set(redactor)
        try:
            reply = await self._post(url, form, basic, deadline)
            if reply.status in (400, 401, 403):  # many servers read only the form
                form["client_id"], form["client_secret"] = client
                reply = await self._post(url, form, None, deadline)
        finally:
            log_redactor.reset(previous)
        return _token(reply) or _no_token(reply, redactor)

    async def _post(
        self, url: str, form: dict[str, str], basic: str | None, deadline: float
    ) -> Reply:
        headers = {
            "accept": ("Accept", "application/json"),
            "content-type": ("Content-Type", media.FORM),
        }
        if basic:
            headers["authorization"] = ("Authorization", f"Basic {basic}")
        body = styles.content_text(media.FORM, form).encode("ascii")
        reply = Reply()
        message = Message("POST", url, headers, body, for_api=False)
        await self._connections.exchange(message, reply, deadline)
        return reply


def _token(reply: Reply) -> _Token | None:
    body = content.decode(reply.content, reply.media_type, expect_text=False)
    if not reply.is_success or not isinstance(body, dict):
        return None
    text = body.get("access_token")
    if not isinstance(text, str) or not fits_header(text.strip()):
        return None
    try:
        lifetime = float(body["expires_in"])
    except (KeyError, TypeError, ValueError, OverflowError):
        lifetime = _DEFAULT_LIFETIME
    # The wall clock, because the monotonic one stops while a machine sleeps.
    return _Token(text.strip(), time.time() + max(lifetime - 60, lifetime * 0.9))


def _no_token(reply: Reply, redactor: Redactor) -> Failure:
    hint = "The OAuth2 client is not set up properly. Tell the user."
    if reply.status is None or reply.trouble:
        result = no_reply(reply, redactor)
    elif reply.is_success:
        result = failure("unauthorized", "The reply has no access_token.", hint)
    else:
        result = read_failure({}, reply.status, reply, redactor)
        if not result["error"]["retryable"]:
            result["error"]["code"], result["error"]["hint"] = "unauthorized", hint
    error = result["error"]
    error["message"] = f"Could not get an OAuth2 token. {error['message']}"
    return result
