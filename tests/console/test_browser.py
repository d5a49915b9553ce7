"""A person in Chromium, at the console that the command starts."""

import pytest
from playwright.sync_api import expect, sync_playwright

from specs.unsteady_shop import UnsteadyShop
from tests.console.support import HOSTILE, Site, console_command
from tests.support import needs

OFFLINE = ["--disable-background-networking", "--disable-component-update"]
OFFLINE += ["--disable-sync", "--disable-quic", "--disable-gpu", "--no-first-run"]

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def site(package, tmp_path_factory):
    ledger = str(tmp_path_factory.mktemp("browser") / "ledger.sqlite3")
    with UnsteadyShop() as shop:
        settings = {"base_url": shop.url, "auth": shop.token, "ledger": ledger}
        with package.Tools(**settings) as tools:
            yield Site(shop, tools, settings)


@pytest.fixture(scope="module")
def link(site, shop_folder):
    flags = "--ledger", site.settings["ledger"], "--base-url", site.shop.url
    with console_command(
        shop_folder, *flags, "--by", "on-call", SHOP_TOKEN=site.shop.token
    ) as printed:
        yield printed


@pytest.fixture(scope="module")
def chromium():
    program = needs.program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture
def options():
    return {}


@pytest.fixture
def page(chromium, site, link, options):
    site.shop.effects.clear()
    troubles = []
    with chromium.new_context(**options) as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("console", lambda message: troubles.append(message.text))
        yield page
    for request in site.operator.approvals():
        site.operator.deny(request["id"])
    assert troubles == []  # which covers whatever the security policy blocked


def press(page, name, notice):
    page.get_by_role("button", name=name, exact=True).click()
    expect(page.get_by_role("status").first).to_contain_text(notice)


@pytest.mark.parametrize("options", [{"java_script_enabled": False}])
def test_approve_with_no_javascript(page, site, link):
    site.ask(3000)
    page.goto(link)
    press(page, "Approve", "Approved")
    assert site.shop.effects == []
    assert site.charge(3000)["ok"]
    assert site.shop.effects == [{"charged": "cus_1", "amount": 3000}]
    assert site.operator.trace()[-1]["approved_by"] == "on-call"


def test_deny_by_keyboard(page, site, link):
    site.ask(3100)
    page.goto(link)
    page.get_by_role("button", name="Approve").focus()
    page.keyboard.press("Tab")
    page.keyboard.type("The customer did not agree")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status").first).to_contain_text("Denied")
    assert "The customer did not agree" in str(site.charge(3100)["error"])
    assert site.shop.effects == []


def test_resolve(page, site, link):
    for amount in (100, 200, 300):
        site.lose(lambda amount=amount: site.charge(amount))
    page.goto(link)
    page.get_by_role("link", name="Unknown").click()
    page.get_by_label("How you know").first.press("Enter")  # must decide nothing
    page.get_by_role("checkbox", name="amount: 100").check()
    page.get_by_role("checkbox", name="amount: 200").check()
    press(page, "All happened", "Settled as done")
    press(page, "It did not happen", "Settled as not done")
    site.shop.effects.clear()
    assert all(site.charge(amount)["ok"] for amount in (100, 200, 300))
    assert site.shop.effects == [{"charged": "cus_1", "amount": 300}]


@pytest.mark.parametrize("what", ["charge_customer", "all writes"])
def test_pause_and_resume(page, site, link, what):
    amount = 400 + len(what)
    page.goto(link)
    page.get_by_role("link", name="Contracts").click()
    form = page.locator("form", has=page.get_by_role("button", name=f"Pause {what}"))
    form.get_by_label("Reason to pause").fill("Too many declines")
    press(page, f"Pause {what}", "Paused")
    assert site.charge(amount)["error"]["code"] == "paused"
    assert site.shop.effects == []
    (pause,) = site.operator.pauses()
    assert (pause["by"], pause["reason"]) == ("on-call", "Too many declines")
    press(page, f"Resume {what}", "Resumed")
    assert site.charge(amount)["ok"]
    assert site.shop.effects == [{"charged": "cus_1", "amount": amount}]


def test_undo(page, site, link):
    site.hold()
    page.goto(link)
    page.get_by_role("link", name="Trail").click()
    page.get_by_role("link", name="hold_order", exact=True).click()
    page.get_by_label("Reason to undo").fill("The address is right")
    press(page, "Undo", "Undone")
    expect(page.get_by_text("The address is right")).to_be_visible()
    expect(page.get_by_role("button", name="Undo")).to_have_count(0)
    assert site.shop.orders["ord_1001"]["holds"] == []
    assert site.shop.effects[1:] == [{"released": "ord_1001", "hold": "hold_1"}]


@pytest.mark.parametrize("options", [{"viewport": {"width": 360, "height": 740}}])
def test_hostile_text_is_text_and_pages_fit_a_phone(page, site, link):
    site.ask(3200, description=HOSTILE + "W" * 100)
    page.goto(link)
    expect(page.locator("main")).to_contain_text("<b>bold</b> payU+202Egnp.exeU+200B")
    expect(page.locator("main img")).to_have_count(0)
    for address in ("", "trail", "contracts", "shop_tools/tools/refund_order"):
        page.goto(link.partition("sign-in")[0] + address)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, address
        assert page.title() != "1337"


def test_a_refresh_keeps_what_is_typed_and_moves_no_button(page, site, link):
    answered, _ = site.ask(3300), site.ask(3400)
    page.clock.install()
    page.goto(link)
    mine = page.locator("article", has_text="3400")
    mine.get_by_label("Reason to deny").fill("Half a thou")
    place = mine.get_by_role("button", name="Approve").bounding_box()

    site.operator.approve(answered, by="someone-else")
    site.ask(3500)
    page.clock.fast_forward(5000)
    expect(page.locator("article").last).to_contain_text("3500")
    expect(page.get_by_role("button", name="Approve").first).to_be_disabled()
    expect(mine.get_by_label("Reason to deny")).to_have_value("Half a thou")
    expect(mine.get_by_label("Reason to deny")).to_be_focused()
    assert mine.get_by_role("button", name="Approve").bounding_box() == place
