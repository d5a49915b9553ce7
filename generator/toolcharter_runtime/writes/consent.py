"""Finds whether a person has approved or denied a write, during its claim."""

from typing import NamedTuple

from ..call import outcomes
from ..call.state import Call, Consent, Question
from ..guards.approval import approval_request, binding, call_binding
from ..guards.limits import exceeded
from ..ledger.database import Query, Transaction
from ..ledger.tables import approvals, prepared
from ..ledger.tables.approvals import Approval, Denial
from ..phrases import say
from ..trail.record import ApprovalRequest

# A person saw these keys. They match the first release's approvals, whose hashes
# differ.
_SHOWN = ("tool", "does", "reversible", "arguments", "request")


class MustAsk(NamedTuple):
    """The ledger shows that a call which seemed exempt needs approval."""

    why: str


def queries(call: Call) -> list[Query]:
    """Returns what `find` will ask, apart from the sums of limits."""
    if not call.tool.may_ask:
        return []
    asked = [approvals.denials(call.keys.subject, call.keys.package)]
    if call.found.need and call.session.approver is None:
        asked.append(approvals.bound_to(binding(call)))
    return asked


def find(
    tx: Transaction, call: Call, *, is_locked: bool
) -> Consent | Approval | Question | MustAsk:
    """Returns consent to send, or what stands in its way. It may open an approval."""
    need, consent = call.found.need, call.consent
    if (consent and consent.to is None) or not call.tool.may_ask:
        return consent or Consent()
    query = approvals.denials(call.keys.subject, call.keys.package)
    denials = list(map(Denial._make, tx.rows(*query)))
    for denial in denials:
        approval_id = denial.approval_id if _is_of(call, denial) else None
        if approval_id and (denied := approvals.get(tx, approval_id)):
            return denied
    if need is None:
        if any(_reaches(call, denial) for denial in denials):
            return MustAsk(say("approval.why.denied"))
        asking = [charge for charge in call.found.charges if charge.asks]
        if over := exceeded(tx, call, asking, is_locked=is_locked):
            return MustAsk(outcomes.why_past_limit(over.limit))
        return consent or Consent()
    if consent and consent.to == need:
        return consent
    if call.session.approver is not None:
        return Question(call)
    approval = _standing_approval(tx, call) or _open_approval(tx, call)
    if approval.state == "approved":
        return Consent(approval.decided_by, approval.id)
    return approval


def note_denial(call: Call, tx: Transaction) -> None:
    """Stores the host approver's denial, which stands as long as any other."""
    approvals.note_question(
        tx,
        call.own_approval_id,
        _digest(call),
        call.found.lock_id,
        lifetime=call.session.shared.approval_ttl,
        denied_to=call.keys.quota,
    )


def _digest(call: Call) -> str:
    """Returns the call's digest without its empty arguments and its defaults."""
    return ((call.identity and call.identity.twin) or call.keys).digest


def _is_of(call: Call, denial: Denial) -> bool:
    return denial.digest == _digest(call) or denial.call_binding == call_binding(call)


def _reaches(call: Call, denial: Denial) -> bool:
    """Says whether this call needs approval while the denial stands."""
    if _is_of(call, denial):
        return True
    locks = denial.lock_id, call.found.lock_id
    is_same_record = None in locks or locks[0] == locks[1]
    return is_same_record and "asks_after_denial" in call.tool.contract


def _standing_approval(tx: Transaction, call: Call) -> Approval | None:
    if found := approvals.standing(tx, approvals.bound_to(binding(call))):
        return found[0]
    if call.tool.has_sensitive or "variables" in call.contract:
        return None
    shown = _shown(approval_request(call, masked=True))
    query = approvals.without_notes(call.keys.subject, call.keys.package)
    older = approvals.standing(tx, query)
    return next((each for each in older if _shown(each.request) == shown), None)


def _open_approval(tx: Transaction, call: Call) -> Approval:
    approval = approvals.open_request(
        tx,
        approval_request(call, masked=True),
        subject=call.keys.subject,
        binding=binding(call),
        call_binding=call_binding(call),
        lifetime=call.session.shared.approval_ttl,
    )
    last_use = approval.expires + approval.lifetime
    # A yes can be taken back until its last moment, and that no stands as long again.
    lifetime = last_use + approval.lifetime - tx.now
    approvals.note_question(
        tx, approval.id, _digest(call), call.found.lock_id, lifetime=lifetime
    )
    if call.found.prepared:
        prepared.keep_until(tx, call.found.prepared.id, last_use)
    return approval


def _shown(request: ApprovalRequest) -> list[object]:
    return [request.get(key) for key in _SHOWN]
