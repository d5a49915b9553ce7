"""People on call, in a browser: pauses, unknown writes, undo and the trail."""

import time
from datetime import datetime, timedelta, timezone

import pytest
from playwright.sync_api import expect

from tests.console.browser import button, card, press
from tests.support.api import Reply


def last_call(tools):
    record = tools.operator.trace()[-1]
    return f"/{record['package']}/calls/{record['id']}"


def test_the_second_person_to_take_it_back_is_told(site, person):
    site.operator.approve(asked := site.ask(), by="first")
    bo, cy = person("bo", "/approved"), person("cy", "/approved")
    bo.get_by_label("Reason to take back").fill("Wrong customer")
    cy.get_by_label("Reason to take back").fill("Too much")
    press(bo, "Take back", "Taken back")
    press(cy, "Take back", "Your answer was not saved", "alert")
    expect(cy.get_by_role("alert")).to_contain_text("already taken back by bo")
    expect(cy.get_by_role("alert")).to_contain_text("You wrote: Too much")
    assert site.operator.approval(asked)["reason"] == "Wrong customer"
    assert not site.charge()["ok"] and site.shop.effects == []


def test_a_request_tells_how_it_ended(site, person):
    site.operator.deny(denied := site.ask(), by="first", reason="Too much")
    site.change_ledger("UPDATE toolcharter_approvals SET expires = 1")
    page = person("bo", f"/shop_tools/approvals/{denied}")
    expect(page.get_by_role("status")).to_contain_text("This was denied by first")
    site.ask(), site.ask(4000)
    site.agent = site.agent.view(context={"customer_id": "cus_3"})
    no_card = {"customer_id": "cus_3", "amount": 5000}
    asked = site.agent.charge_customer(**no_card)["error"]["approval_id"]
    page.goto("/")
    expect(card(page, "amount: 3900")).to_contain_text("were denied by first")
    expect(card(page, "amount: 4000")).not_to_contain_text("denied")

    press(card(page, "amount: 5000"), "Approve", "Approved")
    site.agent.charge_customer(**no_card)
    page.goto(f"/shop_tools/approvals/{asked}")
    expect(page.get_by_role("status")).to_contain_text("payment_declined")
    page.get_by_role("link", name="The call", exact=True).click()
    expect(page).to_have_url(last_call(site.tools))
    assert site.shop.effects == []


def test_reconcile_says_what_happened_to_each_write(site, person):
    site.lose(lambda: site.refund("SOCKS"))
    order = site.shop.orders["ord_1001"]
    page = person("bo", "/unknown", timezone_id="Asia/Tokyo")
    key = site.operator.unresolved()[0]["idempotency_key"]["value"]
    expect(page.locator("article")).to_contain_text(f"reference: {key}")

    site.shop.is_down = True
    press(page, "Reconcile with the API", "failed with status 503", "alert")
    site.shop.is_down = False
    site.shop.orders["ord_1001"] = order | {"refunds": []}
    press(page, "Reconcile with the API", "That is proof from")
    expect(page.get_by_role("status").locator("time")).to_contain_text("GMT+9")
    assert len(site.operator.unresolved()) == 1
    site.shop.orders["ord_1001"] = order
    press(page, "Reconcile with the API", "The API shows it")
    assert site.operator.unresolved() == [] and len(site.shop.effects) == 1


@pytest.mark.parametrize("has_script", [True, False])
def test_a_batch_names_what_a_colleague_settled_first(site, person, has_script):
    for amount in (100, 200, 300):
        site.lose(lambda amount=amount: site.charge(amount))
    bo = person("bo", "/unknown", java_script_enabled=has_script)
    cy = person("cy", "/unknown")
    bo.get_by_label("How you know").first.press("Enter")  # This must decide nothing.
    bo.get_by_label("How you know").last.fill("On the statement")
    button(bo, "Tick all").click()
    expect(bo.get_by_role("checkbox", checked=True)).to_have_count(3)
    press(card(cy, "amount: 300"), "It did not happen", "Settled as not done")
    expect(cy.get_by_role("status")).to_contain_text("amount: 300")
    press(bo, "All happened", "You settled 2 as done", "alert")
    expect(bo.get_by_role("alert")).to_contain_text(
        "amount: 300 was already settled as not done by cy"
    )
    assert site.operator.trace()[0]["resolved"]["reason"] == "On the statement"
    site.shop.effects.clear()
    assert all(site.charge(amount)["ok"] for amount in (100, 200, 300))
    assert site.shop.effects == [{"charged": "cus_1", "amount": 300}]


def test_a_stale_page_does_not_end_a_newer_pause(site, person):
    bo = person("bo", "/contracts")
    shop_switch = bo.locator("form[action^='/shop_tools']").first
    shop_switch.get_by_label("Reason to pause").fill("Too many declines")
    press(shop_switch, "Pause all writes", "Paused every write")
    assert site.charge(100)["error"]["code"] == "paused"
    (pause,) = site.operator.pauses()
    assert (pause["by"], pause["reason"]) == ("bo", "Too many declines")
    site.operator.resume(by="cy")
    cy = person("cy", "/shop_tools/tools/charge_customer")
    cy.get_by_label("Reason to pause").fill("Double charges")
    press(cy, "Pause charge_customer", "Paused charge_customer")

    press(
        bo,
        "Resume all writes",
        "cy has paused charge_customer: “Double charges”",
        "alert",
    )
    assert site.charge(100)["error"]["code"] == "paused" and site.shop.effects == []
    press(cy, "Resume charge_customer", "Resumed")
    assert site.charge(100)["ok"]


def test_undo_runs_once_and_says_when_it_cannot(site, person):
    site.hold()
    address = last_call(site.tools)
    site.operator.pause("release_hold")
    bo = person("bo", address)
    expect(bo.get_by_text("release_hold, which is paused")).to_be_visible()
    expect(button(bo, "Undo")).to_have_count(0)
    site.operator.resume()
    bo.reload()
    cy = person("cy", address)
    bo.get_by_label("Reason to undo").fill("The address is right")
    press(bo, "Undo", "The address is right")
    assert bo.locator("main").inner_text().count("Undone") == 1
    expect(button(bo, "Undo")).to_have_count(0)
    press(cy, "Undo", "bo undid it", "alert")
    assert site.shop.effects[1:] == [{"released": "ord_1001", "hold": "hold_1"}]
    bo.goto("/trail")
    expect(bo.get_by_role("row", name="release_hold").first).to_contain_text(
        "undo by bo"
    )

    lost = site.lose(
        lambda: site.agent.hold_order(order_id="ord_1001", reason="customer_request")
    )
    site.operator.resolve(lost, happened=True, by="di")
    bo.goto(f"/shop_tools/operations/{lost}")
    expect(bo.get_by_text("lost before di settled the write")).to_be_visible()


def test_accepted_and_partial_writes_are_not_shown_as_done(desk, api, person):
    api.queue(Reply({"id": "a"}, 207), Reply({"id": "b"}, 202))
    desk.credit(amount=1)
    page = person("bo", last_call(desk))
    expect(page.locator("h1")).to_contain_text("partly done")
    expect(button(page, "It did not happen")).to_have_count(0)
    desk.credit(amount=2)
    page.goto(last_call(desk))
    expect(page.locator("h1")).to_contain_text("only accepted")
    press(page, "It did not happen", "Reopened")
    expect(page.locator("h1")).to_contain_text("did not happen")
    assert desk.credit(amount=1)["replayed"] and len(api.requests) == 2
    assert desk.credit(amount=2)["ok"] and len(api.requests) == 3


def test_observed_rules_are_counted_and_lead_to_their_calls(desk, api, person):
    assert all(desk.credit(amount=amount)["ok"] for amount in (50, 150, 250))
    page = person("bo", "/trail?package=desk_tools")
    expect(page.locator(".observed td")).to_have_text(["too_large credit", "2", "0"])
    page.get_by_role("link", name="too_large").click()
    expect(page.locator(".calls .brief")).to_have_text(["amount: 250", "amount: 150"])
    page.get_by_role("link", name="credit").first.click()
    rule = page.locator("section", has_text="An observed rule that would have refused")
    expect(rule).to_contain_text("args.amount250")
    assert len(api.requests) == 3


def test_a_search_finds_an_id_in_the_readers_zone(site, person, monkeypatch):
    now = time.time()
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: now - 2 * 3600)
        site.agent.get_order(order_id="ord_1001")
    site.hold(), site.agent.get_order(order_id="ord_1002")
    page = person("bo", "/trail?span=7d", timezone_id="Asia/Tokyo")
    calls = page.locator(".calls td > .mono")
    page.get_by_label("Search for any id").fill(" ord_1001 ")
    page.get_by_label("Made for").fill("ana ")
    button(page, "Filter").click()
    expect(calls).to_have_text(["hold_order", "get_order"])

    in_tokyo = datetime.fromtimestamp(now, timezone(timedelta(hours=9)))
    expect(page.locator(".calls time").last).to_have_text(
        f"{in_tokyo - timedelta(hours=2):%b %d %H:%M:%S}"
    )
    before = f"{in_tokyo - timedelta(hours=1):%Y-%m-%dT%H:%M}"
    page.get_by_label("Before (Asia/Tokyo)").fill(before)
    button(page, "Filter").click()
    expect(calls).to_have_text(["get_order"])
    expect(page.get_by_label("Before (Asia/Tokyo)")).to_have_value(before)
    page.get_by_role("link", name="Clear").click()
    expect(page.get_by_text("Outcomes in the last 7 days")).to_be_visible()
