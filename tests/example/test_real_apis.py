"""The overlays in specs/, on their full specs and against real or imitated servers."""

import base64
import json
import subprocess
import sys
import time

import httpx2
import pytest
import yaml

from tests.support.api import HANG_UP, Reply
from tests.support.gitea import Gitea
from tests.support.packages import ROOT, import_package, toolcharter
from tests.support.postgres import Postgres
from tests.support.stripe import STRIPE_KEY, direct, localstripe, paid_charge, refunded
from toolcharter_runtime.text import compact_json

# Refunds one amount when a line arrives, so that all processes start together.
REFUND = """
import sys
from stripe_tools import Tools
url, key, ledger, customer, charge, amount = sys.argv[1:]
with Tools(
    base_url=url, auth=key, ledger=ledger, timeout=300,
    context={"customer_id": customer}, approver=lambda request: True,
) as tools:
    tools.get_customer(customer=customer)
    print("ready", flush=True)
    input()
    result = tools.refund_charge(charge=charge, amount=int(amount))
    print("ok" if result["ok"] else result["error"]["code"])
"""


def generate_from(name, spec, out, change=None):
    overlay = ROOT / "specs" / f"{name}.overlay.yaml"
    if change:
        change(content := yaml.safe_load(overlay.read_bytes()))
        overlay = out / overlay.name
        overlay.write_text(yaml.safe_dump(content, sort_keys=False), "utf-8")
    result = toolcharter("generate", overlay, "--spec", spec, "--out", out, "--strict")
    assert result.exit_code == 0, result.output
    return import_package(out / f"{name}_tools")


def approve(request):
    return True


def data(result):
    assert result["ok"], result
    return result["data"]


def code(result):
    return "ok" if result["ok"] else result["error"]["code"]


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("packages")


@pytest.fixture(scope="module")
def github(outside_spec, out):
    return generate_from("github", outside_spec("github.json"), out)


@pytest.fixture(scope="module")
def stripe(outside_spec, out):
    def with_either_ledger(overlay):
        overlay["integrations"] = ["postgres"]

    return generate_from("stripe", outside_spec("stripe.json"), out, with_either_ledger)


@pytest.fixture(scope="module")
def stripe_api():
    with localstripe() as url, direct(url, f"Bearer {STRIPE_KEY}") as http:
        yield http


@pytest.fixture(scope="module")
def gitea():
    with Gitea() as server:
        yield server


@pytest.fixture(scope="module")
def gitea_package(gitea, out):
    return generate_from("gitea", gitea.spec_url, out)


@pytest.fixture
def gitea_tools(gitea, gitea_package):
    with gitea_package.Tools(base_url=gitea.url, auth=gitea.token) as tools:
        yield tools


@pytest.fixture
def repo(gitea):
    return {"owner": gitea.owner, "repo": gitea.new_repo()}


@pytest.fixture
def repo_api(gitea, repo):
    url = f"{gitea.url}/repos/{repo['owner']}/{repo['repo']}"
    with direct(url, f"token {gitea.token}") as http:
        yield http


def commit(http, file, **branches):
    content = {"content": base64.b64encode(file.encode()).decode(), **branches}
    return http.post(f"/contents/{file}", json=content).json()["commit"]["sha"]


def open_pull_request(http):
    commit(http, "first", branch="main")
    head = commit(http, "second", branch="main", new_branch="topic")
    pull = http.post("/pulls", json={"title": "Add", "head": "topic", "base": "main"})
    return pull.json()["number"], head


def test_github_and_stripe_pass_strict_mypy(github, stripe, out):
    mypy = [sys.executable, "-m", "mypy", "--strict", "github_tools", "stripe_tools"]
    # mypy cannot follow an editable install, and is slow to read the frameworks.
    (out / "mypy.ini").write_text(
        f"[mypy]\nmypy_path = {ROOT / 'generator'}\n"
        "[mypy-toolcharter_runtime.integrations.langchain.*,"
        "toolcharter_runtime.integrations.openai_agents,"
        "toolcharter_runtime.integrations.pydantic_ai]\nfollow_imports = skip\n"
    )
    done = subprocess.run(mypy, cwd=out, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout


def test_the_github_definitions_are_small(github):
    for provider in ("anthropic", "openai", "openai-responses", "gemini"):
        definitions = github.definitions(provider)
        assert len(definitions) == 5
        assert len(compact_json(definitions).encode()) <= 4900, provider


def test_githubs_example_issue_shrinks_to_a_tenth(github, outside_spec, api):
    spec = json.loads(outside_spec("github.json").read_bytes())
    issue = spec["components"]["examples"]["issue"]["value"]
    api.queue(Reply(issue))
    with github.Tools(base_url=api.url, auth="made-up-token") as tools:
        result = tools.get_issue(owner="o", repo="r", issue_number=issue["number"])
    assert data(result)["body"] == issue["body"]
    assert data(result)["labels"] == [{"name": issue["labels"][0]["name"]}]
    assert len(compact_json(result)) <= len(compact_json(issue)) / 10


def test_a_stripe_customer_keeps_its_metadata(stripe):
    metadata = {"plan": "gold & more", "seats": "12"}
    with localstripe() as url, stripe.Tools(base_url=url, auth=STRIPE_KEY) as tools:
        created = data(tools.create_customer(email="a@example.com", metadata=metadata))
        again = data(tools.create_customer(email="a@example.com", metadata=metadata))
        customer = data(tools.get_customer(customer=created["id"]))
        missing = tools.get_customer(customer="cus_nobody")
    assert again["id"] == created["id"]
    assert (customer["email"], customer["metadata"]) == ("a@example.com", metadata)
    assert missing["error"]["code"] == "customer_not_found"


def test_a_stripe_customer_refunds_only_their_own_within_a_daily_sum(
    stripe, stripe_api
):
    (ana, hers), (bo, his) = (paid_charge(stripe_api, n) for n in (90_000, 3000))
    url = str(stripe_api.base_url)
    with stripe.Tools(base_url=url, auth=STRIPE_KEY, approver=approve) as nobody:
        as_ana, as_bo = (nobody.view(context={"customer_id": c}) for c in (ana, bo))
        assert [c["id"] for c in data(as_ana.list_charges(customer=ana))["data"]] == [
            hers
        ]
        for tools in (as_ana, nobody):
            assert code(tools.list_charges(customer=bo)) == "other_customer"
            assert code(tools.refund_charge(charge=his, amount=1)) == "charge_not_found"
        assert code(as_ana.get_customer(customer=bo)) == "other_customer"
        by_bo = [as_bo.refund_charge(charge=his, amount=n) for n in (4000, 2000, 1001)]
        parts = (30_000, 20_001, 20_000, 1)
        by_ana = [as_ana.refund_charge(charge=hers, amount=n) for n in parts]
    assert list(map(code, by_bo)) == ["over_paid", "ok", "over_paid"]
    assert list(map(code, by_ana)) == ["ok", "limit_exceeded"] * 2
    assert (refunded(stripe_api, hers), refunded(stripe_api, his)) == (50_000, 2000)


def test_a_lost_stripe_refund_is_confirmed_by_its_key(stripe, stripe_api, api):
    customer, charge = paid_charge(stripe_api, 3000)
    api.default = proxy = Proxy(str(stripe_api.base_url).rstrip("/"))
    settings = {"context": {"customer_id": customer}, "approver": approve}
    with stripe.Tools(base_url=api.url, auth=STRIPE_KEY, **settings) as tools:
        proxy.drops = "replies"
        found, again = (tools.refund_charge(charge=charge, amount=500) for _ in "12")
        proxy.drops = "requests"
        unsent = tools.view(scope="later").refund_charge(charge=charge, amount=500)
    assert (found["data"], again["replayed"]) == (None, True)
    assert (
        unsent["error"]["effect"] == "unknown"
    )  # An equal refund is not taken for it.
    assert refunded(stripe_api, charge) == 500


def test_a_stripe_refund_counts_from_the_capture_and_can_fail_with_a_200(stripe, api):
    charge = {"customer": "cus_1", "currency": "usd", "amount": 900}
    charge |= {"amount_captured": 600, "amount_refunded": 100}
    failed = {"id": "re_1", "status": "failed"}
    api.default = lambda request: Reply(charge if request.method == "GET" else failed)
    settings = {"context": {"customer_id": "cus_1"}, "approver": approve}
    with stripe.Tools(base_url=api.url, auth=STRIPE_KEY, **settings) as tools:
        results = [tools.refund_charge(charge="ch_1", amount=n) for n in (501, 500)]
    assert list(map(code, results)) == ["over_paid", "rejected"]


def test_get_issue_shows_a_github_merge(github, api):
    merged = {"merged_at": "2026-01-02T03:04:05Z"}
    api.queue(Reply({"state": "closed", "pull_request": merged}))
    with github.Tools(base_url=api.url, auth="made-up-token") as tools:
        issue = data(tools.get_issue(owner="o", repo="r", issue_number=1))
    assert issue["pull_request"] == merged


@pytest.fixture(params=["sqlite", "postgres"])
def ledger(request, tmp_path):
    if request.param == "sqlite":
        yield str(tmp_path / "ledger.db")
    else:
        with Postgres() as server:
            yield server.new_database()


def test_sixteen_processes_never_refund_more_than_was_paid(
    stripe, out, stripe_api, ledger
):
    customer, charge = paid_charge(stripe_api, 3000)
    command = [sys.executable, "-c", REFUND, str(stripe_api.base_url), STRIPE_KEY]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    agents = {
        n: subprocess.Popen(
            [*command, ledger, customer, charge, str(n)], cwd=out, **pipes
        )
        for n in range(700, 716)  # any four fit, and no five
    }
    try:
        assert {agent.stdout.readline() for agent in agents.values()} == {"ready\n"}
        for agent in agents.values():
            print(file=agent.stdin, flush=True)
        outcomes = {n: agent.communicate()[0].strip() for n, agent in agents.items()}
    finally:
        for agent in agents.values():
            agent.kill()
    assert sorted(outcomes.values()) == ["ok"] * 4 + ["over_paid"] * 12
    assert refunded(stripe_api, charge) == sum(n for n in agents if outcomes[n] == "ok")


def test_a_github_merge_names_the_commit_that_was_approved(github, api):
    pull = {"title": "Add", "user": {"login": "ana"}, "base": {"ref": "main"}}
    api.default = lambda request: Reply(
        pull | {"head": {"sha": "abc"}} if request.method == "GET" else {"merged": True}
    )
    with github.Tools(base_url=api.url, auth="made-up-token") as tools:
        merge = {"owner": "o", "repo": "r", "pull_number": 56}
        assert code(tools.merge_pull_request(**merge)) == "approval_required"
        [asked] = tools.operator.approvals()
        tools.operator.approve(asked["id"], by="bo")
        assert data(tools.merge_pull_request(**merge))["merged"]
    assert asked["summary"] == 'Merge "Add" by ana into main of o/r, at abc'
    assert [r.json for r in api.requests if r.method == "PUT"] == [{"sha": "abc"}]


def test_an_issue_lives_and_closes_on_gitea_from_its_own_swagger(
    gitea, gitea_package, repo
):
    report = repo | {"title": "Crash on “ü”", "body": "Step 1\nStep 2"}
    tools = gitea_package.Tools(base_url=gitea.url, auth=gitea.token, approver=approve)
    with tools:
        number = data(tools.create_issue(**report))["number"]
        assert tools.create_issue(**report)["replayed"]
        [listed] = data(tools.list_issues(**repo))
        assert (listed["number"], listed["title"]) == (number, report["title"])

        assert tools.comment_on_issue(**repo, number=number, body="Me too")["ok"]
        issue = data(tools.get_issue(**repo, number=number))
        assert (issue["body"], issue["comments"]) == (report["body"], 1)

        assert data(tools.close_issue(**repo, number=number))["state"] == "closed"
        assert data(tools.list_issues(**repo, state="open")) == []
        missing = tools.get_issue(**repo, number=number + 1)
        assert missing["error"]["code"] == "issue_not_found"
    [stored] = gitea.issues(repo["repo"])
    assert (stored["title"], stored["state"]) == (report["title"], "closed")


def test_gitea_takes_a_label_by_name(gitea_tools, repo, repo_api):
    tools = gitea_tools.view(approver=approve)
    for n in range(55):  # more than one page
        repo_api.post("/labels", json={"name": f"area {n:02}", "color": "#aabbcc"})
    assert code(tools.create_issue(**repo, title="A", label="area")) == "unknown_label"
    assert code(tools.create_issue(**repo, title="B", label="area 54")) == "ok"
    assert code(tools.create_issue(**repo, title="C")) == "ok"
    assert code(tools.list_issues(**repo, labels="area 54,area")) == "unknown_label"
    [found] = data(tools.list_issues(**repo, labels="area 54"))
    assert (found["title"], found["labels"]) == ("B", [{"name": "area 54"}])
    assert len(data(tools.list_issues(**repo))) == 2


def test_close_issue_leaves_a_pull_request_open(gitea_tools, repo, repo_api):
    number, _ = open_pull_request(repo_api)
    closing = gitea_tools.view(approver=approve).close_issue(**repo, number=number)
    assert code(closing) == "not_an_issue"
    assert repo_api.get(f"/pulls/{number}").json()["state"] == "open"


def test_a_commit_pushed_after_the_approval_is_not_merged(gitea_tools, repo, repo_api):
    number, reviewed = open_pull_request(repo_api)

    def merge():
        return gitea_tools.merge_pull_request(**repo, number=number, method="merge")

    def approve_merge_of(head):
        assert code(merge()) == "approval_required"
        [asked] = gitea_tools.operator.approvals()
        assert head in asked["summary"]
        gitea_tools.operator.approve(asked["id"], by="ana")

    def wait_for_gitea(head):
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline:
            pull = repo_api.get(f"/pulls/{number}").json()
            if pull["mergeable"] and pull["head"]["sha"] == head:
                return
            time.sleep(0.2)

    approve_merge_of(reviewed)
    pushed = commit(repo_api, "unreviewed", branch="topic")
    wait_for_gitea(pushed)
    approve_merge_of(pushed)
    assert not repo_api.get(f"/pulls/{number}").json()["merged"]
    deadline = time.monotonic() + 120
    # Gitea checks a pushed branch in the background, and refuses to merge meanwhile.
    while code(merged := merge()) == "not_mergeable" and time.monotonic() < deadline:
        time.sleep(0.5)
        approve_merge_of(pushed)
    assert data(merged) == {"head": pushed}
    assert repo_api.get(f"/pulls/{number}").json()["merged"]


def test_gitea_refuses_a_commit_that_slips_in_after_the_last_lookup(
    gitea, gitea_package, repo, repo_api, api
):
    number, _ = open_pull_request(repo_api)

    def push_first(request):
        if request.method == "POST":
            commit(repo_api, "unreviewed", branch="topic")
        return forwarded(gitea.url, request)

    api.default = push_first
    with gitea_package.Tools(base_url=api.url, auth=gitea.token, approver=approve) as t:
        merging = t.merge_pull_request(**repo, number=number, method="merge")
    assert code(merging) in ("cannot_merge", "not_mergeable")
    assert not repo_api.get(f"/pulls/{number}").json()["merged"]


def forwarded(url, request):
    names = ("Authorization", "Content-Type")
    headers = {name: request.headers[name] for name in names if name in request.headers}
    reply = httpx2.request(
        request.method,
        url + request.target,
        headers=headers,
        content=request.body,
        timeout=60,
        trust_env=False,
        verify=False,  # plain HTTP, so loading certificates only costs time
    )
    return Reply(reply.content, reply.status_code)


class Proxy:
    """Answers for an `Api`. It can drop writes or their replies, and refuse reads."""

    def __init__(self, url):
        self.url, self.drops, self.refuses_reads = url, None, False

    def __call__(self, request):
        if request.method == "GET":
            if self.refuses_reads:
                return Reply(status=403)
            return forwarded(self.url, request)
        reply = None if self.drops == "requests" else forwarded(self.url, request)
        return HANG_UP if self.drops else reply


def test_undo_and_reconcile_on_gitea_when_replies_are_lost(
    gitea, repo, repo_api, api, tmp_path
):
    def undoable(overlay):
        place = {"owner": "args.owner", "repo": "args.repo"}
        comment = overlay["tools"]["comment_on_issue"]
        overlay["tools"] = {
            "comment_on_issue": comment
            | {"errors": {}, "not_for": "Reporting a new problem"}
            | {
                "reversible": {
                    "by": "delete_comment",
                    "with": place | {"id": "response.id"},
                }
            },
            "delete_comment": {
                "operation": "issueDeleteComment",
                "does": "Removes one comment from its issue for good.",
                "not_for": "Closing an issue",
                "level": "write",
                "reversible": False,
                "approval": "always",
                "output": "all",
                "accept": dict.fromkeys(
                    ("output-all", "untyped-output"), "It has no reply."
                ),
                "idempotency": {
                    "repeatable": False,
                    "confirm": {
                        "operation": "issueGetComment",
                        "with": place | {"id": "args.id"},
                        "happened": "status == 404",
                    },
                },
            },
        }
        overlay["tools"]["comment_on_issue"]["idempotency"] = {
            "confirm": {
                "operation": "issueGetComments",
                "with": place | {"index": "args.number"},
                "happened": "response.exists(comment, comment.body == args.body)",
                "absent_after": "1s",
            }
        }
        del overlay["defaults"]["lookups"]

    def shown():
        return {c["body"]: c["id"] for c in repo_api.get("/issues/1/comments").json()}

    repo_api.post("/issues", json={"title": "Crash"})
    package = generate_from("gitea", gitea.spec_url, tmp_path, undoable)
    api.default = proxy = Proxy(gitea.url)
    with package.Tools(base_url=api.url, auth=gitea.token, approver=approve) as tools:
        operator = tools.operator

        def comment(body):
            result = tools.comment_on_issue(**repo, number=1, body=body)
            return code(result), operator.trace()[-1]["operation_id"]

        (_, mistake), (_, withdrawn) = comment("Mistake"), comment("Withdrawn")
        tools.delete_comment(**repo, id=shown()["Withdrawn"])
        assert "has reversed it" in operator.why_not_undo(withdrawn)

        proxy.drops, proxy.refuses_reads = "requests", True
        _, unsent = comment("Unsent")
        proxy.drops = "replies"
        _, sent = comment("Sent")
        undoing = operator.undo(mistake, by="bia")["error"]["operation_id"]
        reports = operator.reconcile_in_detail()
        assert [report["status"] for report in reports.values()] == [403] * 3

        proxy.drops, proxy.refuses_reads = None, False
        time.sleep(1)
        found = {unsent: "not_happened", sent: "happened", undoing: "happened"}
        assert operator.reconcile(by="cy") == found
        assert operator.trace()[0]["undone"]["by"] == "bia"
        assert list(shown()) == ["Sent"]

        tools.delete_comment(**repo, id=shown()["Sent"])
        for body in ("Sent", "Unsent", "Mistake") * 2:
            assert comment(body)[0] == "ok"
    bodies = [each["body"] for each in repo_api.get("/issues/1/comments").json()]
    assert bodies == ["Sent", "Unsent", "Mistake"]


def test_confirm_settles_a_hundred_writes_whose_replies_are_lost(
    gitea, repo, repo_api, api, tmp_path
):
    def confirming(overlay):
        # Gitea stores `ref` as given, so it can carry the key. A title and a time
        # could not tell this write from an equal one just before it.
        overlay["tools"]["create_issue"]["idempotency"] |= {
            "field": "ref",
            "confirm": {
                "operation": "issueListIssues",
                "with": {"owner": "args.owner", "repo": "args.repo", "q": "args.title"},
                "happened": "response.exists(issue, issue.ref == key)",
            },
        }

    package = generate_from("gitea", gitea.spec_url, tmp_path, confirming)
    titles = [f"Report {n:03}" for n in range(100)]
    with package.Tools(base_url=api.url, auth=gitea.token, approver=approve) as tools:
        api.default = proxy = Proxy(gitea.url)
        proxy.drops = "replies"
        assert [code(tools.create_issue(**repo, title=t)) for t in titles] == [
            "ok"
        ] * 100
        assert all(tools.create_issue(**repo, title=t)["replayed"] for t in titles)
        assert tools.operator.unresolved() == []

        proxy.drops = "requests"
        twin = tools.view(scope="another").create_issue(**repo, title=titles[-1])
        assert code(twin) == "outcome_unknown"
    pages = [repo_api.get(f"/issues?limit=50&page={n}").json() for n in (1, 2, 3)]
    assert sorted(issue["title"] for page in pages for issue in page) == titles
