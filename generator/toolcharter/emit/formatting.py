"""Formats generated Python with the pinned ruff, whatever is on PATH or configured.

The text goes through pipes, so a run that is killed leaves no file behind.
"""

import subprocess

from ruff import find_ruff_bin

_OPTIONS = ("--isolated", "--no-cache", "--quiet", "--target-version", "py311")


def formatted(source: str) -> str:
    return _ruff(source, "format")


def tidied(source: str, package: str) -> str:
    """Sorts the imports, `__all__` and unions, and then formats the source."""
    fixed = _ruff(
        source,
        *("check", "--fix-only", "--select", "I,F401,RUF022,RUF036,PYI030"),
        # Without this, the working directory would decide what is first party.
        *("--config", "src = []"),
        *("--config", f"lint.isort.known-first-party = ['{package}']"),
    )
    return formatted(fixed)


def _ruff(source: str, *arguments: str) -> str:
    command = [find_ruff_bin(), *arguments, *_OPTIONS, "-"]
    done = subprocess.run(
        command, input=source.encode("utf-8"), stdout=subprocess.PIPE, check=True
    )
    return done.stdout.decode("utf-8")
