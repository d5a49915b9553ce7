"""Adds the fields of `output` that an expression computes."""

from collections.abc import Mapping

from toolcharter import expressions as ex
from toolcharter.lower.tool_expressions import ToolExpressions
from toolcharter_runtime.contract import Output, Schema
from toolcharter_runtime.contract.schema_paths import forms, properties


def with_computed(
    expressions: ToolExpressions, output: Output, reply: Mapping[str, ex.Type]
) -> Output:
    scope = expressions.scope
    fields = {} if scope.tool.output == "all" else scope.tool.output
    computed = {name: field.value for name, field in fields.items() if field.value}
    if not computed:
        return output
    schema = _as_object(output)
    added = {}
    for name, source in computed.items():
        site = expressions.at("output", name, "value", more=reply)
        added[name] = ex.schema_of(expressions.check(source, site))
        if "." in name or "[" in name or name == "*":
            message = f"A computed field stands at the top, so '{name}' is no path."
            scope.error(site.place, message, "Give it a plain name.")
        elif name in properties(schema):
            message = f"'{name}' is both computed and kept from the reply."
            scope.error(site.place, message, "Give the computed field another name.")
    # None is required, since one that fails after a write is left out.
    schema["properties"] = properties(schema) | added
    return {**output, "computed": computed, "schema": schema}


def _as_object(output: Output) -> Schema:
    """The schema of what is kept, as the object that computed fields are put in."""
    kept = output["schema"]
    if not output["keep"]:
        return {"type": "object"}
    if kept.get("type") == "object":
        return dict(kept)
    branches = [form for form, brackets in forms([kept], kept) if not brackets]
    members = {k: v for form in branches for k, v in properties(form).items()}
    if kept.get("type") == "array":
        return {"type": "object", "properties": {"items": kept}, "required": ["items"]}
    return {"type": "object", "properties": {"items": kept} | members}
