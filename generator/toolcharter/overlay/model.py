"""The overlay as typed values. Both of its forms lower to this one model.

A key's description is shown by editors, and is the remedy when its value is wrong.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal, get_args

from pydantic import Field

from toolcharter.diagnostics import Place
from toolcharter.overlay.deferred import Deferred
from toolcharter.overlay.editions import EDITIONS, Edition
from toolcharter.overlay.examples import Example
from toolcharter.overlay.inputs import ExtraInputs, Headers, InputRule, Inputs
from toolcharter.overlay.outputs import Errors, Output, Paging
from toolcharter.overlay.rules import After, Limit, Limits, Lookup, OwnRead, Rules
from toolcharter.overlay.scalars import (
    Expression,
    Flag,
    Positive,
    Text,
    Timeout,
    any_case,
    one_or_more,
    short_for,
)
from toolcharter.overlay.section import Keys, Section
from toolcharter.overlay.settings import Settings
from toolcharter.overlay.writes import Approval, Idempotency, Reversible
from toolcharter_runtime.contract import Level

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
    "undecided-repeat",
    "unmatched-undo",
    "partial-undo",
    "unfit-key",
    "unchecked-success",
    "no-lower-bound",
    "deny-list",
    "unconfined",
    "unconfined-record",
    "unshared-limit",
    "shared-header",
    "only-observed",
    "changing-approval",
    "ordered-text",
    "untested-rule",
    "unused-lookup",
    "unused-api",
    "unused-input",
    "untranslated",
    "one-page",
    "unknown-paging",
    "partial-put",
]
Accepted = Annotated[
    dict[Annotated[Code, any_case(Code)], Text],
    Field(json_schema_extra={"propertyNames": {"enum": list(get_args(Code))}}),
]


class NotFor(Section):
    text: Text = Field(description="Name a job that this tool should not be used for.")
    use: Text | None = Field(None, description="Name the tool that does that job.")


_NotFor = Annotated[NotFor, short_for("text", NotFor)]
_Lookups = dict[str, Lookup]
_After = Annotated[After, short_for("tool", After)]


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
        "tests": "examples",
    }

    api: Text | None = Field(
        None, description="Name the operation's API, if `apis` has several."
    )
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
    extra_inputs: Annotated[ExtraInputs, Deferred(ExtraInputs)] = Field(
        {}, description="Describe arguments that only expressions read."
    )
    spec_descriptions: Flag = Field(
        True, description="Say false to leave out the spec's words for the arguments."
    )
    repair: Flag | None = Field(
        None, description="Say true to mend arguments that a client has garbled."
    )
    headers: Headers = Field({}, description="Map constant headers to their values.")
    errors: Errors = Field(
        {}, description="Map a status to a code, or to {code, hint, use, effect}."
    )
    success: Expression | None = Field(
        None, description="Give an expression without which a 2xx is a refusal."
    )
    lookups: Annotated[_Lookups, Deferred(_Lookups)] = Field(
        {}, description="Name reads that expressions use, each as {operation, with}."
    )
    let: dict[str, Expression] = Field(
        {}, description="Name values for expressions, as in {left: order.total - 5}."
    )
    rules: Annotated[Rules, Deferred(Rules)] = Field(
        {}, description="Map error codes to {require, says}. They are judged in order."
    )
    after: Annotated[After, Deferred(_After)] | None = Field(
        None, description="Name the call that must come first, as {tool, same, within}."
    )
    lock: Expression | None = Field(
        None, description="Give an expression: equal values are written one at a time."
    )
    keep: Text | None = Field(
        None,
        description="Name the lookup that gives the body fields which a call leaves "
        "out, for an update that replaces a record.",
    )
    reversible: Reversible | None = Field(
        None,
        description="Say whether the write can be undone: false, true or "
        "{by: another_tool}.",
    )
    approval: Approval | None = Field(
        None,
        description="Say when a person must approve the write: always, never (with a "
        "limit or a rule) or {unless: {argument: condition}}.",
    )
    limit: Limits | None = Field(
        None,
        description="Cap calls, as in {calls: 3, per: 1h}, or a sum, as in {total: "
        "args.amount, maximum: 500, per: 1d}; or list several.",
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
    examples: Annotated[list[Example], Deferred(list[Example])] = Field(
        [], description="List calls and their outcomes, which `check` runs."
    )
    accept: Accepted = Field(
        {}, description="Map the code of a warning to your reason for accepting it."
    )

    @property
    def own_reads(self) -> dict[Keys, OwnRead]:
        """Returns its lookups and its confirmation, by the keys where they stand."""
        reads: dict[Keys, OwnRead] = {
            ("lookups", n): r for n, r in self.lookups.items()
        }
        if self.idempotency and self.idempotency.confirm:
            reads["idempotency", "confirm"] = self.idempotency.confirm
        return reads


@dataclass(frozen=True)
class Overlay:
    path: Path
    settings: Settings
    tools: dict[str, Tool]  # `defaults` is merged into these, except for its inputs.
    tool_names: tuple[str, ...]  # It includes tools too faulty to be in `tools`.
    # Each of `defaults.inputs` applies to the operations that have that argument.
    common_inputs: dict[str, InputRule]
    # This finds where a key or its nearest parent was written: place("tools", name).
    place: Callable[..., Place]
    # These are the headers of `defaults`, which lookups send too.
    common_headers: dict[str, str] = field(default_factory=dict)
    phrases: dict[str, str] = field(default_factory=dict)
    common_limits: Sequence[Limit] = ()  # `defaults` gives these.

    def api_of(self, tool: Tool, read: OwnRead | None = None) -> str:
        """Returns the name of the API that a tool, or a read that it makes, calls."""
        return (read and read.api) or tool.api or next(iter(self.settings.every_api))

    @property
    def edition(self) -> Edition:
        return EDITIONS[self.settings.toolcharter]
