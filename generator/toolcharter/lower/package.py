"""Lowers a whole overlay to the contracts of a package."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import cast

from toolcharter.diagnostics import Report, UnusableInput, suggest
from toolcharter.lower.credentials import lower_credentials
from toolcharter.lower.examples import lower_prompts
from toolcharter.lower.guards import with_guards
from toolcharter.lower.own_reads import LoweredRead
from toolcharter.lower.requests import server_of
from toolcharter.lower.scope import Api, ToolScope
from toolcharter.lower.selection import select_operation
from toolcharter.lower.tool import LoweredTool, lower_tool
from toolcharter.overlay.model import Overlay
from toolcharter.schemas.reader import ShapeReader
from toolcharter.spec import Spec
from toolcharter.spec.model import Operation, OperationEntry
from toolcharter_runtime import phrases
from toolcharter_runtime.contract import FORMAT, ApiContract, Contracts
from toolcharter_runtime.contract.paths import first_step


@dataclass(frozen=True)
class LoweredPackage:
    contracts: Contracts
    tools: dict[str, LoweredTool]


def lower_package(
    overlay: Overlay,
    specs: Mapping[str, Spec],
    report: Report,
    earlier: Mapping[str, OperationEntry],
) -> LoweredPackage:
    """Returns the contracts, which are complete only if `report` gets no error.

    `earlier` holds the operation that each tool had when it was last generated.
    """
    operations = {}
    for name, tool in overlay.tools.items():
        place = overlay.place("tools", name, "operation")
        if operation := select_operation(
            tool.operation,
            specs[overlay.api_of(tool)],
            place,
            report,
            name,
            earlier.get(name),
        ):
            operations[name] = operation
    apis = {name: _api(overlay, name, specs[name], operations) for name in specs}

    settings = overlay.settings
    language = settings.base_language
    spoken = phrases.catalogue(language, overlay.phrases)
    with phrases.speaking(spoken):
        tools = _lower_tools(overlay, apis, operations, report)
    every_read = [read for tool in tools.values() for read in tool.reads.values()]
    if len(tools) == len(overlay.tool_names):
        _check_common_inputs(overlay, [*tools.values(), *every_read], report)

    # Only now is it known which lookups are made, and so which scopes are needed.
    called = [(overlay.api_of(overlay.tools[n]), op) for n, op in operations.items()]
    called += [(read.scope.api.name, read.scope.operation) for read in every_read]
    declared = {
        name: _api_contract(overlay, api, [op for n, op in called if n == name], report)
        for name, api in apis.items()
    }
    only = declared.get("")
    head = {"auth": only["auth"]} if only else {"apis": declared}
    lowered = [tool.contract for tool in tools.values()]
    contracts = cast(
        Contracts,
        {"format": FORMAT, "package": settings.package, **head, "tools": lowered},
    )
    if only and "base_url" in only:
        contracts["base_url"] = only["base_url"]
    if settings.toolcharter > 1:
        contracts["edition"] = settings.toolcharter
    if not settings.copies_runtime:
        contracts["runtime"] = "installed"
    if settings.runtime_requirement and (
        settings.copies_runtime or not settings.project
    ):
        report.error(
            overlay.place("runtime_requirement"),
            "Nothing would use runtime_requirement.",
            "Remove it, or say `project: true` and `runtime: installed`.",
        )
    if language != "en":
        contracts["language"] = language
    if overlay.phrases:
        contracts["phrases"] = overlay.phrases
    schemas = {name: tool.inputs.schema for name, tool in tools.items()}
    if prompts := lower_prompts(overlay, schemas, report):
        contracts["prompts"] = prompts
    return LoweredPackage(contracts, tools)


def _api(
    overlay: Overlay, name: str, spec: Spec, operations: Mapping[str, Operation]
) -> Api:
    """Returns an API, whose address and credential come from its tools or reads."""
    tools = {n: t for n, t in overlay.tools.items() if overlay.api_of(t) == name}
    called = [operations[tool] for tool in tools if tool in operations]
    for tool in () if tools else overlay.tools.values():
        for read in tool.own_reads.values():
            # Lowering the read reports its faults.
            if overlay.api_of(tool, read) == name and (
                found := select_operation(
                    read.operation, spec, overlay.place(), Report(), ""
                )
            ):
                called.append(found)
    settings = overlay.settings.every_api[name]
    credentials = lower_credentials(overlay, name, called, Report())
    base_url = settings.base_url or _usual_server(called)
    return Api(name, settings, spec, credentials, base_url)


def _api_contract(
    overlay: Overlay, api: Api, called: Sequence[Operation], report: Report
) -> ApiContract:
    auth = lower_credentials(overlay, api.name, called, report)
    if api.base_url:
        return {"base_url": api.base_url.strip().rstrip("/"), "auth": auth}
    return {"auth": auth}


def _lower_tools(
    overlay: Overlay,
    apis: Mapping[str, Api],
    operations: Mapping[str, Operation],
    report: Report,
) -> dict[str, LoweredTool]:
    tools = {}
    for name, operation in operations.items():
        tool = overlay.tools[name]
        api = apis[overlay.api_of(tool)]
        reader = ShapeReader(api.spec, operation.entry)
        scope = ToolScope(name, tool, operation, overlay, reader, report, api, apis)
        try:
            tools[name] = lower_tool(scope)
        except UnusableInput as error:
            report.add_for_tool(name, error)
    # A write's expressions may read the computed fields of the tool before it.
    for name in sorted(tools, key=lambda name: overlay.tools[name].level == "write"):
        tools[name] = with_guards(tools[name], tools)
    return tools


def _usual_server(operations: Collection[Operation]) -> str | None:
    servers = Counter(map(server_of, operations))
    # One operation's own server is no address for those that have none.
    return None if None in servers or not servers else servers.most_common(1)[0][0]


def _check_common_inputs(
    overlay: Overlay, callers: Collection[LoweredTool | LoweredRead], report: Report
) -> None:
    """Reports a default input that no operation has, since a typo would fix nothing."""
    arguments = {name: None for each in callers for name in each.offered.by_argument}
    for key in overlay.common_inputs:
        name = first_step(key, arguments).name
        if name not in arguments:
            report.error(
                overlay.place("defaults", "inputs", key),
                f"No tool's operation has the argument '{name}'.",
                suggest(name, arguments),
            )
