"""Changes to a tool's rules, and to the reads that its expressions rest on."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain, combinations
from typing import Any, Self

from toolcharter.diff.dependents import expressions_of, reads
from toolcharter.diff.difference import Difference, Judge
from toolcharter.diff.expressions import Move, move_of
from toolcharter.diff.findings import (
    Notes,
    Record,
    by_name,
    canonical,
    changed,
    differing_keys,
    leaves,
    note,
    reordered,
)
from toolcharter.diff.schema_changes import Effect, schema_changes
from toolcharter.diff.schema_verdicts import described
from toolcharter.diff.wording import only_shown_by, template_notes
from toolcharter.wording.contracts import route_text
from toolcharter_runtime import contract
from toolcharter_runtime.contract.members import all_members
from toolcharter_runtime.contract.schema_paths import kept, properties
from toolcharter_runtime.expressions import REPLY_NAMES, Unevaluable, uses
from toolcharter_runtime.expressions.let import unwrapped
from toolcharter_runtime.expressions.syntax import ORDERINGS, Bind, FunctionCall, parse

_MODEL_KNOWS = frozenset({"args", "now"})
_HOST = frozenset({"context", "principal"})
_EQUALS_HOST = re.compile(r"==\s*(context\.|principal)|(context\.\w+|principal)\s*==")
_MASKING = re.compile(r"\.\d+\.sensitive$")
_PREPARED_FIELD = re.compile(r"prepared(\.\w+)+")


def rules(found: Difference) -> Notes:
    every_old, every_new = by_name(found.before, "code"), by_name(found.after, "code")
    for was, now in _renamed(every_old, every_new, found.tools):
        yield note("error-code-changed", "The rule {} is now named {}.", was, now)
        every_old[was] = {**every_old[was], "code": now}
    every_old = by_name(every_old.values(), "code")
    old, new = (
        {code: rule for code, rule in each.items() if rule.get("enforce", True)}
        for each in (every_old, every_new)
    )
    for code in differing_keys(every_old, every_new):
        if code in old and code in new:
            prefix = f"rules.{code}."
            yield from found.within(contract.Rule, old[code], new[code], prefix)
            if move_of(old[code]["require"], new[code]["require"]) is Move.DOWN:
                yield from _ahead_of_ownership(code, old, new, found.new)
        elif code in new:
            yield from _newly_enforced(new[code], was_observed=code in every_old)
            yield from _ahead_of_ownership(code, old, new, found.new)
        elif code in old and code in every_new:
            yield note("rule-removed", "The rule {} is no longer enforced.", code)
        elif code in old:
            sentence = "The rule {} is gone. It required {}."
            yield note("rule-removed", sentence, code, old[code]["require"])
        elif code in every_new:
            sentence = "The rule {}, not enforced, requires {}."
            yield note("setting-changed", sentence, code, every_new[code]["require"])
        else:
            yield note("setting-changed", "The rule {}, not enforced, is gone.", code)
    if reordered(every_old, every_new):
        rule = "rule-changed" if _tells_sooner(old, new) else "rewritten"
        yield changed(rule, "The rules' order", *map(", ".join, (every_old, every_new)))


def _renamed(
    old: Record, new: Record, tools: Iterable[Record]
) -> list[tuple[str, str]]:
    """Returns the two codes of each rule that changed in nothing else.

    A code that an API's error may share is left out, since it hides which ids exist.
    """
    shared = {error.get("code") for tool in tools for error in tool["errors"].values()}
    gone, come = (
        {
            canonical({**rule, "code": ""}): code
            for code, rule in one.items()
            if code not in {*other, *shared} and not code.endswith("not_found")
            if rule.get("enforce", True)
        }
        for one, other in ((old, new), (new, old))
    )
    return [(code, come[rule]) for rule, code in gone.items() if rule in come]


def _tells_sooner(old: Record, new: Record) -> bool:
    """Says whether a rule that reads more than the model knows has passed another.

    An early rule, such as ownership, keeps later ones from telling of a record.
    """
    was, now = (
        set(combinations([code for code in one if code in other], 2))
        for one, other in ((old, new), (new, old))
    )
    try:
        sources = uses.of_rules(new[code] for code, _ in now - was)
        return not uses.read_by(sources).keys() <= _MODEL_KNOWS
    except Unevaluable:
        return True


def require(found: Difference) -> Notes:
    yield found.edited("rule-changed", "rule-strengthened")


def _newly_enforced(rule: Record, *, was_observed: bool) -> Notes:
    code = rule["code"]
    sentence = (
        "The rule {} is now enforced: {}." if was_observed else "New rule {}: {}."
    )
    yield note("rule-added", sentence, code, rule["require"])
    yield note(
        "error-wording-changed", "The new rule {} says {}", code, f'"{rule["says"]}"'
    )
    if shown := _news_to_model(rule["says"], ""):
        yield note("output-exposed", "The new rule {} shows the model {}.", code, shown)


def says(found: Difference) -> Notes:
    yield from template_notes("error-wording-changed", found)
    if shown := _news_to_model(found.after, found.before):
        yield note("rule-changed", "{} now shows the model {}.", found.subject, shown)


def _news_to_model(says: str, said: str) -> str:
    """Returns the values that are new in a refusal, and that the model has not seen."""
    shown = only_shown_by(says, said, _MODEL_KNOWS)
    return ", ".join(each for each in shown if not _PREPARED_FIELD.fullmatch(each))


@dataclass(frozen=True)
class _RuleReads:
    """What a rule's verdict and words depend on."""

    direct: set[str]  # the variables that it names
    variables: set[str]  # these, and those that its lookups read
    selectors: set[str]  # the arguments that choose the records that it reads
    arguments: set[str]  # the other arguments that it names

    @classmethod
    def of(cls, rule: Any, tool: Any) -> Self:
        own = set(uses.of_rules([rule]))
        sources = uses.with_lookups(tool, own)
        variables = set(uses.read_by(sources))
        lookups = (v for k, v in tool.get("lookups", {}).items() if k in variables)
        selectors = uses.fields_read("args", chain(*map(uses.of_lookup, lookups)))
        if not variables.isdisjoint(REPLY_NAMES):
            selectors.update(properties(tool["input_schema"]))
        arguments = uses.fields_read("args", own) - selectors
        return cls(set(uses.read_by(own)), variables, selectors, arguments)


def _ahead_of_ownership(code: str, old: Record, new: Record, tool: Any) -> Notes:
    """Yields a note if a rule can refuse a record that a later one keeps from view."""
    try:
        inputs = {each: _RuleReads.of(rule, tool) for each, rule in new.items()}
    except Unevaluable:
        yield note("rule-changed", "The rules beside {} cannot be read.", code)
        return
    if inputs[code].variables <= _MODEL_KNOWS | _HOST:
        return
    # Rules that read the reply run after all the others.
    order = sorted(new, key=lambda each: bool(inputs[each].direct & {*REPLY_NAMES}))
    at, unowned = order.index(code), set(inputs[code].selectors)
    for each in order[: at + 1]:
        if _EQUALS_HOST.search(new[each]["require"]):
            unowned -= inputs[each].selectors | inputs[each].arguments
    for each in filter(old.__contains__, order[at + 1 :]):
        later = inputs[each]
        # Ownership may be a constant, so any rule about the same record may check it.
        is_about_it = unowned & (later.selectors | later.arguments)
        is_bound = later.arguments - unowned and _is_ordering(new[each]["require"])
        checks_caller = (later.variables if unowned else later.direct) & _HOST
        if checks_caller or (is_about_it and not is_bound):
            sentence = (
                "{} runs before {}, so it can tell of a record that is not the user's."
            )
            yield note("rule-changed", sentence, code, each)
            return


def _is_ordering(source: str) -> bool:
    node = parse(source)
    while isinstance(node, Bind):
        node = node.body
    return isinstance(node, FunctionCall) and node.function in ORDERINGS


def let(found: Difference) -> Notes:
    """Reports unused values only. The others show in the expressions that use them."""
    old, new = found.before or {}, found.after or {}
    used = [_values_in_use(tool) for tool in found.tools]
    for name in differing_keys(old, new):
        if any(
            name in values and name not in names
            for values, names in zip((old, new), used, strict=True)
        ):
            yield changed(
                "setting-changed", f"let.{name}", old.get(name), new.get(name)
            )


def _values_in_use(tool: Record) -> set[str]:
    try:
        sources = expressions_of(tool)
    except Unevaluable:
        return set()
    return {
        name for each in sources for name in unwrapped(each, tool.get("let", {}))[0]
    }


def lookups(found: Difference) -> Notes:
    old, new = found.before or {}, found.after or {}
    for name in differing_keys(old, new):
        if name not in new:
            sentence = "The lookup {} is gone. It read {}."
            rule = (
                "lookup-changed"
                if _is_enforcing(name, found.old)
                else "setting-changed"
            )
            yield note(rule, sentence, name, route_text(old[name]["request"]))
        elif name not in old:
            is_harmless = _is_get(new[name]) and _only_adds(name, *found.tools)
            rule = "lookup-added" if is_harmless else "lookup-changed"
            sentence = "The tool now also reads {}, as {}."
            yield note(rule, sentence, route_text(new[name]["request"]), name)
        else:
            prefix = f"lookups.{name}."
            is_observed = _is_get(new[name]) and not any(
                _is_enforcing(name, tool) for tool in found.tools
            )
            for each in found.within(contract.Lookup, old[name], new[name], prefix):
                is_idle = is_observed and each.rule == "lookup-changed"
                yield replace(each, rule="setting-changed") if is_idle else each


def _is_get(lookup: Record) -> bool:
    """Says whether a lookup surely only reads. A POST may write, whatever it claims."""
    return lookup["request"]["method"] in ("GET", "HEAD")


def own_schema(rule: str) -> Judge:
    """Returns the judge of the input schema of a read that no model sees."""

    def judge(found: Difference) -> Notes:
        for change in schema_changes(found.before, found.after):
            is_idle = change.effect in (Effect.REWORDED, Effect.EQUIVALENT)
            # A default says which page of a list is the first.
            is_idle = is_idle and change.keyword != "default"
            subject = f"{found.subject} {change.path}".rstrip()
            yield described("setting-changed" if is_idle else rule, change, subject)

    return judge


def first_page(found: Difference) -> Notes:
    if found.after is False:
        sentence = "{} now refuses to judge one page of several."
        yield note("guard-added", sentence, found.prefix.rstrip("."))
    else:
        yield found.said("lookup-changed" if found.before is False else "rewritten")


def own_arguments(rule: str) -> Judge:
    """Returns the judge of a `with`."""

    def judge(found: Difference) -> Notes:
        old, new = found.before or {}, found.after or {}
        if not (names := differing_keys(old, new)):
            yield found.said(rule)
        for name in names:
            was, now = old.get(name), new.get(name)
            is_same = was and now and move_of(was, now) is Move.SAME
            # The spelling of an undo's expressions decides which of them name a record.
            verdict = "rewritten" if is_same and rule != "undo-changed" else rule
            yield changed(verdict, f"{found.prefix}with.{name}", was, now)

    return judge


def returns(rule: str) -> Judge:
    """Returns the judge of the types of reply that a guard will accept."""

    def judge(found: Difference) -> Notes:
        yield found.said(rule if accepts_more(found) else "setting-changed")

    return judge


def accepts_more(found: Difference) -> bool:
    """Says whether `returns` admits a new type of reply. Without it, any passes."""
    if not found.before or "any" in found.before:
        return False
    return not found.after or not {*found.after} <= {*found.before}


def each_leaf(rule: str) -> Judge:
    """Returns a judge that reports each small part in which two records differ."""

    def judge(found: Difference) -> Notes:
        old, new = _in_one_order(found.before), _in_one_order(found.after)
        if canonical(old) == canonical(new):
            yield note("rewritten", "{} is listed in another order.", found.subject)
        else:
            for path, was, now in leaves(old, new, found.subject):
                is_masked = now is True and _MASKING.search(path)
                yield changed("input-masked" if is_masked else rule, path, was, now)

    return judge


def _in_one_order(record: Record | None) -> Record | None:
    """Sorts the inputs of a request, or the fields that `keep` fills, by place."""

    def place(each: Record) -> tuple[str, str]:
        source = each.get("input", each)
        return str(source.get("location")), str(source.get("name"))

    return record and {
        key: sorted(value, key=place) if key in ("inputs", "fields") else value
        for key, value in record.items()
    }


def variables(found: Difference) -> Notes:
    if not differing_keys(found.before or {}, found.after or {}):
        yield found.said("setting-changed")
    yield from found.key_by_key(contract.Variables)


def needed_context(found: Difference) -> Notes:
    notes = list(context_notes(found.after or (), found.tools[0]))
    yield from notes or [found.said("setting-changed")]


def context_notes(names: Iterable[str], old: Record) -> Notes:
    """Yields a note for each name that the old tool did not ask of the host."""
    known = [each.get("context") for each in all_members(old["request"]["inputs"])]
    for name in names:
        if name not in (*known, *old.get("variables", {}).get("context", ())):
            yield note("context-required", "The host must now give context {}.", name)


def doubles(found: Difference) -> Notes:
    """An expression gives another result if a number that it reads changes its type."""
    was, now = ({*kept(each or {})} for each in (found.before, found.after))
    is_read = any(all(reads(tool, path) for tool in found.tools) for path in was ^ now)
    yield found.said("rule-changed" if is_read else "setting-changed")


def _only_adds(lookup: str, old: Any, new: Any) -> bool:
    """Says whether only new rules, new limits and a first approval need the lookup."""
    known = {rule["code"] for rule in contract.enforced_rules(old)}
    without = {**new, "rules": [r for r in new.get("rules", ()) if r["code"] in known]}
    without["limit"] = contract.limits_of(old)
    if old.get("approval") == "never":
        without["approval"] = "never"
    return reads(new, [lookup]) and not _is_enforcing(lookup, without)


def _is_enforcing(lookup: str, tool: Any) -> bool:
    """Says whether anything but an observed rule needs the lookup."""
    return reads({**tool, "rules": contract.enforced_rules(tool)}, [lookup])
