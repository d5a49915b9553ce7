"""Who sets each input, what it may be, and where it goes."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from toolcharter.emit.markup import cell_code, cell_expression, code, prose, table
from toolcharter_runtime.contract import Member, Schema, ToolContract
from toolcharter_runtime.contract.schema_paths import Names, follow, forms
from toolcharter_runtime.text import compact_json, shorten

_STRUCTURE = {"type", "description", "properties", "required", "additionalProperties"}
_LONGEST_RULE = 120  # The section ends with the full schema.


def input_blocks(tool: ToolContract) -> Iterator[str]:
    listing = table(("Input", "Set by", "Value", "Sent in"), _input_rows(tool))
    yield listing or "None."
    if groups := tool.get("requires_any"):
        yield f"A call needs {' or '.join(code(' + '.join(each)) for each in groups)}."


def _input_rows(tool: ToolContract) -> list[tuple[str, str, str, str]]:
    """Returns cells for each input: its name, who sets it, its value and its place."""
    request, root = tool["request"], tool["input_schema"]
    return [
        *(
            row
            for each in request["inputs"]
            for row in _member_rows([each], root, each["location"])
        ),
        *_member_rows(
            tool.get("extra_inputs", ()), root, "not sent; expressions read it"
        ),
        *(
            (cell_code(name), "**fixed**", cell_code(compact_json(value)), "header")
            for name, value in request.get("headers", {}).items()
        ),
    ]


def _member_rows(
    members: Iterable[Member],
    root: Schema,
    location: str,
    parent: Names = (),
    prefix: str = "",
) -> Iterator[tuple[str, str, str, str]]:
    holders = [form for form, _ in forms(follow(parent, root)[1], root)]
    for member in members:
        name = member.get("argument", member.get("name", "body"))
        _, schemas = follow((*parent, name), root)
        if "fixed" in member:
            setter, value = "**fixed**", cell_code(compact_json(member["fixed"]))
        elif "context" in member:
            setter, value = "**host**", f"context {cell_code(member['context'])}"
        elif "value" in member:
            setter, value = "**computed**", cell_expression(member["value"])
        else:
            required = any(name in each.get("required", ()) for each in holders)
            setter = "model, required" if required else "model"
            value = " or ".join(dict.fromkeys(map(_value, schemas or [True])))
        if member.get("sensitive"):
            value += "; masked in the trail"
        if setter.startswith("model") and (meaning := _description(schemas)):
            value += f". {prose(meaning)}"
        sent = ", ".join([location, *_manner(member, name)])
        if member.keys() & {"fixed", "context", "value", "argument"} or schemas:
            yield cell_code(prefix + name), setter, value, sent
        yield from _member_rows(
            member.get("members", ()),
            root,
            location,
            (*parent, name),
            f"{prefix}{name}{'[].' if member.get('array') else '.'}",
        )


def _manner(member: Mapping[str, Any], argument: str) -> Iterator[str]:
    """Yields what happens to a value on its way to the wire."""
    if member.get("name", argument) != argument:
        yield f"as {cell_code(member['name'])}"
    if "case" in member:
        yield f"in {prose(member['case'])} case"
    if "encode" in member:
        yield f"encoded as {prose(member['encode'])}"
    if member.get("slashes"):
        yield "across segments"
    if "filename" in member:
        yield f"in a file named {cell_expression(member['filename'])}"


def _description(schemas: list[Any]) -> str:
    texts = (each.get("description") for each in schemas if isinstance(each, dict))
    return shorten(next(filter(None, texts), ""), _LONGEST_RULE)


def _value(schema: Schema | bool) -> str:
    if not isinstance(schema, dict):
        return "any"
    rules = [
        f"{prose(key)} {cell_code(shorten(compact_json(value), _LONGEST_RULE))}"
        for key, value in schema.items()
        if key not in _STRUCTURE and key not in ("anyOf", "items", "$ref")
    ]
    return ", ".join([type_text(schema), *rules])


def type_text(schema: Any) -> str:
    if not isinstance(schema, dict):
        return "any"
    if "anyOf" in schema:
        return " or ".join(dict.fromkeys(map(type_text, schema["anyOf"])))
    declared = schema.get("type", "see the schema" if "$ref" in schema else "any")
    return " or ".join(
        f"list of {type_text(schema.get('items'))}" if name == "array" else prose(name)
        for name in ([declared] if isinstance(declared, str) else declared)
    )
