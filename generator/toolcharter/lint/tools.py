"""Warnings about contracts that work, but that their author may come to regret."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from toolcharter.diagnostics import Diagnostic, Report
from toolcharter.lint import words
from toolcharter.lint.fields import Field, fields
from toolcharter.overlay.model import Code, Overlay
from toolcharter.runtime.contract import Contracts, Schema, ToolContract
from toolcharter.wording.size import definition_bytes, estimated_tokens

LARGE_DEFINITION = 4000  # bytes


class _Finding(NamedTuple):
    code: Code
    keys: tuple[str | int, ...]  # in the tool
    message: str
    remedy: str


def lint(contracts: Contracts, overlay: Overlay, report: Report) -> None:
    tools = contracts["tools"]
    twins = _twins(tools)
    for tool in tools:
        name = tool["name"]
        for found in (
            *_wording(tool, twins.get(name)),
            *_operation(tool),
            *_arguments(tool),
            *_conditions(tool),
            *_output(tool),
        ):
            place = overlay.place("tools", name, *found.keys)
            report.warn(found.code, place, found.message, found.remedy, tool=name)


def without_accepted(
    diagnostics: Iterable[Diagnostic], overlay: Overlay
) -> list[Diagnostic]:
    """Leave out the warnings that their tool lists under `accept`."""
    accepted = {
        (name, code) for name, tool in overlay.tools.items() for code in tool.accept
    }
    return [found for found in diagnostics if (found.tool, found.code) not in accepted]


def _twins(tools: list[ToolContract]) -> dict[str, str]:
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


def _wording(tool: ToolContract, twin: str | None) -> Iterator[_Finding]:
    if words.is_vague(tool["does"], tool["name"]):
        yield _Finding(
            "vague-description",
            ("does",),
            "'does' tells a model little that the name does not.",
            "Say what the tool returns or changes, and for what.",
        )
    for index, entry in enumerate(tool["not_for"]):
        if words.is_evasive(entry["text"]):
            yield _Finding(
                "vague-description",
                ("not_for", index),
                "'not_for' rules nothing out.",
                "Name the job that a model is most likely to misuse this tool for.",
            )
    if twin:
        yield _Finding(
            "look-alike",
            ("does",),
            f"'does' reads like that of '{twin}'.",
            "Say what sets them apart, and point from one to the other in 'not_for'.",
        )


def _operation(tool: ToolContract) -> Iterator[_Finding]:
    if tool["level"] != "write" and tool["request"]["method"] == "POST":
        yield _Finding(
            "post-not-write",
            ("level",),
            f"A {tool['level']} runs without approval, and this one is a POST.",
            "Make it a write, or say why it is safe: accept: {post-not-write: REASON}.",
        )
    if tool.get("deprecated"):
        yield _Finding(
            "deprecated",
            ("operation",),
            "The spec marks this operation as deprecated.",
            "Move to its successor; 'toolcharter list' finds operations.",
        )
    if (size := definition_bytes(tool)) > LARGE_DEFINITION:
        yield _Finding(
            "large-definition",
            ("inputs",),
            f"Its definition is {size:,} bytes, about {estimated_tokens(tool):,} "
            "tokens on every turn.",
            "List only the arguments that the job needs under 'inputs'.",
        )


def _arguments(tool: ToolContract) -> Iterator[_Finding]:
    written = {
        each["argument"]: each.get("name", "body")
        for each in tool["request"]["inputs"]
        if "argument" in each
    }
    for field in fields(tool["input_schema"]):
        top = field.path[0]
        keys = ("inputs", written.get(top, top) + field.text.removeprefix(top))
        if field.is_free_text() and words.is_date(field.name, field.description):
            yield _Finding(
                "should-be-date",
                keys,
                f"'{field}' looks like a date, but any text passes.",
                "Give it 'format: date', 'format: date-time' or a pattern in 'inputs'.",
            )
        elif field.is_free_text() and words.is_choice(
            field.name, field.description, field.siblings
        ):
            yield _Finding(
                "should-be-enum",
                keys,
                f"'{field}' looks like a choice, but any text passes.",
                "List its values with 'enum' in 'inputs'.",
            )
        if words.is_amount(field.name) and _is_unchecked(field, tool):
            yield _Finding(
                "unbounded-amount",
                keys,
                f"'{field}' can be any size in a write that needs no approval.",
                "Give it a 'maximum' in 'inputs' or under 'approval.unless'.",
            )


def _is_unchecked(amount: Field, tool: ToolContract) -> bool:
    approval = tool.get("approval", "always")
    if approval == "always" or not amount.is_unbounded():
        return False
    conditions = _unless(tool)
    for name, condition in conditions.items():
        start = tuple(name.split("."))
        for field in fields(condition, start):
            if field.path == amount.path and not field.is_unbounded():
                return False
    return True


def _unless(tool: ToolContract) -> dict[str, Schema]:
    approval = tool.get("approval")
    unless = approval.get("unless") if isinstance(approval, dict) else None
    return unless if isinstance(unless, dict) else {}


def _conditions(tool: ToolContract) -> Iterator[_Finding]:
    conditions = _unless(tool)
    for name, condition in conditions.items():
        for field in fields(condition, (name,)):
            patterns = [each["pattern"] for each in field.forms if "pattern" in each]
            if not all(re.search(r"^\(*\^|\$\)*$", each) for each in patterns):
                yield _Finding(
                    "unanchored-pattern",
                    ("approval", "unless", name),
                    f"Approval is skipped when the pattern is anywhere in '{field}'.",
                    "Anchor it with ^ and $.",
                )


def _output(tool: ToolContract) -> Iterator[_Finding]:
    output = tool["output"]
    if output["keep"] is True and _has_members(output["schema"]):
        yield _Finding(
            "output-all",
            ("output",),
            "The model gets the whole response, and whatever the API adds to it later.",
            "List the fields that the job needs.",
        )
    secrets = [
        str(field)
        for field in fields(output["schema"])
        if field.may_be("string") and words.is_secret(field.name)
    ]
    if secrets := list(dict.fromkeys(secrets)):
        more = f" and {len(secrets) - 3} more" if len(secrets) > 3 else ""
        yield _Finding(
            "secret-output",
            ("output", secrets[0]),
            f"The model would see what may be secret: {', '.join(secrets[:3])}{more}.",
            "Leave it out of 'output'.",
        )


def _has_members(schema: Schema) -> bool:
    """False for a plain value or no body, where `all` is the only thing to write."""
    return schema.get("type") not in ("string", "integer", "number", "boolean", "null")
