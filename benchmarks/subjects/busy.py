"""One principal writes from many threads, and another now and then.

Run it as `python -m … URL THREADS SECONDS`.
"""

import json
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait

from github_tools import Tools

from benchmarks.subjects.timing import REPOSITORY, new_issue

threads, seconds = map(int, sys.argv[2:])


def write(view: Tools) -> str:
    result = view.call("create_issue", REPOSITORY | new_issue())
    return "ok" if result["ok"] else result["error"]["code"]


def keep_writing() -> list[str]:
    outcomes = []
    while time.monotonic() < started + seconds:
        outcomes.append(write(busy))
    return outcomes


with (
    Tools(base_url=sys.argv[1]) as tools,
    ThreadPoolExecutor(threads) as pool,
):
    busy, other = tools.view(principal="busy"), tools.view(principal="other")
    assert write(busy) == write(other) == "ok"
    started = time.monotonic()
    writers = [pool.submit(keep_writing) for _ in range(threads)]
    ends: list[float] = []
    for writer in writers:
        writer.add_done_callback(lambda _: ends.append(time.monotonic()))
    waits, others = [], []
    while wait(writers, timeout=0.1).not_done:
        before = time.monotonic()
        others.append(write(other))
        waits.append(time.monotonic() - before)
outcomes = Counter(outcome for writer in writers for outcome in writer.result())
rate = outcomes["ok"] / (max(ends) - started)
outcomes.update(others)
del outcomes["ok"]
print(json.dumps({"rate": rate, "refused": outcomes, "waits": waits}))
