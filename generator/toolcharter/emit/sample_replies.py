"""Makes up the body of a reply from the spec's examples, or else from its schemas."""

import json
import random
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

from toolcharter.diagnostics import UnusableInput
from toolcharter.schemas.outputs import fields_of, readable
from toolcharter.schemas.reader import ShapeReader
from toolcharter.schemas.samples import NoSample, sample
from toolcharter.schemas.shape import Node, Shape, type_of
from toolcharter.spec import Spec
from toolcharter.spec.model import Content
from toolcharter_runtime.contract import Keep, Schema
from toolcharter_runtime.http.reply.content import trim
from toolcharter_runtime.snapshot import Unusable, snapshot

_OPTIONAL_DEPTH = 4  # A value that is kept whole has optional members this deep.
_MAX_DEPTH = 12
_MOST_VALUES = 600  # Optional members are left out after this many values.
_MAX_HOPS = 8
_IS_TRUE = re.compile("ok|success|succeeded", re.IGNORECASE)
LEADS_ON = re.compile(r"(@odata\.)?next", re.IGNORECASE)  # It points to another page.

Path = list[str | int]


class ReplyMaker:
    """Makes the fields that a tool keeps, and those that expressions may read."""

    def __init__(
        self,
        spec: Spec,
        reader: ShapeReader,
        fields_read: Collection[str],
        seed: str,
    ) -> None:
        self._spec = spec
        self._reader = reader
        self._read = fields_read
        self._seed = seed
        self._values = 0
        self.invented: list[tuple[Path, Any]] = []  # Scalars that no example gave.

    def reply(self, shapes: list[Shape], content: Content | None, keep: Keep) -> Any:
        example = content and content.example
        if isinstance(example, str) and all(each.type != "string" for each in shapes):
            with suppress(ValueError, RecursionError):
                example = json.loads(example)  # Many specs give JSON as text.
        of_schema = self._examples(content and content.schema, _MAX_HOPS)
        return self._value(shapes, [example, *of_schema], keep, [])

    def _value(
        self, shapes: list[Shape], examples: list[Any], keep: Keep, path: Path
    ) -> Any:
        self._values += 1
        if (example := _fitting(examples, shapes)) is not None:
            return example if self._read else trim(example, keep)
        name = str(path[-1]) if path else ""
        filled = [shape for shape in shapes if shape.type != "null"]
        if not filled or (len(filled) < len(shapes) and LEADS_ON.match(name)):
            return None
        shape = max(filled, key=lambda each: self._usefulness(each, keep))
        if shape.type == "array":
            if len(path) >= _MAX_DEPTH:
                return []
            return [self._member(shape.items, keep, [*path, 0])]
        if shape.type == "object" or (
            shape.type is None and (keep is not True or not path)
        ):
            return self._object(shape, keep, path)
        value = self._scalar(shape, name, path)
        self.invented.append((path, value))
        return value

    def _member(self, node: Node, keep: Keep, path: Path) -> Any:
        examples = [each for raw in node for each in self._examples(raw, _MAX_HOPS)]
        return self._value(readable(self._reader, node), examples, keep, path)

    def _usefulness(self, shape: Shape, keep: Keep) -> int:
        """Counts the wanted fields, so that a whole record is preferred to its id."""
        wanted = {*self._read, *(() if keep is True else keep)}
        return len(wanted & shape.properties.keys())

    def _object(self, shape: Shape, keep: Keep, path: Path) -> Any:
        declared = fields_of([shape])
        has_room = self._values < _MOST_VALUES
        is_shallow = has_room and len(path) < _OPTIONAL_DEPTH
        rules = {"*": keep} if keep is True else keep
        members: dict[str, Keep] = {}
        # The overlay's order comes first. The spec's order must change no file.
        listed = [name for name in rules if name in declared]
        names = [*listed, *sorted(set(declared).difference(listed))]
        for name in names or [each for each in rules if each != "*"]:
            is_due = name in shape.required and self._values < 4 * _MOST_VALUES
            if name in rules:
                members[name] = rules[name]
            elif "*" in rules and (is_due or is_shallow) and not _is_link(name, shape):
                members[name] = rules["*"]
            elif name in self._read and (is_due or has_room):
                members[name] = {} if self._is_read_inside(shape, name) else True
        if len(path) >= _MAX_DEPTH:
            return {}
        return {
            name: self._member(
                shape.properties.get(name, shape.other_properties), inner, [*path, name]
            )
            for name, inner in members.items()
        }

    def _is_read_inside(self, shape: Shape, name: str) -> bool:
        """Returns whether expressions read the member's fields, and not all of it."""
        inner = readable(self._reader, shape.properties.get(name, ()))
        inner += [s for each in inner for s in readable(self._reader, each.items)]
        return any(self._usefulness(each, {}) for each in inner)

    def _scalar(self, shape: Shape, name: str, path: Path) -> Any:
        keywords = shape.keywords
        if "enum" in keywords:
            return keywords["enum"][0]
        if shape.type == "boolean":
            return _IS_TRUE.fullmatch(name) is not None
        schema: Schema = {"type": shape.type or "string"} | {
            keyword: value[0] if isinstance(value, tuple) else value
            for keyword, value in keywords.items()
            if keyword != "required"
        }
        # The path is the seed, so that one new field changes no other.
        rng = random.Random(f"{self._seed}{path}")
        try:
            return sample(schema, rng, optional=False)
        except NoSample:
            return sample({"type": schema["type"]}, rng, optional=False)

    def _examples(self, raw: Any, hops: int) -> Iterator[Any]:
        """Yields a schema's own examples. Those of one part of an `allOf` are not."""
        if not isinstance(raw, dict) or not hops:
            return
        yield raw.get("example")
        if isinstance(raw.get("examples"), list):
            yield from raw["examples"]
        if isinstance(raw.get("$ref"), str):
            with suppress(UnusableInput):
                yield from self._examples(self._spec.resolve(raw["$ref"]), hops - 1)
        if isinstance(raw.get("allOf"), list) and len(raw["allOf"]) == 1:
            yield from self._examples(raw["allOf"][0], hops - 1)


def _is_link(name: str, shape: Shape) -> bool:
    return name not in shape.required and LEADS_ON.match(name) is not None


def _fitting(examples: list[Any], shapes: list[Shape]) -> Any:
    types = {shape.type for shape in shapes}
    types |= {"integer"} if "number" in types else set()
    for written in examples:
        with suppress(Unusable):
            example, faults = snapshot(written)
            if not faults and example is not None and types & {None, type_of(example)}:
                return example
    return None
