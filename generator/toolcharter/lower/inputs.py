"""Chooses which of an operation's inputs a tool exposes, sets or leaves out."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from toolcharter.diagnostics import Place, suggest
from toolcharter.lower.api_inputs import ApiInput, ApiInputs, sendable_shapes, wire_form
from toolcharter.lower.extra_inputs import extra_input
from toolcharter.lower.input_entries import Entries, Entry, group_entries
from toolcharter.lower.narrowing import Narrowed, closed_object, narrow, report_clashes
from toolcharter.lower.outputs import through_lists
from toolcharter.lower.scope import ToolScope
from toolcharter.lower.spec_words import own_descriptions, without_descriptions
from toolcharter.overlay.inputs import SOURCES, InputRule
from toolcharter.schemas.inputs import input_schema
from toolcharter.schemas.shape import Shape
from toolcharter_runtime.contract import Input, Member, Schema
from toolcharter_runtime.contract.paths import MAX_STEPS, first_step, is_too_long
from toolcharter_runtime.text import nearest


@dataclass(frozen=True)
class Inputs:
    wire: list[Input]
    arguments: Shape  # A model passes this object.
    schema: Schema
    requires_any: list[list[str]]
    entries: list[Entry]  # These entries of the overlay apply.
    extra: list[Member]


def lower_tool_inputs(scope: ToolScope, offered: ApiInputs) -> Inputs:
    extra = [extra_input(scope, *each) for each in scope.tool.extra_inputs.items()]
    inputs = lower_inputs(scope, offered, _chosen(scope, offered), extra)
    if scope.tool.spec_descriptions:
        return inputs
    own = own_descriptions(scope, inputs.entries)
    return replace(inputs, schema=without_descriptions(inputs.schema, but=own))


def lower_inputs(
    scope: ToolScope,
    offered: ApiInputs,
    chosen: Mapping[str, Entries],
    extra: Sequence[Narrowed] = (),
) -> Inputs:
    wire: list[Input] = []
    members: list[Narrowed] = []
    for name, entries in chosen.items():
        each = offered.by_argument[name]
        shapes = sendable_shapes(scope.reader, each)
        if not shapes and not entries.own:
            continue  # Its schema is `false`, so nothing may be sent here.
        members.append(narrow(scope, name, shapes, each.required, entries))
        wire.append(_written(scope, each, members[-1].member, entries))
        # In a lookup the keys are the author's, not a model's.
        if _spreads_any_key(wire[-1], members[-1]) and not scope.within:
            _check_nothing_left_out(scope, name, offered, chosen)
    report_clashes(scope, wire, scope.place("inputs"))
    sent = {each.get("argument") for each in wire}
    for name in (e.member["argument"] for e in extra if e.member["argument"] in sent):
        scope.error(
            scope.place("extra_inputs", name),
            f"'{name}' is already an argument that the API gets.",
            "Rename one of the two, or give that input a `value`.",
        )

    arguments = closed_object([*members, *extra])
    schema, repairs = input_schema(scope.reader, [arguments])
    for repair in (*offered.repairs, *repairs):
        scope.warn_of_repair(repair)
    groups = _requires_any(scope, offered, wire) if _sends_body(offered, chosen) else []
    applied = [entry for entries in chosen.values() for entry in entries.all]
    return Inputs(wire, arguments, schema, groups, applied, [e.member for e in extra])


def unknown_argument(
    scope: ToolScope, place: Place, name: str, offered: ApiInputs, key: str = ""
) -> str | None:
    """Reports an unknown argument, and returns the one that was probably meant."""
    wire_names = {each.name: alias for alias, each in offered.by_argument.items()}
    meant = wire_names.get(key or name) or nearest(name, offered.by_argument)
    remedy = suggest(meant or name, offered.by_argument)
    constants = map(str.lower, (*scope.common_headers, *scope.tool.headers))
    if name.lower() in constants:
        remedy = "`headers` sets it. Remove one of the two."
    scope.error(place, f"The operation has no argument '{name}'.", remedy)
    return meant


def left_out(offered: ApiInputs, chosen: Collection[str]) -> list[str]:
    """Returns the inputs that the API requires but that are not chosen."""
    sends_body = _sends_body(offered, chosen)
    return [
        name
        for name, each in offered.by_argument.items()
        if each.required
        and (sends_body or each.location != "body")
        and name not in chosen
    ]


def _written(
    scope: ToolScope, each: ApiInput, member: Member, entries: Entries
) -> Input:
    """Returns the input as it is sent, with the keys that only a top-level one has."""
    written = wire_form(scope.reader, each)
    written.update(member)  # type: ignore[typeddict-item]
    for entry in entries.all:
        rule, is_whole = entry.rule, entry is entries.own
        if is_whole and (rule.name or rule.sources):
            written.pop("formerly", None)
        if rule.slashes is not None and is_whole and each.location == "path":
            written.pop("slashes", None)
            written |= {"slashes": True} if rule.slashes else {}
        elif rule.slashes:
            message = f"`slashes` is for a path value, and '{entry.key}' is none."
            scope.error(entry.place, message, "Remove it.")
        if rule.filename and is_whole and each.name and "binary" in written:
            written["filename"] = rule.filename
        elif rule.filename:
            message = f"`filename` is for an uploaded file, and '{entry.key}' is none."
            remedy = "Put it on a part of a multipart body that has `format: binary`."
            scope.error(entry.place, message, remedy)
    return written


def _spreads_any_key(written: Input, narrowed: Narrowed) -> bool:
    """Returns whether each key of a map that the model fills becomes a parameter."""
    return (
        written.get("style") == "form"
        and written.get("explode", False)
        and any(
            shape.type == "object" and (shape.is_free_form or shape.other_properties)
            for shape in narrowed.shapes
        )
    )


def _check_nothing_left_out(
    scope: ToolScope, name: str, offered: ApiInputs, chosen: Collection[str]
) -> None:
    location = offered.by_argument[name].location
    for other, each in offered.by_argument.items():
        if other not in chosen and each.location == location:
            scope.error(
                scope.place("inputs", name),
                f"Each key of '{name}' is sent as a parameter, so a model could set "
                f"'{other}', which `inputs` leaves out.",
                f"List the keys that it may hold, as '{name}.key', or fix '{other}'.",
            )


def _chosen(scope: ToolScope, offered: ApiInputs) -> dict[str, Entries]:
    available = offered.by_argument
    grouped = group_entries(scope, _entries(scope, available), available)
    meant = []
    for name in [name for name in grouped if name not in available]:
        entry = grouped.pop(name).first
        meant.append(unknown_argument(scope, entry.place, name, offered, entry.key))
    if scope.tool.inputs is None:
        _check_defaults_not_bypassed(scope, offered, grouped)
        return {name: grouped.get(name, Entries()) for name in available}

    for name in (name for name in left_out(offered, grouped) if name not in meant):
        scope.error(
            scope.place("inputs"),
            f"The API requires '{name}', but `inputs` leaves it out.",
            "List it, or give it a `fixed` or `context` value.",
        )
    return grouped


def _sends_body(offered: ApiInputs, chosen: Collection[str]) -> bool:
    return bool(offered.body and offered.body["required"]) or any(
        offered.by_argument[name].location == "body" for name in chosen
    )


def _check_defaults_not_bypassed(
    scope: ToolScope, offered: ApiInputs, ruled: Collection[str]
) -> None:
    """Reports an input that `defaults` sets but a model could pass by another name."""
    pinned = {
        key.lower(): key for key, rule in scope.common_inputs.items() if rule.sources
    }
    for argument, each in offered.by_argument.items() if pinned else ():
        if argument in ruled:
            continue
        paths = {each.name: argument} if each.name else {}
        for shape in (
            ()
            if each.name
            else through_lists(scope.reader, sendable_shapes(scope.reader, each))
        ):
            paths |= {name: f"{argument}.{name}" for name in shape.properties}
        for name, path in paths.items():
            if key := pinned.get(name.lower()):
                scope.error(
                    scope.place("operation"),
                    f"`defaults` sets '{key}', but here a model could pass it "
                    f"as '{path}'.",
                    f"Give this tool `inputs`, with a rule for '{path}'.",
                )


def _entries(scope: ToolScope, available: Collection[str]) -> dict[str, Entry]:
    entries = {
        key: Entry(key, rule, scope.overlay.place("defaults", "inputs", key))
        for key, rule in scope.common_inputs.items()
        if first_step(key, available).name in available
    }
    for key, rule in (scope.tool.inputs or {}).items():
        merged = _merged_rule(rule, entries[key].rule) if key in entries else rule
        entries[key] = Entry(key, merged, scope.place("inputs", key))
        if rule.name and merged.sources:
            scope.error(
                entries[key].place,
                f"`defaults` sets '{key}', so the model never sees it under any name.",
                "Remove `name`, or move that default to the tools that need it.",
            )
    for key in list(filter(is_too_long, entries)):
        message = f"This path has over {MAX_STEPS} steps."
        scope.error(entries.pop(key).place, message, "Shorten it.")
    return entries


def _merged_rule(own: InputRule, common: InputRule) -> InputRule:
    """Merges a tool's rule over a default's, whose source stays unless replaced."""
    overruled = own.model_fields_set
    if own.sources:
        overruled = overruled | {*SOURCES}
    inherited = common.model_fields_set - overruled
    return own.model_copy(update={key: getattr(common, key) for key in inherited})


def _requires_any(
    scope: ToolScope, offered: ApiInputs, wire: list[Input]
) -> list[list[str]]:
    sent = {each.get("name"): each for each in wire if each["location"] == "body"}
    groups = [
        [sent[name]["argument"] for name in group if "argument" in sent[name]]
        for group in offered.requires_any
        if all(name in sent for name in group)
    ]
    if offered.requires_any and not groups:
        options = " or ".join(" with ".join(group) for group in offered.requires_any)
        message = f"The API requires {options}, but `inputs` leaves them out."
        scope.error(scope.place("inputs"), message, "List one of them.")
    return groups if all(groups) else []
