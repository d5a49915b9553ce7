"""Samples are valid by an independent validator, and the same for the same seed."""

import random

import jsonschema
import pytest

from toolcharter.schemas.samples import NoSample, counterexamples, sample

TREE = {
    "type": "object",
    "required": ["name", "children"],
    "properties": {
        "name": {"type": "string"},
        "parent": {"$ref": "#/$defs/Tree"},
        "children": {"type": "array", "items": {"$ref": "#/$defs/Tree"}},
    },
}
SCHEMAS = [
    {},
    {"type": "string", "pattern": r"^[A-Z]{2}-\d{4}(-[a-f0-9]+)?$"},
    {"type": "string", "pattern": r"^(?!-)[^\s/]+$", "minLength": 30, "maxLength": 31},
    {"type": "string", "pattern": r"^(ab|cd)\1$"},
    {"type": "string", "pattern": "^cus_", "minLength": 12},
    {"type": "string", "format": "date"},
    {"type": "string", "maxLength": 1},
    {"type": "integer", "exclusiveMinimum": 99, "multipleOf": 25},
    {"type": "integer", "maximum": -3},
    {"type": "integer", "minimum": 2**63 - 1},
    {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 0.1},
    {"type": ["null", "boolean"]},
    {"type": "array", "items": {"enum": [1, 2]}, "minItems": 2, "uniqueItems": True},
    {"type": "array", "prefixItems": [{"const": "a"}], "contains": {"const": "a"}},
    {"type": "object", "patternProperties": {"^x-": {"const": 1}}, "minProperties": 1},
    {"allOf": [{"type": "number", "minimum": 40}, {"type": "integer", "maximum": 41}]},
    {"oneOf": [{"type": "string"}, {"type": "string", "maxLength": 9}, {"const": 1}]},
    {
        "properties": {"a": {"type": "integer"}, "b": {"type": "integer"}},
        "oneOf": [{"required": ["a"]}, {"required": ["b"]}],
    },
    {"$ref": "#/$defs/Tree", "$defs": {"Tree": TREE}},
]


def is_valid(schema, value):
    validator = jsonschema.Draft202012Validator
    return validator(schema, format_checker=validator.FORMAT_CHECKER).is_valid(value)


@pytest.mark.parametrize("schema", SCHEMAS)
def test_a_sample_is_valid_and_repeatable(schema):
    for seed in range(6):
        first, second = (
            sample(schema, random.Random(seed), optional=seed % 2 == 1)
            for _ in range(2)
        )
        assert is_valid(schema, first)
        assert first == second


def test_optional_members_come_only_when_asked_for():
    schema = {"required": ["a"], "properties": {"a": {}, "b": {}, "never": False}}
    assert list(sample(schema, random.Random(0), optional=False)) == ["a"]
    assert list(sample(schema, random.Random(0), optional=True)) == ["a", "b"]


@pytest.mark.parametrize(
    "impossible",
    [{"type": "integer", "minimum": 2, "maximum": 1}, {"$ref": "#/$defs/Loop"}, False],
)
def test_an_impossible_member_is_named(impossible):
    schema = {
        "type": "object",
        "required": ["size"],
        "properties": {"size": impossible},
        "$defs": {"Loop": {"type": "array", "minItems": 1, "items": impossible}},
    }
    with pytest.raises(NoSample, match="size"):
        sample(schema, random.Random(0), optional=False)


def test_counterexamples_lie_just_outside():
    bounded = {"type": "integer", "minimum": 1, "exclusiveMaximum": 10}
    assert counterexamples(bounded, {}) == [0, 10]
    assert counterexamples({"type": "string", "maxLength": 2}, {}) == ["xxx"]
    assert counterexamples({"type": "number"}, {}) == ["text"]
    assert counterexamples({}, {}) == []
