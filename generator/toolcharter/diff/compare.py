"""Compare two versions of a package's contracts."""

from collections.abc import Callable, Iterator
from typing import Any

from toolcharter.diff import guards
from toolcharter.diff.findings import (
    EVERY_TOOL,
    KIND_OF,
    Finding,
    Note,
    Notes,
    Record,
    changed,
    differing_keys,
    note,
    unknown,
    unknown_keys,
)
from toolcharter.diff.outputs import error_notes, result_notes
from toolcharter.diff.requests import request_notes, still_sent
from toolcharter.diff.rewording import reworded
from toolcharter.diff.schema_changes import schema_changes
from toolcharter.diff.schema_verdicts import input_notes, new_words
from toolcharter.runtime.contract import Contracts, NotFor, ToolContract
from toolcharter.runtime.text import duration_text
from toolcharter.wording.terms import (
    approval_text,
    credential_text,
    limit_text,
    not_for_text,
)

_RANK = {rule: rank for rank, rule in enumerate(KIND_OF)}
# Keys of a tool that can be judged from their own two values.
_JUDGES: dict[str, Callable[[Any, Any], Notes]] = {
    "level": guards.level_notes,
    "reversible": guards.reversible_notes,
    "approval": guards.approval_notes,
    "limit": guards.limit_notes,
    "idempotency": guards.idempotency_notes,
    "output": result_notes,
    "errors": error_notes,
}


def compare(old: Contracts | None, new: Contracts | None) -> list[Finding]:
    """What changed, permissions first. None is a package that does not exist."""
    before, after = (
        {tool["name"]: tool for tool in contracts["tools"]} if contracts else {}
        for contracts in (old, new)
    )
    findings = []
    if old and new:
        findings += [Finding(EVERY_TOOL, found) for found in _package_notes(old, new)]
    for name in {**after, **before}:
        if name not in before:
            notes = [_added(after[name])]
        elif name not in after:
            notes = [note("tool-removed", "The tool is gone.")]
        else:
            notes = _tool_notes(before[name], after[name])
        findings += [Finding(name, found) for found in notes]
    return in_order(findings)


def in_order(findings: list[Finding]) -> list[Finding]:
    return sorted(dict.fromkeys(findings), key=lambda found: _RANK[found.note.rule])


def _package_notes(old: Record, new: Record) -> Notes:
    yield from unknown_keys(old, new, Contracts)
    for key in differing_keys(old, new):
        before, after = old.get(key), new.get(key)
        if key == "package":
            yield changed("package-renamed", key, before, after)
        elif key == "base_url":
            yield changed("host-changed", key, before, after)
        elif key == "auth":
            was, now = (
                "; ".join(map(credential_text, side[key])) or "none"
                for side in (old, new)
            )
            texts = (was, now) if was != now else (before, after)
            yield changed("credential-changed", key, *texts)
    was_listed, listed = (
        [tool["name"] for tool in side["tools"]] for side in (old, new)
    )
    if [n for n in was_listed if n in listed] != [n for n in listed if n in was_listed]:
        yield note("rewritten", "The tools are listed in another order.")


def _added(tool: ToolContract) -> Note:
    request = tool["request"]
    route = f"{request['method']} {request.get('base_url', '')}{request['path']}"
    sentence, values = "New {} tool for {}", [tool["level"], route]
    if "approval" in tool:
        sentence += ", approval {}"
        values.append(approval_text(tool["approval"]))
    if "limit" in tool:
        sentence += ", at most {}"
        values.append(limit_text(tool["limit"]))
    return note("tool-added", f"{sentence}.", *values)


def _tool_notes(old: Record, new: Record) -> list[Note]:
    differing = differing_keys(old, new)
    notes = [*unknown_keys(old, new, ToolContract), *_wording_notes(old, new)]
    for key in differing:
        notes += _key_notes(key, old, new)
    if differing and not notes:
        for key in differing:
            notes += (
                unknown(*leaf) for leaf in _leaves(old.get(key), new.get(key), key)
            )
    return notes


def _key_notes(key: str, old: Record, new: Record) -> Notes:
    before: Any = old.get(key)
    after: Any = new.get(key)
    writes = not {old["level"], new["level"]} <= {"read", "prepare"}
    if key in _JUDGES:
        yield from _JUDGES[key](before, after)
    elif key == "request":
        yield from request_notes(old, new, writes=writes)
    elif key == "input_schema":
        changes = schema_changes(before, after)
        yield from input_notes(changes, writes=writes, still_sent=still_sent(old, new))
        yield from new_words(before, after, changes)
    elif key == "requires_any":
        yield from _group_notes(before or [[]], after or [[]], writes)
    elif key == "timeout":
        yield changed("setting-changed", key, *map(duration_text, (before, after)))
    elif key in ("operation_id", "deprecated"):
        yield changed("setting-changed", key, before, after)


def _group_notes(old: list[list[str]], new: list[list[str]], writes: bool) -> Notes:
    def admits_more(groups: list[list[str]], others: list[list[str]]) -> bool:
        return any(not any({*o} <= {*group} for o in others) for group in groups)

    rules = ["input-required"] if admits_more(old, new) else []
    if admits_more(new, old):
        rules.append("write-input-loosened" if writes else "input-loosened")
    was, now = (
        " or ".join(" and ".join(group) or "no argument" for group in groups)
        for groups in (old, new)
    )
    for rule in rules or ["rewritten"]:
        yield note(rule, "A call needed {}, and now needs {}.", was, now)


def _wording_notes(old: Record, new: Record) -> Notes:
    """The description, and any of its sources whose change it does not show."""
    was, now = old["description"], new["description"]
    if was != now:
        yield from reworded("description-changed", "description", was, now)
    before, after = _sources(old), _sources(new)
    for subject in differing_keys(before, after):
        texts = before.get(subject, ""), after.get(subject, "")
        if was == now or not (_says(was, texts[0]) and _says(now, texts[1])):
            is_output = subject.startswith("output ")
            rule = "output-wording-changed" if is_output else "description-changed"
            yield from reworded(rule, subject, *texts)
    for first, second in zip(old["not_for"], new["not_for"], strict=False):
        yield from unknown_keys(first, second, NotFor, "not_for.")


def _sources(tool: Record) -> dict[str, str]:
    return {
        "does": tool["does"],
        "not_for": "\n".join(map(not_for_text, tool["not_for"])),
        **{f"output {path}": text for path, text in tool["output"]["meanings"].items()},
    }


def _says(description: str, source: str) -> bool:
    """Whether every word of `source` is in the description, however punctuated."""
    folded = description.casefold()
    return all(word.strip(".,;:()") in folded for word in source.casefold().split())


def _leaves(old: Any, new: Any, path: str) -> Iterator[tuple[str, Any, Any]]:
    """The smallest parts in which two values differ."""
    if isinstance(old, list) and isinstance(new, list):
        old, new = ({str(i): v for i, v in enumerate(side)} for side in (old, new))
    if isinstance(old, dict) and isinstance(new, dict):
        for key in differing_keys(old, new):
            yield from _leaves(old.get(key), new.get(key), f"{path}.{key}")
    else:
        yield path, old, new
