"""Which writes may reverse which: by their URL, or by `reversible.by`.

A write leaves marks in the ledger, and watches for those that would make its result
stale.
"""

from collections.abc import Iterator
from typing import Any

from ..call.charter import Tool
from ..call.state import Call
from ..contract import JsonObject, methods
from ..expressions import Unevaluable
from ..http.request.styles import scalar_text
from ..ledger import identity
from ..ledger.tables.operations import Operation
from ..ledger.tables.reversals import Reversal
from ..snapshot import snapshot
from ..trail.masking import without_echoes

# Beyond any window, since a person may resolve an older write days later.
_SPARE_LIFETIME = 7 * 86400.0


def left_by(call: Call) -> list[str]:
    tool = call.tool
    is_paired = tool.undone_by or tool.undoes
    found = list(_record_marks(call, "done", "undone")) if is_paired else []
    if call.contract["request"]["method"] in methods.SET_STATE:
        found.append(_url_mark(call))
    return found


def lifetime(call: Call) -> float:
    return call.session.shared.charter.longest_window + _SPARE_LIFETIME


def watched_by(call: Call, row: Operation | None = None) -> list[str]:
    if row and (stored := row.read_details().get("watches")):
        return stored
    found = list(_record_marks(call, "undone", "done"))
    return found if call.outgoing is None else [*found, _url_mark(call)]


def must_be_stored(tool: Tool) -> bool:
    """Whether a repeat could not work out the marks from its own arguments."""
    return tool.computes or _with_of(tool) is not None


def reversal_of(call: Call) -> Reversal | None:
    """The call that would undo this one, if it is known and holds no secret."""
    undoer, arguments = call.tool.undone_by, _undoing_arguments(call)
    if undoer is None or arguments is None:
        return None
    if not arguments.keys() >= {*_required(undoer)}:
        return None
    session, journal = call.session, call.journal
    if without_echoes(journal.redact(arguments), journal.secrets) != arguments:
        return None
    hidden = undoer.hidden_context | call.tool.hidden_context
    names = (session.context.keys() & undoer.context_names) - hidden
    return {
        "tool": undoer.name,
        "arguments": arguments,
        "context": {name: snapshot(session.context[name])[0] for name in names},
        "principal": session.principal,
        "scope": session.scope,
        "base_url": session.shared.base_urls[undoer.name],
    }


def _record_marks(call: Call, as_doer: str, as_undoer: str) -> Iterator[str]:
    tool = call.tool
    pairs: list[tuple[str, Tool, Tool, JsonObject | None]] = [
        (as_undoer, doer, tool, call.arguments) for doer in tool.undoes
    ]
    if tool.undone_by:
        pairs.append((as_doer, tool, tool.undone_by, _undoing_arguments(call)))
    for role, doer, undoer, values in pairs:
        if values is None or not values.keys() >= {*_required(undoer)}:
            continue
        names = _required(undoer) or _passed_on(doer, undoer)
        record = {name: _comparable(values.get(name)) for name in names}
        # Two tenants may each have a record of that name.
        shared = set(doer.sent_context) & set(undoer.sent_context)
        place = {name: call.context[name] for name in shared}
        address = call.session.shared.base_urls[doer.name]
        yield identity.digest([role, address, doer.route, undoer.route, record, place])


def _undoing_arguments(call: Call) -> JsonObject | None:
    tool, undoer = call.tool, call.tool.undone_by
    if undoer is None:
        return None
    if (sources := _with_of(tool)) is None:
        names = _passed_on(tool, undoer)
        return {name: call.arguments[name] for name in names if name in call.arguments}
    try:
        return call.facts.arguments(sources)
    except Unevaluable:  # as when it reads a reply that has not come
        return None


def _with_of(tool: Tool) -> dict[str, str] | None:
    reversible = tool.contract.get("reversible")
    return reversible.get("arguments") if isinstance(reversible, dict) else None


def _passed_on(doer: Tool, undoer: Tool) -> list[str]:
    given = _with_of(doer) or doer.contract["input_schema"].get("properties", {})
    taken = undoer.contract["input_schema"].get("properties", {})
    return [name for name in taken if name in given]


def _required(tool: Tool) -> list[str]:
    return list(tool.contract["input_schema"].get("required", ()))


def _comparable(value: Any) -> Any:
    """An API may return as 7 what it takes as "7"."""
    return (
        value if value is None or isinstance(value, dict | list) else scalar_text(value)
    )


def _url_mark(call: Call) -> str:
    address, _, query = call.request.url.partition("?")
    return identity.digest([address, sorted(query.split("&"))])
