"""One of several writers: `python -m … URL START SECONDS` prints how many it made."""

import os
import sys
import time

from github_tools import Tools

from benchmarks.subjects.timing import new_issue

start, seconds = map(float, sys.argv[2:])
principal = f"agent-{os.getpid()}"
with Tools(base_url=sys.argv[1], approver=lambda _: True, principal=principal) as tools:
    assert tools.create_issue(owner="octo", repo="hello", **new_issue())["ok"]
    time.sleep(max(0, start - time.time()))
    written = 0
    while time.time() < start + seconds:
        written += tools.create_issue(owner="octo", repo="hello", **new_issue())["ok"]
print(written)
