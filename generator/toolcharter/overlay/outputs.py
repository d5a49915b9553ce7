"""The keys that say what a tool returns: `output`, `paging` and `errors`."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
)
from pydantic_core import PydanticCustomError

from toolcharter.overlay.deferred import Deferred, Read
from toolcharter.overlay.inputs import Base64
from toolcharter.overlay.scalars import (
    Expression,
    Text,
    any_case,
    as_map,
    matching,
    short_for,
    spelled,
    word,
)
from toolcharter.overlay.section import Section, fault, neither, shown

PagingKind = Literal["cursor", "page", "offset", "link"]
Effect = Literal["none", "unknown"]
STATUS = "[345]([0-9][0-9]|[xX][xX])|[dD]efault"
APPROVAL_CODES = ("approval_required", "approval_denied")
error_code = matching(
    r"[A-Za-z][A-Za-z0-9_.-]{0,63}",
    "is not a code.",
    "Write one word, such as order_not_found, and put advice under 'hint'.",
)


class OutputField(Section):
    synonyms = {"description": "means", "meaning": "means"}  # noqa: RUF012

    means: Text | None = Field(None, description="Tell the model what it means.")
    value: Expression | None = Field(
        None, description="Give the expression that computes this field."
    )
    decode: Base64 | None = Field(
        None, description="Say base64 to give the model plain text."
    )

    def contradictions(self) -> Iterator[PydanticCustomError]:
        if self.value and self.decode:
            remedy = "Decode in the expression: string(base64.decode(…))."
            yield fault("is for a field of the reply.", remedy, at="decode")


class Paging(Section):
    argument: Text = Field(description="Name the argument that selects a page.")
    kind: Annotated[PagingKind, any_case(PagingKind)] = Field(
        "cursor",
        description="Say what that argument is: cursor, page or offset; or link, if "
        "only a link in the reply gives its value.",
    )
    source: Text | None = Field(
        None,
        description="Give the path of the next cursor, or of the next page's URL, in "
        "the response.",
    )
    more: Text | None = Field(
        None,
        description="Give the path of a boolean that is false on the last page, or of "
        "the number of pages.",
    )
    first: Annotated[int, Field(ge=0, le=1)] | None = Field(
        None, description="Say whether the first page or offset is 0 or 1."
    )

    def contradictions(self) -> Iterator[PydanticCustomError]:
        if self.first is not None and self.kind not in ("page", "offset"):
            remedy = "Remove it, or say 'kind: page' or 'kind: offset'."
            yield fault("is for pages that are counted.", remedy, at="first")
        if self.source and self.kind == "link":
            problem = "is for a cursor, which may also be a URL."
            yield fault(problem, "Remove it, or say 'kind: cursor'.", at="source")
        elif self.source and self.kind != "cursor":
            problem = f"is for cursors: the next {self.kind} is counted."
            yield fault(problem, "Remove it, or say 'kind: cursor'.", at="source")


class DeclaredError(Section):
    synonyms = {"message": "hint"}  # noqa: RUF012

    code: Annotated[str, AfterValidator(error_code)] | None = Field(
        None, description="Give the code that the model gets, such as order_not_found."
    )
    hint: Text | None = Field(None, description="Tell the model what to do next.")
    use: Text | None = Field(None, description="Name a tool that helps here.")
    effect: Annotated[Effect, any_case(Effect)] | None = Field(
        None,
        description="Say unknown if a write may have happened despite this status, or "
        "none if it certainly did not.",
    )

    def contradictions(self) -> Iterator[PydanticCustomError]:
        if not (self.code or self.effect):
            yield neither("code", self.advice("code"))
        if self.code in APPROVAL_CODES:
            problem = "is a code that only the package's own approval gate may give."
            yield fault(problem, "Choose another code.", at="code")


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


def _field(value: object) -> object:
    if not isinstance(value, str | dict | None):
        raise fault(f"must be text, not {shown(value)}.", "Put it in quotes.")
    if isinstance(value, str):
        if not value.strip():
            raise fault("is empty.")
        # This skips validation, which would refuse a meaning that starts with TODO.
        return OutputField().model_copy(update={"means": _TEXT.read(value)})
    return value or {}


def _output(value: object) -> object:
    if isinstance(value, str):
        remedy = "Write 'all', or a list of paths such as [id, status]."
        return word(value, "all", otherwise=remedy)
    return _FIELDS.read(as_map(value))


_TEXT = Deferred(Text)
_FIELDS = Deferred(
    Annotated[
        dict[str, Annotated[OutputField, BeforeValidator(_field)]], Field(min_length=1)
    ]
)
_Written = dict[str, str | OutputField | None]
_All = spelled("all")

Output = Annotated[
    dict[str, OutputField] | Literal["all"],
    Read(_output, written=_All | _Written | list[str | _Written]),
]
Errors = Annotated[
    dict[
        Annotated[str, AfterValidator(_status)],
        Annotated[DeclaredError, short_for("code", DeclaredError)],
    ],
    Field(json_schema_extra={"propertyNames": {"pattern": f"^({STATUS})$"}}),
    BeforeValidator(_no_status_twice),
]
