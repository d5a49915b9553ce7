"""docs/apis.md: a function of the user's own, called in process."""

import re
import runpy
import subprocess
import sys

import httpx2
import pytest
from fastapi.testclient import TestClient

from tests.apis.two_apis import code
from tests.support.packages import ROOT, import_package, toolcharter

PAGE = (ROOT / "docs" / "apis.md").read_text("utf-8")
FILES = dict(re.findall(r"```\w+\n# (\S+)\n(.*?)```", PAGE, re.DOTALL))
CUSTOMER = {"context": {"customer_id": "c1"}}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    for name, text in FILES.items():
        (folder / name).write_text(text, "utf-8")
    result = toolcharter("generate", folder / "credit.overlay.yaml", "--strict")
    assert result.exit_code == 0, result.output
    return folder


def test_the_example_prints_what_its_comments_say(folder):
    done = subprocess.run(
        [sys.executable, "agent.py"],
        cwd=folder,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.stdout.split() == re.findall(r"\)  # (\w+)", FILES["agent.py"]), (
        done.stderr
    )


class Failing(dict):
    """Balances whose store fails in a way that looks as if nothing was sent."""

    def __setitem__(self, customer, cents):
        super().__setitem__(customer, cents)
        raise httpx2.ConnectError("The store is down.")


@pytest.mark.anyio
async def test_an_exception_in_the_function_is_an_unknown_outcome(folder):
    package = import_package(folder / "credit_tools")
    module = runpy.run_path(folder / "credits.py")
    app = module["app"]
    transport = httpx2.ASGITransport(app, raise_app_exceptions=False)
    async with (
        httpx2.AsyncClient(transport=transport) as own,
        package.AsyncTools(apis={"own": {"http_client": own}}, **CUSTOMER) as tools,
    ):
        assert (await tools.grant_credit(cents=1))["data"] == 1
        module["grant_credit"].__globals__["balances"] = balances = Failing()
        assert code(await tools.grant_credit(cents=2)) == "outcome_unknown"
    own = TestClient(app, raise_server_exceptions=False)
    with package.Tools(apis={"own": {"http_client": own}}, **CUSTOMER) as tools:
        for cents in (2, 3, 3):
            assert code(tools.grant_credit(cents=cents)) == "outcome_unknown"
    assert balances == {"c1": 5}
