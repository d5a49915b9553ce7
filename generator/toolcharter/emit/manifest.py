"""The record of the files that toolcharter wrote, and so may replace or delete.

It has one line for each file, so that both sides of a merge conflict stay readable.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Mapping

from toolcharter.diagnostics import Place, unusable

NAME = ".toolcharter-manifest"
_FORMAT = 1
_FORMAT_LINE = re.compile(r"format ([0-9]{1,9})")
_FILE_LINE = re.compile(r"([0-9a-f]{32}) (\S+)")
_SEGMENT = r"\w[\w.-]*"


def digest(content: bytes) -> str:
    """The same for a checkout with CRLF line ends."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:32]


def manifest_text(files: Mapping[str, bytes]) -> str:
    lines = [
        "# toolcharter wrote these files. After a merge conflict, generate again.",
        f"format {_FORMAT}",
        *(f"{digest(files[name])} {name}" for name in sorted(files)),
    ]
    return "\n".join(lines) + "\n"


def read_manifest(content: bytes, package: str, file: str) -> dict[str, set[str]]:
    """The digests recorded for each path. A line that makes no sense claims nothing."""
    # Anyone who can send a pull request can edit this file, so it may claim only
    # the places where the generator writes.
    allowed = re.compile(
        rf"({re.escape(package)}|tests)(/{_SEGMENT})+|pyproject\.toml|README\.md"
        rf"|{re.escape(package)}/\.(gitattributes|ruff\.toml)"
    )
    digests = defaultdict(set)
    lines = content.decode("utf-8-sig", "replace").splitlines()
    for number, line in enumerate(lines, 1):
        if (version := _FORMAT_LINE.fullmatch(line)) and int(version[1]) > _FORMAT:
            raise unusable(
                Place(file, number),
                f"A newer toolcharter wrote this package (manifest {line}).",
                "Upgrade toolcharter.",
            )
        if (entry := _FILE_LINE.fullmatch(line)) and allowed.fullmatch(entry[2]):
            digests[entry[2]].add(entry[1])
    return dict(digests)
