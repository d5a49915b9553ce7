"""Accounts and their roles, and signing in with a browser."""

import contextlib
import os
import subprocess
import time

import pytest
import trustme
from playwright.sync_api import expect

from tests.console.browser import button, card, press, served
from tests.console.support import PASSWORD, ConsoleUser, console_command
from tests.support import needs
from tests.support.ports import free_port
from toolcharter_runtime.integrations.console import accounts as account_files
from toolcharter_runtime.integrations.console import create_app
from toolcharter_runtime.results import ConfigurationError

# The release that read edition 2 wrote this line, for the password above.
RELEASED_LINE = (
    "lead:scrypt-15-8-3$3b225c92e2973def62dfef7ae5b5c80f$"
    "ff89f7eb9884f4ebdc0b347018c0f685a6b2c7d7aa81ee3b4c15749d6466a8dd"
)
NGINX = """
{user} daemon off; master_process off; pid nginx.pid; events {{}}
http {{
  access_log off;
  client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
  uwsgi_temp_path temp; scgi_temp_path temp;
  server {{
    listen 127.0.0.1:{port} ssl;
    ssl_certificate site.pem; ssl_certificate_key site.pem;
    location / {{
      proxy_pass {upstream};
      proxy_set_header Host $http_host;
      proxy_set_header X-Forwarded-Proto $scheme;
      proxy_set_header X-Forwarded-For $remote_addr;
    }}
  }}
}}
"""


@contextlib.contextmanager
def tls_proxy(folder, upstream):
    command = [needs.program("nginx"), "-p", folder, "-e", "stderr", "-c", "nginx.conf"]
    port = free_port()
    certificate = trustme.CA().issue_cert("console.test")
    certificate.private_key_and_cert_chain_pem.write_to_path(folder / "site.pem")
    user = "user root;" if os.geteuid() == 0 else ""  # Debian lacks its default group.
    settings = NGINX.format(user=user, port=port, upstream=upstream)
    (folder / "nginx.conf").write_text(settings)
    with subprocess.Popen(command) as nginx:
        try:
            while not (folder / "nginx.pid").exists():  # It is written after the bind.
                assert nginx.poll() is None
                time.sleep(0.02)
            yield f"https://console.test:{port}"
        finally:
            nginx.terminate()


def sign_in(page):
    # Chromium complains if the focus moves before it has applied `autofocus`.
    expect(page.get_by_label("Name")).to_be_focused()
    page.get_by_label("Name").fill("lead")
    page.get_by_label("Password").fill(PASSWORD)
    with page.expect_event("load"):  # The next page's script has then run.
        button(page, "Sign in").click()


def attempt(user, name, password=PASSWORD):
    return user.press(user.open("/sign-in"), "Sign in", name=name, password=password)


def notified_link(package, site, console_url):
    """Asks for approval, and returns the link of the notification."""
    events = []
    settings = site.settings | {"on_event": events.append, "console_url": console_url}
    with package.Tools(
        **settings, principal="ana", context={"customer_id": "cus_1"}
    ) as tools:
        tools.charge_customer(customer_id="cus_1", amount=3900)
    return events[0]["url"]


def test_an_answer_through_a_tls_proxy(
    package, site, shop_folder, accounts, browser_for, tmp_path
):
    needs.program("nginx")
    flags = "--ledger", site.settings["ledger"], "--accounts", accounts
    with (
        console_command(shop_folder, *flags, "--allow-host", "console.test") as link,
        tls_proxy(tmp_path, link.rstrip("/")) as url,
    ):
        page = browser_for(url, ignore_https_errors=True)
        page.goto(notified := notified_link(package, site, url))
        sign_in(page)
        expect(page).to_have_url(notified)
        press(page, "Approve", "Approved")
        assert page.url.startswith(url)
        assert {each["secure"] for each in page.context.cookies()} == {True}
    assert site.charge()["ok"] and site.operator.trace()[-1]["approved_by"] == "lead"
    assert site.shop.effects == [{"charged": "cus_1", "amount": 3900}]


def test_a_notification_lands_on_its_request_after_the_printed_link(
    package, site, shop_folder, browser_for
):
    with console_command(shop_folder, "--ledger", site.settings["ledger"]) as link:
        page = browser_for(link)
        page.goto(notified := notified_link(package, site, link))
        expect(page.get_by_text("Open the link that")).to_be_visible()
        page.goto(link)
        expect(page).to_have_url(notified)
        press(page, "Approve", "Approved")
    assert site.charge()["ok"]


def test_the_place_and_the_drafts_outlast_a_sign_in(site, accounts, browser_for):
    asked = site.ask_many(33)
    with served(create_app(site.tools, accounts=accounts)) as url:
        page = browser_for(url)
        page.goto("/?page=2")
        sign_in(page)
        mine = card(page, "amount: 3031")
        mine.get_by_label("Reason to deny").fill("Not agreed")
        page.context.clear_cookies()
        press(mine, "Deny", "nothing was changed", "alert")
        mine.get_by_role("link", name="Sign in again").click()
        sign_in(page)
        expect(mine.get_by_label("Reason to deny")).to_have_value("Not agreed")
        expect(mine).to_be_in_viewport()
        press(mine, "Deny", "Denied")
    assert site.operator.approval(asked[31])["reason"] == "Not agreed"


@pytest.mark.parametrize(
    ("role", "allowed"),
    [
        ("viewer", set()),
        ("approver", {"Approve", "Deny"}),
        ("operator", {"Approve", "Deny", "Undo", "It happened", "Pause all writes"}),
    ],
)
def test_a_role_has_only_its_controls(site, role, allowed):
    roles = [None]
    user = ConsoleUser(create_app(site.tools, identify=lambda _: ("bo", roles[-1])))
    held, first, second = site.hold(), *site.ask_many(2)
    site.lose(lambda: site.charge(100))
    addresses = {
        "Approve": f"/shop_tools/approvals/{first}",
        "Deny": f"/shop_tools/approvals/{second}",
        "Undo": f"/shop_tools/calls/{held['id']}",
        "It happened": "/unknown",
        "Pause all writes": "/contracts",
    }
    pages = {name: user.open(address) for name, address in addresses.items()}
    roles.append(role)
    trail = site.operator.trace()
    for name, address in addresses.items():
        page = user.open(address)
        assert (page.status, bool(page.form(name))) == (200, name in allowed)
        assert user.press(pages[name], name).status == (200 if name in allowed else 403)
        assert (site.operator.trace() != trail) is (name in allowed)
        trail = site.operator.trace()


def test_a_role_that_is_misspelt_allows_nothing(site, caplog):
    user = ConsoleUser(create_app(site.tools, identify=lambda _: ("bo", "Viewer")))
    assert user.open("/").status == 500
    assert "Choose from: viewer, approver, operator" in caplog.text


def test_a_released_file_opens_and_may_be_edited_by_hand(site, tmp_path, caplog):
    path = tmp_path / "accounts"
    path.write_text(f"{RELEASED_LINE}\n")
    user = ConsoleUser(create_app(site.tools, accounts=path))
    assert attempt(user, "lead").status == 200
    assert user.open("/contracts").form("Pause all writes")

    path.write_text(f"\ufeff# The day shift\r\n {RELEASED_LINE}:viewer \r\n", "utf-8")
    assert user.open("/contracts").form("Pause all writes") is None
    account_files.save(path, "lead", PASSWORD)
    heading, comment, line = path.read_text().splitlines()
    assert (heading[-8:], comment, line[-7:]) == (
        "format 2",
        "# The day shift",
        ":viewer",
    )

    path.write_text(f"#{RELEASED_LINE}\n")
    assert [attempt(user, name).status for name in ("lead", "#lead")] == [401, 401]
    path.write_text("The night shift\n")
    page = attempt(user, "lead")
    assert (page.status, str(path) in page.text) == (500, False)
    assert f"{path}:1 is no account" in caplog.text
    path.write_text(heading.replace("2", "3"))
    with pytest.raises(ConfigurationError, match="Upgrade toolcharter"):
        account_files.read(path)


def test_a_new_password_lifts_the_lockout(site, accounts):
    user = ConsoleUser(create_app(site.tools, accounts=accounts))
    assert [attempt(user, "lead", "wrong").status for _ in range(6)][-1] == 429
    account_files.save(accounts, "lead", "another long password", "approver")
    assert "lead approver" in attempt(user, "lead", "another long password").text
