"""Lowers one tool of the overlay, with its operation, to a contract."""

from toolcharter.diagnostics import suggest
from toolcharter.lower import writes
from toolcharter.lower.api_inputs import Slots, read_slots
from toolcharter.lower.inputs import Inputs, lower_inputs
from toolcharter.lower.media import essence
from toolcharter.lower.outputs import Reply, lower_output, success_reply
from toolcharter.lower.paging import lower_paging
from toolcharter.lower.scope import ToolScope
from toolcharter.overlay import model
from toolcharter.runtime.contract import (
    Credential,
    DeclaredError,
    Idempotency,
    NotFor,
    Request,
    ToolContract,
)
from toolcharter.schemas.prose import one_line
from toolcharter.wording.description import describe


def tool_slots(scope: ToolScope, credentials: list[Credential]) -> Slots:
    body, wanted = scope.operation.body, scope.tool.media_type
    offered = {essence(each.media_type): each for each in body.contents} if body else {}
    if wanted and essence(wanted) not in offered:
        message = f"The operation takes no body of type '{wanted}'."
        scope.error(scope.place("media_type"), message, suggest(wanted, offered))
    filled = [(each["type"], each["name"]) for each in credentials if "name" in each]
    content = offered.get(essence(wanted)) if wanted else None
    return read_slots(scope.reader, scope.operation, filled, content)


def lower_tool(scope: ToolScope, slots: Slots) -> ToolContract:
    tool, entry = scope.tool, scope.operation.entry
    for repair in scope.operation.repairs:
        scope.warn_of_repair(repair)
    writes.check_level(scope)
    idempotency = writes.take_key_slot(scope, slots) if tool.level == "write" else None
    writes.hide_optional_keys(slots)
    reply = success_reply(scope.reader, scope.operation)
    output = lower_output(scope, reply)
    inputs = lower_inputs(scope, slots)
    if paging := lower_paging(scope, inputs, reply):
        output["paging"] = paging

    contract: ToolContract = {
        "name": scope.name,
        "level": tool.level,
        "does": one_line(tool.does),
        "not_for": [_not_for(each) for each in tool.not_for],
        "description": "",
        "input_schema": inputs.schema,
        "request": _request(scope, slots, inputs, reply, idempotency),
        "output": output,
        "errors": {status: _error(each) for status, each in tool.errors.items()},
        "timeout": tool.timeout,
    }
    if entry.id:
        contract["operation_id"] = entry.id
    if entry.deprecated:
        contract["deprecated"] = True
    if inputs.requires_any:
        contract["requires_any"] = inputs.requires_any
    if idempotency:
        undo = tool.reversible
        contract["reversible"] = (
            {"by": undo.by} if isinstance(undo, model.ReversibleBy) else bool(undo)
        )
        contract["approval"] = writes.lower_approval(scope, inputs)
        contract["idempotency"] = idempotency
        writes.check_identity(scope, inputs, idempotency.get("identity", []))
    if tool.limit:
        contract["limit"] = {"calls": tool.limit.calls, "per": tool.limit.per}
    contract["description"] = describe(contract)
    _check_fixed_can_be_sent(scope, contract)
    return contract


def _check_fixed_can_be_sent(scope: ToolScope, contract: ToolContract) -> None:
    inputs = contract["request"]["inputs"]
    fixed = [(each, each["fixed"]) for each in inputs if "fixed" in each]
    if not fixed:
        return
    from toolcharter.runtime.http.request.sendable import (
        problems,  # most tools fix nothing
    )

    for source, problem in problems(contract, fixed):
        name = source.get("name", "body")
        message = f"The fixed value of '{name}' cannot be sent."
        scope.error(scope.place("inputs", name), message, problem)


def _request(
    scope: ToolScope,
    slots: Slots,
    inputs: Inputs,
    reply: Reply,
    idempotency: Idempotency | None,
) -> Request:
    method = scope.operation.entry.method
    request: Request = {
        "method": method,
        "path": scope.operation.path,
        "inputs": inputs.wire,
    }
    locations = [each["location"] for each in inputs.wire]
    locations += [idempotency["location"]] if idempotency else []
    if slots.body and (
        "body" in locations
        or (slots.body["required"] and method not in ("GET", "HEAD"))
    ):
        request["body"] = slots.body
    if reply.accept:
        request["accept"] = reply.accept
    return request


def _not_for(entry: model.NotFor) -> NotFor:
    lowered: NotFor = {"text": one_line(entry.text)}
    if entry.use:
        lowered["use"] = entry.use
    return lowered


def _error(error: model.DeclaredError) -> DeclaredError:
    lowered: DeclaredError = {"code": error.code}
    if error.hint:
        lowered["hint"] = one_line(error.hint)
    if error.use:
        lowered["use"] = error.use
    return lowered
