"""Runs programs in turn and takes the medians of what they cost."""

import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

# A child starts with its parent's peak memory, so a small go-between starts it.
_GO_BETWEEN = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss)
"""
# Containers often turn this off, and only what pip installed would then be warm.
_CACHE_BYTECODE = {"PYTHONDONTWRITEBYTECODE": ""}
_RSS_PER_MEGABYTE = 2**20 if sys.platform == "darwin" else 2**10


class Cost(NamedTuple):
    seconds: float  # of CPU, the program's children included
    megabytes: float  # peak resident memory


@dataclass(frozen=True)
class Program:
    command: Sequence[object]
    environment: Mapping[str, str]

    def __or__(self, environment: Mapping[str, str]) -> "Program":
        return Program(self.command, {**self.environment, **environment})

    def start(self) -> "subprocess.Popen[str]":
        return subprocess.Popen(
            [sys.executable, "-S", "-c", _GO_BETWEEN, *map(str, self.command)],
            env=os.environ | _CACHE_BYTECODE | dict(self.environment),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def whole_cost(self) -> Cost:
        return finish(self.start())[1]


def finish(process: "subprocess.Popen[str]") -> tuple[str, Cost]:
    """The last line that a program printed, and what it cost."""
    output, _ = process.communicate()
    if process.returncode:
        raise SystemExit(f"A measured program failed:\n{output}")
    *_, printed, usage = ["", *output.splitlines()]
    seconds, peak = map(float, usage.split())
    return printed, Cost(seconds, peak / _RSS_PER_MEGABYTE)


def in_turn(
    runs: Mapping[str, Callable[[], Cost]], rounds: int
) -> dict[str, list[Cost]]:
    """One more round comes first, and only warms the bytecode and the file cache."""
    costs: dict[str, list[Cost]] = {name: [] for name in runs}
    for _ in range(rounds + 1):
        for name, run in runs.items():
            costs[name].append(run())
    return {name: each[1:] for name, each in costs.items()}


def table(title: str, costs: Mapping[str, Sequence[Cost]], baseline: str) -> str:
    """Ratios are taken within each round, since the machine's speed drifts."""
    rows = []
    for name, each in costs.items():
        seconds, megabytes = map(statistics.median, zip(*each, strict=True))
        shown, spread = _ratio(each, costs[baseline])
        spread = "" if name == baseline else spread
        rows.append([name, _time(seconds), f"{megabytes:.0f} MB", shown, spread])
    return markdown([title, "CPU", "Peak memory", "Ratio", "Spread"], rows)


def ratio_to(costs: Sequence[Cost], baseline: Sequence[Cost]) -> str:
    return "{} ({})".format(*_ratio(costs, baseline))


def markdown(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [f"| {' | '.join(map(str, row))} |" for row in (heading, *rows)]
    lines.insert(1, "|---|" + "--:|" * (len(heading) - 1))
    return "\n".join(lines)


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:,.0f} ms"


def _ratio(costs: Sequence[Cost], baseline: Sequence[Cost]) -> tuple[str, str]:
    """Returns the median of the rounds' ratios, and their range."""
    pairs = zip(costs, baseline, strict=True)
    ratios = [own.seconds / base.seconds for own, base in pairs]
    ratio = statistics.median(ratios)
    shown = f"{ratio:.3f}" if ratio < 0.3 else f"{ratio:.2f}"
    return shown, f"{min(ratios):.2f} to {max(ratios):.2f}"


def _time(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.1 else f"{seconds * 1000:.2f} ms"
