"""Lowers what tests a package: each tool's `examples`, and the `prompts`."""

from collections.abc import Mapping
from typing import cast

from toolcharter.diagnostics import Report, suggest
from toolcharter.overlay.examples import NO_TOOL
from toolcharter.overlay.model import Overlay, Tool
from toolcharter.schemas.inputs import misfits
from toolcharter_runtime.contract import Example, Prompt, Schema


def lower_examples(tool: Tool) -> list[Example]:
    """Returns the examples unchecked, since arguments may be invalid on purpose."""
    return [
        cast("Example", {key: value for key, value in example if value is not None})
        for example in tool.examples
    ]


def lower_prompts(
    overlay: Overlay, input_schemas: Mapping[str, Schema], report: Report
) -> list[Prompt]:
    prompts = []
    for index, written in enumerate(overlay.settings.prompts):
        prompt: Prompt = {"say": written.say}
        if written.tool != NO_TOOL:
            prompt["tool"] = written.tool
        if written.arguments is not None:
            prompt["arguments"] = written.arguments
        prompts.append(prompt)
        schema = input_schemas.get(written.tool)
        for name, value in (written.arguments or {}).items():
            if schema and (fault := _argument_fault(schema, name, value)):
                place = overlay.place("prompts", index, "arguments", name)
                report.error(place, *fault, tool=written.tool)
    return prompts


def _argument_fault(schema: Schema, name: str, value: object) -> tuple[str, str] | None:
    if name not in schema["properties"]:
        message = f"A prompt expects '{name}', which is no argument of the tool."
        return message, suggest(name, schema["properties"])
    for _, reason in misfits(schema | {"required": []}, [{name: value}]):
        message = f"A prompt expects a value of '{name}' that is refused: {reason}."
        return message, "Give one that a right call could have."
    return None
