"""Warnings about what a model is given of a reply."""

from collections.abc import Iterator

from toolcharter.diagnostics import first_few
from toolcharter.lint import words
from toolcharter.lint.fields import Field, fields
from toolcharter.lint.finding import Finding
from toolcharter.lower.tool import LoweredTool
from toolcharter.schemas.outputs import field_shapes, fields_of
from toolcharter_runtime.contract import Schema
from toolcharter_runtime.text import compact_json

_EXPAND = ("expand", "expand[]")


def reply_findings(lowered: LoweredTool) -> Iterator[Finding]:
    output = lowered.contract["output"]
    is_whole = output["keep"] is True and _has_members(output["schema"])
    if is_whole and not lowered.reply.is_empty:
        yield Finding(
            "output-all",
            ("output",),
            "The model gets the whole response, and whatever the API adds to it later.",
            "List the fields that the job needs.",
        )
    if secrets := _secrets(lowered):
        yield Finding(
            "secret-output",
            ("output", secrets[0]),
            f"The model would see what may be secret: {first_few(secrets, 3)}.",
            "Leave it out of 'output'.",
        )
    if "success" not in lowered.contract and (flag := _success_flag(lowered)):
        yield Finding(
            "unchecked-success",
            ("operation",),
            f"The reply has a boolean '{flag}', but every 2xx counts as a success.",
            f"Add 'success: response.{flag}'.",
            since=2,
        )


def _has_members(schema: Schema) -> bool:
    """Returns False for a plain value, where `all` is the only thing to write."""
    return schema.get("type") not in ("string", "integer", "number", "boolean", "null")


def _success_flag(lowered: LoweredTool) -> str | None:
    reader, shapes = lowered.scope.reader, lowered.reply.shapes
    for name in fields_of(shapes):
        if name.lower() in ("ok", "success") and any(
            shape.type == "boolean" for shape in field_shapes(reader, shapes, name)
        ):
            return name
    return None


def _secrets(lowered: LoweredTool) -> list[str]:
    every = list(fields(lowered.contract["output"]["schema"]))
    only_ids = {field.path for field in every if _stays_an_id(field, lowered)}
    secrets = (
        str(field)
        for field in every
        if field.may_be("string")
        and words.is_secret(field.name)
        and only_ids.isdisjoint(field.path[:end] for end in range(len(field.path)))
    )
    return list(dict.fromkeys(secrets))


def _stays_an_id(field: Field, lowered: LoweredTool) -> bool:
    """Whether it is an id or a record, and this tool never asks for the record."""
    names = {each.name for each in lowered.offered.by_argument.values()}
    if names.isdisjoint(_EXPAND) or not {"string", "object"} <= field.types:
        return False
    return all(
        "fixed" in each and field.name not in compact_json(each["fixed"])
        for each in lowered.inputs.wire
        if each.get("name") in _EXPAND
    )
