"""Outcomes over time, and the refusals that are most common.

A page counts a bounded number of calls itself. A busier span is counted in the
background, and that count serves the next few minutes.
"""

import math
import threading
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from ...contract import ToolContract
from ...ledger.trail_reports import ROWS_READ, Tally, TrailReports
from .outcomes import KINDS, kind_of


class Span(NamedTuple):
    label: str
    periods: int
    seconds: int  # of each
    time_format: str


SPANS = {
    "1h": Span("hour", 30, 120, "%H:%M"),
    "24h": Span("24 hours", 24, 3600, "%H:%M"),
    "7d": Span("7 days", 28, 6 * 3600, "%b %d %H:%M"),
    "30d": Span("30 days", 30, 24 * 3600, "%b %d"),
}
_RECOUNT_AFTER = 60.0
_TOO_OLD = 300.0
_MOST_REFUSALS = 5


@dataclass(frozen=True)
class Count:
    times: list[float]  # where each period begins, and where the last one ends
    tallies: list[Tally]
    counted_at: float | None = None  # None: for this page
    only_newest: int | None = None


class Charts:
    def __init__(self, reports: TrailReports) -> None:
        self._reports = reports
        self._kept: dict[Span, Count] = {}
        self._counting = threading.Lock()

    def count(self, span: Span) -> Count:
        now = time.time()
        end = (now // span.seconds + 1) * span.seconds
        times = [end - n * span.seconds for n in range(span.periods, -1, -1)]
        kept = self._kept.get(span)
        if kept and (age := now - (kept.counted_at or 0)) < _TOO_OLD:
            if age > _RECOUNT_AFTER or kept.only_newest:
                self._count_later(span, times)
            return kept
        tallies, is_bounded = self._reports.tally_newest(times)
        if not is_bounded:
            return Count(times, tallies)
        kept = self._kept[span] = Count(times, tallies, now, only_newest=ROWS_READ)
        self._count_later(span, times)
        return kept

    def _count_later(self, span: Span, times: list[float]) -> None:
        def count() -> None:
            try:
                with suppress(OSError):  # the pages report a ledger that is down
                    now, tallies = time.time(), self._reports.tally_all(times)
                    self._kept[span] = Count(times, tallies, counted_at=now)
            finally:
                self._counting.release()

        if self._counting.acquire(blocking=False):
            threading.Thread(target=count, daemon=True).start()


class Bar(NamedTuple):
    label: str
    ends: float
    calls: dict[str, int]  # by kind


class Chart(NamedTuple):
    bars: list[Bar]
    top: int  # of the axis
    totals: Counter[str]
    refusals: list[tuple[tuple[str, str], int]]  # by tool and outcome


def draw(
    count: Count, span: Span, contracts: Mapping[str, ToolContract], tool: str | None
) -> Chart:
    bars = [
        Bar(
            time.strftime(span.time_format, time.gmtime(begins)),
            begins + span.seconds,
            dict.fromkeys(KINDS, 0),
        )
        for begins in count.times[:-1]
    ]
    totals, refusals = Counter[str](), Counter[tuple[str, str]]()
    for each in count.tallies:
        kind = kind_of(each.outcome, contracts.get(each.tool))
        if kind in KINDS and tool in (None, each.tool):
            bars[each.period].calls[kind] += each.calls
            totals[kind] += each.calls
            if kind == "refused":
                refusals[each.tool, each.outcome] += each.calls
    tallest = max(sum(bar.calls.values()) for bar in bars)
    return Chart(bars, _round_up(tallest), totals, refusals.most_common(_MOST_REFUSALS))


def _round_up(number: int) -> int:
    """A round number whose half is whole."""
    step = max(2, 10 ** (len(str(number)) - 1))
    return max(1, math.ceil(number / step)) * step
