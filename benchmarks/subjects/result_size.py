"""`python -m … URL` prints the bytes of compact JSON that a model gets for an issue."""

import json
import sys

from github_tools import Tools

from benchmarks.subjects.timing import ISSUE

with Tools(base_url=sys.argv[1]) as tools:
    result = tools.get_issue(**ISSUE)
assert result["ok"]
print(len(json.dumps(result, separators=(",", ":")).encode()))
