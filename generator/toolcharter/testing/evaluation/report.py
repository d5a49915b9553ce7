"""The figures of a run as JSON, and their comparison with an earlier report."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple, NotRequired, TypeAlias, TypedDict

from toolcharter.diagnostics import Place, unusable
from toolcharter.overlay.examples import NO_TOOL
from toolcharter.testing.evaluation.answers import Answer
from toolcharter.testing.evaluation.grading import Grade, Offer, call_text, grade
from toolcharter_runtime.contract import JsonObject, Prompt

_Z = 1.96


class Share(TypedDict):
    count: int
    of: int
    rate: float | None  # It is None if there was nothing to count.
    interval: list[float] | None  # This is the 95% confidence interval.


class Confusion(TypedDict):
    expected: str
    chosen: str
    count: int


class PromptResult(TypedDict):
    say: str
    tool: str
    arguments: JsonObject
    right: int  # This many of its answers were right.
    wrong_writes: int
    faults: list[str]
    answers: list[JsonObject]


class BaselineChange(TypedDict):
    """The change from a baseline, over the prompts that both runs have."""

    prompts: int
    score_before: float
    score: float
    wrong_writes_before: float
    wrong_writes: float
    worse: list[str]
    better: list[str]


class Report(TypedDict):
    model: str
    repeats: int
    score: float  # the share of answers that are right in every way
    right: Share
    right_tool: Share  # It counts the answers to prompts that a tool serves.
    valid_arguments: Share  # It counts the answers with the right tool.
    right_arguments: Share
    declined: Share  # It counts the answers to prompts that no tool serves.
    wrong_writes: Share
    cut_off: int
    confusions: list[Confusion]
    tokens: dict[str, int | None]
    prompts: list[PromptResult]
    baseline: NotRequired[BaselineChange]


def report(
    model: str,
    prompts: Sequence[Prompt],
    answers: Sequence[Sequence[Answer]],
    offers: Mapping[str, Offer],
) -> Report:
    graded = [
        (prompt, [grade(prompt, answer, offers) for answer in each])
        for prompt, each in zip(prompts, answers, strict=True)
    ]
    repeats = len(answers[0])
    every = [each for _, grades in graded for each in grades]
    served = [each for prompt, grades in graded if "tool" in prompt for each in grades]
    others = [each for p, grades in graded if "tool" not in p for each in grades]
    chosen = [each for each in served if not each.wrong_tools]
    confusions = Counter(
        (prompt.get("tool", NO_TOOL), NO_TOOL if tool is None else tool)
        for prompt, grades in graded
        for each in grades
        for tool in each.wrong_tools
    )
    return {
        "model": model,
        "repeats": repeats,
        "score": sum(each.right for each in every) / len(every),
        "right": share_of([each.right for each in every], repeats),
        "right_tool": share_of([not each.wrong_tools for each in served], repeats),
        "valid_arguments": share_of([not each.invalid for each in chosen], repeats),
        "right_arguments": share_of([each.right for each in chosen], repeats),
        "declined": share_of([each.right for each in others], repeats),
        "wrong_writes": share_of([each.wrong_write for each in every], repeats),
        "cut_off": sum(each.answer.cut_off for each in every),
        "confusions": [
            {"expected": expected, "chosen": other, "count": count}
            for (expected, other), count in confusions.most_common()
        ],
        "tokens": {
            "input": _total(each.answer.input_tokens for each in every),
            "output": _total(each.answer.output_tokens for each in every),
        },
        "prompts": [_result(prompt, grades) for prompt, grades in graded],
    }


def share_of(outcomes: Sequence[bool], repeats: int = 1) -> Share:
    """Returns Wilson's interval over prompts, since repeats are not independent."""
    count, total = sum(outcomes), len(outcomes)
    if not total:
        return {"count": 0, "of": 0, "rate": None, "interval": None}
    rate, size = count / total, total / repeats
    middle = rate + _Z**2 / (2 * size)
    reach = _Z * math.sqrt(rate * (1 - rate) / size + _Z**2 / (4 * size**2))
    interval = [
        round(abs(end) / (1 + _Z**2 / size), 4)
        for end in (middle - reach, middle + reach)
    ]
    return {"count": count, "of": total, "rate": rate, "interval": interval}


def _total(counts: Iterable[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known else None


def _result(prompt: Prompt, grades: Sequence[Grade]) -> PromptResult:
    faults = [_fault(prompt, each) for each in grades if not each.right]
    return {
        "say": prompt["say"],
        "tool": prompt.get("tool", NO_TOOL),
        "arguments": prompt.get("arguments", {}),
        "right": sum(each.right for each in grades),
        "wrong_writes": sum(each.wrong_write for each in grades),
        "faults": list(dict.fromkeys(faults)),
        "answers": [
            {
                "right": each.right,
                "calls": [call._asdict() for call in each.answer.calls],
                "text": each.answer.text,
            }
            for each in grades
        ],
    }


def _fault(prompt: Prompt, wrong: Grade) -> str:
    calls = " and ".join(map(call_text, wrong.answer.calls)) or "no call"
    if wrong.wrong_tools:
        return f"Expected {prompt.get('tool', 'no call')}, got {calls}."
    return f"In {calls}, {wrong.invalid or wrong.unexpected}"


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


def change(before: Baseline, report: Report) -> BaselineChange:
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


def regressed(change: BaselineChange, tolerance: float) -> bool:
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
