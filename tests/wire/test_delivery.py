import asyncio
import contextlib
import os
import socket
import threading

import anyio
import httpx2
import pytest

from tests.support.api import HANG_UP, Reply
from tests.support.packages import read_tool, write_tool
from tests.wire.building import package_of, tool

OK = b"HTTP/1.1 200 OK\r\n"


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    tools = {
        "read": tool(),
        "few": tool(overlay=read_tool(max_items=2)),
        "write": tool("POST /", write_tool()),
    }
    return package_of(tmp_path_factory, tools)


@contextlib.contextmanager
def trickling(start, drip):
    """A server that answers with `start`, then `drip` for ever."""
    stop = threading.Event()

    def serve():
        with contextlib.suppress(OSError), listener.accept()[0] as connection:
            connection.recv(65536)
            connection.sendall(start)
            while not stop.wait(0.02):
                connection.sendall(drip)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        stop.set()


def test_a_refused_connection_has_no_effect(call):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        error = call(f"http://127.0.0.1:{closed.getsockname()[1]}", "write")["error"]
    assert (error["code"], error["effect"]) == ("unreachable", "none")


@pytest.mark.parametrize(
    "reply",
    [HANG_UP, *(Reply({}, s, {"location": "/b"}) for s in (301, 302, 307, 308))],
)
def test_a_write_is_never_resent(call, api, reply):
    api.queue(reply)
    assert call(api.url, "write")["error"]["effect"] == "unknown"
    assert len(api.requests) == 1


@pytest.mark.parametrize("media_type", ["application/json", "text/html"])
def test_see_other_confirms_a_write_unless_it_leads_to_a_page(tools, api, media_type):
    api.queue(Reply({}, 303, {"location": "/b"}))
    api.queue(Reply({"id": 1}, 200, {"content-type": media_type}))
    assert tools.call("write")["ok"] == (media_type != "text/html")
    assert [request.method for request in api.requests] == ["POST", "GET"]


def test_a_redirect_loop_ends(tools, api):
    api.default = Reply({}, 302, {"location": "/again"})
    assert "redirected" in tools.call("read")["error"]["message"]
    assert len(api.requests) == 6


def test_the_timeout_bounds_trickling_headers(call, clock):
    with trickling(OK + b"x-slow: ", b"x") as url:
        result = call(url, "write", timeout=clock.timeout_once("sent"))
    assert result["error"]["effect"] == "unknown"


def test_a_write_whose_reply_never_ends_has_succeeded(call, clock):
    with trickling(OK + b"\r\n[", b" ") as url:
        result = call(url, "write", timeout=clock.timeout_once("answered"))
    assert "Do not repeat" in result["note"]


def test_an_endless_stream_ends_at_max_items_or_the_timeout(call, clock):
    start = OK + b"content-type: text/event-stream\r\n\r\ndata: 1\n\n"
    with trickling(start, b"data: 2\n\n") as url:
        assert call(url, "few")["data"] == [{"data": 1}, {"data": 2}]
    with trickling(start, b": ping\n\n") as url:
        result = call(url, "few", timeout=clock.timeout_once("answered"))
    assert (result["data"], result["truncated"]["returned"]) == ([{"data": 1}], 1)


def test_the_hosts_client_is_used_but_does_not_redirect(package, api):
    api.queue(Reply({}, 307, {"location": "/b"}))
    with httpx2.Client(follow_redirects=True, headers={"x-host": "1"}) as client:
        options = {"http_client": client, "approver": lambda _: True}
        with package.Tools(base_url=api.url, **options) as tools:
            tools.call("write")
        assert not client.is_closed
    assert [request.headers["x-host"] for request in api.requests] == ["1"]


def test_many_async_calls_are_under_way_at_once(package, api):
    together = threading.Barrier(120)
    api.default = lambda _: Reply(together.wait(120))
    tools = package.AsyncTools(base_url=api.url, timeout=120)

    async def run():
        return await asyncio.gather(*(tools.call("read") for _ in range(120)))

    assert sorted(result["data"] for result in asyncio.run(run())) == list(range(120))


def test_one_async_client_serves_several_event_loops(package, api):
    tools = package.AsyncTools(base_url=api.url)
    assert anyio.run(tools.call, "read")["ok"]
    assert asyncio.run(tools.call("read"))["ok"]
    assert len(api.requests) == 2


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_opens_its_own_connection(tools, api):
    api.default = lambda _: Reply(threading.get_native_id())  # one for each connection
    parents = tools.call("read")["data"]
    if (child := os.fork()) == 0:
        try:
            os._exit(tools.call("read")["data"] == parents)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


def test_a_closed_host_client_sends_nothing(package, api):
    client = httpx2.Client()
    options = {"http_client": client, "approver": lambda _: True}
    with package.Tools(base_url=api.url, **options) as tools:
        client.close()
        error = tools.call("write")["error"]
    assert (error["code"], error["effect"]) == ("unreachable", "none")
    assert "http_client is closed" in error["message"]
