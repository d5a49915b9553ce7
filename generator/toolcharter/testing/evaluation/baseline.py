"""Compares a run with an earlier report."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple, TypeAlias

from toolcharter.diagnostics import Place, unusable
from toolcharter.overlay.examples import NO_TOOL
from toolcharter.testing.evaluation.report import Change, Report
from toolcharter_runtime.contract import Prompt


class Rates(NamedTuple):
    right: float
    wrong_writes: float


Baseline: TypeAlias = dict[tuple[str, str], Rates]  # by what is said, and the tool


def read(path: Path, prompts: Iterable[Prompt]) -> Baseline:
    place, remedy = Place(str(path)), f"Write it with --save-baseline {path}."
    if not path.exists():
        raise unusable(place, "There is no such baseline.", remedy)
    rates = _stored(path)
    if rates.keys().isdisjoint((p["say"], p.get("tool", NO_TOOL)) for p in prompts):
        raise unusable(place, "This baseline has none of the prompts.", remedy)
    return rates


def check_replaceable(path: Path) -> None:
    if path.exists() and path.stat().st_size:
        _stored(path)


def save(path: Path, report: Report) -> None:
    alone = {key: value for key, value in report.items() if key != "baseline"}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(alone, indent=2) + "\n", encoding="utf-8")


def change(before: Baseline, report: Report) -> Change:
    now = _rates(report)
    pairs = [(key[0], before[key], now[key]) for key in now if key in before]
    return {
        "prompts": len(pairs),
        "score_before": fmean(old.right for _, old, _ in pairs),
        "score": fmean(new.right for _, _, new in pairs),
        "wrong_writes_before": fmean(old.wrong_writes for _, old, _ in pairs),
        "wrong_writes": fmean(new.wrong_writes for _, _, new in pairs),
        "worse": [say for say, old, new in pairs if _is_worse(new, old)],
        "better": [say for say, old, new in pairs if _is_worse(old, new)],
    }


def regressed(change: Change, tolerance: float) -> bool:
    fall = change["score_before"] - change["score"]
    rise = change["wrong_writes"] - change["wrong_writes_before"]
    return round(max(fall, rise), 9) > tolerance


def _is_worse(one: Rates, other: Rates) -> bool:
    return (one.right, -one.wrong_writes) < (other.right, -other.wrong_writes)


def _stored(path: Path) -> Baseline:
    try:
        return _rates(json.loads(path.read_bytes()))
    except (ValueError, LookupError, TypeError, ArithmeticError, RecursionError):
        message = "This is no report of `eval`."
        raise unusable(Place(str(path)), message, "Name another file.") from None


def _rates(report: Mapping[str, Any]) -> Baseline:
    repeats = report["repeats"]
    return {
        (each["say"], each["tool"]): Rates(
            each["right"] / repeats, each["wrong_writes"] / repeats
        )
        for each in report["prompts"]
    }
