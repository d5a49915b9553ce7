"""CONTRACTS.md: the contracts as a reviewer reads them."""

from collections.abc import Iterable, Iterator
from typing import Any

from toolcharter.emit import markup
from toolcharter.emit.environment import render
from toolcharter.emit.json_text import readable_json
from toolcharter.emit.markup import cell_code, prose
from toolcharter.runtime.contract import Contracts, Member, Output, Schema, ToolContract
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
        wording=wording,
        json=readable_json,
        duration=duration_text,
        size=definition_bytes,
        tokens=estimated_tokens,
        is_claim=_is_claim,
        input_rows=_input_rows,
        output_rows=_output_rows,
    )


def _is_claim(tool: ToolContract) -> bool:
    """Whether only the author's word says that the call changes nothing."""
    safe = ("GET", "HEAD", "OPTIONS", "TRACE")
    return tool["level"] != "write" and tool["request"]["method"] not in safe


def _input_rows(tool: ToolContract) -> list[tuple[str, str, str, str]]:
    """Markdown cells: the input, who sets it, its value, and where it is sent."""
    return [
        row
        for each in tool["request"]["inputs"]
        for row in _member_rows([each], tool["input_schema"], each["location"])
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
        else:
            required = any(name in each.get("required", ()) for each in holders)
            setter = "model, required" if required else "model"
            value = " or ".join(dict.fromkeys(map(_value, schemas or [True])))
        if member.get("sensitive"):
            value += "; masked in the trail"
        sent = location
        if member.get("name", name) != name:
            sent += f", as {cell_code(member['name'])}"
        if member.keys() & {"fixed", "context", "argument"} or schemas:
            yield cell_code(prefix + name), setter, value, sent
        yield from _member_rows(
            member.get("members", ()),
            root,
            location,
            (*parent, name),
            f"{prefix}{name}{'[].' if member.get('array') else '.'}",
        )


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
    """Each kept path, and its meaning if it has one."""
    paths = [follow(names, output["schema"])[0] for names in kept(output["keep"])]
    rows = {without_brackets(path): (path, "") for path in paths if path}
    for written, meaning in output["meanings"].items():
        path, _ = rows.get(without_brackets(written), (written, ""))
        rows[without_brackets(written)] = path, meaning
    return list(rows.values())
