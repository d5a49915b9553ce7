"""Deferred approvals: pending, then approved or denied, then perhaps used."""

import json
from typing import Literal, NamedTuple, TypeAlias

from ...trail.owners import without_hashes
from ...trail.record import ApprovalRequest, time_of
from ..database import NOW, Query, Transaction
from ..identity import quota_of
from . import records

TIME_TO_ANSWER = 24 * 3600.0
_MOST_ASKS = 200

State: TypeAlias = Literal["pending", "approved", "denied", "used"]


class Approval(NamedTuple):
    id: str
    state: State
    decided_by: str | None
    subject: str
    package: str
    lifetime: float  # The answer stands for this long.
    expires: float
    stored_request: str
    reason: str | None
    opened: float | None  # The first release did not record it.

    @property
    def request(self) -> ApprovalRequest:
        return without_hashes(self.whole_request)

    @property
    def whole_request(self) -> ApprovalRequest:
        """Returns the request with the hashes by which `erase` finds it."""
        request: ApprovalRequest = json.loads(self.stored_request)
        return request


class Denial(NamedTuple):
    """A person's no that still stands."""

    approval_id: str | None  # It is None if the host's approver said no.
    # An older package has kept only the last of these three.
    digest: str | None
    lock_id: str | None
    call_binding: str | None


_SELECT = (
    "SELECT a.id, state, decided_by, subject, package, lifetime, expires, request,"
    " reason, opened FROM toolcharter_approvals AS a"
    " LEFT JOIN toolcharter_approval_notes AS notes ON notes.id = a.id WHERE "
)
# Of several that fit a call, a no outranks a yes.
_RANK = {"denied": 0, "approved": 1, "pending": 2}


def bound_to(binding: str) -> Query:
    return _SELECT + "binding = ? AND state <> 'used'", (binding,)


def without_notes(subject: str, package: str) -> Query:
    return (
        _SELECT + f"+expires > {NOW} AND subject = ? AND package = ?"
        " AND state IN ('pending', 'approved', 'denied') AND opened IS NULL",
        (subject, package),
    )


def asked_for(call_binding: str) -> Query:
    """Asks for the approvals of one call, whatever their summaries were."""
    return _SELECT + "call_binding = ?", (call_binding,)


def denials(subject: str, package: str) -> Query:
    """Asks for each `Denial` of one principal's calls of one tool."""
    sql = (
        "SELECT a.id, digest, lock_id, call_binding FROM toolcharter_approvals AS a"
        " LEFT JOIN toolcharter_questions AS asked ON asked.id = a.id"
        " LEFT JOIN toolcharter_approval_notes AS notes ON notes.id = a.id"
        " WHERE package = ? AND state = 'denied' AND subject = ?"
        f" AND +a.expires > {NOW}"
        " UNION ALL SELECT NULL, digest, lock_id, NULL FROM toolcharter_questions"
        f" WHERE denied_to = ? AND +expires > {NOW}"
    )
    return sql, (package, subject, quota_of(subject, package))


def note_question(
    tx: Transaction,
    question_id: str,
    digest: str,
    lock_id: str | None,
    *,
    lifetime: float,
    denied_to: str | None = None,
) -> None:
    """Stores what a denial would cover. `denied_to` is a quota that was denied."""
    tx.change(
        "INSERT INTO toolcharter_questions (id, digest, lock_id, denied_to, expires)"
        f" VALUES (?, ?, ?, ?, {NOW} + ?) ON CONFLICT DO NOTHING",
        (question_id, digest, lock_id, denied_to, lifetime),
    )


def standing(tx: Transaction, query: Query) -> list[Approval]:
    found = (each for each in matching(tx, query) if each.expires > tx.now)
    return sorted(found, key=lambda approval: _RANK[approval.state])


def matching(tx: Transaction, query: Query) -> list[Approval]:
    return list(map(Approval._make, tx.rows(*query)))


def open_request(
    tx: Transaction,
    request: ApprovalRequest,
    *,
    subject: str,
    binding: str,
    call_binding: str,
    lifetime: float,
) -> Approval:
    approval = Approval(
        id=request["id"],
        state="pending",
        decided_by=None,
        subject=subject,
        package=request["package"],
        lifetime=lifetime,
        expires=tx.now + max(TIME_TO_ANSWER, lifetime),
        stored_request=json.dumps(request),
        reason=None,
        opened=tx.now,
    )
    tx.change(
        "INSERT INTO toolcharter_approvals (binding, id, state, decided_by, subject,"
        " package, lifetime, expires, request) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (binding, *approval[:8]),
    )
    tx.change(
        "INSERT INTO toolcharter_approval_notes (id, call_binding, opened)"
        " VALUES (?, ?, ?)",
        (approval.id, call_binding, tx.now),
    )
    return approval


def note_shown(tx: Transaction, approval: Approval, call_id: str) -> Approval:
    request = approval.whole_request
    if call_id in request["shown_for"]:
        return approval
    request["shown_for"].append(call_id)
    approval = approval._replace(stored_request=json.dumps(request))
    tx.change(
        "UPDATE toolcharter_approvals SET request = ? WHERE id = ?",
        (approval.stored_request, approval.id),
    )
    return approval


def use(tx: Transaction, approval_id: str) -> None:
    sql = "UPDATE toolcharter_approvals SET state = 'used' WHERE id = ?"
    tx.change(sql, (approval_id,))


def give_back(tx: Transaction, approval_id: str) -> None:
    tx.change(
        "UPDATE toolcharter_approvals SET state = 'approved'"
        " WHERE id = ? AND state = 'used'",
        (approval_id,),
    )


def get(tx: Transaction, approval_id: str) -> Approval | None:
    return next(iter(matching(tx, (_SELECT + "a.id = ?", (approval_id,)))), None)


def decide(
    tx: Transaction, approval: Approval, state: State, by: str, reason: str | None
) -> None:
    expires = tx.now + approval.lifetime
    tx.change(
        "UPDATE toolcharter_approvals SET state = ?, decided_by = ?, expires = ?"
        " WHERE id = ?",
        (state, by, expires, approval.id),
    )
    tx.change(
        "INSERT INTO toolcharter_approval_notes (id, call_binding, reason)"
        " VALUES (?, '', ?) ON CONFLICT (id) DO UPDATE SET reason = excluded.reason",
        (approval.id, reason),
    )


def in_state(tx: Transaction, package: str, state: State) -> list[Approval]:
    sql = _SELECT + "package = ? AND state = ? AND +expires > ? ORDER BY a.id"
    return matching(tx, (sql, (package, state, tx.now)))


def waiting(tx: Transaction, package: str) -> list[Approval]:
    """Returns the pending requests that no newer one has replaced."""
    replaced = replacements(tx, package)
    pending = in_state(tx, package, "pending")
    return [each for each in pending if each.id not in replaced]


def replacements(tx: Transaction, package: str) -> dict[str, str]:
    """Maps each open request to the one that the same call has led to since.

    The facts in a summary may change back, so the one last asked for counts.
    """
    pairs = tx.rows(
        "SELECT a.id, other.id FROM toolcharter_approvals AS a"
        " JOIN toolcharter_approval_notes AS own ON own.id = a.id"
        " JOIN toolcharter_approval_notes AS other"
        " ON other.call_binding = own.call_binding AND other.id <> a.id"
        " WHERE package = ? AND state IN ('pending', 'approved')"
        " AND +expires > ? AND own.call_binding <> ''",
        (package, tx.now),
    )
    if not pairs:
        return {}
    last_asked = {each: each.removeprefix("ap_") for pair in pairs for each in pair}
    since = time_of(min(max(pair) for pair in pairs).removeprefix("ap_"))
    equal = {"package": package, "outcome": "approval_required"}
    for record in records.search(tx, equal, since, None, _MOST_ASKS):
        if (each := record.get("approval_id")) in last_asked:
            last_asked[each] = max(last_asked[each], record["id"])
    pairs = sorted(pairs, key=lambda pair: last_asked[pair[1]])
    return {own: other for own, other in pairs if last_asked[other] > last_asked[own]}
