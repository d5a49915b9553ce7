"""Computed inputs: worked out, checked like any other value, and fixed."""

import copy
from collections.abc import Mapping
from typing import Any

from ..arguments.cases import folded
from ..call import outcomes
from ..call.facts import Unavailable, log_unavailable
from ..call.state import Call, Next, Refusal
from ..contract import Member, ToolContract
from ..contract.members import all_members
from ..expressions.uses import of_inputs
from ..http.request import sendable
from ..http.request.wire_values import wire_values
from ..schemas.validation import satisfies
from ..snapshot import Unusable, snapshot
from ..trail.masking import sensitive_values
from . import keep


async def fix_inputs(call: Call) -> Next:
    tool = call.tool.contract
    # A resend must be the request that its key was first used for.
    values = (
        dict(call.found.resends.read_details().get("computed", {}))
        if call.found.resends
        else {}
    )
    try:
        for source in of_inputs(tool):
            if source not in values:
                values[source] = call.facts.value(source, "a computed input")
        if "keep" in tool and keep.key_of(tool) not in values:
            values[keep.key_of(tool)] = keep.taken_by(call)
    except Unavailable as unavailable:
        return Refusal(unavailable.failure)
    try:
        values = snapshot(values)[0]
        contract = with_values(tool, values)
        problem = _problem(call, contract, values)
    except Unusable as error:
        problem = str(error)
    if problem:
        log_unavailable(call.journal, "a computed input", problem)
        return Refusal(outcomes.rule_unchecked())
    if call.tool.has_sensitive:
        found = sensitive_values(contract, call.arguments, call.context)
        call.journal.secrets = [*call.journal.secrets, *found]
        call.hide_derived(of_inputs(tool))
    outgoing = call.build_outgoing(contract, values)
    return call.with_findings(call.found._replace(outgoing=outgoing))


def with_values(tool: ToolContract, values: Mapping[str, Any]) -> ToolContract:
    """Returns the contract as the HTTP step needs it, with no expression left."""
    request = copy.deepcopy(tool["request"])
    member: Any
    for member in all_members(request["inputs"]):
        if "filename" in member and (name := values[member.pop("filename")]):
            member["upload_name"] = name
        if "value" in member:
            value = folded(tool, member, values[member.pop("value")])
            if value is not None:  # with no source left, the member is not sent
                member["fixed"] = value
    if "keep" in tool:
        keep.add_to(request["inputs"], tool["kept"], values[keep.key_of(tool)])
    fixed = tool.copy()
    fixed["request"] = request
    return fixed


def _problem(
    call: Call, contract: ToolContract, values: Mapping[str, Any]
) -> str | None:
    member: Member
    for member in all_members(call.tool.contract["request"]["inputs"]):
        if "value" in member and not _fits(
            member, folded(contract, member, values[member["value"]])
        ):
            return (
                f"The value of {member.get('name', 'the body')} does not fit the spec."
            )
    for source in contract["request"]["inputs"]:
        name = source.get("upload_name", "")
        if not satisfies(
            {"type": ["string", "array"], "items": {"type": "string"}}, name
        ):
            return "A file's name is not text."
    sent = wire_values(contract, call.arguments, call.context)
    if lacking := keep.lacking(contract, sent):
        return f"The API requires {lacking}, which the record of `keep` does not have."
    return next((problem for _, problem in sendable.problems(contract, sent)), None)


def _fits(member: Member, value: object) -> bool:
    """Only the schema of an optional input admits null, which leaves it out."""
    return satisfies(member.get("schema", {"not": {"type": "null"}}), value)
