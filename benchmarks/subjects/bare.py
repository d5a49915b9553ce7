"""httpx2 alone: no validation, trimming, ledger or trail."""

import sys

import httpx2

from benchmarks.subjects.timing import ISSUE_PATH, ISSUES_PATH, new_issue, run

client = httpx2.Client(base_url=sys.argv[2], headers={"Authorization": "Bearer bench"})
run(
    lambda: client.get(ISSUE_PATH).raise_for_status().json(),
    lambda: client.post(ISSUES_PATH, json=new_issue()).raise_for_status().json(),
    client.close,
)
