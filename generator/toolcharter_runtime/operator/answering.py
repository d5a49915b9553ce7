"""Answers to deferred approvals."""

import logging
import math
import time
from contextlib import suppress
from functools import partial
from typing import Literal, TypeAlias

from .. import phrases
from ..call import outcomes
from ..ledger.database import Transaction
from ..ledger.tables import approvals, records
from ..ledger.tables.approvals import Approval
from ..results import OperatorError
from ..text import printable
from ..trail.abridging import abridged, abridged_request
from ..trail.record import Act, ApprovalRequest, TrailRecord, new_id, time_text
from .services import Services

Verdict: TypeAlias = Literal["approved", "denied"]

_LOOK_EVERY = 0.2

log = logging.getLogger("toolcharter")


def find(services: Services, approval_id: str, tx: Transaction) -> Approval:
    approval = approvals.get(tx, printable(approval_id))
    if approval is None:
        raise services.missing(f"approval {approval_id}")
    return approval


def shown(approval: Approval, now: float) -> ApprovalRequest:
    request = approval.request
    has_lapsed = approval.state != "used" and approval.expires <= now
    request["state"] = "expired" if has_lapsed else approval.state
    request["expires"] = time_text(approval.expires)
    if approval.decided_by:
        request["decided_by"] = approval.decided_by
    if approval.reason:
        request["reason"] = approval.reason
    return request


def decide(
    services: Services,
    approval_id: str,
    verdict: Verdict,
    act: Act,
    *,
    if_pending: bool = False,
    call_follows: bool | None = None,
) -> ApprovalRequest:
    """A framework says whether it will now call the tool, which leaves a record."""

    def work(tx: Transaction) -> tuple[ApprovalRequest, bool, TrailRecord | None]:
        approval = find(services, approval_id, tx)
        _check_open(approval, verdict, tx.now, if_pending)
        if approval.state == verdict:
            return approval.request, False, None
        asking, made = records.get(tx, approval.id.removeprefix("ap_")), None
        if asking is None and not call_follows:
            asking = made = _record_of(services, approval, verdict, act)
        elif call_follows is False:  # this stands for the call that it will not make
            made = _record_of(services, approval, verdict, act)
            made |= {"id": new_id(), "time": act["time"]}
            records.add(tx, made, services.ledger.retention)
        if asking:
            if earlier := asking.get("answered"):
                asking["answered_before"] = earlier
            asking["answered"] = {"answer": verdict, **act}
            records.save(tx, asking, services.ledger.retention)
        approvals.decide(tx, approval, verdict, act["by"], act.get("reason"))
        return approval.request, True, made

    subject = services.transact(
        lambda tx: find(services, approval_id, tx), "read"
    ).subject
    request, is_news, made = services.transact(work, "durable", subject)
    if is_news:
        facts = {"answer": verdict, "by": act["by"], "reason": act.get("reason")}
        services.events.emit(
            "approval.answered", approval=abridged_request(request), **facts
        )
    if made:
        services.tell_hook(made)
    if verdict == "approved" and call_follows is None:
        _warn_if_replaced(services, request)
    return request


def _warn_if_replaced(services: Services, request: ApprovalRequest) -> None:
    """The yes is kept all the same, since the facts in a summary may change back."""
    work = partial(approvals.replacements, package=request["package"])
    with suppress(OSError):
        if newer := services.transact(work, "read").get(request["id"]):
            log.warning(
                "%s has been replaced by %s, so this yes does not release the call "
                "as it now stands.",
                request["id"],
                newer,
            )


def wait(
    services: Services, approval_id: str, timeout: float | None
) -> Literal["approved", "denied", "pending"]:
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    while True:
        approval, now = services.transact(
            lambda tx: (find(services, approval_id, tx), tx.now), "read"
        )
        if approval.state != "pending":
            return "denied" if approval.state == "denied" else "approved"
        if approval.expires <= now:
            raise OperatorError(f"{approval.id} has expired.")
        if (left := deadline - time.monotonic()) <= 0:
            return "pending"
        time.sleep(min(left, _LOOK_EVERY))


def _check_open(
    approval: Approval, verdict: Verdict, now: float, if_pending: bool
) -> None:
    if approval.state == "used":
        raise OperatorError(f"{approval.id} has been used.")
    if approval.expires <= now:
        raise OperatorError(f"{approval.id} has expired.")
    if (approval.state, verdict) == ("denied", "approved"):
        raise OperatorError(
            f"{approval.id} was denied by {approval.decided_by}. The call can "
            f"ask again after {time_text(approval.expires)}."
        )
    if if_pending and approval.state != "pending":
        raise OperatorError(
            f"{approval.id} was {approval.state} by {approval.decided_by} already."
        )


def _record_of(
    services: Services, approval: Approval, verdict: Verdict, act: Act
) -> TrailRecord:
    """A framework pauses before it calls, so nothing has recorded its request."""
    request = approval.whole_request
    with phrases.speaking(services.charter.phrases):
        result = outcomes.approval_required(approval.id)
        if verdict == "denied":
            result = outcomes.approval_denied(approval.id, act.get("reason"))
    record: TrailRecord = {
        "id": approval.id.removeprefix("ap_"),
        "time": request["time"],
        "package": request["package"],
        "principal": request["principal"],
        "scope": request["scope"],
        "tool": request["tool"],
        "level": request["level"],
        "arguments": abridged(request["arguments"]),
        "attempts": [],
        "outcome": result["error"]["code"],
        "duration_ms": 0.0,
        "effect": "none",
        "message": result["error"]["message"],
        "approval_id": approval.id,
    }
    if "context_hashes" in request:
        record["context_hashes"] = request["context_hashes"]
    if "summary" in request:
        record["summary"] = request["summary"]
    if verdict == "denied":
        record["denied_by"] = act["by"]
    return record
