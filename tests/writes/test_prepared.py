"""A rule reads the whole and exact output of a prepare or a lookup, or refuses."""

import json

import pytest

from tests.support.api import Reply
from tests.support.packages import (
    generate_package,
    obj,
    one_operation,
    read_tool,
    write_tool,
)

FILES = {"type": "array", "items": obj(name="string", kept="boolean")}
PREVIEW = obj(files=FILES, price="number")
SPEC = one_operation("POST /purge")
SPEC["paths"] |= one_operation("GET /look", returns=PREVIEW, operationId="look")[
    "paths"
]


def purge(require, **keys):
    rules = {"no": {"require": require, "says": "No."}}
    return write_tool(approval="never", rules=rules, **keys)


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    after = {"tool": "preview"}
    tools = {
        "preview": read_tool(
            operation="look", level="prepare", output=["files", "price"]
        ),
        "purge": purge("prepared.?data.files.orValue([]).all(f, !f.kept)", after=after),
        "blind": purge("size(prepared.args) == 0", after=after),
        "quoted": purge("prepared.data.price <= 50", after=after),
        "looked": purge("it.price <= 50", lookups={"it": {"operation": "look"}}),
    }
    return generate_package(tmp_path_factory.mktemp("prepared"), SPEC, tools)


def outcome(result):
    return "ok" if result["ok"] else result["error"]["code"]


@pytest.mark.parametrize(
    ("count", "name", "last_is_kept", "tool", "expected"),
    [
        (5000, "a", True, "purge", "no"),
        (5000, "a", False, "purge", "ok"),
        (60, "a" * 2000, True, "purge", "no"),
        (60, "a" * 100_000, False, "purge", "rule_unchecked"),
        (60, "a" * 100_000, False, "blind", "ok"),
    ],
    ids=["many, kept", "many", "long, kept", "too large", "too large, unread"],
)
def test_the_cut_is_only_for_the_model(
    package, api, count, name, last_is_kept, tool, expected
):
    files = [{"name": name, "kept": False}] * count + [{"kept": last_is_kept}]
    api.queue(Reply({"files": files}))
    tools = package.Tools(base_url=api.url)
    assert "truncated" in tools.preview()
    assert outcome(tools.call(tool, {})) == expected


@pytest.mark.parametrize(
    "reply",
    [
        Reply({"files": [], "success": False}),
        Reply({"files": [], "files_count": 9}),
        Reply({"files": []}, 202),
        Reply({"files": []}, 206),
    ],
)
def test_an_error_or_a_part_is_no_preview(package, api, reply):
    api.queue(reply)
    tools = package.Tools(base_url=api.url)
    tools.preview()
    assert outcome(tools.purge()) == "rule_unchecked"


def test_an_error_that_success_overlooks_is_no_success(generate, api):
    tool = purge("true", success="!has(dyn(response).failure)")
    tools = generate(SPEC, {"purge": tool}).Tools(base_url=api.url)
    api.queue(Reply({"error": "Busy"}), Reply({"id": "p1"}))
    assert tools.view(principal="ana").purge()["error"]["effect"] == "unknown"
    assert tools.view(principal="bia").purge()["ok"]


def test_a_stream_that_was_left_is_not_whole(generate, api):
    spec = json.loads(json.dumps(SPEC))
    spec["paths"] |= one_operation("GET /look", returns=FILES, operationId="look")[
        "paths"
    ]
    tools = {
        "preview": read_tool(operation="look", level="prepare"),
        "purge": purge("prepared.data.all(f, !f.kept)", after={"tool": "preview"}),
    }
    lines = b'{"kept": false}\n' * 50_000 + b'{"kept": true}\n'
    api.queue(Reply(lines, headers={"Content-Type": "application/x-ndjson"}))
    client = generate(spec, tools).Tools(base_url=api.url)
    assert client.preview()["ok"]
    assert outcome(client.purge()) == "rule_unchecked"


@pytest.mark.parametrize("tool", ["quoted", "looked"])
@pytest.mark.parametrize(
    ("price", "expected"),
    [
        ("50.000000000000000001", "rule_unchecked"),
        ("50.000000000000000000", "ok"),
        ("0.10000000000000001", "ok"),
    ],
)
def test_a_rounded_number_is_not_judged(package, api, tool, price, expected):
    body = f'{{"price": {price}}}'.encode()
    api.default = Reply(body, headers={"Content-Type": "application/json"})
    tools = package.Tools(base_url=api.url)
    assert tools.preview()["data"] == {"price": float(price)}
    assert outcome(tools.call(tool, {})) == expected
