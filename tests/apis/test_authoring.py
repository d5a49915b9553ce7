"""`init` and `list` with a second API."""

import json
import re

import pytest
import yaml

from tests.apis.two_apis import overlay, save
from tests.support.packages import toolcharter
from toolcharter.build import build_contracts
from toolcharter.diff.compare import compare

FIRST = """\
# Our agent.
toolcharter: 3
package: billing_tools
spec: billing.json  # from the vendor
out: out
auth:
- {type: bearer, env: BILLING_KEY}

# Each was reviewed.
tools:
    get_record: &read  # the only read
        operation: getRecord
        does: Returns one charge of the customer.
        not_for: Refunds.
        level: read
        output: [id]
    quote: {<<: *read, operation: quote, does: Prices a refund before it is made.}
# The end.
"""


def add_tracker(path, *operations):
    spec = path.parent / "tracker.json"
    return toolcharter("init", spec, *operations, "--api", "tracker", "-o", path)


def decided(path):
    text = path.read_text("utf-8")
    for key, value in {"reversible": "false", "approval": "always"}.items():
        text = text.replace(f"{key}: TODO", f"{key}: {value}")
    path.write_text(re.sub(r": TODO\b", ": Some words.", text), "utf-8")
    return build_contracts(path).contracts


@pytest.mark.parametrize(
    "saved",
    [
        FIRST,
        "\ufeff" + FIRST.replace("\n", "\r\n"),
        FIRST.removesuffix("\n# The end.\n"),
    ],
    ids=["plain", "windows", "no last newline"],
)
def test_init_adds_a_second_api_and_changes_no_tool(tmp_path, saved):
    path = save(tmp_path, "")
    path.write_bytes(saved.encode())
    before = build_contracts(path).contracts
    result = add_tracker(path, "getRecord")
    assert result.exit_code == 0, result.output
    assert "BILLING_TOOLS_BILLING_" in result.stderr
    assert (b"\r\n" in path.read_bytes()) == ("\r\n" in saved)
    assert set(re.findall("# .*[^\r\n]", saved)) <= set(
        re.findall("# .*", path.read_text())
    )
    assert add_tracker(path, "file").exit_code == 0
    after = decided(path)
    assert {tool["name"]: tool["request"]["api"] for tool in after["tools"]} == {
        "get_record": "billing",
        "quote": "billing",
        "tracker_get_record": "tracker",
        "file": "tracker",
    }
    assert not {found.tool for found in compare(before, after)} & {
        "get_record",
        "quote",
    }


def test_init_starts_an_overlay_with_apis(tmp_path):
    path = save(tmp_path, "").with_name("new.yaml")
    assert add_tracker(path, "getRecord").exit_code == 0
    billing = ("init", tmp_path / "billing.json", "quote", "--api", "billing")
    assert toolcharter(*billing, "-o", path).exit_code == 0
    assert list(decided(path)["apis"]) == ["tracker", "billing"]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(yaml.safe_load(FIRST)),
        json.dumps(yaml.safe_load(FIRST), indent=2),
        FIRST.partition("tools:\n")[0] + "tools: {a: {operation: quote}}\n",
        FIRST.partition("tools:\n")[0] + "tools: {}\n",
        "openapi: 3.1.0\n",
    ],
)
def test_init_leaves_alone_what_it_cannot_add_to(tmp_path, text):
    path = save(tmp_path, text)
    result = add_tracker(path, "file")
    assert result.exit_code == 2
    assert "--output -" in result.stderr
    assert path.read_text("utf-8") == text


def test_list_finds_the_operations_of_an_overlays_api(tmp_path):
    path = save(tmp_path, overlay())
    listed = toolcharter("list", path, "--api", "tracker")
    assert "POST" in listed.stdout and "/refunds" not in listed.stdout
    assert "'tracker'" in toolcharter("list", path, "--api", "traker").stderr


@pytest.mark.parametrize("api", ["billing", "tracker"])
def test_init_says_when_the_named_api_has_another_spec(tmp_path, api):
    path, spec = save(tmp_path, overlay()), tmp_path / "billing.json"
    result = toolcharter("init", spec, "getRecord", "--api", api, "-o", path)
    assert result.exit_code == 0
    assert ("from another spec" in result.output) == (api == "tracker")
