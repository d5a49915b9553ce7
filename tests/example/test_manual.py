"""The samples, the timeline and the lists of the manual's reference pages."""

import inspect
import json
import os
import re
import shlex
import string
import subprocess
import sys

import pytest
import yaml

from specs.unsteady_shop import UnsteadyShop
from tests.support.manual import blocks, is_excerpt, page
from tests.support.packages import ROOT, read_tool, toolcharter
from tests.support.shop import Shop, shop_package
from toolcharter_runtime import results

USING = page("using")
WRITE_SAFETY = page("write-safety")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("manual")


@pytest.fixture(scope="module")
def package(folder):
    return shop_package(folder, integrations=["mcp", "console"])


@pytest.fixture
def python(package, folder):
    def run(shop, *arguments):
        settings = {"SHOP_TOKEN": shop.token, "SHOP_TOOLS_BASE_URL": shop.url}
        return subprocess.run(
            [sys.executable, *arguments],
            cwd=folder,
            env=os.environ | settings,
            input="yes\n",
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        ).stdout

    return run


def test_the_samples_of_the_reference_run(python):
    with Shop() as shop:
        printed = python(shop, "-c", "\n".join(blocks("python", USING)))
        for command in "".join(blocks("sh", USING)).splitlines():
            assert python(shop, *shlex.split(command)[1:])
    answers = [line.split()[-1] for line in printed.splitlines()]
    assert answers == ["paid", "True", "refused_by_host"]
    assert [each["cancelled"] for each in shop.effects] == ["ord_1003"]


def test_the_reference_leaves_nothing_out(package, python):
    with Shop() as shop, package.Tools(auth="unused") as tools:
        usage = python(shop, "-m", "shop_tools", "--help")
        names = {name for name in dir(tools.operator) if not name.startswith("_")}
    names |= set(re.findall(r"^    (\w+)  ", usage, re.MULTILINE))
    names |= set(inspect.signature(package.Tools).parameters)
    for shape in package.TrailRecord, package.ApprovalRequest, results.Error:
        names |= shape.__annotations__.keys()
    names |= results.Success.__annotations__.keys()
    for source in (ROOT / "generator" / "toolcharter_runtime").rglob("*.py"):
        names |= set(re.findall(r'\bfailure\(\s*"(\w+)"', source.read_text("utf-8")))
    assert names >= {"reconcile", "pauses", "retention", "paused"}
    assert names - set(re.findall(r"`(\w+)[`( ]", USING)) == set()


def test_the_timeline_happens_as_told(package, python):
    row = r"^\| \d\d:\d\d \|(.*?)\|(.*?)\|(.*?)\| (\d) \|$"
    rows = re.findall(row, WRITE_SAFETY, re.MULTILINE)
    resolve = blocks("sh", WRITE_SAFETY)[0].splitlines()[0]
    with (
        UnsteadyShop() as shop,
        package.Tools(base_url=shop.url, auth=shop.token, principal="ana") as tools,
    ):
        shop.outage_after_write = True
        for scope, event, expected, charges in rows:
            if "resolves" in event:
                [record] = tools.operator.unresolved()
                command = resolve.replace("$OPERATION", record["operation_id"])
                python(shop, *shlex.split(command, comments=True)[1:])
                continue
            tools.view(scope=scope.strip()).charge_customer(
                customer_id="cus_1",
                amount=900,
                description="Gift wrap" if "reworded" in event else "Wrapping",
            )
            shop.is_down = False
            outcome = tools.operator.trace()[-1]["outcome"]
            assert (outcome, len(shop.effects)) == (expected.strip(" `"), int(charges))
    assert len(shop.effects) == 2


def test_the_overlays_reference_names_every_key():
    schema = json.loads((ROOT / "docs" / "overlay.schema.json").read_bytes())
    shapes = [schema, *schema["$defs"].values()]
    keys = {key for shape in shapes for key in shape.get("properties", ())}
    text = page("overlay") + page("credentials") + page("testing")
    code = " ".join(re.findall(r"```.*?```|`.*?`", text, re.DOTALL))
    assert keys >= {"enforce", "all_pages", "audience", "expect"}
    assert keys - set(re.findall(r"[$\w]+", code)) == set()


@pytest.mark.parametrize(
    ("name", "overlay"),
    [
        ("write-safety", "shop"),
        ("contracts", "shop"),
        ("credentials", "gitea"),
        ("apis", "support"),
    ],
)
def test_a_pages_first_keys_are_those_of_an_example(name, overlay):
    whole = yaml.safe_load((ROOT / "specs" / f"{overlay}.overlay.yaml").read_bytes())
    assert is_excerpt(yaml.safe_load(blocks("yaml", page(name))[0]), whole)


def test_the_patch_applies(tmp_path):
    (tmp_path / "patch.yaml").write_text(blocks("yaml", page("specs"))[0])
    tool = read_tool(operation="listOrders", inputs=["limit"])
    patched = shop_package(
        tmp_path, patches=["patch.yaml"], tools={"show": tool}, defaults={}, prompts=[]
    )
    [definition] = patched.definitions("anthropic")
    assert definition["input_schema"]["properties"]["limit"]["maximum"] == 50


def test_a_first_overlay_is_drafted_as_told(outside_spec, tmp_path, monkeypatch):
    (tmp_path / "swagger.v1.json").symlink_to(outside_spec("gitea.swagger.json"))
    monkeypatch.chdir(tmp_path)
    found, drafted = (
        toolcharter(*shlex.split(command)[1:])
        for command in blocks("sh", page("contracts"))[0].splitlines()
    )
    assert "issueListIssues" in found.stdout
    assert drafted.exit_code == 0
    assert "TODO" in (tmp_path / "gitea.overlay.yaml").read_text()


def test_the_commands_for_deploying_run(python):
    commands = re.findall(r"^python (.*)", page("deploying"), re.MULTILINE)
    with Shop() as shop:
        call = ["call", "get_order", '{"order_id": "ord_1001"}', "--principal", "ana"]
        python(shop, "-m", "shop_tools", *call)
        printed = [python(shop, *shlex.split(command)) for command in commands]
        assert ["ord_1001" in each for each in printed].count(True) == 1
        assert "ord_1001" not in python(shop, "-m", "shop_tools", "trace")


def test_the_steps_for_an_incident_settle_it(package, python):
    commands = re.findall(r"^   python (.*)", page("on-call"), re.MULTILINE)
    with (
        UnsteadyShop() as shop,
        package.Tools(base_url=shop.url, auth=shop.token) as tools,
    ):
        operator = tools.operator
        assert tools.hold_order(order_id="ord_1001", reason="address_check")["ok"]
        ids = {"WRITE": operator.trace()[-1]["operation_id"]}
        waiting = tools.cancel_order(order_id="ord_1004", reason="duplicate")
        ids["APPROVAL"] = waiting["error"]["approval_id"]
        operator.approve(ids["APPROVAL"])
        shop.outage_after_write = True
        lost = tools.charge_customer(customer_id="cus_1", amount=900)
        ids["OPERATION"] = lost["error"]["operation_id"]
        shop.is_down = shop.outage_after_write = False
        for command in commands:
            words = shlex.split(string.Template(command).substitute(ids))
            if "reconcile" in words:  # A charge has no `confirm`, so it stays unknown.
                with pytest.raises(subprocess.CalledProcessError, match="status 1"):
                    python(shop, *words)
            else:
                python(shop, *words)
        assert operator.unresolved() == operator.pauses() == []
        assert operator.approval(ids["APPROVAL"])["state"] == "denied"
        assert operator.trace(operation_id=ids["WRITE"])[0]["undone"]


def test_the_console_mounts_in_a_server_of_ones_own(python):
    visit = """
from starlette.testclient import TestClient
print(TestClient(app, "https://ops.example.com").get("/console/").status_code)
"""
    with Shop() as shop:
        printed = python(shop, "-c", blocks("python", page("on-call"))[0] + visit)
    assert printed == "401\n"
