"""The record that every call leaves."""

import functools
import os
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, Literal, NotRequired, TypeAlias, TypedDict

from ..contract import JsonObject, Level


class AttemptRecord(TypedDict):
    delivery: Literal["not_sent", "refused", "succeeded", "unknown"]
    status: NotRequired[int]
    duration_ms: NotRequired[float]


class Resolution(TypedDict):
    happened: bool
    by: str
    time: str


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
    # ok, replayed, an error code, cancelled, or unfinished: running, or killed
    outcome: str
    context: NotRequired[JsonObject]
    duration_ms: NotRequired[float]
    message: NotRequired[str]
    effect: NotRequired[Literal["none", "unknown"]]
    operation_id: NotRequired[str]
    approval_id: NotRequired[str]
    approved_by: NotRequired[str]
    denied_by: NotRequired[str]
    resolved: NotRequired[Resolution]


RecordHook: TypeAlias = Callable[[TrailRecord], Any]


def new_id() -> str:
    """Unique, and sorted by time, so that new rows land together in an index."""
    return first_id_at(time.time()) + os.urandom(6).hex()


def first_id_at(seconds: float) -> str:
    return f"{max(0, int(seconds * 1e6)):014x}"


def time_text(seconds: float) -> str:
    whole, microseconds = divmod(round(seconds * 1e6), 1_000_000)
    return f"{_second_text(whole)}.{microseconds // 1000:03}Z"


@functools.lru_cache(maxsize=1)
def _second_text(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat().removesuffix("+00:00")


def milliseconds_since(start: float) -> float:
    return round((time.monotonic() - start) * 10_000) / 10
