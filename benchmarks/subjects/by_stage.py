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

from benchmarks.subjects.timing import WARM_UP
from toolcharter_runtime import pipeline

spent: dict[str, float] = {}
plan_of = pipeline.plan_of
calls, started = -WARM_UP, 0.0


class Timed:
    def __init__(self, stage: Any) -> None:
        self._stage = stage
        self._name = f"`{stage.__module__.rpartition('.')[2]}.{stage.__name__}`"

    async def __call__(self, call: object) -> Any:
        before = time.process_time()
        following = await self._stage(call)
        spent[self._name] = spent.get(self._name, 0) + time.process_time() - before
        return following


@functools.cache
def timed(*key: Any) -> Any:
    plan = plan_of(*key)
    return plan._replace(
        before_claim=tuple(map(Timed, plan.before_claim)),
        from_claim=tuple(map(Timed, plan.from_claim)),
    )


def plan_of_next_call(*key: Any) -> Any:
    global calls, started
    if calls == 0:
        spent.clear()
        started = time.process_time()
    calls += 1
    return timed(*key)


vars(pipeline)["plan_of"] = plan_of_next_call
runpy.run_module(f"benchmarks.subjects.{sys.argv[3]}")
spent["Outside the stages"] = time.process_time() - started - sum(spent.values())
print(json.dumps({stage: seconds / calls for stage, seconds in spent.items()}))
