"""Runs programs in turn and takes the medians of what they cost."""

import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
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

    def start(self) -> "subprocess.Popen[str]":
        return subprocess.Popen(
            [sys.executable, "-S", "-c", _GO_BETWEEN, *map(str, self.command)],
            env=os.environ | _CACHE_BYTECODE | dict(self.environment),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def whole_cost(self) -> Cost:
        return finish(self.start())[1]

    def cost_per_call(self) -> Cost:
        """For a subject that prints the time of one call itself."""
        printed, cost = finish(self.start())
        return Cost(float(printed), cost.megabytes)


def finish(process: "subprocess.Popen[str]") -> tuple[str, Cost]:
    """The last line that a program printed, and what it cost."""
    output, _ = process.communicate()
    if process.returncode:
        raise SystemExit(f"A measured program failed:\n{output}")
    *_, printed, usage = ["", *output.splitlines()]
    seconds, peak = map(float, usage.split())
    return printed, Cost(seconds, peak / _RSS_PER_MEGABYTE)


def in_turn(runs: Mapping[str, Callable[[], Cost]], rounds: int) -> dict[str, Cost]:
    """The first round only warms the bytecode and the file cache."""
    costs: dict[str, list[Cost]] = {name: [] for name in runs}
    for _ in range(rounds + 1):
        for name, run in runs.items():
            costs[name].append(run())
    return {
        name: Cost(*map(statistics.median, zip(*each[1:], strict=True)))
        for name, each in costs.items()
    }


def table(title: str, costs: Mapping[str, Cost], baseline: str) -> str:
    rows = [
        f"| {name} | {_time(cost.seconds)} | {cost.megabytes:.0f} MB "
        f"| {cost.seconds / costs[baseline].seconds:.2f} |"
        for name, cost in costs.items()
    ]
    heading = f"| {title} | CPU | Peak memory | Ratio |"
    return "\n".join([heading, "|---|--:|--:|--:|", *rows])


def _time(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.1 else f"{seconds * 1000:.2f} ms"
