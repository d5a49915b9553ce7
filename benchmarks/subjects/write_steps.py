"""Where a write's CPU time goes: `python -m … URL CALLS` prints each step's share.

A profiler would slow Python and not SQLite, so the steps are timed by wrapping them.
"""

import inspect
import json
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from github_tools import Tools
from github_tools._runtime.call import Call
from github_tools._runtime.ledger.store import Ledger
from github_tools._runtime.writes import WriteCall

from benchmarks.subjects.timing import new_issue

STEPS = {
    "Send, and read and trim the reply": [(Call, "send")],
    "Ledger: look up, then claim durably": [(Ledger, "claim")],
    "Ledger: store the result and the trail": [(Ledger, "settle")],
    "Check and redact the arguments": [(Call, "__init__"), (Call, "admit")],
    "Hash the keys": [(WriteCall, "__init__")],
    "Build the request, for approver and API": [
        (WriteCall, "_approves"),
        (Call, "request"),
    ],
}
spent: dict[str, float] = defaultdict(float)


@contextmanager
def counted(step: str) -> Iterator[None]:
    started = time.process_time()
    yield
    spent[step] += time.process_time() - started


def timed(step: str, method: Any) -> Any:
    async def awaited(*arguments: object) -> Any:
        with counted(step):
            return await method(*arguments)

    return awaited if inspect.iscoroutinefunction(method) else counted(step)(method)


with Tools(base_url=sys.argv[1], approver=lambda _: True) as tools:
    assert tools.create_issue(owner="octo", repo="hello", **new_issue())["ok"]
    for step, methods in STEPS.items():
        for owner, name in methods:
            setattr(owner, name, timed(step, getattr(owner, name)))
    with counted("all"):
        for _ in range(int(sys.argv[2])):
            assert tools.create_issue(owner="octo", repo="hello", **new_issue())["ok"]
print(json.dumps({step: spent[step] / spent["all"] for step in STEPS}))
