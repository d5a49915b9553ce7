"""`diff` as a command, CONTRACTS.md, and the CI recipes."""

import json
import re
import shutil
import subprocess
from html import unescape

import pytest
from markdown_it import MarkdownIt

from tests.diff.samples import CONTRACTS, GONE, RULED, edited, project
from tests.support import needs
from tests.support.packages import (
    ROOT,
    obj,
    one_operation,
    read_tool,
    toolcharter,
    write_overlay,
    write_tool,
)
from toolcharter.emit.markdown import contracts_markdown

MARKUP = "a|b `c` <img src=x> [d](e) ~~f~~ _g_ @team\n::error::h ```\n# i \x1b[2J 5%0A"


@pytest.fixture
def diff(tmp_path):
    def run(new, *options):
        (tmp_path / "old.json").write_text(json.dumps(CONTRACTS))
        text = new if isinstance(new, str) else json.dumps(new)
        (tmp_path / "new.json").write_text(text)
        return toolcharter(
            "diff", tmp_path / "old.json", tmp_path / "new.json", *options
        )

    return run


def html(markdown):
    return MarkdownIt().enable(["table", "strikethrough"]).render(markdown)


def tags(markdown):
    return [tag for tag in re.findall(r"<(\w+)", html(markdown)) if tag != "code"]


def test_json_lists_permissions_first_and_fail_on_sets_the_status(diff):
    new = edited({"tools/0/timeout": 5, "tools/0/limit": GONE})
    result = diff(new, "--format", "json")
    assert result.exit_code == 0
    first, second = json.loads(result.stdout)
    assert first == {
        "tool": "refund",
        "kind": "permission",
        "rule": "limit-weakened",
        "message": "limit was 3 calls per 1h, now unset.",
    }
    assert second["kind"] == "safe"
    assert diff(new, "--fail-on", "breaking,permission").exit_code == 1
    assert diff(new, "--fail-on", "breaking", "--fail-on", "prompt").exit_code == 0
    assert diff(new, "--fail-on", "permissions").exit_code == 2
    assert "name one" in diff(new, "--spec", "newer.json").stderr
    assert json.loads(diff(CONTRACTS, "--format", "json").stdout) == []


def test_text_stays_text_in_every_format(diff):
    plain, marked = (edited({"tools/0/does": text}) for text in ("Pays.", MARKUP))
    assert tags(diff(marked, "--format", "markdown").stdout) == tags(
        diff(plain, "--format", "markdown").stdout
    )
    line, _summary = diff(marked).stdout.splitlines()
    assert r"\x1b[2J" in line
    result = diff(marked, "--format", "github", "--fail-on", "prompt")
    line, _summary = result.stdout.splitlines()
    assert line.startswith("::error file=")
    assert "5%250A" in line


@pytest.mark.parametrize(
    ("new", "complaint"),
    [
        ("[]", "not tool contracts"),
        ("{\n<<<<<<< HEAD\n", "new.json:2: error: This file holds a merge conflict"),
        ('{"format": 1, "format": 1}', "repeated"),
        pytest.param("[" * 5000, "not JSON", id="deep"),
        (edited({"format": 2}), "Upgrade toolcharter"),
        (edited({"tools/0/limit/calls": "3"}), "$.tools[0].limit.calls is not"),
        (edited({"tools/0/limit/calls": GONE}), "limit lacks 'calls'"),
        (edited({"tools/0/limit/total": "args.amount"}), "both counts calls and sums"),
        (edited({"tools/0/limit/1/maximum": GONE}, RULED), "[1] lacks 'maximum'"),
        (edited({"tools/0/rules/0/require": 1}, RULED), "require is not text"),
        (edited({"tools/0/output/keep/id": False}), "is not true or an object"),
        (edited({"tools/0/request": GONE}), "lacks 'request'"),
        (edited({"tools/1/name": "refund"}), "two tools"),
    ],
)
def test_an_unusable_file_is_refused(diff, new, complaint):
    result = diff(new)
    assert result.exit_code == 2
    assert complaint in result.stderr


def commit():
    git = [needs.program("git"), "-c", "user.name=t", "-c", "user.email=t@t.test"]
    for step in ("init", "add .", "commit --no-gpg-sign -m step"):
        subprocess.run([*git, *step.split()], check=True, capture_output=True)


def test_against_a_revision(tmp_path, monkeypatch):
    def rules(*paths):
        result = toolcharter("diff", "--against", "HEAD", "--format", "json", *paths)
        return [found["rule"] for found in json.loads(result.stdout)]

    monkeypatch.chdir(tmp_path)
    overlay, package = project(tmp_path / "a b"), tmp_path / "a b/out/demo_tools"
    commit()
    toolcharter("generate", overlay)
    assert rules(package) == rules() == ["tool-added"]
    commit()
    project(tmp_path / "a b", maximum=9000)
    assert rules(overlay) == ["write-input-loosened"]
    assert rules(package / "contracts.json") == []
    shutil.rmtree(package)
    assert rules(package) == rules() == ["tool-removed"]
    assert toolcharter("diff", "--against", "HEAD", "typo.json").exit_code == 2
    assert "fetch-depth" in toolcharter("diff", "--against", "origin/none").stderr


def test_against_says_in_one_line_that_the_runtime_changed(tmp_path, monkeypatch):
    def said(*options):
        result = toolcharter(
            "diff", "--against=HEAD", "--fail-on=safe,permission", *options
        )
        assert result.exit_code == 0
        return result

    monkeypatch.chdir(tmp_path)
    overlay, package = project(tmp_path, runtime="copied"), tmp_path / "out/demo_tools"
    toolcharter("generate", overlay)
    commit()
    for paths in ([], [overlay]):
        assert said(*paths).output == "No contract changed.\n"

    project(tmp_path, integrations=["mcp", "postgres"], runtime="copied")
    before_generating = said(overlay).stdout
    toolcharter("generate", overlay)
    _, line = said().stdout.splitlines()
    assert before_generating == said().stdout
    assert re.fullmatch(r"The runtime of demo_tools changed from \S+ to \S+", line)
    as_json = said("--format=json")
    assert (json.loads(as_json.stdout), as_json.stderr) == ([], f"{line}\n")
    assert f"::notice::{line}" in said("--format=github").stdout
    assert "runtime of `demo_tools` changed" in said("--format=markdown").stdout

    commit()
    (package / "_runtime/text.py").write_text("edited = True\n")
    assert "but not its version" in said().stdout

    (package / "_version.py").unlink()  # as the first release left it
    commit()
    toolcharter("generate", overlay)
    assert "changed from no recorded version to " in said().stdout


def test_contracts_page_states_each_contract():
    page = html(contracts_markdown(CONTRACTS))
    assert re.match(r"<h1>.*</h1>\n<table>", page)
    text = " ".join(re.sub("<[^>]+>", "", page).split())
    for fact in (
        "Does: Returns money.",
        "Not for: Stopping a shipment (use look)",
        "currency fixed &quot;brl&quot; body",
        "lines[].restock fixed true",
        "customer host context customer",
        "id string. Quote it to the customer.",
        "no_order 404 Check the id",
        "Reversible: no.",
        "amount &lt;= 100",
        "Limit: 3 calls per 1h",
        "at most once in 24h for the same order, amount",
        "The author's claim: this POST changes nothing",
    ):
        assert fact in text
    assert CONTRACTS["tools"][0]["description"] in page


def test_contracts_page_states_rules_reads_and_examples():
    page = html(contracts_markdown(RULED))
    text = " ".join(unescape(re.sub("<[^>]+>", "", page)).split())
    for fact in (
        "not_yours: This customer has no such order. (use look) Requires paid.",
        "paid.customer == context.customer Rule over_paid: At most {paid.total}",
        "Requires args.amount <= paid.total || size(parts) == 0",
        "paid: GET /orders (fetch) with id = args.order; null if it is not found.",
        "for each item of paid.parts; every page.",
        "by reading GET /refunds (fetch) with id = key. The write happened if size(",
        "still false after 5m, it did not.",
        'more than was paid order is "o1"; amount is 9000 principal is "ann"; ',
        'context.customer is "c1"; paid.customer is "c1"; paid.total is 4300 ',
        "4300 Refused, over_paid. At most … cents are left.",
        "a small one amount is 1 nothing given Allowed",
        "context: customer, tier (optional).",
        "fee computed paid.total / 100 body",
        "masked in the trail not sent",
        'Api-Version fixed "7" header',
        "encoded as base64, in a file named args.label",
        "left integer. Computed as paid.total - args.amount.",
        "Quote it to the customer. Decoded from base64.",
        "412 The author says that the write may have happened.",
        "only if response.ok.",
        "look by the same principal and context within 15m, with the same order.",
        "same value of args.order run one at a time.",
        "run look with order = response.id.",
        "Approval: needed unless args.amount <= 100 || paid.is_test, and past a limit.",
        "The approver reads: Refund {args.amount} of {paid.total}",
        "honours it for 1h",
        "Limit: 3 calls per 1h for each principal.",
        "sum of args.amount is at most 500000 cents per 24h for everyone together, ",
        "Arguments are repaired",
        "Edition: 2",
        "phrases: pt",
        "call.paused Wait.",
        'Refund o1. refund order is "o1"',
    ):
        assert fact in text


def test_what_the_tools_share_is_said_once_and_no_cell_is_empty():
    page = contracts_markdown(edited({"tools/0/timeout": 7}, RULED))
    assert page.count("**Timeout:**") == 2
    assert "**Timeout:** 7s." in page
    assert page.count("Arguments are repaired") == 1
    assert not re.search(r"\| -? \|", page)


def test_what_the_examples_share_is_said_once():
    examples = [
        {"name": name, "arguments": {}, "given": {"paid": paid}, "expect": "ok"}
        for name, paid in (
            ("first", {"total": 1, "tip": 5}),
            ("second", {"total": 1, "tip": 5}),
            ("third", {"total": 2}),
        )
    ]
    page = contracts_markdown(edited({"tools/0/examples": examples}, RULED))
    assert "Unless a row says otherwise, `paid.total` is `1`.\n" in page
    assert "| first | no arguments | `paid.tip` is `5` | Allowed |" in page
    assert "| third | no arguments | `paid.total` is `2` | Allowed |" in page


def test_the_page_and_the_description_spell_paths_with_their_lists(tmp_path):
    lines = {"type": "array", "items": obj(sku="string", total="integer")}
    spec = one_operation(returns=obj(lines=lines))
    tools = {
        "plain": read_tool(output=["lines.sku"]),
        "told": read_tool(output={"lines.sku": None, "lines.total": "In cents."}),
    }
    toolcharter("generate", write_overlay(tmp_path, spec, tools))
    page = (tmp_path / "out/demo_tools/CONTRACTS.md").read_text(encoding="utf-8")
    assert page.count("| `lines[].sku` |") == 2
    assert "| `lines[].total` | integer. In cents. |" in page
    assert "Output: lines[].sku." in page


def test_text_stays_text_in_the_contracts_page():
    paths = "does not_for/0/text description errors/404/hint output/meanings/id"
    paths += " request/path request/inputs/1/name request/inputs/3/fixed"
    plain, marked = (
        contracts_markdown(edited({f"tools/0/{path}": text for path in paths.split()}))
        for text in ("plain", MARKUP)
    )
    assert tags(marked) == tags(plain)
    assert "\x1b" not in marked


def test_expressions_and_examples_stay_text_in_the_contracts_page():
    paths = """rules/0/require rules/1/says lookups/paid/arguments/id lookups/parts/each
        lookups/paid/request/path lookups/paid/operation_id approval/unless success lock
        approval/summary limit/1/total limit/1/by after/same/0
        reversible/arguments/order
        idempotency/confirm/happened examples/0/name examples/0/arguments/order
        examples/0/given/paid/total request/inputs/6/value request/inputs/2/filename
        request/headers/Api-Version output/computed/left variables/context/0"""
    paths = [f"tools/0/{path}" for path in paths.split()]
    paths += ["prompts/0/say", "phrases/call.paused"]
    plain, marked = (
        contracts_markdown(edited(dict.fromkeys(paths, text), RULED))
        for text in ("plain", f"{MARKUP} the end")
    )
    assert tags(marked) == tags(plain)
    # A bar that ended a cell would push the rest out of its row.
    assert html(marked).count("the end") == html(plain).count("plain")
    assert "\x1b" not in marked


def test_the_workflow_recipes_pass_actionlint(tmp_path):
    page = (ROOT / "docs/ci.md").read_text(encoding="utf-8")
    recipes = re.findall(r"(?s)```yaml\n# \.github/workflows/(\S+)\n(.*?)```", page)
    assert len(recipes) == 2
    for name, text in recipes:
        assert "vars." not in text  # a pull request from a fork gets none
        (tmp_path / name).write_text(text, encoding="utf-8")
        command = [needs.program("actionlint"), name]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
        assert done.returncode == 0, done.stdout


def test_the_manual_shows_what_diff_prints(tmp_path):
    def overlay(name, maximum, **keys):
        spec = one_operation(
            "POST /refunds", body=obj(amount={"type": "integer", "maximum": maximum})
        )
        spec["paths"] |= one_operation(returns=obj(total="integer"), operationId="get")[
            "paths"
        ]
        rules = {
            "not_paid": {"require": "order.total > 0", "says": "It was free."}
        } | keys
        tool = write_tool(lookups={"order": {"operation": "get"}}, rules=rules)
        return write_overlay(tmp_path / name, spec, {"refund_order": tool})

    rule = {"require": "args.amount <= order.total", "says": "That is too much."}
    result = toolcharter(
        "diff", overlay("a", 5000, over_paid=rule), overlay("b", 10000)
    )
    page = (ROOT / "docs/ci.md").read_text(encoding="utf-8")
    assert f"```text\n{result.stdout}```" in page, result.output
