"""Warnings about rules, repeats and conditions."""

import pytest

from tests.authoring.overlays import save
from tests.authoring.refunds import edited, lookup, rule, spec, warnings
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
from toolcharter.build import build_contracts

GOOD = {"does": "Pays a supplier from the main account.", "output": ["id"]}
UNATTENDED = {"approval": "never", "limit": {"calls": 1, "per": "1h"}}
BODY = obj(
    valor="integer",
    env="string",
    tags={"type": "array", "items": {"type": "string"}},
    size={"enum": ["s", "m"]},
)
BOUNDED = {
    "inputs": {
        "valor": {"minimum": 0, "maximum": 9},
        "env": None,
        "tags": None,
        "size": None,
    }
}


def codes(folder, api, tool):
    found = build_contracts(write_overlay(folder, api, {"pay": tool})).warnings
    return [each.code for each in found if each.code != "untested-rule"]


def unless(condition, **keys):
    return {"approval": {"unless": condition}} | keys


def ruled(require):
    return {"rules": {"no": rule(require)}}


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (UNATTENDED, ["unbounded-amount"]),
        ({"approval": {"summary": "Pay {args.valor}"}}, []),
        (UNATTENDED | ruled("args.valor <= 5"), []),
        (UNATTENDED | ruled("args.valor * 2 + 1 < 5"), []),
        (UNATTENDED | ruled("args.valor > 0"), ["unbounded-amount"]),
        (UNATTENDED | ruled("!(args.valor < 0)"), ["unbounded-amount"]),
        (
            UNATTENDED | {"limit": {"total": "args.valor", "maximum": 5, "per": "1h"}},
            [],
        ),
        (unless({"valor": {"maximum": 5}}), ["no-lower-bound"]),
        (unless({"valor": {"maximum": 5, "exclusiveMinimum": 0}}), []),
        (unless({"valor": {"maximum": 5}}, inputs={"valor": {"minimum": 1}}), []),
        (unless("5 >= args.valor"), ["no-lower-bound"]),
        (
            unless(
                "args.valor < 5",
                limit={"total": "args.valor", "maximum": 5, "per": "1h"},
            ),
            [],
        ),
        (unless("args.valor <= 5 && args.valor > 0"), []),
        (unless("args.valor <= 5", **ruled("args.valor > 0")), []),
        (unless("args.env == 'test'"), ["unbounded-amount"]),
        (unless({"env": {"not": {"enum": ["prod"]}}}, **BOUNDED), ["deny-list"]),
        (
            unless({"tags": {"not": {"contains": {"const": "a"}}}}, **BOUNDED),
            ["deny-list"],
        ),
        (unless({"size": {"not": {"enum": ["m"]}}}, **BOUNDED), []),
        (unless("args.env != 'prod'", **BOUNDED), ["deny-list"]),
        (unless("!(args.env in ['prod', 'live'])", **BOUNDED), ["deny-list"]),
        (
            unless("!args.tags.exists(t, t.startsWith('prod'))", **BOUNDED),
            ["deny-list"],
        ),
        (unless("args.env in ['test'] && args.env != ''", **BOUNDED), []),
    ],
)
def test_what_goes_through_with_nobody_asked(tmp_path, keys, expected):
    number = parameter("number", "path", {"type": "integer"})
    api = one_operation(
        "POST /a/{number}", body=BODY, returns=obj(id="string"), parameters=[number]
    )
    if "inputs" in keys:
        keys = keys | {"inputs": keys["inputs"] | {"number": None}}
    tool = write_tool(**GOOD | keys, idempotency={"repeatable": False})
    assert codes(tmp_path, api, tool) == expected


@pytest.mark.parametrize(
    ("method", "idempotency", "is_flagged"),
    [
        ("POST", {}, False),
        ("PUT", {}, True),
        ("DELETE", {"window": "1h"}, True),
        ("PATCH", {"repeatable": True}, False),
        ("PATCH", {"repeatable": False}, False),
        ("PATCH", {"identity": ["id"]}, False),
    ],
)
def test_a_repeat_of_a_state_needs_a_decision(
    tmp_path, method, idempotency, is_flagged
):
    body = obj(["id"], id="string")
    api = one_operation(f"{method} /a", body=body, returns=obj(id="string"))
    found = codes(tmp_path, api, write_tool(**GOOD, idempotency=idempotency))
    assert found == ["undecided-repeat"] * is_flagged


@pytest.mark.parametrize(
    ("flag", "keys", "is_flagged"),
    [
        ({"ok": "boolean"}, {}, True),
        ({"success": "boolean"}, {}, True),
        ({"ok": "boolean"}, {"success": "response.ok"}, False),
        ({"ok": "integer"}, {}, False),
    ],
)
def test_a_reply_that_says_whether_it_worked(tmp_path, flag, keys, is_flagged):
    api = one_operation(returns=obj(id="string", **flag))
    found = codes(tmp_path, api, read_tool(**GOOD | keys))
    assert found == ["unchecked-success"] * is_flagged


@pytest.mark.parametrize(
    ("reply", "is_flagged"),
    [
        ({}, False),
        (json_content({"type": "object", "additionalProperties": False}), False),
        (json_content({"type": "object"}), True),
    ],
)
def test_all_of_an_empty_reply_is_nothing(tmp_path, reply, is_flagged):
    api = one_operation(responses={"200": {"description": "Done"} | reply})
    found = codes(tmp_path, api, read_tool(**GOOD | {"output": "all"}))
    assert found == ["output-all"] * is_flagged


@pytest.mark.parametrize(
    ("inputs", "is_flagged"),
    [
        ({}, False),
        ({"expand": {"fixed": ["other"]}}, False),
        ({"expand": {"fixed": ["id"]}}, True),
        ({"expand": None}, True),
    ],
)
def test_a_secret_behind_an_id_counts_if_it_can_be_expanded(
    tmp_path, inputs, is_flagged
):
    expandable = {"anyOf": [{"type": "string"}, obj(client_secret="string")]}
    expand = parameter("expand", schema={"type": "array", "items": {"type": "string"}})
    api = one_operation(returns=obj(id=expandable), parameters=[expand])
    found = codes(tmp_path, api, read_tool(**GOOD, inputs=inputs))
    assert found == ["secret-output"] * is_flagged


def found(folder, edits):
    every = warnings(folder, edits)
    return [(each.code, each.tool) for each in every if each.code != "untested-rule"]


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ({}, []),
        ({"reversible": {"by": "void_refund"}}, [("unmatched-undo", "refund_order")]),
        (
            {"reversible": {"by": "void_refund", "with": {"refund_id": "response.id"}}},
            [],
        ),
        ({"reversible": {"by": "refund_order"}}, [("unmatched-undo", "refund_order")]),
        ({"lookups/idle": lookup("search", {})}, [("unused-lookup", "refund_order")]),
        ({"/defaults/lookups/idle": lookup("search", {})}, [("unused-lookup", None)]),
        (
            {
                "/defaults/lookups/idle": lookup("search", {}),
                "/defaults/accept/unused-lookup": "For later.",
            },
            [],
        ),
        (
            {"lookups/hit": lookup("search", {}), "rules/a": rule("hit.id != ''")},
            [("post-not-write", "refund_order")],
        ),
        ({"extra_inputs/why": {}}, [("unused-input", "refund_order")]),
        ({"extra_inputs/why": {}, "approval/summary": "Because {args.why}"}, []),
        (
            {"/defaults/inputs/shop": {"context": "shop"}},
            [("unconfined", "quote_refund"), ("unconfined", "void_refund")],
        ),
        (
            {
                "/defaults/inputs/shop": {"context": "shop"},
                "/defaults/rules/a": rule("context.shop == 'a'"),
            },
            [],
        ),
    ],
)
def test_guards_that_do_less_than_they_seem_to(tmp_path, edits, expected):
    assert found(tmp_path, edits) == expected


def test_each_rule_needs_an_example_that_breaks_it(tmp_path):
    examples = [
        {"name": "too much", "expect": "over_paid"},
        {"name": "only a 404", "given": {"order": None}, "expect": "order_not_found"},
    ]
    first, second = warnings(tmp_path, {"examples": examples})
    assert "'order_not_found'" in first.message
    assert "'not_as_quoted'" in second.message


@pytest.mark.parametrize(("edition", "status"), [(1, 0), (2, 1)])
def test_a_new_warning_is_fatal_only_in_the_new_edition(tmp_path, edition, status):
    path = save(tmp_path, edited({"/toolcharter": edition}), spec())
    result = toolcharter("generate", "--strict", path)
    assert "warning[untested-rule]" in result.stderr
    assert result.exit_code == status


@pytest.mark.parametrize(("name", "fatal"), [("amount", True), ("valor", False)])
def test_only_the_widened_cases_of_an_old_warning_are_new(tmp_path, name, fatal):
    api = one_operation(
        "POST /a", body=obj(**{name: "number"}), returns=obj(id="string")
    )
    path = write_overlay(
        tmp_path, api, {"pay": write_tool(**GOOD | UNATTENDED)}, toolcharter=1
    )
    assert [each.fatal for each in build_contracts(path).warnings] == [fatal]


@pytest.mark.parametrize(
    ("path", "is_asked"),
    [
        ("/tasks/{id}", True),
        ("/droplets/{id}/actions", True),
        ("/lights/{id}:toggle", True),
        ("/users/{id}/status.json", True),
        ("/user/settings/general", True),
        ("/users.setPresence", True),
        ("/settlements", False),
        ("/me/keys", False),
        ("/issues/{id}/comments/", False),
        ("/payment", False),
    ],
)
def test_a_post_on_one_record_is_asked_what_a_repeat_means(tmp_path, path, is_asked):
    ids = [parameter("id", "path")] * ("{" in path)
    api = one_operation(f"POST {path}", parameters=ids, returns=obj(id="string"))
    assert codes(tmp_path, api, write_tool(**GOOD)) == ["undecided-repeat"] * is_asked
    released = write_overlay(tmp_path, api, {"pay": write_tool(**GOOD)}, toolcharter=2)
    assert toolcharter("generate", released, "--strict").exit_code == 0
    starter = tmp_path / "starter.yaml"
    toolcharter("init", tmp_path / "spec.json", "op", "--output", starter)
    assert ("{repeatable: TODO}" in starter.read_text()) == is_asked


@pytest.mark.parametrize("amount", [{}, {"refundAmount": "5"}])
def test_an_undo_that_takes_an_amount_should_be_given_it(tmp_path, amount):
    body = obj(id="string", refundAmount="integer")
    api = one_operation("POST /a", body=body, returns=obj(id="string"))
    undo = {"by": "back", "with": {"id": "response.id"} | amount}
    tools = {"pay": write_tool(**GOOD, reversible=undo), "back": write_tool(**GOOD)}
    found = build_contracts(write_overlay(tmp_path, api, tools)).warnings
    assert ("partial-undo" in [each.code for each in found]) == (not amount)
