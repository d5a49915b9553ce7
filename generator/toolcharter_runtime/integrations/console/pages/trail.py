"""Looking back: the search and its chart, a conversation, one call, and undo."""

from contextlib import suppress
from datetime import UTC, datetime

from starlette.responses import Response

from ....contract import may_ask
from ....ledger.trail_reports import COLUMNS, Found, time_of
from ....trail.record import TrailRecord, first_id_at
from .. import chart
from ..browser import Refusal
from ..outcomes import possible_outcomes
from ..page_request import Visit

_PAGE = 50


def search(visit: Visit) -> Response:
    package, filters = visit.package, _filters(visit)
    package.index()
    before = visit.query("before") or _until(visit)
    found = package.reports.search(filters, before, _PAGE)
    values: dict[str, object] = {}
    # The chart is of a package or a tool, so it would mislead beside other filters.
    if not before and filters.keys() <= {"tool"}:
        name = visit.query("span") if visit.query("span") in chart.SPANS else "24h"
        span = chart.SPANS[name]
        count = package.charts.count(span)
        drawn = chart.draw(count, span, package.contracts, filters.get("tool"))
        values = {"chart": drawn, "count": count, "span": name, "spans": chart.SPANS}
    return visit.page(
        "trail",
        package=package,
        filters=filters,
        found=found,
        reached=_reached(found),
        outcomes=possible_outcomes(package.contracts.values()),
        **values,
    )


def conversation(visit: Visit) -> Response:
    package, filters = visit.package, _filters(visit)
    if "scope" not in filters:
        return visit.go("trail", package=package.name, **filters)
    found = package.reports.search(filters, visit.query("before"), _PAGE)
    return visit.page("conversation", package=package, filters=filters, found=found)


def call(visit: Visit) -> Response:
    package, record = visit.package, _record(visit)
    operation_id = record.get("operation_id")
    can_undo = operation_id is not None and package.operator.can_undo(operation_id)
    return visit.page(
        "call",
        package=package,
        record=record,
        can_undo=can_undo,
        may_undo=_may_undo(visit, record),
    )


def undo(visit: Visit) -> Response:
    package, record = visit.package, _record(visit)
    if not _may_undo(visit, record):
        raise Refusal(
            403,
            "Someone else must undo this",
            "Undoing it can need approval, and the call would be made in your name.",
        )
    visit.console.check_api()
    result = package.operator.undo(
        record.get("operation_id", ""), by=visit.person, reason=visit.reason
    )
    if result["ok"]:
        return visit.go(package.name, "calls", visit.id, done="undone")
    error = result["error"]
    is_unknown = error["effect"] == "unknown"
    raise Refusal(
        409,
        "The undo may or may not have happened" if is_unknown else "It was not undone",
        f"{error['code']}: {error['message']}"
        + (" Look at the API before you try again." if is_unknown else ""),
    )


def _may_undo(visit: Visit, record: TrailRecord) -> bool:
    """An operator's undo is its own approval, so the same people may give it."""
    contracts = visit.package.contracts
    tool = contracts.get(record["tool"])
    reversible = tool.get("reversible") if tool else None
    undoing = contracts.get(reversible["by"]) if isinstance(reversible, dict) else None
    is_free = undoing is not None and not may_ask(undoing)
    return is_free or visit.may_approve_for(record.get("principal"))


def _record(visit: Visit) -> TrailRecord:
    return visit.package.operator.record(visit.id)


def _filters(visit: Visit) -> dict[str, str]:
    given = {name: visit.query(name) for name in COLUMNS if name != "package"}
    return {name: value for name, value in given.items() if value}


def _until(visit: Visit) -> str | None:
    if not (text := visit.query("until")):
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise Refusal(400, "That is no time", "Write it as 2026-01-31T09:00.") from None
    return first_id_at(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())


def _reached(found: Found) -> float | None:
    """How far back a search got before its bound stopped it."""
    with suppress(ValueError):
        if found.is_partial and found.more_before:
            return time_of(found.more_before)
    return None
