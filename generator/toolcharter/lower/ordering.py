"""Keeps the order in which a spec lists parameters and properties out of a package.

An approval is bound to a hash of its tool's contract, and that hash depends on the
order of lists. So a tool that differs from its generated contract only in order stays
as it was generated. Any other tool is sorted, if its edition sorts.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Literal

from toolcharter.overlay.model import Overlay
from toolcharter.wording.description import describe
from toolcharter_runtime import phrases
from toolcharter_runtime.contract import Contracts, Input, ToolContract


def settle_order(
    contracts: Contracts, overlay: Overlay, earlier: Mapping[str, ToolContract]
) -> None:
    """Reorders each tool in place. `earlier` is what contracts.json holds, by name."""
    spoken = phrases.catalogue(overlay.settings.base_language, overlay.phrases)
    with phrases.speaking(spoken):
        for tool in contracts["tools"]:
            lists_inputs = overlay.tools[tool["name"]].inputs is not None
            ordered = _sorted_tool(tool, lists_inputs)
            if overlay.edition.sorts_inputs:
                tool.update(ordered)
            before = earlier.get(tool["name"])
            if before is None or _text(before) == _text(tool):
                continue
            # Someone may have edited the file into any shape.
            with suppress(LookupError, TypeError, AttributeError, ValueError):
                if _text(_sorted_tool(before, lists_inputs)) == _text(ordered):
                    tool.update(before)
                    tool["description"] = describe(tool)


def _text(tool: ToolContract) -> str:
    """Returns JSON in which 30.0 is 30, as it is in contracts.json."""

    def number(text: str) -> float:
        return int(value) if (value := float(text)).is_integer() else value

    return json.dumps(json.loads(json.dumps(tool), parse_float=number))


def _sorted_tool(tool: ToolContract, lists_inputs: bool) -> ToolContract:
    """Sorts what the spec ordered. What the overlay lists keeps the author's order."""
    request, schema, output = tool["request"], tool["input_schema"], tool["output"]
    required = schema.get("required", ())

    def rank(source: Input) -> tuple[object, ...]:
        name = source.get("name", "")
        if source["location"] == "path":
            return 0, request["path"].find(f"{{{name}}}")
        # Some APIs ignore the fields of a form that come after its file.
        is_optional = "argument" in source and source["argument"] not in required
        return 1, "binary" in source, is_optional, name, source["location"]

    inputs = request["inputs"] if lists_inputs else sorted(request["inputs"], key=rank)
    sources = [*inputs, *tool.get("extra_inputs", ())]
    arguments = {each["argument"]: True for each in sources if "argument" in each}
    ordered = tool.copy()
    ordered["input_schema"] = _sorted_schema(schema, arguments)
    ordered["request"] = request | {"inputs": inputs}
    ordered["output"] = output | {
        "schema": _sorted_schema(output["schema"], output["keep"])
    }
    if groups := tool.get("requires_any"):
        ordered["requires_any"] = [sorted(group) for group in groups]
    if kept := tool.get("kept"):
        fields = sorted(kept["fields"], key=lambda field: field["input"]["name"])
        ordered["kept"] = kept | {"fields": fields}
    for key in ("lookups", "idempotency"):
        if key in tool:
            ordered[key] = _with_sorted_schemas(tool[key])
    ordered["description"] = describe(ordered)
    return ordered


def _with_sorted_schemas(value: Any) -> Any:
    """Sorts the inputs of the package's own reads, wherever they are in `value`."""
    if not isinstance(value, dict):
        return value
    if "input_schema" in value and "request" in value:
        request = value["request"]
        inputs = sorted(request["inputs"], key=lambda each: each.get("name", ""))
        return value | {
            "input_schema": _sorted_schema(value["input_schema"], True),
            "request": request | {"inputs": inputs},
        }
    return {key: _with_sorted_schemas(member) for key, member in value.items()}


def _sorted_schema(schema: Any, first: Literal[True] | Mapping[str, Any]) -> Any:
    """Orders properties as `first` names them, and the rest by their names."""
    if isinstance(schema, list):
        return [_sorted_schema(each, first) for each in schema]
    if not isinstance(schema, dict):
        return schema
    listed = {} if first is True else first
    places = {name: place for place, name in enumerate(listed)}

    def rank(name: str) -> tuple[int, str]:
        return places.get(name, len(places)), name

    ordered = dict(schema)
    for keyword, value in schema.items():
        if keyword in ("properties", "patternProperties", "$defs"):
            ordered[keyword] = {
                name: _sorted_schema(value[name], listed.get(name, True))
                for name in sorted(value, key=rank)
            }
        elif keyword == "required":
            ordered[keyword] = sorted(value, key=rank)
        elif keyword == "additionalProperties":
            ordered[keyword] = _sorted_schema(value, listed.get("*", True))
        elif keyword in ("items", "prefixItems", "anyOf", "allOf", "not", "contains"):
            ordered[keyword] = _sorted_schema(value, first)
    return ordered
