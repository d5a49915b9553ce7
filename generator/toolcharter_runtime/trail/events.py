"""Tells the host, and its webhook, when a person is needed."""

import html
import json
import logging
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias
from urllib.parse import quote

from ..contract import JsonObject, Limit
from ..http import settings
from ..results import ConfigurationError
from ..text import compact_json, duration_text, printable, shorten
from .owners import without_hashes
from .record import TrailRecord, new_id, time_text

if TYPE_CHECKING:
    from .listener import Listener
    from .webhook import Webhook

log = logging.getLogger("toolcharter")

_LEAST_QUIET = 60.0  # Two events about one holder's limit are this many seconds apart.

EventHook: TypeAlias = Callable[[JsonObject], Any]


class Events:
    """Sends events. With no hook and no webhook, it loads no delivery code."""

    def __init__(
        self,
        package: str,
        *,
        on_event: EventHook | None = None,
        webhook: str | None = None,
        webhook_secret: str | None = None,
        console_url: str | None = None,
        from_environment: bool = True,
    ) -> None:
        def setting(name: str, given: str | None) -> str | None:
            if given is None and from_environment:
                return settings.from_environment(package, name)
            return given

        self._package = package
        self._quiet_until: dict[object, float] = {}
        self._listener: Listener | None = None
        self._webhook: Webhook | None = None
        self._console = setting("console_url", console_url)
        if self._console is not None:
            address = settings.web_address("console_url", self._console)
            # The link that the console prints is its sign-in page, with a token.
            address = address.partition("#")[0].partition("?")[0]
            self._console = address.rstrip("/").removesuffix("/sign-in")
        if on_event is not None:
            from . import listener

            if not callable(on_event):
                raise ConfigurationError("on_event must be a function.")
            self._listener = listener.Listener(on_event)
        if (url := setting("webhook", webhook)) is not None:
            from .webhook import webhook_at

            self._webhook = webhook_at(url, setting("webhook_secret", webhook_secret))
        self.wanted = bool(self._listener or self._webhook)

    def emit(self, kind: str, /, **facts: Any) -> None:
        """Hands an event to another thread for delivery. It never raises."""
        if not self.wanted:
            return
        try:
            shown = {name: without_hashes(fact) for name, fact in facts.items()}
            event = self._event(kind, shown)
            body = json.dumps(event, separators=(",", ":"), default=str)
            if self._webhook:
                self._webhook.send(event["id"], body.encode("ascii"))
            if self._listener:
                self._listener.send(json.loads(body))
        except Exception:
            log.exception("The event %s could not be sent.", kind)

    def limit_reached(
        self, record: TrailRecord, limit: Limit, quota: str, wait: float | None
    ) -> None:
        """Emits one event until there is room again, however often the agent tries."""
        now, key = time.monotonic(), (quota, limit["per"], wait is None)
        if not self.wanted or self._quiet_until.get(key, 0) > now:
            return
        quiet = {k: until for k, until in self._quiet_until.items() if until > now}
        self._quiet_until = quiet | {key: now + max(wait or 0, _LEAST_QUIET)}
        self.emit("limit.reached", record=record, limit=limit, retry_after=wait)

    def close(self) -> None:
        """Blocks for a moment if something is still to be delivered."""
        if self.wanted:
            from .retry_queue import CLOSING_WAIT

            until = time.monotonic() + CLOSING_WAIT
            for receiver in (self._webhook, self._listener):
                if receiver:
                    receiver.finish(until)

    def _event(self, kind: str, facts: JsonObject) -> JsonObject:
        if "approval" in facts:
            name, pages, key = "approval", "approvals", "approval_id"
            identifier = facts[name]["id"]
        else:
            name, pages, key = "record", "operations", "operation_id"
            identifier = facts[name].get(key)
        subject = facts[name]
        url = None
        if self._console and identifier:
            url = (
                f"{self._console}/{self._package}/{pages}/{quote(identifier, safe='')}"
            )
        text = _sentence(kind, self._package, subject, facts)
        return {
            "type": kind,
            "id": f"evt_{new_id()}",
            "time": time_text(time.time()),
            "package": self._package,
            "tool": subject["tool"],
            # Unescaped, Slack would read <!channel> and <url|words> as markup.
            "text": html.escape(
                f"{text}\n{url or identifier or ''}".strip(), quote=False
            ),
            "url": url,
            key: identifier,
            **facts,
        }


def _sentence(kind: str, package: str, subject: JsonObject, facts: JsonObject) -> str:
    call = f"{package}.{subject['tool']}"
    if subject.get("principal"):
        call += f" for {_quoted(subject['principal'], 100)}"
    what = _quoted(subject.get("summary") or compact_json(subject.get("arguments", {})))
    if kind == "approval.requested":
        why = f" ({_quoted(subject['why'])})" if "why" in subject else ""
        return f"Approval needed: {call}{why}: {what}"
    if kind == "approval.answered":
        answer = f"{facts['answer'].capitalize()}"
        if facts.get("by"):
            answer += f" by {_quoted(facts['by'], 100)}"
        if facts.get("reason"):
            answer += f" ({_quoted(facts['reason'])})"
        return f"{answer}: {call}: {what}"
    if kind == "limit.reached":
        return f"Limit reached ({_limit_text(facts['limit'])}): {call}: {what}"
    return f"Outcome unknown, please check whether it happened: {call}: {what}"


def _limit_text(limit: JsonObject) -> str:
    most = limit["calls"] if "calls" in limit else limit["maximum"]
    unit = limit.get("unit", "calls" if "calls" in limit else "")
    name = f"{limit['name']}: " if "name" in limit else ""
    return _quoted(f"{name}{most} {unit} per {duration_text(limit['per'])}")


def _quoted(text: object, limit: int = 300) -> str:
    """Returns one short line, so that a model's words cannot forge a line of ours."""
    return shorten(printable(" ".join(str(text)[: 4 * limit].split())), limit)
