"""The spec of a FastAPI application, named as `module:app`.

The application is imported in a process of its own, by the project's Python: its
libraries need not be toolcharter's, and what it does on import stays there.
"""

import json
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from toolcharter.diagnostics import Place, suggest, unusable
from toolcharter.documents.sources import is_url

_NAME = r"[^\W\d]\w*(?:\.[^\W\d]\w*)*"
_TARGET = re.compile(rf"({_NAME}):({_NAME})")
_SECONDS = 120
_OTHER_PYTHON = "TOOLCHARTER_PYTHON"


@dataclass(frozen=True)
class Application:
    folder: Path  # Its module is looked for here first.
    module: str
    attribute: str


def application_named(source: str | Path) -> Application | None:
    """Parses a name such as `backend/main.py:app`. A file or a URL gives None."""
    if is_url(source) or os.path.lexists(source):
        return None
    folder, name = os.path.split(source)  # On Windows this takes a drive letter too.
    found = _TARGET.fullmatch(name)
    if not found or re.search(r"\.(json|ya?ml)$", name, re.IGNORECASE):
        return None
    return Application(Path(folder), found[1].removesuffix(".py"), found[2])


def is_application(source: str | Path) -> bool:
    return application_named(source) is not None


def spec_of(application: Application, name: str) -> bytes:
    # These are slow to import, and most specs are files.
    import subprocess
    import tempfile

    place, python = Place(name), _python_for(application.folder.resolve())
    script = Path(__file__).with_name("application_script.py").read_text("utf-8")
    with tempfile.TemporaryDirectory() as scratch:
        result, said = Path(scratch, "result"), Path(scratch, "said")
        arguments = [application.module, application.attribute, str(result)]
        try:
            # Output goes to a file, since a child of the app could keep a pipe open.
            with said.open("wb") as output:
                status = subprocess.run(
                    [
                        python,
                        "-B",
                        "-c",
                        script,
                        str(application.folder.resolve()),
                        *arguments,
                    ],
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    timeout=_SECONDS,
                    check=False,
                ).returncode
        except OSError as error:
            message = f"Cannot run {python}: {error.strerror}."
            raise unusable(
                place, message, f"Set {_OTHER_PYTHON} to the project's Python."
            ) from None
        except subprocess.TimeoutExpired:
            raise unusable(
                place,
                f"Importing the application took more than {_SECONDS} seconds.",
                'Start a server only under `if __name__ == "__main__"`.',
            ) from None
        if result.exists() and status == 0:
            return result.read_bytes()
        if not result.exists():
            last = said.read_text("utf-8", "replace").strip().rpartition("\n")[2]
            message = f"{python} gave no spec (status {status}). {last}"
            raise unusable(
                place, message.strip(), "Check that the application can be imported."
            )
        fault = json.loads(result.read_bytes())
    raise unusable(place, *_explained(fault, application, python))


def _python_for(folder: Path) -> str:
    """Returns the first Python of these: the named, the active, the project's, ours."""
    if named := os.environ.get(_OTHER_PYTHON):
        return named
    active = os.environ.get("VIRTUAL_ENV")
    environments = [Path(active)] if active else []
    for each in (folder, *folder.parents):
        environments += [each / ".venv", each / "venv"]
        if (each / ".git").exists() or (each / "pyproject.toml").exists():
            break
    else:
        # There is no project, so folders above this one are not searched.
        environments = environments[: 2 + bool(active)]
    if conda := os.environ.get("CONDA_PREFIX"):
        environments.append(Path(conda))
    for environment in environments:
        for python in ("bin/python", "Scripts/python.exe", "python.exe"):
            if (environment / python).is_file() and _has_fastapi(environment):
                return str(environment / python)
    return sys.executable


def _has_fastapi(environment: Path) -> bool:
    patterns = ("lib*/python*/site-packages/fastapi", "Lib/site-packages/fastapi")
    return any(next(environment.glob(pattern), None) for pattern in patterns)


def _explained(
    fault: dict[str, str], application: Application, python: str
) -> tuple[str, str]:
    module, detail = application.module, fault["detail"]
    match fault["kind"]:
        case "no_module":
            folder = application.folder.resolve()
            modules = [path.stem for path in folder.glob("*.py")]
            return (
                f"There is no such file, and no module '{module}' in {folder}.",
                suggest(module, modules, "Put its folder first, as in src/main:app."),
            )
        case "no_library":
            return (
                f"The application needs '{detail}', which {python} does not have.",
                f"Install it there, or set {_OTHER_PYTHON} to the project's Python.",
            )
        case "no_attribute" | "not_an_app":
            problem = (
                "does not exist"
                if fault["kind"] == "no_attribute"
                else "is not a FastAPI application"
            )
            names = " or ".join(f"{module}:{each}" for each in detail.split())
            return (
                f"'{application.attribute}' in {module} {problem}.",
                f"Did you mean {names}?"
                if names
                else "Name the FastAPI object, or a function that returns it.",
            )
    return (
        f"The application raised {detail.rstrip('.')}.",
        "Correct that, or set what it needs to start.",
    )
