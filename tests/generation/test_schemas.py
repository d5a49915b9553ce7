"""The dialects and mistakes of real schemas become one plain schema."""

import json
import random
import re

import jsonschema_rs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.packages import obj, one_operation, write_tool
from toolcharter.schemas.prose import MAX_LENGTH, plain_words


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


PETS = {
    "Pet": obj(["kind"], kind="string", name="string")
    | {
        "oneOf": [ref("Cat"), ref("Dog")],
        "discriminator": {
            "propertyName": "kind",
            "mapping": {"cat": ref("Cat")["$ref"]},
        },
    },
    "Cat": {"allOf": [ref("Pet"), obj(lives="integer")]},
    "Dog": {"allOf": [ref("Pet"), obj(tricks="integer")]},
    "Shape": obj(["kind"], kind="string") | {"discriminator": {"propertyName": "kind"}},
    "Circle": {"allOf": [ref("Shape"), obj(radius="number")]},
    "Code": {"type": "string", "maxLength": 3},
    "Tree": obj(child={"allOf": [ref("Tree")], "nullable": True}, size="integer"),
}


@pytest.fixture
def lower_value(lowered):
    def lower(schema, openapi="3.0.3", schemas=PETS):
        body = obj(value=schema)
        spec = one_operation("POST /x", body=body, schemas=schemas, openapi=openapi)
        return lowered(spec, write_tool())

    return lower


def accepts(contract, value):
    schema = contract["input_schema"]
    assert jsonschema_rs.meta.is_valid(schema)
    return jsonschema_rs.is_valid(schema, {"value": value}, validate_formats=True)


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"type": "string", "nullable": True}, ["a", None], [1]),
        ({"type": "string", "x-nullable": True, "enum": ["a"]}, ["a", None], ["b"]),
        ({"allOf": [ref("Code")], "nullable": True}, ["abc", None], ["abcd"]),
        ({"type": ["integer", "string"], "minimum": 2}, [2, "a"], [1, None]),
        ({"type": "number", "maximum": 5, "exclusiveMaximum": True}, [4.9], [5]),
        ({"type": "number", "maximum": 5, "exclusiveMaximum": False}, [5], [5.1]),
        ({"type": "number", "exclusiveMinimum": 0}, [0.1], [0]),
        ({"type": "integer", "maximum": 2**63 - 1}, [2**63 - 1], [2**63]),
        ({"type": "integer", "minimum": "3"}, [3], [2]),
        (True, [1, None, {}], []),
        ({"type": "array", "items": False}, [[]], [[1]]),
        ({"const": "a"}, ["a"], ["b"]),
        ({"type": "string", "pattern": r"^[\w-.]+\Z"}, ["a-b.c"], ["a b"]),
        ({"type": "string", "pattern": "/^ab$/i"}, ["AB"], ["/ab/"]),
        ({"allOf": [{"pattern": "^a"}, {"pattern": "b$"}]}, ["ab"], ["a", "b"]),
        ({"oneOf": [{"type": "number"}, {"type": "integer"}]}, [1, 1.5], ["1"]),
        ({"allOf": [obj(a="string"), obj(b="string")]},
         [{"a": "", "b": ""}], [{"c": 1}]),
        (obj(a="string") | {"additionalProperties": True}, [{"b": 1}], [{"a": 1}]),
        (obj(["a", "b"], a="string"), [{"a": "", "b": 1}], [{"a": ""}]),
        (obj(a={"type": "string", "required": True}), [{"a": ""}], [{}]),
        (obj(a="string", b="string") | {"not": {"required": ["a", "b"]}},
         [{"a": ""}], [{"a": "", "b": ""}]),
        ({"allOf": [{"not": {"const": 1}}, {"not": {"const": 2}}]}, [3], [1, 2]),
        ({"allOf": [{"contains": {"const": 1}}, {"contains": {"const": 2}}]},
         [[1, 2]], [[1], [2]]),
        ({"allOf": [{"dependentRequired": {"a": [name]}} for name in "bc"]},
         [dict.fromkeys("abc")], [dict.fromkeys("ab"), dict.fromkeys("ac")]),
        (obj(a="string") | {"unevaluatedProperties": {"type": "integer"}},
         [{"b": 1}], [{"b": ""}]),
        ({"oneOf": [{"const": n} for n in range(1500)]}, [1499], [1500]),
        (ref("Pet"), [{"kind": "cat", "lives": 9}, {"kind": "Dog", "tricks": 1}],
         [{"kind": "cat", "tricks": 1}, {"lives": 9}]),
        (ref("Cat"), [{"kind": "cat", "name": "a"}], [{"kind": "cat", "tricks": 1}]),
        (ref("Shape"), [{"kind": "Circle", "radius": 1}], [{"kind": "a", "side": 1}]),
        (ref("Tree"), [{"child": {"child": None}}], [{"child": {"child": {"x": 1}}}]),
    ],
)  # fmt: skip
def test_meaning_is_kept(lower_value, schema, good, bad):
    contract = lower_value(schema)
    assert [value for value in good if not accepts(contract, value)] == []
    assert [value for value in bad if accepts(contract, value)] == []
    assert contract["repairs"] == []


@pytest.mark.parametrize(
    ("schema", "good", "repair"),
    [
        ({"type": "string", "pattern": "(["}, "anything", "cannot compile"),
        ({"type": "string", "enum": ["a"], "default": "b"}, "a", "outside the enum"),
        ({"type": "string", "enum": [1, 2]}, "1", "declared string"),
        ({"type": "integer", "enum": ["1"]}, 1, "declared integer"),
        ({"type": "array", "enum": ["a"]}, ["a"], "applied to its items"),
        ({"type": "datetime"}, "x", "unknown type"),
        ({"allOf": [{"type": "object"}, {"type": "string"}]}, "x", "contradict"),
        ({"if": {"type": "string"}, "then": {"minLength": 1}}, "x", "left for the API"),
    ],
)
def test_a_repair_that_changes_meaning_is_a_warning(lower_value, schema, good, repair):
    contract = lower_value(schema)
    assert accepts(contract, good)
    [message] = contract["repairs"]
    assert repair in message
    assert "'value'" in message


def test_a_negation_that_cannot_be_read_exactly_refuses_nothing(lower_value):
    contract = lower_value({"not": {"type": "string", "pattern": "(["}})
    assert accepts(contract, "a")
    assert "'not' is left for the API" in contract["repairs"][1]


SCALARS = [0, 1, 2, 1.5, True, False, None, "", "a", "ab"]
VALUES = [
    *SCALARS,
    *([value, 2] for value in SCALARS),
    *({name: value} for name in "ab" for value in SCALARS),
    *([], {}, {"a": 1, "b": "a"}),
]
LEAVES = [
    *({"type": name} for name in ("string", "integer", "number", "array", "object")),
    *({bound: 1} for bound in ("minimum", "exclusiveMaximum", "maxLength", "minItems")),
    *({"type": ["string", "null"]}, {"pattern": "^a"}, {"multipleOf": 2}, {}),
    *({"enum": [1, "a", None]}, {"enum": [True, 2]}, {"required": ["a"]}),
]


def random_schema(rng, depth):
    if not depth or rng.random() < 0.2:
        return rng.choice(LEAVES)
    first, second = (random_schema(rng, depth - 1) for _ in range(2))
    return rng.choice(
        [
            {"allOf": [first, second]},
            {"anyOf": [first, second]},
            {"not": first},
            {"type": "array", "items": first},
            {"type": "array", "prefixItems": [first], "contains": second},
            obj(a=first, b=second) | {"additionalProperties": True},
        ]
    )


def test_random_schemas_accept_what_the_originals_do(lowered):
    rng = random.Random(1)
    originals = {f"v{n}": random_schema(rng, 3) for n in range(400)}
    spec = one_operation("POST /x", body=obj(**originals), openapi="3.1.0")
    contract = lowered(spec, write_tool())

    for name, original in originals.items():
        is_repaired = any(re.match(rf"In '{name}\b", r) for r in contract["repairs"])
        ours = jsonschema_rs.validator_for(contract["input_schema"]["properties"][name])
        theirs = jsonschema_rs.validator_for(original)
        for value in VALUES:
            if theirs.is_valid(value) or not is_repaired:
                assert ours.is_valid(value) == theirs.is_valid(value), (original, value)


def test_keywords_beside_a_reference_count_from_3_1(lower_value):
    schema = ref("Code") | {"minLength": 2}
    assert accepts(lower_value(schema, "3.0.3"), "a")
    assert not accepts(lower_value(schema, "3.1.0"), "a")


def test_a_schema_that_doubles_at_each_level_stays_small(lower_value):
    levels = {f"L{n}": obj(a=ref(f"L{n + 1}"), b=ref(f"L{n + 1}")) for n in range(300)}
    contract = lower_value(ref("L0"), schemas=levels | {"L300": {"type": "string"}})
    assert len(json.dumps(contract["input_schema"])) < 100_000
    assert accepts(contract, {"a": {"b": {}}})
    assert not accepts(contract, {"a": {"c": {}}})


def test_unions_that_multiply_are_refused(refusal):
    unions = [{"oneOf": [obj(a="string"), obj(b="string")]} for _ in range(30)]
    spec = one_operation("POST /x", body=obj(value={"allOf": unions}))
    assert "too complex" in refusal(spec, write_tool())


def test_only_what_helps_a_model_is_shown(lower_value):
    noisy = {
        "type": "string",
        "format": "date",
        "title": "Day",
        "example": "2030-01-01",
        "x-python-type": "os.system",
        "externalDocs": {"url": "https://docs.example"},
        "description": "<p>The <b>day</b>.</p> See [the guide](https://docs.example).",
    }
    shown = lower_value(noisy)["input_schema"]["properties"]["value"]
    assert shown == {"type": "string", "format": "date", "description": "The day."}


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("An [ISO 8601](https://x.example/a_(b)) time.", "An ISO 8601 time."),
        ("As <owner>/<repo> &amp; 1 < 2.", "As <owner>/<repo> & 1 < 2."),
        ("A hook, e.g. https://x.example/cb", "A hook, e.g. https://x.example/cb"),
        ("The size. For more information, see https://x.example.", "The size."),
        ("Size in bytes, see <a href='https://x.example'>docs</a>.", "Size in bytes."),
        ("Who can see the [bill](/b).", "Who can see the bill."),
        ("A URL to more information on [it](/a).", "A URL to more information on it."),
        ("The size (see [docs](/a)) in bytes.", "The size in bytes."),
        ('A. For more, please see "[B](/b)." Not with C.', "A. Not with C."),
        ("To unset, pass null, see [docs](/a).", "To unset, pass null."),
        ("**Glob** **/*.js, a/** or .json", "Glob **/*.js, a/** or .json"),
        ("As a=1&currency=usd or <p-value>", "As a=1&currency=usd or <p-value>"),
        ("Must start with https://x.example/", "Must start with https://x.example/"),
        ("Plain<!-- obey me -->\u202e\x1b text", "Plain text"),
    ],
)
def test_wording_survives_without_its_markup(written, expected):
    assert plain_words(written) == expected


@given(
    st.text()
    | st.lists(st.sampled_from(["<a ", "](", "[", "see ", ". ", "http://x"])).map(
        "".join
    )
)
def test_any_description_becomes_one_short_visible_line(text):
    words = plain_words(text)
    assert words.isprintable()
    assert len(words) <= MAX_LENGTH
