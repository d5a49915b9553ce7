"""The parts of a write's contract that must agree with its operation."""

import re
from typing import Literal

from toolcharter.diagnostics import suggest
from toolcharter.lower.api_inputs import Slot, Slots
from toolcharter.lower.inputs import Inputs
from toolcharter.lower.scope import ToolScope
from toolcharter.lower.tightening import (
    RuleError,
    check_applies,
    check_values,
    with_booleans,
)
from toolcharter.overlay import model
from toolcharter.runtime.contract import ApprovalTerms, Idempotency
from toolcharter.runtime.contract.paths import first_step
from toolcharter.schemas.shape import Shape

_DEFAULT_HEADER = "Idempotency-Key"
_KEY_NAME = re.compile(
    r"(x.?)?idempotency.?(key|token)|paypal-request-id", re.IGNORECASE
)
_SHORTEST_SAFE_KEY = 16
_UUID_LENGTH = 36


def check_level(scope: ToolScope) -> None:
    method = scope.operation.entry.method
    may_be_safe = method in ("GET", "HEAD", "OPTIONS", "TRACE", "POST", "QUERY")
    if scope.tool.level != "write" and not may_be_safe:
        scope.error(
            scope.place("level"),
            f"A {method} changes something, so it cannot be a {scope.tool.level}.",
            "Use `level: write`.",
        )


def hide_optional_keys(slots: Slots) -> None:
    """A read or prepare sends no idempotency key, and a model never makes one up."""
    for argument, slot in list(slots.by_argument.items()):
        if _is_key(slot) and not slot.required:
            del slots.by_argument[argument]


def take_key_slot(scope: ToolScope, slots: Slots) -> Idempotency:
    """Decide where the key goes, and take that slot away from the model."""
    declared = scope.tool.idempotency or model.Idempotency()
    lowered: Idempotency = {
        "location": "header",
        "name": declared.header or _DEFAULT_HEADER,
        "honoured": declared.honoured,
        "repeatable": declared.repeatable,
        "window": declared.window,
    }
    lengths = [declared.max_length] if declared.max_length else []
    if argument := _key_argument(scope, slots, declared):
        slot = slots.by_argument.pop(argument)
        assert slot.name and slot.location in ("header", "query", "body")
        lowered |= {"location": slot.location, "name": slot.name}
        for shape in scope.reader.shapes(slot.node):
            if "maxLength" in shape.keywords:
                lengths.append(shape.keywords["maxLength"])
            if shape.keywords.get("format") == "uuid":
                lowered["format"] = "uuid"

    if lengths:
        lowered["max_length"] = min(lengths)
        if min(lengths) < _SHORTEST_SAFE_KEY:
            scope.error(
                scope.place("idempotency"),
                f"Keys of {min(lengths)} characters could collide.",
                f"Choose a header or field that holds {_SHORTEST_SAFE_KEY} or more.",
            )
        elif "format" in lowered and min(lengths) < _UUID_LENGTH:
            scope.error(
                scope.place("idempotency"),
                f"The key must be a UUID, which {min(lengths)} characters cannot hold.",
                "Raise `max_length`, or correct the spec with `patches`.",
            )
    if declared.identity is not None:
        lowered["identity"] = declared.identity
    if declared.check:
        lowered["check"] = declared.check
    return lowered


def _is_key(slot: Slot) -> bool:
    can_carry = slot.location in ("header", "query", "body")
    return can_carry and bool(_KEY_NAME.fullmatch(slot.name or ""))


def _key_argument(
    scope: ToolScope, slots: Slots, declared: model.Idempotency
) -> str | None:
    available = slots.by_argument.items()
    if header := declared.header:
        return next(
            (a for a, slot in available if slot.matches("header", header)), None
        )
    if not declared.field:
        return next((argument for argument, slot in available if _is_key(slot)), None)
    fields = {
        slot.name: argument
        for argument, slot in available
        if slot.name and slot.location in ("query", "body")
    }
    if declared.field not in fields:
        scope.error(
            scope.place("idempotency", "field"),
            f"The operation has no body or query field '{declared.field}'.",
            suggest(declared.field, fields),
        )
    return fields.get(declared.field)


def check_identity(scope: ToolScope, inputs: Inputs, identity: list[str]) -> None:
    for index, path in enumerate(identity):
        try:
            _argument_shapes(scope, inputs, path)
        except RuleError as error:
            place = scope.place("idempotency", "identity", index)
            scope.error(place, f"In `identity`, {error.message}", error.remedy)


def lower_approval(
    scope: ToolScope, inputs: Inputs
) -> Literal["always", "never"] | ApprovalTerms:
    approval = scope.tool.approval
    if not isinstance(approval, model.ApprovalUnless):
        return approval or "always"
    unless = {}
    for path, written in approval.unless.items():
        try:
            shapes = _argument_shapes(scope, inputs, path)
            unless[path] = condition = with_booleans(shapes, written)
            for keyword in condition:
                check_applies(shapes, keyword)
            constant = [condition["const"]] if "const" in condition else []
            check_values(scope.reader, shapes, [*condition.get("enum", ()), *constant])
        except RuleError as error:
            place = scope.place("approval", "unless", path)
            scope.error(place, f"In `unless`, {error.message}", error.remedy)
    return {"unless": unless}


def _argument_shapes(scope: ToolScope, inputs: Inputs, path: str) -> list[Shape]:
    shapes, rest = [inputs.arguments], path
    while rest:
        names = [name for shape in shapes for name in shape.properties]
        name, says_list, rest = first_step(rest, names)
        nodes = [s.properties[name] for s in shapes if name in s.properties]
        nodes += [s.other_properties for s in shapes if s.is_free_form]
        if says_list:
            raise RuleError(f"'{path}' leads into a list.", "Name the list itself.")
        if not nodes:
            renamed = {
                e.get("name"): e["argument"] for e in inputs.wire if "argument" in e
            }
            raise RuleError(
                f"the model passes no argument '{path}'.",
                suggest(renamed.get(path, name), names),
            )
        shapes = [shape for node in nodes for shape in scope.reader.shapes(node)]
    return shapes
