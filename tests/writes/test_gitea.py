"""Gitea ignores idempotency keys, so only the ledger stands against a duplicate."""

from tests.support.gitea import Gitea
from tests.support.packages import obj, one_operation, parameter, write_tool

SPEC = one_operation(
    "POST /repos/{owner}/{repo}/issues",
    parameters=[parameter("owner", "path"), parameter("repo", "path")],
    body=obj(["title"], title="string"),
    returns=obj(number="integer"),
)
AUTH = {"type": "header", "name": "Authorization", "prefix": "token ", "env": "TOKEN"}


def test_creating_the_same_issue_twice_leaves_one(generate):
    package = generate(SPEC, {"create": write_tool(output=["number"])}, auth=AUTH)
    with Gitea() as gitea:
        repo, results = gitea.new_repo(), []
        for _ in "12":
            with package.Tools(
                base_url=gitea.url, auth=gitea.token, approver=lambda _: True
            ) as tools:
                results.append(tools.create(owner=gitea.owner, repo=repo, title="Once"))
        assert [issue["title"] for issue in gitea.issues(repo)] == ["Once"]
    assert [result["data"] for result in results] == [{"number": 1}] * 2
    assert results[1]["replayed"] is True
