"""The keys that only a write has: `reversible`, `approval` and `idempotency`."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field
from pydantic_core import PydanticCustomError

from toolcharter.overlay.constraints import Condition
from toolcharter.overlay.deferred import Deferred, Read
from toolcharter.overlay.rules import OwnRead
from toolcharter.overlay.scalars import (
    Duration,
    Expression,
    Flag,
    FlagOrDuration,
    FlagText,
    Text,
    flag,
    header_name,
    one_or_more,
    spelled,
    word,
)
from toolcharter.overlay.section import Section, fault, neither


class ReversibleBy(Section):
    synonyms = OwnRead.synonyms

    by: Text = Field(description="Name the tool that undoes this write.")
    arguments: dict[str, Expression] | None = Field(
        None,
        alias="with",
        description="Map that tool's arguments to expressions, as in "
        "{id: response.id}.",
    )


def _as_schema(value: object) -> dict[str, Any]:
    return Condition.model_validate(value).keywords()


def _unless(value: object) -> object:
    return (_EXPRESSION if isinstance(value, str | bool) else _CONDITIONS).read(value)


_Conditions = Annotated[
    dict[
        str,
        Annotated[dict[str, Any], Read(_as_schema, written=Condition)],
    ],
    Field(min_length=1),
]
_CONDITIONS = Deferred(_Conditions)
_EXPRESSION = Deferred(Expression)


class ApprovalPolicy(Section):
    unless: (
        Annotated[
            dict[str, dict[str, Any]] | str,
            Read(_unless, written=_Conditions | str | bool),
        ]
        | None
    ) = Field(
        None,
        description="Say when a call needs no approval: an expression, or a map of "
        "arguments to conditions that all hold, as in {amount: {maximum: 5000}}.",
    )
    summary: Text | None = Field(
        None, description="Tell the approver what is asked, with {expression} in it."
    )

    def contradictions(self) -> Iterator[PydanticCustomError]:
        if not (self.unless or self.summary):
            yield neither("unless", self.advice("unless"))


class Confirmation(OwnRead):
    happened: Expression = Field(
        description="Give the expression that is true if `response` shows the write."
    )
    failed: Expression | None = Field(
        None,
        description="Give the expression that is true if `response` shows that work "
        "which the API accepted has failed.",
    )
    absent_after: Duration | None = Field(
        None, description="Say after how long a false proves that it did not happen."
    )


class Idempotency(Section):
    header: Annotated[str, AfterValidator(header_name)] | None = Field(
        None, description="Name the header for the key. Default: Idempotency-Key."
    )
    field: Text | None = Field(
        None,
        description="Name the body or query field for the key, as in metadata.intent.",
    )
    max_length: Annotated[int, Field(ge=16)] | None = Field(
        None, description="Give the longest key that the API accepts, 16 or more."
    )
    quoted: Flag = Field(
        False, description="Say true if the API wants the header's value in quotes."
    )
    honoured: FlagOrDuration = Field(
        False,
        description="Only if the API deduplicates on the key: say how long it keeps "
        "keys, such as 6h, or true.",
    )
    repeatable: Flag | None = Field(
        None, description="Say true if the write only sets state: each call is sent."
    )
    identity: Annotated[list[Text], Field(min_length=1), one_or_more(str)] | None = (
        Field(None, description="List the arguments that make two calls one operation.")
    )
    window: Duration | None = Field(
        None,
        description="Say how long a repeat is replayed. Default: 20h, or 24h in "
        "edition 1.",
    )
    check: Text | None = Field(
        None, description="Name a read tool that shows whether the write happened."
    )
    confirm: Annotated[Confirmation, Deferred(Confirmation)] | None = Field(
        None,
        description="Give a read that settles an unknown outcome, as {operation, with, "
        "happened}.",
    )
    absent_after: Duration | None = Field(
        None, description="The same as 'confirm.absent_after'."
    )

    def contradictions(self) -> Iterator[PydanticCustomError]:
        if self.header and self.field:
            problem = "contradicts 'header': the key goes in one place."
            yield fault(problem, "Remove one of the two.", at="field")
        if self.repeatable and self.identity:
            problem = "contradicts 'repeatable', under which every call is sent."
            yield fault(problem, "Remove one of the two.", at="identity")
        if self.absent_after and self.confirm and self.confirm.absent_after:
            problem = "is also under 'confirm'."
            yield fault(problem, "Remove one of the two.", at="absent_after")


def _reversible(value: object) -> bool | ReversibleBy:
    if isinstance(value, dict):
        return ReversibleBy.model_validate(value)
    return flag(value)


def _approval(value: object) -> str | ApprovalPolicy:
    if isinstance(value, dict):
        return ApprovalPolicy.model_validate(value)
    remedy = "Say always, never, or {unless: {argument: condition}}."
    return word(value, "always", "never", otherwise=remedy)


_AlwaysOrNever = spelled("always", "never")

# Each union picks its arm by hand, so that an error is about the arm that was meant.
Reversible = Annotated[
    bool | ReversibleBy,
    Read(_reversible, written=bool | FlagText | ReversibleBy),
]
Approval = Annotated[
    Literal["always", "never"] | ApprovalPolicy,
    Read(_approval, written=_AlwaysOrNever | ApprovalPolicy),
]
