"""The types of expressions: CEL's own, with the spec's fields read on demand."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from toolcharter.schemas.outputs import fields_of, readable
from toolcharter.schemas.reader import ShapeReader
from toolcharter.schemas.shape import Node, Shape
from toolcharter_runtime.contract import Schema

# The alternatives that a value may take. The items of `[]` have none.
Type: TypeAlias = tuple["Kind", ...]
Path: TypeAlias = tuple[str, ...]

NUMERIC = frozenset({"int", "uint", "double"})
CEL_NAMES = {
    "array": "list",
    "boolean": "bool",
    "integer": "int",
    "null": "null",
    "number": "double",
    "object": "map",
    "string": "string",
}


@dataclass(frozen=True, eq=False)
class Kind:
    name: str  # CEL's, or "optional"; "dyn" is any value
    inner: Type = ()  # a list's items, an optional's value or a map's unnamed members
    fields: Mapping[str, Type] = field(default_factory=dict)
    # In place of those two, for a value that a schema describes.
    described: tuple[ShapeReader, Shape] | None = None
    path: Path = ()  # where a variable holds it, through lists

    @property
    def enum(self) -> list[Any] | None:
        return self.described[1].keywords.get("enum") if self.described else None

    def field_names(self) -> list[str]:
        return fields_of([self.described[1]]) if self.described else list(self.fields)

    def of_field(self, name: str) -> Type:
        """Of a field that is declared, or else of any other member."""
        if name not in self.field_names():
            found = self._unnamed()
        elif self.described:
            found = self._read(self.described[1].properties[name])
        else:
            found = self.fields[name]
        return at((*self.path, name), found) if self.path else found

    def content(self) -> Type:
        """Of a list's items, or of an optional's value."""
        if self.name == "dyn":
            return ANY
        found = self._read(self.described[1].items) if self.described else self.inner
        return at(self.path, found) if self.path else found

    def _unnamed(self) -> Type:
        if self.name == "dyn":
            return ANY
        if not self.described:
            return self.inner
        shape = self.described[1]
        if any(keyword == "patternProperties" for keyword, _ in shape.children):
            return ANY
        is_open = shape.is_free_form or shape.other_properties
        return self._read(shape.other_properties) if is_open else ()

    def _read(self, node: Node) -> Type:
        assert self.described
        return from_shapes(self.described[0], readable(self.described[0], node))


def plain(name: str) -> Type:
    return (Kind(name),)


ANY = plain("dyn")
BOOLEAN = plain("bool")
INTEGER = plain("int")
NULL = plain("null")
NUMBER = plain("double")
TEXT = plain("string")
TIMESTAMP = plain("timestamp")
LIST: Type = (Kind("list", ANY),)
HEADERS: Type = (Kind("map", TEXT),)


def from_shapes(reader: ShapeReader, shapes: Iterable[Shape]) -> Type:
    kinds = (
        Kind(CEL_NAMES.get(shape.type or "", "dyn"), described=(reader, shape))
        for shape in shapes
    )
    return widened(tuple(kinds)) or ANY


def from_schema(reader: ShapeReader, schema: Schema) -> Type:
    """Of a schema in a contract, whose references lead to its own `$defs`."""
    definitions: dict[str, Schema] = {name: {} for name in schema.get("$defs", {})}

    def linked(part: Any) -> Any:
        if isinstance(part, list):
            return [linked(each) for each in part]
        if not isinstance(part, dict):
            return part
        if isinstance(ref := part.get("$ref"), str):
            return {"allOf": [definitions.get(ref.rpartition("/")[2], {})]}
        return {key: linked(each) for key, each in part.items()}

    for name, definition in definitions.items():
        definition.update(linked(schema["$defs"][name]))
    return from_shapes(reader, readable(reader, (linked(schema),)))


def list_of(items: Type) -> Type:
    return (Kind("list", items),)


def optional_of(value: Type) -> Type:
    return (Kind("optional", value),)


def record(fields: Mapping[str, Type]) -> Type:
    return (Kind("map", fields=fields),)


def nullable(value: Type) -> Type:
    return union(value, NULL)


def items_of(lists: Type) -> Type:
    return content_of(lists, "list") or ANY


def content_of(holders: Type, name: str) -> Type:
    """What the lists, or the optionals, among the alternatives hold."""
    return widened(union(*(kind.content() for kind in only(holders, name, "dyn"))))


def only(kinds: Type, *names: str) -> Type:
    return tuple(kind for kind in kinds if kind.name in names)


def without(kinds: Type, *names: str) -> Type:
    return tuple(kind for kind in kinds if kind.name not in names)


def names_of(kinds: Type) -> list[str]:
    """Null counts only where there is nothing else."""
    return list(dict.fromkeys(kind.name for kind in without(kinds, "null") or kinds))


def suits(kinds: Type, is_suitable: Callable[[Kind], bool]) -> bool:
    """What the author wrote must all suit; of the spec's alternatives, one will do."""
    candidates = without(kinds, "null") or kinds
    good = [kind for kind in candidates if kind.name == "dyn" or is_suitable(kind)]
    excused = {kind.path for kind in good}
    return all(k in good or (k.described and k.path in excused) for k in candidates)


def at(path: Path, kinds: Type) -> Type:
    return tuple(replace(kind, path=path) for kind in kinds)


def union(*types: Type) -> Type:
    merged: dict[object, Kind] = {}
    for kind in (kind for each in types for kind in each):
        content = kind.described[1] if kind.described else kind.fields or None
        key = (kind.name, kind.path, id(content))
        if key in merged and kind.inner:
            kind = replace(kind, inner=union(merged[key].inner, kind.inner))
        elif key in merged:
            continue
        merged[key] = kind
    return tuple(merged.values())


def widened(kinds: Type) -> Type:
    """A value that the spec gives as both `integer` and `number` is a double."""
    doubles = {kind.path for kind in only(kinds, "double") if kind.described}
    return tuple(
        kind
        for kind in kinds
        if not (kind.name == "int" and kind.described and kind.path in doubles)
    )
