"""The files of a generated package, as text."""

import ast
from collections.abc import Collection, Iterator
from pathlib import Path

from toolcharter import runtime
from toolcharter.emit.environment import render
from toolcharter.emit.formatting import formatted
from toolcharter.emit.json_text import readable_json
from toolcharter.emit.markdown import contracts_markdown
from toolcharter.emit.models import typed_models
from toolcharter.overlay.settings import Settings
from toolcharter.runtime.contract import Contracts

# Each integration's module in the runtime, and what it needs installed.
_INTEGRATIONS = {
    "mcp": ("integrations/mcp", ["mcp>=2.4,<3"]),
    "openai-agents": ("integrations/openai_agents", ["openai-agents>=0.28"]),
    "pydantic-ai": ("integrations/pydantic_ai", ["pydantic-ai-slim>=2.82"]),
    "langchain": ("integrations/langchain", ["langchain-core>=1.9", "langgraph>=1.3"]),
    "postgres": ("ledger/postgres", ["psycopg[binary]>=3.3"]),
}


def package_files(contracts: Contracts, settings: Settings) -> dict[str, str]:
    package = contracts["package"]
    chosen = [name for name in _INTEGRATIONS if name in settings.integrations]
    copied = dict(_runtime_files(chosen))
    models, signatures = typed_models(contracts["tools"])
    values = {"package": package, "signatures": signatures}
    written = {
        "__init__.py": render("package_init.py.jinja", **values),
        "__main__.py": render("package_main.py.jinja", **values),
        "tools.py": render("tools.py.jinja", **values),
        "models.py": render("models.py.jinja", models=models),
        "py.typed": "",
        "contracts.json": readable_json(contracts),
        "CONTRACTS.md": contracts_markdown(contracts),
        **_adapter_files(chosen, copied),
    }
    files = {f"{package}/{name}": text for name, text in written.items()}
    if settings.project:
        # It builds requests, and the HTTP library is slow to import.
        from toolcharter.emit.contract_tests import contract_tests

        extras = {name: _INTEGRATIONS[name][1] for name in chosen}
        files["pyproject.toml"] = render(
            "pyproject.toml.jinja", extras=extras, **values
        )
        files["README.md"] = render("README.md.jinja", contracts=contracts, **values)
        files |= contract_tests(contracts)
    files = formatted(files)
    files |= {f"{package}/_runtime/{name}": text for name, text in copied.items()}
    return dict(sorted(files.items()))


def _runtime_files(chosen: Collection[str]) -> Iterator[tuple[str, str]]:
    left_out = tuple(
        module + ending
        for name, (module, _) in _INTEGRATIONS.items()
        if name not in chosen
        for ending in (".py", "/")
    )
    root = Path(runtime.__file__).parent
    for path in root.rglob("*.py"):
        name = path.relative_to(root).as_posix()
        if not name.startswith(left_out):
            yield name, path.read_text(encoding="utf-8")


def _adapter_files(chosen: Collection[str], copied: dict[str, str]) -> dict[str, str]:
    """Public names for the adapters, which live in the private runtime."""
    modules = [_INTEGRATIONS[name][0] for name in chosen]
    files = {
        f"{module}.py": render(
            "integration.py.jinja",
            module=module.replace("/", "."),
            names=_exported(
                copied.get(f"{module}.py") or copied[f"{module}/__init__.py"]
            ),
        )
        for module in modules
        if module.startswith("integrations/")
    }
    if files:
        files["integrations/__init__.py"] = render("integrations_init.py.jinja")
    return files


def _exported(source: str) -> list[str]:
    return next(
        list(ast.literal_eval(statement.value))
        for statement in ast.parse(source).body
        if isinstance(statement, ast.Assign)
        and ast.unparse(statement.targets[0]) == "__all__"
    )
