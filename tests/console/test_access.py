import asyncio
import mimetypes
import re
import subprocess
import sys
import time

import pytest
from starlette.applications import Starlette
from starlette.routing import Mount

from tests.console.support import (
    PASSWORD,
    Browser,
    ConsoleUser,
    console_command,
    console_of,
)


def internal(package, name):
    console_of(package)
    return sys.modules[f"toolcharter_runtime.integrations.console.{name}"]


def run_console(folder, *arguments, typed=""):
    command = [sys.executable, "-m", "shop_tools", "console", *map(str, arguments)]
    return subprocess.run(
        command, cwd=folder, input=typed, capture_output=True, text=True, check=False
    )


def force_undo(user, record):
    """Returns a call's page, and the reply to an undo that it does not offer."""
    page = user.open(address := f"/shop_tools/calls/{record['id']}")
    return page, user.post(f"{address}/undo", data=page.form("Sign out").values)


def test_a_console_needs_exactly_one_way_to_log_in(package, site, accounts):
    create_app = console_of(package).create_app
    for settings in ({}, {"identify": "lead"}, {"identify": str, "accounts": accounts}):
        with pytest.raises(package.ConfigurationError, match="one way to log in"):
            create_app(site.tools, **settings)
    with pytest.raises(package.ConfigurationError, match="one or more clients"):
        create_app(package.Tools, identify=str)
    with pytest.raises(package.ConfigurationError, match="one for each package"):
        create_app(site.tools, site.agent, identify=str)


def test_every_address_needs_a_login(package, site, user_named):
    asked = site.ask()
    stranger = user_named(None)
    for route in internal(package, "app")._PAGES:
        method, path = route.split()
        path = re.sub("{.*}", asked, path.replace("{package}", "shop_tools"))
        reply = stranger.request(method, path)
        assert reply.status_code == 401, route
        assert "cus_1" not in reply.text
    assert site.operator.approval(asked)["state"] == "pending"


def test_identify_may_be_async_and_must_give_a_name(package, site, caplog):
    async def identify(request):
        await asyncio.sleep(0)
        return {"ok": "lead", "blank": " ", "true": True}[request.query_params["as"]]

    user = ConsoleUser(console_of(package).create_app(site.tools, identify=identify))
    assert "lead" in user.open("/?as=ok").text
    assert user.open("/?as=blank").status == 401
    for query, logged in (("true", "not bool"), ("other", "KeyError")):
        page = user.open(f"/?as={query}")
        assert (page.status, "cannot tell who you are" in page.text) == (500, True)
        assert logged in caplog.text and logged not in page.text


@pytest.mark.parametrize(
    ("headers", "typed"),
    [
        ({}, {"csrf": ""}),
        ({}, {"csrf": "é" * 64}),
        ({"cookie": "toolcharter_csrf=another"}, {}),
        ({"x-person": "someone-else"}, {}),
        ({"origin": "http://elsewhere.test"}, {}),
        ({"origin": "http://testserver:81"}, {}),
        ({"origin": "null"}, {}),
        ({"sec-fetch-site": "same-site"}, {}),
    ],
)
def test_a_form_from_elsewhere_changes_nothing(site, user_named, headers, typed):
    asked, user = site.ask(), user_named()
    page = user.open("/")
    assert user.press(page, "Approve", headers, **typed).status == 403
    assert user.get(page.form("Approve").action).status_code == 404
    assert site.operator.approval(asked)["state"] == "pending"
    assert user.press(page, "Approve", {"origin": "http://testserver"}).status == 200
    assert site.operator.approval(asked)["state"] == "approved"


def test_only_known_host_names_are_served(user_named, monkeypatch):
    def served(user):
        names = "localhost:1 [::1]:2 console 192.0.2.7 ops.test:443 linked.test x.test"
        names += " x.test@localhost localhost.x.test ["
        return [
            n for n in names.split() if user.get("/", headers={"host": n}).is_success
        ]

    assert served(user_named()) == ["localhost:1", "[::1]:2", "console", "192.0.2.7"]
    monkeypatch.setenv("SHOP_TOOLS_CONSOLE_URL", "https://linked.test/console")
    named = served(user_named(hosts=["Ops.test"]))
    assert named == ["localhost:1", "[::1]:2", "ops.test:443", "linked.test"]


def test_every_reply_forbids_framing_caching_and_foreign_content(user_named):
    user = user_named()
    for reply in (
        user.get("/"),
        user.get("/nowhere"),
        user.get("/static-files/console.js"),
        user.get("/", headers={"host": "x.test"}),
        user_named(None).get("/"),
    ):
        policy = reply.headers["content-security-policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
        assert reply.headers["cache-control"] == "no-store"


def test_static_files_have_their_types_whatever_the_system_says(
    user_named, monkeypatch
):
    mimetypes.init()
    for ending in (".js", ".css"):
        monkeypatch.setitem(mimetypes.types_map, ending, "text/plain")
    user = user_named()
    for name, kind in (("console.js", "text/javascript"), ("console.css", "text/css")):
        assert (
            user.get(f"/static-files/{name}").headers["content-type"].startswith(kind)
        )


def test_nobody_approves_a_call_in_their_own_name(site, user_named):
    asked, ana = site.ask(), user_named("Ana")
    page = ana.open("/")
    assert page.form("Approve") is None
    deny = page.form("Deny")
    forced = ana.post(deny.action.replace("/deny", "/approve"), data=deny.values)
    assert forced.status_code == 403
    assert site.operator.approval(asked)["state"] == "pending"

    allowed = user_named("Ana", allow_self_approval=True)
    allowed.press(allowed.open("/"), "Approve")
    assert site.charge()["ok"]


def test_it_works_under_a_path_of_the_hosts_server(package, site, accounts):
    asked = site.ask()
    console = console_of(package).create_app(site.tools, accounts=accounts)
    user = ConsoleUser(Starlette(routes=[Mount("/ops/console", console)]))
    address = f"/ops/console/shop_tools/approvals/{asked}"
    page = user.press(user.open(address), "Sign in", name="lead", password=PASSWORD)
    assert page.response.url.path == address
    assert all(link.startswith(("/ops/console/", "#")) for link in page.links)
    assert user.get("/ops/console/static-files/console.css").is_success
    assert user.press(page, "Approve").response.url.path == "/ops/console/"
    assert site.operator.approval(asked)["decided_by"] == "lead"


def test_a_session_ends_at_sign_out_at_removal_and_with_time(
    package, site, accounts, monkeypatch
):
    user = ConsoleUser(console_of(package).create_app(site.tools, accounts=accounts))

    def sign_in():
        typed = {"name": "lead", "password": PASSWORD, "wanted": "//elsewhere.test/"}
        page = user.press(user.open("/"), "Sign in", **typed)
        assert (page.status, page.response.url.host) == (200, "testserver")
        return page

    sign_in()
    copied = {"cookie": f"toolcharter_session={user.cookies['toolcharter_session']}"}
    assert user.open("/", headers=copied).status == 200
    user.press(user.open("/"), "Sign out")
    assert user.open("/", headers=copied).status == 401

    sign_in()
    with monkeypatch.context() as patch:
        tomorrow = time.time() + 86400
        patch.setattr(time, "time", lambda: tomorrow)
        assert user.open("/").status == 401
    assert user.open("/").status == 200
    accounts.write_text("")
    assert user.open("/").status == 401


def test_wrong_passwords_are_throttled(package, site, accounts, monkeypatch):
    user = ConsoleUser(console_of(package).create_app(site.tools, accounts=accounts))
    page = user.open("/")

    def attempt(password, name="lead"):
        return user.press(page, "Sign in", name=name, password=password).status

    assert attempt(PASSWORD, "nobody") == 401
    assert [attempt("wrong") for _ in range(6)] == [401] * 5 + [429]
    assert attempt(PASSWORD) == 429
    later = time.time() + 16 * 60
    monkeypatch.setattr(time, "time", lambda: later)
    assert attempt(PASSWORD) == 200


def test_the_command_makes_accounts_and_needs_them_off_loopback(
    package, shop_folder, tmp_path
):
    path = tmp_path / "accounts"
    adding = ("--accounts", path, "--add-account", "lead")
    assert "at least 12" in run_console(shop_folder, *adding, typed="short\n").stderr
    assert run_console(shop_folder, *adding, typed=f"{PASSWORD}\n").returncode == 0
    assert PASSWORD not in path.read_text()
    assert path.stat().st_mode & 0o777 == 0o600

    refused = run_console(shop_folder, "--allow-host", "ops.test")
    assert (refused.returncode, "needs named accounts" in refused.stderr) == (2, True)
    flags = "--accounts", path, "--allow-host", "ops.test"
    with (
        console_command(shop_folder, *flags) as link,
        Browser(base_url=link, headers={"host": "ops.test"}) as user,
    ):
        page = user.press(user.open("/"), "Sign in", name="lead", password=PASSWORD)
        assert "Nothing is waiting" in page.text


def test_the_printed_link_signs_in_and_needs_no_credential(site, shop_folder):
    asked, held = site.ask(), site.hold()
    flags = "--ledger", site.settings["ledger"], "--base-url", site.shop.url
    with (
        console_command(shop_folder, *flags, "--by", "on-call") as link,
        Browser(base_url=link.partition("sign-in")[0]) as user,
    ):
        assert user.open("/").status == 401
        assert user.open(link + "x").status == 401
        assert user.open(link, headers={"host": "console"}).status == 400
        user.press(user.open(link), "Approve")
        assert site.operator.approval(asked)["decided_by"] == "on-call"

        page, forced = force_undo(user, held)
        assert (page.form("Undo"), "SHOP_TOKEN" in page.text) == (None, True)
        assert (forced.status_code, "SHOP_TOKEN" in forced.text) == (409, True)
        assert site.shop.orders["ord_1001"]["holds"]


def test_it_starts_with_no_address_for_the_api(site, shop_folder):
    held = site.hold()
    flags = "--ledger", site.settings["ledger"], "--base-url", "nowhere"
    with (
        console_command(shop_folder, *flags) as link,
        Browser(base_url=link.partition("sign-in")[0]) as user,
    ):
        user.open(link)
        page, forced = force_undo(user, held)
        assert (page.form("Undo"), "base_url must" in page.text) == (None, True)
        assert (forced.status_code, "needs a setting" in forced.text) == (409, True)
