"""Deferred approvals: pending, then approved or denied, then perhaps used."""

import json
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..guards.approval import ApprovalRequest
from .database import Transaction

TIME_TO_ANSWER = 24 * 3600.0


@dataclass
class Petition:
    """A call that waits for a person."""

    binding: str
    request: ApprovalRequest  # with sensitive values masked
    lifetime: float  # of the answer


class Approval(NamedTuple):
    id: str
    state: Literal["pending", "approved", "denied", "used"]
    decided_by: str | None
    subject: str
    expires: float
    stored_request: str

    @property
    def request(self) -> ApprovalRequest:
        request: ApprovalRequest = json.loads(self.stored_request)
        return request


_SELECT = (
    "SELECT id, state, decided_by, subject, expires, request"
    " FROM toolcharter_approvals WHERE "
)


def find_or_open(tx: Transaction, subject: str, petition: Petition) -> Approval:
    rows = tx.execute(_SELECT + "binding = ? AND state <> 'used'", (petition.binding,))
    for approval in map(Approval._make, rows.fetchall()):
        if approval.expires > tx.now:
            return approval
    request = petition.request
    stored = json.dumps(request)
    expires = tx.now + max(TIME_TO_ANSWER, petition.lifetime)
    tx.execute(
        "INSERT INTO toolcharter_approvals"
        " VALUES (?, ?, ?, ?, 'pending', NULL, ?, ?, ?)",
        (
            request["id"],
            petition.binding,
            subject,
            request["package"],
            petition.lifetime,
            expires,
            stored,
        ),
    )
    return Approval(request["id"], "pending", None, subject, expires, stored)


def note_shown(tx: Transaction, approval: Approval, call_id: str) -> ApprovalRequest:
    request = approval.request
    if call_id not in request["shown_for"]:
        request["shown_for"].append(call_id)
        tx.execute(
            "UPDATE toolcharter_approvals SET request = ? WHERE id = ?",
            (json.dumps(request), approval.id),
        )
    return request


def use(tx: Transaction, approval_id: str) -> None:
    tx.execute(
        "UPDATE toolcharter_approvals SET state = 'used' WHERE id = ?", (approval_id,)
    )


def get(tx: Transaction, approval_id: str) -> Approval | None:
    row = tx.execute(_SELECT + "id = ?", (approval_id,)).fetchone()
    return Approval._make(row) if row else None


def decide(
    tx: Transaction, approval_id: str, state: Literal["approved", "denied"], by: str
) -> None:
    tx.execute(
        "UPDATE toolcharter_approvals"
        " SET state = ?, decided_by = ?, expires = ? + lifetime WHERE id = ?",
        (state, by, tx.now, approval_id),
    )


def pending(tx: Transaction, package: str) -> list[Approval]:
    rows = tx.execute(
        _SELECT + "package = ? AND state = 'pending' AND expires > ? ORDER BY id",
        (package, tx.now),
    )
    return list(map(Approval._make, rows.fetchall()))
