"""JSON Schema validation, and a search for every place where a value fails."""

import functools
import json
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from ..contract import Schema
from ..phrases import say
from ..snapshot import Fault, Path
from . import base64_text
from . import messages as faults

if TYPE_CHECKING:
    from jsonschema_rs import Validator

MAX_FAULTS = 50
# The search follows these itself. The library reports the faults of every branch of a
# union, which takes exponential time when the union is recursive.
_FOLLOWED = frozenset(
    {
        *("$ref", "allOf", "anyOf", "items", "prefixItems", "required"),
        *("properties", "patternProperties", "additionalProperties"),
        *("unevaluatedItems", "unevaluatedProperties"),
    }
)


def satisfies(schema: Schema, value: object) -> bool:
    return _compile(json.dumps(schema)).is_valid(value)


@functools.lru_cache(maxsize=1024)
def _compile(schema_text: str) -> "Validator":
    import jsonschema_rs  # It is loaded late, to keep start-up short.

    return jsonschema_rs.Draft202012Validator(
        json.loads(schema_text),
        validate_formats=True,
        formats={
            "int32": jsonschema_rs.number_format(lambda n: -(2**31) <= n < 2**31),
            "int64": jsonschema_rs.number_format(lambda n: -(2**63) <= n < 2**63),
            **dict.fromkeys(base64_text.FORMATS, base64_text.is_base64),
        },
        offline=True,
    )


class SchemaChecker:
    """Compiles the parts of one schema as they are first needed."""

    def __init__(self, root: Schema) -> None:
        self.root = root
        self._validators: dict[tuple[int, bool], Validator] = {}

    def faults(self, value: object, node: Schema | None = None) -> list[Fault]:
        """Returns up to MAX_FAULTS + 1 faults, so a caller can tell there are more."""
        node = self.root if node is None else node
        if self.validator(node).is_valid(value):
            return []
        return _Search(self).faults(node, value, ())

    def validator(self, node: Schema, *, shallow: bool = False) -> "Validator":
        key = (id(node), shallow)
        if key not in self._validators:
            part = {k: v for k, v in node.items() if not (shallow and k in _FOLLOWED)}
            part["$defs"] = self.root.get("$defs", {})
            self._validators[key] = _compile(json.dumps(part))
        return self._validators[key]

    def resolve(self, reference: str) -> Any:
        node: Any = self.root
        for step in unquote(reference).split("/")[1:]:
            key = step.replace("~1", "/").replace("~0", "~")
            node = node[int(key) if isinstance(node, list) else key]
        return node


class _Search:
    def __init__(self, checker: SchemaChecker) -> None:
        self._checker = checker
        self._known: dict[tuple[int, Path], list[Fault]] = {}

    def faults(self, node: Schema | bool, value: Any, path: Path) -> list[Fault]:
        if isinstance(node, bool):
            return [] if node else [Fault(path, say("fault.not_allowed"))]
        if self._checker.validator(node).is_valid(value):
            return []
        key = (id(node), path)
        if key not in self._known:
            self._known[key] = []  # This ends a reference that leads back here.
            found = list(islice(self._within(node, value, path), MAX_FAULTS + 1))
            self._known[key] = found or [Fault(path, say("fault.misfit"))]
        return self._known[key]

    def _within(self, node: Schema, value: Any, path: Path) -> Iterator[Fault]:
        errors = list(self._checker.validator(node, shallow=True).iter_errors(value))
        if any(error.kind.name == "type" for error in errors):
            yield faults.mismatch([node], value, path)
            return
        for error in errors:
            yield faults.broken_keyword(error.kind.name, node, value, path)
        if "$ref" in node:
            yield from self.faults(self._checker.resolve(node["$ref"]), value, path)
        for part in node.get("allOf", ()):
            yield from self.faults(part, value, path)
        if "anyOf" in node:
            yield from self._union(node["anyOf"], value, path)
        if isinstance(value, dict):
            yield from self._members(node, value, path)
        elif isinstance(value, list):
            for i, item in enumerate(value):
                yield from self.faults(item_schema(node, i), item, (*path, i))

    def _members(
        self, node: Schema, value: dict[str, Any], path: Path
    ) -> Iterator[Fault]:
        properties = node.get("properties", {})
        for name in node.get("required", ()):
            if name not in value:
                yield faults.missing(properties.get(name), (*path, name))
        for name, member in value.items():
            schemas = member_schemas(node, name)
            if schemas == [False] and name not in properties:
                yield faults.unknown(node, value, (*path, name))
                continue
            for schema in schemas:
                found = self.faults(schema, member, (*path, name))
                optional_null = member is None and name not in node.get("required", ())
                yield from map(faults.needless_null, found) if optional_null else found

    def _union(self, union: list[Any], value: Any, path: Path) -> list[Fault]:
        """Returns the faults of the branch that the caller most likely meant."""
        branches = list(self._branches(union, set()))
        if True in union or not all(self.faults(b, value, path) for b in branches):
            return []
        fitting = [branch for branch in branches if has_type_of(branch, value)]
        if all(faults.choices(branch) is not None for branch in fitting):
            return [faults.mismatch(branches, value, path)]
        if isinstance(value, dict) and (tag := _discriminator(fitting)):
            tags = [branch["properties"][tag] for branch in fitting]
            tagged = [
                branch
                for branch, schema in zip(fitting, tags, strict=True)
                if tag in value and value[tag] in (faults.choices(schema) or ())
            ]
            if not tagged:
                closest = self._closest(fitting, value, path)
                others = [fault for fault in closest if fault.path != (*path, tag)]
                if tag in value:
                    return [faults.mismatch(tags, value[tag], (*path, tag)), *others]
                if len(others) < len(closest):
                    return [faults.missing({"anyOf": tags}, (*path, tag)), *others]
            fitting = tagged or fitting
        return self._closest(fitting, value, path)

    def _closest(self, branches: list[Schema], value: Any, path: Path) -> list[Fault]:
        def distance(branch: Schema) -> tuple[int, bool, int]:
            names = branch.get("properties", {}) if isinstance(value, dict) else ()
            found = self.faults(branch, value, path)
            shared = sum(name in value for name in names)
            shared += sum(fault.did_you_mean in names for fault in found)
            return -shared, faults.choices(branch) is not None, len(found)

        return self.faults(min(branches, key=distance), value, path)

    def _branches(self, union: list[Any], seen: set[int]) -> Iterator[Schema]:
        for branch in union:
            if isinstance(branch, bool) or id(branch) in seen:
                continue
            seen.add(id(branch))
            keywords = branch.keys() - {"description", "default"}
            if keywords == {"$ref"}:
                yield from self._branches([self._checker.resolve(branch["$ref"])], seen)
            elif keywords == {"anyOf"}:
                yield from self._branches(branch["anyOf"], seen)
            else:
                yield branch


def member_schemas(node: Schema, name: str) -> list[Schema | bool]:
    """Returns every schema that an object's member of this name must fit."""
    properties = node.get("properties", {})
    schemas = [properties[name]] if name in properties else []
    for pattern, schema in node.get("patternProperties", {}).items():
        if satisfies({"pattern": pattern}, name):
            schemas.append(schema)
    return schemas or [node.get("additionalProperties", True)]


def item_schema(node: Schema, index: int) -> Schema | bool:
    leading = node.get("prefixItems", ())
    schema: Schema | bool = (
        leading[index] if index < len(leading) else node.get("items", True)
    )
    return schema


def has_type_of(branch: Schema | bool, value: object) -> bool:
    if isinstance(branch, bool):
        return branch
    return "type" not in branch or satisfies({"type": branch["type"]}, value)


def _discriminator(branches: list[Schema]) -> str | None:
    """Returns a property whose listed values tell the branches apart, if any."""
    for name in branches[0].get("properties", {}):
        lists = [faults.choices(b.get("properties", {}).get(name)) for b in branches]
        if None not in lists and any(other != lists[0] for other in lists):
            return str(name)
    return None
