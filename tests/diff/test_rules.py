import re
import typing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.diff.samples import CONTRACTS, GONE, LOOK, REFUND, edited, findings
from tests.support.packages import ROOT
from toolcharter.diagnostics import UnusableInput
from toolcharter.diff.findings import KIND_OF, canonical
from toolcharter.diff.schema_changes import schema_changes
from toolcharter.runtime import contract
from toolcharter.runtime.schemas.validation import satisfies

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
    ("package-renamed", {"package": "other"}),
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
    ("idempotency-strengthened", {W + "idempotency/identity": ["order"]}),
    ("fixed-changed", {SENT + "3/fixed": "usd"}),
    ("fixed-changed", {SENT + "3": GONE}),
    ("fixed-changed", {SENT + "5/members/0/fixed": 1}),
    ("context-changed context-required", {SENT + "4/context": "tenant"}),
    (
        "handed-to-model write-input-added",
        {SENT + "4": argument("customer"), ARG + "customer": TEXT},
    ),
    (
        "handed-to-model write-input-added",
        {SENT + "5/members": [], LINE + "properties/restock": {"type": "boolean"}},
    ),
    (
        "input-pinned input-removed",
        {SENT + "1/argument": GONE, SENT + "1/fixed": 5, ARG + "amount": GONE},
    ),
    (
        "fixed-changed input-removed",
        {SENT + "1/argument": GONE, SENT + "1/fixed": 5001, ARG + "amount": GONE},
    ),
    ("input-rerouted", {SENT + "1": argument("amount", "fee")}),
    ("input-rerouted", {SENT + "0/allow_reserved": True}),
    ("input-unmasked", {SENT + "2/sensitive": GONE}),
    ("input-masked", {SENT + "1/sensitive": True}),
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


def test_every_rule_has_a_case_and_is_documented_under_its_kind():
    assert {rule for rules, _ in CASES for rule in rules.split()} == set(KIND_OF)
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


PLACES = dict(places(CONTRACTS | {"tools": [REFUND]}))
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


def assert_noticed(edits):
    new = edited(edits)
    if canonical(new) != canonical(CONTRACTS):
        try:
            both_ways = findings(CONTRACTS, new), findings(new, CONTRACTS)
        except UnusableInput:
            return
        assert all(both_ways), edits
        assert all(found.note.message() for way in both_ways for found in way)


def test_the_sample_uses_every_key_of_the_contract():
    shapes = [s for s in vars(contract).values() if typing.is_typeddict(s)]
    used = {path.rpartition("/")[2] for path in PLACES} | {"by"}
    assert {key for shape in shapes for key in shape.__annotations__} <= used


def test_changing_or_deleting_any_one_value_yields_a_finding():
    for path, value in PLACES.items():
        assert_noticed({path: GONE})
        if isinstance(value, str | int):
            other = not value if isinstance(value, bool) else value * 2 or 1
            assert_noticed({path: other})


@settings(max_examples=300)
@given(st.sampled_from(sorted(PLACES)), JSON | st.sampled_from(list(PLACES.values())))
def test_any_change_yields_a_finding_or_a_clear_refusal(path, value):
    assert_noticed({path: value})
    if isinstance(PLACES[path], dict):
        assert_noticed({f"{path}/novel": value})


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
