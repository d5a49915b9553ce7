"""A schema read one level deep, as a list of alternatives of one type each."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias

from toolcharter.spec.model import RawSchema

# A node is schemas that must all hold. They stay unread until something needs them.
Node: TypeAlias = tuple[RawSchema, ...]
# A child is a keyword that holds schemas, and a key in it: ("properties", "id").
Child: TypeAlias = tuple[str, str]

ITEMS: Child = ("items", "")
OTHER_PROPERTIES: Child = ("additionalProperties", "")

NUMERIC = ("integer", "number")
TYPES = ("string", *NUMERIC, "boolean", "array", "object", "null")
LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
# Shapes hold a tuple under each of these, since every value must be honoured.
ACCUMULATING = ("required", "pattern", "multipleOf")

_KEYWORDS_BY_TYPE = {
    ("string",): "minLength maxLength pattern",
    NUMERIC: "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf",
    ("array",): "items prefixItems contains minItems maxItems uniqueItems",
    ("object",): "properties additionalProperties patternProperties propertyNames "
    "required dependentRequired minProperties maxProperties",
}
APPLIES_TO = {
    keyword: types
    for types, keywords in _KEYWORDS_BY_TYPE.items()
    for keyword in keywords.split()
}


@dataclass(frozen=True)
class Shape:
    type: str | None = None  # None allows any value.
    keywords: Mapping[str, Any] = field(default_factory=dict)
    children: Mapping[Child, Node] = field(default_factory=dict)
    name: str = ""  # It came from the component of this name.
    repairs: tuple[str, ...] = ()

    @cached_property
    def properties(self) -> dict[str, Node]:
        return {
            name: node
            for (keyword, name), node in self.children.items()
            if keyword == "properties"
        }

    @cached_property
    def required(self) -> Collection[str]:
        return dict.fromkeys(self.keywords.get("required", ()))

    @property
    def items(self) -> Node:
        return self.children.get(ITEMS, ())

    @property
    def is_closed(self) -> bool:
        return any(raw is False for raw in self.children.get(OTHER_PROPERTIES, ()))

    @property
    def is_free_form(self) -> bool:
        """Returns whether members can have any name, because the spec names none."""
        has_patterns = any(kind == "patternProperties" for kind, _ in self.children)
        return (
            self.type in ("object", None)
            and not self.properties
            and (has_patterns or not self.is_closed)
        )

    @property
    def other_properties(self) -> Node:
        return () if self.is_closed else self.children.get(OTHER_PROPERTIES, ())

    def unchecked(self, *conditions: str) -> list[str]:
        """Returns the repairs to report if the object loses these keywords."""
        held = {*self.keywords, *(keyword for keyword, _ in self.children)}
        return [*self.repairs, *(left_to_api(c) for c in conditions if c in held)]

    def identity(self) -> object:
        """Returns a key that is equal wherever a recursive schema meets itself."""
        children = [(key, *map(id, node)) for key, node in self.children.items()]
        rules = {k: v for k, v in self.keywords.items() if k != "description"}
        return (self.type, repr(sorted(rules.items())), *children)

    def having(self, **keywords: Any) -> "Shape":
        return replace(self, keywords={**self.keywords, **keywords})

    def without(self, keyword: str) -> "Shape":
        kept = {key: value for key, value in self.keywords.items() if key != keyword}
        return replace(self, keywords=kept)

    def repaired(self, repair: str) -> "Shape":
        return replace(self, repairs=(*self.repairs, repair))


@dataclass(frozen=True)
class Known:
    """Stands in a node for a schema whose shapes are already worked out."""

    shapes: list[Shape]


def left_to_api(keyword: str) -> str:
    return f"the condition '{keyword}' is left for the API to check"


def type_of(value: object) -> str:
    names = {str: "string", bool: "boolean", int: "integer", float: "number"}
    return (names | {list: "array", dict: "object"}).get(type(value), "null")


def applies(keyword: str, type_name: str | None) -> bool:
    return type_name is None or type_name in APPLIES_TO.get(keyword, TYPES)


def without_null(shapes: Iterable[Shape]) -> list[Shape]:
    return [shape for shape in shapes if shape.type != "null"]


def intersect(outer: Shape, inner: Shape) -> Shape | None:
    """Returns what fits both, if anything does. The outer shape's wording wins."""
    types = {outer.type, inner.type} - {None}
    if types == set(NUMERIC):
        types = {"integer"}
    if len(types) > 1:
        return None
    type_name = types.pop() if types else None

    keywords = dict(inner.keywords)
    for keyword, value in outer.keywords.items():
        shared = keyword in keywords
        keywords[keyword] = (
            _both(keyword, value, keywords[keyword]) if shared else value
        )
    if keywords.get("enum") == []:
        return None

    children = dict(outer.children)
    for key, node in inner.children.items():
        both = {id(raw): raw for raw in (*children.get(key, ()), *node)}
        children[key] = tuple(both.values())
    return Shape(
        type_name,
        {k: v for k, v in keywords.items() if applies(k, type_name)},
        {k: v for k, v in children.items() if applies(k[0], type_name)},
        outer.name or inner.name,
        tuple(dict.fromkeys(outer.repairs + inner.repairs)),
    )


def _both(keyword: str, outer: Any, inner: Any) -> Any:
    if keyword in LOWER_BOUNDS:
        return max(outer, inner)
    if keyword in UPPER_BOUNDS:
        return min(outer, inner)
    if keyword in ACCUMULATING:
        return tuple(dict.fromkeys(outer + inner))
    if keyword == "enum":
        allowed = set(map(_hashable, inner))
        return [value for value in outer if _hashable(value) in allowed]
    if keyword == "dependentRequired":
        return {
            name: list(dict.fromkeys(outer.get(name, []) + inner.get(name, [])))
            for name in inner | outer
        }
    return outer


def _hashable(value: object) -> object:
    if isinstance(value, dict):
        return frozenset((name, _hashable(each)) for name, each in value.items())
    return tuple(map(_hashable, value)) if isinstance(value, list) else value
