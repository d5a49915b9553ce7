"""Outcomes over time, the commonest refusals, and what observed rules would refuse.

A page counts a bounded number of calls itself. A busier span is counted in the
background, and that count serves the next few minutes.
"""

import json
import math
import threading
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...contract import ToolContract
from ...ledger.trail_reports import TrailReports
from ...trail.record import time_of
from .outcomes import KINDS, kind_of


class Span(NamedTuple):
    label: str
    periods: int
    seconds: int  # of each


SPANS = {
    "1h": Span("hour", 30, 120),
    "24h": Span("24 hours", 24, 3600),
    "7d": Span("7 days", 28, 6 * 3600),
    "30d": Span("30 days", 30, 24 * 3600),
}
_RECOUNT_AFTER = 60.0
_TOO_OLD = 300.0
_MOST_REFUSALS = 5


@dataclass
class Count:
    """The calls of one span. The first part of each counter's key is the tool."""

    span: Span
    ends: float
    kinds: Counter[tuple[str, int, str]] = field(default_factory=Counter)  # by period
    refusals: Counter[tuple[str, str]] = field(default_factory=Counter)
    # By the rule's code, and whether it could not be judged.
    observed: Counter[tuple[str, str, bool]] = field(default_factory=Counter)
    is_partial: bool = False
    is_kept: bool = False  # It was made in the background, for later pages.

    @property
    def begins(self) -> float:
        return self.ends - self.span.periods * self.span.seconds


class Charts:
    def __init__(
        self, reports: TrailReports, tools: Mapping[str, ToolContract]
    ) -> None:
        self._reports = reports
        self._tools = tools
        self._kept: dict[Span, Count] = {}
        self._counting = threading.Lock()

    def count(self, span: Span) -> Count:
        kept = self._kept.get(span)
        if kept is None or time.time() - kept.ends >= _TOO_OLD:
            kept = self._count(span, is_bounded=True)
            if not kept.is_partial:
                return kept
            self._kept[span] = kept
        if kept.is_partial or time.time() - kept.ends > _RECOUNT_AFTER:
            self._count_later(span)
        return kept

    def _count_later(self, span: Span) -> None:
        def count() -> None:
            try:
                with suppress(OSError):  # The pages report a ledger that is down.
                    self._kept[span] = self._count(span, is_bounded=False)
            finally:
                self._counting.release()

        if self._counting.acquire(blocking=False):
            threading.Thread(target=count, daemon=True).start()

    def _count(self, span: Span, *, is_bounded: bool) -> Count:
        # A link holds whole milliseconds, and must list the very calls counted here.
        count = Count(span, round(time.time(), 3), is_kept=not is_bounded)
        begins, before = count.begins, None
        while True:
            rows, before = self._reports.scan(begins, before)
            unsettled = self._reports.unsettled_operations()
            for id_, tool, outcome, text in rows:
                record: dict[str, Any] = json.loads(text) if text else {}
                record |= {"id": id_, "tool": tool, "outcome": outcome}
                kind = kind_of(record, self._tools, unsettled)
                period = int((time_of(id_) - begins) // span.seconds)
                count.kinds[tool, min(max(period, 0), span.periods - 1), kind] += 1
                if kind == "refused":
                    count.refusals[tool, outcome] += 1
                for rule in record.get("observed", ()):
                    count.observed[tool, rule["code"], "unchecked" in rule] += 1
            if before is None or is_bounded:
                count.is_partial = before is not None
                return count


class Bar(NamedTuple):
    begins: float
    ends: float
    calls: dict[str, int]  # by kind


class Chart(NamedTuple):
    bars: list[Bar]
    top: int  # of the axis
    totals: Counter[str]
    refusals: list[tuple[tuple[str, str], int]]  # by tool and outcome
    # Each is a tool, a rule, the calls that broke it and those it could not judge.
    observed: list[tuple[str, str, int, int]]


def draw(count: Count, tools: Mapping[str, ToolContract], only: str | None) -> Chart:
    """Returns the chart of every tool, or only of one."""
    seconds = count.span.seconds
    starts = (count.begins + n * seconds for n in range(count.span.periods))
    bars = [Bar(each, each + seconds, dict.fromkeys(KINDS, 0)) for each in starts]
    totals = Counter[str]()
    for (tool, period, kind), calls in count.kinds.items():
        if kind in KINDS and only in (None, tool):
            bars[period].calls[kind] += calls
            totals[kind] += calls
    refusals = [
        each for each in count.refusals.most_common() if only in (None, each[0][0])
    ]
    rules = {key[:2] for key in count.observed} | {
        (name, rule["code"])
        for name, contract in tools.items()
        for rule in contract.get("rules", ())
        if not rule.get("enforce", True)
    }
    observed = [
        (
            tool,
            code,
            count.observed[tool, code, False],
            count.observed[tool, code, True],
        )
        for tool, code in sorted(rules)
        if only in (None, tool)
    ]
    top = _round_up(max(sum(bar.calls.values()) for bar in bars))
    return Chart(bars, top, totals, refusals[:_MOST_REFUSALS], observed)


def _round_up(number: int) -> int:
    """Returns a round number whose half is whole."""
    step = max(2, 10 ** (len(str(number)) - 1))
    return max(1, math.ceil(number / step)) * step
