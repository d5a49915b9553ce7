"""Follows references and combinations, one level of a schema at a time."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

from toolcharter.diagnostics import UnusableInput, unusable
from toolcharter.schemas.keywords import annotations, is_set, own_shapes
from toolcharter.schemas.shape import Child, Known, Node, Shape, intersect
from toolcharter.spec import Spec
from toolcharter.spec.model import OperationEntry, RawSchema

MAX_BRANCHES = 10_000  # One union may have this many.
MAX_PAIRINGS = 1000  # Unions that must all hold may combine in this many ways.
MAX_COMBINATION_DEPTH = 64
MAX_STEPS = 200_000


class ShapeReader:
    """Reads the schemas of one operation."""

    def __init__(self, spec: Spec, entry: OperationEntry) -> None:
        self._spec = spec
        self._entry = entry
        # Keys are ids. An entry holds its schema, so that no id is used again.
        self._cache: dict[tuple[int, bool], tuple[RawSchema, list[Shape]]] = {}
        self._open: list[int] = []
        self._loops_cut = 0
        self._steps = 0

    def shapes(self, node: Node) -> list[Shape]:
        """Returns the alternatives that a value may take, or none if nothing fits."""
        shapes = list(self._read(node[0])) if node else [Shape()]
        for raw in node[1:]:
            shapes = self._all_of(shapes, self._read(raw))
        return shapes

    def properties(self, shape: Shape, *, without: str) -> dict[str, Node]:
        """Returns an object's properties, except those that have the flag `without`."""
        declared = dict(shape.properties)
        if declared:
            declared |= {name: () for name in shape.required if name not in declared}
        return {n: node for n, node in declared.items() if not self._is(without, node)}

    def refusal(self, message: str, remedy: str) -> UnusableInput:
        return unusable(self._spec.place(self._entry), message, remedy)

    def _is(self, flag: str, node: Node) -> bool:
        try:
            shapes = self.shapes(node)
        except UnusableInput:
            return False  # It is reported if the property is used.
        return bool(shapes) and all(flag in shape.keywords for shape in shapes)

    def _read(self, raw: RawSchema, *, as_base: bool = False) -> list[Shape]:
        if isinstance(raw, Known):
            return raw.shapes
        if not isinstance(raw, dict):
            return [] if raw is False else [Shape()]
        if cached := self._cache.get((id(raw), as_base)):
            return cached[1]
        if id(raw) in self._open:
            # A subtype names its base, whose keywords are being merged in anyway.
            self._loops_cut += 1
            return [Shape()]
        if not self._open:
            self._steps = 0
        self._steps += 1
        if len(self._open) >= MAX_COMBINATION_DEPTH or self._steps > MAX_STEPS:
            raise self._too_complex(
                f"references and combinations nest over {MAX_COMBINATION_DEPTH} deep "
                "or loop too often"
            )

        loops_cut = self._loops_cut
        self._open.append(id(raw))
        try:
            shapes = self._combine(raw, as_base)
        finally:
            self._open.pop()
        if self._loops_cut == loops_cut or not self._open:
            self._cache[id(raw), as_base] = (raw, shapes)
        return shapes

    def _combine(self, raw: Mapping[str, Any], as_base: bool) -> list[Shape]:
        ref = _ref(raw)
        if ref and not self._spec.is_json_schema:
            # Before 3.1 only wording and flags count beside a reference.
            shapes = [Shape(None, annotations(raw))]
        else:
            shapes = own_shapes(raw)
        if ref:
            target = self._read(self._spec.resolve(ref), as_base=as_base)
            named = [replace(each, name=each.name or _name(ref)) for each in target]
            shapes = self._all_of(shapes, named)

        parts = _list(raw.get("allOf"))
        extends = as_base or len(parts) > 1 or "properties" in raw
        for part in parts:
            shapes = self._all_of(shapes, self._read(part, as_base=extends))
        unions = [union for key in ("anyOf", "oneOf") if (union := _list(raw.get(key)))]
        for union in unions:
            shapes = self._all_of(shapes, self._any_of(union, raw))
        if "discriminator" in raw and not unions and not as_base:
            shapes = [self._with_subtypes(shape, raw) for shape in shapes]

        nullable = is_set(raw, "nullable") or is_set(raw, "x-nullable")
        if nullable and all(shape.type not in ("null", None) for shape in shapes):
            wording = annotations(shapes[0].keywords if shapes else raw)
            shapes = [*shapes, Shape("null", wording)]
        return shapes

    def _all_of(self, outer: list[Shape], inner: list[Shape]) -> list[Shape]:
        if len(outer) * len(inner) > max(MAX_PAIRINGS, len(outer), len(inner)):
            raise self._too_complex(f"unions combine in over {MAX_PAIRINGS:,} ways")
        both = [shape for a in outer for b in inner if (shape := intersect(a, b))]
        if both or not outer or not inner:
            return both
        repair = "parts of the schema contradict each other, so the last one counts"
        return [shape.repaired(repair) for shape in inner]

    def _any_of(self, branches: list[Any], raw: Mapping[str, Any]) -> list[Shape]:
        """Reads anyOf, and oneOf as anyOf, since the branches of real specs overlap."""
        targets = [self._spec.resolve(ref) for ref in map(_ref, branches) if ref]
        if any(id(target) in self._open for target in targets):
            self._loops_cut += 1
            # The union was reached from a branch, so that one applies.
            return [Shape()]
        shapes: list[Shape] = []
        for branch in branches:
            shapes += [self._tagged(s, raw, _ref(branch)) for s in self._read(branch)]
            if len(shapes) > MAX_BRANCHES:
                raise self._too_complex(f"union has over {MAX_BRANCHES:,} branches")
        return shapes

    def _tagged(self, shape: Shape, raw: Mapping[str, Any], ref: str) -> Shape:
        """Requires the discriminator's value for this branch."""
        tag, mapping = _discriminator(raw)
        if not tag or not ref or shape.type != "object" or not shape.properties:
            return shape
        values = [key for key, to in mapping.items() if _name(to) == _name(ref)]
        declared = self.shapes(shape.properties.get(tag, ()))
        is_text = all(each.type in ("string", "null", None) for each in declared)
        if not is_text or (not values and any("enum" in e.keywords for e in declared)):
            rule: Node = ()
        else:
            rule = ({"enum": values or [_name(ref)]},)
        marker = Shape("object", {"required": (tag,)}, {("properties", tag): rule})
        return intersect(shape, marker) or shape

    def _with_subtypes(self, shape: Shape, base: Mapping[str, Any]) -> Shape:
        """Adds the properties of its subtypes to a base that stands for them."""
        if shape.type != "object":
            return shape
        added: dict[Child, list[Any]] = {}
        for subtype in self._subtypes(base):
            for name, node in subtype.properties.items():
                if ("properties", name) not in shape.children:
                    choices = added.setdefault(("properties", name), [])
                    choices.append({"allOf": list(node)})
        extra = {key: ({"anyOf": choices},) for key, choices in added.items()}
        return replace(shape, children={**shape.children, **extra})

    def _subtypes(self, base: Mapping[str, Any]) -> list[Shape]:
        named = self._spec.data
        section = ["definitions"] if "swagger" in named else ["components", "schemas"]
        for key in section:
            named = named[key] if isinstance(named.get(key), dict) else {}
        targets = list(_discriminator(base)[1].values()) or [
            name
            for name, schema in named.items()
            if isinstance(schema, dict)
            for ref in map(_ref, _list(schema.get("allOf")))
            if _name(ref) in named and self._is_reference_to(ref, base)
        ]
        shapes = []
        for target in targets:
            ref = "/".join(["#", *section, target]) if target in named else target
            with suppress(UnusableInput):  # A broken subtype just cannot be sent.
                shapes += self._read(self._spec.resolve(ref), as_base=True)
        return shapes

    def _is_reference_to(self, ref: str, schema: RawSchema) -> bool:
        with suppress(UnusableInput):
            return self._spec.resolve(ref) is schema
        return False

    def _too_complex(self, reason: str) -> UnusableInput:
        return self.refusal(
            f"A schema of this operation is too complex: its {reason}.",
            "Leave that value out of the tool, or simplify the schema with a patch.",
        )


def _ref(raw: object) -> str:
    ref = raw.get("$ref") if isinstance(raw, dict) else None
    return ref if isinstance(ref, str) else ""


def _name(ref: str) -> str:
    return unquote(ref.rstrip("#/").rpartition("/")[2])


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _discriminator(raw: Mapping[str, Any]) -> tuple[str, dict[str, str]]:
    declared = raw.get("discriminator")
    if not isinstance(declared, dict):
        return (declared if isinstance(declared, str) else ""), {}
    mapping = declared.get("mapping")
    pairs = mapping.items() if isinstance(mapping, dict) else ()
    tag = str(declared.get("propertyName") or "")
    return tag, {key: to for key, to in pairs if isinstance(to, str)}
