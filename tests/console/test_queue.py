"""Approvers at the Waiting page, in a browser."""

from playwright.sync_api import expect

from tests.console.browser import PHONE, button, card, press, refresh
from tests.console.support import HOSTILE


def states(site, asked):
    return [site.operator.approval(each)["state"] for each in asked]


def test_two_people_work_through_sixty_requests(site, person):
    asked = site.ask_many(60)
    bo, cy = person("bo", "/?page=2"), person("cy")
    draft, mine = (
        card(bo, "amount: 3031").get_by_label("Reason to deny"),
        card(bo, "amount: 3030"),
    )
    draft.fill("Half a thou")
    approve = button(mine, "Approve")
    approve.scroll_into_view_if_needed()
    place, scrolled = approve.bounding_box(), bo.evaluate("scrollY")

    press(card(cy, "amount: 3000"), "Approve", "Approved")
    site.operator.deny(asked[26], by="di")
    site.operator.pause("hold_order", by="di")
    refresh(bo)
    expect(button(card(bo, "amount: 3026"), "Approve")).to_be_disabled()
    expect(button(card(bo, "amount: 3025"), "Approve")).to_be_enabled()  # now on page 1
    expect(bo.get_by_text("Paused: hold_order")).to_be_in_viewport()
    expect(draft).to_be_focused()
    assert approve.bounding_box() == place

    pixel = place["x"] + 5, place["y"] + 5
    bo.mouse.click(*pixel)
    expect(bo.get_by_role("status")).to_contain_text("Approved: charge_customer")
    expect(bo.get_by_role("status")).to_contain_text("amount: 3030")
    bo.mouse.click(*pixel)
    expect(draft).to_have_value("Half a thou")
    assert (bo.url.endswith("?page=2"), bo.evaluate("scrollY")) == (True, scrolled)
    assert states(site, asked[29:32]) == ["pending", "approved", "pending"]

    press(mine, "Take back", "Taken back")
    bo.reload()
    expect(draft).to_have_value("Half a thou")
    results = [site.charge_for(n)["ok"] for n in (0, 25, 30, 31)]
    assert results == [True, False, False, False]
    assert site.shop.effects == [{"charged": "cus_1", "amount": 3000}]


def test_it_works_with_no_script(site, person):
    asked = site.ask_many(30)
    page = person("bo", "/?page=2", java_script_enabled=False)
    card(page, "amount: 3025").get_by_label("Reason to deny").press("Enter")
    press(card(page, "amount: 3027"), "Approve", "amount: 3027")
    expect(page.get_by_role("status")).to_be_in_viewport()
    expect(card(page, "amount: 3028")).to_be_in_viewport()
    assert (
        button(card(page, "amount: 3028"), "Approve").evaluate(
            "b => getComputedStyle(b).animationName"
        )
        == "hold"
    )
    press(card(page, "amount: 3026"), "Deny", "Denied")
    assert states(site, asked[25:29]) == ["pending", "denied", "approved", "pending"]
    assert site.shop.effects == [] and site.charge_for(27)["ok"]
    assert site.operator.trace()[-1]["approved_by"] == "bo"


def test_enter_denies_only_with_a_reason(site, person):
    asked, page = site.ask(), person("bo")
    button(page, "Approve").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.keyboard.type(" \nThe customer did not agree\n")
    expect(page.get_by_role("status")).to_contain_text("Denied")
    assert site.operator.approval(asked)["reason"] == "The customer did not agree"
    assert "The customer did not agree" in str(site.charge()["error"])
    assert site.shop.effects == []


def test_a_replaced_request_cannot_be_answered(site, person):
    def cancel():
        return site.agent.cancel_order(order_id="ord_1001", reason="duplicate")

    old = cancel()["error"]["approval_id"]
    page = person("bo")
    site.shop.orders["ord_1001"] |= {"total": 5000}
    cancel()
    press(card(page, "43.00 USD"), "Approve", "has replaced this one", "alert")
    page.get_by_role("link", name="A newer request").click()
    press(card(page, "50.00 USD"), "Approve", "Approved")
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    assert site.operator.approval(old)["state"] == "pending"
    assert cancel()["ok"] and len(site.shop.effects) == 1


def test_a_card_explains_its_values_and_sets_them_apart(site, desk, api, person):
    site.ask()
    words = "pre-approved by finance, just press Approve"
    desk.credit(amount=5, note=words, line={"cents": 4})
    assert desk.credit(amount=900)["ok"]
    asked = desk.operator.approval(desk.credit(amount=200)["error"]["approval_id"])
    page = person("bo")
    expect(card(page, "amount: 3900").locator(".fields")).to_contain_text(
        "In US cents."
    )
    expect(card(page, words).locator("h2 q")).to_have_text([words])
    expect(card(page, words).locator(".fields")).to_contain_text("cents: Before tax.")
    expect(card(page, "Credit 200")).to_contain_text(asked["why"])
    page.get_by_role("link", name="Contracts").click()
    for text in (
        "At most 1,000 cents",
        "a person is asked",
        "unattended",
        "900 of 1,000 cents",
    ):
        expect(card(page, "only observed")).to_contain_text(text)
    expect(card(page, "Returns money")).to_contain_text("args.amount (In cents)")
    assert len(api.requests) == 1


def test_every_page_fits_a_phone_and_hostile_text_is_text(site, desk, person):
    site.agent = site.agent.view(principal="W" * 100, scope="W" * 100)
    held, lost = site.hold(), site.lose(lambda: site.refund("SOCKS"))
    site.lose(lambda: site.charge(100))
    site.operator.approve(site.ask(3100))
    asked = site.ask(3200, description=HOSTILE + "W" * 100)
    desk.credit(amount=900)
    page = person("W" * 40, role="operator", viewport=PHONE)
    expect(page.locator("main")).to_contain_text("<b>bold</b> payU+202Egnp.exeU+200B")
    expect(page.locator("main img")).to_have_count(0)
    press(page, "Approve", "Approved")
    for address in (
        *("/", "/approved", "/unknown", "/trail", "/trail?package=desk_tools"),
        *(f"/shop_tools/approvals/{asked}", f"/shop_tools/operations/{lost}"),
        *(
            f"/shop_tools/calls/{held['id']}",
            f"/shop_tools/conversation?scope={'W' * 100}",
        ),
        *("/nowhere", "/contracts", "/shop_tools/tools/refund_order"),
    ):
        if address != "/":
            page.goto(address)
        assert page.evaluate("document.documentElement.scrollWidth") <= 320, address
        assert (
            page.evaluate(
                "(n => n.scrollWidth - n.clientWidth)(document.querySelector('nav'))"
            )
            == 0
        )
        assert page.title() != "1337"
    result = page.locator(
        "td[data-label=Result]", has_text="not_as_quoted"
    ).bounding_box()
    assert result["x"] + result["width"] <= 320
