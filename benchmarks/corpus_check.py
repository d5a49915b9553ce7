"""Has openapi-core judge a request that a tool sent."""

import warnings
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import parse_qsl, unquote, urlsplit

from jsonschema_path import SchemaPath
from openapi_core import V30RequestValidator, V31RequestValidator, V32RequestValidator
from openapi_core.deserializing.media_types.util import json_loads, plain_loads
from openapi_core.templating.datatypes import TemplateResult
from openapi_core.templating.paths.finders import APICallPathFinder
from openapi_core.templating.paths.iterators import TemplatePathsIterator
from openapi_core.testing import MockRequest
from werkzeug.datastructures import ImmutableMultiDict
from werkzeug.http import parse_cookie

from tests.support.recorder import Received
from toolcharter.documents import read_document
from toolcharter.spec.model import OperationEntry

_VALIDATORS = {
    "3.0": V30RequestValidator,
    "3.1": V31RequestValidator,
    "3.2": V32RequestValidator,
}


class CannotCheck(Exception):
    """openapi-core cannot read this part of the spec."""


def _refuse_to_fetch(uri: str) -> NoReturn:
    raise CannotCheck(f"it would fetch '{uri}'")


class Validator:
    """Checks the method, path, parameters and body, but not the credentials."""

    def __init__(self, spec: Path) -> None:
        self._path = spec.resolve()

    @cached_property
    def _spec(self) -> Any:
        return read_document(self._path).data

    def errors(
        self, entry: OperationEntry, received: Received, servers: list[str]
    ) -> list[str]:
        validator = _VALIDATORS.get(str(self._spec.get("openapi"))[:3])
        if validator is None:
            raise CannotCheck("it does not read Swagger 2.0")
        if "?" in entry.path:
            raise CannotCheck("it cannot match a path that holds a query")
        request = _as_openapi_request(received)
        media_type = request.content_type.partition(";")[0].lower()
        loads = json_loads if media_type.endswith("json") else plain_loads
        is_text = media_type.endswith(("json", "xml")) or media_type.startswith("text/")
        try:
            with warnings.catch_warnings(action="ignore"):
                checker = validator(
                    self._with_servers(entry, servers),
                    path_finder_cls=_finder_of(_matchable(entry)),
                    extra_media_type_deserializers={media_type: loads}
                    if is_text
                    else {},
                )
                return [_explain(error) for error in checker.iter_errors(request)]
        except Exception as error:
            raise CannotCheck(f"it raises {type(error).__name__}") from error

    def _with_servers(self, entry: OperationEntry, servers: list[str]) -> SchemaPath:
        """The spec, with this operation at `servers` and open to all."""
        method = entry.method.lower()
        item = self._spec["paths"][entry.path]
        roots = [{"url": urlsplit(url).path or "/"} for url in servers]
        item = item | {"servers": roots, method: item[method] | {"security": []}}
        spec = self._spec | {"paths": self._spec["paths"] | {_matchable(entry): item}}
        return SchemaPath.from_dict(
            spec,
            base_uri=self._path.as_uri(),
            handlers=dict.fromkeys(("http", "https", "ftp"), _refuse_to_fetch),
        )


def _matchable(entry: OperationEntry) -> str:
    """Specs add fragments to tell operations on one path apart. None is sent."""
    return entry.path.partition("#")[0]


def _finder_of(path: str) -> type[APICallPathFinder]:
    """Match one path only, so that a request cannot pass as another operation's."""

    class OnePath(TemplatePathsIterator):
        def __call__(self, name: str, spec: SchemaPath, base_url: Any = None) -> Any:
            alone = SchemaPath.from_dict({"paths": {path: {}}})
            for found in super().__call__(name, alone, base_url):
                # Each style looks its value up as a URI template would name it.
                values = {
                    f"{prefix}{variable}{suffix}": value
                    for variable, value in found.path_result.variables.items()
                    for prefix in ("", ".", ";")
                    for suffix in ("", "*")
                }
                yield spec / "paths" / path, TemplateResult(path, values)

    class Finder(APICallPathFinder):
        paths_iterator = OnePath("paths")

    return Finder


def _as_openapi_request(received: Received) -> MockRequest:
    path, _, query = received.target.partition("?")
    request = MockRequest(
        "http://127.0.0.1",
        received.method,
        unquote(path),
        headers=dict(received.headers),
        data=received.body,
        content_type=received.headers.get("content-type", ""),
    )
    pairs = parse_qsl(query, keep_blank_values=True)
    request.parameters.query = ImmutableMultiDict(pairs)
    request.parameters.cookie = parse_cookie(received.headers.get("cookie"))
    return request


def _explain(error: BaseException) -> str:
    cause = error.__cause__
    details = [each.message for each in getattr(cause, "schema_errors", ())]
    return f"{type(error).__name__}: {error}: {'; '.join(details) or cause}"
