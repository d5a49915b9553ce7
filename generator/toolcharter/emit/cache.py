"""Remembers what was rendered, so that an unchanged package is not rendered again.

The record is in the user's cache folder. In the package, a pull request could edit a
file and forge the record to match.
"""

import functools
import hashlib
import importlib.util
import json
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from toolcharter.emit import manifest
from toolcharter.emit.runtime_copy import source_names
from toolcharter.overlay.settings import Settings
from toolcharter_runtime.contract import Contracts

_LIBRARIES = ("datamodel_code_generator", "jinja2", "jsonschema_rs", "httpx2", "ruff")
_SLOT_DIGITS = 3  # A new entry replaces the one in its slot, which bounds the folder.


def remember(
    contracts: Contracts, settings: Settings, fake_api: object, files: Mapping[str, str]
) -> None:
    """Records that these inputs give these files. A failure here only costs time."""
    key = _key(contracts, settings, fake_api, files)
    with suppress(OSError, RuntimeError):
        if not _is_known(key):
            _slot(key).parent.mkdir(parents=True, exist_ok=True)
            _slot(key).write_text(key, encoding="ascii")


def recall(
    contracts: Contracts, settings: Settings, fake_api: object, out: Path
) -> dict[str, str] | None:
    """Returns the files on disk, if they are exactly what rendering would give."""
    package = contracts["package"]
    listing = out / package / manifest.NAME
    with suppress(OSError, RuntimeError, UnicodeError):
        names = manifest.read_manifest(_content(listing), package, str(listing))
        files = {name: _content(out / name).decode("utf-8") for name in sorted(names)}
        if _is_known(_key(contracts, settings, fake_api, files)):
            return files
    return None


def _content(path: Path) -> bytes:
    if not path.is_file():  # A pipe or a device might never end.
        raise FileNotFoundError(path)
    return path.read_bytes().replace(b"\r\n", b"\n")


def _key(
    contracts: Contracts, settings: Settings, fake_api: object, files: Mapping[str, str]
) -> str:
    contents = {name: text.encode("utf-8") for name, text in files.items()}
    facts = [_generator(), contracts, repr(settings), fake_api]
    facts.append(manifest.manifest_text(contents))
    return hashlib.sha256(json.dumps(facts).encode("ascii")).hexdigest()


@functools.cache
def _generator() -> str:
    """Returns a hash that changes with toolcharter's files or rendering libraries."""
    files = []
    for package in ("toolcharter", "toolcharter.templates", "toolcharter_runtime"):
        root = importlib.import_module(package).__path__[0]
        files += [f"{root}/{name}" for name in source_names(Path(root))]
    found = map(importlib.util.find_spec, _LIBRARIES)  # This does not import them.
    files += [library.origin for library in found if library and library.origin]
    stamps = [
        (s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in map(os.stat, files)
    ]
    return hashlib.sha256(
        ascii([sys.version, files, stamps]).encode("ascii")
    ).hexdigest()


def _is_known(key: str) -> bool:
    return _slot(key).is_file() and _slot(key).read_bytes() == key.encode("ascii")


def _slot(key: str) -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME", ""))
    if not folder.is_absolute():
        folder = Path.home() / ".cache"
    return folder / "toolcharter" / key[:_SLOT_DIGITS]
