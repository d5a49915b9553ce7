"""The JSON Schema that an overlay may write, in `inputs` and in `approval.unless`.

JSON Schema ignores what it does not know, so `maximun: 50` would let everything
through. Only keywords that are enforced are accepted here.
"""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

import jsonschema_rs
from pydantic import AfterValidator, ConfigDict, Field, PlainValidator
from pydantic.alias_generators import to_camel
from pydantic_core import PydanticCustomError

from toolcharter.overlay.deferred import Read
from toolcharter.overlay.scalars import Flag, Json, Number, any_case, spelled, word
from toolcharter.overlay.section import Section, fault

_TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
Format = Literal[
    "date",
    "date-time",
    "time",
    "duration",
    "email",
    "hostname",
    "ipv4",
    "ipv6",
    "uri",
    "uri-reference",
    "uuid",
    "idn-email",
    "idn-hostname",
    "iri",
    "iri-reference",
    "uri-template",
    "json-pointer",
    "relative-json-pointer",
    "regex",
]
_RANGES = (
    ("minimum", "maximum"),
    ("exclusiveMinimum", "maximum"),
    ("minimum", "exclusiveMaximum"),
    ("exclusiveMinimum", "exclusiveMaximum"),
    ("minLength", "maxLength"),
    ("minItems", "maxItems"),
)


def _types(value: object) -> str | list[str]:
    if not isinstance(value, list) or not value:
        return word(value, *_TYPES)
    # YAML reads the bare word null as a value.
    names = (word("null" if item is None else item, *_TYPES) for item in value)
    return list(dict.fromkeys(names))


def _compiles(pattern: str) -> str:
    try:
        jsonschema_rs.Draft202012Validator({"pattern": pattern})
    except ValueError:
        remedy = "Write it as ECMAScript does, in single quotes."
        raise fault("is not a regular expression.", remedy) from None
    return pattern


def _positive(number: float) -> float:
    if number <= 0:
        raise fault("must be above zero.")
    return number


_TypeName = spelled(*_TYPES)
Types = Annotated[
    Any,
    Read(_types, written=_TypeName | list[_TypeName | None]),  # type: ignore[valid-type]
]
Count = Annotated[int, Field(ge=0)]


class Constraints(Section):
    """JSON Schema keywords that narrow a value."""

    model_config = ConfigDict(alias_generator=to_camel)
    synonyms = {"min": "minimum", "max": "maximum", "values": "enum"}  # noqa: RUF012

    type: Types = Field(None, description="Name the JSON type, or list several.")
    enum: list[Json] | None = Field(
        None, min_length=1, description="List the allowed values."
    )
    const: Json = Field(None, description="Give the only allowed value.")
    format: Annotated[Format, any_case(Format)] | None = Field(
        None, description="Name a string format, such as date or email."
    )
    pattern: Annotated[str, Field(min_length=1), AfterValidator(_compiles)] | None = (
        Field(None, description="Give a regular expression, anchored with ^ and $.")
    )
    minimum: Number | None = Field(None, description="Give the lowest number allowed.")
    maximum: Number | None = Field(None, description="Give the highest number allowed.")
    exclusive_minimum: Number | None = Field(
        None, description="Give the number that values must be above."
    )
    exclusive_maximum: Number | None = Field(
        None, description="Give the number that values must be below."
    )
    multiple_of: Annotated[Number, AfterValidator(_positive)] | None = Field(
        None, description="Give the step between allowed numbers."
    )
    min_length: Count | None = Field(None, description="Give the fewest characters.")
    max_length: Count | None = Field(None, description="Give the most characters.")
    min_items: Count | None = Field(None, description="Give the fewest items.")
    max_items: Count | None = Field(None, description="Give the most items.")
    unique_items: Flag | None = Field(None, description="Say true to refuse repeats.")
    max_properties: Count | None = Field(None, description="Give the most members.")
    items: "Constraints | None" = Field(
        None, description="Give the constraints on each item of a list."
    )

    def keywords(self) -> dict[str, Any]:
        """Returns the keys that were written, as JSON Schema."""
        return {
            field.alias or name: _plain(getattr(self, name))
            for name, field in type(self).model_fields.items()
            if name in self.model_fields_set
        }

    def contradictions(self) -> Iterator[PydanticCustomError]:
        written = self.keywords()
        for low, high in _RANGES:
            if low in written and high in written:
                gap = written[high] - written[low]
                if gap < 0 or (gap == 0 and "exclusive" in low + high):
                    problem = f"leaves no value between it and '{low}'."
                    yield fault(problem, "Correct one of the two.", at=high)


def _plain(value: Any) -> Any:
    if isinstance(value, Constraints):
        return value.keywords()
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return value


def _condition_or_flag(value: object) -> "Condition | bool":
    return value if isinstance(value, bool) else Condition.model_validate(value)


Conditions = Annotated[list["Condition"], Field(min_length=1)]


class Condition(Constraints):
    """What an argument must satisfy for a call to need no approval."""

    items: "Condition | None" = Field(
        None, description="Give the condition on every item of a list."
    )
    contains: "Condition | None" = Field(
        None, description="Give a condition that at least one item meets."
    )
    properties: "dict[str, Condition] | None" = Field(
        None, min_length=1, description="Map members of an object to conditions."
    )
    required: list[str] | None = Field(
        None, min_length=1, description="List the members that must be present."
    )
    additional_properties: "Others | None" = Field(
        None, description="Say false to refuse other members, or give their condition."
    )
    property_names: "Condition | None" = Field(
        None, description="Give the condition on the name of every member."
    )
    min_properties: Count | None = Field(None, description="Give the fewest members.")
    all_of: Conditions | None = Field(
        None, description="List conditions that all hold."
    )
    any_of: Conditions | None = Field(
        None, description="List conditions of which at least one holds."
    )
    one_of: Conditions | None = Field(
        None, description="List conditions of which exactly one holds."
    )
    not_: "Condition | None" = Field(
        None, alias="not", description="Give a condition that must not hold."
    )

    def contradictions(self) -> Iterator[PydanticCustomError]:
        yield from super().contradictions()
        idle = {"uniqueItems": False, "additionalProperties": True}
        idle |= dict.fromkeys(("minLength", "minItems", "minProperties"), False)
        if all(item in idle.items() for item in self.keywords().items()):
            yield fault(
                "sets no condition, so any value would skip approval.",
                "Give a condition, such as {maximum: 5000} or {enum: [draft]}.",
            )


# This cannot use `Read`, which cannot describe a recursive type.
Others = Annotated[
    Any, PlainValidator(_condition_or_flag, json_schema_input_type=bool | Condition)
]
