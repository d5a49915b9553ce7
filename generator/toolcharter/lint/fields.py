"""The named values in a schema, at any depth, for lint to look at."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from toolcharter.overlay.section import Keys
from toolcharter_runtime.contract import Schema, ToolContract
from toolcharter_runtime.contract.schema_paths import Names, forms

_CLOSED = {"enum", "const"}
# Specs give the top of int32 as a maximum when they mean none.
_NO_REAL_BOUND = 2**31 - 1


@dataclass(frozen=True)
class Field:
    path: Names  # lists are passed through
    text: str  # as an overlay writes the path
    forms: list[Schema]  # its schema, with every branch and list item
    siblings: Names

    def __str__(self) -> str:
        return self.text

    @property
    def name(self) -> str:
        return self.path[-1]

    @property
    def description(self) -> str:
        return " ".join(form.get("description", "") for form in self.forms)

    @property
    def types(self) -> set[str]:
        types = (form.get("type", []) for form in self.forms)
        return {name for t in types for name in ([t] if isinstance(t, str) else t)}

    def has(self, keywords: set[str]) -> bool:
        return any(not keywords.isdisjoint(form) for form in self.forms)

    def may_be(self, *types: str) -> bool:
        return not self.types or not self.types.isdisjoint(types)

    def is_free_text(self) -> bool:
        return "string" in self.types and not self.has(_CLOSED | {"format", "pattern"})

    def is_number(self) -> bool:
        return not self.types.isdisjoint({"integer", "number"})

    def has_lower_bound(self) -> bool:
        return self.has(_CLOSED) or any(
            form.get(keyword, -_NO_REAL_BOUND) > -_NO_REAL_BOUND
            for form in self.forms
            for keyword in ("minimum", "exclusiveMinimum")
        )

    def is_unbounded(self) -> bool:
        if self.has(_CLOSED):
            return False
        if not self.is_number() and self.has({"pattern", "maxLength"}):
            return False
        return self.may_be("integer", "number", "string") and not any(
            form.get(keyword, _NO_REAL_BOUND) < _NO_REAL_BOUND
            for form in self.forms
            for keyword in ("maximum", "exclusiveMaximum")
        )


def fields(root: Schema, path: Names = ()) -> Iterator[Field]:
    """Shallowest first. A shared definition's members come up once."""
    queue: list[tuple[Names, str, Any, Names]] = [(path, ".".join(path), root, ())]
    opened: set[int] = set()
    for names, text, schema, siblings in queue:
        found = forms([schema], root)
        if names:
            yield Field(names, text, [form for form, _ in found], siblings)
        for form, brackets in found:
            if id(form) not in opened:
                opened.add(id(form))
                members = form.get("properties", {})
                start = f"{text}{brackets}." if text or brackets else ""
                own = tuple(members)
                queue += [((*names, n), start + n, members[n], own) for n in own]


def keys_of(argument: Field, tool: ToolContract) -> Keys:
    """Where in the tool an overlay has the entry for an argument, or would put it."""
    top = argument.path[0]
    for each in tool["request"]["inputs"]:
        if each.get("argument") == top:
            return "inputs", each.get("name", "body") + argument.text.removeprefix(top)
    return "extra_inputs", top
