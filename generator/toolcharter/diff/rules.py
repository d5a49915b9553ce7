"""Changes to a tool's rules, and to the reads that its expressions rest on."""

from collections.abc import Iterable, Iterator
from typing import cast

from toolcharter.diff.constraints import Effect
from toolcharter.diff.difference import Difference, Judge
from toolcharter.diff.findings import (
    Notes,
    Record,
    by_name,
    changed,
    differing_keys,
    leaves,
    note,
    reordered,
)
from toolcharter.diff.rewording import only_shown_by, reworded, shown_by
from toolcharter.diff.schema_changes import schema_changes
from toolcharter.diff.schema_verdicts import described
from toolcharter.wording.contracts import route_text
from toolcharter_runtime import contract
from toolcharter_runtime.contract.members import all_members
from toolcharter_runtime.expressions import Unevaluable, names_in

_TEMPLATES = ("says", "summary")
_EXPRESSIONS = (
    *("require", "success", "lock", "unless", "happened", "failed"),
    *("total", "by", "value", "filename"),
)


def rules(found: Difference) -> Notes:
    old, new = by_name(found.before, "code"), by_name(found.after, "code")
    for code in differing_keys(old, new):
        if not any(
            code in each and each[code].get("enforce", True) for each in (old, new)
        ):
            verb = "is gone" if code not in new else f"requires {new[code]['require']}"
            yield note("setting-changed", "The rule {}, not enforced, {}.", code, verb)
        elif code not in new:
            sentence = "The rule {} is gone. It required {}."
            yield note("rule-removed", sentence, code, old[code]["require"])
        elif code not in old:
            yield note("rule-added", "New rule {}: {}.", code, new[code]["require"])
            words = f'"{new[code]["says"]}"'
            yield note("error-wording-changed", "The new rule {} says {}", code, words)
        else:
            prefix = f"rules.{code}."
            yield from found.within(contract.Rule, old[code], new[code], prefix)
    # An early rule, such as ownership, keeps the later ones from telling of a record.
    if reordered(old, new):
        yield changed("rule-changed", "The rules' order", *map(", ".join, (old, new)))


def enforce(found: Difference) -> Notes:
    code = found.subject.removeprefix("rules.").removesuffix(".enforce")
    if found.after is False:
        yield note("rule-removed", "The rule {} is no longer enforced.", code)
    else:
        yield note("rule-added", "The rule {} is now enforced.", code)


def says(found: Difference) -> Notes:
    old, new = found.before, found.after
    yield from reworded("error-wording-changed", found.subject, old, new)
    if shown := only_shown_by(new, old):
        sentence = "{} now shows the model {}."
        yield note("rule-changed", sentence, found.subject, shown)


def lookups(found: Difference) -> Notes:
    old, new = found.before or {}, found.after or {}
    for name in differing_keys(old, new):
        if name not in new:
            sentence = "The lookup {} is gone. It read {}."
            yield note(
                "lookup-changed", sentence, name, route_text(old[name]["request"])
            )
        elif name not in old:
            is_harmless = name in _only_for_new_rules(*found.tools)
            rule = "lookup-added" if is_harmless else "lookup-changed"
            sentence = "The tool now also reads {}, as {}."
            yield note(rule, sentence, route_text(new[name]["request"]), name)
        else:
            prefix = f"lookups.{name}."
            yield from found.within(contract.Lookup, old[name], new[name], prefix)


def own_schema(rule: str) -> Judge:
    """The judge of the input schema of a read that no model sees."""

    def judge(found: Difference) -> Notes:
        for change in schema_changes(found.before, found.after):
            is_idle = change.effect in (Effect.REWORDED, Effect.EQUIVALENT)
            subject = f"{found.subject} {change.path}".rstrip()
            yield described("setting-changed" if is_idle else rule, change, subject)

    return judge


def first_page(found: Difference) -> Notes:
    """Only judging a page that was refused before lets more calls through."""
    yield found.said("lookup-changed" if found.before is False else "setting-changed")


def own_request(rule: str) -> Judge:
    return lambda found: (
        changed(rule, *leaf)
        for leaf in leaves(found.before, found.after, found.subject)
    )


def variables(found: Difference) -> Notes:
    if not differing_keys(found.before or {}, found.after or {}):
        yield found.said("setting-changed")
    yield from found.key_by_key(contract.Variables)


def needed_context(found: Difference) -> Notes:
    notes = list(context_notes(found.after or (), found.tools[0]))
    yield from notes or [found.said("setting-changed")]


def context_notes(names: Iterable[str], old: Record) -> Notes:
    """For those of the names that the old tool did not ask of the host."""
    known = [each.get("context") for each in all_members(old["request"]["inputs"])]
    for name in names:
        if name not in (*known, *old.get("variables", {}).get("context", ())):
            yield note("context-required", "The host must now give context {}.", name)


def doubles(found: Difference) -> Notes:
    """With the same expressions, other types of number give other results."""
    was, now = (
        {*_expressions(tool, tool.get("rules", ())), *_lookup_expressions(tool)}
        for tool in found.tools
    )
    yield found.said("rule-changed" if was == now else "setting-changed")


def _only_for_new_rules(old: Record, new: Record) -> set[str]:
    known = {rule["code"] for rule in old.get("rules", ())}
    kept = [rule for rule in new.get("rules", ()) if rule["code"] in known]
    try:
        by_any = _lookups_behind(_expressions(new, new.get("rules", ())), new)
        return by_any - _lookups_behind(_expressions(new, kept), new)
    except Unevaluable:  # nothing can be told of an expression that is broken
        return set()


def _lookups_behind(expressions: Iterable[str], tool: Record) -> set[str]:
    used: set[str] = set()
    unread = list(expressions)
    while unread:
        for name in (names_in(unread.pop()) & tool["lookups"].keys()) - used:
            used.add(name)
            unread += _lookup_expressions(tool, [name])
    return used


def _lookup_expressions(tool: Record, names: Iterable[str] = ()) -> Iterator[str]:
    for name in names or tool.get("lookups", ()):
        lookup = tool["lookups"][name]
        yield from lookup["arguments"].values()
        yield from filter(None, [lookup.get("each")])


def _expressions(tool: Record, rules: Iterable[Record]) -> Iterator[str]:
    """Those of `rules`, and every other of the tool that is not a lookup's own."""
    approval, undo = (
        terms if isinstance(terms := tool.get(key), dict) else {}
        for key in ("approval", "reversible")
    )
    confirm = tool.get("idempotency", {}).get("confirm", {})
    holders: list[Record] = [
        *(tool, approval, confirm, *rules),
        *contract.limits_of(cast(contract.ToolContract, tool)),
        *all_members(tool["request"]["inputs"]),
    ]
    for holder in holders:
        for key in holder:
            if key in _TEMPLATES and isinstance(holder[key], str):
                yield from shown_by(holder[key])
            elif key in _EXPRESSIONS and isinstance(holder[key], str):
                yield holder[key]
    for terms in (undo, confirm):
        yield from terms.get("arguments", {}).values()
    yield from tool["output"].get("computed", {}).values()
