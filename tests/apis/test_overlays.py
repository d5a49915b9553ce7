"""`apis` and `api` in an overlay, and in what is generated from it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.apis.two_apis import (
    APIS,
    SPECS,
    TOOLS,
    code,
    lookup,
    overlay,
    package_from,
    rule,
    save,
    write,
)
from tests.support import needs
from tests.support.packages import toolcharter
from toolcharter.build import build_contracts
from toolcharter.diagnostics import UnusableInput

TWO = {name: TOOLS[name] for name in ("get_charge", "complain")}


def edited(path, value):
    """The overlay with one key set, or without it if the value is None."""
    content = holder = overlay(TWO)
    *way, last = path.split(".")
    for key in way:
        holder = holder[key]
    holder[last] = value
    if value is None:
        del holder[last]
    return content


@pytest.mark.parametrize(
    ("path", "value", "line", "words"),
    [
        ("tools.complain.api", None, "complain:", "one of: billing, tracker"),
        ("tools.complain.api", "traker", "api: traker", "'tracker'"),
        ("tools.complain.lookups.charge.api", "biling", "api: biling", "'billing'"),
        ("tools.complain.lookups.again.api", None, "operation: quote", "no operation"),
        ("tools.complain.keep", "charge", "keep: charge", "the ETag of 'billing'"),
        ("auth", "bearer", "auth: bearer", "cannot stand beside 'apis'"),
        ("apis.tracker.spec", None, "tracker:", "--spec"),
        ("apis.tracker.spek", "x", "spek: x", "unknown key"),
        ("apis.tracker.base_url", "tracker", "base_url: tracker", "https://"),
        ("apis.tracker.auth.type", "key", "type: key", "bearer"),
        ("apis.tracker.auth.name", None, "auth:", "no `name`"),
        ("apis.tracker.headers", {"X-Key": "k"}, "X-Key: k", "carries a credential"),
        ("apis.tracker", "tracker.json", "tracker: tracker.json", "must be a map"),
        ("apis.My API", {}, "My API: {}", "lower-case letters"),
        ("apis.mcp", {}, "mcp: {}", "own server"),
        ("apis", [], "apis: []", "must be a map"),
    ],
)
def test_a_mistake_is_one_error_on_its_line(tmp_path, path, value, line, words):
    file = save(tmp_path, edited(path, value))
    with pytest.raises(UnusableInput) as raised:
        build_contracts(file)
    [error] = raised.value.diagnostics
    assert file.read_text().splitlines()[error.place.line - 1].strip() == line
    assert words in f"{error.message} {error.remedy}"


def test_api_needs_apis(tmp_path):
    content = overlay({"get": TOOLS["get_charge"]}, None, spec="billing.json")
    assert "has no 'apis'" in toolcharter("generate", save(tmp_path, content)).stderr


def test_defaults_may_give_the_api_and_a_lookup_follows_its_tool(tmp_path):
    own = {"operation": "getRecord", "with": {"id": "args.id"}}
    defaults = {
        "api": "billing",
        "lookups": {"record": own},
        "rules": {"not_yours": rule("record.owner == 'me'")},
    }
    tools = {"refund": write("billing", "refund"), "report": TOOLS["report"]}
    del tools["refund"]["api"]
    built = build_contracts(save(tmp_path, overlay(tools, defaults=defaults)))
    looked = [tool["lookups"]["record"]["request"] for tool in built.contracts["tools"]]
    assert [(each["api"], *each["headers"]) for each in looked] == [
        ("billing", "Billing-Version"),
        ("tracker", "Tracker-Team"),
    ]


def test_a_shared_rule_needs_one_example(tmp_path):
    defaults = {
        "lookups": {"charge": lookup("billing")},
        "rules": {"not_yours": rule("charge.owner == 'me'")},
    }
    example = {
        "name": "another's",
        "arguments": {"id": "r1"},
        "given": {"charge": {"owner": "you"}},
        "expect": "not_yours",
    }

    def untested(**keys):
        tools = {"refund": write("billing", "refund"), "report": TOOLS["report"] | keys}
        path = save(tmp_path, overlay(tools, defaults=defaults))
        built = build_contracts(path, with_tests=True)
        assert built.failing_examples == []
        return [each for each in built.warnings if each.code == "untested-rule"]

    assert untested()
    assert not untested(examples=[example])


def test_an_api_that_nothing_calls_draws_a_warning(tmp_path):
    def codes(tool):
        built = build_contracts(save(tmp_path, overlay({tool: TOOLS[tool]})))
        return [each.code for each in built.warnings]

    assert "unused-api" in codes("get_ticket")
    assert "unused-api" not in codes("complain")


def test_a_header_for_every_api_draws_a_warning(tmp_path):
    content = overlay(TWO, defaults={"headers": {"Billing-Account": "a1"}})
    warnings = build_contracts(save(tmp_path, content)).warnings
    [found] = [each for each in warnings if each.code == "shared-header"]
    assert "'Billing-Account' is sent to every API: billing, tracker" in found.message


def test_the_spec_flag_names_its_api(tmp_path):
    path = save(tmp_path, edited("apis.tracker.spec", None))
    flag = ("--spec", f"tracker={tmp_path / 'tracker.json'}")
    assert " ".join(flag) in toolcharter("check", path, *flag).output
    for command in ("generate", "check"):
        assert toolcharter(command, path, *flag).exit_code == 0
    package = tmp_path / "out" / "desk_tools"
    assert "No contract changed" in toolcharter("diff", package, path, *flag).output
    for wrong, words in (
        ("a.json", "--spec billing=a.json"),
        ("traker=a", "'tracker'"),
    ):
        result = toolcharter("generate", path, "--spec", wrong)
        assert result.exit_code == 2
        assert words in result.stderr


def test_diff_against_a_revision_sees_a_lookup_move_to_another_api(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    assert toolcharter("generate", save(tmp_path, overlay(TWO))).exit_code == 0
    who = "-c user.name=Test -c user.email=test@example.com"
    for command in ("init -q", "add -A", f"{who} commit -qm First"):
        subprocess.run([needs.program("git"), *command.split()], check=True)
    path = save(tmp_path, edited("tools.complain.lookups.charge.api", "tracker"))
    result = toolcharter("diff", "--against", "HEAD", path, "--fail-on", "permission")
    assert result.exit_code == 1
    assert "lookup-changed" in result.output


def test_backtest_judges_a_rule_on_what_the_other_api_said(tools, servers, tmp_path):
    assert tools.complain(id="r1")["ok"] and tools.get_charge(id="r1")["ok"]
    assert tools.quote(id="r1")["ok"] and tools.file_quoted(id="r1")["ok"]
    tools.close()
    sent = [len(server.requests) for server in servers.values()]
    content = overlay()
    content["tools"]["complain"]["rules"]["not_yours"]["require"] = (
        "charge.owner == 'you'"
    )
    [ledger] = (tmp_path / "state").rglob("*.sqlite3")
    flags = ("--ledger", ledger, "--format", "json")
    result = toolcharter("backtest", save(tmp_path, content), *flags)
    report = json.loads(result.stdout)
    assert [each["tool"] for each in report["newly_refused"]] == ["complain"]
    assert (report["unchanged"], report["cannot_tell"]) == (3, [])
    assert [len(server.requests) for server in servers.values()] == sent


def standard_form(tools, **keys):
    root = overlay(tools)
    routes = {
        (api, each["operationId"]): f"$.paths['{path}'].{method}"
        for api, spec in SPECS.items()
        for path, item in spec["paths"].items()
        for method, each in item.items()
    }
    actions = [
        {
            "target": routes[tool["api"], tool.pop("operation")],
            "update": {"x-agent-tool": {"name": name} | tool},
        }
        for name, tool in root.pop("tools").items()
    ]
    return {"overlay": "1.0.0", "x-agent-tools": root, "actions": actions} | keys


def test_the_standard_form_applies_each_action_to_its_apis_spec(tmp_path):
    native = build_contracts(save(tmp_path, overlay(TWO | {"t": TOOLS["get_ticket"]})))
    content = standard_form(TWO | {"t": TOOLS["get_ticket"]}, extends="tracker.json")
    assert build_contracts(save(tmp_path, content)).contracts == native.contracts
    del content["x-agent-tools"]["apis"]["tracker"]["spec"]
    assert build_contracts(save(tmp_path, content)).contracts == native.contracts

    # The last action is the second of the tracker's, and must keep its own line.
    for key, line in (
        ("level", "level: wrong"),
        ("api", "- target: $.paths['/records/{"),
    ):
        content["actions"][2]["update"]["x-agent-tool"][key] = "wrong"
        path = save(tmp_path, content)
        with pytest.raises(UnusableInput) as raised:
            build_contracts(path)
        [error] = raised.value.diagnostics
        before, *rest = path.read_text().splitlines()[error.place.line - 1 :]
        assert before.strip().startswith(line)
        assert not any("target:" in each for each in rest)


def test_reviewers_see_each_api(desk):
    page = Path(desk.__file__).with_name("CONTRACTS.md").read_text("utf-8")
    assert (
        "**Credential for `tracker`:** `header from $DESK_TOOLS_TRACKER_TOKEN" in page
    )
    assert "**Lookup** `charge`: `billing: GET /records/{id}`" in page
    assert "`tracker: POST /records`" in page


def test_the_fake_tells_apart_operations_that_two_apis_have(desk):
    testing = __import__(f"{desk.__name__}.integrations.testing", fromlist=["fake"])
    replies = {
        "billing:getRecord": {"owner": "me"},
        "get_ticket": {"note": "A ticket."},
    }
    with testing.fake(replies, faults={"refund": "unreachable"}) as tools:
        assert code(tools.complain(id="r1")) == "ok"
        assert tools.get_ticket(id="r1")["data"] == {"note": "A ticket."}
        assert tools.refund(id="r1")["error"]["effect"] == "none"
        api = testing.api_of(tools)
        assert [request.json for request in api.requests_to("file")] == [{"id": "r1"}]
        assert len(api.requests_to("tracker:GET /records/{id}")) == 1
        with pytest.raises(desk.ConfigurationError, match=":getRecord"):
            api.reply("getRecord", {})


def test_a_project_with_a_copied_runtime_passes_its_own_tests(tmp_path):
    tools = TWO | {"report": TOOLS["report"]}
    package_from(tmp_path, overlay(tools, APIS, project=True, runtime="copied"))
    assert "DESK_TOOLS_TRACKER_BASE_URL" in (tmp_path / "out" / "README.md").read_text()
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"],
        cwd=tmp_path / "out",
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout
    assert "auth" not in json.loads(
        (tmp_path / "out/desk_tools/contracts.json").read_text()
    )
