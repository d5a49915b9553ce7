"""Where a call's CPU time goes: `python -m … read|write URL SUBJECT` runs that subject,
and then prints the seconds that one call spent in each stage.

A profiler would slow Python and not SQLite, so the stages are timed by wrapping them.
"""

import functools
import json
import runpy
import sys
import time
from typing import Any

from github_tools._runtime import stages

from benchmarks.subjects.timing import WARM_UP

spent: dict[str, float] = {}
stages_of = stages.stages_of
calls, started = -WARM_UP, 0.0


class Timed:
    def __init__(self, stage: Any) -> None:
        self._stage = stage
        self._name = f"`{stage.__module__.rpartition('.')[2]}.{stage.__name__}`"

    def __eq__(self, other: object) -> bool:
        """The call path finds a stage's place in the list by comparing."""
        return bool(other == self._stage)

    async def __call__(self, call: object) -> Any:
        before = time.process_time()
        following = await self._stage(call)
        spent[self._name] = spent.get(self._name, 0) + time.process_time() - before
        return following


@functools.cache
def timed(*key: Any) -> tuple[Timed, ...]:
    return tuple(map(Timed, stages_of(*key)))


def stages_of_next_call(*key: Any) -> tuple[Timed, ...]:
    global calls, started
    if calls == 0:
        spent.clear()
        started = time.process_time()
    calls += 1
    return timed(*key)


vars(stages)["stages_of"] = stages_of_next_call
runpy.run_module(f"benchmarks.subjects.{sys.argv[3]}")
spent["Outside the stages"] = time.process_time() - started - sum(spent.values())
print(json.dumps({stage: seconds / calls for stage, seconds in spent.items()}))
