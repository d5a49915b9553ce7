"""The versions of a package that `toolcharter diff` compares."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from toolcharter.cli.building import shown
from toolcharter.cli.terminal import progress
from toolcharter.diagnostics import Place, unusable
from toolcharter.diff import stored
from toolcharter.diff.revision import Revision
from toolcharter.diff.runtime_change import Runtime, RuntimeChange
from toolcharter.emit.runtime_copy import runtime_files
from toolcharter_runtime.contract import Contracts

if TYPE_CHECKING:
    from toolcharter.build import Build


@dataclass(frozen=True)
class Version:
    file: Path  # where these contracts are, or would be, stored
    contracts: Contracts | None
    built: "Build | None" = None  # if they come from an overlay


@dataclass
class Reader:
    spec: tuple[str, ...]
    out: Path | None
    allow_remote_refs: bool
    has_built: bool = False

    def read(self, path: Path) -> Version:
        """Reads a contracts.json or a package, or builds an overlay in memory."""
        if path.suffix.lower() in (".yaml", ".yml"):
            return self._build(path)
        if path.is_dir() or not (path.suffix or path.exists()):
            path /= stored.FILE_NAME
        if not path.exists():
            return Version(path, None)
        data = stored.parse_json(path.read_bytes(), str(path))
        keys = data.keys() if isinstance(data, dict) else set()
        if "format" not in keys and keys & {"toolcharter", "overlay"}:
            return self._build(path)
        return Version(path, stored.as_contracts(data, str(path)))

    def _build(self, overlay: Path) -> Version:
        from toolcharter.build import build_contracts

        self.has_built = True
        with progress(f"Building {overlay}..."):
            built = build_contracts(
                overlay,
                spec=self.spec,
                out=self.out,
                allow_remote_refs=self.allow_remote_refs,
            )
        file = built.out / built.package / stored.FILE_NAME
        return Version(file, built.contracts, built)


def since(
    name: str, paths: Sequence[Path], reader: Reader
) -> Iterator[tuple[Contracts | None, Version]]:
    """Returns each package as it was at the revision `name`, and as it is."""
    if not (paths := paths or Revision(name, Path.cwd()).contract_files()):
        raise unusable(
            Place(f"--against {name}"),
            "This repository holds no generated package.",
            "Generate one, or name its contracts.json.",
        )
    for new in {(v := reader.read(path)).file: v for path in paths}.values():
        content = Revision(name, new.file).read(new.file)
        if content is None:
            require(new)
            yield None, new
        else:
            yield stored.parse_contracts(content, f"{name}:{shown(new.file)}"), new


def runtime_changes(name: str, versions: Sequence[Version]) -> Iterator[RuntimeChange]:
    for version in versions:
        folder, built = version.file.parent, version.built
        old = Runtime.at(Revision(name, folder), folder)
        if built:
            files = runtime_files(built.contracts, built.settings)
            new = Runtime.about_to_be(files)
        else:
            new = Runtime.on_disk(folder)
        if version.contracts and old and new and old != new:
            yield RuntimeChange(version.contracts["package"], old, new)


def require(version: Version) -> None:
    if version.contracts is None:
        raise unusable(
            Place(str(version.file)),
            "There is no such file.",
            "Name a contracts.json, a generated package's folder or an overlay.",
        )
