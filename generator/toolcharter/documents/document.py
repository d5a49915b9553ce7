"""A document's values, and the line on which each was written."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

from toolcharter.diagnostics import Place, UnusableInput, unusable
from toolcharter.documents import sources
from toolcharter.documents.applications import application_named, spec_of
from toolcharter.documents.json_reader import JsonReader
from toolcharter.documents.limits import Key, Keys

_JSON_START = re.compile(r'(?a)\s*(\[\s*)*\{\s*["}/]|\s*\[\s*["\[\]]|\s*/[/*]')


class _Reader(Protocol):
    data: Any

    def line(self, keys: Keys) -> int: ...


@dataclass(frozen=True, eq=False)
class Document:
    name: str  # Messages use this name.
    uri: str  # The references in it are relative to this.
    # It holds only JSON values. YAML aliases share theirs, so copy before changing any.
    data: Any = field(repr=False)
    _line: Callable[[Keys], int | None] = field(repr=False)

    def place(self, *keys: Key) -> Place:
        """Returns the line of that key or index, or else of its nearest parent."""
        return Place(self.name, self._line(keys))


def read_document(
    source: str | Path,
    *,
    strict_keys: bool = False,
    may_visit: Callable[[str], bool] = lambda url: True,
) -> Document:
    """Reads a file or an http(s) URL. Its content, not its name, decides the format.

    `may_visit` judges each URL on the way, so a redirect cannot lead elsewhere.
    """
    if sources.is_url(source):
        name = sources.public_url(str(source))
        content, uri = sources.download(str(source), may_visit)
        return _parsed(sources.as_text(content, name), name, uri, strict_keys)
    path, name = Path(source), str(source)
    text = sources.as_text(sources.read_file(path), name)
    return _parsed(text, name, path.resolve().as_uri(), strict_keys)


def read_spec(source: str) -> Document:
    """Reads as `read_document` does, or gets the spec from a `module:app`."""
    if (application := application_named(source)) is None:
        return read_document(source)
    uri = (application.folder.resolve() / "openapi.json").as_uri()
    text = sources.as_text(spec_of(application, source), source)
    document = _parsed(text, source, uri, strict_keys=False)
    return replace(document, _line=lambda _: None)  # There is no file to look in.


def _parsed(text: str, name: str, uri: str, strict_keys: bool) -> Document:
    sources.refuse_other_content(text, name)
    read = _read_json if _JSON_START.match(text[:4096]) else _read_yaml
    reader = read(text, name, strict_keys)
    if reader.data is None:
        remedy = "Check that it was saved or downloaded."
        raise unusable(Place(name), "The file is empty.", remedy)
    return Document(name, uri, reader.data, reader.line)


def _read_json(text: str, name: str, strict_keys: bool) -> _Reader:
    try:
        return JsonReader(text, name, strict_keys=strict_keys)
    except UnusableInput:
        # YAML's flow style can start like JSON. Only a file that claims to be YAML is
        # tried as such, since YAML would take a slip in JSON for unquoted text.
        if name.lower().endswith((".yaml", ".yml")):
            with suppress(UnusableInput):
                return _read_yaml(text, name, strict_keys)
        raise


def _read_yaml(text: str, name: str, strict_keys: bool) -> _Reader:
    from toolcharter.documents.yaml_reader import YamlReader

    return YamlReader(text, name, strict_keys=strict_keys)
