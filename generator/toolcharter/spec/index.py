"""The operations that a spec has, found without reading any in full."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from toolcharter.diagnostics import Diagnostic, UnusableInput
from toolcharter.spec.model import OperationEntry
from toolcharter.spec.nodes import Node
from toolcharter.spec.references import References

_METHODS = frozenset(
    {"get", "put", "post", "delete", "options", "head", "patch", "trace", "query"}
)
_HTTP_TOKEN = re.compile(r"[-!#$%&'*+.^_`|~0-9A-Za-z]+")


@dataclass(frozen=True)
class Listed:
    entry: OperationEntry
    node: Node
    path_items: list[Node]  # The path's own comes first, then any that it refers to.


@dataclass
class Index:
    operations: dict[tuple[str, str], Listed] = field(default_factory=dict)
    unreadable: list[Diagnostic] = field(default_factory=list)


def index_operations(root: Node, references: References) -> Index:
    index = Index()
    for section in ("paths", "x-ms-paths"):
        for paths in references.chain(root[section]):
            for path, item in paths.members():
                if not path.startswith(("x-", "$ref")):
                    _add_path(index, path, item, references)
    return index


def _add_path(index: Index, path: str, item: Node, references: References) -> None:
    path_items = [item]
    try:
        path_items = references.chain(item)
    except UnusableInput as error:
        index.unreadable += error.diagnostics
    for path_item in path_items:
        for method, node in _operations(path_item):
            # It is reported if the operation is selected.
            with suppress(UnusableInput):
                node = references.follow(node)
            entry = OperationEntry(
                id=node["operationId"].text.strip() or None,
                method=method,
                path=path,
                summary=node["summary"].text or path_item["summary"].text,
                tags=tuple(node["tags"].texts),
                deprecated=node["deprecated"].value in (True, "true", "True", "yes"),
            )
            index.operations.setdefault((method, path), Listed(entry, node, path_items))


def _operations(path_item: Node) -> Iterator[tuple[str, Node]]:
    for key, node in path_item.members():
        if key.lower() in _METHODS:
            yield key.upper(), node
    for method, node in path_item["additionalOperations"].members():
        if _HTTP_TOKEN.fullmatch(method):
            yield method.upper() if method.lower() in _METHODS else method, node
