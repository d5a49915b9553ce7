"""The URIs that a spec gives its own parts with `$self`, `$id` and `$anchor`."""

from contextlib import suppress
from typing import Any
from urllib.parse import urljoin

from toolcharter.documents import Keys
from toolcharter.spec.nodes import File, Node


def identifiers(file: File) -> dict[str, Node]:
    """The values in `file` that declare a URI."""
    base = _base(file)
    found = {base: file.top} if "$self" in file.top else {}
    pending: list[tuple[Any, Keys, str]] = [(file.data, (), base)]
    while pending:
        value, keys, base = pending.pop()
        if isinstance(value, list):
            children: Any = enumerate(value)
        elif isinstance(value, dict):
            children = value.items()
            if declared := _id(value):
                base = join(base, declared)
                found[base] = Node(value, file, keys)
            anchor = value.get("$anchor") or value.get("$dynamicAnchor")
            if isinstance(anchor, str):
                found[f"{base}#{anchor}"] = Node(value, file, keys)
        else:
            continue
        pending += [
            (child, (*keys, key), base)
            for key, child in children
            if isinstance(child, dict | list)
        ]
    return found


def scope(mention: Node) -> tuple[Node, str]:
    """The nearest schema with an `$id` around `mention`, else its file; and its URI."""
    nearest = node = mention.file.top
    base = _base(mention.file)
    for key in mention.keys:
        if declared := _id(node.value):
            nearest, base = node, join(base, declared)
        node = node[key]
    return nearest, base


def join(base: str, address: str) -> str:
    with suppress(ValueError):  # a malformed address is refused when it is opened
        address = urljoin(base, address) if address else base
    return address.partition("#")[0]


def _base(file: File) -> str:
    return join(file.uri, file.top["$self"].text)


def _id(schema: object) -> str:
    declared = schema.get("$id") if isinstance(schema, dict) else None
    return declared.partition("#")[0] if isinstance(declared, str) else ""
