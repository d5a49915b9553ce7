"""The generator of a released commit, installed from this repository's history."""

import io
import os
import subprocess
import sys
import tarfile
from pathlib import Path

COMMITS = {1: "df81ba6", 2: "b830d45"}  # by the latest edition that each reads
COMMIT = COMMITS[1]  # the benchmarks compare with the first

_ROOT = Path(__file__).parents[2]


def is_in_history(commit: str = COMMIT) -> bool:
    """Returns False in a shallow clone or a source archive."""
    command = ["git", "cat-file", "-e", f"{commit}^{{commit}}"]
    try:
        found = subprocess.run(command, cwd=_ROOT, capture_output=True, check=False)
    except OSError:
        return False
    return found.returncode == 0


class Released:
    """It borrows this environment's libraries, which are the versions that it pins."""

    def __init__(self, folder: Path, edition: int = 1) -> None:
        self.edition, commit = edition, COMMITS[edition]
        self.source, self._installed = folder / "source", folder / "installed"
        if self._installed.exists():  # The benchmarks keep theirs between runs.
            return
        archive = subprocess.check_output(["git", "archive", commit], cwd=_ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(self.source, filter="data")
        pip = [sys.executable, "-m", "pip", "--disable-pip-version-check", "--quiet"]
        install = [
            "install",
            "--no-deps",
            f"--target={self._installed}",
            str(self.source),
        ]
        subprocess.run([*pip, *install], check=True, capture_output=True)

    @property
    def environment(self) -> dict[str, str]:
        return {"PYTHONPATH": str(self._installed)}

    def toolcharter(self, *arguments: object) -> "subprocess.CompletedProcess[str]":
        return subprocess.run(
            [sys.executable, "-m", "toolcharter", *map(str, arguments)],
            env=os.environ | self.environment,
            capture_output=True,
            text=True,
            check=False,
        )
