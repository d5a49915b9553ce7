"""Writes whose outcome nobody knows, and settling them."""

from collections import Counter
from typing import Any

from starlette.responses import Response

from ....operator import OperatorError
from ....trail.record import TrailRecord
from ..browser import PageError
from ..packages import Package, is_error
from ..page_request import PageRequest

_PAGE = 100


def unresolved(request: PageRequest) -> Response:
    settled = None
    if request.query("done") and (operation_id := request.query("id")):
        settled = _first_call(request.package, operation_id)
    return _list(request, settled=settled)


def operation(request: PageRequest) -> Response:
    """A notification leads here. It shows the open question, or how it was settled."""
    package = request.package
    for each in package.operator.unresolved():
        if each.get("operation_id") == request.id:
            return request.render("operation", package=package, record=each)
    if (record := _first_call(package, request.id)) is None:
        advice = "Its records have expired, or the link is for another ledger."
        raise PageError(404, "This write is not on the trail", advice)
    return request.redirect(package.name, "calls", record["id"])


def resolve(request: PageRequest) -> Response:
    """Settles the chosen writes that are still unknown, and names any that are not."""
    if request.given("tick"):  # A browser with no script ticks them here.
        return _list(request)
    packages, finding = request.console.packages, request.given("happened")
    chosen = [str(each).partition("/")[::2] for each in request.form.getlist("write")]
    if not chosen or finding not in ("yes", "no"):
        raise PageError(400, "No write was selected", "Tick those to settle.")
    if not {name for name, _ in chosen} <= packages.keys():
        raise PageError(404, "No such package", "Reload the page and try again.")
    # A write that a colleague has settled as done could otherwise be reopened.
    still_unknown = {
        each.get("operation_id")
        for name in {name for name, _ in chosen}
        for each in packages[name].operator.unresolved()
    }
    skipped = [
        (packages[name], _first_call(packages[name], id_))
        for name, id_ in chosen
        if id_ not in still_unknown or not _settle(request, packages[name], id_)
    ]
    count, (name, id_) = len(chosen) - len(skipped), chosen[0]
    if skipped:
        return _list(request, 409, skipped=skipped, count=count)
    which = {"package": name, "id": id_} if count == 1 else {"count": count}
    return request.redirect_back("unknown", done=f"resolved-{finding}", **which)


def reconcile(request: PageRequest) -> Response:
    request.console.check_api()
    before = request.gather(lambda package: package.operator.unresolved())
    reports: dict[str, Any] = {}
    for package in {package for package, record in before if record.get("confirmable")}:
        if package.is_older:
            findings = package.operator.reconcile(by=request.name)
            reports |= {id_: {"finding": each} for id_, each in findings.items()}
        else:
            reports |= package.operator.reconcile_in_detail(by=request.name)
    found = [
        (package, record, reports[record["operation_id"]])
        for package, record in before
        if record["operation_id"] in reports
    ]
    totals = Counter(report["finding"] for *_, report in found)
    return _list(request, reconciled=found, totals=totals)


def _list(request: PageRequest, status: int = 200, **values: object) -> Response:
    part = request.page_of(request.unknown, _PAGE)
    return request.render("unknown", status, part=part, **values)


def _settle(request: PageRequest, package: Package, operation_id: str) -> bool:
    happened, seen = request.given("happened") == "yes", request.form.getlist("seen")
    # What a person found at the API says nothing of a later attempt.
    last_sent = package.reports.unsettled_operations().get(operation_id)
    if not happened and seen and last_sent not in seen:
        return False
    try:
        package.operator.resolve(
            operation_id, happened=happened, by=request.name, reason=request.reason
        )
    except LookupError as error:
        if is_error(error, OperatorError):
            return False
        raise
    return True


def _first_call(package: Package, operation_id: str) -> TrailRecord | None:
    """Returns the call that made a write, or else its oldest repeat on record."""
    try:
        return package.operator.record(operation_id.removeprefix("op_"))
    except LookupError:
        found = package.reports.search({"operation_id": operation_id}, None, _PAGE)
        return found.records[-1] if found.records else None
