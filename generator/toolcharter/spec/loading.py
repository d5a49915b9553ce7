"""From a path or a URL to a patched spec of a known version."""

import re
from collections.abc import Mapping, Sequence
from types import MappingProxyType

from toolcharter.diagnostics import Place, UnusableInput, unusable
from toolcharter.documents import Document, read_spec
from toolcharter.spec.files import Files
from toolcharter.spec.nodes import File, Node, kind_of
from toolcharter.spec.patches import patched
from toolcharter.spec.spec import Spec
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
