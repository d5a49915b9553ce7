"""Checks the paths of `approval.unless` and `identity` against a tool's arguments."""

from collections.abc import Mapping

from toolcharter.diagnostics import suggest
from toolcharter.lower.inputs import Inputs
from toolcharter.lower.scope import ToolScope
from toolcharter.lower.tightening import (
    Mismatch,
    check_applies,
    check_values,
    with_booleans,
)
from toolcharter.schemas.shape import Shape
from toolcharter_runtime.contract import Schema
from toolcharter_runtime.contract.paths import first_step


def check_identity(scope: ToolScope, inputs: Inputs) -> None:
    declared = scope.tool.idempotency
    for index, path in enumerate((declared and declared.identity) or ()):
        try:
            _argument_shapes(scope, inputs, path)
        except Mismatch as error:
            place = scope.place("idempotency", "identity", index)
            scope.error(place, f"In `identity`, {error.message}", error.remedy)


def lower_conditions(
    scope: ToolScope, inputs: Inputs, conditions: Mapping[str, Schema]
) -> dict[str, Schema]:
    unless = {}
    for path, written in conditions.items():
        try:
            shapes = _argument_shapes(scope, inputs, path)
            unless[path] = condition = with_booleans(shapes, written)
            for keyword in condition:
                check_applies(shapes, keyword)
            constant = [condition["const"]] if "const" in condition else []
            check_values(scope.reader, shapes, [*condition.get("enum", ()), *constant])
        except Mismatch as error:
            place = scope.place("approval", "unless", path)
            scope.error(place, f"In `unless`, {error.message}", error.remedy)
    return unless


def _argument_shapes(scope: ToolScope, inputs: Inputs, path: str) -> list[Shape]:
    shapes, rest = [inputs.arguments], path
    while rest:
        names = [name for shape in shapes for name in shape.properties]
        name, says_list, rest = first_step(rest, names)
        nodes = [s.properties[name] for s in shapes if name in s.properties]
        nodes += [s.other_properties for s in shapes if s.is_free_form]
        if says_list:
            raise Mismatch(f"'{path}' leads into a list.", "Name the list itself.")
        if not nodes:
            renamed = {
                e.get("name"): e["argument"] for e in inputs.wire if "argument" in e
            }
            raise Mismatch(
                f"the model passes no argument '{path}'.",
                suggest(renamed.get(path, name), names),
            )
        shapes = [shape for node in nodes for shape in scope.reader.shapes(node)]
    return shapes
