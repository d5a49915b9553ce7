"""Lowers a whole overlay to the contracts of a package."""

import re
from collections import Counter
from collections.abc import Collection, Mapping

from toolcharter.diagnostics import Report, UnusableInput, suggest
from toolcharter.lower.credentials import lower_credentials
from toolcharter.lower.scope import ToolScope
from toolcharter.lower.selection import select_operation
from toolcharter.lower.tool import lower_tool, tool_slots
from toolcharter.overlay.model import Overlay
from toolcharter.runtime.contract import FORMAT, Contracts, ToolContract
from toolcharter.runtime.contract.paths import first_step
from toolcharter.schemas.reader import ShapeReader
from toolcharter.spec import Spec
from toolcharter.spec.model import Operation, OperationEntry

_ADDRESS = re.compile(r"(?i:https?)://[\w.:\[\]-]+(/[^?#{}]*)?")


def lower(
    overlay: Overlay, spec: Spec, report: Report, earlier: Mapping[str, OperationEntry]
) -> Contracts:
    """Faults go to `report`; the result is complete only if there are none."""
    operations = {
        name: operation
        for name in overlay.tools
        if (operation := select_operation(name, overlay, spec, report, earlier))
    }
    credentials = lower_credentials(overlay, list(operations.values()), report)
    base_url = overlay.settings.base_url or _usual_server(operations.values())

    tools: list[ToolContract] = []
    arguments: dict[str, None] = {}
    for name, operation in operations.items():
        reader = ShapeReader(spec, operation.entry)
        scope = ToolScope(name, overlay.tools[name], operation, overlay, reader, report)
        try:
            slots = tool_slots(scope, credentials)
            arguments |= dict.fromkeys(slots.by_argument)
            tools.append(lower_tool(scope, slots))
        except UnusableInput as error:
            report.add_for_tool(name, error)
            continue
        server = _usable(operation.server)
        if server and server != base_url and not overlay.settings.base_url:
            tools[-1]["request"]["base_url"] = server
    if len(tools) == len(overlay.tool_names):
        _check_common_inputs(overlay, arguments, report)

    contracts: Contracts = {
        "format": FORMAT,
        "package": overlay.settings.package,
        "auth": credentials,
        "tools": tools,
    }
    if base_url:
        contracts["base_url"] = base_url.strip().rstrip("/")
    return contracts


def _usable(url: str | None) -> str | None:
    """Without a whole address, the host gives one instead."""
    return url.rstrip("/") if url and _ADDRESS.fullmatch(url) else None


def _usual_server(operations: Collection[Operation]) -> str | None:
    servers = Counter(_usable(operation.server) for operation in operations)
    # One operation's own server is no address for those that have none.
    return None if None in servers or not servers else servers.most_common(1)[0][0]


def _check_common_inputs(
    overlay: Overlay, arguments: Collection[str], report: Report
) -> None:
    """A misspelt common input would leave to the model what was meant to be fixed."""
    for key in overlay.common_inputs:
        name = first_step(key, arguments).name
        if name not in arguments:
            report.error(
                overlay.place("defaults", "inputs", key),
                f"No tool's operation has the argument '{name}'.",
                suggest(name, arguments),
            )
