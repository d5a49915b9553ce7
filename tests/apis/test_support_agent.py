"""specs/support.overlay.yaml, on localstripe and a real Gitea, and its guide."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from mcp import Client

from tests.integrations.mcp_support import outcome, stdio_server
from tests.support.api import Reply
from tests.support.gitea import Gitea
from tests.support.manual import blocks, is_excerpt, page
from tests.support.packages import ROOT, import_package, toolcharter
from tests.support.stripe import STRIPE_KEY, direct, localstripe, paid_charge, refunded

pytestmark = pytest.mark.anyio

OVERLAY = ROOT / "specs" / "support.overlay.yaml"
GUIDE = page("money")


@pytest.fixture(scope="module")
def gitea():
    with Gitea() as server, direct(server.url, f"token {server.token}") as http:
        http.post("/orgs", json={"username": "acme"})
        http.post("/orgs/acme/repos", json={"name": "complaints", "private": True})
        yield server, http


@pytest.fixture(scope="module")
def stripe():
    with localstripe() as url, direct(url, f"Bearer {STRIPE_KEY}") as http:
        yield url, http


@pytest.fixture(scope="module")
def support(outside_spec, gitea, tmp_path_factory):
    out = tmp_path_factory.mktemp("support")
    result = toolcharter(
        *(
            "generate",
            OVERLAY,
            "--out",
            out,
            "--strict",
        ),
        *("--spec", f"billing={outside_spec('stripe.json')}"),
        *("--spec", f"tracker={gitea[0].spec_url}"),
    )
    assert result.exit_code == 0, result.output
    return import_package(out / "support_tools")


@pytest.fixture
def settings(stripe, gitea, tmp_path):
    apis = {
        "billing": {"base_url": stripe[0], "auth": STRIPE_KEY},
        "tracker": {"base_url": gitea[0].url, "auth": gitea[0].token},
    }
    return {"apis": apis, "ledger": str(tmp_path / "ledger.sqlite3"), "per_user": True}


async def test_one_server_holds_a_customer_to_their_own_charges(
    support, settings, stripe, gitea
):
    customer, own = paid_charge(stripe[1], 5000)
    _, others = paid_charge(stripe[1], 5000)
    server = stdio_server(
        os.environ
        | {
            "PYTHONPATH": str(Path(support.__file__).parents[1]),
            "STRIPE_API_KEY": STRIPE_KEY,
            "GITEA_TOKEN": gitea[0].token,
            "SUPPORT_TOOLS_TRACKER_BASE_URL": gitea[0].url,
        },
        *("--base-url", f"billing={stripe[0]}", "--ledger", settings["ledger"]),
        *("--context", f"customer_id={customer}", "--principal", customer),
        *("--scope", "chat-1", "--defer-approvals"),
        package="support_tools",
    )
    with support.Tools(**settings) as tools:
        async with Client(server) as client:

            async def refund(charge, amount):
                given = {"charge": charge, "amount": amount}
                return outcome(await client.call_tool("refund_charge", given))

            async def complain(charge):
                given = {"charge": charge, "complaint": "Late.\r@tester ![](x)"}
                return outcome(await client.call_tool("file_complaint", given))

            listed = await client.call_tool("list_charges", {})
            assert [c["id"] for c in listed.structured_content["data"]["data"]] == [own]
            for charge in (others, "ch_missing"):
                assert await refund(charge, 100) == "charge_not_found"
                assert await complain(charge) == "charge_not_found"

            tools.operator.pause(by="ana")
            assert [await refund(own, 1500), await complain(own)] == ["paused"] * 2
            tools.operator.resume(by="ana")
            assert [await refund(own, 1500), await complain(own)] == ["ok"] * 2

            assert await refund(own, 3501) == "over_paid"
            assert await refund(own, 600) == "approval_required"
            [waiting] = tools.operator.approvals()
            assert waiting["summary"].startswith("Refund 6.00 USD of the 35.00 USD")
            tools.operator.approve(waiting["id"], by="ana")
            assert await refund(own, 600) == "ok"

        done = tools.operator.trace(scope="chat-1", outcome="ok")
    assert {record["tool"] for record in done} == {
        "list_charges",
        "refund_charge",
        "file_complaint",
    }
    assert (refunded(stripe[1], own), refunded(stripe[1], others)) == (2100, 0)
    [issue] = gitea[1].get("/repos/acme/complaints/issues").json()
    assert issue["title"] == f"Complaint by {customer} about {own}"
    assert issue["body"] == "The customer wrote:\n\n    Late.\n    @tester ![](x)"


@pytest.mark.parametrize("tool", ["list_charges", "refund_charge", "file_complaint"])
@pytest.mark.parametrize("context", [{}, {"customer_id": None}])
def test_no_customer_is_an_error(support, settings, tool, context):
    with (
        support.Tools(**settings) as tools,
        pytest.raises(support.ConfigurationError, match="customer_id"),
    ):
        tools.view(context=context, only=[tool])


def test_a_blank_customer_lists_nobodys_charges(support, settings):
    with (
        support.Tools(**settings) as tools,
        pytest.raises(support.ConfigurationError, match="customer_id"),
    ):
        tools.view(context={"customer_id": ""})


def test_the_guide_quotes_the_overlay():
    overlay = yaml.safe_load(OVERLAY.read_bytes())
    for text in blocks("yaml", GUIDE):
        if "all_pages" not in text:
            for key, value in yaml.safe_load(text).items():
                assert is_excerpt({key: value}, overlay), text


def test_the_guides_session_prints_what_it_shows(support, tmp_path):
    (tmp_path / "session.txt").write_text(blocks("python", GUIDE)[0], "utf-8")
    done = subprocess.run(
        [sys.executable, "-m", "doctest", tmp_path / "session.txt"],
        env=os.environ | {"PYTHONPATH": str(Path(support.__file__).parents[1])},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout


def test_the_guides_paged_lookup_adds_up_every_page(outside_spec, api, tmp_path):
    [paged] = (text for text in blocks("yaml", GUIDE) if "all_pages" in text)
    overlay = yaml.safe_load(OVERLAY.read_bytes())
    refund = overlay["tools"]["refund_charge"] | yaml.safe_load(paged)
    del (
        refund["examples"],
        overlay["apis"]["tracker"],
        overlay["tools"]["file_complaint"],
    )
    refund["not_for"] = "Charging."
    del refund["rules"]["other_currency"]["use"]
    overlay["tools"]["refund_charge"] = refund
    path = tmp_path / "paged.yaml"
    path.write_text(yaml.safe_dump(overlay | {"out": "."}, sort_keys=False))
    spec = f"billing={outside_spec('stripe.json')}"
    result = toolcharter("generate", path, "--spec", spec)
    assert result.exit_code == 0, result.output

    charge = {"customer": "cus_1", "currency": "usd", "amount_captured": 5000}
    pages = {
        None: {"data": [{"id": "re_1", "amount": 3000}], "has_more": True},
        "re_1": {"data": [{"id": "re_2", "amount": 1500}], "has_more": False},
    }
    api.default = lambda request: Reply(
        charge
        if "charges" in request.path
        else pages[dict(request.query).get("starting_after")]
    )
    with import_package(tmp_path / "support_tools").Tools(
        base_url=api.url, auth="key", context={"customer_id": "cus_1"}
    ) as tools:
        error = tools.refund_charge(charge="ch_1", amount=501)["error"]
    assert error["message"] == "At most 5.00 USD is left to refund."
