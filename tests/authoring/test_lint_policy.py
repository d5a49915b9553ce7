"""Warnings and errors about confinement, shared limits and changing approvals."""

import copy

import pytest

from tests.support.packages import (
    obj,
    one_operation,
    parameter,
    read_tool,
    toolcharter,
    write_overlay,
    write_tool,
)
from tests.writes.store import operation
from toolcharter.build import build_contracts

CHARGE = obj(id="string", customer="string")
CUSTOMER = [parameter("customer")]
REFUND = obj(charge="string", customer="string", amount="integer", at="string")
SPEC = one_operation()
SPEC["paths"] = {}
for method, path, name, *rest in [
    ("get", "/charges", "list", None, [*CUSTOMER, parameter("invoice_id")]),
    ("get", "/charges/{charge}", "get", None, CUSTOMER),
    ("get", "/customers/{customer}/charges/{charge}", "getOwn"),
    ("post", "/refunds", "refund", REFUND),
    ("post", "/notes", "note", obj(text="string")),
]:
    SPEC["paths"][path] = {method: operation(name, path, CHARGE, *rest)}

OWN = {"customer": {"context": "customer"}}
ASKED = {"charge": None, "amount": None}
LIMIT = {"total": "args.amount", "maximum": 100, "per": "1d"}


def refund(**keys):
    return write_tool(operation="refund", inputs=ASKED) | keys


def ruled(require, operation="get", **given):
    lookup = {"operation": operation, "with": {"charge": "args.charge"} | given}
    rules = {"not_yours": {"require": require, "says": "No."}}
    return refund(lookups={"paid": lookup}, rules=rules)


def overlay(folder, tools, **settings):
    return write_overlay(folder, SPEC, copy.deepcopy(tools), **settings)


def warned(folder, code, tools, **settings):
    found = build_contracts(overlay(folder, tools, **settings)).warnings
    return [each for each in found if each.code == code]


@pytest.mark.parametrize(
    ("tool", "is_open"),
    [
        (refund(), True),
        (refund(inputs=ASKED | OWN), True),
        (refund(limit=LIMIT | {"by": "context.customer"}), True),
        (ruled("paid.id != ''"), True),
        (ruled("paid.id != ''", customer="context.customer"), True),
        (read_tool(operation="get", inputs={"charge": None} | OWN), True),
        (ruled("paid.customer == context.customer"), False),
        (ruled("paid.id != ''", "getOwn", customer="context.customer"), False),
        (read_tool(operation="getOwn", inputs={"charge": None} | OWN), False),
        (refund(after={"tool": "own", "same": ["charge"]}), False),
        (refund(after={"tool": "list"}), True),
        (write_tool(operation="note"), False),
    ],
)
def test_a_tool_that_takes_an_id_must_tie_it_to_the_context(tmp_path, tool, is_open):
    tools = {
        "list": read_tool(operation="list", inputs={"invoice_id": None} | OWN),
        "own": read_tool(operation="getOwn", inputs={"charge": None} | OWN),
        "other": tool,
    }
    found = warned(tmp_path, "unconfined-record", tools)
    assert [each.tool for each in found] == ["other"] * is_open


@pytest.mark.parametrize("edition", [2, 3])
def test_a_default_input_does_not_confine_a_refund(tmp_path, edition):
    tools = {"list": read_tool(operation="list"), "refund": refund()}
    settings = {"defaults": {"inputs": OWN}, "toolcharter": edition}
    (found,) = warned(tmp_path, "unconfined-record", tools, **settings)
    assert (found.tool, found.fatal) == ("refund", edition == 3)
    assert "may mean something else" in found.message


def test_a_setting_in_the_context_confines_nothing(tmp_path):
    note = write_tool(operation="note", inputs={"text": {"context": "locale"}})
    assert warned(tmp_path, "unconfined-record", {"note": note, "pay": refund()}) == []


@pytest.mark.parametrize(("name", "count"), [({}, 1), ({"name": "payouts"}, 0)])
def test_a_default_limit_needs_a_name(tmp_path, name, count):
    tools, defaults = {"a": refund(), "b": refund()}, {"limit": LIMIT | name}
    assert len(warned(tmp_path, "unshared-limit", tools, defaults=defaults)) == count


SHARED = {"name": "payouts", "total": "args.amount", "maximum": 900, "per": "1d"}
RATE = {"calls": 5, "per": "1h"}


@pytest.mark.parametrize(
    ("other", "count"),
    [
        (refund(limit=RATE), 1),
        (refund(limit=[RATE, SHARED]), 0),
        (write_tool(operation="note", limit=RATE), 0),
    ],
)
def test_a_tools_own_limit_may_replace_a_shared_sum(tmp_path, other, count):
    tools, defaults = {"a": refund(), "b": other}, {"limit": SHARED}
    assert len(warned(tmp_path, "unshared-limit", tools, defaults=defaults)) == count


@pytest.mark.parametrize(
    ("keys", "count"),
    [
        ({}, 1),
        ({"approval": "never", "limit": LIMIT}, 0),
        ({"approval": "never", "limit": LIMIT | {"then": "ask"}}, 1),
        ({"inputs": ASKED, "approval": {"summary": "At {now}"}}, 1),
        ({"inputs": ASKED, "approval": {"unless": "now.getHours() < 9"}}, 0),
    ],
)
def test_the_time_cannot_be_approved(tmp_path, keys, count):
    tool = refund(inputs=ASKED | {"at": {"value": "string(now)"}}) | keys
    assert len(warned(tmp_path, "changing-approval", {"pay": tool})) == count


NAMED = LIMIT | {"name": "payouts"}


@pytest.mark.parametrize(
    ("other", "said"),
    [
        (refund(limit=NAMED | {"maximum": 99}), "differ in 'maximum'"),
        (refund(limit=NAMED | {"then": "ask", "unit": "cents"}), "'then' and 'unit'"),
        (refund(limit=NAMED | {"by": "everyone"}), "differ in 'by'"),
        (refund(limit=[NAMED, NAMED | {"total": "1"}]), "an earlier limit"),
        (refund(limit=LIMIT | {"then": "warn"}), "refuse"),
        (
            read_tool(operation="list", limit={"calls": 1, "per": "1h", "then": "ask"}),
            "nobody is asked about a read",
        ),
    ],
)
def test_limits_that_cannot_be_honoured(tmp_path, other, said):
    tools = {"pay": refund(limit=NAMED), "other": other}
    result = toolcharter("generate", overlay(tmp_path, tools))
    assert (result.exit_code != 0, said in result.output) == (True, True), result.output


def test_a_limit_that_asks_shows_in_examples_and_descriptions(tmp_path):
    examples = [
        {"name": expect, "arguments": {"amount": amount}, "expect": expect}
        for amount, expect in (
            (100, "ok"),
            (101, "approval_required"),
            (102, "approval_denied"),
        )
    ]
    limit = NAMED | {"then": "ask", "unit": "cents"}
    tools = {
        "list": read_tool(operation="list"),
        "pay": refund(approval="never", examples=examples),
    }
    settings = {"defaults": {"limit": limit}}
    result = toolcharter("generate", overlay(tmp_path, tools, **settings))
    assert result.exit_code == 0, result.output
    page = (tmp_path / "out/demo_tools/CONTRACTS.md").read_text()
    assert "never, except past a limit" in page
    assert "needs human approval past 100 cents" in page
    assert "no approval" not in page
    examples[1]["expect"] = "ok"
    result = toolcharter("generate", overlay(tmp_path, tools, **settings))
    assert "expects ok, but got approval_required" in result.output
