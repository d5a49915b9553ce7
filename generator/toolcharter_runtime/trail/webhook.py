"""Posts events to the host's URL, signed as https://www.standardwebhooks.com says."""

import base64
import hmac
import logging
import random
import time
import weakref
from collections.abc import Iterator

import httpx2

from ..effects import run_sync
from ..http.auth.credentials import basic_token
from ..http.redaction import Redactor, guard_logs, log_redactor
from ..http.reply.errors import retry_after
from ..http.reply.receiving import RawReply
from ..http.settings import web_address
from ..http.transport.connections import SyncConnections
from ..http.transport.messages import Message
from ..results import ConfigurationError
from .retry_queue import RetryQueue

log = logging.getLogger("toolcharter")

_PAUSES = (0.5, 2.0, 10.0, 60.0, 300.0, 1800.0)  # These seconds separate the attempts.
_TIMEOUT = 10.0
_GONE = 410  # The receiver wants no more.
_TOO_MANY = 429
_FIRST_GAP = 1.0  # Slack takes about one post a second.
_LONGEST_GAP = 60.0
_RECOVERY = 600.0  # After this long with no 429, posts go at full speed again.
_SHORTEST_KEY = 24  # bytes


class Webhook:
    def __init__(self, url: str, secret: str | None) -> None:
        address = httpx2.URL(web_address("webhook", url))
        self._url = str(address.copy_with(userinfo=b"", fragment=None))
        self._headers = {"Content-Type": "application/json"}
        if address.userinfo:
            token = basic_token(address.username, address.password)
            self._headers["Authorization"] = f"Basic {token}"
        self._keys = [] if secret is None else _keys_in(secret)
        # The path of a Slack webhook is its password, so only the host is ever shown.
        self._name = f"The webhook at {address.host}"
        target = address.raw_path.decode("ascii")
        self._redactor = Redactor([target, *filter(None, [address.password])])
        self._connections = SyncConnections()
        self._retry_queue = RetryQueue(self._name)
        self._is_gone = False
        self._gap = self._slowed_at = 0.0
        guard_logs()

    def send(self, event_id: str, body: bytes) -> None:
        pauses = iter(_PAUSES)
        self._retry_queue.add(lambda: self._attempt(event_id, body, pauses))

    def finish(self, until: float) -> None:
        self._retry_queue.finish(until)

    def _attempt(
        self, event_id: str, body: bytes, pauses: Iterator[float]
    ) -> float | None:
        if self._is_gone:
            return None
        reply = self._post(event_id, body)
        asked = min(retry_after(reply.headers) or 0, _PAUSES[-1])
        if reply.status == _TOO_MANY:
            self._slow_down(asked)
            return 0
        if time.monotonic() > self._slowed_at + _RECOVERY:
            self._gap = 0.0
        self._retry_queue.hold(self._gap)
        if reply.is_success:
            return None
        if reply.status == _GONE:
            self._is_gone = True
            log.error("%s answered 410, so it gets no more events.", self._name)
            return None
        pause = next(pauses, None)
        log.log(
            logging.ERROR if pause is None else logging.INFO,
            "%s did not take event %s (%s). %s",
            self._name,
            event_id,
            reply.status or self._redactor.redact(reply.trouble),
            "It is given up." if pause is None else "It will be sent again.",
        )
        if pause is None:
            return None
        return max(pause * random.uniform(0.8, 1.2), asked)

    def _slow_down(self, asked: float) -> None:
        """Makes the whole queue wait, since the receiver's limit is on all posts."""
        first = min(asked or _FIRST_GAP, _FIRST_GAP)
        self._gap = min(1.5 * self._gap or first, _LONGEST_GAP)
        self._slowed_at = time.monotonic()
        self._retry_queue.hold(max(asked, self._gap))
        log.info("%s answered 429, so posts go %.1f s apart.", self._name, self._gap)

    def _post(self, event_id: str, body: bytes) -> RawReply:
        timestamp = str(int(time.time()))
        headers = self._headers | {
            "webhook-id": event_id,
            "webhook-timestamp": timestamp,
        }
        if self._keys:
            signed = f"{event_id}.{timestamp}.".encode("ascii") + body
            digests = (hmac.digest(key, signed, "sha256") for key in self._keys)
            headers["webhook-signature"] = " ".join(
                f"v1,{base64.b64encode(digest).decode('ascii')}" for digest in digests
            )
        by_name = {name.lower(): (name, value) for name, value in headers.items()}
        message, reply = (
            Message("POST", self._url, by_name, body, for_api=False),
            RawReply(),
        )
        log_redactor.set(self._redactor)  # This thread does nothing else.
        run_sync(
            self._connections.exchange(message, reply, time.monotonic() + _TIMEOUT)
        )
        return reply


_in_use: weakref.WeakValueDictionary[tuple[str, object], Webhook] = (
    weakref.WeakValueDictionary()
)


def webhook_at(url: str, secret: str | None) -> Webhook:
    """Returns a shared webhook, so that short-lived clients make one bounded queue."""
    new = Webhook(url, secret)
    return _in_use.setdefault((url, secret), new)


def _keys_in(secret: object) -> list[bytes]:
    """Returns the signing keys. Several, between spaces, let a receiver rotate them."""
    try:
        texts = secret.split() if isinstance(secret, str) else []
        bare = (text.removeprefix("whsec_").rstrip("=") for text in texts)
        keys = [base64.b64decode(b + "=" * (-len(b) % 4), validate=True) for b in bare]
    except ValueError:
        keys = []
    if not keys or not all(keys):
        raise ConfigurationError(
            "webhook_secret must be whsec_ followed by base64. To make one, run: "
            "echo whsec_$(openssl rand -base64 32)"
        )
    if min(map(len, keys)) < _SHORTEST_KEY:
        log.warning(
            "webhook_secret is short enough to guess. Use %d bytes or more, as from: "
            "echo whsec_$(openssl rand -base64 32)",
            _SHORTEST_KEY,
        )
    return keys
