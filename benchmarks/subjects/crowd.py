"""One of several writers: `python -m … URL SECONDS` prints how many it made.

The time starts when its turns are over.
"""

import os
import sys
import time

from github_tools import Tools

from benchmarks.subjects.timing import calls_asked_for, new_issue

principal = f"agent-{os.getpid()}"
with Tools(base_url=sys.argv[1], approver=lambda _: True, principal=principal) as tools:
    for _ in calls_asked_for():
        assert tools.create_issue(owner="octo", repo="hello", **new_issue())["ok"]
    end, written = time.monotonic() + float(sys.argv[2]), 0
    while time.monotonic() < end:
        written += tools.create_issue(owner="octo", repo="hello", **new_issue())["ok"]
print(written)
