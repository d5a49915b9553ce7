"""`on_event` and the webhook."""

import asyncio
import base64
import logging
import os
import queue
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from standardwebhooks import Webhook

from tests.support.api import HANG_UP, Api, Reply
from tests.support.packages import parameter, write_tool
from tests.wire.building import package_of, tool

SECRET = "whsec_" + base64.b64encode(b"a secret for these tests").decode()
PATH = "/services/T0/B0/pa55word"


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    write = tool("POST /", write_tool(), parameters=[parameter("note")])
    return package_of(tmp_path_factory, {"write": write})


@pytest.fixture
def receiver():
    """`receiver.next()` waits for the next request."""
    arrived = queue.Queue()

    class Arrivals(list):
        def append(self, request):
            super().append(request)
            arrived.put(request)

    with Api() as server:
        server.requests = Arrivals()
        server.next = lambda: arrived.get(timeout=30)
        server.url += PATH
        yield server


@pytest.fixture
def setting(package, monkeypatch):
    def change(module, name, value):
        monkeypatch.setattr(f"toolcharter_runtime.trail.{module}.{name}", value)

    return change


def ask(tools, note="a"):
    return tools.call("write", {"note": note})["error"]["approval_id"]


def test_each_event_is_signed_and_links_to_the_console(package, api, receiver):
    api.default, heard = HANG_UP, queue.Queue()
    console = "https://console.example/ops/?token=sign-in"
    options = {"webhook_secret": SECRET, "console_url": console, "on_event": heard.put}
    with package.Tools(base_url=api.url, webhook=receiver.url, **options) as tools:
        approval = ask(tools)
        assert ask(tools) == approval
        tools.operator.approve(approval, by="ann")
        operation = tools.call("write", {"note": "a"})["error"]["operation_id"]
        requests = [receiver.next() for _ in range(3)]
    events = [Webhook(SECRET).verify(r.body, dict(r.headers)) for r in requests]
    assert events == [heard.get(timeout=30) for _ in range(3)]
    page = "https://console.example/ops/demo_tools"
    assert [(event["type"], event["url"]) for event in events] == [
        ("approval.requested", f"{page}/approvals/{approval}"),
        ("approval.answered", f"{page}/approvals/{approval}"),
        ("outcome.unknown", f"{page}/operations/{operation}"),
    ]
    assert all(event["text"].endswith(event["url"]) for event in events)
    assert events[1]["text"].startswith("Approved by ann")
    assert len(receiver.requests) == 3


def test_a_models_words_stay_text_and_short(package, api, receiver):
    with package.Tools(base_url=api.url, webhook=receiver.url) as tools:
        ask(tools, "<!channel> & <https://a.example|b>\u202e\n" + "x" * 50_000)
        request = receiver.next()
    text = request.json["text"]
    assert "&lt;!channel&gt; &amp; &lt;https" in text
    assert not {"<", ">", "\u202e"} & set(text)
    assert len(text.splitlines()) == 2
    assert len(request.body) < 20_000
    assert "webhook-signature" not in request.headers


def test_delivery_is_retried_under_one_id_without_logging_the_url(
    package, api, receiver, setting, caplog, monkeypatch
):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("HTTP_PROXY", receiver.url.removesuffix(PATH))  # its client logs
    monkeypatch.setenv("NO_PROXY", "")
    monkeypatch.setenv("no_proxy", "")
    setting("webhook", "_PAUSES", (0.01, 0.01))
    receiver.queue(HANG_UP, Reply({}, 503), Reply({}, 404))
    with package.Tools(base_url=api.url, webhook=receiver.url) as tools:
        ask(tools)
    ids = [request.headers["webhook-id"] for request in receiver.requests]
    assert ids == [receiver.requests[0].json["id"]] * 3
    assert "given up" in caplog.text
    assert "HTTP Request" in caplog.text
    assert "pa55word" not in caplog.text


def test_a_stuck_receiver_holds_up_nothing_and_only_the_newest_wait(
    package, api, receiver, setting
):
    release = threading.Event()
    receiver.default = lambda _: Reply(release.wait(30))
    setting("retry_queue", "MAX_JOBS", 2)
    setting("retry_queue", "CLOSING_WAIT", 0)
    options = {"webhook": receiver.url, "on_event": lambda _: release.wait(30)}
    with package.Tools(base_url=api.url, **options) as tools:
        ask(tools, "first")
        receiver.next()
        approvals = [ask(tools, str(n)) for n in range(5)]
    assert len(receiver.requests) == 1
    release.set()
    assert [receiver.next().json["approval_id"] for _ in range(2)] == approvals[-2:]


def test_a_hook_that_raises_fails_no_call(package, api, caplog):
    with package.Tools(base_url=api.url, on_event=lambda _: 1 / 0) as tools:
        assert ask(tools)
    assert "on_event raised ZeroDivisionError" in caplog.text


def test_an_async_hook_runs_on_the_hosts_loop_or_on_one_of_its_own(package, api):
    loops = queue.Queue()

    async def hook(_):
        await asyncio.sleep(0)
        loops.put(asyncio.get_running_loop())

    async def run():
        async with package.AsyncTools(base_url=api.url, on_event=hook) as tools:
            await tools.call("write", {"note": "async"})
            assert (
                await asyncio.to_thread(loops.get, timeout=30)
                is asyncio.get_running_loop()
            )

    asyncio.run(run())
    with package.Tools(base_url=api.url, on_event=hook) as tools:
        ask(tools)
        assert loops.get(timeout=30)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_sends_its_own_events_only(package, api, receiver):
    release = threading.Event()
    receiver.queue(lambda _: Reply(release.wait(30)))
    tools = package.Tools(base_url=api.url, webhook=receiver.url)
    ask(tools, "under way")
    receiver.next()
    ask(tools, "waiting")
    if (child := os.fork()) == 0:
        try:
            ask(tools, "child")
            tools.close()
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    release.set()
    tools.close()
    notes = [r.json["approval"]["arguments"]["note"] for r in receiver.requests]
    assert notes == ["under way", "child", "waiting"]


def test_a_short_lived_process_gets_its_event_out(package, api, receiver):
    settings = {"BASE_URL": api.url, "WEBHOOK": receiver.url, "WEBHOOK_SECRET": SECRET}
    script = (
        "import demo_tools\n"
        "from toolcharter_runtime.trail import retry_queue\n"
        "retry_queue.CLOSING_WAIT *= 15\n"
        "demo_tools.Tools().call('write')"
    )
    subprocess.run(
        [sys.executable, "-c", script],
        cwd=Path(package.__file__).parents[1],
        env=os.environ | {f"DEMO_TOOLS_{k}": value for k, value in settings.items()},
        check=True,
    )
    request = receiver.next()
    assert (
        Webhook(SECRET).verify(request.body, dict(request.headers))["tool"] == "write"
    )


@pytest.mark.parametrize(
    "options",
    [
        {"webhook": "hooks.example/pa55word"},
        {"webhook_secret": "pa55word!", "webhook": "http://127.0.0.1:1"},
        {"console_url": "pa55word"},
        {"on_event": "pa55word"},
    ],
)
def test_a_faulty_setting_raises_without_showing_it(package, api, options):
    with pytest.raises(package.ConfigurationError, match=next(iter(options))) as raised:
        package.Tools(base_url=api.url, **options)
    assert "pa55word" not in str(raised.value)


def test_a_429_slows_the_whole_queue_and_keeps_its_order(
    package, api, receiver, setting
):
    setting("webhook", "_FIRST_GAP", 0.05)
    taken, last = queue.Queue(), [0.0]

    def one_at_a_time(request):
        if time.monotonic() < last[0] + 0.05:
            return Reply(status=429)
        last[0] = time.monotonic()
        taken.put(request.json["approval_id"])
        return Reply({})

    receiver.default = one_at_a_time
    with package.Tools(base_url=api.url, webhook=receiver.url) as tools:
        asked = [ask(tools, str(note)) for note in range(10)]
        assert [taken.get(timeout=30) for _ in asked] == asked
    assert len(receiver.requests) <= 11


def test_a_410_ends_all_posts(package, api, receiver, caplog):
    receiver.default = Reply(status=410)
    with package.Tools(base_url=api.url, webhook=receiver.url) as tools:
        for note in "abc":
            ask(tools, note)
        receiver.next()
    assert (len(receiver.requests), caplog.text.count("no more events")) == (1, 1)


def test_a_short_secret_draws_a_warning(package, api, receiver, caplog):
    for secret, warnings in ((SECRET, 0), (f"{SECRET} whsec_c2hvcnQ=", 1)):
        options = {"webhook": receiver.url, "webhook_secret": secret}
        package.Tools(base_url=api.url, **options).close()
        assert caplog.text.count("short enough to guess") == warnings
