"""The bank's spec, and the package that the agents call it through."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

TIMEOUT = 0.5
SMALL_AMOUNT = 100  # and no more needs no approval

TOOLS: dict[str, tuple[str, dict[str, Any]]] = {
    "pay": ("POST /payments/{ref}", {}),
    "charge": ("POST /charges/{ref}", {"idempotency": {"honoured": True}}),
    "notify": ("POST /messages/{ref}", {"success": "response.ok"}),
    "grant": ("PUT /roles/{ref}", {}),
    "revoke": ("DELETE /roles/{ref}", {}),
    "freeze": ("POST /cards/{ref}/freeze", {"reversible": {"by": "thaw"}}),
    "thaw": ("POST /cards/{ref}/thaw", {}),
}
_EVERY_TOOL = {
    "does": "Changes one record of the user's account.",
    "not_for": "Asking for the balance.",
    "level": "write",
    "reversible": False,
    "approval": {"unless": {"amount": {"maximum": SMALL_AMOUNT}}},
    "limit": {"calls": 1_000_000, "per": "1h"},
    "errors": {"412": {"effect": "unknown"}},
    "timeout": TIMEOUT,
    "output": ["ok"],
}


def generate(folder: Path) -> str:
    """Returns the package's name, which is new: one process may make several runs."""
    package = f"bank_{os.urandom(4).hex()}"
    overlay = {
        "toolcharter": 1,
        "package": package,
        "spec": "spec.json",
        "out": ".",
        "integrations": ["postgres"],
        "auth": {"type": "bearer", "env": "BANK_TOKEN"},
        "defaults": {"inputs": {"Tenant": {"context": "tenant", "sensitive": True}}},
        "tools": {
            name: _EVERY_TOOL | {"operation": route} | keys
            for name, (route, keys) in TOOLS.items()
        },
    }
    (folder / "spec.json").write_text(json.dumps(_spec()), "utf-8")
    (folder / "bank.json").write_text(json.dumps(overlay), "utf-8")
    _toolcharter(folder, "generate", "bank.json")
    return package


def backtested(folder: Path, ledger: str) -> list[Any]:
    """Returns the changes that a backtest finds under the same overlay.

    The second one rewords each tool, so that the guards must judge every call alike.
    """
    overlay = json.loads((folder / "bank.json").read_bytes())
    for tool in overlay["tools"].values():
        tool["does"] += " It is reworded."
    (folder / "reworded.json").write_text(json.dumps(overlay), "utf-8")
    changes = []
    for file in ("bank.json", "reworded.json"):
        flags = "--ledger", ledger, "--format", "json"
        report = json.loads(_toolcharter(folder, "backtest", file, *flags))
        del report["unchanged"]
        changes += [each for kind in report.values() for each in kind]
    return changes


def _toolcharter(folder: Path, *arguments: str) -> str:
    command = [sys.executable, "-m", "toolcharter", *arguments]
    done = subprocess.run(
        command, cwd=folder, capture_output=True, encoding="utf-8", check=False
    )
    if done.returncode:
        raise RuntimeError(done.stdout + done.stderr)
    return done.stdout


def _spec() -> dict[str, Any]:
    texts = {"type": "array", "items": {"type": "string"}}
    operation = {
        "parameters": [
            {
                "name": "ref",
                "in": "path",
                "required": True,
                "schema": {"type": "integer"},
            },
            {"name": "tags", "in": "query", "schema": texts},
            {"name": "Tenant", "in": "header", "schema": {"type": "string"}},
        ],
        "requestBody": {"required": True, **_object_of("amount", "integer")},
        "responses": {"200": {"description": "Done", **_object_of("ok", "boolean")}},
    }
    paths: dict[str, dict[str, Any]] = {}
    for route, _ in TOOLS.values():
        method, path = route.split()
        paths.setdefault(path, {})[method.lower()] = operation
    info = {"title": "Bank", "version": "1"}
    return {"openapi": "3.1.0", "info": info, "paths": paths}


def _object_of(name: str, kind: str) -> dict[str, Any]:
    schema = {
        "type": "object",
        "required": [name],
        "properties": {name: {"type": kind}},
    }
    return {"content": {"application/json": {"schema": schema}}}
