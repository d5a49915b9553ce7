"""The generator of the released commit, installed from this repository's history."""

import io
import os
import subprocess
import sys
import tarfile
from pathlib import Path

COMMIT = "df81ba6"

_ROOT = Path(__file__).parents[2]


def is_in_history() -> bool:
    """Not in a shallow clone or a source archive."""
    command = ["git", "cat-file", "-e", f"{COMMIT}^{{commit}}"]
    try:
        found = subprocess.run(command, cwd=_ROOT, capture_output=True, check=False)
    except OSError:
        return False
    return found.returncode == 0


class Released:
    """It borrows this environment's libraries, which are the versions that it pins."""

    def __init__(self, folder: Path) -> None:
        self.source, self._installed = folder / "source", folder / "installed"
        archive = subprocess.check_output(["git", "archive", COMMIT], cwd=_ROOT)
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
