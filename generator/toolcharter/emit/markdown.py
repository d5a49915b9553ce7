"""CONTRACTS.md: the contracts as a reviewer reads them."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from toolcharter.emit import markup
from toolcharter.emit.environment import render
from toolcharter.emit.example_rows import example_rows, facts
from toolcharter.emit.json_text import readable_json
from toolcharter.emit.markup import cell_code, in_cell, prose
from toolcharter.emit.routes import route_text
from toolcharter.runtime.contract import (
    Contracts,
    Member,
    Output,
    Schema,
    ToolContract,
    limits_of,
)
from toolcharter.runtime.contract.methods import SAFE
from toolcharter.runtime.contract.schema_paths import (
    Names,
    follow,
    forms,
    kept,
    without_brackets,
)
from toolcharter.runtime.text import compact_json, duration_text, shorten
from toolcharter.wording import terms as wording
from toolcharter.wording.size import definition_bytes, estimated_tokens

_STRUCTURE = {"type", "description", "properties", "required", "additionalProperties"}
_LONGEST_RULE = 120  # the full schema follows the table


def contracts_markdown(contracts: Contracts) -> str:
    return render(
        "CONTRACTS.md.jinja",
        contracts=contracts,
        prose=prose,
        code=markup.code,
        cell=cell_code,
        block=markup.block,
        expression=markup.expression,
        in_cell=in_cell,
        route=route_text,
        limits=limits_of,
        wording=wording,
        json=readable_json,
        duration=duration_text,
        size=definition_bytes,
        tokens=estimated_tokens,
        is_claim=_is_claim,
        input_rows=_input_rows,
        output_rows=_output_rows,
        example_rows=example_rows,
        facts=facts,
    )


def _is_claim(tool: ToolContract) -> bool:
    """Whether only the author's word says that the call changes nothing."""
    return tool["level"] != "write" and tool["request"]["method"] not in SAFE


def _input_rows(tool: ToolContract) -> list[tuple[str, str, str, str]]:
    """Markdown cells: the input, who sets it, its value, and where it is sent."""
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
            setter, value = "**computed**", _cell_expression(member["value"])
        else:
            required = any(name in each.get("required", ()) for each in holders)
            setter = "model, required" if required else "model"
            value = " or ".join(dict.fromkeys(map(_value, schemas or [True])))
        if member.get("sensitive"):
            value += "; masked in the trail"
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
    """What happens to a value on its way to the wire."""
    if member.get("name", argument) != argument:
        yield f"as {cell_code(member['name'])}"
    if "encode" in member:
        yield f"encoded as {prose(member['encode'])}"
    if member.get("slashes"):
        yield "across segments"
    if "filename" in member:
        yield f"in a file named {_cell_expression(member['filename'])}"


def _cell_expression(source: str) -> str:
    return in_cell(markup.expression(source))


def _value(schema: Schema | bool) -> str:
    if not isinstance(schema, dict):
        return "any"
    rules = [
        f"{prose(key)} {cell_code(shorten(compact_json(value), _LONGEST_RULE))}"
        for key, value in schema.items()
        if key not in _STRUCTURE and key not in ("anyOf", "items", "$ref")
    ]
    return ", ".join([_type(schema), *rules])


def _type(schema: Any) -> str:
    if not isinstance(schema, dict):
        return "any"
    if "anyOf" in schema:
        return " or ".join(dict.fromkeys(map(_type, schema["anyOf"])))
    declared = schema.get("type", "see the schema" if "$ref" in schema else "any")
    return " or ".join(
        f"list of {_type(schema.get('items'))}" if name == "array" else prose(name)
        for name in ([declared] if isinstance(declared, str) else declared)
    )


def _output_rows(output: Output) -> list[tuple[str, str]]:
    """Markdown cells: each kept or computed field, and what is known of it."""
    computed = output.get("computed", {})
    paths = [follow(names, output["schema"])[0] for names in kept(output["keep"])]
    remarks = [
        *((path, "") for path in paths if path),
        *((path, prose(meaning)) for path, meaning in output["meanings"].items()),
        *(
            (name, f"Computed as {_cell_expression(v)}.")
            for name, v in computed.items()
        ),
        *(
            (follow(tuple(names), output["schema"])[0], "Decoded from base64.")
            for names in output.get("decode", ())
        ),
    ]
    rows: dict[str, tuple[str, str]] = {}
    for written, remark in remarks:
        path, earlier = rows.get(without_brackets(written), (written, ""))
        rows[without_brackets(written)] = path, f"{earlier} {remark}".strip()
    return [(cell_code(path or "the reply"), text) for path, text in rows.values()]
