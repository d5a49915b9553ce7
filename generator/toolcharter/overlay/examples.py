"""The keys that test a contract: a tool's `examples`, and `prompts` at the root."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import AfterValidator, Field
from pydantic_core import PydanticCustomError

from toolcharter.overlay.outputs import error_code
from toolcharter.overlay.scalars import Json, Text
from toolcharter.overlay.section import Section, fault

NO_TOOL = "none"


class Example(Section):
    synonyms = {"args": "arguments", "lookups": "given"}  # noqa: RUF012

    name: Text = Field(description="Say in a few words what the example shows.")
    arguments: dict[str, Json] = Field({}, description="Give the model's arguments.")
    context: dict[str, Json] | None = Field(
        None, description="Give the host's context values."
    )
    principal: Text | None = Field(None, description="Name who makes the call.")
    given: dict[str, Json] | None = Field(
        None,
        description="Give the value of each lookup by name, and any of now, prepared "
        "and response.",
    )
    expect: Annotated[str, AfterValidator(error_code)] = Field(
        description="Say ok, or the code of the error."
    )


class Prompt(Section):
    synonyms = {"args": "arguments", "prompt": "say", "text": "say"}  # noqa: RUF012

    say: Text = Field(description="Give what a user says to the model.")
    tool: Text = Field(description="Name the tool that serves it, or say none.")
    arguments: dict[str, Json] | None = Field(
        None, description="Give the arguments that a right call has."
    )

    def contradictions(self) -> Iterator[PydanticCustomError]:
        if self.tool == NO_TOOL and self.arguments:
            problem = "contradicts 'tool: none', under which nothing is called."
            yield fault(problem, "Remove one of the two.", at="arguments")
