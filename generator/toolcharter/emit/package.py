"""The files of a generated package, as text."""

import ast
import json
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from toolcharter.emit import runtime_copy
from toolcharter.emit.json_text import readable_json
from toolcharter.emit.markdown import contracts_markdown
from toolcharter.emit.models import typed_models
from toolcharter.emit.rendering import formatted, render, tidied
from toolcharter.emit.runtime_copy import Integration
from toolcharter.overlay.settings import Settings
from toolcharter_runtime.contract import Contracts
from toolcharter_runtime.version import RELEASE

if TYPE_CHECKING:
    from toolcharter_runtime.integrations.testing.samples import SampleApi


def package_files(
    contracts: Contracts, settings: Settings, fake_api: "SampleApi | None"
) -> dict[str, str]:
    package = contracts["package"]
    chosen = runtime_copy.chosen_integrations(settings)
    copied = runtime_copy.runtime_files(contracts, settings)
    models, signatures = typed_models(contracts["tools"])
    # The module that generated code imports, as seen from the package and one deeper.
    runtime = "._runtime.generated" if copied else "toolcharter_runtime.generated"
    from_below = f".{runtime}" if copied else runtime
    values = {
        "package": package,
        "runtime": runtime,
        "copied": bool(copied),
        "signatures": signatures,
    }
    written = {
        "__init__.py": render("package_init.py.jinja", **values),
        "__main__.py": render("package_main.py.jinja", **values),
        "tools.py": formatted(render("tools.py.jinja", **values)),
        "models.py": tidied(render("models.py.jinja", models=models), package),
        "py.typed": "",
        "contracts.json": readable_json(contracts),
        "CONTRACTS.md": contracts_markdown(contracts),
        runtime_copy.VERSION_FILE: _version_file(package, copied),
        ".gitattributes": render("gitattributes.jinja", **values),
        ".ruff.toml": render("ruff.toml.jinja"),
        **_adapter_files(chosen.values(), from_below),
    }
    if fake_api:
        written |= _fake_files(package, from_below, fake_api)
    files = {f"{package}/{name}": text for name, text in written.items()}
    if settings.project and fake_api:
        files |= _project_files(contracts, settings, copied, fake_api)
    files |= {
        f"{package}/{runtime_copy.FOLDER}/{name}": text for name, text in copied.items()
    }
    return dict(sorted(files.items()))


def _version_file(package: str, copied: Mapping[str, str]) -> str:
    if not copied:
        return render("required_version.py.jinja", package=package, release=RELEASE)
    version = runtime_copy.version_of({n: t.encode() for n, t in copied.items()})
    return render("version.py.jinja", version=version)


def _project_files(
    contracts: Contracts,
    settings: Settings,
    copied: Mapping[str, str],
    fake_api: "SampleApi",
) -> dict[str, str]:
    # It builds requests, and the HTTP library is slow to import.
    from toolcharter.emit.contract_tests import contract_tests

    package = contracts["package"]
    chosen = runtime_copy.chosen_integrations(settings)
    extras = {name: each.requirements for name, each in chosen.items()}
    suffixes = {PurePosixPath(name).suffix for name in copied} - {".py"}
    return {
        "pyproject.toml": render(
            "pyproject.toml.jinja",
            quoted=json.dumps,  # TOML escapes ASCII text as JSON does
            package=package,
            requirements=runtime_copy.requirements(contracts, settings),
            extras=extras,
            data=[f"{runtime_copy.FOLDER}/**/*{each}" for each in sorted(suffixes)],
        ),
        "README.md": render(
            "README.md.jinja",
            package=package,
            contracts=contracts,
            extras=extras,
            lacks_runtime=not copied and not settings.runtime_requirement,
        ),
        **{
            name: tidied(text, package)
            for name, text in contract_tests(contracts, fake_api).items()
        },
    }


def _adapter_files(chosen: Iterable[Integration], runtime: str) -> dict[str, str]:
    """Returns the modules that give the runtime's adapters their public names."""
    files = {
        f"{module}.py": render(
            "integration.py.jinja",
            runtime=runtime,
            module=module.removeprefix("integrations/"),
            names=_exported(module),
        )
        for module in (each.module for each in chosen)
        if module.startswith("integrations/")
    }
    if files:
        files["integrations/__init__.py"] = render("integrations_init.py.jinja")
    return files


def _exported(module: str) -> list[str]:
    """Reads `__all__` from the source, since its framework may not be installed."""
    path = runtime_copy.SOURCE / module
    file = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    source = file.read_bytes()
    return next(
        list(ast.literal_eval(statement.value))
        for statement in ast.parse(source).body
        if isinstance(statement, ast.Assign)
        and ast.unparse(statement.targets[0]) == "__all__"
    )


def _fake_files(package: str, runtime: str, api: "SampleApi") -> dict[str, str]:
    """Returns the files that the `testing` integration adds."""
    # This imports the HTTP library, which is slow.
    from toolcharter_runtime.integrations.testing.samples import FILE_NAME

    return {
        "integrations/testing.py": render("testing.py.jinja", runtime=runtime),
        "integrations/fixtures.py": render("fixtures.py.jinja", package=package),
        FILE_NAME: readable_json(api),
    }
