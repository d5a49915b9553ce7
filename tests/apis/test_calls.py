"""A package with several APIs: what each is sent, and what each must never see."""

import asyncio
import json
import socket
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest

from tests.apis.two_apis import (
    APIS,
    SECRETS,
    TOOLS,
    alone,
    code,
    lookup,
    overlay,
    package_from,
    rule,
    save,
    write,
)
from tests.support.api import HANG_UP, Reply
from tests.support.packages import import_package, toolcharter
from tests.support.postgres import Postgres

ONE = {"id": "r1"}
OWN_HEADERS = {
    "billing": {
        "authorization": f"Bearer {SECRETS['billing']}",
        "billing-version": "7",
    },
    "tracker": {"x-key": SECRETS["tracker"], "tracker-team": "support"},
}


def marks(request):
    """The credentials and constant headers that a request holds, of any API."""
    names = [name for headers in OWN_HEADERS.values() for name in headers]
    return {name: request.headers[name] for name in names if name in request.headers}


def assert_kept_apart(servers):
    for name, server in servers.items():
        assert server.requests
        assert all(marks(request) == OWN_HEADERS[name] for request in server.requests)


@pytest.fixture
def nowhere():
    """An address that refuses connections, on a port that this test holds."""
    with socket.socket() as unopened:
        unopened.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unopened.getsockname()[1]}"


@pytest.mark.parametrize("is_async", [False, True])
def test_a_rule_reads_the_other_api_with_its_credential(desk, apis, servers, is_async):
    async def later():
        async with desk.AsyncTools(apis=apis) as tools:
            return await tools.complain(**ONE)

    with desk.Tools(apis=apis) as tools:
        assert code(asyncio.run(later()) if is_async else tools.complain(**ONE)) == "ok"
    assert {r.path for r in servers["billing"].requests} == {
        "/records/r1",
        "/quotes/r1",
    }
    assert [r.method for r in servers["tracker"].requests] == ["POST"]
    assert_kept_apart(servers)


def test_an_undo_and_a_confirmation_use_their_own_api(tools, servers, billing, tracker):
    billing.queue(HANG_UP)
    assert code(tools.refund(id="lost")) == "ok"
    assert code(tools.refund(**ONE)) == "ok"
    [record, *_] = [r for r in tools.operator.trace() if r["arguments"] == ONE]
    assert code(tools.operator.undo(record["operation_id"], by="ana")) == "ok"
    assert [(r.method, r.path) for r in tracker.requests] == [
        ("GET", "/records/lost"),
        ("POST", "/records"),
    ]
    assert_kept_apart(servers)


def test_reconcile_asks_the_api_of_the_confirmation(tools, servers, billing, tracker):
    billing.queue(HANG_UP)
    tracker.queue(Reply(status=400))
    assert tools.refund(**ONE)["error"]["effect"] == "unknown"
    assert list(tools.operator.reconcile(by="ana").values()) == ["happened"]
    assert len(billing.requests) == 1
    assert_kept_apart(servers)


def test_only_its_user_confirms_or_undoes_through_their_own_api(
    tools, billing, tracker
):
    ana = tools.view(principal="ana", apis={"tracker": {"auth": "anas-own-token"}})
    billing.queue(HANG_UP)
    tracker.queue(Reply(status=400))
    lost = ana.refund(**ONE)["error"]["operation_id"]
    assert tools.operator.reconcile(by="bo") == {lost: "unknown"}
    assert code(tools.view(principal="ana").refund(**ONE)) == "outcome_unknown"
    assert ana.operator.reconcile(by="bo") == {lost: "happened"}
    assert "apis={'tracker'" in tools.operator.why_not_undo(lost)
    assert code(ana.operator.undo(lost, by="bo")) == "ok"
    assert {request.headers["x-key"] for request in tracker.requests} == {
        "anas-own-token"
    }


def test_a_move_into_apis_remembers_whose_credential_wrote(tmp_path, apis, billing):
    confirm = {"operation": "getRecord", "with": {"id": "args.id"}, "happened": "true"}
    pay = {"pay": write("billing", "refund", idempotency={"confirm": confirm})}
    before = package_from(tmp_path / "a", alone(pay))
    after = package_from(tmp_path / "b", overlay(pay | {"report": TOOLS["report"]}))
    billing.queue(HANG_UP, Reply(status=400))
    with before.Tools(**apis["billing"]) as tools:
        result = tools.view(principal="ana", auth="anas-own-token").pay(**ONE)
    with after.Tools(apis=apis) as tools:
        assert tools.operator.reconcile() == {
            result["error"]["operation_id"]: "unknown"
        }
    assert len(billing.requests) == 2


@pytest.mark.parametrize("tool", ["get_charge", "complain", "refund"])
@pytest.mark.parametrize("status", [302, 303, 307])
def test_a_redirect_to_the_other_api_takes_nothing(
    tools, billing, tracker, tool, status
):
    billing.default = Reply(status=status, headers={"location": f"{tracker.url}/moved"})
    tools.call(tool, ONE)
    moved = [request for request in tracker.requests if request.path == "/moved"]
    assert bool(moved) == (tool != "refund")
    assert all(marks(request) == {} for request in moved)


@pytest.mark.parametrize("base", ["", "/billing"])
def test_nor_does_one_to_another_api_on_the_same_host(desk, apis, billing, base):
    apis["billing"]["base_url"] += base
    apis["tracker"]["base_url"] = f"{billing.url}/tracker"
    moves = f"{base}/trackers", "/tracker/moved"
    billing.queue(*(Reply(status=302, headers={"location": each}) for each in moves))
    with desk.Tools(apis=apis) as tools:
        assert tools.get_charge(**ONE)["ok"]
    own = OWN_HEADERS["billing"]
    assert list(map(marks, billing.requests)) == [own, own, {}]


def test_a_page_link_to_the_other_api_takes_nothing(tools, billing, tracker):
    link = f'<{tracker.url}/charges?page=2>; rel="next"'
    billing.queue(Reply([ONE], headers={"link": link}))
    billing.default = Reply([])
    tools.complain_of_any(**ONE)
    assert billing.requests
    assert all(request.path == "/records" for request in tracker.requests)
    assert all(marks(request) == OWN_HEADERS["tracker"] for request in tracker.requests)


def test_a_cookie_of_one_api_is_not_sent_to_the_other(tools, billing, tracker):
    billing.queue(Reply(ONE, headers={"set-cookie": "session=abc"}))
    assert tools.get_charge(**ONE)["ok"]
    assert tools.get_ticket(**ONE)["ok"]
    assert "cookie" not in tracker.requests[0].headers


def test_an_api_that_is_down_stops_only_what_needs_it(
    desk, apis, tracker, nowhere, clock
):
    clock.skip_pauses()
    apis["billing"]["base_url"] = nowhere
    with desk.Tools(apis=apis) as tools:
        assert code(tools.get_ticket(**ONE)) == "ok"
        assert code(tools.report(**ONE)) == "ok"
        refused = tools.complain(id="r2")["error"]
    assert (refused["code"], refused["effect"]) == ("rule_unchecked", "none")
    assert len(tracker.requests) == 2


def test_a_credential_is_fetched_once_and_only_when_needed(desk, apis):
    asked = []
    for name, api in apis.items():
        api["auth"] = lambda name=name: asked.append(name) or SECRETS[name]
    with desk.Tools(apis=apis, principal="ana") as tools:
        assert tools.refund(**ONE)["ok"]  # Its confirmation is never needed.
        assert asked == ["billing"]
        assert tools.complain(**ONE)["ok"]  # It makes two lookups at once.
        assert asked == ["billing", "tracker", "billing"]
        assert tools.complain(**ONE)["replayed"]
        assert asked[3:] == ["tracker"]


def test_a_lookup_with_no_credential_refuses_the_write(desk, apis, billing, tracker):
    apis["billing"]["auth"] = lambda: 1 / 0
    with desk.Tools(apis=apis, principal="ana") as tools:
        assert code(tools.complain(**ONE)) == "rule_unchecked"
        assert billing.requests == tracker.requests == []
        assert code(tools.report(**ONE)) == "ok"


@pytest.mark.parametrize("is_callable", [False, True])
def test_every_apis_secret_is_redacted(desk, apis, servers, is_callable):
    for name, server in servers.items():
        server.default = Reply({"id": "r1", "owner": "x", "note": str(SECRETS)})
        if is_callable:
            apis[name]["auth"] = lambda name=name: SECRETS[name]
    with desk.Tools(apis=apis, principal="ana") as tools:
        results = [tools.call(name, ONE) for name in ("complain", "get_charge")]
        results.append(tools.get_ticket(id=SECRETS["billing"]))
        shown = json.dumps([results, tools.operator.trace()])
    assert list(map(code, results)) == ["not_yours", "ok", "invalid_arguments"]
    assert not any(secret in shown for secret in SECRETS.values())


def test_a_credential_that_a_lookup_echoes_is_not_passed_on(tools, billing, tracker):
    billing.queue(lambda sent: Reply({"note": sent.headers["authorization"]}))
    assert tools.pass_on(charge="r1")["error"]["effect"] == "none"
    assert tracker.requests == []
    assert code(tools.pass_on(charge="r1")) == "ok"


def test_each_api_gets_its_own_access_token(tmp_path, servers, apis):
    declared = {
        name: api | {"auth": {"type": "oauth2", "token_url": "/token"}}
        for name, api in APIS.items()
    }
    package = package_from(tmp_path, overlay({"complain": TOOLS["complain"]}, declared))
    for name, server in servers.items():
        server.queue(
            Reply({"access_token": f"token-of-{name}", "token_type": "Bearer"})
        )
        apis[name]["auth"] = ("one-client", "one-secret")
    with package.Tools(apis=apis) as tools:
        assert code(tools.complain(**ONE)) == "ok"
    for name, server in servers.items():
        asked, *sent = server.requests
        assert asked.path == "/token"
        assert {r.headers["authorization"] for r in sent} == {f"Bearer token-of-{name}"}


def test_a_view_replaces_only_the_credentials_that_it_names(tools, billing, tracker):
    view = tools.view(principal="ana", apis={"tracker": {"auth": "anas-own-token"}})
    assert view.complain(**ONE)["ok"]
    assert tools.get_ticket(**ONE)["ok"]
    assert [r.headers["x-key"] for r in tracker.requests] == [
        "anas-own-token",
        SECRETS["tracker"],
    ]
    assert all(marks(r) == OWN_HEADERS["billing"] for r in billing.requests)


def test_a_user_with_no_credential_never_gets_the_services(desk, apis):
    nobody = {"principal": "ana", "apis": {"tracker": {"auth": None}}}
    with desk.Tools(apis=apis, per_user=True) as tools:
        with pytest.raises(desk.ConfigurationError, match=r"tracker.*No credential"):
            tools.view(**nobody)
        assert tools.view(**nobody, only=["get_charge"]).get_charge(**ONE)["ok"]


def test_a_prepare_on_one_api_serves_only_its_callers_write(tools):
    other = tools.view(apis={"billing": {"auth": "another-users-token"}})
    assert tools.quote(**ONE)["ok"]
    assert code(other.file_quoted(**ONE)) == "prepare_required"
    assert code(tools.file_quoted(**ONE)) == "ok"


def test_a_hosts_client_serves_only_its_api(desk, apis, billing, tracker):
    with httpx2.Client(headers={"X-Proxy": "billing"}, trust_env=False) as client:
        apis["billing"]["http_client"] = client
        with desk.Tools(apis=apis) as tools:
            assert tools.complain(**ONE)["ok"]
    assert all("x-proxy" in request.headers for request in billing.requests)
    assert "x-proxy" not in tracker.requests[0].headers


def test_each_api_has_its_own_variables(desk, servers, monkeypatch):
    monkeypatch.setenv("BILLING_KEY", SECRETS["billing"])
    for name, server in servers.items():
        monkeypatch.setenv(f"DESK_TOOLS_{name.upper()}_BASE_URL", server.url)
    with pytest.raises(desk.ConfigurationError, match="DESK_TOOLS_TRACKER_TOKEN"):
        desk.Tools()
    with desk.Tools(only=["get_charge"]) as tools:
        assert tools.get_charge(**ONE)["ok"]
    monkeypatch.setenv("DESK_TOOLS_TRACKER_TOKEN", SECRETS["tracker"])
    with desk.Tools() as tools:
        assert tools.complain(**ONE)["ok"]
    assert_kept_apart(servers)


def test_an_address_that_names_no_api_is_not_ignored(desk, apis, monkeypatch):
    monkeypatch.setenv("DESK_TOOLS_BASE_URL", apis["tracker"].pop("base_url"))
    with pytest.raises(desk.ConfigurationError, match="DESK_TOOLS_TRACKER_BASE_URL"):
        desk.Tools(apis=apis)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"auth": "a-secret"}, "auth= does not say which API"),
        ({"base_url": "http://127.0.0.1:1"}, "base_url= does not say which API"),
        ({"apis": {"biling": {}}}, "The APIs are: billing, tracker"),
        ({"apis": {"billing": {"token": "a-secret"}}}, "keys among: auth"),
        ({"apis": {"billing": "a-secret"}}, "must be a mapping"),
        ({"apis": {"billing": {"base_url": "billing"}}}, r"\['billing'\]: base_url"),
        ({"apis": {"billing": {"timeout": 0}}}, r"\['billing'\]: timeout"),
        ({"apis": ["billing"]}, "must map each API's name"),
    ],
)
def test_a_mistaken_setting_raises(desk, apis, settings, words):
    with pytest.raises(desk.ConfigurationError, match=words) as raised:
        desk.Tools(**{"apis": apis} | settings)
    assert "a-secret" not in str(raised.value)


def test_a_view_takes_no_address_and_no_unnamed_credential(desk, tools):
    with pytest.raises(desk.ConfigurationError, match="keys among: auth, on_refresh"):
        tools.view(apis={"billing": {"base_url": "http://127.0.0.1:1"}})
    with pytest.raises(desk.ConfigurationError, match="which API"):
        tools.view(auth="a-secret")


def test_the_command_line_takes_each_apis_address(desk, billing, tracker, tmp_path):
    def run(*words, **variables):
        return subprocess.run(
            [sys.executable, "-m", "desk_tools", *words],
            cwd=Path(desk.__file__).parents[1],
            env={"DESK_TOOLS_LEDGER": str(tmp_path / "ledger"), **variables},
            capture_output=True,
            text=True,
            check=False,
        )

    before, after = (
        f"--base-url=billing={billing.url}",
        f"--base-url=tracker={tracker.url}",
    )
    call = ("call", "get_charge", json.dumps(ONE))
    done = run(before, *call, after, BILLING_KEY=SECRETS["billing"])
    assert done.returncode == 0, done.stderr
    assert len(billing.requests) == 1
    refused = run(*call, "--base-url", billing.url)
    assert refused.returncode == 2
    assert "--base-url billing=URL" in refused.stderr


@pytest.fixture(params=["sqlite", "postgres"])
def ledger(request, tmp_path):
    if request.param == "sqlite":
        yield str(tmp_path / "ledger.sqlite3")
    else:
        with Postgres() as server:
            yield server.new_database()


def test_a_tool_moved_into_apis_keeps_its_past(tmp_path, apis, billing, ledger):
    charge = {k: v for k, v in lookup("billing").items() if k != "api"}
    pay = write(
        "billing",
        "refund",
        lookups={"charge": charge},
        rules={"not_yours": rule("charge.owner == 'me'")},
        approval={"unless": "args.id != 'large'"},
        limit=[{"calls": 3, "per": "1h"}, {"total": "10", "maximum": 30, "per": "1h"}],
    )
    before = package_from(tmp_path / "a", alone({"pay": pay}))
    after = package_from(
        tmp_path / "b", overlay({"pay": pay, "report": TOOLS["report"]})
    )
    for principal in (None, "ana"):
        who = {"principal": principal, "ledger": ledger}
        with before.Tools(**apis["billing"], **who) as tools:
            assert tools.pay(id="first")["ok"]
            billing.queue(billing.default, HANG_UP)
            assert tools.pay(id="lost")["error"]["effect"] == "unknown"
            tools.operator.approve(
                tools.pay(id="large")["error"]["approval_id"], by="bo"
            )
        with after.Tools(apis=apis, **who) as tools:
            assert tools.pay(id="first")["replayed"]
            assert code(tools.pay(id="lost")) == "outcome_unknown"
            assert code(tools.pay(id="large")) == "ok"
            assert code(tools.pay(id="fourth")) == "limit_exceeded"
    assert sum(request.method == "POST" for request in billing.requests) == 6


def test_one_named_api_also_takes_unnamed_settings(
    tmp_path, apis, billing, monkeypatch
):
    tool = {k: v for k, v in TOOLS["get_charge"].items() if k != "api"}
    package = package_from(
        tmp_path, overlay({"get": tool}, {"billing": APIS["billing"]})
    )
    monkeypatch.setenv("DESK_TOOLS_BASE_URL", billing.url)
    for settings in ({"auth": "a-secret"}, {"apis": {"billing": apis["billing"]}}):
        with package.Tools(**settings) as tools:
            assert tools.get(**ONE)["ok"]
    assert len(billing.requests) == 2


def test_an_observed_rule_needs_neither_address_nor_credential(tmp_path, apis, tracker):
    content = overlay({"complain": TOOLS["complain"]})
    for each in content["tools"]["complain"]["rules"].values():
        each["enforce"] = False
    file = save(tmp_path, content)
    spec = json.loads((tmp_path / "billing.json").read_text()) | {"servers": []}
    (tmp_path / "billing.json").write_text(json.dumps(spec))
    assert toolcharter("generate", file).exit_code == 0
    package = import_package(tmp_path / "out/desk_tools")
    for number, billing in enumerate(({}, {"base_url": apis["billing"]["base_url"]})):
        with package.Tools(apis=apis | {"billing": billing}) as tools:
            assert tools.complain(id=f"r{number}")["ok"]
            observed = tools.operator.trace()[-1]["observed"]
        assert [each["unchecked"] for each in observed] == [True, True]
    assert len(tracker.requests) == 2


def test_a_404_of_the_write_is_not_blamed_on_the_other_apis_record(
    tmp_path, apis, billing, tracker
):
    rules = {"charge_not_found": {"require": "charge.owner == 'me'", "says": "None."}}
    complain = TOOLS["complain"] | {"rules": rules}
    with package_from(tmp_path, overlay({"complain": complain})).Tools(
        apis=apis
    ) as tools:
        billing.queue(Reply({}, 404), Reply({"owner": "you"}))
        missing, foreign = tools.complain(id="r1"), tools.complain(id="r2")
        tracker.queue(Reply({}, 404))
        assert code(tools.complain(id="r3")) == "not_found"
    assert (code(missing), missing) == ("charge_not_found", foreign)
