"""Calls that wait for a person, and the answers to them."""

from collections.abc import Callable

from starlette.responses import Response

from ....operator import OperatorError
from ....text import printable
from ....trail.record import ApprovalRequest
from ..browser import PageError
from ..packages import Package, is_error
from ..page_request import PageRequest

_PAGE = 25


def pending(request: PageRequest) -> Response:
    return _list(request, request.waiting, unused=False)


def approved(request: PageRequest) -> Response:
    found = request.gather(lambda package: package.operator.approvals(state="approved"))
    return _list(request, found, unused=True)


def approval(request: PageRequest) -> Response:
    package = request.package
    approvals = request.approvals[package.name]
    # A notification outlives its request, and the trail keeps the answer longer.
    if not approvals.get(request.id):
        record = approvals.asking_record(request.id)
        if record and "answered" in record:
            return request.redirect(package.name, "calls", record["id"])
    return request.render("approval", package=package, asked=_asked(request))


def approve(request: PageRequest) -> Response:
    if not request.may_approve_for(_asked(request)["principal"]):
        raise PageError(
            403,
            "Someone else must approve this",
            "The call was made in your name. You can still deny it.",
        )
    return _answer(request, request.package.operator.approve, "pending")


def deny(request: PageRequest) -> Response:
    # Only someone who was shown the approval takes it back.
    shown_as = "approved" if request.given("take_back") else "pending"
    return _answer(request, request.package.operator.deny, shown_as)


def _list(
    request: PageRequest, found: list[tuple[Package, ApprovalRequest]], *, unused: bool
) -> Response:
    answered = None
    if request.query("done"):
        answered = request.approvals[request.package.name].get(request.query("id"))
    part = request.page_of(found, _PAGE)
    return request.render(
        "waiting", every=found, part=part, unused=unused, answered=answered
    )


def _answer(
    request: PageRequest, decide: Callable[..., object], shown_as: str
) -> Response:
    """Saves the answer, unless the request is no longer as its page showed it."""
    package, asked, is_pending = request.package, _asked(request), shown_as == "pending"
    is_replaced = is_pending and request.approvals[package.name].replacement(asked)
    if asked["state"] == shown_as and not is_replaced:
        try:
            decide(
                request.id,
                by=request.name,
                reason=request.reason,
                if_pending=is_pending,
            )
        except LookupError as error:
            if not is_error(error, OperatorError):
                raise
        else:
            # Of two people who take it back at once, the second changes nothing.
            if is_pending or _asked(request).get("decided_by") == printable(
                request.name
            ):
                return request.redirect_back(
                    "", done="answered", package=package.name, id=request.id
                )
    return request.render(
        "approval", 409, package=package, asked=_asked(request), late=True
    )


def _asked(request: PageRequest) -> ApprovalRequest:
    if found := request.approvals[request.package.name].get(request.id):
        return found
    raise PageError(
        404,
        "This request is gone",
        "It has expired or was erased, or the link is for another ledger. If the "
        "agent calls again, a new request appears under Waiting.",
    )
