"""Checks what an example gives against the spec. It may leave any field out."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from toolcharter.diagnostics import suggest
from toolcharter.emit.made_up_api import in_spec
from toolcharter.lower.outputs import success_reply
from toolcharter.runtime.contract import (
    JsonObject,
    Lookup,
    OwnRead,
    Schema,
    ToolContract,
)
from toolcharter.runtime.integrations.testing.examples import moment
from toolcharter.runtime.text import compact_json, shorten
from toolcharter.schemas.outputs import field_shapes, fields_of, item_shapes, readable
from toolcharter.schemas.reader import ShapeReader
from toolcharter.schemas.shape import ITEMS, Known, Shape, type_of
from toolcharter.spec import Spec

Path = tuple[str | int, ...]

_HEADER = re.compile(r"[\w!#$%&'*+.^`|~-]+:[ -~]*", re.ASCII)
_NAMES = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "a map",
    "null": "null",
}


class Misfit(NamedTuple):
    path: Path  # within `given`
    problem: str  # continues the path
    remedy: str


class GivenChecker:
    def __init__(
        self, tool: ToolContract, tools: dict[str, ToolContract], spec: Spec
    ) -> None:
        self._tool = tool
        self._lookups = tool.get("lookups", {})
        self._prepare = tools[tool["after"]["tool"]] if "after" in tool else None
        self._spec = spec
        self._reader = ShapeReader(spec, in_spec(tool, spec).entry)
        self._replies: dict[int, list[Shape]] = {}

    def misfits(self, given: JsonObject, unused: set[str]) -> Iterator[Misfit]:
        """`unused` lookups are declared, but no expression of this tool reads them."""
        for name, value in given.items():
            path = (name,)
            if name in self._lookups:
                yield from self._of_lookup(self._lookups[name], value, path)
            elif name == "response":
                if given.get("status", 200) in range(200, 300):
                    yield from self._of(value, self._reply(self._tool), path)
            elif name == "prepared" and self._prepare:
                yield from self._of_prepared(self._prepare, value)
            elif name in ("now", "status", "headers"):
                if remedy := _remedy_for(name, value):
                    yield Misfit(path, f"cannot be {_shown(value)}.", remedy)
            elif name not in unused:
                known = [*self._lookups, "now", "response", "status", "headers"]
                known += ["prepared"] if self._prepare else []
                problem = "is nothing that this tool reads."
                yield Misfit(path, problem, suggest(name, known))

    def _reply(self, caller: ToolContract | OwnRead) -> list[Shape]:
        if id(caller) not in self._replies:
            operation = in_spec(caller, self._spec)
            self._replies[id(caller)] = success_reply(self._reader, operation).shapes
        return self._replies[id(caller)]

    def _of_lookup(self, lookup: Lookup, value: Any, path: Path) -> Iterator[Misfit]:
        shapes = self._reply(lookup)
        for name in lookup.get("items", ()):
            shapes = field_shapes(self._reader, shapes, name)
        if "each" in lookup:
            items = Known([*shapes, Shape("null")])
            shapes = [Shape("array", children={ITEMS: (items,)})]
        if value is not None:  # null stands for a 404
            yield from self._of(value, shapes, path)

    def _of_prepared(self, prepare: ToolContract, value: Any) -> Iterator[Misfit]:
        parts = {"args": prepare["input_schema"], "data": prepare["output"]["schema"]}
        schema: Schema = {"properties": parts, "required": list(parts)}
        yield from self._of(value, readable(self._reader, (schema,)), ("prepared",))

    def _of(self, value: Any, shapes: list[Shape], path: Path) -> Iterator[Misfit]:
        kind = type_of(value)
        kinds = {kind, "number"} if kind == "integer" else {kind}
        fitting = [shape for shape in shapes if shape.type in kinds]
        if not shapes or any(shape.type is None for shape in shapes):
            return
        if not fitting:
            wanted = " or ".join(dict.fromkeys(_NAMES[str(s.type)] for s in shapes))
            problem = f"is {_shown(value)}, where the spec has {wanted}."
            yield Misfit(path, problem, "Correct the example.")
        elif isinstance(value, list):
            items = item_shapes(self._reader, fitting)
            for index, item in enumerate(value):
                yield from self._of(item, items, (*path, index))
        elif isinstance(value, dict):
            for name, member in value.items():
                yield from self._of_member(name, member, fitting, (*path, name))
        elif all("enum" in shape.keywords for shape in fitting):
            allowed = [each for shape in fitting for each in shape.keywords["enum"]]
            if value not in allowed:
                problem = f"is {_shown(value)}, which the spec does not allow."
                yield Misfit(path, problem, suggest(str(value), map(str, allowed)))

    def _of_member(
        self, name: str, value: Any, holders: list[Shape], path: Path
    ) -> Iterator[Misfit]:
        fields = fields_of(holders)
        if name in fields:
            # Specs seldom say that an optional field may be null.
            if value is not None or all(name in each.required for each in holders):
                shapes = field_shapes(self._reader, holders, name)
                yield from self._of(value, shapes, path)
        elif open_ended := [s for s in holders if s.is_free_form or s.other_properties]:
            nodes = [shape.other_properties for shape in open_ended]
            shapes = [shape for n in nodes for shape in readable(self._reader, n)]
            yield from self._of(value, shapes, path)
        else:
            yield Misfit(path, "is no field in the spec.", suggest(name, fields))


def _remedy_for(name: str, value: Any) -> str | None:
    if name == "status":
        is_status = isinstance(value, int) and value in range(200, 600)
        return None if is_status else "Give a status from 200 to 599."
    if name == "headers":
        is_sendable = isinstance(value, dict) and all(
            _HEADER.fullmatch(f"{header}:{text}") for header, text in value.items()
        )
        return None if is_sendable else "Map the names of headers to ASCII text."
    try:
        moment(value if isinstance(value, str) else "")
    except ValueError:
        return "Give a time such as 2030-01-15T09:30:00Z."
    return None


def _shown(value: Any) -> str:
    return shorten(compact_json(value), 60)
