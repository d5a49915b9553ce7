"""Model-written cases, each shaped after a bug report against a similar tool."""

import asyncio
import base64
import importlib
import json
from pathlib import Path
from urllib.parse import unquote

import pytest
import yaml

from tests.support.api import Reply
from tests.support.packages import read_tool, toolcharter, write_tool
from tests.wire.building import parts_of

CASES = [
    case
    for name in ("cases.json", "reports.json", "replies.json")
    for case in json.loads(Path(__file__).with_name(name).read_text(encoding="utf-8"))
]


def output_from_init(spec, folder):
    (path := folder / "spec.json").write_text(json.dumps(spec), "utf-8")
    overlay = yaml.safe_load(toolcharter("init", path, "op", "-o-").stdout)
    (tool,) = overlay["tools"].values()
    return tool["output"]


async def over_mcp(package, arguments, **settings):
    from mcp import Client

    mcp = importlib.import_module(f"{package.__name__}.integrations.mcp")
    async with (
        package.AsyncTools(**settings) as tools,
        Client(mcp.create_server(tools)) as client,
    ):
        reply = await client.call_tool("run", arguments)
    return reply.structured_content, [block.type for block in reply.content]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(case, generate, api, tmp_path):
    (item,) = case["spec"]["paths"].values()
    expected = dict(case["expect"])
    tool = (read_tool if "get" in item else write_tool)(**case.get("overlay", {}))
    if case.get("init"):
        tool["output"] = output_from_init(case["spec"], tmp_path)
    settings = {"toolcharter": case.get("edition", 1)}
    if block := expected.pop("mcp_block", None):
        settings["integrations"] = ["mcp"]
    package = generate(case["spec"], {"run": tool}, **settings)
    reply = case["reply"]
    body = base64.b64decode(reply.get("body_base64", "")) or reply["body"].encode()
    api.queue(Reply(body, reply["status"], reply["headers"]))

    if block:
        call = over_mcp(package, case["arguments"], base_url=api.url)
        result, blocks = asyncio.run(call)
        assert block in blocks
    else:
        with package.Tools(base_url=api.url, approver=lambda _: True) as tools:
            result = tools.call("run", case["arguments"])

    assert len(api.requests) == expected.pop("sent", True), result
    for key, value in expected.items():
        if key in ("ok", "data", "next_page"):
            assert result[key] == value
        elif key == "result_contains":
            assert [text for text in value if text not in json.dumps(result)] == []
        else:
            check_request(api.requests[0], key, value)


def check_request(request, key, value):
    if key == "no_body":
        assert request.body == b""
    elif key in ("query", "form"):
        assert list(map(list, getattr(request, key))) == value
    elif key == "headers":
        assert {name: request.headers[name] for name in value} == value
    elif key == "path_decoded":
        assert unquote(request.path) == value
    elif key == "part_suffix":
        sent = {part.field: Path(part.name).suffix for part in parts_of(request)}
        assert sent == value
    else:
        assert getattr(request, key) == value
