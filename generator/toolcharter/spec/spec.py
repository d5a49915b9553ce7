"""Loads and patches a spec, and reads its operations and schemas on demand."""

import re
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any

from toolcharter.diagnostics import Diagnostic, Place, UnusableInput, unusable
from toolcharter.documents import Document, Key, read_spec
from toolcharter.spec.files import Files
from toolcharter.spec.index import Listed, index_operations
from toolcharter.spec.model import Operation, OperationEntry, RawSchema
from toolcharter.spec.nodes import File, Node, kind_of
from toolcharter.spec.patches import patched
from toolcharter.spec.references import References
from toolcharter.spec.servers import check_variables
from toolcharter_runtime.text import shorten

_CONVERT = "Convert it to OpenAPI first."
_NAME_THE_SPEC = "Name the API's OpenAPI document in its place."
_OTHER_FORMATS = (
    ("toolcharter", "a toolcharter overlay", _NAME_THE_SPEC),
    ("overlay", "an OpenAPI Overlay document", "List it under `patches`."),
    ("arazzo", "an Arazzo workflow", _NAME_THE_SPEC),
    ("asyncapi", "an AsyncAPI document", _NAME_THE_SPEC),
    ("swaggerVersion", "a Swagger 1 document", _CONVERT),
    ("discoveryVersion", "a Google Discovery document", _CONVERT),
    ("item", "a Postman collection", _CONVERT),
    ("collection", "a Postman collection", _CONVERT),
    ("__export_format", "an Insomnia export", _CONVERT),
    ("log", "a HAR recording", _CONVERT),
    ("baseUri", "a RAML document", _CONVERT),
    ("$schema", "a JSON Schema", _NAME_THE_SPEC),
)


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
        # These say why the operations of some paths are missing from `entries`.
        self.unreadable: Sequence[Diagnostic] = index.unreadable
        if server_variables:
            levels = [self._root]
            for listed in self._listed.values():
                levels += [listed.node, *listed.path_items]
            check_variables(levels, self._root, server_variables)

    def find(self, selector: str) -> list[OperationEntry]:
        """Returns the operations with this id, or else the one at "METHOD /path"."""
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
        """Returns the operation as written and patched, extensions included."""
        value = self._of(entry).node.value
        return value if isinstance(value, dict) else {}

    def raw_path_parameters(self, entry: OperationEntry) -> list[Any]:
        """Returns what the operation's path declares for all of its operations."""
        return [item["parameters"].value for item in self._of(entry).path_items]

    def resolve(self, ref: str) -> RawSchema:
        """Returns the schema that a `$ref` names, without following it further."""
        return self._references.resolve(ref)

    def place(self, entry: OperationEntry, *keys: Key) -> Place:
        """Returns where the operation, or a key in it, is in the spec or a patch."""
        node = self._of(entry).node
        return node.file.place(*node.keys, *keys)

    def place_at(self, *keys: Key) -> Place:
        """Returns where any key of `data` is in the spec or a patch."""
        return self._root.file.place(*keys)

    def _of(self, entry: OperationEntry) -> Listed:
        return self._listed[entry.method, entry.path]


def load_spec(
    source: str,
    *,
    patches: Sequence[Document] = (),
    allow_remote_refs: bool = False,
    server_variables: Mapping[str, str] = MappingProxyType({}),
) -> Spec:
    document = read_spec(source)
    if not isinstance(document.data, dict):
        raise unusable(
            Place(document.name),
            f"This is not an OpenAPI spec: it holds only {kind_of(document.data)}.",
            _NAME_THE_SPEC,
        )
    root = patched(document, patches)
    version = _version(root)
    paths = root.top["paths"]
    if paths.value and not isinstance(paths.value, dict):
        raise paths.error(f"`paths` is {kind_of(paths.value)}, not a mapping.")
    return Spec(
        Files(root, allow_remote_refs=allow_remote_refs),
        is_json_schema=version >= (3, 1),
        server_variables=server_variables,
    )


def _version(root: File) -> tuple[int, int]:
    top = root.top
    declared = top["openapi"] if "openapi" in top else top["swagger"]
    if declared.value is None:
        raise _not_a_spec(top)
    found = re.match(r"v?([23])(?:\.([0-9]{1,3}))?(?![0-9])", declared.text.strip())
    version = (int(found[1]), int(found[2] or 0)) if found else None
    if version is None or version not in ((2, 0), (3, 0), (3, 1), (3, 2)):
        raise declared.error(
            f"The version '{shorten(str(declared.value), 40)}' is not supported.",
            "Use Swagger 2.0, or OpenAPI 3.0, 3.1 or 3.2.",
        )
    return version


def _not_a_spec(top: Node) -> UnusableInput:
    place = Place(top.file.name)
    for key, kind, remedy in _OTHER_FORMATS:
        if key in top and "paths" not in top:
            return unusable(place, f"This is {kind}, not an OpenAPI spec.", remedy)
    return unusable(
        place,
        "This is not an OpenAPI spec: it has no `openapi` or `swagger` key.",
        "Add one, such as `openapi: 3.1.0`." if "paths" in top else _NAME_THE_SPEC,
    )
