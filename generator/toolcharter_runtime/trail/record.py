"""The record that every call leaves, and the request that a person is shown."""

import functools
import json
import os
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, Literal, NotRequired, TypeAlias, TypedDict

from ..contract import JsonObject, Level, ReversibleBy


class AttemptRecord(TypedDict):
    delivery: Literal["not_sent", "refused", "succeeded", "unknown"]
    status: NotRequired[int]
    duration_ms: NotRequired[float]


class LookupRecord(TypedDict):
    name: str
    method: str
    url: str
    status: NotRequired[int]
    duration_ms: NotRequired[float]


class RuleRecord(TypedDict):
    code: str
    values: JsonObject  # It holds what the rule read, by field path.
    unchecked: NotRequired[bool]  # The rule could not be judged.


class Source(TypedDict, total=False):
    """Where the facts of one variable came from. Only a backtest reads this."""

    asked: str  # It hashes a lookup's requests, or the arguments' schema.
    parts: Any  # It says which parts `facts` holds.
    failed: Literal["missing", "error"]
    reply: Any  # Under `keep_lookups`, it is a lookup's whole value.


class Act(TypedDict):
    """Something that a person did."""

    by: str
    time: str
    reason: NotRequired[str]


class Resolution(Act):
    happened: bool


class Answer(Act):
    answer: Literal["approved", "denied"]


class Undo(Act):
    of: str  # This is the id of the operation that it undoes.


class Undone(Act):
    record_id: str  # This call undid it.


class KeyRecord(TypedDict):
    """A write's idempotency key, and where its request carried it."""

    location: str  # header, query or body
    name: str
    value: str


class TrailRecord(TypedDict):
    id: str
    time: str
    package: str
    principal: str | None
    scope: str | None
    tool: str
    level: Level | None  # None for an unknown tool
    arguments: JsonObject
    attempts: list[AttemptRecord]
    # It is ok, replayed, an error code, cancelled, or unfinished (running or killed).
    outcome: str
    context: NotRequired[JsonObject]
    # These hash the values that `context` does not show.
    context_hashes: NotRequired[list[str]]
    erased: NotRequired[bool]  # The person's data has been removed.
    duration_ms: NotRequired[float]
    message: NotRequired[str]
    effect: NotRequired[Literal["none", "unknown"]]
    operation_id: NotRequired[str]
    approval_id: NotRequired[str]
    approved_by: NotRequired[str]
    denied_by: NotRequired[str]
    result: NotRequired[JsonObject]  # The model was given this.
    repaired: NotRequired[list[str]]
    lookups: NotRequired[list[LookupRecord]]
    rule: NotRequired[RuleRecord]  # This rule refused.
    observed: NotRequired[list[RuleRecord]]  # These would have refused, if enforced.
    contract: NotRequired[str]  # a digest of the tool's contract
    facts: NotRequired[JsonObject]  # what its guards read, by field path
    sources: NotRequired[dict[str, Source]]
    summary: NotRequired[str]
    answered: NotRequired[Answer]  # It is on the call that asked for approval.
    answered_before: NotRequired[Answer]  # This yes was taken back.
    resolved: NotRequired[Resolution]
    undo: NotRequired[Undo]
    undone: NotRequired[Undone]
    control: NotRequired[Act]  # It is on writes_paused, writes_resumed and erased.
    # Only `operator.unresolved` adds these.
    check: NotRequired[str]
    request: NotRequired[JsonObject]
    confirmable: NotRequired[bool]
    idempotency_key: NotRequired[KeyRecord]


class ApprovalRequest(TypedDict):
    id: str
    time: str
    package: str
    tool: str
    does: str
    level: Level
    reversible: bool | ReversibleBy
    principal: str | None
    scope: str | None
    arguments: JsonObject  # as the model gave them
    request: JsonObject  # method, url, headers and body, with fixed and context values
    shown_for: list[str]  # These framework calls paused for it.
    summary: NotRequired[str]
    why: NotRequired[str]  # Why a call that is otherwise exempt needs approval.
    context_hashes: NotRequired[list[str]]  # An erasure finds the request by these.
    # Only `operator.approval` and the list of approved requests add these.
    state: NotRequired[Literal["pending", "approved", "denied", "used", "expired"]]
    expires: NotRequired[str]
    decided_by: NotRequired[str]
    reason: NotRequired[str]


RecordHook: TypeAlias = Callable[[TrailRecord], Any]


record_text = json.JSONEncoder(check_circular=False).encode


def new_id() -> str:
    """Returns a unique id that sorts by time, so new rows stay together in an index."""
    return first_id_at(time.time()) + os.urandom(6).hex()


def first_id_at(seconds: float) -> str:
    return f"{max(0, int(seconds * 1e6)):014x}"


def time_of(record_id: str) -> float:
    return int(record_id[:14], 16) / 1e6


def time_text(seconds: float) -> str:
    whole, microseconds = divmod(round(seconds * 1e6), 1_000_000)
    return f"{_second_text(whole)}.{microseconds // 1000:03}Z"


@functools.lru_cache(maxsize=1)
def _second_text(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat().removesuffix("+00:00")


def milliseconds_since(start: float) -> float:
    return round((time.monotonic() - start) * 10_000) / 10
