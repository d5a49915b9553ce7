"""The part of the runtime that a package gets, what that needs, and its version."""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import toolcharter_runtime
from toolcharter.emit import manifest
from toolcharter_runtime.contract import Contracts
from toolcharter_runtime.phrases import LANGUAGES
from toolcharter_runtime.version import RELEASE

if TYPE_CHECKING:  # `diff` of stored contracts must not load pydantic.
    from toolcharter.overlay.settings import Settings

SOURCE = Path(toolcharter_runtime.__file__).parent
FOLDER = "_runtime"
VERSION_FILE = "_version.py"
BASE = (
    "anyio>=4",
    "httpcore2>=2.18,<2.19",
    "httpx2>=2.18,<3",
    "jsonschema-rs>=0.66,<1",
)
CEL = "cel-expr-python>=0.1.4,<0.2"
_SUFFIXES = (".py", ".jinja", ".html", ".css", ".js", ".svg")
_VERSION_LINE = re.compile(rb'^RUNTIME = "([\w.+-]{1,60})"\s*$', re.MULTILINE)


@dataclass(frozen=True)
class Integration:
    module: str  # a path in the runtime, without `.py`
    requirements: tuple[str, ...] = ()
    helpers: tuple[str, ...] = ()  # Only it uses these other modules.


INTEGRATIONS = {
    "mcp": Integration("integrations/mcp", ("mcp>=2.4,<3",)),
    "openai-agents": Integration(
        "integrations/openai_agents", ("openai-agents>=0.28",)
    ),
    "pydantic-ai": Integration("integrations/pydantic_ai", ("pydantic-ai-slim>=2.82",)),
    "langchain": Integration(
        "integrations/langchain", ("langchain-core>=1.9", "langgraph>=1.3,<1.4")
    ),
    "postgres": Integration("ledger/backends/postgres", ("psycopg[binary]>=3.3",)),
    "console": Integration(
        "integrations/console",
        (
            "jinja2>=3.1",
            "markdown-it-py>=3",
            "python-multipart>=0.0.20",
            "starlette>=1.11",
            "uvicorn>=0.35",
        ),
        helpers=("ledger/trail_reports",),
    ),
    "testing": Integration("integrations/testing"),
}


def requirements(contracts: Contracts, settings: "Settings") -> list[str]:
    """Returns what a project needs, whatever its integrations."""
    needed = [CEL] if _has_expressions(contracts) else []
    if settings.copies_runtime:
        return [*needed, *BASE]
    # An installed runtime brings its own libraries, and a newer one may need others.
    return [*needed, *filter(None, [settings.runtime_requirement])]


def runtime_extras(contracts: Contracts, settings: "Settings") -> list[str]:
    """Returns the extras of the runtime's distribution that a package uses."""
    chosen = chosen_integrations(settings)
    extras = [name for name, each in chosen.items() if each.requirements]
    return ["cel", *extras] if _has_expressions(contracts) else extras


def _has_expressions(contracts: Contracts) -> bool:
    return any("variables" in tool for tool in contracts["tools"])


def chosen_integrations(settings: "Settings") -> dict[str, Integration]:
    # The contract tests of a project run on the fake.
    names = {*settings.integrations, *(["testing"] if settings.project else [])}
    return {name: each for name, each in INTEGRATIONS.items() if name in names}


def runtime_files(contracts: Contracts, settings: "Settings") -> dict[str, str]:
    """Returns the files to copy, by POSIX path in the runtime."""
    if not settings.copies_runtime:
        return {}
    chosen, spoken = chosen_integrations(settings), ("en", contracts.get("language"))
    unused = [
        module
        for name, each in INTEGRATIONS.items()
        if name not in chosen
        for module in (each.module, *each.helpers)
    ]
    unused += [f"phrases/{name}" for name in LANGUAGES if name not in spoken]
    left_out = tuple(module + ending for module in unused for ending in (".py", "/"))
    return {
        name: (SOURCE / name).read_text(encoding="utf-8")
        for name in source_names(SOURCE)
        if not name.startswith(left_out)
    }


def source_names(root: Path) -> Iterator[str]:
    """Yields the POSIX path of each source file under `root`."""
    for folder, folders, names in os.walk(root):
        folders[:] = sorted(set(folders) - {"__pycache__"})
        prefix = "".join(f"{part}/" for part in Path(folder).relative_to(root).parts)
        yield from (prefix + name for name in sorted(names) if is_source(name))


def is_source(name: str) -> bool:
    return name.endswith(_SUFFIXES) and not name.rpartition("/")[2].startswith(".")


def version_of(files: Mapping[str, bytes]) -> str:
    """Returns a version that changes with any byte of the copy, and nothing else."""
    listing = manifest.manifest_text(files).encode("utf-8", "backslashreplace")
    return f"{RELEASE}+{hashlib.sha256(listing).hexdigest()[:12]}"


def recorded_version(content: bytes | None) -> str | None:
    """Returns the version in a version file. The first release wrote none."""
    line = _VERSION_LINE.search(content or b"")
    return line[1].decode("ascii") if line else None
