import asyncio
import contextlib
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.console.support import HOSTILE, both_ledgers
from tests.support.packages import (
    generate_package,
    obj,
    one_operation,
    parameter,
    write_tool,
)


@pytest.fixture(scope="module")
def notes_package(tmp_path_factory):
    """Another package, with no console of its own."""
    tags = {"type": "array", "items": {"type": "string"}}
    spec = one_operation(
        "POST /notes", body=obj(text="string", tags=tags, amount="integer")
    )
    undo = {"by": "drop_note", "with": {"text": "args.text"}}
    tools = {"add_note": write_tool(reversible=undo)}
    tools["drop_note"] = write_tool(
        operation="drop", does="Removes the notes with this text."
    )
    spec["paths"]["/notes"]["delete"] = {
        "operationId": "drop",
        "parameters": [parameter("text", required=True)],
        "responses": {"204": {"description": "Done"}},
    }
    folder = tmp_path_factory.mktemp("notes")
    return generate_package(folder, spec, tools, package="note_tools")


@pytest.fixture
def notes(notes_package, api, tmp_path):
    ledger = tmp_path / "notes.sqlite3"
    with notes_package.Tools(base_url=api.url, ledger=ledger, principal="ana") as tools:
        yield tools


@both_ledgers
def test_of_two_approvers_only_one_answers(site, visit):
    asked = site.ask()
    users = [visit("first"), visit("second")]
    pages = [user.open("/") for user in users]
    with ThreadPoolExecutor() as pool:
        buttons = ["Approve", "Deny"]
        answers = list(pool.map(type(users[0]).press, users, pages, buttons))
    assert sorted(page.status for page in answers) == [200, 409]
    winner = [page.status for page in answers].index(200)
    request = site.operator.approval(asked)
    assert request["decided_by"] == ["first", "second"][winner]
    told = f"already {request['state']} by {request['decided_by']}"
    assert told in answers[1 - winner].text
    assert site.charge()["ok"] is (winner == 0)


def test_an_unused_approval_is_listed_and_can_be_taken_back(site, visit):
    user = visit()
    site.operator.approve(site.ask(), by="first")
    page = user.open("/approved")
    assert "Approved by first" in page.text
    user.press(page, "Take back", reason="Wrong customer")
    assert site.charge()["error"]["code"] == "approval_denied"
    assert site.shop.effects == []


def test_an_old_link_leads_to_the_answer_on_the_trail(site, visit, ledger):
    asked = site.ask()
    site.operator.deny(asked, by="first", reason="Too much")
    with contextlib.closing(sqlite3.connect(ledger, isolation_level=None)) as database:
        database.execute("DELETE FROM toolcharter_approvals")
    page = visit().open(f"/shop_tools/approvals/{asked}")
    assert "Denied by first" in page.text and "Too much" in page.text


def test_an_expired_or_missing_request_says_so(site, visit, ledger):
    user = visit()
    site.ask()
    page = user.open("/")
    with contextlib.closing(sqlite3.connect(ledger, isolation_level=None)) as database:
        database.execute("UPDATE toolcharter_approvals SET expires = 1")
    late = user.press(page, "Approve")
    assert (late.status, "has expired" in late.text) == (409, True)
    for kind in ("approvals", "operations", "calls", "tools"):
        assert user.open(f"/shop_tools/{kind}/no%00thing").status == 404
    assert user.open("/trail?package=other").status == 404
    assert user.open("/trail?until=soon").status == 400


@both_ledgers
def test_many_writes_are_resolved_at_once(site, visit):
    user = visit()
    lost = [site.lose(lambda n=n: site.charge(n)) for n in (100, 200, 300)]
    page = user.open("/unknown")
    assert "HTTP 503" in page.text and "/customers/cus_1/charges" in page.text
    assert user.press(page, "All happened").status == 400
    ticked = [f"shop_tools/{each}" for each in lost[:2]]
    user.press(page, "All happened", write=ticked, reason="On the statement")
    assert [each["operation_id"] for each in site.operator.unresolved()] == lost[2:]
    assert site.charge(100)["replayed"]
    assert user.press(page, "It did not happen").status == 409

    settled = user.open(f"/shop_tools/operations/{lost[0]}").text
    assert "Settled as done by lead" in settled and "On the statement" in settled
    assert user.open(f"/shop_tools/operations/{lost[2]}").form("It happened")


def test_reconcile_asks_the_api_through_an_async_client(package, site, visit):
    site.agent.quote_refund(order_id="ord_1001", sku="SOCKS")
    site.lose(lambda: site.agent.refund_order(order_id="ord_1001", amount=1800))
    tools = package.AsyncTools(**site.settings)
    user = visit(tools=[tools])
    page = user.press(user.open("/unknown"), "Reconcile with the API")
    asyncio.run(tools.close())
    assert "Happened: 1." in page.text
    assert site.operator.unresolved() == []
    assert site.shop.effects == [{"refunded": "ord_1001", "amount": 1800}]


@both_ledgers
def test_the_trail_tells_a_conversation_and_the_rule_that_refused(site, visit):
    user = visit()
    site.agent.quote_refund(order_id="ord_1001")
    site.agent.refund_order(order_id="ord_1001", amount=4400)
    site.tools.get_order(order_id="ord_1003")
    page = user.open("/trail")
    assert "Done 2" in page.text and "Refused 1" in page.text
    refusals = user.open(page.link("outcome=over_paid"))
    assert "ord_1003" in page.text and "ord_1003" not in refusals.text

    call = user.open(refusals.link("/calls/")).text
    assert "args.amount <= order.total - order.refunded" in call
    assert "order.total 4300" in call and "Lookup of order" in call
    story = user.open(page.link("/conversation")).text
    assert story.index("amount: 4300") < story.index("At most 4300 cents")
    assert "ord_1003" not in story


def test_a_contract_shows_its_rules_and_what_is_used(site, visit):
    site.charge(100), site.charge(200)
    user = visit()
    page = user.open("/contracts")
    assert "ana 2 of 10" in page.text
    contract = user.open(page.link("tools/refund_order")).text
    reviewed = contract.partition("As reviewers see it")[2].partition("Its entry")[0]
    assert "Let left be order.total - order.refunded" in reviewed
    assert "args.amount <= left" in reviewed
    assert "Timeout: 30s" in reviewed


def test_hostile_text_is_text_on_every_page(site, visit):
    user = visit()
    site.agent = site.agent.view(principal=HOSTILE, scope=HOSTILE + "\ud800")
    site.operator.deny(site.ask(description=HOSTILE), by=HOSTILE, reason=HOSTILE)
    site.ask(4000, description=HOSTILE + "\ufe0f\U000e0041")
    site.lose(lambda: site.charge(100, description=HOSTILE))
    site.agent.call(HOSTILE, {HOSTILE: [{HOSTILE: HOSTILE}]})
    site.operator.pause("hold_order", by=HOSTILE, reason=HOSTILE)
    seen, queue = set(), ["/"]
    while queue:
        page = user.open(address := queue.pop())
        assert page.status == 200, address
        assert "<img src=x" not in page.response.text, address
        assert not set("\u202e\u200b\ufe0f\U000e0041") & set(page.response.text), (
            address
        )
        fresh = {link for link in page.links if link[0] == "/"} - seen
        seen |= fresh
        queue += [
            link for link in fresh if "until=" not in link and "span=" not in link
        ]
    assert any("/conversation" in link for link in seen)
    assert "<b>bold</b> payU+202Egnp.exeU+200B U+FE0F U+E0041" in user.open("/").text


def test_a_long_value_hides_no_other_and_opens_in_full(notes, visit):
    text = "x" * 300_000 + "the end"
    notes.add_note(text=text, tags=["tag"] * 5000, amount=987654)
    user = visit(tools=[notes])
    page = user.open("/")
    assert len(page.response.content) < 20_000
    assert "299,707 more characters" in page.text and "987654" in page.text
    assert text in user.open(page.link("full=1")).text


def test_one_console_serves_several_packages(site, notes, api, visit):
    charge = site.ask()
    note = notes.add_note(text="Hello")["error"]["approval_id"]
    user = visit(tools=[site.tools, notes])
    assert "(2) Waiting" in user.open("/").text
    assert user.open(f"/note_tools/approvals/{charge}").status == 404
    page = user.open(f"/note_tools/approvals/{note}")
    assert "(1) Waiting" in user.press(page, "Approve").text
    assert user.press(page, "Deny").status == 409
    assert notes.add_note(text="Hello")["ok"] and len(api.requests) == 1
    trail = user.open("/trail?package=note_tools").text
    assert "Hello" in trail and "cus_1" not in trail
    assert "As reviewers see it" in user.open("/note_tools/tools/add_note").text


def test_nobody_undoes_in_their_own_name_what_needs_approval(notes, api, visit):
    notes.view(approver=lambda _: True).add_note(text="Hello")
    address = f"/note_tools/calls/{notes.operator.trace()[-1]['id']}"
    ana, lead = visit("ana", [notes]), visit("lead", [notes])
    assert ana.open(address).form("Undo") is None
    token = {"csrf": ana.open("/contracts").forms[0].values["csrf"]}
    assert ana.post(f"{address}/undo", data=token).status_code == 403
    page = lead.open(address)
    assert "Undone by lead" in lead.press(page, "Undo").text
    lead.press(page, "Undo")
    assert [request.method for request in api.requests] == ["POST", "DELETE"]


def test_a_ledger_that_is_down_hides_no_other(
    site, notes_package, api, visit, tmp_path
):
    site.ask()
    (tmp_path / "broken").write_text("This is no database." * 100)
    with notes_package.Tools(base_url=api.url, ledger=tmp_path / "broken") as broken:
        page = visit(tools=[site.tools, broken]).open("/")
        assert page.form("Approve") and "note_tools is missing" in page.text
        alone = visit(tools=[broken])
        for address in ("/", "/unknown", "/trail", "/contracts", "/note_tools/calls/1"):
            page = alone.open(address)
            assert (page.status, "ledger is unavailable" in page.text) == (503, True)
