"""Paths through a contract's schemas, spelled as an overlay does: `items[].sku`."""

from collections.abc import Iterable, Iterator
from typing import Any

from .wire import Keep, Schema

Names = tuple[str, ...]


def forms(schemas: Iterable[Any], root: Schema) -> list[tuple[Schema, str]]:
    """Returns each branch and item schema, with a `[]` for each list entered."""
    found: dict[int, tuple[Schema, str]] = {}
    queue = [(schema, "") for schema in schemas]
    for form, brackets in queue:
        if isinstance(form, dict) and id(form) not in found:
            found[id(form)] = form, brackets
            name = str(form.get("$ref")).removeprefix("#/$defs/")
            branches = [_map(root, "$defs").get(name)]
            for keyword in ("allOf", "anyOf", "oneOf"):
                branches += form[keyword] if isinstance(form.get(keyword), list) else []
            queue += [(branch, brackets) for branch in branches]
            queue.append((form.get("items"), f"{brackets}[]"))
    return list(found.values())


def follow(names: Names, root: Schema) -> tuple[str, list[Any]]:
    """Returns a path's spelling, and each schema that is declared for its last name."""
    text, schemas = "", [root]
    for name in names:
        holders = forms(schemas, root)
        declared = [
            (properties(form)[name], brackets)
            for form, brackets in holders
            if name in properties(form)
        ] or [
            (form["additionalProperties"], brackets)
            for form, brackets in holders
            if name == "*" and "additionalProperties" in form
        ]
        text += max((brackets for _, brackets in declared or holders), default="")
        text = f"{text}.{name}" if text else name
        schemas = [schema for schema, _ in declared]
    return text, schemas


def kept(keep: Keep, names: Names = ()) -> Iterator[Names]:
    """Yields the path of each value that is kept whole."""
    if keep is True or not keep:
        yield names
        return
    for name, inner in keep.items():
        yield from kept(inner, (*names, name))


def without_brackets(path: str) -> str:
    return path.replace("[]", "").removeprefix(".")


def properties(schema: Schema) -> dict[str, Any]:
    return _map(schema, "properties")


def _map(schema: Schema, keyword: str) -> dict[str, Any]:
    # `diff` also reads contracts that someone has edited.
    return found if isinstance(found := schema.get(keyword), dict) else {}
