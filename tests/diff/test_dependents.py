"""An edit is judged by what depends on it, and an expression by where it moved."""

import itertools
import json

import pytest

from tests.diff.differential import Runner, overlay_of, with_edit
from tests.diff.overlay_edits import (
    BUDGET,
    BY_ID,
    CURSOR,
    LOOKUP,
    OF_ANA,
    SPEC,
    SUBJECTS,
    rule,
)
from toolcharter.diff.compare import compare
from toolcharter.diff.expressions import Move, move_of

# Each `#` is the first constant in the old expression, and the second in the new.
MOVES = [
    ("args.n <= #", "2000", "1000", "stricter"),
    ("args.n <= #", "100", "99.5", "stricter"),
    ("# > args.n && args.n > 0", "5", "6", "looser"),
    ("!(args.n > #) || args.ok", "5", "4", "stricter"),
    ("args.n >= #", "-5", "-4", "stricter"),
    ("args.n <= order.total - #", "1", "2", "stricter"),
    ("args.n <= # * 100", "1", "2", "looser"),
    ("args.n <= # * -1", "1", "2", "stricter"),
    ("args.n <= order.total * #", "1", "2", "changed"),
    ("args.n <= 100 / #", "1", "2", "changed"),
    ("args.n == #", "1", "2", "changed"),
    ("(args.n < #) == args.ok", "1", "2", "changed"),
    ("args.n < # ? args.ok : true", "1", "2", "changed"),
    ("args.n < (args.ok ? # : 9)", "1", "2", "looser"),
    ("args.n < math.least(order.total, #)", "1", "2", "looser"),
    ("args.n < {'gold': #, 'tin': 1}[args.tier]", "9", "2", "stricter"),
    ("args.n < [5, 1][#]", "0", "1", "changed"),
    ("args.n > # && args.n < # + 9", "1", "2", "changed"),
    ("args.to in #", "['a', 'b']", "['b']", "stricter"),
    ("!(args.to in #)", "['a', 'b']", "['b']", "looser"),
    ("args.to in #", "['a', 'b']", "['b', 'a']", "same"),
    ("args.to in #", "['a']", "['b']", "changed"),
    ("args.to in #", "[1]", "[2]", "changed"),
    ("#.all(w, !args.text.contains(w))", "['a']", "['a', 'b']", "stricter"),
    ("#.exists(w, args.text == w)", "['a']", "['a', 'b']", "looser"),
    ("args.lines.all(l, l.n < #)", "2", "1", "stricter"),
    ("args.lines.exists_one(l, l.n < #)", "2", "1", "changed"),
    ("size(args.lines.filter(l, l.n < #)) == 1", "2", "1", "changed"),
    ("args.a.all(x, args.b.all(y, # > 0))", "x", "y", "changed"),
    ("now - order.made < duration(#)", "'24h'", "'1h30m'", "stricter"),
    ("now - order.made < duration(#)", "'1h'", "'60m'", "same"),
    ("now - order.made < duration(#)", "'1h'", "'-2h'", "changed"),
    (
        "now < timestamp(#)",
        "'2030-01-01T00:00:00Z'",
        "'2030-01-01T00:30:00+01:00'",
        "stricter",
    ),
    ("cel.bind(most, #, args.n <= most)", "2", "1", "stricter"),
    ("cel.bind(m, #, args.n <= m && args.k >= m)", "2", "1", "changed"),
    ("cel.bind(m, #, args.lines.all(m, m < 5))", "2", "1", "same"),
    ("#", "args.n<=2", "cel.bind(most, 2, args.n <= most)", "same"),
    ("#", "args.n <= 2", "args.n < 2", "changed"),
    ("#", "args.n <= 2", "args.n <=", "changed"),
]


@pytest.mark.parametrize(("shape", "old", "new", "expected"), MOVES)
def test_an_expression_moves_one_way_only_where_that_is_certain(
    shape, old, new, expected
):
    old, new = shape.replace("#", old), shape.replace("#", new)
    assert move_of(old, new).value == expected
    assert move_of(new, old) is -Move(expected)


def test_values_that_use_each_other_many_times_are_compared_quickly():
    steps = "".join(
        f"cel.bind(v{b}, v{a} + v{a}, " for a, b in itertools.pairwise(range(26))
    )
    old, new = (f"cel.bind(v0, {n}, {steps}args.n < v25{')' * 26}" for n in (2, 1))
    assert move_of(old, new) is Move.DOWN


@pytest.fixture(scope="module")
def notes(tmp_path_factory):
    runner = Runner(tmp_path_factory.mktemp("dependents"))

    def between(subject, *stages):
        """Applies each stage's edits in turn, and compares the last two overlays."""
        overlays = [overlay_of(SUBJECTS[subject])]
        for edits in stages:
            overlay = overlays[-1]
            for path, value in edits.items():
                overlay = with_edit(overlay, path, value)
            overlays.append(overlay)
        old, new = map(runner.contracts, overlays[-2:])
        assert old, stages
        assert new, stages
        return [found.note for found in compare(old, new)]

    return between


PAY, QUOTE, LOOK = "tools/pay/", "tools/quote/", "tools/look/"
UNDONE = {PAY + "reversible": {"by": "refund"}}
ON_REPLY = {LOOK + "rules": {"mine": rule("response.customer == context.customer")}}
UNPREPARED = {PAY + "after": None, PAY + "inputs/amount": {}}
HIDDEN = {LOOK + "errors": {"404": {"code": "mine"}}}
PEEK = rule("order.total > 9")
OWN_RULES = SUBJECTS["rules"].tools["pay"]["rules"]
LOOKED_UP = {PAY + "lookups": {"order": LOOKUP}}
REASON = {"type": "string"}
MINE = {
    PAY + "lookups/mine": {"operation": "getOrder", "with": {"order": "context.order"}},
    PAY + "rules": {"not_yours": rule("mine.id == order.id")},
}
WITH = PAY + "lookups/order/with"
RULES, SUMMARY = PAY + "rules", PAY + "approval/summary"
OWNED, EARLY = {"not_yours": OWN_RULES["not_yours"]}, {"early": PEEK}
IS_PAID = {"paid": rule("order.title == 'paid'")}
IN_TOTAL = {"over": rule("args.amount <= order.total")}
OF_ACME = {"mine": rule("response.customer == 'acme'")}
BETWEEN = {SUMMARY: "Move {args.amount} from {args.order} to {args.payee}"}
RECENT, LISTS = "tools/recent/inputs/", "tools/payments/"
PAGED = {LISTS + "paging": CURSOR, LISTS + "inputs/limit": {"maximum": 5}}
UNLESS = "tools/label/approval/unless/"
OWN_ID = {LOOK + "inputs/order": {"context": "customer", "minLength": 2}}
LABEL, SECRET = "tools/label/inputs/", {QUOTE + "inputs/bonus/sensitive": True}
EDITS = [
    ("", "ranges", {LOOK + "inputs/bonus/name": "more", RECENT + "order/name": "id"}),
    ("output-exposed", "ranges", {LOOK + "inputs/bonus": {"name": "n", "maximum": 6}}),
    ("output-exposed", "ranges", {RECENT + "order": {"name": "id"}}),
    ("output-exposed", "reads", {LOOK + "inputs/view": {"name": "mode"}}),
    ("", "ranges", {RECENT + "limit": None}, {RECENT + "limit": {}}),
    ("", "reads", {LISTS + "paging": CURSOR}, {LISTS + "inputs/limit": {}}),
    ("", "ranges", {LOOK + "inputs/view": {}}),
    (
        "output-exposed",
        "prepare",
        {"tools/requote/inputs": {"order": {"required": True}}},
        {"tools/requote/inputs/order/required": None},
    ),
    (
        "output-exposed",
        "ranges",
        {RECENT + "order/pattern": "^o1$"},
        {RECENT + "order": {"context": "customer"}},
    ),
    *(
        (expected, "constraints", {LABEL + "amount/maximum": 5}, {LABEL + "amount": to})
        for expected, to in (
            ("", {"enum": [1, 5]}),
            ("write-input-loosened", {"enum": [1, 6]}),
        )
    ),
    ("", "rules", {PAY + "inputs/order/sensitive": True}),
    ("", "prepare", SECRET),
    ("after-changed", "prepare", {PAY + "approval": "always"}, SECRET),
    ("", "budget", LOOKED_UP | {PAY + "approval": {"unless": "order.total < 9"}}),
    ("rule-changed", "ownership", {RULES: EARLY | OF_ANA}),
    ("rule-changed", "ownership", {RULES: BY_ID}, {RULES: EARLY | BY_ID}),
    ("", "ownership", {RULES: OF_ANA | EARLY}),
    ("", "ownership", {RULES: {"small": rule("args.amount < 9")} | OF_ANA}),
    ("", "ownership", {RULES: IN_TOTAL}, {RULES: EARLY | IN_TOTAL}),
    ("", "rules", {RULES: OWNED | IS_PAID}, {RULES: OWNED | EARLY | IS_PAID}),
    (
        "",
        "ownership",
        {RULES: OF_ANA | EARLY},
        {RULES + "/early/require": "order.total > 99"},
    ),
    (
        "rule-changed",
        "ownership",
        {RULES: EARLY | OF_ANA},
        {RULES + "/early/require": "order.total > 99"},
    ),
    (
        "rule-changed",
        "reads",
        {LOOK + "rules": OF_ACME},
        {LOOK + "rules": {"early": rule("response.total > 9")} | OF_ACME},
    ),
    ("", "rules", {RULES: OWNED | {"too_large": OWN_RULES["large"]}}),
    (
        "rule-removed",
        "reads",
        ON_REPLY | HIDDEN,
        {LOOK + "rules": {"other": ON_REPLY[LOOK + "rules"]["mine"]}},
    ),
    ("", "prepare", {RULES: {"r": rule("false", "It is {prepared.data.amount}.")}}),
    *(
        (expected, "approval", BETWEEN, {SUMMARY: summary})
        for summary, expected in {
            "Move {args.amount} from {args.payee} to {args.order}": "approval-weakened",
            "Move {args.amount} to {args.order} from {args.payee}": "approval-weakened",
            "Move {args.amount} off {args.payee} on {args.order}": "approval-weakened",
            "Move {1} ({args.amount}) from {args.order} to {args.payee}": (
                "approval-weakened"
            ),
            "To {args.payee}, from {args.order}, move {args.amount}": "",
            "Pay {args.amount} out of {args.order} into {args.payee}": "",
            "Move {(args.amount)} from {args.order} to {args.payee} at {now}": "",
        }.items()
    ),
    (
        "approval-weakened",
        "approval",
        {SUMMARY: "{args.order} -> {args.payee}"},
        {SUMMARY: "{args.payee} -> {args.order}"},
    ),
    ("output-exposed", "ranges", {LOOK + "inputs/bonus/maximum": 6}),
    ("output-exposed", "ranges", {RECENT + "limit/maximum": None}),
    ("output-exposed", "ranges", {RECENT + "order/required": None}),
    ("output-exposed", "ranges", {RECENT + "order": None}),
    ("", "ranges", {RECENT + "order": {"context": "customer"}}),
    ("", "ranges", {LOOK + "inputs/bonus/maximum": 4, RECENT + "limit": None}),
    ("", "reads", PAGED, {LISTS + "inputs/limit/maximum": 50}),
    (
        "output-exposed",
        "reads",
        PAGED | {LISTS + "inputs/cursor/enum": ["api-3"]},
        {LISTS + "inputs/limit/maximum": 50},
    ),
    ("output-exposed", "reads", OWN_ID, {LOOK + "inputs/order/minLength": 1}),
    ("", "reads", OWN_ID, {LOOK + "inputs/order/minLength": 3}),
    ("", "prepare", {QUOTE + "inputs/bonus": None}),
    ("", "conditions", {UNLESS + "tags/contains": {"const": "b"}}),
    ("", "conditions", {UNLESS + "amount/not": {"minimum": 5}}),
    ("", "conditions", {UNLESS + "meta/properties": {"a": {"maximum": 1}}}),
    (
        "approval-weakened",
        "conditions",
        {UNLESS + "meta/additionalProperties": False},
        {UNLESS + "meta/properties": {"a": {"maximum": 1}}},
    ),
    (
        "approval-weakened",
        "conditions",
        {UNLESS + "amount/not": {"minimum": 5}},
        {UNLESS + "amount/not": {"minimum": 9}},
    ),
    (
        "",
        "undo",
        {PAY + "reversible": {"by": "refund", "with": {"order": "args.order"}}},
        {PAY + "reversible": False},
    ),
    ("", "apis", {PAY + "limit/total": "(args.amount)"}),
    ("limit-changed", "budget", {PAY + "limit/total": "(args.amount)"}),
    ("", "budget", {PAY + "limit/maximum": 500, PAY + "limit/unit": "cents"}),
    ("", "budget", {PAY + "inputs/payee/sensitive": True}),
    ("", "budget", {PAY + "lock": "args.order"}),
    ("", "approval", {PAY + "let/most": "100"}),
    ("", "approval", {PAY + "approval/unless": None}),
    ("approval-weakened", "approval", {PAY + "lock": "args.order"}),
    ("", "rules", {PAY + "rules/late": PEEK | {"says": "Not {args.amount}."}}),
    ("", "rules", {PAY + "rules/late": rule("false", "{order.email}", enforce=False)}),
    ("output-exposed", "rules", {PAY + "rules/late": rule("false", "{order.email}")}),
    (
        "rule-changed",
        "rules",
        {PAY + "rules": {"early": PEEK} | SUBJECTS["rules"].tools["pay"]["rules"]},
    ),
    ("", "budget", {PAY + "rules": {"r": rule("context.ok", enforce=False)}}),
    (
        "history-forgotten",
        "budget",
        {PAY + "rules": {"r": rule("context.ok", enforce=False)}},
        {PAY + "rules/r/enforce": None},
    ),
    ("", "prepare", {QUOTE + "inputs/bonus/maximum": 5, PAY + "after/within": "1m"}),
    ("", "prepare", {QUOTE + "output": ["amount"]}),
    ("", "prepare", UNPREPARED, {QUOTE + "inputs/bonus/maximum": None}),
    (
        "after-changed",
        "prepare",
        {QUOTE + "level": "read"},
        {QUOTE + "inputs/bonus/maximum": 11},
    ),
    ("after-changed", "prepare", {QUOTE + "inputs/order": {"fixed": "o2"}}),
    (
        "undo-changed",
        "undo",
        UNDONE,
        {"tools/refund/errors": {"409": {"effect": "unknown"}}},
    ),
    ("", "undo", UNDONE, {PAY + "reversible": True}),
    ("", "reads", {LOOK + "success": "response.total > 0"}),
    ("output-exposed", "reads", {LOOK + "inputs/view/enum": None}),
    ("output-exposed", "reads", ON_REPLY | HIDDEN, {LOOK + "errors": None}),
    ("", "reads", {"package": "store"}),
    ("", "rules", {PAY + "rules": dict(reversed(OWN_RULES.items()))}),
    (
        "rule-changed",
        "rules",
        {PAY + "rules": dict(reversed(OWN_RULES.items()))},
        {PAY + "rules": OWN_RULES},
    ),
    (
        "",
        "rules",
        {WITH + "/view": "'a'", "toolcharter": 2},  # Edition 3 sorts these inputs.
        {WITH: {"view": "'a'", "order": "args.order"}},
    ),
    (
        "",
        "budget",
        LOOKED_UP | {PAY + "rules": {"r": PEEK | {"enforce": False}}},
        {WITH + "/order": "'o1'"},
    ),
    ("lookup-changed", "rules", {WITH + "/order": "'o1'"}),
    (
        "",
        "budget",
        LOOKED_UP | {PAY + "limit": [BUDGET, BUDGET | {"by": "order.customer"}]},
    ),
    (
        "",
        "budget",
        {PAY + "extra_inputs": {"why": REASON, "who": REASON}},
        {PAY + "extra_inputs": {"who": REASON, "why": REASON}},
    ),
    ("", "budget", {PAY + "inputs/payee": {"context": "customer"}}),
    (
        "write-input-loosened",
        "budget",
        {PAY + "inputs/payee/enum": ["bo"]},
        {PAY + "inputs/payee": {"context": "customer"}},
    ),
    (
        "rule-changed",
        "rules",
        MINE,
        {PAY + "rules": {"early": PEEK} | MINE[PAY + "rules"]},
    ),
    ("history-forgotten host-changed", "apis", {"tools/payout/api": "post"}),
]


@pytest.mark.parametrize("case", EDITS, ids=lambda case: json.dumps(case[1:])[:80])
def test_an_edit_is_a_permission_only_where_something_depends_on_it(notes, case):
    expected, *edit = case
    assert (found := notes(*edit))
    assert {n.rule for n in found if n.kind == "permission"} == {*expected.split()}


def contracts_with(folder, overlay, field, **keywords):
    """Returns the contracts once the spec adds keywords to each field of this name."""

    def described(schema):
        if field in schema.get("properties", {}):
            schema["properties"][field] |= keywords
        elif schema.get("name") == field:
            schema["schema"] |= keywords
        return schema

    runner = Runner(folder)
    spec = json.loads(json.dumps(SPEC), object_hook=described)
    (folder / "spec.json").write_text(json.dumps(spec))
    return runner.contracts(overlay)


def permissions(old, new):
    found = compare(old, new)
    assert found
    return " ".join(f.note.rule for f in found if f.note.kind == "permission")


UUID = {"format": "uuid"}


@pytest.mark.parametrize(
    ("expected", "subject", "field", "old", "new"),
    [
        ("idempotency-weakened", "repeats", "payee", {"default": "bo"}, {}),
        (
            "idempotency-weakened",
            "repeats",
            "payee",
            {"default": "bo"},
            {"default": "eve"},
        ),
        ("", "repeats", "payee", {}, {"default": "bo"}),
        ("", "repeats", "payee", {"default": "bo"}, {"enum": ["eve"]}),
        ("", "reads", "view", {"default": "short"}, {}),
    ],
)
def test_a_default_in_the_spec_decides_what_a_repeat_is(
    tmp_path, expected, subject, field, old, new
):
    overlay = overlay_of(SUBJECTS[subject])
    both = (contracts_with(tmp_path, overlay, field, **each) for each in (old, new))
    assert permissions(*both) == expected


def test_a_default_in_the_spec_decides_which_page_a_lookup_reads(tmp_path):
    paging = {"argument": "cursor", "kind": "page"}
    overlay = overlay_of(SUBJECTS["lists"])
    for key, value in {"all_pages": True, "items": "data", "paging": paging}.items():
        overlay = with_edit(overlay, f"{PAY}lookups/paid/{key}", value)
    both = (
        contracts_with(tmp_path, overlay, "cursor", type="integer", default=first)
        for first in (0, 1)
    )
    assert "lookup-changed" in permissions(*both)


def test_a_second_uuid_respells_earlier_writes(tmp_path):
    old = contracts_with(tmp_path, overlay_of(SUBJECTS["repeats"]), "payee", **UUID)
    new = json.loads(json.dumps(old))
    new["tools"][0]["input_schema"]["properties"]["order"] |= UUID
    assert permissions(old, new) == "history-forgotten"


@pytest.mark.parametrize(
    ("expected", "text"), [("approval-weakened", "Routine."), ("", "Over {limit}.")]
)
def test_a_phrase_must_still_tell_an_approver_the_limit(tmp_path, expected, text):
    overlay = with_edit(overlay_of(SUBJECTS["budget"]), PAY + "limit/then", "ask")
    runner = Runner(tmp_path)
    (tmp_path / "words.json").write_text(json.dumps({"approval.why.limit": text}))
    both = map(runner.contracts, (overlay, overlay | {"phrases": "words.json"}))
    assert permissions(*both) == expected


def test_the_order_of_kept_fields_in_the_spec_changes_nothing(tmp_path):
    runner, spec, found = Runner(tmp_path), json.loads(json.dumps(SPEC)), []
    for names in (("title", "note", "email"), ("email", "note", "title")):
        content = spec["paths"]["/orders/{order}"]["put"]["requestBody"]["content"]
        content["application/json"]["schema"]["properties"] = dict.fromkeys(
            names, REASON
        )
        (tmp_path / "spec.json").write_text(json.dumps(spec))
        found.append(runner.contracts(overlay_of(SUBJECTS["update"])))
    assert compare(*found) == []


def test_an_edited_value_is_shown_in_the_expression_that_uses_it(notes):
    [found] = notes("rules", {PAY + "let/most": "500"})
    assert found.rule == "rule-strengthened"
    assert found.message() == (
        "rules.large.require is stricter: it was args.amount <= most (where most = "
        "1000), now args.amount <= most (where most = 500)."
    )


@pytest.mark.parametrize("subject", SUBJECTS)
def test_a_move_to_edition_3_is_safe(notes, subject):
    found = notes(subject, {"toolcharter": 2}, {"toolcharter": 3})
    assert {each.kind for each in found} == {"safe"}
