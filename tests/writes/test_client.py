"""Setting a client up, views, and the retries of reads."""

import asyncio
import threading

import pytest

from tests.support.api import HANG_UP, Reply
from tests.writes.bank import TOKEN, bank_package, both_clients, code, free, sqlite_only

pytestmark = sqlite_only


@pytest.fixture
def pauses(runtime, monkeypatch):
    waited = []

    async def sleep(self, seconds):
        waited.append(seconds)

    for effects in ("SyncEffects", "AsyncEffects"):
        monkeypatch.setattr(getattr(runtime("effects"), effects), "sleep", sleep)
    return waited


@pytest.mark.parametrize(
    ("setting", "value", "message"),
    [
        ("auth", None, "BANK_TOKEN"),
        ("base_url", "example", "base_url must"),
        ("ledger", ":memory:", "cannot be in memory"),
        ("ledger", "mysql://127.0.0.1/x", "SQLite file or"),
        ("ledger", "postgresql://u:hunter2%zz@127.0.0.1/x", "malformed"),
        ("ledger", "postgresql://u:a@hunter2@127.0.0.1/x", "malformed"),
        ("ledger", "~no-such-user/ledger", "absolute path"),
        ("principal", "", "non-empty string"),
        ("scope", 7, "non-empty string"),
        ("approver", True, "must be a function"),
        ("timeout", 0, "positive number"),
        ("timeout", float("nan"), "positive number"),
        ("context", ["a"], "mapping"),
        ("only", ["fnid"], "Did you mean find"),
        ("http_client", object(), "httpx2.Client"),
    ],
)
def test_a_host_mistake_raises_at_once(bank, settings, setting, value, message):
    with pytest.raises(bank.ConfigurationError, match=message) as raised:
        bank.Tools(**settings | {setting: value})
    assert "hunter2" not in str(raised.value)


def test_settings_come_from_the_environment(bank, api, ledger, monkeypatch):
    monkeypatch.setenv("BANK_TOKEN", TOKEN)
    monkeypatch.setenv("DEMO_TOOLS_BASE_URL", api.url)
    monkeypatch.setenv("DEMO_TOOLS_LEDGER", ledger.location)
    with bank.Tools() as tools:
        monkeypatch.delenv("BANK_TOKEN")
        assert code(tools.view(scope="t1").pay(order="o1")) == "ok"
    assert ledger.count("operations") == 1


def test_what_a_package_lacks_is_named(settings, tmp_path):
    tool = free(inputs={"order": None, "customer": {"context": "who"}})
    package = bank_package(tmp_path, {"pay": tool}, integrations=[], runtime="copied")
    with pytest.raises(package.ConfigurationError, match="add postgres to"):
        package.Tools(**settings | {"ledger": "postgresql://127.0.0.1:1/x"})
    with pytest.raises(package.ConfigurationError, match="'who'"):
        package.Tools(**settings)
    with package.Tools(**settings, per_user=True) as server:
        for use in (server.view, lambda: server.pay(order="o1")):
            with pytest.raises(package.ConfigurationError, match="'who'"):
                use()


@both_clients
def test_a_view_narrows_and_never_widens(bank, tools, api):
    reads = tools.view(reads_only=True, auth="another-token")
    names = [definition["name"] for definition in reads.definitions("anthropic")]
    assert names == ["find", "find_rarely"]
    assert code(reads.pay(order="o1")) == "unknown_tool"
    assert code(reads.view(scope="t").call("quote", {"order": "o"})) == "unknown_tool"
    with pytest.raises(bank.ConfigurationError, match="pay"):
        reads.view(only=["pay"])
    reads.find()
    reads.close()
    tools.find()
    sent = [request.headers["authorization"] for request in api.requests]
    assert sent == ["Bearer another-token", f"Bearer {TOKEN}"]


def test_an_unknown_tool_gets_the_nearest_name(tools):
    assert tools.call("fnid")["error"]["hint"].startswith("Did you mean find?")
    assert code(tools.call(None)) == code(tools.call(["x"])) == "unknown_tool"


@both_clients
def test_a_read_is_tried_three_times_with_backoff(tools, api, pauses):
    api.queue(HANG_UP, Reply(status=429, headers={"retry-after": "2"}))
    assert code(tools.find()) == "ok"
    assert 0 < pauses[0] < pauses[1] == 2
    api.default = Reply(status=503)
    assert tools.find()["error"]["retryable"] is True
    assert len(api.requests) == 6


@pytest.mark.parametrize(("timeout", "wait"), [(30, 20), (3, 5)])
def test_a_long_wait_is_left_to_the_caller(connect, api, pauses, timeout, wait):
    api.queue(Reply(status=429, headers={"retry-after": wait}))
    error = connect(timeout=timeout).find()["error"]
    assert (error["code"], error["retry_after"], pauses) == ("rate_limited", wait, [])


@pytest.mark.parametrize(
    ("tool", "status", "requests"),
    [("find", 404, 1), ("quote", 503, 1), ("quote", 429, 2), ("pay", 429, 1)],
)
def test_only_what_is_harmless_is_retried(tools, api, pauses, tool, status, requests):
    api.queue(Reply(status=status))
    tools.call(tool, {"order": "o1"})
    assert len(api.requests) == requests


def test_a_prepare_that_arrived_is_not_repeated(tools, api, pauses):
    api.queue(Reply(b"not gzip", headers={"content-encoding": "gzip"}))
    tools.quote(order="o1")
    assert len(api.requests) == 1


def test_the_loop_runs_while_the_ledger_and_the_approver_block(bank, settings, ledger):
    async def story():
        answer = threading.Event()
        async with bank.AsyncTools(**settings, approver=lambda _: answer.wait(30)) as t:
            await t.pay(order="o0")
            with ledger.connect() as other:
                other.execute("BEGIN IMMEDIATE")
                write = asyncio.create_task(t.pay_approved(order="o1"))
                await t.find()
            await t.find()
            assert not write.done()
            answer.set()
            return await write

    assert code(asyncio.run(story())) == "ok"


def test_many_slow_approvers_hold_up_no_other_write(bank, settings):
    waiting, answer = threading.Semaphore(0), threading.Event()

    def approver(request):
        waiting.release()
        return answer.wait(30)

    async def story():
        async with bank.AsyncTools(**settings, approver=approver) as tools:
            asking = asyncio.gather(*(tools.pay_small(order=str(n)) for n in range(40)))
            for _ in range(40):
                assert await asyncio.to_thread(waiting.acquire, timeout=30)
            assert code(await tools.pay(order="o1")) == "ok"
            answer.set()
            return await asking

    assert {code(result) for result in asyncio.run(story())} == {"ok"}


@pytest.mark.parametrize("service", [None, "the-services-token"])
def test_a_user_with_no_credential_never_gets_the_services(
    bank, settings, api, monkeypatch, service
):
    monkeypatch.setenv("BANK_TOKEN", "the-services-token")
    with bank.Tools(**settings | {"auth": service}, per_user=True) as server:
        for nothing in (None, {}, ""):
            with pytest.raises(bank.ConfigurationError, match="No credential"):
                server.view(principal="ana", auth=nothing)
        server.view(principal="ana", auth=TOKEN).view(auth=None).find()
        server.view(principal="bia").find()
    sent = [request.headers["authorization"] for request in api.requests]
    assert sent == [f"Bearer {TOKEN}", "Bearer the-services-token"]


def test_a_rotating_credential_needs_a_principal(connect, recwarn):
    connect(auth=lambda: TOKEN, principal="ana").view(scope="t")
    connect(auth=lambda: TOKEN, reads_only=True)
    # The collector may warn at any moment of what an earlier test left open.
    assert {each.category for each in recwarn} <= {ResourceWarning}
    for make in (connect, connect().view):
        with pytest.warns(UserWarning, match="Pass principal="):
            make(auth=lambda: TOKEN)
