"""Lowers what one tool sends and returns. `guards.py` adds its guards."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from toolcharter.lower.api_inputs import ApiInputs
from toolcharter.lower.examples import lower_examples
from toolcharter.lower.idempotency import key_carrier, lower_idempotency, without_keys
from toolcharter.lower.inputs import Inputs, lower_tool_inputs
from toolcharter.lower.keep import drop_old_key, lower_keep
from toolcharter.lower.outputs import (
    DeclaredReply,
    lower_output,
    promised_types,
    success_reply,
)
from toolcharter.lower.own_reads import LoweredRead
from toolcharter.lower.paging import lower_paging
from toolcharter.lower.requests import lower_request, offered_inputs
from toolcharter.lower.scope import ToolScope
from toolcharter.overlay import model, outputs
from toolcharter.overlay.inputs import merged_headers
from toolcharter.overlay.section import Keys
from toolcharter.schemas.prose import one_line
from toolcharter_runtime import phrases
from toolcharter_runtime.contract import DeclaredError, NotFor, ToolContract
from toolcharter_runtime.contract.media import usual_types
from toolcharter_runtime.contract.methods import MAY_READ


@dataclass(frozen=True)
class LoweredTool:
    """A contract, with what was learnt of its operation on the way."""

    contract: ToolContract
    scope: ToolScope
    offered: ApiInputs
    inputs: Inputs
    reply: DeclaredReply
    # `guards.py` gives these two. A read is found by its keys: ("lookups", "order").
    reads: Mapping[Keys, LoweredRead] = field(default_factory=dict)
    arguments_read: Collection[str] = ()  # Expressions read these.


def lower_tool(scope: ToolScope) -> LoweredTool:
    tool, entry = scope.tool, scope.operation.entry
    for repair in scope.operation.repairs:
        scope.warn_of_repair(repair)
    _check_level(scope)
    headers = merged_headers(scope.common_headers, tool.headers)
    offered = offered_inputs(scope, headers, tool.media_type)
    offered, kept = lower_keep(scope, offered)
    carrier = key_carrier(scope, offered)
    if kept and carrier:
        drop_old_key(kept, carrier)
    reply = success_reply(scope.reader, scope.operation)
    output = lower_output(scope, reply)
    inputs = lower_tool_inputs(scope, without_keys(offered, carrier))
    if paging := lower_paging(scope, inputs, reply):
        output["paging"] = paging

    in_body = carrier is not None and carrier.input.location == "body"
    contract: ToolContract = {
        "name": scope.name,
        "level": tool.level,
        "does": one_line(tool.does),
        "not_for": [_not_for(each) for each in tool.not_for],
        "description": "",
        "input_schema": inputs.schema,
        "request": lower_request(
            scope,
            offered,
            inputs.wire,
            reply,
            headers,
            has_key_in_body=in_body or bool(kept),
        ),
        "output": output,
        "errors": {status: _error(each) for status, each in tool.errors.items()},
        "timeout": tool.timeout,
    }
    types = promised_types(reply, contract["request"], exactly=False)
    computes = tool.output != "all" and any(f.value for f in tool.output.values())
    accept = contract["request"].get("accept", "")
    if types != usual_types(accept, None if computes else output["schema"]):
        contract["returns"] = types
    if tool.keep and kept:
        contract["keep"], contract["kept"] = tool.keep, kept
    if entry.id:
        contract["operation_id"] = entry.id
    if entry.deprecated:
        contract["deprecated"] = True
    if inputs.requires_any:
        contract["requires_any"] = inputs.requires_any
    if inputs.extra:
        contract["extra_inputs"] = inputs.extra
    choices = (tool.repair, scope.overlay.settings.repair, scope.overlay.edition.repair)
    if next(choice for choice in choices if choice is not None):
        contract["repair"] = True
    if tool.level == "write":
        # The first two keep their place in the file until `guards.py` decides them.
        contract |= {"reversible": False, "approval": "always"}
        contract["idempotency"] = lower_idempotency(scope, carrier)
    if tool.examples:
        contract["examples"] = lower_examples(tool)
    _check_fixed_can_be_sent(scope, contract)
    return LoweredTool(contract, scope, offered, inputs, reply)


def _check_level(scope: ToolScope) -> None:
    method = scope.operation.entry.method
    if scope.tool.level != "write" and method not in MAY_READ:
        scope.error(
            scope.place("level"),
            f"A {method} changes something, so it cannot be a {scope.tool.level}.",
            "Use `level: write`.",
        )


def _check_fixed_can_be_sent(scope: ToolScope, contract: ToolContract) -> None:
    inputs = contract["request"]["inputs"]
    fixed = [
        (each, each["fixed"])
        for each in inputs
        if "fixed" in each and "encode" not in each
    ]
    if not fixed:
        return
    # This is slow to import, and most tools fix nothing.
    from toolcharter_runtime.http.request.sendable import problems

    # The author reads this, so it is in English.
    with phrases.speaking(phrases.catalogue()):
        for source, problem in problems(contract, fixed):
            name = source.get("name", "body")
            message = f"The fixed value of '{name}' cannot be sent."
            scope.error(scope.place("inputs", name), message, problem)


def _not_for(entry: model.NotFor) -> NotFor:
    lowered: NotFor = {"text": one_line(entry.text)}
    if entry.use:
        lowered["use"] = entry.use
    return lowered


def _error(error: outputs.DeclaredError) -> DeclaredError:
    lowered: DeclaredError = {"code": error.code} if error.code else {}
    if error.hint:
        lowered["hint"] = one_line(error.hint)
    if error.use:
        lowered["use"] = error.use
    if error.effect:
        lowered["effect"] = error.effect
    return lowered
