"""Today's console, serving a package that still has a released runtime in it."""

import io
import subprocess
import tarfile

import pytest

from tests.console.support import ConsoleUser
from tests.support import needs
from tests.support.packages import ROOT, import_package
from tests.support.released import COMMITS, is_in_history
from toolcharter_runtime.integrations.console import create_app


@pytest.fixture
def package(tmp_path):
    if not is_in_history(commit := COMMITS[2]):
        needs.missing(f"the commit {commit} is not in this clone's history")
    command = ["git", "archive", f"{commit}:generated_example", "shop_tools"]
    with tarfile.open(
        fileobj=io.BytesIO(subprocess.check_output(command, cwd=ROOT))
    ) as files:
        files.extractall(tmp_path, filter="data")
    return import_package(tmp_path / "shop_tools")


def test_every_control_works_on_a_released_package(site):
    held = site.hold()
    site.lose(lambda: site.refund("SOCKS"))
    asked = site.ask()
    user = ConsoleUser(create_app(site.tools, identify=lambda _: "bo"))
    for address, button, notice in (
        ("/", "Approve", "Approved"),
        ("/unknown", "Reconcile with the API", "Happened: 1."),
        (f"/shop_tools/calls/{held['id']}", "Undo", "Undone by bo"),
        ("/contracts", "Pause all writes", "Paused every write"),
        ("/contracts", "Resume all writes", "Resumed every write"),
    ):
        assert notice in user.press(user.open(address), button).text
    assert site.charge()["ok"] and len(site.shop.effects) == 4
    assert "was then made: ok" in user.open(f"/shop_tools/approvals/{asked}").text
    assert "Done 5" in user.open("/trail").text
    assert "Generate shop_tools again" in user.open("/trail?about=ord_1001").text
