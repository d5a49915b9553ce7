"""What leaves and what a result says of it, with the package's client or the host's."""

import asyncio
import contextlib
import socket
import sys
import threading

import httpx2
import pytest

from tests.support.api import HANG_UP, Reply
from tests.support.packages import json_content, obj, write_tool
from tests.wire.building import package_of, tool

EFFECTS = {
    "412": {"effect": "unknown"},
    "408": {"effect": "none"},
    "5XX": {"effect": "none"},
}
APPROVED = {"approver": lambda _: True}


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    body = {"required": True} | json_content(obj(text="string"))
    tools = {
        "read": tool(),
        "write": tool("POST /", write_tool(), requestBody=body),
        "set": tool("PUT /", write_tool(idempotency={"repeatable": True})),
        "keyed": tool("POST /", write_tool(idempotency={"honoured": True})),
        "declared": tool("POST /", write_tool(errors=EFFECTS)),
    }
    return package_of(tmp_path_factory, tools)


class Caller:
    """One client, sync or async, that stays open between calls."""

    def __init__(self, package, is_async, stack):
        self.package, self.is_async, self.stack = package, is_async, stack
        self.runner = stack.enter_context(asyncio.Runner())
        self.records = []

    def connect(self, url, client=None, **options):
        """`client` holds the arguments of a host's client, with sync hooks."""
        options |= APPROVED | {"base_url": url, "on_record": self.records.append}
        if client is not None:
            options["http_client"] = self.hosts_client(**client)
        self.tools = (self.package.AsyncTools if self.is_async else self.package.Tools)(
            **options
        )
        self.stack.callback(lambda: self.finish(self.tools.close()))
        return self

    def hosts_client(self, request=None, response=None, subclass=False, **options):
        def hook(function):
            async def awaited(value):
                function(value)

            return [awaited if self.is_async else function] if function else []

        kind = httpx2.AsyncClient if self.is_async else httpx2.Client
        kind = type("Own", (kind,), {}) if subclass else kind
        hooks = {"request": hook(request), "response": hook(response)}
        self.client = client = kind(event_hooks=hooks, **options)
        close = client.aclose if self.is_async else client.close
        self.stack.callback(lambda: self.finish(close()))
        return client

    def finish(self, value):
        return self.runner.run(value) if self.is_async else value

    def __call__(self, name, **arguments):
        return self.finish(self.tools.call(name, arguments))


@pytest.fixture(params=["sync", "async"])
def caller(request, package):
    with contextlib.ExitStack() as stack:
        yield Caller(package, request.param == "async", stack)


@pytest.fixture
def closed():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unheard.getsockname()[1]}"


@pytest.fixture
def freshness(package, monkeypatch):
    """Sets how long a connection may have been idle and still take a write."""
    streams = sys.modules["toolcharter_runtime.http.transport.streams"]
    return lambda seconds: monkeypatch.setattr(streams, "FRESH", seconds)


def connection(_request):
    """Answers with a name for the connection, each of which has its own thread."""
    return Reply(threading.current_thread().name)


def fail_to_connect(_):
    raise httpx2.ConnectError("no route")


def effect(result):
    return result["error"]["effect"]


@pytest.mark.parametrize(
    ("name", "status", "expected"),
    [
        *[("write", status, "unknown") for status in (408, 499, 503)],
        *[("write", 412, "none"), ("declared", 412, "unknown")],
        *[("declared", 408, "none"), ("declared", 503, "none"), ("read", 499, "none")],
    ],
)
def test_the_status_and_the_overlay_decide_the_effect(
    tools, api, name, status, expected
):
    api.default = Reply({}, status)
    assert effect(tools.call(name, {})) == expected


@pytest.mark.parametrize("subclass", [False, True])
@pytest.mark.parametrize("mocked", [False, True])
def test_a_hooks_connect_error_does_not_mean_unsent(caller, api, subclass, mocked):
    client = {"response": fail_to_connect, "subclass": subclass}
    if mocked:
        client["transport"] = httpx2.MockTransport(lambda _: httpx2.Response(200))
    assert effect(caller.connect(api.url, client)("write")) == "unknown"
    assert effect(caller("write")) == "unknown"
    assert len(api.requests) == (not mocked)


def test_an_auth_flows_connect_error_does_not_mean_unsent(caller, api):
    class Audited(httpx2.Auth):
        def auth_flow(self, request):
            fail_to_connect((yield request))

    assert effect(caller.connect(api.url, {"auth": Audited()})("write")) == "unknown"


@pytest.mark.parametrize(
    "client",
    [
        {},
        {"response": print},
        {"response": print, "subclass": True},
        {"request": fail_to_connect},
        {"response": print, "transport": httpx2.MockTransport(fail_to_connect)},
    ],
)
def test_a_hosts_client_that_never_connected_had_no_effect(caller, closed, client):
    error = caller.connect(closed, client)("write")["error"]
    assert (error["code"], error["effect"]) == ("unreachable", "none")


def test_only_the_apis_own_status_is_taken_from_a_hook(caller, api):
    def audit(_):
        elsewhere = httpx2.Request("POST", api.url + "/audit")
        httpx2.Response(404, request=elsewhere).raise_for_status()

    assert effect(caller.connect(api.url, {"response": audit})("write")) == "unknown"
    api.default = Reply({}, 404)
    caller.connect(api.url, {"response": httpx2.Response.raise_for_status})
    assert caller("write", text="b")["error"]["code"] == "not_found"


@pytest.mark.parametrize(
    ("first", "sent"), [(HANG_UP, 1), (Reply({}, 502), 1), (Reply({}, 429), 2)]
)
def test_a_retrying_transport_cannot_double_a_write(package, api, first, sent):
    class Retrying(httpx2.HTTPTransport):
        def handle_request(self, request):
            with contextlib.suppress(httpx2.TransportError):
                super().handle_request(request).read()
            return super().handle_request(request)

    api.queue(first)
    with httpx2.Client(transport=Retrying()) as client:
        tools = package.Tools(base_url=api.url, http_client=client, **APPROVED)
        result = tools.call("write", {})
    assert len(api.requests) == sent
    assert result["ok"] if sent == 2 else effect(result) == "unknown"


@pytest.mark.parametrize("subclass", [False, True])
def test_nothing_leaves_after_a_stall_in_a_request_hook(caller, api, clock, subclass):
    client = {"request": lambda _: clock.skip(20), "subclass": subclass}
    error = caller.connect(api.url, client, timeout=20)("write")["error"]
    assert (error["code"], error["effect"]) == ("timeout", "none")
    assert not api.requests


@pytest.mark.parametrize("client", [None, {}])
def test_nothing_leaves_after_a_stall_while_connecting(
    caller, api, clock, monkeypatch, client
):
    def stalled(self, level, option, value):  # the last step of connecting
        if option == socket.TCP_NODELAY:
            clock.skip(20)

    monkeypatch.setattr(socket.socket, "setsockopt", stalled)
    assert effect(caller.connect(api.url, client, timeout=20)("write")) == "none"
    assert not api.requests


def test_the_timeout_bounds_a_name_lookup(package, api, clock, monkeypatch):
    answer = threading.Event()
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: answer.wait())
    url = api.url.replace("127.0.0.1", "localhost")
    timeout = clock.timeout_once("connecting")
    tools = package.Tools(base_url=url, timeout=timeout, **APPROVED)
    error = tools.call("write", {})["error"]
    answer.set()
    assert (error["code"], error["effect"]) == ("timeout", "none")


def test_each_address_of_a_name_is_tried(package, api, closed, monkeypatch):
    real = socket.getaddrinfo

    def look_up(host, port, *options):
        ports = [port] if host == "127.0.0.1" else [closed.split(":")[2], port]
        return [each for port in ports for each in real("127.0.0.1", port, *options)]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    url = api.url.replace("127.0.0.1", "localhost")
    with package.Tools(base_url=url, **APPROVED) as tools:
        assert tools.call("write", {})["ok"]
    assert [r.headers["host"] for r in api.requests] == [url.removeprefix("http://")]


def test_the_timeout_bounds_a_slow_upload(caller):
    stop = threading.Event()

    def sip():
        with contextlib.suppress(OSError), listener.accept()[0] as peer:
            while peer.recv(65536) and not stop.wait(0.05):
                pass

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=sip, daemon=True).start()
        caller.connect(f"http://127.0.0.1:{listener.getsockname()[1]}", timeout=0.5)
        assert not caller("write", text="x" * 12_000_000)["ok"]
        stop.set()


def test_a_large_body_arrives_whole(caller, api):
    text = "".join(map(str, range(30_000)))
    assert caller.connect(api.url)("write", text=text)["ok"]
    assert api.requests[0].json == {"text": text}


@pytest.mark.parametrize("stage", ["hook", "connecting", "sent"])
def test_a_cancelled_write_is_unknown_only_once_it_has_left(
    package, api, monkeypatch, stage
):
    reached, release = threading.Event(), threading.Event()

    async def stay(*_, **__):
        reached.set()
        await asyncio.Event().wait()

    async def run():
        hooks = {"request": [stay] * (stage == "hook")}
        async with httpx2.AsyncClient(event_hooks=hooks) as client:
            tools = package.AsyncTools(base_url=api.url, http_client=client, **APPROVED)
            with monkeypatch.context() as patch:
                if stage == "connecting":
                    patch.setattr("anyio.connect_tcp", stay)
                task = asyncio.ensure_future(tools.call("write", {}))
                await asyncio.to_thread(reached.wait, 20)
                task.cancel()
                await asyncio.wait([task])
            release.set()
            hooks["request"].clear()
            client.event_hooks = hooks
            return await tools.call("write", {})

    api.default = lambda _: (reached.set(), release.wait(20), Reply())[-1]
    again = asyncio.run(run())
    assert again["ok"] == (stage != "sent")
    assert len(api.requests) == 1


@pytest.mark.parametrize("client", [None, {}, {"request": print}])
def test_a_read_takes_an_idle_connection_and_a_write_only_a_fresh_one(
    caller, api, freshness, client
):
    api.default = connection
    freshness(60)
    first = caller.connect(api.url, client)("read")["data"]
    assert caller("write", text="a")["data"] == first
    freshness(0)
    assert caller("read")["data"] == first
    assert caller("write", text="b")["data"] != first
    assert len(api.requests) == 4


@pytest.mark.parametrize("client", [None, {}])
@pytest.mark.parametrize(
    ("header", "keep_alive", "shared"),
    [
        ("timeout=60, max=100", None, True),
        ("max=100", None, False),
        ("timeout=0", None, False),
        (None, 60, True),
        ("timeout=0", 60, False),
    ],
)
def test_a_write_takes_an_idle_connection_while_the_server_is_known_to_wait(
    caller, api, freshness, client, header, keep_alive, shared
):
    headers = {"Keep-Alive": header} if header else {}
    api.default = lambda request: Reply(connection(request).body, headers=headers)
    freshness(0)
    first = caller.connect(api.url, client, keep_alive=keep_alive)("write", text="a")
    assert (caller("write", text="b")["data"] == first["data"]) is shared


@pytest.mark.parametrize("client", [None, {}])
@pytest.mark.parametrize("name", ["set", "keyed"])
@pytest.mark.parametrize("status", [200, 404])
def test_a_write_that_may_be_resent_risks_an_idle_connection(
    caller, api, freshness, client, name, status
):
    freshness(0)
    caller.connect(api.url, client)("read")
    api.queue(HANG_UP, Reply({}, status))
    result = caller(name)
    # A refusal of the second request says nothing about the first.
    assert result["ok"] if status == 200 else effect(result) == "unknown"
    _, first, second = api.requests
    assert first.headers["idempotency-key"] == second.headers["idempotency-key"]
    assert len(caller.records[-1]["attempts"]) == 2


def test_a_write_avoids_a_connection_that_the_host_opened(caller, api):
    api.default, seen = connection, []
    caller.connect(api.url, {"request": seen.append})
    hosts = caller.finish(caller.client.get(api.url)).json()
    assert caller("write")["data"] != hosts
    assert len(seen) == len(api.requests) == 2


@pytest.mark.parametrize("client", [None, {}])
def test_a_read_that_meets_an_idle_close_is_sent_again_unseen(
    caller, api, freshness, client
):
    freshness(0)
    caller.connect(api.url, client)("read")
    api.queue(HANG_UP)
    assert caller("read")["ok"]
    assert [each["delivery"] for each in caller.records[-1]["attempts"]] == [
        "succeeded"
    ]
    assert len(api.requests) == 3


def test_reads_from_many_threads_share_the_connections(tools, api, freshness):
    freshness(0)
    together, used = threading.Barrier(5), set()
    api.default = lambda request: (together.wait(20), connection(request))[-1]
    for _ in range(2):
        threads = [
            threading.Thread(target=lambda: used.add(tools.call("read")["data"]))
            for _ in range(5)
        ]
        for step in (threading.Thread.start, threading.Thread.join):
            list(map(step, threads))
    assert (len(api.requests), len(used)) == (10, 5)


@pytest.mark.parametrize("seconds", ["", "5", [], -1])
def test_keep_alive_must_be_a_number_of_seconds(package, api, seconds):
    with pytest.raises(package.ConfigurationError, match="keep_alive"):
        package.Tools(base_url=api.url, keep_alive=seconds)
