"""Warnings about what a write lets through unasked, or asks about for ever."""

import re
from collections.abc import Iterator
from dataclasses import replace

from toolcharter.lint import words
from toolcharter.lint.comparisons import (
    Comparison,
    Demand,
    arguments_among,
    comparisons,
)
from toolcharter.lint.fields import Field, fields, keys_of
from toolcharter.lint.finding import Finding
from toolcharter.overlay.section import Keys
from toolcharter_runtime.contract import (
    Schema,
    ToolContract,
    approval_policy,
    enforced_rules,
    limits_of,
    may_ask,
)
from toolcharter_runtime.contract.members import all_members
from toolcharter_runtime.contract.paths import resolve
from toolcharter_runtime.contract.schema_paths import Names, forms
from toolcharter_runtime.expressions import expressions_in, names_in

_UNLESS = ("approval", "unless")


def approval_findings(tool: ToolContract) -> Iterator[Finding]:
    if may_ask(tool):
        yield from _ever_changing(tool)
    approval = tool.get("approval", "always")
    if approval == "never" and not limits_of(tool) and not enforced_rules(tool):
        yield Finding(
            "only-observed",
            ("approval",),
            "Nothing stops this write: nobody is asked, and no rule is enforced.",
            "Give it a 'limit' until one is.",
            since=3,
        )
    unless = approval_policy(tool).get("unless")
    if approval != "never" and unless is None:
        return
    arguments = {field.path: field for field in fields(tool["input_schema"])}
    conditions = list(_conditions(tool, unless)) if isinstance(unless, dict) else []
    for keys, condition in conditions:
        yield from _unanchored(keys, condition)

    skips = {found: keys for keys, each in conditions for found in _demands(each)}
    if isinstance(unless, str):
        skips |= dict.fromkeys(sorted(comparisons([unless])), _UNLESS)
    asked = skips.keys() | comparisons(rule["require"] for rule in enforced_rules(tool))
    totals = [each["total"] for each in limits_of(tool) if "total" in each]
    # A limit refuses a negative amount.
    asked |= {Comparison(path, "at least") for path in arguments_among(totals)}
    for (path, demand), keys in skips.items():
        field = arguments.get(path)
        if demand == "at most" and _may_be_negative(field, path, asked):
            yield Finding(
                "no-lower-bound",
                keys,
                f"A negative '{field or '.'.join(path)}' of any size skips approval.",
                "Give it a 'minimum' here or in 'inputs'.",
                since=2,
            )
        elif demand == "none of" and _is_open(field, path, asked):
            yield Finding(
                "deny-list",
                keys,
                f"Approval is skipped for every '{field or '.'.join(path)}' that is "
                "not listed, such as another spelling of one that is.",
                "List the values that need no approval instead.",
                since=2,
            )
    summed = comparisons(totals)
    for field in arguments.values():
        yield from _unbounded(tool, field, asked | summed)


def _ever_changing(tool: ToolContract) -> Iterator[Finding]:
    """A yes is bound to the summary and the computed inputs."""
    summary = approval_policy(tool).get("summary", "")
    places: list[tuple[Keys, str]] = [
        (("approval", "summary"), source) for source in expressions_in(summary)
    ]
    places += [
        (("inputs", each.get("name", "body")), source)
        for each in tool["request"]["inputs"]
        for member in all_members([each])
        if (source := member.get("value"))
    ]
    for keys, source in places:
        if "now" in names_in(source):
            yield Finding(
                "changing-approval",
                keys,
                f"'{source}' reads `now`, so it changes while a person answers, and "
                "the call is asked about again and again.",
                "Leave the time to the API, or take it from a lookup or the context.",
                since=3,
            )


def _conditions(
    tool: ToolContract, unless: dict[str, Schema]
) -> Iterator[tuple[Keys, Field]]:
    for name, condition in unless.items():
        start = resolve(name, tool["input_schema"])
        for field in fields(condition, start):
            yield (*_UNLESS, name), field


def _demands(condition: Field) -> Iterator[Comparison]:
    """What a condition of `unless` asks, in the terms of an expression."""
    is_bounded = not condition.is_unbounded()
    demands: dict[Demand, bool] = {
        "at most": is_bounded and condition.has({"maximum", "exclusiveMaximum"}),
        "at least": condition.has_lower_bound(),
        "one of": condition.has({"enum", "const"}),
        "other": is_bounded,
        "none of": any(
            replace(condition, forms=_inside(form["not"])).has(
                {"enum", "const", "pattern"}
            )
            for form in condition.forms
            if "not" in form
        ),
    }
    return (Comparison(condition.path, demand) for demand in demands if demands[demand])


def _inside(denied: Schema) -> list[Schema]:
    """The forms of what `not` holds, with those of `contains`."""
    found = forms([denied, denied.get("contains")], denied)
    return [form for form, _ in found]


def _is_asked(path: Names, asked: set[Comparison], *demands: Demand) -> bool:
    return any(Comparison(path, demand) in asked for demand in demands)


def _may_be_negative(field: Field | None, path: Names, asked: set[Comparison]) -> bool:
    if field and (field.has_lower_bound() or not field.may_be("integer", "number")):
        return False
    return not _is_asked(path, asked, "at least", "one of")


def _is_open(field: Field | None, path: Names, asked: set[Comparison]) -> bool:
    """Of a few known values, denying some is the same as allowing the rest."""
    if field and (
        field.has({"enum", "const"}) or not field.may_be("string", "integer", "number")
    ):
        return False
    return not _is_asked(path, asked, "one of")


def _unanchored(keys: Keys, condition: Field) -> Iterator[Finding]:
    patterns = [each["pattern"] for each in condition.forms if "pattern" in each]
    if not all(re.search(r"^\(*\^|\$\)*$", each) for each in patterns):
        yield Finding(
            "unanchored-pattern",
            keys,
            f"Approval is skipped when the pattern is anywhere in '{condition}'.",
            "Anchor it with ^ and $.",
        )


def _unbounded(
    tool: ToolContract, field: Field, asked: set[Comparison]
) -> Iterator[Finding]:
    is_amount = words.is_amount(field.name)
    # A number in the path says which record, not how much.
    in_path = any(
        each["location"] == "path" and each.get("argument") == field.path[0]
        for each in tool["request"]["inputs"]
    )
    if (
        (is_amount or (field.is_number() and not in_path))
        and field.is_unbounded()
        and not _is_asked(field.path, asked, "at most", "one of", "other")
    ):
        yield Finding(
            "unbounded-amount",
            keys_of(field, tool),
            f"'{field}' can be any size in a write that needs no approval.",
            "Give it a 'maximum' in 'inputs' or under 'approval.unless'.",
            since=1 if is_amount else 2,
        )
