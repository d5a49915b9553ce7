"""Find operations in a spec."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from http import HTTPMethod

from toolcharter.authoring.relevance import ranked
from toolcharter.authoring.summaries import summary_of
from toolcharter.diagnostics import Place, Report, UnusableInput, suggest, unusable
from toolcharter.spec import Spec
from toolcharter.spec.model import Operation, OperationEntry
from toolcharter_runtime.contract import JsonObject
from toolcharter_runtime.text import shorten

_WIDEST_COLUMN = 48  # one long id must not push every other row to the right


def search(
    spec: Spec, words: Iterable[str], tags: Sequence[str], methods: Iterable[str]
) -> list[OperationEntry]:
    """Returns the operations with all the words, any tag and method, best first."""
    entries = spec.entries
    wanted_tags = {tag.casefold() for tag in tags}
    known = {tag.casefold(): tag for entry in entries for tag in entry.tags}
    for tag in tags:
        if tag.casefold() not in known:
            remedy = suggest(
                tag, sorted(known.values()), "" if known else "Drop --tag."
            )
            raise unusable(
                Place(spec.name), f"No operation has the tag '{tag}'.", remedy
            )
    wanted_methods = {name.upper() for each in methods for name in each.split(",")}
    all_methods = {*HTTPMethod, "QUERY", *(entry.method.upper() for entry in entries)}
    if wrong := sorted(wanted_methods - all_methods):
        remedy = suggest(wrong[0], sorted(all_methods))
        raise unusable(Place("--method"), f"There is no method '{wrong[0]}'.", remedy)
    candidates = [
        entry
        for entry in entries
        if (not wanted_methods or entry.method.upper() in wanted_methods)
        and (not wanted_tags or wanted_tags & {tag.casefold() for tag in entry.tags})
    ]
    return ranked(spec, candidates, " ".join(words))


def selectors(spec: Spec) -> dict[OperationEntry, str]:
    """Returns what an overlay writes to choose each operation, and no other."""
    uses = Counter(entry.id for entry in spec.entries)
    return {
        entry: entry.id if entry.id and uses[entry.id] == 1 else entry.route
        for entry in spec.entries
    }


def function_of(entry: OperationEntry) -> str | None:
    """Returns the function's name, if the id is one that FastAPI made from it."""
    path = re.sub(r"\W", "_", entry.path)
    found = re.fullmatch(rf"(.+){path}_(get|post|put|patch|delete)", entry.id or "")
    return found[1] if found else None


def choose(spec: Spec, wanted: Iterable[str]) -> list[Operation]:
    """Returns the operations that the selectors name, or raises every fault."""
    report, operations = Report(), []
    for selector in wanted:
        entries = spec.find(selector) or [
            entry for entry in spec.entries if function_of(entry) == selector
        ]
        if len(entries) == 1:
            try:
                operations.append(spec.operation(entries[0]))
            except UnusableInput as error:
                report.add(*error.diagnostics)
        elif entries:
            routes = ", ".join(f"'{entry.route}'" for entry in entries[:5])
            message = f"{len(entries)} operations have the id '{selector}'."
            report.error(Place(spec.name), message, f"Name one by its route: {routes}.")
        else:
            report.add(*spec.unreadable)  # it may be on one of those paths
            names = [*selectors(spec).values(), *(each.route for each in spec.entries)]
            remedy = suggest(selector, names, "Find it with `toolcharter list`.")
            report.error(
                Place(spec.name), f"There is no operation '{selector}'.", remedy
            )
    report.raise_on_errors()
    return operations


def as_json(spec: Spec, entries: Sequence[OperationEntry]) -> list[JsonObject]:
    names = selectors(spec)
    return [
        {
            "operation": names[entry],
            "id": entry.id,
            "method": entry.method,
            "path": entry.path,
            "summary": summary_of(spec, entry),
            "tags": list(entry.tags),
            "deprecated": entry.deprecated,
        }
        for entry in entries
    ]


def as_lines(spec: Spec, entries: Sequence[OperationEntry]) -> Iterator[str]:
    rows = [(entry.id or "-", entry.route) for entry in entries]
    widths = [
        min(max(map(len, cells)), _WIDEST_COLUMN) for cells in zip(*rows, strict=True)
    ]
    for row, entry in zip(rows, entries, strict=True):
        summary = shorten(" ".join(summary_of(spec, entry).split()), 80)
        mark = "(deprecated) " if entry.deprecated else ""
        yield "  ".join([*map(str.ljust, row, widths), mark + summary]).rstrip()
