"""Lowers a read that the package makes for itself: a lookup or a confirmation."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from toolcharter.diagnostics import UnusableInput
from toolcharter.expressions import names_in
from toolcharter.lower.api_inputs import ApiInputs
from toolcharter.lower.idempotency import without_keys
from toolcharter.lower.input_entries import Entries, Entry, group_entries
from toolcharter.lower.inputs import (
    left_out,
    lower_inputs,
    unknown_argument,
)
from toolcharter.lower.outputs import find_path, promised_types, success_reply
from toolcharter.lower.paging import (
    AllPages,
    all_pages,
    announces_next_page,
    paging_arguments,
    tells_of_pages,
)
from toolcharter.lower.requests import lower_request, offered_inputs
from toolcharter.lower.scope import ToolScope
from toolcharter.lower.selection import select_operation
from toolcharter.lower.spec_words import without_descriptions
from toolcharter.lower.tightening import Mismatch
from toolcharter.overlay import rules
from toolcharter.overlay.inputs import InputRule
from toolcharter.overlay.section import Keys
from toolcharter.schemas.reader import ShapeReader
from toolcharter.schemas.shape import Shape
from toolcharter_runtime.contract import Lookup
from toolcharter_runtime.contract.media import usual_types
from toolcharter_runtime.contract.methods import MAY_READ, SAFE
from toolcharter_runtime.contract.paths import first_step


@dataclass(frozen=True)
class LoweredRead:
    contract: Lookup
    scope: ToolScope  # of its own operation
    offered: ApiInputs
    shapes: list[Shape]  # of what one run of it gives
    page_shapes: list[Shape]  # of one reply
    pages: AllPages | None  # under `all_pages`
    may_have_pages: bool


def lower_own_read(
    tool: ToolScope, keys: Keys, declared: rules.OwnRead
) -> LoweredRead | None:
    """Returns None after reporting a fault. The caller checks its expressions."""
    api = tool.apis[tool.overlay.api_of(tool.tool, declared)]
    place = tool.place(*keys, "operation")
    operation = select_operation(
        declared.operation, api.spec, place, tool.report, tool.name
    )
    if not operation:
        return None
    reader = ShapeReader(api.spec, operation.entry)
    scope = replace(
        tool, api=api, operation=operation, reader=reader, within=keys, narrowed={}
    )
    if not _is_read(scope):
        return None
    try:
        return _lowered(scope, declared)
    except UnusableInput as error:
        scope.report.add_for_tool(scope.name, error)
    except Mismatch as error:
        message = f"In `all_pages`, {error.message}"
        scope.error(scope.place("all_pages"), message, error.remedy)
    return None


def _is_read(scope: ToolScope) -> bool:
    entry = scope.operation.entry
    writers = [
        name
        for name, tool in scope.overlay.tools.items()
        if entry.method not in SAFE
        and tool.level == "write"
        and scope.overlay.api_of(tool) == scope.api.name
        and entry in scope.api.spec.find(tool.operation)
    ]
    if entry.method in MAY_READ and not writers:
        return True
    why = f"the write '{writers[0]}' calls it" if writers else "it changes something"
    scope.error(
        scope.place("operation"),
        f"'{scope.within[-1]}' must be a read, and {entry.route} is not: {why}.",
        "Name an operation that only reads. A tool makes one write at most.",
    )
    return False


def _lowered(scope: ToolScope, declared: rules.OwnRead) -> LoweredRead:
    for repair in scope.operation.repairs:
        scope.warn_of_repair(repair)
    headers = scope.common_headers
    offered = without_keys(offered_inputs(scope, headers))
    reply = success_reply(scope.reader, scope.operation)
    arguments, chosen = _arguments(scope, offered, declared)
    pages, shapes = None, reply.shapes
    if declared.all_pages:
        pages = all_pages(
            scope.reader, offered, reply.shapes, declared.items, declared.paging
        )
        chosen = dict.fromkeys(pages.arguments, Entries()) | chosen
        shapes = find_path(scope.reader, shapes, ".".join(pages.items)).shapes
    inputs = lower_inputs(scope, offered, chosen)
    contract: Lookup = {
        "arguments": arguments,
        "input_schema": without_descriptions(inputs.schema),
        "request": lower_request(scope, offered, inputs.wire, reply, headers),
    }
    if operation_id := scope.operation.entry.id:
        contract["operation_id"] = operation_id
    types = promised_types(reply, contract["request"], exactly=True)
    if types != usual_types(contract["request"].get("accept", "")):
        contract["returns"] = types
    pagers = paging_arguments(offered, scope.reader, reply.shapes)
    is_announced = announces_next_page(
        scope.reader, scope.operation, reply.shapes, pagers
    )
    if (
        pagers
        and not is_announced
        and not (declared.paging and declared.paging.kind == "link")
    ):
        contract["paged"] = True
    if (stated := declared.paging) and stated.first is not None:
        contract["input_schema"]["properties"].get(stated.argument, {})["default"] = (
            stated.first
        )
    if pages:
        contract["all_pages"] = True
        if pages.items:
            contract["items"] = pages.items
        if pages.paging:
            contract["paging"] = pages.paging
    return LoweredRead(
        contract,
        scope,
        offered,
        shapes,
        reply.shapes,
        pages,
        bool(pagers) or tells_of_pages(scope.reader, reply.shapes),
    )


def _arguments(
    scope: ToolScope, offered: ApiInputs, declared: rules.OwnRead
) -> tuple[dict[str, str], dict[str, Entries]]:
    """Returns each argument's expression, and the entry of each input that is sent."""
    available = offered.by_argument
    arguments = {k: v for k, v in declared.arguments.items() if k in available}
    meant = [
        unknown_argument(scope, scope.place("with", name), name, offered)
        for name in declared.arguments
        if name not in available
    ]
    entries = _common_entries(scope, available, given=arguments)
    for name, entry in list(entries.items()):
        if entry.rule.value:
            arguments[name] = entry.rule.value
            del entries[name]
    for name, source in arguments.items():
        rule = _carried_over(scope, name, source, available[name].location)
        entries[name] = Entry(name, rule, scope.place("with", name))
    chosen = group_entries(scope, entries, available)
    for name in left_out(offered, [*chosen, *filter(None, meant)]):
        scope.error(
            scope.place("with"),
            f"The API requires '{name}', but `with` leaves it out.",
            f"Give it an expression, as in {{{name}: args.{name}}}.",
        )
    return arguments, chosen


def _carried_over(scope: ToolScope, name: str, source: str, location: str) -> InputRule:
    """A value that is masked, or may hold slashes, is the same in a lookup."""
    written = [
        rule
        for entries in (scope.common_inputs, scope.tool.inputs or {})
        for key, rule in entries.items()
        if key == name or source == f"args.{rule.name or key}"
    ]
    slashes = [
        r.slashes for r in written if r.slashes is not None and location == "path"
    ]
    return InputRule.model_construct(
        sensitive=any(rule.sensitive for rule in written),
        slashes=slashes[-1] if slashes else None,
    )


def _common_entries(
    scope: ToolScope, available: Collection[str], given: Collection[str]
) -> dict[str, Entry]:
    """Returns the values that `defaults.inputs` sets, but none of its constraints."""
    entries = {}
    for key, rule in scope.common_inputs.items():
        name = first_step(key, available).name
        if name not in available or name in given or not rule.sources:
            continue
        # One that needs a lookup would have this lookup wait for itself.
        if not rule.value or (
            key == name and names_in(rule.value).isdisjoint(scope.tool.lookups)
        ):
            place = scope.overlay.place("defaults", "inputs", key)
            entries[key] = Entry(key, rule, place)
    return entries
