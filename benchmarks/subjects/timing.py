"""What every subject shares: `python -m SUBJECT first|read|write URL CALLS`.

`first` makes one read, so that what a subject builds lazily is counted as its start.
"""

import os
import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

Work: TypeAlias = Callable[[], object]
AsyncWork: TypeAlias = Callable[[], Awaitable[object]]

_WARM_UP = 30
REPOSITORY = {"owner": "octo", "repo": "hello"}
ISSUE = {**REPOSITORY, "issue_number": 1347}
ISSUES_PATH = "/repos/{owner}/{repo}/issues".format_map(REPOSITORY)
ISSUE_PATH = f"{ISSUES_PATH}/{ISSUE['issue_number']}"


def new_issue() -> dict[str, str]:
    return {"title": f"Bug {os.urandom(8).hex()}", "body": "It breaks."}


def run(read: Work, write: Work, close: Work) -> None:
    call = write if sys.argv[1] == "write" else read
    warm_up, calls = _counts()
    for _ in range(warm_up):
        call()
    with _seconds_per_call(calls):
        for _ in range(calls):
            call()
        close()  # whatever was put off, such as the trail, counts too


async def run_async(read: AsyncWork, write: AsyncWork, close: AsyncWork) -> None:
    call = write if sys.argv[1] == "write" else read
    warm_up, calls = _counts()
    for _ in range(warm_up):
        await call()
    with _seconds_per_call(calls):
        for _ in range(calls):
            await call()
        await close()


def _counts() -> tuple[int, int]:
    return (0, 1) if sys.argv[1] == "first" else (_WARM_UP, int(sys.argv[3]))


@contextmanager
def _seconds_per_call(calls: int) -> Iterator[None]:
    """Print the CPU time of one call, counting every thread."""
    started = time.process_time()
    yield
    print((time.process_time() - started) / calls)
