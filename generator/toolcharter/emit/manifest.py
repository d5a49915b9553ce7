"""The record of the files that toolcharter wrote, and so may replace or delete.

It has one line for each file. In a file that holds several tools, each tool's lines
have their own digest, under that tool's heading. So where git can merge two branches'
files it merges their manifests too, and the result is right.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from toolcharter.diagnostics import Place, unusable

NAME = ".toolcharter-manifest"
_FORMAT = 1
_FORMAT_LINE = re.compile(r"format ([0-9]{1,9})")
_FILE_LINE = re.compile(r"([0-9a-f]{32}) (\S+)")
_TOOL_LINE = re.compile(r"^tool (\S+?)\r?$", re.MULTILINE)
_SEGMENT = r"\w[\w.-]*"
# This matches the line that starts a tool's part of a JSON, Python or Markdown file.
_TOOL_START = re.compile(
    rb'(?: {6}"name": "| {4}(?:async )?def |class | {4}"|## `|\| \[`)(\w+)'
)
_FILES_OF_TOOLS = (
    *("/contracts.json", "/CONTRACTS.md", "/tools.py", "/models.py"),
    *("/replies.json", "/test_contracts.py"),
)


def digest(content: bytes) -> str:
    """Returns a hash that is the same for a checkout with CRLF line ends."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:32]


def manifest_text(files: Mapping[str, bytes], tools: Collection[str] = ()) -> str:
    entries: dict[str, list[str]] = {tool: [] for tool in ("", *tools)}
    for name in sorted(files):
        for tool, part in _parts(name, files[name], tools).items():
            entries[tool].append(f"{digest(part)} {name}")
    lines = [
        "# toolcharter wrote these files. After a merge conflict, generate again.",
        f"format {_FORMAT}",
        *entries.pop(""),
    ]
    for tool, listed in entries.items():
        lines += ["", f"tool {tool}", *listed]
    return "\n".join(lines) + "\n"


def is_as_written(
    name: str, content: bytes, digests: Collection[str], manifest: bytes
) -> bool:
    """Returns whether `digests` has the whole file, or else every part of it."""
    tools = _TOOL_LINE.findall(manifest.decode("utf-8-sig", "replace"))
    parts = _parts(name, content, tools).values()
    return digest(content) in digests or all(digest(part) in digests for part in parts)


def _parts(name: str, content: bytes, tools: Iterable[str]) -> dict[str, bytes]:
    """Splits a file's lines by tool. Those before the first tool go under ""."""
    if "/_runtime/" in name or not name.endswith(_FILES_OF_TOOLS):
        return {"": content}
    longest_first = sorted(tools, key=lambda tool: (-len(tool), tool))
    by_spelling = {_folded(tool): tool for tool in longest_first}
    parts: dict[str, list[bytes]] = {"": []}
    owner = ""
    for line in content.splitlines(keepends=True):
        if start := _TOOL_START.match(line):
            word = _folded(start[1].decode())
            named = (t for each, t in by_spelling.items() if word.startswith(each))
            owner = next(named, owner)
        parts.setdefault(owner, []).append(line)
    return {tool: b"".join(lines) for tool, lines in parts.items()}


def _folded(name: str) -> str:
    """Returns the same text for `get_order`, `getOrder` and `GetOrder`."""
    return name.replace("_", "").lower()


def read_manifest(content: bytes, package: str, file: str) -> dict[str, set[str]]:
    """Returns the digests recorded for each path, and skips lines of any other form."""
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
