"""Model-written cases, each shaped after a bug report against a similar tool."""

import json
from pathlib import Path

import pytest

from tests.support.api import Reply
from tests.support.packages import read_tool, write_tool

CASES = json.loads(Path(__file__).with_name("cases.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(case, generate, api):
    (item,) = case["spec"]["paths"].values()
    package = generate(
        case["spec"], {"run": (read_tool if "get" in item else write_tool)()}
    )
    reply = case["reply"]
    api.queue(Reply(reply["body"].encode(), reply["status"], reply["headers"]))

    with package.Tools(base_url=api.url, approver=lambda _: True) as tools:
        result = tools.call("run", case["arguments"])

    expected = dict(case["expect"])
    assert len(api.requests) == expected.pop("sent", True), result
    for key, value in expected.items():
        if key in ("ok", "data"):
            assert result[key] == value
        elif key == "no_body":
            assert api.requests[0].body == b""
        elif key in ("query", "form"):
            assert list(map(list, getattr(api.requests[0], key))) == value
        else:
            assert getattr(api.requests[0], key) == value
