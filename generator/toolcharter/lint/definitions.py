"""Warnings about the definition that a model reads: its words and its arguments."""

from collections.abc import Iterator

from toolcharter.lint import words
from toolcharter.lint.fields import fields, keys_of
from toolcharter.lint.finding import Finding
from toolcharter.wording.description import definition_bytes, estimated_tokens
from toolcharter_runtime.contract import ToolContract

LARGE_DEFINITION = 4000  # bytes


def definition_findings(tool: ToolContract, twin: str | None) -> Iterator[Finding]:
    yield from _wording(tool, twin)
    if (size := definition_bytes(tool)) > LARGE_DEFINITION:
        yield Finding(
            "large-definition",
            ("inputs",),
            f"Its definition is {size:,} bytes, about {estimated_tokens(tool):,} "
            "tokens on every turn.",
            "List only the arguments that the job needs under 'inputs'.",
        )
    yield from _arguments(tool)


def twins_among(tools: list[ToolContract]) -> dict[str, str]:
    """For each tool, the first earlier one that a model could take it for."""
    terms = {tool["name"]: words.terms(tool["does"]) for tool in tools}
    uses = {
        (tool["name"], entry.get("use")) for tool in tools for entry in tool["not_for"]
    }
    twins = {}
    for name, own in terms.items():
        for other, theirs in terms.items():
            if other == name:
                break
            if own == theirs or (
                words.are_alike(own, theirs)
                and uses.isdisjoint([(name, other), (other, name)])
            ):
                twins[name] = other
                break
    return twins


def _wording(tool: ToolContract, twin: str | None) -> Iterator[Finding]:
    if words.is_vague(tool["does"], tool["name"]):
        yield Finding(
            "vague-description",
            ("does",),
            "'does' tells a model little that the name does not.",
            "Say what the tool returns or changes, and for what.",
        )
    for index, entry in enumerate(tool["not_for"]):
        if words.is_evasive(entry["text"]):
            yield Finding(
                "vague-description",
                ("not_for", index),
                "'not_for' rules nothing out.",
                "Name the job that a model is most likely to misuse this tool for.",
            )
    if twin:
        yield Finding(
            "look-alike",
            ("does",),
            f"'does' reads like that of '{twin}'.",
            "Say what sets them apart, and point from one to the other in 'not_for'.",
        )


def _arguments(tool: ToolContract) -> Iterator[Finding]:
    for field in fields(tool["input_schema"]):
        keys = keys_of(field, tool)
        if field.is_free_text() and words.is_date(field.name, field.description):
            yield Finding(
                "should-be-date",
                keys,
                f"'{field}' looks like a date, but any text passes.",
                "Give it 'format: date', 'format: date-time' or a pattern in 'inputs'.",
            )
        elif field.is_free_text() and words.is_choice(
            field.name, field.description, field.siblings
        ):
            yield Finding(
                "should-be-enum",
                keys,
                f"'{field}' looks like a choice, but any text passes.",
                "List its values with 'enum' in 'inputs'.",
            )
