"""Finds the operation that a tool names, or its likely successor."""

import difflib

from toolcharter.diagnostics import Place, Report, UnusableInput
from toolcharter.overlay.validation import UNKNOWN
from toolcharter.spec import Spec
from toolcharter.spec.model import Operation, OperationEntry
from toolcharter_runtime.text import name_words, nearest

# An operation that does something else to the same record is no successor.
_ACTIONS = {
    **dict.fromkeys(("get", "head", "list", "fetch", "read", "retrieve"), "read"),
    **dict.fromkeys(("delete", "remove", "destroy"), "delete"),
    **dict.fromkeys(("post", "put", "patch", "create", "add", "update"), "write"),
}


def select_operation(
    selector: str,
    spec: Spec,
    place: Place,
    report: Report,
    name: str,
    earlier: OperationEntry | None = None,
) -> Operation | None:
    """Returns the operation, or reports why not.

    `earlier` is the operation that the tool had when it was last generated.
    """
    if selector == UNKNOWN:
        return None  # Its fault has been reported.
    entries = spec.find(selector)
    if not entries:
        remedy = _successor(selector, spec, earlier)
        report.error(
            place, f"The spec has no operation '{selector}'.", remedy, tool=name
        )
        report.add(*spec.unreadable)  # The operation may be among these.
    elif len(entries) > 1:
        routes = ", ".join(f"'{entry.route}'" for entry in entries[:5])
        message = f"The spec gives the id '{selector}' to {len(entries)} operations."
        report.error(place, message, f"Name one by its route: {routes}.", tool=name)
    else:
        try:
            return spec.operation(entries[0])
        except UnusableInput as error:
            report.add_for_tool(name, error)
    return None


def _successor(selector: str, spec: Spec, earlier: OperationEntry | None) -> str:
    if earlier and earlier.id != selector and not _same_route(selector, earlier):
        earlier = None  # The overlay changed, and not the spec.
    if earlier:
        for entry in spec.entries:
            if entry.id and entry.id == earlier.id:
                return f"It seems to have moved. Did you mean '{entry.route}'?"
        for entry in spec.find(earlier.route):
            found = entry.id or entry.route
            return f"It seems to have been renamed. Did you mean '{found}'?"
        if entry_like := _most_alike(earlier, spec):
            return _did_you_mean(entry_like.id or entry_like.route, entry_like)
        return (
            "It seems to have been removed. Remove the tool, or look for a successor "
            "with `toolcharter list`."
        )

    wanted = _action(selector)
    entries = [
        entry
        for entry in spec.entries
        if wanted in (None, _action(entry.method), _action(entry.id or ""))
    ]
    by_name = {entry.route: entry for entry in entries}
    by_name |= {entry.id: entry for entry in entries if entry.id}
    if match := nearest(selector, by_name):
        return _did_you_mean(match, by_name[match])
    return "Find it with `toolcharter list`."


def _action(name: str) -> str | None:
    """Returns what the first verb in an operation's id or route says that it does."""
    return next(filter(None, map(_ACTIONS.get, name_words(name))), None)


def _same_route(selector: str, entry: OperationEntry) -> bool:
    return selector.casefold().split() == entry.route.casefold().split()


def _most_alike(earlier: OperationEntry, spec: Spec) -> OperationEntry | None:
    """Returns the likely successor of an operation that was both renamed and moved."""
    candidates = {
        f"{entry.id} {entry.path}": entry
        for entry in spec.entries
        if entry.method == earlier.method
    }
    matches = difflib.get_close_matches(f"{earlier.id} {earlier.path}", candidates, n=1)
    return candidates[matches[0]] if matches else None


def _did_you_mean(name: str, entry: OperationEntry) -> str:
    route = "" if name == entry.route else f" ({entry.route})"
    return f"Did you mean '{name}'{route}?"
