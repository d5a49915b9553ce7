"""The samples, the timeline and the lists of docs/using.md and docs/write-safety.md."""

import inspect
import os
import re
import shlex
import subprocess
import sys

import pytest

from specs.unsteady_shop import UnsteadyShop
from tests.support.packages import ROOT
from tests.support.shop import Shop, shop_package
from toolcharter_runtime import results

USING = (ROOT / "docs" / "using.md").read_text("utf-8")
WRITE_SAFETY = (ROOT / "docs" / "write-safety.md").read_text("utf-8")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("manual")


@pytest.fixture(scope="module")
def package(folder):
    return shop_package(folder, integrations=["mcp"])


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


def blocks(language, page):
    return re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)


def test_the_samples_of_the_reference_run(python):
    with Shop() as shop:
        printed = python(shop, "-c", "\n".join(blocks("python", USING)))
        for command in "".join(blocks("sh", USING)).splitlines():
            assert python(shop, *shlex.split(command)[1:])
    answers = [line.split()[-1] for line in printed.splitlines()]
    assert answers == ["paid", "True", "True", "True", "refused_by_host"]
    assert [each["cancelled"] for each in shop.effects] == ["ord_1004", "ord_1003"]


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
