"""`python -m <package>`."""

import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.api import HANG_UP, Reply
from tests.writes.bank import TOKEN, bank_package, code, free, sqlite_only
from tests.writes.commands import runner


@pytest.fixture
def run(bank, api, ledger, monkeypatch, capsys):
    return runner(bank, api, ledger, monkeypatch, capsys)


def test_approve_deny_and_trace(run, api):
    def call(order):
        status, output = run("call", "pay_approved", json.dumps({"order": order}))
        return status, json.loads(output)

    (status, first), (_, second) = call("o1"), call("o2")
    assert (status, code(first), api.requests) == (1, "approval_required", [])
    yes, no = (result["error"]["approval_id"] for result in (first, second))
    listing = run("approvals")[1]
    assert yes in listing
    assert f"POST {api.url}/payments" in listing
    assert '{"order":"o1","currency":"brl"}' in listing
    assert run("approve", yes, "--by", "ana")[0] == run("deny", no)[0] == 0
    assert call("o1") == (0, {"ok": True, "data": {}})
    assert code(call("o2")[1]) == "approval_denied"
    assert run("approve", yes) == (1, f"error: {yes} has been used.\n")
    assert run("approvals", "--json") == (0, "")
    header, row = run("trace", "--outcome", "ok", "--since", "1h")[1].splitlines()
    assert row[header.index("APPROVED_BY") :].startswith("ana")
    lines = run("trace", "--json")[1].splitlines()
    assert [json.loads(line)["tool"] for line in lines] == ["pay_approved"] * 4


def test_resolve(run, api):
    api.queue(HANG_UP)
    call = ("call", "pay", '{"order": "o1"}')
    operation = json.loads(run(*call)[1])["error"]["operation_id"]
    assert operation in run("resolve")[1]
    assert run("resolve", operation)[0] == 2
    assert run("resolve", operation, "--not-happened")[0] == 0
    assert "(did not happen)" in run("trace")[1]
    assert run(*call)[0] == 0


@sqlite_only
def test_list_needs_nothing(run):
    status, output = run("list")
    assert status == 0
    assert output.splitlines()[1].split()[:2] == ["find", "read"]
    assert json.loads(run("list", "--json")[1])[0]["name"] == "find"


@sqlite_only
@pytest.mark.parametrize(
    ("argv", "status", "said"),
    [
        (("call", "find", "{oops"), 1, "invalid_arguments"),
        (("call", "fnid"), 1, "Did you mean find?"),
        (("call", "find", "--base-url", "nowhere"), 2, "base_url must"),
        (("--timeout", "0", "call", "find"), 2, "positive number"),
        (("call", "find", "--context", "x"), 2, "NAME=VALUE"),
        (("call", "pay_approved", "{}", "--yes"), 2, "unrecognized"),
        (("call", "find", "--scope", "t1", '{"order": "o1"}'), 0, '"ok": true'),
        (("approve", "ap_none"), 1, "There is no approval ap_none in the ledger at /"),
        (("approvals",), 0, "No call is waiting for approval in the ledger at /"),
        (("resolve", "op_1", "succeeded"), 2, "--happened | --not-happened"),
        (("trace", "--since", "lately"), 2, "neither an age"),
        (("trace", "--ledger", "/"), 2, "The ledger at / failed"),
        (("mcp",), 2, "Add mcp to `integrations`"),
        ((), 2, "required"),
    ],
)
def test_exit_status(run, argv, status, said):
    found, output = run(*argv)
    assert (found, said in " ".join(output.split())) == (status, True), output


@sqlite_only
def test_flags_and_standard_input_reach_the_call(run, api, tmp_path, monkeypatch):
    inputs = {"order": None, "amount": {"context": "n"}, "note": {"context": "text"}}
    package = bank_package(tmp_path, {"pay": free(inputs=inputs)})
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b'{"order": "o1"}')))
    flags = ("--context", "n:=5", "--context", "text=5", "--scope", "t1")
    assert (
        run("--principal", "ana", "call", "pay", "-", *flags, package=package)[0] == 0
    )
    assert api.requests[0].json == {"order": "o1", "amount": 5, "note": "5"}
    assert " t1 " in run("trace", "--principal", "ana")[1]


@sqlite_only
def test_no_text_drives_the_terminal(run, api):
    hostile = "\x1b[2J\x9b\u202e\r\x7f"
    api.default = Reply({"text": hostile})
    arguments = json.dumps({"order": hostile})
    outputs = [
        run("call", "pay", arguments, "--principal", hostile),
        run("call", "pay_approved", arguments, "--scope", hostile),
        run("call", hostile),
        run("approve", hostile),
        run("approvals"),
        run("trace"),
        run("trace", "--json"),
    ]
    assert all(text.replace("\n", "").isprintable() for _, text in outputs)
    assert json.loads(outputs[0][1])["data"] == {"text": hostile}


@sqlite_only
def test_it_runs_as_a_module_in_any_locale(bank, api, ledger, tools):
    api.default = Reply({"city": "São Paulo ☃"})
    flags = ["--base-url", api.url, "--ledger", ledger.location]
    done = subprocess.run(
        [sys.executable, "-m", "demo_tools", "call", "find", *flags],
        cwd=Path(bank.__file__).parents[1],
        env=os.environ | {"BANK_TOKEN": TOKEN, "PYTHONIOENCODING": "ascii"},
        capture_output=True,
        check=True,
    )
    assert json.loads(done.stdout)["data"] == {"city": "São Paulo ☃"}
    assert len(tools.operator.trace()) == 1
