"""Formats generated Python with the pinned ruff, whatever is on PATH or configured."""

import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from ruff import find_ruff_bin

_OPTIONS = ("--isolated", "--no-cache", "--quiet", "--target-version", "py311")


def formatted(files: Mapping[str, str]) -> dict[str, str]:
    modules = [name for name in files if name.endswith(".py")]
    with tempfile.TemporaryDirectory() as scratch:
        for name in modules:
            path = Path(scratch, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(files[name], encoding="utf-8", newline="\n")
        _ruff(scratch, "check", "--fix-only", "--select", "I,F401,RUF022,RUF036,PYI030")
        _ruff(scratch, "format")
        return dict(files) | {
            name: Path(scratch, name).read_text(encoding="utf-8") for name in modules
        }


def _ruff(folder: str, *arguments: str) -> None:
    command = [find_ruff_bin(), *arguments, *_OPTIONS, "--no-respect-gitignore", "."]
    subprocess.run(command, cwd=folder, check=True, stdin=subprocess.DEVNULL)
