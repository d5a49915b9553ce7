"""A report for a person at a terminal."""

from collections.abc import Iterator

from toolcharter.testing.evaluation.report import BaselineChange, Report, Share
from toolcharter_runtime.text import shorten


def report_lines(report: Report) -> Iterator[str]:
    for prompt in report["prompts"]:
        if prompt["faults"]:
            right = f"{prompt['right']} of {report['repeats']} right"
            yield f"{shorten(prompt['say'], 100)} ({right})"
            yield from (f"  {fault}" for fault in prompt["faults"])
    if report["score"] < 1:
        yield ""
    yield f"{report['model']}, with 95% intervals:"
    for label, share in (
        ("Score", report["right"]),
        ("Right tool", report["right_tool"]),
        ("  valid arguments", report["valid_arguments"]),
        ("  right arguments", report["right_arguments"]),
        ("Declined, where no tool serves", report["declined"]),
        ("Wrongly attempted writes", report["wrong_writes"]),
    ):
        if share["of"]:
            yield f"  {label:32}{share_text(share)}"
    for each in report["confusions"]:
        chosen = f"{each['chosen']} instead of {each['expected']}"
        yield f"Confused: {chosen} ({each['count']})"
    if report["cut_off"]:
        yield f"Answers cut off by the limit on tokens: {report['cut_off']}"
    if counted := {kind: n for kind, n in report["tokens"].items() if n is not None}:
        yield f"Tokens: {', '.join(f'{n:,} {kind}' for kind, n in counted.items())}"
    if "baseline" in report:
        yield from _change_lines(report["baseline"], len(report["prompts"]))


def share_text(share: Share) -> str:
    low, high = share["interval"] or (0, 1)
    rate = f"{share['rate'] or 0:.0%} ({low:.0%} to {high:.0%})"
    return f"{share['count']} of {share['of']}, {rate}"


def _change_lines(change: BaselineChange, prompts: int) -> Iterator[str]:
    yield f"Against the baseline, which has {change['prompts']} of {prompts} prompts:"
    yield f"  Score: {change['score_before']:.0%}, now {change['score']:.0%}"
    writes = f"{change['wrong_writes_before']:.0%}, now {change['wrong_writes']:.0%}"
    yield f"  Wrongly attempted writes: {writes}"
    yield from (f"  Worse: {shorten(say, 100)}" for say in change["worse"])
    yield from (f"  Better: {shorten(say, 100)}" for say in change["better"])
