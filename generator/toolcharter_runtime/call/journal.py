"""The trail record of a call in progress. It is the only state that stages mutate."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from ..contract import JsonObject, Level
from ..ledger.tables.limits import OverLimit
from ..results import Result
from ..trail.abridging import MOST_VALUES, abridged
from ..trail.masking import MASK, without_echoes
from ..trail.owners import context_hashes
from ..trail.record import Source, TrailRecord, milliseconds_since, new_id, time_text
from .session import Session

_WITHOUT_EFFECT = ("not_sent", "refused")


class Journal:
    def __init__(self, session: Session, tool: str, level: Level | None) -> None:
        self.record: TrailRecord = {
            "id": new_id(),
            "time": time_text(time.time()),
            "package": session.package,
            "principal": session.principal,
            "scope": session.scope,
            "tool": tool,
            "level": level,
            "arguments": {},
            "attempts": [],
            "outcome": "unfinished",
        }
        self._session = session
        # This limit refused the call, or asked.
        self.over_limit: OverLimit | None = None
        self.unavailable: list[Exception] = []  # Expressions lacked these facts.
        self.final: TrailRecord | None = None
        self.redact: Callable[[Any], Any] = session.credentials.redact
        self.secrets: Sequence[str] = ()  # These are the call's sensitive values.
        # An API may quote any part of a sensitive value, in any spelling.
        self.keeps_messages = True
        self._keeps_result = session.shared.keep_results
        self._started = time.monotonic()
        self._asked: tuple[JsonObject, JsonObject] | None = None

    @property
    def may_have_effect(self) -> bool:
        attempts = self.record["attempts"]
        return any(each["delivery"] not in _WITHOUT_EFFECT for each in attempts)

    def also_redact(self, more: Callable[[Any], Any]) -> None:
        earlier = self.redact
        self.redact = lambda value: more(earlier(value))

    def asked(self, arguments: JsonObject, context: JsonObject) -> None:
        """Holds these masked values until the credentials to redact are known."""
        self._asked = arguments, context

    def fit_to_keep(self, values: JsonObject, most: int = MOST_VALUES) -> JsonObject:
        """Returns values from the API without secrets, and of bounded size."""
        return abridged(without_echoes(self.redact(values), self.secrets), most)

    def so_far(self) -> TrailRecord:
        if asked := self._asked:
            arguments, context = asked
            self.record["arguments"] = abridged(self.redact(arguments))
            if not self.keeps_messages or self.record["arguments"] != arguments:
                # A backtest cannot check these again, so it needs the schema's digest.
                tool = self._session.shared.charter.tools[self.record["tool"]]
                checked: Source = {"asked": tool.schema_digest}
                self.record["sources"] = {
                    "args": checked,
                    **self.record.get("sources", {}),
                }
            if context:
                self.record["context"] = abridged(self.redact(context))
            self._asked = None  # This comes last, as a ledger thread may be here too.
        record = self.record.copy()
        if self._session.context:
            shown = context_hashes(record.get("context", {})).values()
            if hidden := [h for h in self._session.context_hashes if h not in shown]:
                record["context_hashes"] = hidden
        return record

    def ended(self, result: Result[Any] | None) -> TrailRecord:
        """Returns the record for this result. None stands for a cancelled call."""
        record = self.so_far()
        record["duration_ms"] = milliseconds_since(self._started)
        if result is None:
            record["outcome"] = "cancelled"
            if record["level"] == "write":
                record["effect"] = "unknown" if self.may_have_effect else "none"
            return record
        kept: Any = result
        if result["ok"]:
            record["outcome"] = "replayed" if result.get("replayed") else "ok"
        else:
            error = result["error"]
            record["outcome"], record["effect"] = error["code"], error["effect"]
            if "approval_id" in error:
                record["approval_id"] = error["approval_id"]
            if self.keeps_messages:
                record["message"] = error["message"]
            else:
                plain = {key: value for key, value in error.items() if key != "fields"}
                kept = {"ok": False, "error": plain | {"message": MASK}}
        if self._keeps_result:  # A result holds no credentials by now.
            record["result"] = abridged(without_echoes(kept, self.secrets))
        return record
