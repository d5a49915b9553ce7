"""What every subject shares: `python -m SUBJECT first|read|write URL`.

`first` makes one read, so that what a subject builds lazily is counted as its start.
Otherwise each line of input is a turn, and says how many calls to make.
"""

import json
import os
import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from typing import TypeAlias

Work: TypeAlias = Callable[[], object]
AsyncWork: TypeAlias = Callable[[], Awaitable[object]]

WARM_UP = 30
REPORT = "turn:"
SETTINGS = json.loads(os.environ.get("BENCH_SETTINGS", "{}"))  # for our client
REPOSITORY = {"owner": "octo", "repo": "hello"}
ISSUE = {**REPOSITORY, "issue_number": 1347}
ISSUES_PATH = "/repos/{owner}/{repo}/issues".format_map(REPOSITORY)
ISSUE_PATH = f"{ISSUES_PATH}/{ISSUE['issue_number']}"


def new_issue() -> dict[str, str]:
    return {"title": f"Bug {os.urandom(8).hex()}", "body": "It breaks."}


def run(read: Work, write: Work, close: Work) -> None:
    call = write if sys.argv[1] == "write" else read
    for _ in calls_asked_for():
        call()
    close()  # whatever was put off, such as the trail, counts too
    print(time.process_time())


async def run_async(read: AsyncWork, write: AsyncWork, close: AsyncWork) -> None:
    call = write if sys.argv[1] == "write" else read
    for _ in calls_asked_for():
        await call()
    await close()
    print(time.process_time())


def calls_asked_for() -> Iterator[int]:
    """After each turn, print its wall time and the CPU time of all threads so far."""
    if sys.argv[1] == "first":
        yield 0
        return
    while line := sys.stdin.readline().strip():
        started = time.perf_counter()
        yield from range(int(line))
        print(REPORT, time.perf_counter() - started, time.process_time(), flush=True)
