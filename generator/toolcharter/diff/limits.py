"""Changes to how many calls, and how much in sum, a tool allows."""

import math
from typing import Any

from toolcharter.diff.difference import Difference
from toolcharter.diff.findings import Notes, canonical, changed, differing_keys, note
from toolcharter.wording.contracts import limit_terms
from toolcharter_runtime.contract import Limit


def limit(found: Difference) -> Notes:
    old, new = _listed(found.before), _listed(found.after)
    gone = [each for text, each in old.items() if text not in new]
    come = [each for text, each in new.items() if text not in old]
    if not gone and not come:
        yield note("rewritten", "The same limits are listed another way.")
    for was in gone:
        alike = [each for each in come if _measure(each) == _measure(was)]
        # Its successor, if any: the one that keeps its promise, or else the closest.
        alike.sort(
            key=lambda each: (_allows_more(was, each), each["per"] != was["per"])
        )
        now = next(iter(alike or (come if len(gone) == 1 else [])), None)
        come = [each for each in come if each is not now]
        yield changed(
            _verdict(was, now), "limit", limit_terms(was), now and limit_terms(now)
        )
    for now in come:
        yield changed("limit-strengthened", "limit", None, limit_terms(now))


def _listed(limits: Any) -> dict[str, Limit]:
    listed: list[Any] = [limits] if isinstance(limits, dict) else limits or []
    return {canonical(each): each for each in listed}


def _measure(limit: Limit) -> tuple[str | None, ...]:
    """Returns what is counted, for whom, and in which sum."""
    return limit.get("total"), limit.get("by"), limit.get("name"), limit.get("then")


def _verdict(old: Limit, new: Limit | None) -> str:
    if new is None or (_measure(old) == _measure(new) and _allows_more(old, new)):
        return "limit-weakened"
    if ("then" in new and "then" not in old) or ("name" in old and "name" not in new):
        return "limit-weakened"
    if differing_keys(old, new) == ["unit"]:
        return "summary-changed"  # Approvers and the model read it.
    is_count = "calls" in old and _measure(old) == _measure(new)
    return "limit-strengthened" if is_count else "limit-changed"


def _allows_more(old: Limit, new: Limit) -> bool:
    """In a span of the old length: 10 a day allows a burst that 3 an hour did not."""
    was, now = (each.get("calls", each.get("maximum", 0)) for each in (old, new))
    spans = old["per"] / new["per"] if new["per"] > 0 else math.inf
    return not math.isfinite(spans) or now * math.ceil(spans) > was
