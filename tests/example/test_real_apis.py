"""The overlays in specs/, on their full specs and against real or imitated servers."""

import json
import subprocess
import sys

import pytest

from tests.support.api import Reply
from tests.support.gitea import Gitea
from tests.support.packages import ROOT, import_package, toolcharter
from tests.support.stripe import STRIPE_KEY, localstripe
from toolcharter.runtime.text import compact_json


def generate_from(name, spec, out):
    overlay = ROOT / "specs" / f"{name}.overlay.yaml"
    result = toolcharter("generate", overlay, "--spec", spec, "--out", out, "--strict")
    assert result.exit_code == 0, result.output
    return import_package(out / f"{name}_tools")


def approve(request):
    return True


def data(result):
    assert result["ok"], result
    return result["data"]


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("packages")


@pytest.fixture(scope="module")
def github(outside_spec, out):
    return generate_from("github", outside_spec("github.json"), out)


@pytest.fixture(scope="module")
def stripe(outside_spec, out):
    return generate_from("stripe", outside_spec("stripe.json"), out)


def test_github_and_stripe_pass_strict_mypy(github, stripe, out):
    mypy = [sys.executable, "-m", "mypy", "--strict", "github_tools", "stripe_tools"]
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


def test_an_issue_lives_and_closes_on_gitea_from_its_own_swagger(tmp_path):
    with Gitea() as gitea:
        package = generate_from("gitea", gitea.spec_url, tmp_path)
        repo = {"owner": gitea.owner, "repo": gitea.new_repo()}
        report = repo | {"title": "Crash on “ü”", "body": "Step 1\nStep 2"}
        tools = package.Tools(base_url=gitea.url, auth=gitea.token, approver=approve)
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
