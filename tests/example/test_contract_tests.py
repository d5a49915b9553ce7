"""The tests that `project: true` emits pass on a sound package and fail on others."""

import json
import os
import re
import subprocess
import sys

import pytest

from tests.support.packages import (
    json_content,
    obj,
    one_operation,
    parameter,
    read_tool,
    toolcharter,
    write_overlay,
    write_tool,
)
from tests.support.shop import shop_package

# As for a user of the package: no generator, and no network.
ISOLATED_PYTEST = """
import sys, pytest
def forbid_network(event, arguments):
    assert event not in ("socket.connect", "socket.getaddrinfo"), arguments
sys.addaudithook(forbid_network)
sys.modules["toolcharter"] = None
sys.exit(pytest.main(["-v", "-rs", "--tb=line"]))
"""


def run_emitted_tests(project):
    """The output, and the tests that passed, failed and were skipped."""
    done = subprocess.run(
        [sys.executable, "-c", ISOLATED_PYTEST],
        cwd=project,
        env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "COLUMNS": "300"},
        capture_output=True,
        text=True,
        check=False,
    )
    outcomes = {"PASSED": set(), "FAILED": set(), "SKIPPED": set()}
    pattern = r"::test_(\w+)(?:\[(\w+).*\])? (PASSED|FAILED|SKIPPED)"
    for test, tool, outcome in re.findall(pattern, done.stdout):
        outcomes[outcome].add(f"{test} {tool}".strip())
    assert done.returncode == bool(outcomes["FAILED"]), done.stdout + done.stderr
    return done.stdout, *outcomes.values()


def test_the_shops_tests_pass(tmp_path):
    shop_package(tmp_path, project=True)
    output, passed, failed, skipped = run_emitted_tests(tmp_path)
    assert not failed | skipped, output
    assert "a_repeated_write_is_replayed charge_customer" in passed


def test_each_weakened_contract_fails_its_test(tmp_path):
    shop_package(tmp_path, project=True)
    path = tmp_path / "shop_tools" / "contracts.json"
    contracts = json.loads(path.read_bytes())
    tools = {tool["name"]: tool for tool in contracts["tools"]}
    tools["get_order"]["output"]["keep"]["address"] = True
    tools["get_order"]["input_schema"]["additionalProperties"] = True
    tools["list_orders"]["input_schema"]["properties"]["limit"]["maximum"] += 1
    tools["list_orders"]["request"]["path"] = "/customers"
    tools["simulate_exchange"]["errors"].pop("422")
    tools["simulate_exchange"]["input_schema"]["required"].remove("sku")
    tools["cancel_order"]["approval"] = "never"
    tools["cancel_order"]["idempotency"]["honoured"] = True
    tools["charge_customer"]["approval"]["unless"]["amount"]["maximum"] += 1
    tools["send_message"]["limit"]["calls"] += 1
    tools["send_message"]["idempotency"]["repeatable"] = True
    for source in tools["charge_customer"]["request"]["inputs"]:
        if "fixed" in source:
            source["fixed"] = "eur"
    for source in tools["refund_order"]["request"]["inputs"]:
        if "value" in source:
            source["value"] = "'eur'"
    path.write_text(json.dumps(contracts), "utf-8")

    output, _, failed, _ = run_emitted_tests(tmp_path)
    assert failed >= {
        "the_output_holds_only_the_listed_fields get_order",
        "an_unknown_argument_is_refused get_order",
        "a_bad_value_is_refused list_orders",
        "a_valid_call_sends_one_request list_orders",
        "an_error_comes_back_as_data simulate_exchange",
        "a_missing_argument_is_refused simulate_exchange",
        "a_denied_write_is_not_sent cancel_order",
        "a_write_whose_reply_is_lost_is_not_sent_again cancel_order",
        "a_write_waits_for_approval charge_customer",
        "a_valid_call_sends_one_request charge_customer",
        "a_valid_call_sends_one_request refund_order",
        "calls_stop_at_the_limit send_message",
        "a_repeated_write_is_replayed send_message",
    }, output


def awkward_overlay(folder):
    body = obj(
        ["code", "tenant"],
        code={"type": "string", "pattern": r"^[A-Z]{3}-\d{2}$"},
        tenant={"type": "string", "format": "uuid"},
        mood={"enum": ['"""\\ {{ é }}\n', "a rather long value, " * 6]},
        price=obj(["cents"], cents="integer", currency={"enum": ["usd", "eur"]}),
        even={"type": "string", "pattern": "^(?=a)b$"},
    )
    spec = one_operation(
        "POST /things/{id}",
        body=body,
        returns={"type": "array", "items": obj(id="integer", extra="string")},
        parameters=[parameter("id", "path"), parameter("ids[]")],
        servers=[{"url": "https://own-server.invalid/v2"}],
    )
    limit = {"calls": 2, "per": "1h"}
    inputs = {"id": None, "code": None, "tenant": {"context": "tenant"}, "mood": None}
    unless = {"price.cents": {"maximum": 500}, "price.currency": {"enum": ["usd"]}}
    tools = {
        "look": read_tool(inputs=inputs, output=["extra"], limit=limit),
        "pay": write_tool(approval={"unless": unless}, idempotency={"honoured": True}),
        "set": write_tool(
            approval="never", limit=limit, idempotency={"repeatable": True}
        ),
        "hopeless": write_tool(inputs=inputs | {"even": {"required": True}}),
    }
    auth = [
        {"type": "oauth2", "env": "CLIENT", "token_url": "https://login.invalid/token"},
        {"type": "query", "env": "KEY", "name": "key"},
    ]
    return write_overlay(folder, spec, tools, project=True, auth=auth)


def test_any_overlay_gets_tests_that_pass_or_say_why_not(tmp_path):
    result = toolcharter("generate", awkward_overlay(tmp_path))
    assert result.exit_code == 0, result.output
    output, passed, failed, skipped = run_emitted_tests(tmp_path / "out")
    assert not failed, output
    assert passed >= {
        "calls_stop_at_the_limit look",
        "the_output_holds_only_the_listed_fields look",
        "a_write_waits_for_approval pay",
        "an_exempt_write_needs_no_approval pay",
        "a_repeatable_write_is_sent_each_time set",
    }
    assert skipped == {"what_has_no_sample_call hopeless"}
    assert "no valid value was found for even" in output

    for check in (["check"], ["format", "--check"]):
        ruff = [sys.executable, "-m", "ruff", *check, "tests"]
        subprocess.run(ruff, cwd=tmp_path / "out", check=True)


def overlay_with_rules(folder):
    stock = obj(left="integer", unit={"enum": ["kg"]}, owner=obj(id="string"))
    spec = one_operation(
        "POST /things/{id}",
        body=obj(["amount"], amount="integer", unit="string"),
        returns=obj(ok="boolean", amount="integer"),
        parameters=[parameter("id", "path"), parameter("key")],
    )
    spec["paths"]["/things/{id}"]["get"] = {
        "operationId": "stock",
        "parameters": [parameter("id", "path")],
        "responses": {"200": {"description": "Done"} | json_content(stock)},
    }
    own = {"require": "stock.owner.id == context.owner_id", "says": "Not yours."}
    plenty = {"require": "args.amount + 100 <= stock.left", "says": "Too few."}
    take = write_tool(
        after={"tool": "quote", "same": ["id"]},
        lock="args.id",
        rules={"not_yours": own},
        success="response.ok",
        approval={"unless": "args.amount < 1", "summary": "Take {args.amount}"},
        limit=[{"calls": 9, "per": "1h"}, {"total": "2", "maximum": 7, "per": "1d"}],
        idempotency={"field": "key"},
        inputs={"id": None, "amount": None, "unit": {"value": "stock.unit"}},
        output={"amount": None, "at": {"value": "string(now)"}},
    )
    given = {"stock": {"left": 200, "unit": "kg"}}
    example = {"name": "plenty", "arguments": {"id": "a", "amount": 5}, "given": given}
    tools = {
        "quote": read_tool(level="prepare"),
        "take": take,
        "shown": take
        | {
            "rules": {"too_few": plenty},
            "approval": {"unless": {"amount": {"maximum": 100}}},
            "examples": [
                example | {"given": given | {"prepared": {}}, "expect": "ok"},
            ],
        },
        "unshown": take | {"rules": {"too_few": plenty}},
    }
    lookups = {"stock": {"operation": "stock", "with": {"id": "args.id"}}}
    settings = {"toolcharter": 2, "project": True, "defaults": {"lookups": lookups}}
    return write_overlay(folder, spec, tools, **settings)


def test_tools_with_rules_are_tested_on_sample_data_or_their_examples(tmp_path):
    result = toolcharter("generate", overlay_with_rules(tmp_path))
    assert result.exit_code == 0, result.output
    output, passed, failed, skipped = run_emitted_tests(tmp_path / "out")
    assert not failed, output
    assert passed >= {
        "a_valid_call_sends_one_request take",
        "the_output_holds_only_the_listed_fields take",
        "a_write_waits_for_approval take",
        "a_repeated_write_is_replayed take",
        "calls_stop_at_the_limit take",
        "an_example_gives_what_it_expects shown",
        "an_exempt_write_needs_no_approval shown",
        "a_bad_value_is_refused unshown",
    }
    assert skipped == {"what_has_no_sample_call unshown"}
    assert "gets too_few; add an example that expects ok" in output


@pytest.mark.parametrize("overlay_in", [awkward_overlay, overlay_with_rules])
def test_the_same_tests_come_from_any_process(tmp_path, overlay_in):
    overlay = overlay_in(tmp_path)
    toolcharter("generate", overlay)
    check = [sys.executable, "-m", "toolcharter", "check", overlay]
    afresh = {"PYTHONHASHSEED": "1", "XDG_CACHE_HOME": str(tmp_path / "empty")}
    subprocess.run(check, env=os.environ | afresh, check=True)
