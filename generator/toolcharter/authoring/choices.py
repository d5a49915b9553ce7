"""What an overlay may pick from an operation, for someone who is starting one."""

from dataclasses import dataclass

from toolcharter.diagnostics import UnusableInput
from toolcharter.lower.api_inputs import read_slots, slot_shapes
from toolcharter.lower.outputs import success_reply, through_lists
from toolcharter.lower.writes import hide_optional_keys
from toolcharter.runtime.contract import Location, Schema
from toolcharter.schemas.inputs import input_schema
from toolcharter.schemas.outputs import field_shapes, fields_of
from toolcharter.schemas.reader import ShapeReader
from toolcharter.spec import Spec
from toolcharter.spec.model import Operation


@dataclass(frozen=True)
class Argument:
    schema: Schema
    required: bool
    location: Location


def argument_choices(spec: Spec, operation: Operation) -> dict[str, Argument]:
    reader = ShapeReader(spec, operation.entry)
    slots = read_slots(reader, operation)
    hide_optional_keys(slots)
    choices = {}
    for name, slot in slots.by_argument.items():
        try:
            schema, _ = input_schema(reader, slot_shapes(reader, slot))
        except UnusableInput:
            schema = {}  # `generate` explains, should this argument be picked
        choices[name] = Argument(schema, slot.required, slot.location)
    return choices


def output_choices(spec: Spec, operation: Operation) -> list[str]:
    """The reply's fields; those that have fields of their own, one level further."""
    reader = ShapeReader(spec, operation.entry)
    holders = through_lists(reader, success_reply(reader, operation).shapes)
    paths = []
    for name in fields_of(holders):
        shapes = field_shapes(reader, holders, name)
        brackets = "[]" if any(shape.type == "array" for shape in shapes) else ""
        inner = fields_of(through_lists(reader, shapes))
        paths += [f"{name}{brackets}.{field}" for field in inner] or [name]
    return paths
