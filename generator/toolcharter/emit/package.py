"""The files of a generated package, as text."""

import ast
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from toolcharter.emit import runtime_copy
from toolcharter.emit.environment import render
from toolcharter.emit.formatting import formatted, tidied
from toolcharter.emit.json_text import readable_json
from toolcharter.emit.markdown import contracts_markdown
from toolcharter.emit.models import typed_models
from toolcharter.emit.runtime_copy import Integration
from toolcharter.overlay.settings import Settings
from toolcharter_runtime.contract import Contracts

if TYPE_CHECKING:
    from toolcharter_runtime.integrations.testing.samples import SampleApi


def package_files(
    contracts: Contracts, settings: Settings, fake_api: "SampleApi | None"
) -> dict[str, str]:
    package = contracts["package"]
    chosen = runtime_copy.chosen_integrations(settings)
    copied = runtime_copy.runtime_files(contracts, settings)
    version = runtime_copy.version_of({n: t.encode() for n, t in copied.items()})
    models, signatures = typed_models(contracts["tools"])
    values = {"package": package, "signatures": signatures}
    written = {
        "__init__.py": render("package_init.py.jinja", **values),
        "__main__.py": render("package_main.py.jinja", **values),
        "tools.py": formatted(render("tools.py.jinja", **values)),
        "models.py": tidied(render("models.py.jinja", models=models), package),
        "py.typed": "",
        "contracts.json": readable_json(contracts),
        "CONTRACTS.md": contracts_markdown(contracts),
        runtime_copy.VERSION_FILE: render("version.py.jinja", version=version),
        ".gitattributes": render("gitattributes.jinja"),
        ".ruff.toml": render("ruff.toml.jinja"),
        **_adapter_files(chosen.values(), copied),
    }
    if fake_api:
        from toolcharter.emit.fake import fake_files

        written |= fake_files(package, fake_api)
    files = {f"{package}/{name}": text for name, text in written.items()}
    if settings.project and fake_api:
        files |= _project_files(contracts, chosen, copied, fake_api)
    files |= {
        f"{package}/{runtime_copy.FOLDER}/{name}": text for name, text in copied.items()
    }
    return dict(sorted(files.items()))


def _project_files(
    contracts: Contracts,
    chosen: Mapping[str, Integration],
    copied: Iterable[str],
    fake_api: "SampleApi",
) -> dict[str, str]:
    # It builds requests, and the HTTP library is slow to import.
    from toolcharter.emit.contract_tests import contract_tests

    package = contracts["package"]
    extras = {name: each.requirements for name, each in chosen.items()}
    suffixes = {PurePosixPath(name).suffix for name in copied} - {".py"}
    suffixes.add(".json")  # the fake's replies
    return {
        "pyproject.toml": render(
            "pyproject.toml.jinja",
            package=package,
            requirements=runtime_copy.requirements(contracts),
            extras=extras,
            data=[f"{runtime_copy.FOLDER}/**/*{each}" for each in sorted(suffixes)],
        ),
        "README.md": render(
            "README.md.jinja", package=package, contracts=contracts, extras=extras
        ),
        **{
            name: tidied(text, package)
            for name, text in contract_tests(contracts, fake_api).items()
        },
    }


def _adapter_files(
    chosen: Iterable[Integration], copied: Mapping[str, str]
) -> dict[str, str]:
    """Public names for the adapters, which live in the private runtime."""
    files = {
        f"{module}.py": render(
            "integration.py.jinja",
            module=module.replace("/", "."),
            names=sorted(_exported(module, copied), key=_import_order),
        )
        for module in (each.module for each in chosen)
        if module.startswith("integrations/")
    }
    if files:
        files["integrations/__init__.py"] = render("integrations_init.py.jinja")
    return files


def _import_order(name: str) -> tuple[bool, bool, str]:
    """As ruff sorts: constants, classes, and then the rest."""
    return not name.isupper(), not name[0].isupper(), name.lower()


def _exported(module: str, copied: Mapping[str, str]) -> list[str]:
    source = copied.get(f"{module}.py") or copied[f"{module}/__init__.py"]
    return next(
        list(ast.literal_eval(statement.value))
        for statement in ast.parse(source).body
        if isinstance(statement, ast.Assign)
        and ast.unparse(statement.targets[0]) == "__all__"
    )
