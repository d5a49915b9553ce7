"""What every subject shares: `python -m SUBJECT ready|read|write URL CALLS`."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

WARM_UP = 30
ISSUE = {"owner": "octo", "repo": "hello", "issue_number": 1347}


def new_issue() -> dict[str, str]:
    return {"title": f"Bug {os.urandom(8).hex()}", "body": "It breaks."}


@contextmanager
def seconds_per_call(calls: int) -> Iterator[None]:
    """Print the CPU time of one call, counting every thread."""
    started = time.process_time()
    yield
    print((time.process_time() - started) / calls)


def run(
    read: Callable[[], object], write: Callable[[], object], close: Callable[[], object]
) -> None:
    if sys.argv[1] == "ready":
        return
    call, calls = {"read": read, "write": write}[sys.argv[1]], int(sys.argv[3])
    for _ in range(WARM_UP):
        call()
    with seconds_per_call(calls):
        for _ in range(calls):
            call()
        close()  # whatever was put off, such as the trail, counts too
