"""Looking back: the search and its chart, a conversation, one call, and undo."""

from contextlib import suppress
from datetime import UTC, datetime

from starlette.responses import Response

from ....contract import ToolContract, may_ask
from ....ledger.trail_reports import COLUMNS, Found
from ....trail.record import TrailRecord, first_id_at, time_of
from .. import chart
from ..browser import PageError
from ..outcomes import possible_outcomes
from ..page_request import PageRequest

_PAGE = 50
_MOST_SEARCHES = 20  # for one page, if the ledger's matches must be filtered further
_OWN_NAME = "The call was made in your name, and undoing it can need approval."
_SENT_ALREADY = "An undo was sent already"
_IN_LEDGER = ("about", *(name for name in COLUMNS if name != "package"))
_FILTERS = (*_IN_LEDGER, "kind", "observed", "since", "until")


def search(request: PageRequest) -> Response:
    package, filters = request.package, _filters(request)
    package.index()
    span = request.query("span") if request.query("span") in chart.SPANS else None
    moments = {name: _moment(filters.get(name)) for name in ("since", "until")}
    found = _search(request, filters, moments["since"], moments["until"])
    values: dict[str, object] = {}
    # The chart is of a package or a tool, so it would mislead beside other filters.
    if not request.query("before") and filters.keys() <= {"tool"}:
        count = package.charts.count(chart.SPANS[span or "24h"])
        drawn = chart.draw(count, package.contracts, filters.get("tool"))
        values = {"chart": drawn, "count": count, "spans": chart.SPANS}
    return request.render(
        "trail",
        package=package,
        filters=filters,
        moments=moments,
        span=span,
        found=found,
        reached=_reached(found),
        outcomes=possible_outcomes(package.contracts.values()),
        **values,
    )


def conversation(request: PageRequest) -> Response:
    package, filters = request.package, _filters(request)
    if "scope" not in filters:
        return request.redirect("trail", package=package.name, **filters)
    found = _search(request, filters, None, None)
    return request.render("conversation", package=package, filters=filters, found=found)


def call(request: PageRequest) -> Response:
    package, record = request.package, _record(request)
    operation_id = _own_operation(record)
    offers_undo = (
        operation_id and _undoing_tool(request, record) and "undone" not in record
    )
    return request.render(
        "call",
        package=package,
        record=record,
        offers_undo=offers_undo,
        why_not_undo=offers_undo and _why_not_undo(request, record),
        can_reopen=operation_id and package.reports.is_only_accepted(operation_id),
    )


def reopen(request: PageRequest) -> Response:
    """Records that a write which the API only accepted came to nothing."""
    package, operation_id = request.package, _own_operation(_record(request))
    if not (operation_id and package.reports.is_only_accepted(operation_id)):
        advice = "This write has been reopened already, or is known to be done."
        raise PageError(409, "That was not done", advice)
    package.operator.resolve(
        operation_id, happened=False, by=request.name, reason=request.reason
    )
    return request.redirect(package.name, "calls", request.id, done="resolved-no")


def undo(request: PageRequest) -> Response:
    package, record = request.package, _record(request)
    if not _may_undo(request, record):
        raise PageError(403, "Someone else must undo this", _OWN_NAME)
    request.console.check_api()
    if done := record.get("undone"):
        is_whole = request.kind_of_undo(package, record) == "done"
        did = "undid it" if is_whole else "sent an undo"
        raise PageError(
            409,
            _SENT_ALREADY,
            f"{done['by']} {did} at {done['time']}. Nothing was sent again.",
        )
    operation_id = _own_operation(record) or ""
    result = package.operator.undo(operation_id, by=request.name, reason=request.reason)
    if result["ok"] and result.get("replayed"):
        raise PageError(409, _SENT_ALREADY, "Nothing was sent again.")
    if result["ok"]:
        first = operation_id.removeprefix("op_")
        return request.redirect(package.name, "calls", first, done="undone")
    error = result["error"]
    is_unknown = error["effect"] == "unknown"
    raise PageError(
        409,
        "The undo may or may not have happened" if is_unknown else "It was not undone",
        f"{error['code']}: {error['message']}"
        + (" Look at the API before you try again." if is_unknown else ""),
    )


def _own_operation(record: TrailRecord) -> str | None:
    """A refused call may name another's write, such as the one that holds its lock."""
    is_own = record["attempts"] or record["outcome"] == "replayed"
    return record.get("operation_id") if is_own else None


def _undoing_tool(request: PageRequest, record: TrailRecord) -> ToolContract | None:
    contracts = request.package.contracts
    tool = contracts.get(record["tool"])
    reversible = tool.get("reversible") if tool else None
    return contracts.get(reversible["by"]) if isinstance(reversible, dict) else None


def _may_undo(request: PageRequest, record: TrailRecord) -> bool:
    """An operator's undo is its own approval, so the same people may give it."""
    undoing = _undoing_tool(request, record)
    is_free = undoing is not None and not may_ask(undoing)
    return is_free or request.may_approve_for(record.get("principal"))


def _why_not_undo(request: PageRequest, record: TrailRecord) -> str | None:
    package, operation_id = request.package, record["operation_id"]
    undoing = _undoing_tool(request, record)
    assert undoing is not None
    if record.get("erased"):
        return "What an undo needs has been erased."
    if why := request.console.api_lacks:
        return why
    if package.is_older:
        if not package.operator.can_undo(operation_id):
            return "It is not settled as done, or what an undo needs is not on record."
    elif why := package.operator.why_not_undo(operation_id):
        return why
    if any(
        each["tool"] in (None, undoing["name"]) for each in package.operator.pauses()
    ):
        return f"It needs {undoing['name']}, which is paused. Resume that first."
    if not request.may("operator"):
        return "It needs the role operator."
    return None if _may_undo(request, record) else _OWN_NAME


def _record(request: PageRequest) -> TrailRecord:
    return request.package.operator.record(request.id)


def _filters(request: PageRequest) -> dict[str, str]:
    given = {name: request.query(name).strip() for name in _FILTERS}
    return {name: value for name, value in given.items() if value}


def _moment(text: str | None) -> float | None:
    """Reads a time. One that names no zone is in UTC, as its field then says."""
    if text is None:
        return None
    try:
        moment = datetime.fromisoformat(text)
        seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        return datetime.fromtimestamp(seconds, UTC).timestamp()  # It checks the range.
    except (ValueError, OverflowError):
        raise PageError(
            400, "That is no time", "Write it as 2026-01-31T09:00."
        ) from None


def _search(
    request: PageRequest,
    filters: dict[str, str],
    since: float | None,
    until: float | None,
) -> Found:
    package, rule = request.package, filters.get("observed")
    equal = {name: filters[name] for name in _IN_LEDGER if name in filters}
    if "about" in equal and package.is_older:
        advice = f"Generate {package.name} again to search for an id."
        raise PageError(409, "This package is too old for that", advice)
    first, before = first_id_at(since or 0), request.query("before") or None
    if before is None and until is not None:
        before = first_id_at(until)

    def matches(record: TrailRecord) -> bool:
        if rule and all(each["code"] != rule for each in record.get("observed", ())):
            return False
        return (
            "kind" not in filters or request.kind_of(package, record) == filters["kind"]
        )

    records: list[TrailRecord] = []
    for _ in range(_MOST_SEARCHES):
        found = package.reports.search(
            equal, before, _PAGE, '"observed": ' if rule else ""
        )
        records += [
            each for each in found.records if each["id"] >= first and matches(each)
        ]
        before = found.more_before if (found.more_before or "") > first else None
        if before is None or found.is_partial or len(records) >= _PAGE:
            break
    if len(records) > _PAGE:
        return Found(records[:_PAGE], records[_PAGE - 1]["id"], is_partial=False)
    return Found(records, before, is_partial=bool(before) and len(records) < _PAGE)


def _reached(found: Found) -> float | None:
    """Returns how far back a search got before its bound stopped it."""
    with suppress(ValueError):
        if found.is_partial and found.more_before:
            return time_of(found.more_before)
    return None
