"""Writes under deferred approval. Three calls make one: ask, approve and send."""

import sys
from collections.abc import Iterator

from github_tools import Tools

from benchmarks.subjects.timing import REPOSITORY, new_issue, run

tools = Tools(base_url=sys.argv[2])


def steps() -> Iterator[None]:
    while True:
        arguments = REPOSITORY | new_issue()
        assert not tools.call("create_issue", arguments)["ok"]
        yield
        (request,) = tools.operator.approvals()
        tools.operator.approve(request["id"], by="benchmark")
        yield
        assert tools.call("create_issue", arguments)["ok"]
        yield


step = steps().__next__
run(step, step, tools.close)
