"""Chooses which of an operation's slots a tool exposes, sets or leaves out."""

from collections.abc import Collection
from dataclasses import dataclass

from toolcharter.diagnostics import suggest
from toolcharter.lower.api_inputs import Slots, slot_shapes, wire_form
from toolcharter.lower.input_rules import Rules, Written, group_rules
from toolcharter.lower.narrowing import Narrowed, closed_object, narrow, report_clashes
from toolcharter.lower.outputs import through_lists
from toolcharter.lower.scope import ToolScope
from toolcharter.overlay.model import InputRule
from toolcharter.runtime.contract import Input, Schema
from toolcharter.runtime.contract.paths import MAX_STEPS, first_step, is_too_long
from toolcharter.schemas.inputs import input_schema
from toolcharter.schemas.shape import Shape

_PINS = {"fixed", "context"}


@dataclass(frozen=True)
class Inputs:
    wire: list[Input]
    arguments: Shape  # the object that a model passes
    schema: Schema
    requires_any: list[list[str]]


def lower_inputs(scope: ToolScope, slots: Slots) -> Inputs:
    chosen = _chosen(scope, slots)
    wire: list[Input] = []
    members: list[Narrowed] = []
    for name, rules in chosen.items():
        slot = slots.by_argument[name]
        shapes = slot_shapes(scope.reader, slot)
        if not shapes and not rules.own:
            continue  # the schema `false`: nothing may be sent here
        members.append(narrow(scope, name, shapes, slot.required, rules))
        written = wire_form(scope.reader, slot)
        written.update(members[-1].member)  # type: ignore[typeddict-item]
        wire.append(written)
        if _spreads_any_key(written, members[-1]):
            _check_nothing_left_out(scope, name, slots, chosen)
    report_clashes(scope, wire, scope.place("inputs"))

    arguments = closed_object(members)
    schema, repairs = input_schema(scope.reader, [arguments])
    for repair in (*slots.repairs, *repairs):
        scope.warn_of_repair(repair)
    groups = _requires_any(scope, slots, wire) if _sends_body(slots, chosen) else []
    return Inputs(wire, arguments, schema, groups)


def _spreads_any_key(written: Input, narrowed: Narrowed) -> bool:
    """Whether each key of a map that the model fills becomes a parameter."""
    return (
        written.get("style") == "form"
        and written.get("explode", False)
        and any(
            shape.type == "object" and (shape.is_free_form or shape.other_properties)
            for shape in narrowed.shapes
        )
    )


def _check_nothing_left_out(
    scope: ToolScope, name: str, slots: Slots, chosen: Collection[str]
) -> None:
    location = slots.by_argument[name].location
    for other, slot in slots.by_argument.items():
        if other not in chosen and slot.location == location:
            scope.error(
                scope.place("inputs", name),
                f"Each key of '{name}' is sent as a parameter, so a model could set "
                f"'{other}', which `inputs` leaves out.",
                f"List the keys that it may hold, as '{name}.key', or fix '{other}'.",
            )


def _chosen(scope: ToolScope, slots: Slots) -> dict[str, Rules]:
    available = slots.by_argument
    grouped = group_rules(scope, _entries(scope, available), available)
    wire_names = {slot.name: name for name, slot in available.items()}
    misspelt = []
    for name in [name for name in grouped if name not in available]:
        written = grouped.pop(name).first
        alias = wire_names.get(written.key)
        remedy = f"Did you mean '{alias}'?" if alias else suggest(name, available)
        scope.error(written.place, f"The operation has no argument '{name}'.", remedy)
        misspelt.append(remedy)
    if scope.tool.inputs is None:
        _check_no_second_door(scope, slots, grouped)
        return {name: grouped.get(name, Rules()) for name in available}

    sends_body = _sends_body(slots, grouped)
    for name, slot in available.items():
        is_needed = slot.required and (sends_body or slot.location != "body")
        is_meant = f"Did you mean '{name}'?" in misspelt
        if is_needed and name not in grouped and not is_meant:
            scope.error(
                scope.place("inputs"),
                f"The API requires '{name}', but `inputs` leaves it out.",
                "List it, or give it a `fixed` or `context` value.",
            )
    return grouped


def _sends_body(slots: Slots, chosen: Collection[str]) -> bool:
    return bool(slots.body and slots.body["required"]) or any(
        slots.by_argument[name].location == "body" for name in chosen
    )


def _check_no_second_door(
    scope: ToolScope, slots: Slots, ruled: Collection[str]
) -> None:
    """What `defaults` sets must not reach a model under another default name."""
    pinned = {
        key.lower(): key
        for key, rule in scope.overlay.common_inputs.items()
        if rule.model_fields_set & _PINS
    }
    for argument, slot in slots.by_argument.items() if pinned else ():
        if argument in ruled:
            continue
        doors = {slot.name: argument} if slot.name else {}
        for shape in (
            ()
            if slot.name
            else through_lists(scope.reader, slot_shapes(scope.reader, slot))
        ):
            doors |= {name: f"{argument}.{name}" for name in shape.properties}
        for name, path in doors.items():
            if key := pinned.get(name.lower()):
                scope.error(
                    scope.place("operation"),
                    f"`defaults` sets '{key}', but here a model could pass it "
                    f"as '{path}'.",
                    f"Give this tool `inputs`, with a rule for '{path}'.",
                )


def _entries(scope: ToolScope, available: Collection[str]) -> dict[str, Written]:
    entries = {
        key: Written(key, rule, scope.overlay.place("defaults", "inputs", key))
        for key, rule in scope.overlay.common_inputs.items()
        if first_step(key, available).name in available
    }
    for key, rule in (scope.tool.inputs or {}).items():
        merged = _over(rule, entries[key].rule) if key in entries else rule
        entries[key] = Written(key, merged, scope.place("inputs", key))
        if rule.name and merged.model_fields_set & _PINS:
            scope.error(
                entries[key].place,
                f"`defaults` sets '{key}', so the model never sees it under any name.",
                "Remove `name`, or move that default to the tools that need it.",
            )
    for key in list(filter(is_too_long, entries)):
        message = f"This path has over {MAX_STEPS} steps."
        scope.error(entries.pop(key).place, message, "Shorten it.")
    return entries


def _over(own: InputRule, common: InputRule) -> InputRule:
    """Merely listing a common input does not hand its fixed value to the model."""
    overruled = own.model_fields_set
    if overruled & _PINS:
        overruled = overruled | _PINS
    inherited = common.model_fields_set - overruled
    return own.model_copy(update={key: getattr(common, key) for key in inherited})


def _requires_any(scope: ToolScope, slots: Slots, wire: list[Input]) -> list[list[str]]:
    sent = {each.get("name"): each for each in wire if each["location"] == "body"}
    groups = [
        [sent[name]["argument"] for name in group if "argument" in sent[name]]
        for group in slots.requires_any
        if all(name in sent for name in group)
    ]
    if slots.requires_any and not groups:
        options = " or ".join(" with ".join(group) for group in slots.requires_any)
        message = f"The API requires {options}, but `inputs` leaves them out."
        scope.error(scope.place("inputs"), message, "List one of them.")
    return groups if all(groups) else []
