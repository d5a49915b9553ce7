"""Writes whose outcome nobody knows, and settling them."""

from collections import Counter, defaultdict

from starlette.responses import Response

from ..browser import Refusal
from ..page_request import Visit
from .paging import part_of

_PAGE = 100


def unresolved(visit: Visit) -> Response:
    return visit.page("unknown", part=part_of(visit, visit.unknown, _PAGE))


def operation(visit: Visit) -> Response:
    """Where a notification leads: the open question, or else how it was settled."""
    package = visit.package
    for each in package.operator.unresolved():
        if each.get("operation_id") == visit.id:
            return visit.page("operation", package=package, record=each)
    records = package.reports.search({"operation_id": visit.id}, None, _PAGE).records
    if not records:
        advice = "Its records have expired, or the link is for another ledger."
        raise Refusal(404, "This write is not on the trail", advice)
    return visit.go(package.name, "calls", records[-1]["id"])


def resolve(visit: Visit) -> Response:
    chosen = defaultdict(list)
    for each in visit.form.getlist("write"):
        name, _, operation_id = str(each).partition("/")
        chosen[name].append(operation_id)
    finding = visit.given("happened")
    if not chosen or finding not in ("yes", "no"):
        raise Refusal(
            400, "No write was selected", "Go back, and tick those to settle."
        )
    if not chosen.keys() <= visit.console.packages.keys():
        raise Refusal(404, "No such package", "Reload the page and try again.")
    for name, ids in chosen.items():
        visit.console.packages[name].operator.resolve(
            ids, happened=finding == "yes", by=visit.person, reason=visit.reason
        )
    return visit.go("unknown", done=f"resolved-{finding}")


def reconcile(visit: Visit) -> Response:
    visit.console.check_api()
    findings = Counter[str]()
    for package in {p for p, record in visit.unknown if record.get("confirmable")}:
        findings.update(package.operator.reconcile(by=visit.person).values())
    return visit.go("unknown", done="reconciled", **findings)
