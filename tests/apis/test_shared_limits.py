"""A named limit over the tools of two APIs."""

import importlib

import pytest

from tests.apis.two_apis import code, overlay, package_from, write

LIMITS = [
    {"name": "unattended", "calls": 2, "per": "1h", "then": "ask"},
    {"name": "writes", "calls": 3, "per": "1h", "by": "everyone"},
]


@pytest.fixture(scope="module")
def limited(tmp_path_factory):
    tools = {
        "refund": write("billing", "refund", limit=LIMITS),
        "report": write("tracker", "file", limit=LIMITS),
    }
    content = overlay(tools, integrations=["testing"])
    return package_from(tmp_path_factory.mktemp("limited"), content)


def check_both_limits(tools):
    assert [code(tools.refund(id="a")), code(tools.report(id="a"))] == ["ok", "ok"]
    tools.operator.approve(tools.refund(id="b")["error"]["approval_id"])
    assert code(tools.refund(id="b")) == "ok"
    assert code(tools.report(id="b")) == "limit_exceeded"


@pytest.mark.parametrize("principal", ["ana", None])
def test_limits_of_one_name_count_across_apis(limited, apis, servers, principal):
    with limited.Tools(apis=apis, principal=principal) as tools:
        check_both_limits(tools)
    assert [len(server.requests) for server in servers.values()] == [2, 1]


def test_the_fake_keeps_the_same_limits(limited):
    testing = importlib.import_module(f"{limited.__name__}.integrations.testing")
    with testing.fake() as tools:
        check_both_limits(tools)
