"""Calls that wait for a person, and the answers to them."""

from collections.abc import Callable
from contextlib import suppress

from starlette.responses import Response

from ....operator import OperatorError
from ....trail.record import ApprovalRequest
from ..browser import Refusal
from ..packages import is_error
from ..page_request import Visit
from .paging import part_of

_PAGE = 25


def pending(visit: Visit) -> Response:
    return visit.page("waiting", part=part_of(visit, visit.waiting, _PAGE))


def approved(visit: Visit) -> Response:
    found = visit.gather(lambda package: package.operator.approvals(state="approved"))
    return visit.page("waiting", part=part_of(visit, found, _PAGE), unused=True)


def approval(visit: Visit) -> Response:
    package = visit.package
    try:
        return visit.page("approval", package=package, asked=_request(visit))
    except Refusal:
        # A notification outlives its request, and the trail keeps the answer longer.
        with suppress(LookupError):
            record = package.operator.record(visit.id.removeprefix("ap_"))
            if "answered" in record:
                return visit.go(package.name, "calls", record["id"])
        raise


def approve(visit: Visit) -> Response:
    if not visit.may_approve_for(_request(visit)["principal"]):
        raise Refusal(
            403,
            "Someone else must approve this",
            "The call was made in your name. You can still deny it.",
        )
    return _answer(visit, visit.package.operator.approve, "approved", if_pending=True)


def deny(visit: Visit) -> Response:
    _request(visit)
    # Only someone who was shown the approval takes it back.
    if_pending = not visit.given("take_back")
    return _answer(visit, visit.package.operator.deny, "denied", if_pending)


def _answer(
    visit: Visit, decide: Callable[..., object], done: str, if_pending: bool
) -> Response:
    try:
        decide(visit.id, by=visit.person, reason=visit.reason, if_pending=if_pending)
    except LookupError as error:
        if not is_error(error, OperatorError):
            raise
        asked = _request(visit)
        return visit.page(
            "approval", 409, package=visit.package, asked=asked, late=True
        )
    return visit.go(done=done)


def _request(visit: Visit) -> ApprovalRequest:
    try:
        found = visit.package.operator.approval(visit.id)
        if found["package"] == visit.package.name:
            return found
    except LookupError as error:
        if not is_error(error, OperatorError):
            raise
    raise Refusal(
        404,
        "This request is gone",
        "It has expired and was removed, or the link is for another ledger. If the "
        "agent calls again, a new request appears under Waiting.",
    )
