"""httpx2 alone: no validation, trimming, ledger or trail."""

import sys

import httpx2

from benchmarks.subjects.timing import ISSUE, new_issue, run

client = httpx2.Client(base_url=sys.argv[2], headers={"Authorization": "Bearer bench"})
issues = f"/repos/{ISSUE['owner']}/{ISSUE['repo']}/issues"
run(
    lambda: client.get(f"{issues}/{ISSUE['issue_number']}").raise_for_status().json(),
    lambda: client.post(issues, json=new_issue()).raise_for_status().json(),
    client.close,
)
