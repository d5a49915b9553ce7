"""`check` and `generate` run the overlay's examples."""

import subprocess
import sys

import pytest

from tests.support.packages import (
    ROOT,
    json_content,
    obj,
    one_operation,
    parameter,
    read_tool,
    toolcharter,
    write_overlay,
    write_tool,
)
from toolcharter.build import build_contracts

ORDER = obj(
    ["total", "status"],
    total="integer",
    status={"enum": ["paid", "shipped"]},
    due="string",
    lines={"type": "array", "items": obj(sku="string", weight="number")},
    notes={"type": "object", "additionalProperties": {"type": "string"}},
)
CALL = {"id": "7", "amount": 50}
PAID = {"order": {"total": 100}}
REFUND = write_tool(
    approval={"unless": "args.amount <= 50"},
    lookups={"order": {"operation": "getOrder", "with": {"id": "args.id"}}},
    rules={
        "over_paid": {
            "require": "args.amount <= order.total",
            "says": "At most {order.total}.",
        }
    },
    errors={"409": "too_late"},
)


def overlay_of(folder, tool, api_url="http://127.0.0.1:1", **others):
    spec = one_operation(
        "POST /orders/{id}",
        body=obj(["amount"], amount="integer"),
        returns=obj(ok="boolean", amount="integer"),
        parameters=[parameter("id", "path")],
    )
    spec["paths"]["/orders/{id}"]["get"] = {
        "operationId": "getOrder",
        "parameters": [parameter("id", "path")],
        "responses": {"200": {"description": "Done"} | json_content(ORDER)},
    }
    return write_overlay(folder, spec, {"refund": tool, **others}, base_url=api_url)


def example(expect, given=PAID, **arguments):
    return {
        "name": "it",
        "arguments": CALL | arguments,
        "given": given,
        "expect": expect,
    }


@pytest.fixture
def failures(tmp_path, api):
    """What is said of one example of the refund, with these keys changed."""

    def failures(example, others=(), **keys):
        tool = REFUND | keys | {"examples": [example]}
        overlay = overlay_of(tmp_path, tool, api.url, **dict(others))
        found = build_contracts(overlay, with_tests=True).failing_examples
        assert api.requests == []
        assert not (tmp_path / "state").exists()
        return "\n".join(map(str, found))

    return failures


def test_a_failing_example_is_named_and_stops_generate(tmp_path):
    wrong = example("ok", amount=101) | {"name": "a cent too much"}
    overlay = overlay_of(tmp_path, REFUND | {"examples": [example("ok"), wrong]})
    lines = overlay.read_text().splitlines()
    line = 1 + next(n for n, text in enumerate(lines) if "a cent too much" in text)
    for command in ("generate", "check"):
        done = toolcharter(command, overlay)
        assert done.exit_code == 1
        assert (
            f"{overlay}:{line}: error: refund: The example 'a cent too much' expects "
            "ok, but got over_paid: At most 100."
        ) in done.stderr
        assert "order.total = 100" in done.stderr
        assert not (tmp_path / "out").exists()


def test_a_faulty_example_is_reported_in_a_project_too(tmp_path):
    tool = REFUND | {"examples": [example("ok", PAID | {"now": "soon"})]}
    overlay = overlay_of(tmp_path, tool)
    overlay.write_text(overlay.read_text() + "project: true\n")
    done = toolcharter("check", overlay)
    assert (done.exit_code, done.stdout) == (1, "")
    assert 'given.now cannot be "soon"' in done.stderr


@pytest.mark.parametrize(
    ("approval", "amount", "passing"),
    [
        (REFUND["approval"], 50, {"ok"}),
        (REFUND["approval"], 51, {"approval_required", "approval_denied"}),
        ({"unless": {"amount": {"maximum": 51}}}, 51, {"ok"}),
        ("always", 50, {"ok", "approval_required", "approval_denied"}),
        ("always", 101, set()),
    ],
)
def test_what_an_example_says_about_approval(failures, approval, amount, passing):
    assert passing == {
        expect
        for expect in ("ok", "approval_required", "approval_denied")
        if not failures(example(expect, amount=amount), approval=approval)
    }


def test_an_example_reaches_every_stage(failures):
    limit = {"total": "args.amount", "maximum": 60, "per": "1d"}
    assert not failures(example("invalid_arguments", {}, amount="all"))
    assert not failures(example("not_found", {"order": None}))
    assert not failures(example("rule_unchecked", {"order": {}}))
    assert not failures(example("limit_exceeded", amount=61), limit=limit)
    assert not failures(example("too_late", PAID | {"status": 409}))
    assert not failures(example("ok"), success="response.ok")
    refused = PAID | {"response": {"ok": False}}
    assert not failures(example("rejected", refused), success="response.ok")


def test_an_example_sets_the_time_the_caller_and_what_was_prepared(failures):
    require = (
        "now < timestamp(order.due) && principal == context.clerk"
        " && args.amount == prepared.data.amount && prepared.args.id == args.id"
    )
    keys = {
        "rules": {"refused": {"require": require, "says": "No."}},
        "after": {"tool": "quote", "same": ["id"]},
        "others": {"quote": read_tool(level="prepare")},
    }
    caller = {"principal": "ana", "context": {"clerk": "ana"}}
    given = {"order": {"due": "2001-02-03T00:00:00Z"}, "now": "2001-02-02"}
    whole = given | {"prepared": {"data": {"amount": 50}}}
    assert not failures(example("ok", whole) | caller, **keys)
    late = whole | {"now": "2001-02-03T00:00:01Z"}
    assert not failures(example("refused", late) | caller, **keys)
    assert "Add `prepared`" in failures(example("ok", given) | caller, **keys)
    assert "no `context` for clerk" in failures(example("ok", whole), **keys)
    misspelt = given | {"prepared": {"data": {"amuont": 50}}}
    assert "Did you mean 'amount'?" in failures(example("ok", misspelt), **keys)


@pytest.mark.parametrize(
    ("given", "told"),
    [
        (
            {"order": {"totl": 1}},
            "given.order.totl is no field in the spec. Did you mean 'total'?",
        ),
        ({"order": {"total": "1"}}, 'is "1", where the spec has a whole number.'),
        ({"order": {"total": None}}, "given.order.total is null"),
        ({"order": {"status": "payed"}}, "Did you mean 'paid'?"),
        ({"order": {"lines": [{}, {"sku": 1}]}}, "given.order.lines[1].sku is 1"),
        ({"order": {"notes": {"any": 1}}}, "given.order.notes.any is 1"),
        ({"order": []}, "where the spec has a map"),
        ({"ordr": {}}, "Did you mean 'order'?"),
        ({"prepared": {}}, "is nothing that this tool reads"),
        ({"response": {"okay": True}}, "Did you mean 'ok'?"),
        (PAID | {"headers": {"content-encoding": "gzip"}}, "cannot run"),
        ({"now": "soon"}, "Give a time"),
        ({"status": "409"}, "Give a status"),
        ({"headers": {"a": "b\nc"}}, "ASCII text"),
    ],
)
def test_given_is_checked_against_the_spec(failures, given, told):
    assert told in failures(example("ok", given))


def test_given_may_be_partial_and_an_optional_field_null(failures):
    order = {"total": 100, "due": None, "lines": [{"weight": 2}], "notes": {"a": "b"}}
    assert not failures(example("ok", {"order": order}))


def test_a_field_that_is_needed_and_not_given_is_named(failures):
    told = failures(example("ok", {"order": {"due": "today"}}))
    assert "got rule_unchecked" in told
    assert '"total"' in told


def test_a_lookup_that_is_needed_must_be_given(failures):
    for expect in ("ok", "rule_unchecked"):
        assert "does not give the lookup 'order'" in failures(example(expect, {}))
    # Also when the tool's own operation could have answered it.
    own = REFUND["lookups"], {"no": {"require": "order.total > 0", "says": "No."}}
    asking = {"name": "it", "arguments": {"id": "7"}, "expect": "ok"}
    look = read_tool(
        operation="getOrder", lookups=own[0], rules=own[1], examples=[asking]
    )
    assert "does not give the lookup" in failures(example("ok"), {"look": look})


def test_a_lookup_for_each_item_is_given_as_a_list(failures):
    each = {"operation": "getOrder", "each": "[args.id]", "with": {"id": "item"}}
    rule = {"require": "orders.all(o, o.total > 0)", "says": "No."}
    keys = {"lookups": {"orders": each}, "rules": {"empty": rule}}
    assert not failures(example("empty", {"orders": [{"total": 0}]}), **keys)
    assert "has a list" in failures(example("empty", {"orders": {"total": 0}}), **keys)


def test_a_removed_rule_and_a_misspelt_code_are_explained(failures):
    too_much = example("over_paid", amount=101)
    assert "Nothing in the contract" in failures(too_much, rules={}, approval="always")
    assert "Is it 'over_paid'?" in failures(too_much | {"expect": "overpaid"})


@pytest.mark.parametrize(
    ("rule", "broken", "name"),
    [
        (
            "left: order.total - order.refunded\n",
            "left: order.total\n",
            "more than is left",
        ),
        (
            "unless: args.amount <= 2000",
            "unless: args.amount <= 9000",
            "all that was paid",
        ),
    ],
)
def test_breaking_a_rule_of_the_shop_fails_check(tmp_path, rule, broken, name):
    text = (ROOT / "specs" / "shop.overlay.yaml").read_text()
    assert rule in text
    (overlay := tmp_path / "shop.yaml").write_text(text.replace(rule, broken))
    spec = ROOT / "specs" / "shop.openapi.yaml"
    done = toolcharter("check", overlay, "--spec", spec, "--out", tmp_path)
    assert done.exit_code == 1
    [failure] = [line for line in done.stderr.splitlines() if "error:" in line]
    assert f"refund_order: The example '{name}' expects" in failure
    assert "over_paid let it pass" in failure or "without asking a person" in failure


def test_an_overlay_with_no_example_loads_nothing_for_them(tmp_path):
    program = (
        "import sys, pathlib, toolcharter.build as b\n"
        "b.build(pathlib.Path(sys.argv[1]))\n"
        "print([name for name in sys.modules if '.testing' in name])"
    )
    command = [sys.executable, "-c", program, overlay_of(tmp_path, write_tool())]
    assert subprocess.check_output(command, text=True) == "[]\n"
