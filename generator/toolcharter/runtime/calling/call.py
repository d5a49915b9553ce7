"""One call of a known tool, from its checked arguments to its record."""

import time
from dataclasses import dataclass
from typing import Any

from ..contract import JsonObject
from ..contract.members import all_members
from ..http.api import Delivery
from ..http.auth.credentials import Authorization
from ..http.reply.successes import read_success
from ..http.request.building import Request, build_request
from ..results import Failure, Result
from ..snapshot import snapshot
from ..text import shorten
from ..trail.masking import MASK, mask_sensitive
from ..trail.record import (
    AttemptRecord,
    TrailRecord,
    milliseconds_since,
    new_id,
    time_text,
)
from ..writes.identity import subject_of
from .charter import Tool
from .session import Session

_LONGEST_TEXT = 2000
_MOST_VALUES = 500
_DEEPEST = 20


@dataclass(slots=True)
class Attempt:
    result: Result[Any]
    delivery: Delivery
    status: int | None
    retry_after: float | None


class Recording:
    """The record of a call, while it is being made."""

    def __init__(self, session: Session, name: str) -> None:
        self.started = time.monotonic()
        self.saved_with_claim = False
        self.keeps_message = True
        self.record: TrailRecord = {
            "id": new_id(),
            "time": time_text(time.time()),
            "package": session.package,
            "principal": session.principal,
            "scope": session.scope,
            "tool": name,
            "level": None,
            "arguments": {},
            "attempts": [],
            "outcome": "unfinished",
        }

    def finish(self, result: Result[Any] | None) -> TrailRecord:
        """None stands for a call that was cancelled. Only the first end counts."""
        record = self.record
        if "duration_ms" in record:
            return record
        record["duration_ms"] = milliseconds_since(self.started)
        if result is None:
            record["outcome"] = "cancelled"
        elif result["ok"]:
            record["outcome"] = "replayed" if result.get("replayed") else "ok"
        else:
            error = result["error"]
            record["outcome"], record["effect"] = error["code"], error["effect"]
            if self.keeps_message:
                record["message"] = error["message"]
            if "approval_id" in error:
                record["approval_id"] = error["approval_id"]
        return record


class Call:
    def __init__(self, session: Session, tool: Tool, raw: object) -> None:
        self.session = session
        self.tool = tool
        self.base_url = session.shared.base_urls[tool.name]
        self.timeout = session.shared.timeout or tool.contract["timeout"]
        self.recording = Recording(session, tool.name)
        self.record = self.recording.record
        self.record["level"] = tool.contract["level"]
        # An API may quote any part of a sensitive value, in any spelling.
        self.recording.keeps_message = not tool.has_sensitive
        self.arguments, self._fault, _ = tool.checker.check(raw)
        self.context = {
            name: snapshot(session.context[name])[0] for name in tool.context_names
        }
        self._unkeyed: Request | None = None

    async def admit(self) -> Authorization | Failure:
        """Check the arguments, fetch the credentials, and note what was asked."""
        credentials = self.session.credentials
        redact = credentials.redact
        try:
            if self._fault:
                return redact(self._fault)
            api = self.session.shared.api
            granted = await api.authorize(credentials, self.base_url, self.timeout)
            if not isinstance(granted, dict):
                redact = granted.redact
            return granted
        finally:
            self.record["arguments"] = abridged(redact(self.masked_arguments()))
            if self.tool.context_names:
                self.record["context"] = abridged(redact(self._masked_context()))

    def subject(self, authorization: Authorization) -> str:
        principal, credential = self.session.principal, authorization.fingerprint
        return subject_of(self.base_url, self.tool.name, principal, credential)

    def request(self, wire_key: str | None = None) -> Request:
        """The one that was built for approval is reused where the key allows."""
        tool, context = self.tool.contract, self.context
        if wire_key and self._unkeyed:
            keyed = self._unkeyed.with_key(tool["idempotency"], wire_key)
            if keyed is not None:
                return keyed
        request = build_request(tool, self.arguments, context, self.base_url, wire_key)
        if wire_key is None:
            self._unkeyed = request
        return request

    async def send(
        self, request: Request, authorization: Authorization, timeout: float
    ) -> Attempt:
        entry: AttemptRecord = {"delivery": "unknown"}  # as it stays if we are stopped
        self.record["attempts"].append(entry)
        started = time.monotonic()
        api, tool = self.session.shared.api, self.tool.contract
        await api.warm_up()
        sent = await api.exchange(
            tool, request, authorization, time.monotonic() + timeout
        )
        result: Result[Any] = (
            sent.answer
            if isinstance(sent.answer, dict)
            else read_success(
                tool,
                self.arguments,
                request.url,
                sent.answer,
                authorization.redactor,
                {},
            )
        )
        attempt = Attempt(result, sent.delivery, sent.status, sent.retry_after)
        entry["delivery"] = attempt.delivery
        if attempt.status is not None:
            entry["status"] = attempt.status
        entry["duration_ms"] = milliseconds_since(started)
        return attempt

    def masked_arguments(self) -> JsonObject:
        if not self.tool.has_sensitive:
            return self.arguments
        if not self._fault:
            return mask_sensitive(self.tool.contract, self.arguments)
        # In a faulty call, a secret may be misnamed or misshapen.
        plain = {
            source.get("argument")
            for source in self.tool.contract["request"]["inputs"]
            if not any(member.get("sensitive") for member in all_members([source]))
        }
        return {k: v if k in plain else MASK for k, v in self.arguments.items()}

    def _masked_context(self) -> JsonObject:
        members = list(all_members(self.tool.contract["request"]["inputs"]))
        hidden = {
            inner.get("context")
            for member in members
            if member.get("sensitive")
            for inner in all_members([member])
        }
        return {
            name: MASK if name in hidden else value
            for name, value in self.context.items()
        }


def abridged(arguments: JsonObject) -> JsonObject:
    """A copy of bounded size: the trail is no store for uploaded files."""
    room = _MOST_VALUES

    def cut(value: Any, depth: int) -> Any:
        nonlocal room
        room -= 1
        if isinstance(value, str):
            return shorten(value, _LONGEST_TEXT)
        if not isinstance(value, dict | list):
            return value
        if depth > _DEEPEST:
            return "…"
        if isinstance(value, list):
            items = [cut(item, depth + 1) for item in value if room > 0]
            return items if len(items) == len(value) else [*items, "…"]
        members = {
            shorten(key, _LONGEST_TEXT): cut(inner, depth + 1)
            for key, inner in value.items()
            if room > 0
        }
        return members if len(members) == len(value) else members | {"…": "…"}

    copy: JsonObject = cut(arguments, 0)
    return copy
