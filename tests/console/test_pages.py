import asyncio
import contextlib
import sqlite3
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.console.support import HOSTILE, both_ledgers
from tests.support.api import Reply
from tests.support.packages import (
    generate_package,
    obj,
    one_operation,
    parameter,
    write_tool,
)
from toolcharter_runtime.integrations.console import markup


@pytest.fixture(scope="module")
def notes_package(tmp_path_factory):
    """Another package, with no console of its own."""
    tags = {"type": "array", "items": {"type": "string"}}
    spec = one_operation(
        "POST /notes", body=obj(text="string", tags=tags, amount="integer")
    )
    undo = {"by": "drop_note", "with": {"text": "args.text"}}
    key = {"header": "Idempotency-Key", "honoured": True}
    tools = {"add_note": write_tool(reversible=undo, idempotency=key)}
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
def test_of_two_approvers_only_one_answers(site, user_named):
    asked = site.ask()
    users = [user_named("first"), user_named("second")]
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


def test_an_unused_approval_is_listed_and_can_be_taken_back(site, user_named):
    user = user_named()
    site.operator.approve(site.ask(), by="first")
    page = user.open("/approved")
    assert "Approved by first" in page.text
    user.press(page, "Take back", reason="Wrong customer")
    assert site.charge()["error"]["code"] == "approval_denied"
    assert site.shop.effects == []


def test_an_old_link_leads_to_the_answer_on_the_trail(site, user_named, ledger):
    asked = site.ask()
    site.operator.deny(asked, by="first", reason="Too much")
    with contextlib.closing(sqlite3.connect(ledger, isolation_level=None)) as database:
        database.execute("DELETE FROM toolcharter_approvals")
    page = user_named().open(f"/shop_tools/approvals/{asked}")
    assert "Denied by first" in page.text and "Too much" in page.text


def test_an_expired_or_missing_request_says_so(site, user_named, ledger):
    user = user_named()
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
def test_many_writes_are_resolved_at_once(site, user_named):
    user = user_named()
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


def test_reconcile_asks_the_api_through_an_async_client(package, site, user_named):
    site.agent.quote_refund(order_id="ord_1001", sku="SOCKS")
    site.lose(lambda: site.agent.refund_order(order_id="ord_1001", amount=1800))
    tools = package.AsyncTools(**site.settings)
    user = user_named(tools=[tools])
    page = user.press(user.open("/unknown"), "Reconcile with the API")
    asyncio.run(tools.close())
    assert "Happened: 1." in page.text
    assert site.operator.unresolved() == []
    assert site.shop.effects == [{"refunded": "ord_1001", "amount": 1800}]


@both_ledgers
def test_the_trail_tells_a_conversation_and_the_rule_that_refused(site, user_named):
    user = user_named()
    site.agent.quote_refund(order_id="ord_1001")
    site.agent.refund_order(order_id="ord_1001", amount=4400)
    site.tools.get_order(order_id="ord_1003")
    page = user.open("/trail")
    assert "Done 2" in page.text and "Refused 1" in page.text
    refusals = user.open(page.link("outcome=over_paid"))
    assert "ord_1003" in page.text and "ord_1003" not in refusals.text

    call = user.open(refusals.link("/calls/")).text
    assert "args.amount <= left left is order.total - order.refunded" in call
    assert "order.total 4300" in call and "Lookup of order" in call
    story = user.open(page.link("/conversation")).text
    assert story.index("amount: 4300") < story.index("At most 4300 cents")
    assert "ord_1003" not in story


def test_a_contract_shows_its_rules_and_what_is_used(site, user_named):
    site.charge(100), site.charge(200)
    user = user_named()
    page = user.open("/contracts")
    assert "ana 2 of 10" in page.text
    contract = user.open(page.link("tools/refund_order")).text
    reviewed = contract.partition("As reviewers see it")[2].partition("Its entry")[0]
    assert "Let left be order.total - order.refunded" in reviewed
    assert "args.amount <= left" in reviewed
    assert "Timeout: 30s" in reviewed


def test_hostile_text_is_text_on_every_page(site, user_named):
    user = user_named()
    site.agent = site.agent.view(principal=HOSTILE, scope=HOSTILE + "\ud800")
    site.lose(lambda: site.charge(100, description=HOSTILE))
    site.operator.deny(site.ask(description=HOSTILE), by=HOSTILE, reason=HOSTILE)
    site.ask(4000, description=HOSTILE + "\ufe0f\U000e0041")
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
            link for link in fresh if "since=" not in link and "span=" not in link
        ]
    assert any("/conversation" in link for link in seen)
    assert "<b>bold</b> payU+202Egnp.exeU+200B U+FE0F U+E0041" in user.open("/").text


def test_a_long_value_hides_no_other_and_opens_in_full(notes, user_named):
    text = "x" * 300_000 + "the end"
    notes.add_note(text=text, tags=["tag"] * 5000, amount=987654)
    user = user_named(tools=[notes])
    page = user.open("/")
    assert len(page.response.content) < 20_000
    assert "299,707 more characters" in page.text and "987654" in page.text
    assert text in user.open(page.link("full=1")).text


def test_one_console_serves_several_packages(site, notes, api, user_named):
    charge = site.ask()
    note = notes.add_note(text="Hello")["error"]["approval_id"]
    user = user_named(tools=[site.tools, notes])
    assert "(2) Waiting" in user.open("/").text
    assert user.open(f"/note_tools/approvals/{charge}").status == 404
    page = user.open(f"/note_tools/approvals/{note}")
    assert "(1) Waiting" in user.press(page, "Approve").text
    assert user.press(page, "Deny").status == 409
    assert notes.add_note(text="Hello")["ok"] and len(api.requests) == 1
    trail = user.open("/trail?package=note_tools").text
    assert "Hello" in trail and "cus_1" not in trail
    assert "As reviewers see it" in user.open("/note_tools/tools/add_note").text


def test_nobody_undoes_in_their_own_name_what_needs_approval(notes, api, user_named):
    notes.view(approver=lambda _: True).add_note(text="Hello")
    address = f"/note_tools/calls/{notes.operator.trace()[-1]['id']}"
    ana, lead = user_named("ana", [notes]), user_named("lead", [notes])
    assert ana.open(address).form("Undo") is None
    token = {"csrf": ana.open("/contracts").forms[0].values["csrf"]}
    assert ana.post(f"{address}/undo", data=token).status_code == 403
    page = lead.open(address)
    assert "Undone by lead" in lead.press(page, "Undo").text
    lead.press(page, "Undo")
    assert [request.method for request in api.requests] == ["POST", "DELETE"]


@pytest.mark.parametrize(
    ("status", "words"), [(202, "undo only accepted"), (207, "partly undone")]
)
def test_an_undo_that_may_not_be_whole_is_not_shown_as_done(
    notes, api, user_named, status, words
):
    notes.view(approver=lambda _: True).add_note(text="Hello")
    address = f"/note_tools/calls/{notes.operator.trace()[-1]['id']}"
    lead = user_named("lead", [notes])
    page = lead.open(address)
    api.queue(Reply({}, status))
    for shown in (lead.press(page, "Undo"), lead.open(address), lead.open("/trail")):
        assert words in shown.text and "Undone" not in shown.text
    assert "lead sent an undo" in lead.press(page, "Undo").text


def test_a_stale_page_neither_replaces_a_pause_nor_claims_one(site, user_named):
    bo, cy = user_named("bo"), user_named("cy")
    stale = cy.open("/contracts")
    paused = bo.press(bo.open("/contracts"), "Pause all writes", reason="Fraud")
    late = cy.press(stale, "Pause all writes", reason="A test")
    assert "bo has paused every write: “Fraud”" in late.text
    assert [each["reason"] for each in site.operator.pauses()] == ["Fraud"]
    resumed = cy.press(cy.open("/contracts"), "Resume all writes")
    assert "Paused every write" not in bo.open(paused.response.url).text
    site.operator.pause()
    assert "Resumed" not in cy.open(resumed.response.url).text


def test_an_address_cannot_make_a_page_fail_or_claim_a_settlement(site, user_named):
    user, lost = user_named(), site.lose(lambda: site.charge(100))
    assert "Settled as" not in user.open(f"/unknown?done=resolved-yes&id={lost}").text
    assert user.open("/trail?until=9999-12-31T23:59:59.999999").status == 400


def test_a_write_that_was_sent_again_is_not_reopened_from_an_older_page(
    notes, api, user_named
):
    def lose():
        api.queue(*[Reply({}, 503)] * 5)
        agent = notes.view(approver=lambda _: True)
        return agent.add_note(text="Hello")["error"]["operation_id"]

    user, lost = user_named(tools=[notes]), lose()
    stale, sent = user.open("/unknown"), len(api.requests)
    assert lose() == lost and len(api.requests) > sent
    late = user.press(stale, "It did not happen")
    assert "has been sent again" in late.text and len(notes.operator.unresolved()) == 1
    assert "Settled as not done" in user.press(late, "It did not happen").text


def test_a_ledger_that_is_down_hides_no_other(
    site, notes_package, api, user_named, tmp_path
):
    site.ask()
    (tmp_path / "broken").write_text("This is no database." * 100)
    with notes_package.Tools(base_url=api.url, ledger=tmp_path / "broken") as broken:
        page = user_named(tools=[site.tools, broken]).open("/")
        assert page.form("Approve") and "note_tools is missing" in page.text
        page = user_named(tools=[site.tools, broken]).open("/unknown")
        assert page.status == 200 and "Every outcome is known" not in page.text
        alone = user_named(tools=[broken])
        for address in ("/", "/unknown", "/trail", "/contracts", "/note_tools/calls/1"):
            page = alone.open(address)
            assert (page.status, "ledger is unavailable" in page.text) == (503, True)


def test_a_calls_contract_is_the_one_that_reviewers_saw(site, user_named):
    site.refund("SOCKS")
    user, record = user_named(), site.operator.trace()[-1]
    call = user.open(f"/shop_tools/calls/{record['id']}")
    assert f"{record['contract']} as it is now" in call.text
    assert "order.status paid" in call.text.partition("facts that its guards read")[2]
    assert record["contract"] in user.open(call.link("/tools/")).text


@pytest.mark.parametrize(
    ("text", "is_flagged"),
    [
        ("❤️ 👩🏽‍💻 🏳️‍🌈 1️⃣ \U0001fa77", False),
        (
            "\U0001f3f4\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
            False,
        ),
        ("10\u00a0000\u202f€ 全\u3000角", False),
        ("می\u200cخورد क्\u200dष", False),
        ("pay\u200cpal", True),
        ("a\ufe0f", True),
        ("😀\ufe0f\ufe0f", True),
        ("😀\U000e0041", True),
        ("می\u200c\u200cخورد", True),
        ("می\u202e100", True),
    ],
)
def test_only_hidden_characters_get_the_red_warning(site, user_named, text, is_flagged):
    site.ask(description=text)
    assert ("mark" in user_named().open("/").tags) is is_flagged


def test_no_control_character_hides_among_letters_or_emoji():
    for character in map(chr, range(0x20000)):
        if unicodedata.category(character) in ("Cc", "Cf") and character not in "\t\n":
            for before in ("a", "😀"):
                assert "<mark" in markup.text(f"{before}{character}a"), ascii(character)


def test_a_limit_says_when_its_list_of_users_is_cut(site, user_named):
    for number in range(22):
        site.agent.view(principal=f"u{number}").charge_customer(
            customer_id="cus_1", amount=1
        )
    user = user_named()
    assert "And at least 18 more" in user.open("/contracts").text
    assert "There may be more" in user.open("/shop_tools/tools/charge_customer").text


@both_ledgers
def test_resume_can_be_limited_to_the_pauses_that_were_seen(package, site):
    site.operator.pause(by="first")
    seen = site.operator.pauses()
    site.operator.pause("hold_order", by="second")
    with pytest.raises(package.OperatorError, match="second has paused hold_order"):
        site.operator.resume(if_unchanged=seen)
    site.operator.resume(if_unchanged=site.operator.pauses())
    assert site.operator.pauses() == []


@both_ledgers
def test_a_request_is_open_again_when_its_facts_change_back(site, user_named):
    user, order = user_named(), site.shop.orders["ord_1001"]

    def cancel(total):
        site.shop.orders["ord_1001"] = order | {"total": total}
        return site.agent.cancel_order(order_id="ord_1001", reason="duplicate")

    for total in (4300, 5000, 4300):
        asked = cancel(total)["error"]["approval_id"]
        page = user.open("/")
        assert "(1) Waiting" in page.text and asked in page.form("Approve").action
    user.press(page, "Approve")
    assert cancel(4300)["ok"]
    assert "was then made: ok" in user.open(f"/shop_tools/approvals/{asked}").text


def test_a_call_that_was_held_up_leads_to_the_write_to_settle(site, user_named):
    def cancel():
        return site.agent.cancel_order(order_id="ord_1001", reason="duplicate")

    quote = site.agent.quote_refund(order_id="ord_1001")
    site.operator.approve(cancel()["error"]["approval_id"])
    lost = site.lose(cancel)
    site.agent.refund_order(order_id="ord_1001", **quote["data"])
    lead, words = user_named(), "the write that held this up"
    *others, held = (
        lead.open(f"/shop_tools/calls/{each['id']}") for each in site.operator.trace()
    )
    assert words in held.text and not any(words in page.text for page in others)
    assert lead.open(held.link(lost)).form("It happened")
