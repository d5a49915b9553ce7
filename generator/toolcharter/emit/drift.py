"""How the files on disk differ from a build. Nothing here writes."""

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path, PurePosixPath

from toolcharter.diagnostics import Place, unusable
from toolcharter.emit import manifest

_MODULE_SUFFIXES = {".py", ".pyi", ".pyc", ".pyd", ".so"}


class State(StrEnum):
    MISSING = "missing"
    STALE = "stale"  # It is as toolcharter wrote it, but the build has changed.
    EDITED = "edited"
    FOREIGN = "foreign"  # Someone else's file is where the build needs to write.
    LEFTOVER = "leftover"  # It is as toolcharter wrote it, but no longer generated.
    ABANDONED = "abandoned"  # It is a leftover that someone has edited.
    STRAY = "stray"  # It is someone else's module inside the package.


@dataclass(frozen=True)
class Drift:
    out: Path
    package: str
    files: dict[str, bytes]  # These are the build and its manifest, by path in `out`.
    states: dict[str, State]  # It has only the paths that differ.
    retired: list[str]  # These are recorded but no longer generated, and may be gone.

    def having(self, *states: State) -> list[str]:
        return [name for name, state in self.states.items() if state in states]

    @property
    def to_write(self) -> list[str]:
        return [name for name in self.files if name in self.states]

    @property
    def to_delete(self) -> list[str]:
        return self.having(State.LEFTOVER)


def find_drift(out: Path, package: str, texts: Mapping[str, str]) -> Drift:
    files = {name: texts[name].encode("utf-8") for name in sorted(texts)}
    own = f"{package}/{manifest.NAME}"
    contracts = json.loads(texts.get(f"{package}/contracts.json", "{}"))
    tools = [tool["name"] for tool in contracts.get("tools", ())]
    files[own] = manifest.manifest_text(files, tools).encode("utf-8")
    try:
        found = {name: _read_target(out, name) for name in files}
        listing = found[own] or b""
        recorded = manifest.read_manifest(listing, package, str(out / own))
        # The manifest cannot list itself, and is ours whatever it holds.
        recorded[own] = {manifest.digest(listing)}

        def is_intact(name: str, content: bytes) -> bool:
            return manifest.is_as_written(name, content, recorded[name], listing)

        states = {}
        for name, content in found.items():
            if content is None:
                states[name] = State.MISSING
            elif manifest.digest(content) == manifest.digest(files[name]):
                continue
            elif name not in recorded:
                states[name] = State.FOREIGN
            else:
                states[name] = State.STALE if is_intact(name, content) else State.EDITED
        states |= dict.fromkeys(
            sorted(set(_modules(out, package)) - {*files}), State.STRAY
        )
        retired = [
            n for n in sorted(recorded.keys() - files.keys()) if not _link_among(out, n)
        ]
        for name in retired:
            if (out / name).is_file():
                intact = is_intact(name, (out / name).read_bytes())
                states[name] = State.LEFTOVER if intact else State.ABANDONED
    except OSError as error:
        raise unusable(
            Place(str(error.filename or out)),
            f"Cannot read this: {error.strerror}.",
            "Check the path and its permissions, or choose another folder with --out.",
        ) from None
    return Drift(out, package, files, states, retired)


def _read_target(out: Path, name: str) -> bytes | None:
    if link := _link_among(out, name):
        raise unusable(
            Place(str(link)),
            "This is a symbolic link, and toolcharter does not write through links.",
            "Remove it, or point `out` at the real folder.",
        )
    path = out / name
    if not path.exists():
        return None
    if not path.is_file():
        raise unusable(
            Place(str(path)),
            "The package needs a file here, and this is not one.",
            "Move it away, or choose another folder with --out.",
        )
    return path.read_bytes()


def _link_among(out: Path, name: str) -> Path | None:
    """Returns the first symbolic link below `out`. `out` itself may be a link."""
    path = out
    for part in PurePosixPath(name).parts:
        if (path := path / part).is_symlink():
            return path
    return None


def _modules(out: Path, package: str) -> Iterator[str]:
    """Yields everything in the package folder that Python could import."""
    for folder, folders, names in os.walk(out / package):
        folders[:] = [f for f in folders if f.isidentifier() and f != "__pycache__"]
        for name in (*folders, *names):
            path = Path(folder, name)
            if name in folders:
                is_module = path.is_symlink()
            else:
                is_module = path.suffix in _MODULE_SUFFIXES and name[0] != "."
            if is_module:
                yield path.relative_to(out).as_posix()
