"""The overlay's JSON Schema, for editors. It is drawn from the model that reads it."""

from typing import Any

from toolcharter.overlay.model import Tool
from toolcharter.overlay.names import RESERVED, TOOL_NAME
from toolcharter.overlay.settings import Root
from toolcharter_runtime.contract import Schema


def overlay_schema() -> Schema:
    root, tool = Root.model_json_schema(), Tool.model_json_schema()
    definitions = root.pop("$defs") | tool.pop("$defs") | {"Tool": tool}
    for section in (root, *definitions.values()):
        _tidy(section)
    # Any of these may come from `defaults`, so only `generate` can miss one.
    del tool["required"]
    reference = {"$ref": "#/$defs/Tool"}
    keys = root["properties"]
    keys["$schema"] = {"type": "string"}
    keys["defaults"] = {"description": Root.advice("defaults"), **reference}
    keys["tools"]["additionalProperties"] = reference
    keys["tools"]["propertyNames"] = {
        "pattern": f"^{TOOL_NAME}$",
        "not": {"enum": list(RESERVED)},
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "toolcharter overlay",
        **root,
        "$defs": dict(sorted(definitions.items())),
    }


def _tidy(section: dict[str, Any]) -> None:
    """Drops what describes the Python model: titles, docstrings and None defaults."""
    section.pop("title", None)
    section.pop("description", None)
    for key in section["properties"].values():
        key.pop("title", None)
        if key.get("default", False) is None:
            del key["default"]
            arms = [arm for arm in key.pop("anyOf", ()) if arm != {"type": "null"}]
            if arms:
                key.update(arms[0] if len(arms) == 1 else {"anyOf": arms})
