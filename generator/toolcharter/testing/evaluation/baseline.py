"""Compares a run with an earlier report."""

import json
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple, TypeAlias

from toolcharter.diagnostics import Place, unusable
from toolcharter.testing.evaluation.report import Change, Report


class Rates(NamedTuple):
    right: float
    wrong_writes: float


Baseline: TypeAlias = dict[tuple[str, str], Rates]  # by what is said, and the tool


def read_baseline(path: Path, prompts: set[tuple[str, str]]) -> Baseline:
    """The earlier rates of those prompts."""
    place, remedy = Place(str(path)), f"Write it with --save-baseline {path}."
    try:
        rates = _rates(json.loads(path.read_bytes()))
    except FileNotFoundError:
        raise unusable(place, "There is no such baseline.", remedy) from None
    except (ValueError, LookupError, TypeError, ArithmeticError, RecursionError):
        raise unusable(place, "This is no report of `eval`.", remedy) from None
    if not rates.keys() & prompts:
        raise unusable(place, "This baseline has none of the prompts.", remedy)
    return {prompt: each for prompt, each in rates.items() if prompt in prompts}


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


def _rates(report: Mapping[str, Any]) -> Baseline:
    repeats = report["repeats"]
    return {
        (each["say"], each["tool"]): Rates(
            each["right"] / repeats, each["wrong_writes"] / repeats
        )
        for each in report["prompts"]
    }
