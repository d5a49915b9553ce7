"""Files as they were at a git revision."""

import io
import os
import subprocess
from pathlib import Path, PurePosixPath

from toolcharter.diagnostics import Place, unusable
from toolcharter.diff.stored import FILE_NAME
from toolcharter.emit import manifest


class Revision:
    def __init__(self, name: str, near: Path) -> None:
        """Opens the revision `name` of the repository that holds `near`."""
        self.name = name
        near = Path(os.path.realpath(near))
        self._root = next(path for path in (near, *near.parents) if path.is_dir())
        top = self._git(
            ["rev-parse", "--show-toplevel"],
            "Use --against inside a git checkout, or compare two files.",
        )
        self._root = Path(os.path.realpath(os.fsdecode(top.removesuffix(b"\n"))))
        commit = self._git(
            ["rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}"],
            "Check the name, or fetch it: CI often clones one commit only "
            "(actions/checkout needs `fetch-depth: 0`).",
        )
        self._commit = commit.decode("ascii").strip()

    def read(self, path: Path) -> bytes | None:
        """Returns the file at this revision, or None if it did not exist."""
        inside = self._inside(path)
        if not self._git(["ls-tree", self._commit, "--", inside]):
            return None
        return self._git(["cat-file", "blob", f"{self._commit}:{inside}"])

    def read_folder(self, folder: Path) -> dict[str, bytes]:
        """Returns the folder's files at this revision, by POSIX path."""
        prefix = f"{self._inside(folder)}/"
        listing = self._git(["ls-tree", "-rz", self._commit, "--", prefix])
        entries = [line.split(maxsplit=3) for line in listing.split(b"\0") if line]
        blobs = {name: key for _, kind, key, name in entries if kind == b"blob"}
        asked = b"".join(key + b"\n" for key in blobs.values())
        stream = io.BytesIO(self._git(["cat-file", "--batch"], given=asked))
        files = {}
        for name in blobs:
            size = int(stream.readline().split()[-1])
            files[os.fsdecode(name).removeprefix(prefix)] = stream.read(size + 1)[:-1]
        return files

    def contract_files(self) -> list[Path]:
        """Finds every package's contracts, at this revision or in the working tree."""
        then = self._git(["ls-tree", "-rz", "--name-only", self._commit])
        now = self._git(["ls-files", "-z", "-c", "-o", "--exclude-standard"])
        names = {os.fsdecode(name) for name in (then + now).split(b"\0")}
        marks = (manifest.NAME, "CONTRACTS.md")  # other files are named contracts.json
        packages = {n.removesuffix(m) for n in names for m in marks if n.endswith(m)}
        return [
            self._root / PurePosixPath(file)
            for file in sorted({package + FILE_NAME for package in packages} & names)
        ]

    def _inside(self, path: Path) -> str:
        real = Path(os.path.realpath(path))
        # A link may lead out of the repository, and git then holds the link alone.
        if not real.is_relative_to(self._root):
            real = Path(os.path.realpath(path.parent), path.name)
        return real.relative_to(self._root).as_posix()

    def _git(
        self,
        arguments: list[str],
        remedy: str = "Check the checkout.",
        given: bytes = b"",
    ) -> bytes:
        place = Place(f"--against {self.name}")
        command = ["git", "--literal-pathspecs", "-C", str(self._root), *arguments]
        try:
            done = subprocess.run(
                command, input=given, capture_output=True, check=False
            )
        except OSError as error:
            message = f"Cannot run git: {error.strerror}."
            raise unusable(
                place, message, "Install git, or compare two files."
            ) from None
        if done.returncode:
            said = done.stderr.decode("utf-8", "replace").strip().partition("\n")[0]
            raise unusable(place, f"git says: {said.rstrip('.')}.", remedy)
        return done.stdout
