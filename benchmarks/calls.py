"""The CPU time of one call: beside a bare httpx2 client and the peers, and by stage."""

import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks import peers
from benchmarks.bench import OURS, RELEASED, Bench, loopback_api
from benchmarks.measuring import Program, finish, markdown, ratio_to, table
from benchmarks.subjects.timing import WARM_UP
from benchmarks.turns import alternate, per_call, playing

_RULE = {
    "require": "args.issue_number <= 5000 && args.owner == 'octo'",
    "says": "That issue is not yours.",
}


def calling(bench: Bench) -> Iterator[str]:
    peers.python_client_generator(bench).whole_cost()
    with loopback_api(bench.example_issue) as url:
        yield _compare(bench, "A read", _sync_subjects(bench, "read", url))
        subjects = _sync_subjects(bench, "write", url)
        floor = bench.subject("floor", "write", url)
        subjects["httpx2 and one durable SQLite row"] = floor
        yield _compare(bench, "A write", subjects)


def awaiting(bench: Bench) -> Iterator[str]:
    """FastMCP is async only, and async costs more, so it is compared apart."""
    with loopback_api(bench.example_issue) as url:
        for work in ("read", "write"):
            subjects = {
                "httpx2": bench.subject("bare_async", work, url),
                **bench.both_releases("ours_async", work, url),
                "FastMCP": peers.cut_fast_mcp(bench, work, url),
            }
            yield _compare(bench, f"An async {work}", subjects)


def with_a_rule(bench: Bench) -> Iterator[str]:
    ruled = _ruled(bench)
    with loopback_api(bench.example_issue) as url:
        subjects = {
            "No rule": bench.subject("ours", "read", url),
            "A rule with no lookup": bench.subject("ours", "read", url, packages=ruled),
            "No rule, again": bench.subject("ours", "read", url),
        }
        yield _compare(bench, "A read", subjects)


def by_stage(bench: Bench) -> Iterator[str]:
    profiles = {
        "write": {
            "Sync": ("ours", bench.packages),
            "Async": ("ours_async", bench.packages),
        },
        "read": {
            "No rule": ("ours", bench.packages),
            "A rule": ("ours", _ruled(bench)),
        },
    }
    with loopback_api(bench.example_issue) as url:
        for work, subjects in profiles.items():
            programs = {
                name: bench.subject("by_stage", work, url, module, packages=folder)
                for name, (module, folder) in subjects.items()
            }
            with playing(programs) as players:
                alternate(players, WARM_UP + 3 * bench.calls)
                columns = [json.loads(finish(p.process)[0]) for p in players.values()]
            yield markdown(
                [f"Stage of a {work}", *subjects],
                [
                    [stage, *(_share(each, stage) for each in columns)]
                    for stage in columns[-1]
                ],
            )


def _sync_subjects(bench: Bench, work: str, url: str) -> dict[str, Program]:
    return {
        "httpx2": bench.subject("bare", work, url),
        **bench.both_releases("ours", work, url),
        "openapi-python-client": bench.peer("python_client", work, url),
    }


def _compare(bench: Bench, title: str, subjects: dict[str, Program]) -> str:
    costs = per_call(subjects, bench.call_rounds, bench.calls)
    text = table(title, costs, next(iter(subjects)))
    if RELEASED in costs:
        text += (
            f"\n\nAgainst the first release: {ratio_to(costs[OURS], costs[RELEASED])}."
        )
    return text


def _ruled(bench: Bench) -> Path:
    return bench.build(get_issue={"rules": {"not_yours": _RULE}})


def _share(seconds: dict[str, float], stage: str) -> str:
    if stage not in seconds:
        return ""
    return (
        f"{seconds[stage] * 1e6:.0f} µs, {seconds[stage] / sum(seconds.values()):.0%}"
    )
