"""Resource names that span segments, and OData's string literals."""

from urllib.parse import unquote

import pytest

from tests.support.packages import parameter, read_tool
from tests.wire.building import faults, package_of, tool

NAME = "depots/d7/bays/b 2"


def named(route="GET /{name}", pattern=None, overlay=None, **extra):
    schema = {"type": "string"} | ({"pattern": pattern} if pattern else {})
    return tool(route, overlay, parameters=[parameter("name", "path", schema, **extra)])


SPANNING = {
    "plus": named("GET /{+name}"),
    "greedy": named("GET /{name+}"),
    "router": named("GET /{name:path}"),
    "stars": named("GET /{name=**}"),
    "template": named("GET /{name=depots/*/bays/*}"),
    "reserved": named(allowReserved=True),
    "gateway": named(pattern="depots/[^/]+/bays/[^/]+"),
    "google": named(pattern=r"^(depots|yards)\/[^/]+/bays/.*$"),
    "chosen": named(overlay=read_tool(inputs={"name": {"slashes": True}})),
}
ONE_SEGMENT = {
    "plain": named(),
    "star": named("GET /{name=*}"),
    "allowed": named(pattern="^[a-z0-9/ ]+$"),
    "optional": named(pattern="^[^/]+(/.+)?$"),
    "declined": named(
        "GET /{+name}", overlay=read_tool(inputs={"name": {"slashes": False}})
    ),
}


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    two = [parameter(name, "path") for name in "ab"]
    others = {
        "verb": named("GET /{name=depots/*}:empty"),
        "arn": named(pattern="^arn:aws:[a-z]+:app/.+$"),
        "literal": tool("GET /f(a='{a}',b={b})", parameters=two),
        "escaped": tool("GET /f(%27x{a}-{b}%27)", parameters=two),
        "stray": tool("GET /it's/{a}/{b}", parameters=two),
    }
    return package_of(tmp_path_factory, SPANNING | ONE_SEGMENT | others)


@pytest.mark.parametrize("name", SPANNING)
def test_slashes_stay_slashes(send, name):
    assert send(name, name=NAME).path == f"/{name}/depots/d7/bays/b%202"
    assert send(name, name="depots/?#/bays/b").query == []


@pytest.mark.parametrize("name", ONE_SEGMENT)
def test_any_other_value_is_one_segment(send, name):
    assert send(name, name=NAME).path == f"/{name}/depots%2Fd7%2Fbays%2Fb%202"


@pytest.mark.parametrize("name", SPANNING)
def test_dot_and_empty_segments_stay_refused(tools, api, name):
    for value in ("depots/../bays/b", "depots/./bays/b", "depots/d/bays/..", "/a"):
        assert faults(tools.call(name, {"name": value}))
    for value in ("depots/d/bays/b/", "depots/d/bays//b", "depots/d/bays/..;"):
        assert faults(tools.call(name, {"name": value}))
    assert not api.requests


def test_an_escaped_dot_segment_is_refused_where_escapes_pass(tools, send):
    assert faults(tools.call("reserved", {"name": "a/%2e%2E/b"}))
    assert send("plus", name="a/%2e%2e").path == "/plus/a/%252e%252e"


@pytest.mark.parametrize("name", ["template", "gateway"])
def test_a_longer_name_cannot_reach_another_operation(tools, name):
    for value in (f"{NAME}/keys/k1", f"admin/{NAME}", "depots/d7"):
        assert faults(tools.call(name, {"name": value}))


def test_a_verb_follows_the_name_and_an_arn_is_one_segment(send):
    assert send("verb", name="depots/d:x").path == "/verb/depots/d%3Ax:empty"
    assert send("arn", name="arn:aws:s:app/a").path.endswith("app%2Fa")


def test_an_apostrophe_is_doubled_only_inside_a_literal(send):
    def path(name):
        return unquote(send(name, a="o'a", b="')").path)

    assert path("literal") == "/literal/f(a='o''a',b='))"
    assert path("escaped") == "/escaped/f('xo''a-'')')"
    assert path("stray") == "/stray/it's/o'a/')"
