"""What APIs call the arguments that page through a list, and the list itself."""

import re

from .wire import Schema

LISTS = ("data", "items", "records", "results", "values", "value", "content")
SIZE = re.compile(
    r"(per|page|max)\W?_?(page|size|len|results|items)|(^|[\W_])(limit|size|top|count)\b",
    re.IGNORECASE,
)
NUMBER = re.compile(r"_?page([\W_]?(number|num|no|index)\]?)?", re.IGNORECASE)
_POSITION = re.compile(
    "page|offset|cursor|after|before|start|since|skip|token|marker|from|next|continu",
    re.IGNORECASE,
)


def is_position(name: str) -> bool:
    return _POSITION.search(name) is not None and not SIZE.search(name)


def first_of(schema: Schema, kind: str) -> int:
    """The page or offset that an absent argument with this schema stands for."""
    first = schema.get("default", schema.get("minimum"))
    return int(first) if first in (0, 1) else int(kind == "page")
