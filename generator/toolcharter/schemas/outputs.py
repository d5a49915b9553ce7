"""Writes the schema of a trimmed reply, following only the references it keeps."""

from toolcharter.diagnostics import UnusableInput
from toolcharter.schemas.reader import ShapeReader
from toolcharter.schemas.shape import Node, Shape
from toolcharter.schemas.unions import any_of
from toolcharter_runtime.contract import Keep, Schema

# A value that is kept whole can reach most of a spec. It is typed as deep as fits.
_MAX_DEPTH = 6
_MAX_WHOLE_FIELDS = 1000
_MAX_LISTS_IN_LISTS = 4


class _TooLarge(Exception):
    pass


def readable(reader: ShapeReader, node: Node) -> list[Shape]:
    """Returns a reply's shapes, or any value where its schema is broken."""
    try:
        return reader.shapes(node)
    except UnusableInput:
        return [Shape()]


def fields_of(shapes: list[Shape]) -> list[str]:
    """Returns every field that one of the alternatives has."""
    names = (n for shape in shapes for n in shape.properties if has_field([shape], n))
    return list(dict.fromkeys(names))


def has_field(shapes: list[Shape], name: str) -> bool:
    return bool(_declarations(shapes, name))


def field_shapes(reader: ShapeReader, shapes: list[Shape], name: str) -> list[Shape]:
    nodes = _declarations(shapes, name)
    if not nodes:
        for each in fields_of(shapes) if name == "*" else ():
            nodes += _declarations(shapes, each)
        nodes += [shape.other_properties for shape in shapes if shape.is_free_form]
    return _either(reader, nodes)


def item_shapes(reader: ShapeReader, shapes: list[Shape]) -> list[Shape]:
    return _either(reader, [shape.items for shape in shapes if shape.type == "array"])


def output_schema(reader: ShapeReader, shapes: list[Shape], keep: Keep) -> Schema:
    for depth in range(_MAX_DEPTH, 1, -1):
        try:
            return _OutputWriter(reader, _MAX_WHOLE_FIELDS).union(shapes, keep, depth)
        except _TooLarge:
            continue
    return _OutputWriter(reader, float("inf")).union(shapes, keep, 1)


def _declarations(shapes: list[Shape], name: str) -> list[Node]:
    nodes = [shape.properties[name] for shape in shapes if name in shape.properties]
    return [node for node in nodes if not any(map(_says_write_only, node))]


def _says_write_only(raw: object) -> bool:
    return isinstance(raw, dict) and raw.get("writeOnly") is True


def _either(reader: ShapeReader, nodes: list[Node]) -> list[Shape]:
    distinct = {tuple(map(id, node)): node for node in nodes}
    return [shape for node in distinct.values() for shape in readable(reader, node)]


class _OutputWriter:
    def __init__(self, reader: ShapeReader, allowance: float) -> None:
        self._reader = reader
        self._allowance = allowance
        self._open: list[object] = []

    def union(
        self, shapes: list[Shape], keep: Keep, depth: int, lists: int = 0
    ) -> Schema:
        """Objects merge into one, so that a caller can index without narrowing."""
        objects = [shape for shape in shapes if shape.type == "object"]
        branches = [self._object(objects, keep, depth)] if objects else []
        if arrays := [shape for shape in shapes if shape.type == "array"]:
            branches.append(self._array(arrays, keep, depth, lists))
        branches += [_scalar(s) for s in shapes if s.type not in ("object", "array")]
        return any_of(branches) if branches else {}

    def _array(self, arrays: list[Shape], keep: Keep, depth: int, lists: int) -> Schema:
        if lists == _MAX_LISTS_IN_LISTS:
            return {"type": "array"}
        items = self.union(item_shapes(self._reader, arrays), keep, depth, lists + 1)
        return {"type": "array"} | ({"items": items} if items else {})

    def _object(self, objects: list[Shape], keep: Keep, depth: int) -> Schema:
        identity = (id(keep), *(shape.identity() for shape in objects))
        if keep is True and (depth == 0 or identity in self._open):
            return {"type": "object"}
        self._open.append(identity)
        fields = fields_of(objects)
        if keep is True:
            self._allowance -= len(fields) or 1
            if self._allowance < 0:
                raise _TooLarge
            kept: dict[str, Keep] = dict.fromkeys(fields or ["*"], True)
            depth -= 1
        else:
            kept = keep

        properties = {
            name: self.union(field_shapes(self._reader, objects, name), inner, depth)
            for name, inner in kept.items()
        }
        self._open.pop()

        schema: Schema = {"type": "object"}
        if "*" in properties and "*" not in fields:
            values = properties["*"] if len(properties) == 1 else {}
            return schema | ({"additionalProperties": values} if values else {})
        required = set.intersection(*(set(shape.required) for shape in objects))
        schema["properties"] = properties
        names = [name for name in properties if name in required]
        return schema | ({"required": names} if names else {})


def _scalar(shape: Shape) -> Schema:
    if shape.type is None:
        return {}
    kept = {k: shape.keywords[k] for k in ("enum", "format") if k in shape.keywords}
    return {"type": shape.type} | kept
