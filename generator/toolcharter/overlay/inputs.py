"""The keys that say what a tool sends: `inputs`, `extra_inputs` and `headers`."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field
from pydantic_core import PydanticCustomError

from toolcharter.overlay.constraints import Constraints
from toolcharter.overlay.deferred import Before, Read
from toolcharter.overlay.scalars import (
    Expression,
    Flag,
    Json,
    Text,
    any_case,
    as_map,
    header_name,
    matching,
)
from toolcharter.overlay.section import fault, shown, together

# These keys give an input a value that the model cannot choose.
SOURCES = ("fixed", "context", "value")
Base64 = Annotated[Literal["base64"], any_case(Literal["base64"])]
_Case = Literal["lower", "upper"]
ArgumentName = Annotated[
    str,
    AfterValidator(
        matching(
            r"[A-Za-z0-9_.-]{1,64}",
            "is a name that model providers refuse.",
            "Use up to 64 letters, digits, underscores, dots and hyphens.",
        )
    ),
]
IDEMPOTENCY_KEY = re.compile(
    r"(x.?)?idempotency.?(key|token)|paypal-request-id", re.IGNORECASE
)
_NO_CONSTANTS = {
    "content-(length|encoding)|transfer-encoding|accept-encoding|connection|keep-alive"
    "|proxy-connection|host|te|trailer|upgrade|expect": (
        "is set by the HTTP client.",
        "Remove it.",
    ),
    "content-type": ("follows from the body.", "Choose it with 'media_type'."),
    "(proxy-)?authorization|cookie": (
        "carries a credential, which must not be written in an overlay.",
        "Describe it under 'auth'.",
    ),
    "x-(http-)?method(-override)?": (
        "would turn the operation into another one.",
        "Name that operation instead.",
    ),
    IDEMPOTENCY_KEY.pattern: (
        "carries the idempotency key, which differs for each write.",
        "Remove it. 'idempotency.header' says where the key goes.",
    ),
}


class _Argument(Constraints):
    required: Flag | None = Field(
        None, description="Say true to make the model give this argument."
    )
    sensitive: Flag = Field(False, description="Say true to mask it in the trail.")
    case: Annotated[_Case, any_case(_Case)] | None = Field(
        None, description="Say lower or upper if the API ignores its case."
    )
    description: str | None = Field(
        None, description="Describe it for the model, in place of the spec's words."
    )

    @property
    def constraints(self) -> dict[str, Any]:
        """Returns the JSON Schema keywords that are written beside the other keys."""
        known = Constraints.fields_by_key()
        return {key: value for key, value in self.keywords().items() if key in known}


class InputRule(_Argument):
    synonyms = Constraints.synonyms | {"secret": "sensitive", "computed": "value"}

    name: ArgumentName | None = Field(
        None, description="Give the name that the model sees."
    )
    fixed: Json = Field(None, description="Give a value that is sent but never shown.")
    context: Text | None = Field(
        None, description="Name the host's context value that fills this input."
    )
    value: Expression | None = Field(
        None, description="Give the expression that computes this input."
    )
    encode: Base64 | None = Field(
        None, description="Say base64 to let the model write plain text."
    )
    filename: Expression | None = Field(
        None, description="Give an expression for the name of this upload."
    )
    slashes: Flag | None = Field(
        None, description="Say true if this path value may span segments."
    )

    @property
    def sources(self) -> list[str]:
        """Returns those of `SOURCES` that are written. A fixed null counts too."""
        return [key for key in SOURCES if key in self.model_fields_set]

    def contradictions(self) -> Iterator[PydanticCustomError]:
        yield from super().contradictions()
        if not self.sources:
            return
        source, *others = self.sources
        for other in others:
            problem = f"contradicts '{source}': a value has one source."
            yield fault(problem, "Remove one of the two.", at=other)
        if self.name:
            problem = f"contradicts '{source}', which hides the input from the model."
            yield fault(problem, "Remove one of the two.", at="name")
        if self.required is False and source != "value":
            problem = f"cannot be false: a '{source}' value is always sent."
            yield fault(problem, "Remove it.", at="required")


class ExtraInput(_Argument):
    """An argument that the model gives, and that only expressions read."""

    items: "ExtraInput | None" = Field(
        None, description="Describe each item of a list."
    )
    properties: "dict[ArgumentName, ExtraInput] | None" = Field(
        None, min_length=1, description="Describe each member of an object."
    )

    def parts(self) -> "Iterator[ExtraInput]":
        """Yields this input, and its items and members at any depth."""
        yield self
        for inner in filter(None, (self.items, *(self.properties or {}).values())):
            yield from inner.parts()


def _entry(remedy: str, section: Any) -> Before:
    def check(value: object) -> object:
        if not isinstance(value, dict | None):
            raise fault(f"must be empty or a map, not {shown(value)}.", remedy)
        return value or {}

    return Before(check, written=section | None)


def _constant_header(name: str) -> str:
    for names, (problem, remedy) in _NO_CONSTANTS.items():
        if re.fullmatch(names, name, re.IGNORECASE):
            raise fault(problem, remedy)
    return header_name(name)


def _header_value(value: object) -> str:
    if isinstance(value, int):
        return str(value).lower()
    if not isinstance(value, str):
        raise fault(f"must be text, not {shown(value)}.", "Put it in quotes.")
    if not re.fullmatch(r"[ -~]*", value):
        remedy = "Use ASCII, on one line and with no control character."
        raise fault("holds a character that cannot be sent.", remedy)
    return value.strip()


def _no_header_twice(headers: dict[str, str]) -> dict[str, str]:
    firsts: dict[str, str] = {}
    together(
        *(
            fault(f"repeats '{first}'.", "Keep one.", at=name)
            for name in headers
            if (first := firsts.setdefault(name.lower(), name)) != name
        )
    )
    return headers


def merged_headers(common: dict[str, str], own: dict[str, str]) -> dict[str, str]:
    """Merges two sets of headers, whose names ignore case. `own` wins."""
    replaced = {name.lower() for name in own}
    return {k: v for k, v in common.items() if k.lower() not in replaced} | own


_ALLOW = "Leave it empty to allow the argument, or write {fixed: VALUE}."
_Rules = dict[str, Annotated[InputRule, _entry(_ALLOW, InputRule)]]
Inputs = Annotated[_Rules, Before(as_map, written=_Rules | list[str | _Rules])]
ExtraInputs = dict[
    ArgumentName,
    Annotated[ExtraInput, _entry("Write {type: string, required: true}.", ExtraInput)],
]
Headers = Annotated[
    dict[
        Annotated[str, AfterValidator(_constant_header)],
        Annotated[str, Read(_header_value, written=str | int | bool)],
    ],
    AfterValidator(_no_header_twice),
]
