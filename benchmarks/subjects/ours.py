"""The generated GitHub package, with everything on."""

import sys

from github_tools import Tools

from benchmarks.subjects.timing import ISSUE, REPOSITORY, SETTINGS, new_issue, run

tools = Tools(base_url=sys.argv[2], approver=lambda _: True, **SETTINGS)
tools.definitions("anthropic")
run(
    lambda: tools.get_issue(**ISSUE)["data"],
    lambda: tools.create_issue(**REPOSITORY, **new_issue())["data"],
    tools.close,
)
