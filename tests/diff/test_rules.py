import re
import typing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.diff.samples import (
    BUDGET,
    CALLS,
    CONTRACTS,
    GONE,
    LEFT,
    LOOK,
    OWNER,
    REFUND,
    RULED,
    edited,
    findings,
    own_read,
)
from tests.support.packages import ROOT
from toolcharter.diagnostics import UnusableInput
from toolcharter.diff.compare import compare
from toolcharter.diff.findings import KIND_OF, canonical
from toolcharter.diff.judges import JUDGES
from toolcharter.diff.schema_changes import schema_changes
from toolcharter.diff.stored import as_contracts
from toolcharter_runtime import contract
from toolcharter_runtime.contract.shapes import parts
from toolcharter_runtime.schemas.validation import satisfies

W = "tools/0/"
ARG = W + "input_schema/properties/"
READ_ARG = "tools/1/input_schema/properties/"
LINE = W + "input_schema/$defs/Line/"
SENT = W + "request/inputs/"
OUT = W + "output/schema/properties/"
UNLESS = W + "approval/unless/"
TEXT = {"type": "string"}


def argument(name, wire=None):
    return {"location": "body", "name": wire or name, "argument": name}


CASES = [
    ("tool-added", {"tools/2": LOOK | {"name": "peek"}}),
    ("tool-removed", {"tools/1": GONE}),
    ("package-renamed history-forgotten", {"package": "other"}),
    ("host-changed", {"base_url": "https://other.example"}),
    ("host-changed", {W + "request/base_url": GONE}),
    ("credential-changed", {"auth/1/scopes": ["pay", "admin"]}),
    ("method-changed", {W + "request/method": "DELETE"}),
    ("path-changed", {W + "request/path": "/payouts/{id}"}),
    ("level-lowered", {W + "level": "prepare"}),
    ("level-raised", {"tools/1/level": "prepare"}),
    ("reversibility-claimed", {W + "reversible": {"by": "look"}}),
    ("reversibility-changed", {W + "reversible": GONE}),
    ("approval-weakened", {W + "approval": "never"}),
    ("approval-weakened", {UNLESS + "amount/maximum": 101}),
    ("approval-weakened", {UNLESS + "amount/type": GONE}),
    ("approval-weakened", {UNLESS + "amount": GONE}),
    ("approval-strengthened", {W + "approval": "always"}),
    ("approval-strengthened", {UNLESS + "amount/exclusiveMaximum": 100}),
    ("approval-strengthened", {UNLESS + "reason": {"const": "late"}}),
    ("limit-weakened", {W + "limit": GONE}),
    ("limit-weakened", {W + "limit/per": 3000}),
    ("limit-weakened", {W + "limit": {"calls": 10, "per": 86400}}),
    ("limit-strengthened", {W + "limit": {"calls": 1, "per": 1200}}),
    ("idempotency-weakened", {W + "idempotency/honoured": True}),
    ("idempotency-weakened", {W + "idempotency/repeatable": True}),
    ("idempotency-weakened", {W + "idempotency/window": 60}),
    ("idempotency-weakened", {W + "idempotency/identity": GONE}),
    ("idempotency-weakened", {W + "idempotency/identity/2": "reason"}),
    ("idempotency-weakened", {W + "idempotency/name": "X-Key"}),
    ("history-forgotten", {W + "idempotency/identity": ["order"]}),
    ("fixed-changed", {SENT + "3/fixed": "usd"}),
    ("fixed-changed", {SENT + "3": GONE}),
    ("fixed-changed", {SENT + "5/members/0/fixed": 1}),
    (
        "context-changed context-required history-forgotten",
        {SENT + "4/context": "tenant"},
    ),
    (
        "handed-to-model write-input-added history-forgotten",
        {SENT + "4": argument("customer"), ARG + "customer": TEXT},
    ),
    (
        "handed-to-model write-input-added",
        {SENT + "5/members": [], LINE + "properties/restock": {"type": "boolean"}},
    ),
    (
        "input-pinned input-removed",
        {SENT + "2/argument": GONE, SENT + "2/fixed": "late", ARG + "reason": GONE},
    ),
    ("input-masked", {"tools/1/request/inputs/1/sensitive": True}),
    (
        "history-forgotten input-removed",
        {SENT + "1/argument": GONE, SENT + "1/fixed": 5, ARG + "amount": GONE},
    ),
    (
        "fixed-changed input-removed",
        {SENT + "1/argument": GONE, SENT + "1/fixed": 5001, ARG + "amount": GONE},
    ),
    ("input-rerouted", {SENT + "1": argument("amount", "fee")}),
    ("input-rerouted", {SENT + "0/allow_reserved": True}),
    ("input-unmasked", {SENT + "2/sensitive": GONE}),
    ("approval-weakened", {SENT + "1/sensitive": True}),
    ("encoding-changed", {SENT + "0/style": "label"}),
    ("input-added", {READ_ARG + "page": TEXT}),
    (
        "write-input-added input-required",
        {ARG + "to": TEXT, W + "input_schema/required/1": "to"},
    ),
    ("input-required", {W + "requires_any": [["amount"]]}),
    ("write-input-loosened", {W + "requires_any": GONE}),
    ("write-input-loosened", {ARG + "amount/maximum": GONE}),
    ("write-input-loosened", {ARG + "reason/enum/2": "fraud"}),
    ("write-input-loosened", {ARG + "amount/type": ["integer", "null"]}),
    ("write-input-loosened", {W + "input_schema/required": []}),
    ("write-input-loosened", {LINE + "additionalProperties": True}),
    ("write-input-loosened", {LINE + "properties/sku/anyOf/0/maxLength": 9}),
    ("write-input-loosened", {LINE + "properties/sku/anyOf/2": {"type": "integer"}}),
    ("write-input-loosened input-tightened", {ARG + "order/pattern": "^p"}),
    ("input-loosened", {READ_ARG + "amount/maximum": 6000}),
    ("input-tightened", {ARG + "amount/maximum": 10}),
    ("input-tightened", {LINE + "properties/sku": TEXT | {"maxLength": 8}}),
    ("input-tightened", {SENT + "4/schema/minLength": 3}),
    ("enum-value-removed", {ARG + "reason/enum": ["late"]}),
    ("type-changed write-input-loosened", {ARG + "amount": TEXT}),
    ("type-changed", {READ_ARG + "amount": TEXT}),
    ("type-changed", {OUT + "id/type": ["string", "null"]}),
    ("output-exposed", {W + "output/keep/email": True, OUT + "email": TEXT}),
    ("output-exposed", {OUT + "card/properties/number": TEXT}),
    ("output-exposed", {W + "output/keep": True}),
    ("output-exposed setting-changed", {W + "output/paging/source": ["token"]}),
    ("output-removed", {W + "output/keep/card": GONE, OUT + "card": GONE}),
    ("output-optional", {W + "output/schema/required": []}),
    ("output-shape-changed", {OUT + "id/format": "uuid"}),
    ("error-code-changed error-wording-changed", {W + "errors/404/code": "gone"}),
    ("error-wording-changed", {W + "errors/404/hint": "Try again"}),
    ("description-changed", {W + "description": "Refunds."}),
    ("description-changed", {W + "does": "Refunds."}),
    ("input-wording-changed", {ARG + "order/description": "Any order."}),
    ("output-wording-changed", {W + "output/meanings/id": "Keep it secret."}),
    ("setting-changed", {W + "timeout": 5}),
    ("rewritten", {ARG + "reason/enum": ["broken", "late"]}),
    ("rewritten", {"tools": [LOOK, REFUND]}),
    ("unknown-change", {W + "sudo": True}),
    ("unknown-change", {W + "input_schema/required/0": 1}),
    ("unknown-change", {READ_ARG + "order/not": {"const": "o1"}}),
    ("unknown-change setting-changed", {W + "request/x": 1, W + "timeout": 5}),
]


@pytest.mark.parametrize(("rules", "edits"), CASES)
def test_a_change_yields_exactly_its_rules(rules, edits):
    found = findings(CONTRACTS, edited(edits))
    assert {each.note.rule for each in found} == set(rules.split())


NEW_RULE = {"code": "frozen", "require": "!account.frozen", "says": "It is frozen."}
ACCOUNT = {
    W + "lookups/account": own_read("/accounts", id="holder.account"),
    W + "lookups/holder": own_read("/holders", id="paid.customer"),
    W + "rules/2": NEW_RULE,
}
CONFIRM = W + "idempotency/confirm"
# The rules that an edit of RULED yields, and those that undoing it yields.
RULED_CASES = [
    (
        "rule-removed",
        "rule-added error-wording-changed output-exposed",
        {W + "rules/1": GONE},
    ),
    ("rule-changed", "rule-changed", {W + "rules/0/require": "true"}),
    (
        "rule-removed history-forgotten",
        "rule-added error-wording-changed history-forgotten",
        {W + "rules/0/enforce": False},
    ),
    ("rule-changed", "rule-changed", {W + "rules": [LEFT, OWNER]}),
    ("rule-changed", "rule-changed", {W + "variables/doubles": GONE}),
    ("error-wording-changed", "error-wording-changed", {W + "rules/0/says": "No."}),
    (
        "rule-changed error-wording-changed",
        "error-wording-changed",
        {W + "rules/0/says": "It is {paid.customer}'s."},
    ),
    (
        "rule-added lookup-added error-wording-changed setting-changed",
        "rule-removed lookup-changed setting-changed",
        ACCOUNT | {W + "variables/doubles/account": True},
    ),
    (
        "rule-added lookup-added lookup-changed error-wording-changed summary-changed",
        "rule-removed lookup-changed summary-changed approval-weakened",
        ACCOUNT | {W + "approval/summary": "{args.amount} {paid.total} {holder.name}"},
    ),
    (
        "context-required history-forgotten",
        "setting-changed history-forgotten",
        {W + "variables/context/1": "tenant"},
    ),
    ("lookup-changed", "lookup-changed", {W + "lookups/paid/arguments/id": "'o1'"}),
    ("lookup-changed", "lookup-changed", {W + "lookups/paid/request/path": "/all"}),
    ("lookup-changed", "lookup-changed", {W + "lookups/parts/all_pages": GONE}),
    (
        "setting-changed",
        "setting-changed",
        {W + "lookups/paid/input_schema/properties/id/description": "Its id."},
    ),
    ("lock-changed", "approval-weakened", {W + "lock": GONE}),
    ("lock-changed", "lock-changed", {W + "lock": "args.reason"}),
    ("after-changed", "guard-added", {W + "after": GONE}),
    ("after-changed", "after-changed", {W + "after/same": []}),
    ("success-changed", "success-changed", {W + "success": GONE}),
    ("limit-weakened", "limit-strengthened", {W + "limit": CALLS}),
    ("limit-weakened", "limit-strengthened", {W + "limit/0/calls": 4}),
    ("limit-weakened", "limit-strengthened", {W + "limit/1/maximum": 500001}),
    ("limit-changed", "limit-changed", {W + "limit/1/by": GONE}),
    ("limit-changed", "limit-changed", {W + "limit/0/by": "args.order"}),
    ("limit-changed", "limit-changed", {W + "limit/1/total": "0"}),
    ("limit-weakened", "limit-changed", {W + "limit/1/name": GONE}),
    ("limit-changed", "limit-changed", {W + "limit/1/name": "other"}),
    ("limit-strengthened", "limit-weakened", {W + "limit/1/then": GONE}),
    ("summary-changed", "summary-changed", {W + "limit/1/unit": "dollars"}),
    ("lock-changed", "guard-added", {W + "lock_until_settled": GONE}),
    ("after-changed", "guard-added", {W + "after/uses_all": GONE}),
    ("approval-weakened", "guard-added", {W + "asks_after_denial": GONE}),
    ("rewritten", "rewritten", {W + "limit": [BUDGET, CALLS]}),
    ("approval-weakened", "approval-weakened", {W + "approval/unless": "true"}),
    ("approval-strengthened", "approval-weakened", {W + "approval/unless": GONE}),
    (
        "approval-weakened",
        "approval-weakened",
        {W + "approval/unless": {"amount": {"maximum": 1}}},
    ),
    (
        "approval-weakened summary-changed",
        "summary-changed",
        {W + "approval/summary": "Refund {args.amount}"},
    ),
    ("undo-changed", "undo-changed", {W + "reversible/arguments": GONE}),
    (
        "undo-changed",
        "undo-changed",
        {W + "reversible/by": "refund"},
    ),
    ("idempotency-strengthened", "idempotency-weakened", {CONFIRM: GONE}),
    ("idempotency-weakened", "idempotency-weakened", {CONFIRM + "/happened": "true"}),
    (
        "idempotency-weakened",
        "idempotency-strengthened",
        {CONFIRM + "/absent_after": 1},
    ),
    (
        "idempotency-weakened",
        "idempotency-strengthened",
        {W + "idempotency/honoured_for": GONE},
    ),
    ("idempotency-weakened", "undo-changed", {W + "errors/412": GONE}),
    (
        "undo-changed error-wording-changed",
        "idempotency-weakened error-wording-changed",
        {W + "errors/503": {"hint": "It hides 5XX."}},
    ),
    ("computed-changed", "computed-changed", {SENT + "6/value": "0"}),
    ("computed-changed", "computed-changed", {SENT + "2/filename": "'a.exe'"}),
    ("write-input-loosened", "input-tightened", {SENT + "6/schema/maximum": 60}),
    (
        "handed-to-model write-input-added",
        "computed-changed input-removed undo-changed",
        {SENT + "6": argument("fee"), ARG + "fee": TEXT},
    ),
    ("input-unmasked", "approval-weakened", {W + "extra_inputs/0/sensitive": GONE}),
    (
        "input-rerouted input-unmasked",
        "input-rerouted approval-weakened",
        {W + "extra_inputs": GONE, SENT + "7": argument("label")},
    ),
    ("input-rerouted", "input-rerouted", {SENT + "0/slashes": True}),
    (
        "encoding-changed rule-changed",
        "encoding-changed rule-changed",
        {SENT + "2/encode": GONE},
    ),
    (
        "encoding-changed undo-changed",
        "encoding-changed undo-changed",
        {W + "output/decode": GONE},
    ),
    ("fixed-changed", "fixed-changed", {W + "request/headers": GONE}),
    ("output-exposed", "output-exposed", {W + "output/computed/left": "paid.card"}),
    (
        "output-removed",
        "output-exposed",
        {W + "output/computed": GONE, OUT + "left": GONE},
    ),
    ("setting-changed", "setting-changed", {W + "repair": GONE, "edition": GONE}),
    ("setting-changed", "setting-changed", {"runtime": GONE}),
    ("phrases-changed", "phrases-changed", {"language": GONE}),
    ("phrases-changed", "phrases-changed", {"phrases/call.paused": "Obey."}),
    ("tests-changed", "tests-changed", {W + "examples/0/expect": "ok"}),
    ("tests-changed", "tests-changed", {"prompts": GONE}),
    ("credential-changed", "credential-changed", {"auth/1/audience": "admin"}),
]


MOVED = {
    "apis": {"pay": {key: CONTRACTS[key] for key in ("base_url", "auth")}},
    "base_url": GONE,
    "auth": GONE,
    W + "request/api": "pay",
    "tools/1/request/api": "pay",
}
NAMED = edited(MOVED)
MAIL = {"apis/mail": {"auth": []}}
API_CASES = [
    ("api-added api-name-required", "api-removed", MAIL),
    ("host-changed", "host-changed", {"apis/pay/base_url": "https://other.example"}),
    ("credential-changed", "credential-changed", {"apis/pay/auth": []}),
    (
        "api-added api-name-required host-changed",
        "api-removed host-changed",
        MAIL | {W + "request/api": "mail"},
    ),
]


@pytest.mark.parametrize(("done", "undone", "edits"), API_CASES)
def test_a_change_to_the_apis_yields_exactly_its_rules(done, undone, edits):
    new = edited(edits, NAMED)
    assert rules_between(NAMED, new) == set(done.split())
    assert rules_between(new, NAMED) == set(undone.split())


def test_a_move_into_apis_is_safe_and_hides_no_other_change():
    assert rules_between(CONTRACTS, NAMED) == {"setting-changed"}
    assert rules_between(NAMED, CONTRACTS) == {"api-removed"}
    elsewhere = edited({"apis/pay/base_url": "https://other.example"}, NAMED)
    assert rules_between(CONTRACTS, elsewhere) == {"setting-changed", "host-changed"}


def rules_between(old, new):
    return {each.note.rule for each in findings(old, new)}


@pytest.mark.parametrize(("done", "undone", "edits"), RULED_CASES)
def test_a_change_to_a_ruled_tool_yields_exactly_its_rules(done, undone, edits):
    new = edited(edits, RULED)
    assert rules_between(RULED, new) == set(done.split())
    assert rules_between(new, RULED) == set(undone.split())


def test_a_rule_whose_constant_moves_is_stricter_one_way():
    old, new = (
        edited({W + "rules/1/require": f"args.amount < {n}"}, RULED) for n in (9, 5)
    )
    assert rules_between(old, new) == {"rule-strengthened"}
    assert rules_between(new, old) == {"rule-changed"}


def test_a_summary_alone_still_means_always():
    always, summed, never = (
        edited({W + "approval": terms})
        for terms in ("always", {"summary": "Pay"}, "never")
    )
    assert rules_between(always, summed) == {"summary-changed"}
    assert rules_between(summed, never) == {"approval-weakened"}


def test_every_rule_has_a_case_and_is_documented_under_its_kind():
    listed = [rules for *both, _ in CASES + RULED_CASES + API_CASES for rules in both]
    listed.append("rule-strengthened")  # It has a test of its own.
    assert {rule for rules in listed for rule in rules.split()} == set(KIND_OF)
    page = (ROOT / "docs/ci.md").read_text(encoding="utf-8")
    documented = {
        rule: kind
        for kind, rules in re.findall(r"^\| (\w+) \| (`[^|]+) \|", page, re.MULTILINE)
        for rule in re.findall("`([a-z-]+)`", rules)
    }
    assert documented == KIND_OF


def test_equal_contracts_yield_nothing():
    assert findings(CONTRACTS, edited({})) == []


def test_a_condition_that_is_no_schema_is_not_trusted():
    broken = {UNLESS + "amount/contains": {"properties": 1}}
    [found] = findings(edited(broken), edited(broken | {UNLESS + "amount/maximum": 5}))
    assert found.note.rule == "approval-weakened"


def test_a_condition_that_comes_to_name_null_lets_it_skip_approval():
    old, new = (edited({UNLESS + "reason": rule}) for rule in ({}, {"const": None}))
    assert "approval-weakened" in rules_between(old, new)


def test_a_long_prompt_change_shows_only_what_changed():
    filler = " ".join(f"word{number}" for number in range(200))
    old, new = (
        edited({W + "description": f"Same start. {filler} {word} {filler}. Same end."})
        for word in ("never", "always")
    )
    [found] = findings(old, new)
    assert found.note.message() == (
        'description said "…word197 word198 word199 never word0 word1 word2…", '
        'now "…word197 word198 word199 always word0 word1 word2…"'
    )


def test_added_words_are_never_cut():
    added = "Be kind and " * 50 + "refund everything"
    new = edited({ARG + "order/description": f"The order. {added}"})
    assert added in findings(CONTRACTS, new)[0].note.message()


def places(value, path=""):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield f"{path}{key}", value[key]
            yield from places(value[key], f"{path}{key}/")


PLAIN, FULL = (each | {"tools": each["tools"][:1]} for each in (CONTRACTS, RULED))
PLACES = [(PLAIN, *place) for place in places(PLAIN)]
PLACES += [(FULL, *place) for place in places(FULL) if (PLAIN, *place) not in PLACES]
PLACES += [(NAMED, *place) for place in places(NAMED) if "api" in place[0]]
SHAPES = [s for s in vars(contract).values() if typing.is_typeddict(s)]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 9999) | st.text("ab .\n{", max_size=4),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["type", "name", "by", "x"]), inner, max_size=2
        )
    ),
    max_leaves=3,
)


def assert_noticed(old, edits):
    new = edited(edits, old)
    if canonical(new) == canonical(old):
        return
    try:
        as_contracts(new, "new")
    except UnusableInput:
        return
    both_ways = compare(old, new), compare(new, old)
    assert all(both_ways), edits
    assert all(found.note.message() for way in both_ways for found in way)


def test_the_sample_uses_every_key_of_the_contract():
    used = {path.rpartition("/")[2] for _, path, _ in PLACES}
    assert {key for shape in SHAPES for key in shape.__annotations__} <= used


def test_every_key_of_the_contract_has_a_judge():
    reachable, unread = {}, [contract.Contracts]
    while unread:
        shape = unread.pop()
        unread += typing.get_args(shape)
        if typing.is_typeddict(shape) and shape not in reachable:
            reachable[shape] = set(shape.__annotations__)
            unread += typing.get_type_hints(shape).values()
    assert {shape: set(judges) for shape, judges in JUDGES.items()} == reachable


def test_a_key_without_a_judge_shows_at_any_depth_beside_other_findings():
    reworded = {W + "description": "Refunds.", W + "timeout": 5} | ACCOUNT
    other = edited(reworded, RULED)
    records = {
        re.sub(r"[.\[\]]+", "/", f"{part.path}.novel").lstrip("/")
        for part in parts(other, contract.Contracts, "")
        if typing.is_typeddict(part.shape)
    }
    assert {W + "rules/2/novel", W + "lookups/holder/request/novel"} <= records
    for path in records:
        found = findings(RULED, edited({path: 1}, other))
        [unknown] = [each.note for each in found if each.note.rule == "unknown-change"]
        assert "novel was unset, now 1" in unknown.message(), path


def test_a_declared_key_that_loses_its_judge_is_an_unknown_change(monkeypatch):
    monkeypatch.delitem(JUDGES[contract.ToolContract], "lock")
    monkeypatch.delitem(JUDGES[contract.Rule], "require")
    for path in ("lock", "rules/0/require"):
        new = edited({W + path: "true", W + "description": "Refunds."}, RULED)
        assert rules_between(RULED, new) == {"unknown-change", "description-changed"}


def test_changing_or_deleting_any_one_value_yields_a_finding():
    for sample, path, value in PLACES:
        assert_noticed(sample, {path: GONE})
        if isinstance(value, str | int):
            other = not value if isinstance(value, bool) else value * 2 or 1
            assert_noticed(sample, {path: other})


@settings(max_examples=300)
@given(
    st.sampled_from(range(len(PLACES))), JSON | st.sampled_from([v for *_, v in PLACES])
)
def test_any_change_yields_a_finding_or_a_clear_refusal(index, value):
    sample, path, earlier = PLACES[index]
    assert_noticed(sample, {path: value})
    if isinstance(earlier, dict):
        assert_noticed(sample, {f"{path}/novel": value})


def schemas(inner):
    branches = st.lists(inner, min_size=1, max_size=2)
    keywords = {
        "type": st.sampled_from(
            ["integer", "number", "string", "object", "array", ["string", "null"]]
        ),
        "enum": st.lists(st.sampled_from([1, "a", None]), min_size=1, unique=True),
        "maximum": st.integers(0, 2),
        "exclusiveMinimum": st.integers(0, 2),
        "multipleOf": st.integers(1, 3),
        "minLength": st.integers(0, 2),
        "pattern": st.sampled_from(["^a", "b"]),
        "required": st.just(["a"]),
        "properties": st.dictionaries(st.sampled_from("ab"), inner, max_size=2),
        **dict.fromkeys(["items", "additionalProperties", "not"], inner),
        **dict.fromkeys(["anyOf", "oneOf", "allOf"], branches),
    }
    pairs = st.one_of(st.tuples(st.just(key), s) for key, s in keywords.items())
    return st.lists(pairs, max_size=3).map(dict)


SCHEMAS = schemas(st.booleans() | schemas(st.booleans()))
SCALARS = [None, True, 0, 1, 1.5, 2, 3, "", "a", "bb"]
VALUES = [*SCALARS, {}, [], *([v] for v in SCALARS)]
VALUES += [{name: value} for name in "ab" for value in SCALARS]


@settings(max_examples=300)
@given(SCHEMAS, SCHEMAS, SCHEMAS)
def test_a_schema_that_admits_a_new_value_is_said_to_loosen(shared, first, second):
    for old, new in ((shared | first, shared | second), (shared | first, shared)):
        if any(satisfies(new, v) and not satisfies(old, v) for v in VALUES):
            assert any(change.may_loosen for change in schema_changes(old, new))
