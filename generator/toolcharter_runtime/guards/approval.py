"""Decides whether a write needs a person's consent, and what that person is shown."""

from typing import Any

from ..call.facts import Unavailable, log_unavailable
from ..call.state import Call, Need, Next, Refusal
from ..contract import Expression, JsonObject, Template, approval_policy
from ..contract.members import all_members
from ..expressions import expressions_in
from ..expressions.parts import Reading
from ..expressions.reading import reading_of
from ..expressions.templates import filled, is_shown_whole
from ..http.request.building import build_request
from ..ledger.identity import digest
from ..phrases import say
from ..snapshot import plain_copy
from ..trail.masking import masked_contract, without_echoes
from ..trail.record import ApprovalRequest
from . import computed, conditions

# Masking a shorter echo would let a model hide an amount by repeating it as a secret.
_SHORTEST_MASKED_ECHO = 8


async def judge_need(call: Call) -> Next:
    """Notes whether the call needs approval. The claim then looks for the answer."""
    policy = call.contract["approval"]
    if isinstance(policy, dict) and _is_exempt(call, policy.get("unless")):
        return call
    return call if policy == "never" else needing(call)


def needing(call: Call, why: str | None = None) -> Call | Refusal:
    """Returns the call with all that a person must agree to."""
    policy, need = approval_policy(call.contract), Need(computed=call.computed or None)
    if "summary" in policy:
        try:
            values = _summary_values(call, policy["summary"])
        except Unavailable as unavailable:
            return Refusal(unavailable.failure)
        summary = call.journal.redact(
            filled(policy["summary"], values, say("value.unknown"))
        )
        is_whole = all(map(is_shown_whole, values.values()))
        need = need._replace(
            summary=summary, whole=None if is_whole else digest(values)
        )
    call = call.with_findings(call.found._replace(need=need, why=why))
    if need.summary is not None:
        call.journal.record["summary"] = _masked_summary(call)
    return call


def binding(call: Call) -> str:
    """Returns the hash that binds a stored approval. Older packages make the same."""
    of_call, need = call_binding(call), call.found.need
    assert need is not None
    if need == Need():
        return of_call
    return digest([of_call, need if need.whole else need[:2]])


def call_binding(call: Call) -> str:
    """Hashes the call without its scope, as the answer often comes a turn later."""
    return digest([call.keys.quota, call.tool.version, call.keys.digest])


def approval_request(call: Call, *, masked: bool) -> ApprovalRequest:
    session, tool = call.session, call.tool.contract
    arguments, request = call.arguments, call.request.describe()
    if masked:
        arguments = call.journal.redact(call.masked_arguments)
        request = masked_request(call)
    shown: ApprovalRequest = {
        "id": call.own_approval_id,
        "time": call.journal.record["time"],
        "package": session.package,
        "tool": tool["name"],
        "does": tool["does"],
        "level": tool["level"],
        "reversible": plain_copy(tool["reversible"]),
        "principal": session.principal,
        "scope": session.scope,
        "arguments": plain_copy(arguments),
        "request": request,
        "shown_for": [],
    }
    if call.found.need and call.found.need.summary is not None:
        shown["summary"] = _masked_summary(call) if masked else call.found.need.summary
    if call.found.why:
        shown["why"] = call.found.why
    if masked and session.context_hashes:
        shown["context_hashes"] = list(session.context_hashes)
    return shown


def masked_request(call: Call) -> JsonObject:
    """Returns the request with its secrets masked, so that it can be stored."""
    request = call.request
    if call.tool.has_sensitive:
        tool = call.tool.contract
        if call.computed is not None:
            tool = computed.with_values(tool, call.computed)
            _mark_derived_secrets(call, tool["request"]["inputs"])
        values = call.masked_arguments, call.context
        request = build_request(masked_contract(tool), *values, call.base_url)
    described: JsonObject = call.journal.redact(request.describe())
    return described


def computed_without_secrets(call: Call) -> dict[str, Any]:
    """Returns the computed values that come out the same when secrets are masked."""
    values = dict(call.computed or {})
    if call.tool.has_sensitive:
        inputs = call.tool.contract["request"]["inputs"]
        secret = all_members(m for m in all_members(inputs) if m.get("sensitive"))
        marked, masked = {member.get("value") for member in secret}, call.masked_facts
        for source in list(values):
            try:
                is_plain = masked.value(source) == values[source]
            except Unavailable:
                is_plain = False
            if source in marked or not is_plain:
                del values[source]
    return values


def _mark_derived_secrets(call: Call, fixed_inputs: list[Any]) -> None:
    plain = computed_without_secrets(call)
    written: Any = all_members(call.tool.contract["request"]["inputs"])
    fixed: Any = all_members(fixed_inputs)
    for member, copy in zip(written, fixed, strict=False):
        if "value" in member and member["value"] not in plain:
            copy["sensitive"] = True


def _summary_values(call: Call, summary: Template) -> dict[str, Any]:
    """Returns the summary's values by expression, or raises `Unavailable`."""
    # Nobody is about to read the summary of a resend, or of an operator's undo.
    is_settled = call.found.resends or (call.consent and call.consent.to is None)
    values = {}
    for source in expressions_in(summary):
        try:
            values[source] = call.facts.value(source)
        except Unavailable as unavailable:
            # An example need give only the fields that decide its outcome.
            is_omitted = (
                call.session.is_example
                and unavailable.failure["error"]["code"] == "rule_unchecked"
            )
            if not (is_settled or is_omitted or _shows_absent_field(call, source)):
                log_unavailable(call.journal, "the summary", unavailable)
                raise
    return values


def _shows_absent_field(call: Call, source: Expression) -> bool:
    """Returns whether a placeholder shows a field that the call or a reply lacks.

    Such a placeholder hides nothing from the approver. One that also reads another
    record might.
    """
    readings, values = reading_of(source), call.facts.bound()
    if len(readings) > 1 and not readings.keys() <= {"args", "context"}:
        return False
    return any(
        name in values and _lacks(values[name], reading)
        for name, reading in readings.items()
    )


def _lacks(value: Any, reading: Reading) -> bool:
    if not isinstance(value, dict):
        return value is None
    return any(_lacks(value.get(key), inner) for key, inner in reading.fields.items())


def _masked_summary(call: Call) -> str:
    assert call.found.need is not None
    assert call.found.need.summary is not None
    if not call.tool.has_sensitive:
        return call.found.need.summary
    policy = approval_policy(call.contract)
    text = call.masked_facts.render(policy["summary"], say("value.unknown"))
    secrets = [s for s in call.journal.secrets if len(s) >= _SHORTEST_MASKED_ECHO]
    return str(without_echoes(call.journal.redact(text), secrets))


def _is_exempt(call: Call, unless: object) -> bool:
    if not isinstance(unless, str):
        return conditions.all_hold(call.tool, call.arguments)
    try:
        return call.facts.holds(unless)
    except Unavailable:
        return False
