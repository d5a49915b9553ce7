"""The overlay as typed values. Both of its forms lower to this one model.

A key's description is shown by editors, and is the remedy when its value is wrong.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, TypeAdapter
from pydantic_core import PydanticCustomError

from toolcharter.diagnostics import Place
from toolcharter.overlay.constraints import Condition, Constraints
from toolcharter.overlay.scalars import (
    Duration,
    Flag,
    FlagText,
    Json,
    Text,
    Timeout,
    any_case,
    flag,
    header_name,
    matching,
    one_or_more,
    short_for,
    spelled,
    word,
)
from toolcharter.overlay.section import Section, fault, shown, together
from toolcharter.overlay.settings import Settings
from toolcharter.runtime.contract import Level

PagingKind = Literal["cursor", "page", "offset"]
Code = Literal[
    "vague-description",
    "look-alike",
    "post-not-write",
    "should-be-enum",
    "should-be-date",
    "unbounded-amount",
    "unanchored-pattern",
    "secret-output",
    "output-all",
    "deprecated",
    "large-definition",
    "spec-repaired",
    "untyped-output",
]
Accepted = Annotated[
    dict[Annotated[Code, any_case(Code)], Text],
    Field(json_schema_extra={"propertyNames": {"enum": list(get_args(Code))}}),
]
Positive = Annotated[int, Field(ge=1, le=2**31 - 1)]
STATUS = "[345]([0-9][0-9]|[xX][xX])|[dD]efault"

_argument_name = matching(
    r"[A-Za-z0-9_.-]{1,64}",
    "is a name that model providers refuse.",
    "Use up to 64 letters, digits, underscores, dots and hyphens.",
)
_error_code = matching(
    r"[A-Za-z][A-Za-z0-9_.-]{0,63}",
    "is not a code.",
    "Write one word, such as order_not_found, and put advice under 'hint'.",
)


class NotFor(Section):
    text: Text = Field(description="Name a job that this tool should not be used for.")
    use: Text | None = Field(None, description="Name the tool that does that job.")


class DeclaredError(Section):
    synonyms = {"message": "hint"}  # noqa: RUF012

    code: Annotated[str, AfterValidator(_error_code)] = Field(
        description="Give the code that the model gets, such as order_not_found."
    )
    hint: Text | None = Field(None, description="Tell the model what to do next.")
    use: Text | None = Field(None, description="Name a tool that helps here.")

    def contradictions(self) -> Iterator[PydanticCustomError]:
        if self.code in ("approval_required", "approval_denied"):
            problem = "is a code that only the package's own approval gate may give."
            yield fault(problem, "Choose another code.", at="code")


class InputRule(Constraints):
    synonyms = Constraints.synonyms | {"value": "fixed", "secret": "sensitive"}

    name: Annotated[str, AfterValidator(_argument_name)] | None = Field(
        None, description="Give the name that the model sees."
    )
    fixed: Json = Field(None, description="Give a value that is sent but never shown.")
    context: Text | None = Field(
        None, description="Name the host's context value that fills this input."
    )
    required: Flag | None = Field(
        None, description="Say true to make the model give this argument."
    )
    sensitive: Flag = Field(False, description="Say true to mask it in the trail.")
    description: str | None = Field(
        None, description="Describe it for the model, in place of the spec's words."
    )

    @property
    def is_fixed(self) -> bool:
        return "fixed" in self.model_fields_set  # null is a value too

    @property
    def constraints(self) -> dict[str, Any]:
        """The JSON Schema keywords written beside the keys above."""
        known = Constraints.fields_by_key()
        return {key: value for key, value in self.keywords().items() if key in known}

    def contradictions(self) -> Iterator[PydanticCustomError]:
        yield from super().contradictions()
        if self.is_fixed and self.context:
            problem = "contradicts 'fixed': a value has one source."
            yield fault(problem, "Remove one of the two.", at="context")
        if self.is_fixed or self.context:
            source = "fixed" if self.is_fixed else "context"
            problem = f"contradicts '{source}', which hides the input from the model."
            if self.name:
                yield fault(problem, "Remove one of the two.", at="name")
            if self.required is False:
                problem = f"cannot be false: a '{source}' value is always sent."
                yield fault(problem, "Remove it.", at="required")


class ReversibleBy(Section):
    by: Text = Field(description="Name the tool that undoes this write.")


def _as_schema(value: object) -> dict[str, Any]:
    return Condition.model_validate(value).keywords()


class ApprovalUnless(Section):
    unless: dict[
        str,
        Annotated[
            dict[str, Any], PlainValidator(_as_schema, json_schema_input_type=Condition)
        ],
    ] = Field(
        min_length=1,
        description="Map arguments to conditions, as in {amount: {maximum: 5000}}. "
        "A call needs no approval when all of them hold.",
    )


class Limit(Section):
    synonyms = {"max": "calls", "window": "per"}  # noqa: RUF012

    calls: Positive = Field(description="Say how many calls each principal may make.")
    per: Duration = Field(description="Give the period, such as 1h.")


class Idempotency(Section):
    header: Annotated[str, AfterValidator(header_name)] | None = Field(
        None, description="Name the header for the key. Default: Idempotency-Key."
    )
    field: Text | None = Field(
        None, description="Name the body or query field for the key."
    )
    max_length: Annotated[int, Field(ge=16)] | None = Field(
        None, description="Give the longest key that the API accepts, 16 or more."
    )
    honoured: Flag = Field(
        False, description="Say true only if the API deduplicates on the key."
    )
    repeatable: Flag = Field(
        False, description="Say true if the write only sets state: each call is sent."
    )
    identity: Annotated[list[Text], Field(min_length=1), one_or_more(str)] | None = (
        Field(None, description="List the arguments that make two calls one operation.")
    )
    window: Duration = Field(
        86400, description="Say how long a repeat is replayed, such as 24h."
    )
    check: Text | None = Field(
        None, description="Name a read tool that shows whether the write happened."
    )

    def contradictions(self) -> Iterator[PydanticCustomError]:
        if self.header and self.field:
            problem = "contradicts 'header': the key goes in one place."
            yield fault(problem, "Remove one of the two.", at="field")
        if self.repeatable and self.identity:
            problem = "contradicts 'repeatable', under which every call is sent."
            yield fault(problem, "Remove one of the two.", at="identity")


class Paging(Section):
    argument: Text = Field(description="Name the argument that selects a page.")
    kind: Annotated[PagingKind, any_case(PagingKind)] = Field(
        "cursor", description="Say what that argument is: cursor, page or offset."
    )
    source: Text | None = Field(
        None, description="Give the path of the next cursor in the response."
    )
    more: Text | None = Field(
        None, description="Give the path of a boolean that is false on the last page."
    )

    def contradictions(self) -> Iterator[PydanticCustomError]:
        if self.source and self.kind != "cursor":
            problem = f"is for cursors: the next {self.kind} is counted."
            yield fault(problem, "Remove it, or say 'kind: cursor'.", at="source")


def _as_map(value: object) -> object:
    """Read a list of names, or of `name: value` entries, as the map it stands for."""
    if not isinstance(value, list):
        return value
    entries: dict[str, object] = {}
    faults = []
    for index, item in enumerate(value):
        if not isinstance(item, str | dict):
            remedy = "Put it in quotes, or remove it."
            faults.append(fault(f"cannot be {shown(item)}.", remedy, at=index))
            continue
        for name, entry in ({item: None} if isinstance(item, str) else item).items():
            if entries.setdefault(name, entry) != entry:
                faults.append(fault(f"repeats '{name}'.", "Keep one.", at=index))
    together(*faults)
    return entries


def _output(value: object) -> object:
    if isinstance(value, str):
        remedy = "Write 'all', or a list of paths such as [id, status]."
        return word(value, "all", otherwise=remedy)
    return _MEANINGS.validate_python(_as_map(value), strict=True)


def _reversible(value: object) -> bool | ReversibleBy:
    if isinstance(value, dict):
        return ReversibleBy.model_validate(value)
    return flag(value)


def _approval(value: object) -> str | ApprovalUnless:
    if isinstance(value, dict):
        return ApprovalUnless.model_validate(value)
    remedy = "Say always, never, or {unless: {argument: condition}}."
    return word(value, "always", "never", otherwise=remedy)


def status_key(written: str) -> str:
    if not re.fullmatch(STATUS, written):
        return written
    return written.upper() if written[0].isdigit() else written.lower()


def _status(written: str) -> str:
    if not re.fullmatch(STATUS, written):
        remedy = "Use a status from 300 to 599, 4XX, 5XX or default."
        raise fault("is not the status of a failure.", remedy)
    return status_key(written)


def _no_status_twice(value: object) -> object:
    seen: dict[str, str] = {}
    for written in value if isinstance(value, dict) else ():
        if (first := seen.setdefault(status_key(written), written)) != written:
            raise fault(f"repeats '{first}'.", "Keep one.", at=written)
    return value


def _rule(value: object) -> object:
    if not isinstance(value, dict | None):
        remedy = "Leave it empty to allow the argument, or write {fixed: VALUE}."
        raise fault(f"must be empty or a map, not {shown(value)}.", remedy)
    return value or {}


_Rule = Annotated[
    InputRule, BeforeValidator(_rule, json_schema_input_type=InputRule | None)
]
_Rules = dict[str, _Rule]
_NotFor = Annotated[NotFor, short_for("text", NotFor)]
_Meanings = dict[str, Text | None]
_MEANINGS = TypeAdapter[_Meanings](Annotated[_Meanings, Field(min_length=1)])
_All = spelled("all")
_AlwaysOrNever = spelled("always", "never")

# Each union picks its arm by hand, so that an error is about the arm that was meant.
Output = Annotated[
    dict[str, str | None] | Literal["all"],
    PlainValidator(
        _output, json_schema_input_type=_All | _Meanings | list[str | _Meanings]
    ),
]
Reversible = Annotated[
    bool | ReversibleBy,
    PlainValidator(_reversible, json_schema_input_type=bool | FlagText | ReversibleBy),
]
Approval = Annotated[
    Literal["always", "never"] | ApprovalUnless,
    PlainValidator(_approval, json_schema_input_type=_AlwaysOrNever | ApprovalUnless),
]
Inputs = Annotated[
    _Rules, BeforeValidator(_as_map, json_schema_input_type=_Rules | list[str | _Rules])
]
Errors = Annotated[
    dict[
        Annotated[str, AfterValidator(_status)],
        Annotated[DeclaredError, short_for("code", DeclaredError)],
    ],
    Field(json_schema_extra={"propertyNames": {"pattern": f"^({STATUS})$"}}),
    BeforeValidator(_no_status_twice),
]


class Tool(Section):
    """One tool's contract."""

    synonyms = {  # noqa: RUF012
        "description": "does",
        "summary": "does",
        "parameters": "inputs",
        "arguments": "inputs",
        "returns": "output",
        "rate_limit": "limit",
        "pagination": "paging",
    }

    operation: Text = Field(
        description="Give an operationId, or a method and path such as 'GET /orders'."
    )
    does: Text = Field(description="Tell the model in a sentence what the tool does.")
    not_for: Annotated[list[_NotFor], Field(min_length=1), one_or_more(_NotFor)] = (
        Field(
            description="Say what a model might wrongly use the tool for: a string, or "
            "a list of strings and {text, use}."
        )
    )
    level: Annotated[Level, any_case(Level)] = Field(
        description="Say read, prepare (finalizes nothing) or write."
    )
    output: Output = Field(
        description="Choose what the model gets: a list of paths, a map of path to "
        "meaning, or all."
    )
    inputs: Inputs | None = Field(
        None,
        description="List the arguments to allow, each with any rule; {} allows none. "
        "Without this key, every argument is allowed.",
    )
    errors: Errors = Field(
        {}, description="Map a status to a code, or to {code, hint, use}."
    )
    reversible: Reversible | None = Field(
        None,
        description="Say whether the write can be undone: false, true or "
        "{by: another_tool}.",
    )
    approval: Approval | None = Field(
        None,
        description="Say when a person must approve the write: always, never (with a "
        "limit) or {unless: {argument: condition}}.",
    )
    limit: Limit | None = Field(
        None, description="Cap each principal's calls, as in {calls: 3, per: 1h}."
    )
    idempotency: Idempotency | None = Field(
        None, description="Say how repeats are recognized, as in {identity: [id]}."
    )
    paging: Paging | None = Field(
        None,
        description="Say how to get the next page, as in {argument: page, kind: page}.",
    )
    media_type: Text | None = Field(
        None, description="Choose among the media types of the request body."
    )
    timeout: Timeout = Field(30, description="Bound each attempt, as in 30s.")
    max_items: Positive = Field(100, description="Give the most items in a result.")
    max_bytes: Positive = Field(50_000, description="Give the most bytes in a result.")
    accept: Accepted = Field(
        {}, description="Map the code of a warning to your reason for accepting it."
    )


@dataclass(frozen=True)
class Overlay:
    path: Path
    settings: Settings
    tools: dict[str, Tool]  # with `defaults` merged in, except for their inputs
    tool_names: tuple[str, ...]  # includes tools too faulty to be in `tools`
    # `defaults.inputs`: each applies to the operations that have that argument.
    common_inputs: dict[str, InputRule]
    # Where a key was written, or else its nearest parent: place("tools", name, "does").
    place: Callable[..., Place]
