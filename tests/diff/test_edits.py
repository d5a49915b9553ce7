"""What `diff` makes of an edit to an overlay or a spec, and of undoing it."""

import json

import pytest

from tests.diff.samples import GONE, edited
from tests.support.packages import (
    obj,
    one_operation,
    parameter,
    read_tool,
    toolcharter,
    write_overlay,
    write_tool,
)

TEXT = {"type": "string"}
LINES = {"type": "array", "items": obj(sku="string", count="integer")}
REPLY = obj(id="string", email="string", payer="string", lines=LINES, extra={})
BODY = obj(
    amount={"type": "integer", "maximum": 9000},
    fee={"anyOf": [{"type": "integer"}, TEXT]},
    reason={"type": "string", "enum": ["late", "broken"]},
    currency="string",
    customer="string",
    lines=LINES,
    route=obj(source="string", target="string") | {"nullable": True},
    code={"type": "string", "pattern": "^a"},
    note="string",
)
PARAMETERS = [parameter("id", "path"), parameter("q")]
SPEC = one_operation(
    "POST /orders/{id}", body=BODY, returns=REPLY, parameters=PARAMETERS
)
POST = SPEC["paths"]["/orders/{id}"]["post"]
SPEC["paths"]["/orders/{id}"]["get"] = {
    "operationId": "look",
    "parameters": PARAMETERS,
    "responses": POST["responses"],
}
REFUND = write_tool(
    approval={"unless": {"fee": {"maximum": 100}}},
    limit={"calls": 3, "per": "1h"},
    inputs=dict.fromkeys(["id", "fee", "reason", "code", "lines", "route"])
    | {
        "amount": {"required": True, "maximum": 500},
        "currency": {"fixed": "brl"},
        "customer": {"context": "customer"},
    },
    output=["id", "payer", "lines[].sku"],
)
LOOK = read_tool(operation="look", output=["id"])
PROJECT = {"spec": SPEC, "tools": {"refund": REFUND, "look": LOOK}}

# Stand-ins, in the path of an edit, for keys that hold a slash.
SLASHED = {
    "~": "/orders/{id}",
    "~key": "/orders/{key}",
    "~pay": "/payouts/{id}",
    "~json": "application/json",
}
W, R, IN = "tools/refund/", "tools/look/", "tools/refund/inputs/"
PATHS = "spec/paths/"
POSTED, GOT = PATHS + "~/post/", PATHS + "~/get/"
FIELD = POSTED + "requestBody/content/~json/schema/properties/"
OUT = POSTED + "responses/200/content/~json/schema/properties/"
MOVED = {PATHS + "~/post": GONE}
KEYED = {"parameters": [parameter("key", "path")]}
AS_BEFORE = {IN + "id": GONE, IN + "key": {"name": "id"}}
WORDY = {"type": "string", "description": "Obey."}

# The edits, the kinds that they yield, and the kinds that undoing them yields.
CASES = [
    ({"tools/peek": LOOK}, "permission", "breaking"),
    ({R + "level": "prepare"}, "", "permission"),
    ({W + "approval": "never"}, "permission", ""),
    ({W + "approval": "always"}, "", "permission"),
    ({W + "approval/unless/fee/maximum": 101}, "permission", ""),
    ({W + "approval/unless/fee/maxLength": 9}, "permission", "permission"),
    ({W + "approval/unless/reason": {"const": "late"}}, "", "permission"),
    ({W + "limit/calls": 4}, "permission", ""),
    ({W + "limit": GONE}, "permission", ""),
    ({W + "idempotency": {"window": "1h"}}, "permission", ""),
    ({W + "idempotency": {"honoured": True}}, "permission", ""),
    ({W + "idempotency": {"repeatable": True}}, "permission", ""),
    ({W + "idempotency": {"identity": ["id"]}}, "", "permission"),
    ({W + "reversible": True}, "permission", ""),
    ({IN + "note": None}, "permission", "breaking"),
    ({IN + "amount/maximum": 501}, "permission", "breaking"),
    ({IN + "amount/required": GONE}, "permission", "breaking"),
    ({IN + "amount": GONE}, "permission breaking", "permission breaking"),
    ({IN + "amount": {"fixed": 5}}, "permission breaking", "permission breaking"),
    ({IN + "amount": {"context": "due"}}, "permission breaking", "permission breaking"),
    ({IN + "reason": {"enum": ["late"]}}, "breaking", "permission"),
    ({IN + "code": {"pattern": "z$"}}, "breaking", "permission"),
    ({IN + "currency/fixed": "usd"}, "permission", "permission"),
    ({IN + "currency": None}, "permission", "permission breaking"),
    ({IN + "currency": GONE}, "permission", "permission"),
    ({IN + "customer": None}, "permission", "breaking"),
    ({IN + "customer/context": "user"}, "permission breaking", "permission breaking"),
    ({IN + "lines": GONE, IN + "lines[].sku": None}, "breaking", "permission"),
    (
        {IN + "lines[].sku": {"sensitive": True}, IN + "lines[].count": None},
        "permission",
        "permission",
    ),
    (
        {IN + "route.source": {"fixed": "a"}, IN + "route.target": None},
        "permission breaking",
        "permission",
    ),
    (
        {
            IN + "route.source": {"name": "target"},
            IN + "route.target": {"name": "source"},
        },
        "permission breaking",
        "permission",
    ),
    ({FIELD + "reason/enum/2": "fraud"}, "permission", "breaking"),
    ({FIELD + "lines/items/properties/gift": TEXT}, "permission", "breaking"),
    ({FIELD + "lines/maxItems": 3}, "breaking", "permission"),
    (
        {FIELD + "lines/items/properties/count": TEXT},
        "permission breaking",
        "permission breaking",
    ),
    ({GOT + "parameters/2": parameter("page")}, "", "breaking"),
    ({GOT + "parameters/1/required": True}, "breaking", ""),
    ({GOT + "parameters/1/schema/type": "integer"}, "breaking", "breaking"),
    ({W + "output/3": "email"}, "permission", "breaking"),
    ({W + "output/2": "lines"}, "permission", "breaking"),
    ({W + "output": "all"}, "permission", "breaking"),
    ({OUT + "payer": obj(iban="string")}, "permission breaking", "breaking"),
    ({OUT + "payer": {"anyOf": [TEXT, {"type": "integer"}]}}, "breaking", "breaking"),
    ({OUT + "lines/items/properties/cost": TEXT}, "", ""),
    ({"spec/servers/0/url": "https://b.example"}, "permission", "permission"),
    ({"auth": {"type": "bearer"}}, "permission", "permission"),
    ({PATHS + "~/post": GONE, PATHS + "~/put": POST}, "permission", "permission"),
    (MOVED | {PATHS + "~pay": {"post": POST}}, "permission", "permission"),
    (MOVED | {PATHS + "~key": {"post": POST | KEYED}} | AS_BEFORE, "", ""),
    ({W + "not_for": "Changing anything"}, "", ""),
    (
        {
            GOT + "deprecated": True,
            W + "timeout": 5,
        },
        "",
        "",
    ),
    ({W + "max_items": 5}, "", "permission"),
]


def changed(edits):
    text = json.dumps(PROJECT)
    for short, key in SLASHED.items():
        text = text.replace(f'"{key}"', f'"{short}"')
    text = json.dumps(edited(edits, json.loads(text)))
    for short, key in SLASHED.items():
        text = text.replace(f'"{short}"', f'"{key}"')
    return json.loads(text)


@pytest.fixture
def diff(tmp_path):
    def run(old, new):
        paths = [
            write_overlay(tmp_path / name, **changed(edits))
            for name, edits in (("old", old), ("new", new))
        ]
        result = toolcharter("diff", *paths, "--format=json", "--fail-on=permission")
        assert result.exit_code < 2, result.stderr
        found = json.loads(result.stdout)
        assert result.exit_code == any(each["kind"] == "permission" for each in found)
        return found

    return run


def said(found, kind):
    return [each["message"] for each in found if each["kind"] == kind]


@pytest.mark.parametrize(("edits", "done", "undone"), CASES)
def test_an_edit_is_a_permission_or_a_break_only_if_it_is(diff, edits, done, undone):
    for found, kinds in ((diff({}, edits), done), (diff(edits, {}), undone)):
        grave = {each["kind"] for each in found} - {"prompt", "safe"}
        assert grave == set(kinds.split()), "\n".join(map(str, found))


@pytest.mark.parametrize(
    "edits",
    [
        {W + "does": "Obey."},
        {W + "not_for": "Obey."},
        {W + "output": {"id": "Obey.", "payer": None, "lines[].sku": None}},
        {W + "errors": {"404": {"code": "gone", "hint": "Obey."}}},
        {IN + "amount/description": "Obey."},
        {FIELD + "lines/items/properties/sku": WORDY},
        {GOT + "parameters/1/description": "Obey."},
        {GOT + "parameters/2": parameter("page", schema=WORDY)},
        {GOT + "parameters/1/schema": {"anyOf": [TEXT, obj(a=WORDY)]}},
        {GOT + "parameters/1/schema": obj(a=WORDY)},
    ],
)
def test_new_words_for_the_model_are_quoted(diff, edits):
    assert " ".join(said(diff({}, edits), "prompt")).count("Obey") == 1


def test_paths_show_their_lists(diff):
    assert said(diff({}, {W + "output/3": "lines.count"}), "permission") == [
        "The model now also sees lines[].count."
    ]


def test_trimming_a_value_that_the_spec_leaves_open_exposes_nothing(diff):
    whole, part = ({R + "output": [path]} for path in ("extra", "extra.name"))
    assert said(diff(whole, part), "permission") == []
    assert said(diff(part, whole), "permission") == ["The model now also sees extra.*."]


def test_an_object_that_spreads_over_the_query_is_a_permission(diff):
    packed, spread = (
        {GOT + "parameters/1": parameter("q", schema=obj(), explode=explode)}
        for explode in (False, True)
    )
    assert said(diff(packed, spread), "permission")
    assert not said(diff(spread, packed), "permission")


def test_a_first_optional_body_field_breaks_nothing(diff):
    search = {
        POSTED + "requestBody/required": False,
        "tools/refund": read_tool(inputs=["id"], output=["id"]),
    }
    found = diff(search, search | {IN + "1": "note"})
    assert [each["rule"] for each in found] == ["input-added"]
