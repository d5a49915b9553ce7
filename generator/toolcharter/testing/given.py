"""Checks what an example gives against the spec. It may leave any field out."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from toolcharter.diagnostics import suggest
from toolcharter.lower.own_reads import LoweredRead
from toolcharter.lower.package import LoweredPackage
from toolcharter.schemas.outputs import field_shapes, fields_of, item_shapes, readable
from toolcharter.schemas.reader import ShapeReader
from toolcharter.schemas.shape import ITEMS, Known, Shape, type_of
from toolcharter_runtime.contract import JsonObject
from toolcharter_runtime.integrations.testing.examples import moment
from toolcharter_runtime.text import compact_json, shorten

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
    problem: str  # It follows the path in a sentence.
    remedy: str


def misfits(package: LoweredPackage, name: str, given: JsonObject) -> Iterator[Misfit]:
    tool = package.tools[name]
    contract, checker = tool.contract, _Checker(tool.scope.reader)
    for key, value in given.items():
        if read := tool.reads.get(("lookups", key)):
            if value is not None:  # Null stands for a 404.
                yield from _Checker(read.scope.reader).of(value, _shapes(read), (key,))
        elif key == "response":
            if given.get("status", 200) in range(200, 300):
                yield from checker.of(value, tool.reply.shapes, (key,))
        elif key == "prepared" and "after" in contract:
            before = package.tools[contract["after"]["tool"]].contract
            parts = {"args": before["input_schema"], "data": before["output"]["schema"]}
            schema = {"properties": parts, "required": list(parts)}
            shapes = [*readable(tool.scope.reader, (schema,)), Shape("null")]
            yield from checker.of(value, shapes, (key,))
        elif key in ("now", "status", "headers"):
            if remedy := _remedy_for(key, value):
                yield Misfit((key,), f"cannot be {_shown(value)}.", remedy)
        # A lookup that no expression reads is allowed. If the rule that read it is
        # gone, the example should fail on its outcome.
        elif key not in tool.scope.tool.lookups:
            known = [
                *contract.get("lookups", ()),
                "now",
                "response",
                "status",
                "headers",
            ]
            known += ["prepared"] if "after" in contract else []
            yield Misfit(
                (key,), "is nothing that this tool reads.", suggest(key, known)
            )


def _shapes(read: LoweredRead) -> list[Shape]:
    if "each" not in read.contract:
        return read.shapes
    return [Shape("array", children={ITEMS: (Known([*read.shapes, Shape("null")]),)})]


class _Checker:
    def __init__(self, reader: ShapeReader) -> None:
        self._reader = reader

    def of(self, value: Any, shapes: list[Shape], path: Path) -> Iterator[Misfit]:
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
                yield from self.of(item, items, (*path, index))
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
                yield from self.of(value, shapes, path)
        elif open_ended := [s for s in holders if s.is_free_form or s.other_properties]:
            nodes = [shape.other_properties for shape in open_ended]
            shapes = [shape for n in nodes for shape in readable(self._reader, n)]
            yield from self.of(value, shapes, path)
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
