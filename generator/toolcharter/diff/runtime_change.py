"""Whether the copied runtime changed. It is no contract, so this is no finding."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from toolcharter.diff.revision import Revision
from toolcharter.emit import runtime_copy
from toolcharter.emit.runtime_copy import FOLDER, VERSION_FILE
from toolcharter_runtime.text import printable


@dataclass(frozen=True)
class Runtime:
    version: str | None  # as recorded, which a hand edit does not change
    actual: str  # as its files would have it

    @classmethod
    def of(cls, files: Mapping[str, bytes], record: bytes | None) -> Self | None:
        version = runtime_copy.recorded_version(record)
        return cls(version, runtime_copy.version_of(files)) if files else None

    @classmethod
    def about_to_be(cls, files: Mapping[str, str]) -> Self | None:
        version = runtime_copy.version_of({n: t.encode() for n, t in files.items()})
        return cls(version, version) if files else None

    @classmethod
    def on_disk(cls, package: Path) -> Self | None:
        root, record = package / FOLDER, package / VERSION_FILE
        paths = {name: root / name for name in runtime_copy.source_names(root)}
        files = {name: p.read_bytes() for name, p in paths.items() if p.is_file()}
        return cls.of(files, record.read_bytes() if record.is_file() else None)

    @classmethod
    def at(cls, revision: Revision, package: Path) -> Self | None:
        files = revision.read_folder(package / FOLDER)
        files = {name: files[name] for name in files if runtime_copy.is_source(name)}
        return cls.of(files, revision.read(package / VERSION_FILE))


@dataclass(frozen=True)
class RuntimeChange:
    package: str
    old: Runtime
    new: Runtime

    def line(self, quote: Callable[[str], str] = printable) -> str:
        subject = f"The runtime of {quote(self.package)} changed"
        was, now = (
            quote(side.version) if side.version else "no recorded version"
            for side in (self.old, self.new)
        )
        if was == now:
            return f"{subject}, but not its version; run toolcharter check."
        return f"{subject} from {was} to {now}."
