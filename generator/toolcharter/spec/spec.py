"""A loaded spec: a cheap index, and operations and schemas on demand."""

from collections.abc import Mapping, Sequence
from typing import Any

from toolcharter.diagnostics import Diagnostic, Place
from toolcharter.documents import Key
from toolcharter.spec.files import Files
from toolcharter.spec.index import Listed, index_operations
from toolcharter.spec.model import Operation, OperationEntry, RawSchema
from toolcharter.spec.references import References
from toolcharter.spec.servers import check_variables


class Spec:
    def __init__(
        self, files: Files, *, is_json_schema: bool, server_variables: Mapping[str, str]
    ) -> None:
        self.name = files.root.name
        self.data: dict[str, Any] = files.root.data
        self.is_json_schema = is_json_schema
        self._root = files.root.top
        self._references = References(files)
        self._server_variables = server_variables
        index = index_operations(self._root, self._references)
        self._listed = index.operations
        self.entries: Sequence[OperationEntry] = [
            listed.entry for listed in self._listed.values()
        ]
        # Why the operations of some paths are missing from `entries`.
        self.unreadable: Sequence[Diagnostic] = index.unreadable
        if server_variables:
            levels = [self._root]
            for listed in self._listed.values():
                levels += [listed.node, *listed.path_items]
            check_variables(levels, self._root, server_variables)

    def find(self, selector: str) -> list[OperationEntry]:
        """The operations with this operationId, else the one at "METHOD /path"."""
        selector = selector.strip()
        if by_id := [entry for entry in self.entries if entry.id == selector]:
            return by_id
        method, _, path = selector.partition(" ")
        for spelling in (method, method.upper()):
            if listed := self._listed.get((spelling, path.strip())):
                return [listed.entry]
        return []

    def operation(self, entry: OperationEntry) -> Operation:
        # openapi-pydantic is slow to import, and listing operations does not need it.
        from toolcharter.spec.operations import read_operation

        return read_operation(
            self._of(entry), self._root, self._references, self._server_variables
        )

    def raw_operation(self, entry: OperationEntry) -> Mapping[str, Any]:
        """The operation as written and patched, extensions included."""
        value = self._of(entry).node.value
        return value if isinstance(value, dict) else {}

    def raw_path_parameters(self, entry: OperationEntry) -> list[Any]:
        """What the operation's path declares for all of its operations."""
        return [item["parameters"].value for item in self._of(entry).path_items]

    def resolve(self, ref: str) -> RawSchema:
        """The schema that a `$ref` from any schema of this spec names. One hop."""
        return self._references.resolve(ref)

    def place(self, entry: OperationEntry, *keys: Key) -> Place:
        """Where the operation, or a key in it, is written: in the spec or a patch."""
        node = self._of(entry).node
        return node.file.place(*node.keys, *keys)

    def place_at(self, *keys: Key) -> Place:
        """The same for any key of `data`."""
        return self._root.file.place(*keys)

    def _of(self, entry: OperationEntry) -> Listed:
        return self._listed[entry.method, entry.path]
