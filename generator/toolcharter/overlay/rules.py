"""The keys that judge a call by more than its shape: lookups, rules and limits."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field
from pydantic_core import PydanticCustomError

from toolcharter.overlay.outputs import APPROVAL_CODES, Paging, error_code
from toolcharter.overlay.scalars import (
    Duration,
    Expression,
    Flag,
    Number,
    Positive,
    Text,
    any_case,
    one_or_more,
)
from toolcharter.overlay.section import Section, fault, neither

# On the trail and in results, these say that something other than a refusal happened.
_NOT_REFUSALS = (
    "ok",
    "replayed",
    "outcome_unknown",
    "unfinished",
    "writes_paused",
    "writes_resumed",
    *APPROVAL_CODES,
)


class OwnRead(Section):
    """A read that the package makes for itself."""

    synonyms = {"args": "with", "arguments": "with", "inputs": "with"}  # noqa: RUF012

    api: Text | None = Field(
        None, description="Name the operation's API, if it is not the tool's."
    )
    operation: Text = Field(
        description="Give a read's operationId, or its method and path."
    )
    arguments: dict[str, Expression] = Field(
        {},
        alias="with",
        description="Map its arguments to expressions, as in {id: args.order_id}.",
    )
    all_pages: Flag = Field(
        False, description="Say true to get the items of every page as one list."
    )
    items: Text | None = Field(
        None, description="Give the path of the list in each page."
    )
    paging: Paging | None = Field(
        None, description="Say how to get the next page, as a tool does."
    )

    def contradictions(self) -> Iterator[PydanticCustomError]:
        for key in ("items", "paging"):
            if getattr(self, key) and not self.all_pages:
                remedy = "Remove it, or add 'all_pages: true'."
                yield fault("is for a read of every page.", remedy, at=key)


class Lookup(OwnRead):
    each: Expression | None = Field(
        None, description="Give a list: the lookup runs for every `item` of it."
    )
    optional: Flag = Field(False, description="Say true to make a 404 null.")
    first_page: Flag | None = Field(
        None, description="Say true if one page is enough, as for the newest record."
    )

    def contradictions(self) -> Iterator[PydanticCustomError]:
        yield from super().contradictions()
        if self.first_page and self.all_pages:
            remedy = "Remove one of the two."
            yield fault("contradicts 'all_pages'.", remedy, at="first_page")


class Rule(Section):
    synonyms = {  # noqa: RUF012
        "if": "require",
        "when": "require",
        "check": "require",
        "message": "says",
        "hint": "says",
    }

    require: Expression = Field(
        description="Give the expression that must be true, such as args.amount <= 100."
    )
    says: Text = Field(description="Tell the model why its call is refused.")
    use: Text | None = Field(None, description="Name a tool that helps here.")
    enforce: Flag = Field(
        True,
        description="Give false to record what the rule would refuse, and no more.",
    )


def _rule_code(code: str) -> str:
    if code.lower() in _NOT_REFUSALS:
        problem = "is an outcome that only the package itself may give."
        raise fault(problem, "Name what is wrong with the call, such as over_paid.")
    return error_code(code)


Rules = dict[Annotated[str, AfterValidator(_rule_code)], Rule]


class After(Section):
    tool: Text = Field(description="Name the prepare or read tool that comes first.")
    same: Annotated[list[Text], one_or_more(str)] = Field(
        [], description="List the arguments that must be equal in both calls."
    )
    within: Duration = Field(900, description="Say how long ago it may be, as in 15m.")


def _whose(by: str) -> str:
    return by.lower() if by.lower() in ("principal", "everyone") else by


_Then = Literal["refuse", "ask"]


class Limit(Section):
    synonyms = {"max": "calls", "window": "per", "sum": "total"}  # noqa: RUF012

    calls: Positive | None = Field(None, description="Say how many calls are allowed.")
    total: Expression | None = Field(
        None, description="Give the expression to add up, such as args.amount."
    )
    maximum: Number | None = Field(
        None, description="Give the most that 'total' may add up to."
    )
    per: Duration = Field(description="Give the period, such as 1h.")
    by: Annotated[Expression, AfterValidator(_whose)] = Field(
        "principal",
        description="Say whose calls count together: principal, everyone, or those "
        "with an equal value of an expression.",
    )
    name: Text | None = Field(
        None,
        description="Give a name: limits of one name count together, across tools.",
    )
    then: Annotated[_Then, any_case(_Then)] = Field(
        "refuse",
        description="Say what happens past the limit: refuse, or ask a person.",
    )
    unit: Text | None = Field(
        None, description="Give the words to show after its numbers, such as cents."
    )

    @classmethod
    def synonym(cls, key: str, written: dict[str, Any]) -> str | None:
        if key == "max" and "total" in written:
            return "maximum"
        return super().synonym(key, written)

    def contradictions(self) -> Iterator[PydanticCustomError]:
        if not self.total and not self.calls:
            remedy = f"{self.advice('calls')} Or give 'total' and 'maximum'."
            yield neither("calls", remedy)
        elif self.total and self.calls:
            problem = "contradicts 'total': a limit counts one thing."
            yield fault(problem, "Make 'limit' a list of the two.", at="calls")
        elif self.total and self.maximum is None:
            yield fault("is missing.", self.advice("maximum"), at="maximum")
        elif self.calls and self.maximum is not None:
            yield fault("is for 'total'.", "Remove it.", at="maximum")
        elif self.maximum is not None and self.maximum <= 0:
            yield fault("must be above zero.", self.advice("maximum"), at="maximum")


Limits = Annotated[list[Limit], Field(min_length=1), one_or_more(Limit)]
