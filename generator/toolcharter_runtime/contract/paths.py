"""Dotted paths, as in `items[].sku`, where a name may itself hold dots."""

import re
from collections import ChainMap
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from .schema_paths import Names, forms, properties
from .wire import Schema

MAX_STEPS = 32
_STEP_END = re.compile(r"(?:\[\])*(?:\.|$)")


class Step(NamedTuple):
    name: str
    says_list: bool  # The name was written with [].
    rest: str


def is_too_long(path: str) -> bool:
    return path.count(".") >= MAX_STEPS


def first_step(path: str, names: Collection[str]) -> Step:
    """Splits off the longest of `names` that starts the path, or its first word."""
    if path in names:
        return Step(path, False, "")
    steps = [
        Step(path[: end.start()], "[" in end[0], path[end.end() :])
        for end in _STEP_END.finditer(path)
    ]
    return next((step for step in reversed(steps) if step.name in names), steps[0])


def resolve(path: str, schema: Schema) -> Names:
    """Returns the keys that a path names in a value of this schema.

    Only the schema decides where a name ends, so no caller can add a key with a dot
    in it and have that judged in place of the nested value.
    """
    keys: list[str] = []
    schemas = [schema]
    while path:
        holders = [form for form, _ in forms(schemas, schema)]
        declared = [properties(form) for form in holders]
        name, _, path = first_step(path, ChainMap(*declared))
        keys.append(name)
        schemas = [each[name] for each in declared if name in each] or [
            form.get("additionalProperties", {}) for form in holders
        ]
    return tuple(keys)


def value_at(value: Any, keys: Iterable[str | int]) -> Any:
    """Returns what these keys lead to through objects, or None if they lead nowhere."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
