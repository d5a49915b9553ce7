"""Reads the tools, merges in `defaults`, and checks all that needs no spec."""

import re
from collections.abc import Callable, Collection, Iterator
from typing import Any

from toolcharter.diagnostics import Place, Report, suggest
from toolcharter.overlay.inputs import merged_headers
from toolcharter.overlay.model import Tool
from toolcharter.overlay.named_values import cycle_in, with_values
from toolcharter.overlay.names import folded, tool_name_problem, usable_tool_name
from toolcharter.overlay.rules import Limit, OwnRead
from toolcharter.overlay.section import Keys, shown
from toolcharter.overlay.validation import UNKNOWN, OverlayMap, Validated
from toolcharter.overlay.writes import Idempotency, ReversibleBy
from toolcharter_runtime.expressions.syntax import RESERVED

# These replace a faulty or missing key. None of them causes an error of its own.
_STAND_INS = {
    "operation": "?",
    "does": "?",
    "not_for": "?",
    "level": "write",
    "output": "all",
}
_WRITE_STAND_INS = {"reversible": False, "approval": "always"}
_WRITE_ONLY = ("reversible", "approval", "idempotency", "after", "lock", "keep")
_AGREED = ("calls", "maximum", "per", "by", "then", "unit")
_MERGED_BY_KEY = ("errors", "idempotency", "accept")
# Here the names keep their case, and those of `defaults` come first.
_MERGED_BY_NAME = ("lookups", "let", "rules", "extra_inputs")
# A tool that sets one key of a pair does not inherit the other from `defaults`.
_EXCLUSIVE = {
    "header": "field",
    "field": "header",
    "repeatable": "identity",
    "identity": "repeatable",
}


def read_tools(
    written: dict[str, Any],
    defaults: dict[str, Any],
    apis: Collection[str],
    place: Callable[..., Place],
    report: Report,
) -> tuple[dict[str, Tool], Tool]:
    """Returns the tools that name an operation, and `defaults` as a tool."""
    common_part = OverlayMap(("defaults",), place, report)
    common = common_part.validate_each(Tool, defaults)
    common_tool = Tool.model_validate(_STAND_INS | common.values)
    own: dict[str, tuple[OverlayMap, Tool]] = {}
    usable: dict[str, Tool] = {}
    levels: dict[str, str | None] = dict.fromkeys(written)
    firsts: dict[str, str] = {}
    for name, keys in written.items():
        part = OverlayMap(("tools", name), place, report, name)
        _check_name(part, name, firsts.setdefault(folded(name), name))
        if not isinstance(keys, dict):
            found = "nothing" if keys is None else shown(keys)
            remedy = f"Indent its keys under its name: {', '.join(_STAND_INS)}."
            part.error((), f"A tool must be a map, not {found}.", remedy)
            continue
        kept = part.validate_each(Tool, keys)
        own[name] = part, Tool.model_validate(_STAND_INS | kept.values)
        given = common.values.keys() | kept.values.keys()
        tool = _with_let(part, _complete(part, kept, common))
        _check_examples(part, tool)
        if "level" in given:
            levels[name] = tool.level
        if len(apis) > 1 and kept.lacks("api") and common.lacks("api"):
            part.error(("api",), "is missing.", f"Name one of: {', '.join(apis)}.")
        named = [api for _, api in _named_apis(tool)]
        has_api = {*named} <= {*apis} and (tool.api or len(apis) == 1)
        if "operation" in given and has_api:
            usable[name] = tool
    for part, tool in [(common_part, common_tool), *own.values()]:
        _check_references(part, tool, levels)
        _check_apis(part, tool, apis)
    _check_named_limits({name: own[name][0] for name in usable}, usable)
    return usable, common_tool


def _check_name(part: OverlayMap, name: str, first_alike: str) -> None:
    if problem := tool_name_problem(name):
        remedy = f"Try '{usable_tool_name(name)}'."
        part.error((), f"The name {problem}.", remedy)
    elif first_alike != name:
        problem = f"The name differs from '{first_alike}' only in case or underscores."
        part.error((), problem, "Rename one of the two.")


def _complete(part: OverlayMap, own: Validated, common: Validated) -> Tool:
    """Returns the tool with its defaults, and with placeholders for what it lacks."""
    values = _merged(own.values, common.values)

    def is_absent(key: str) -> bool:
        return own.lacks(key) and common.lacks(key)

    for key in filter(is_absent, _STAND_INS):
        part.error((key,), "is missing.", Tool.advice(key))
    tool = Tool.model_validate(_STAND_INS | values)
    if tool.level != "write":
        for key in _WRITE_ONLY:
            if key in own.values:
                problem = f"is for writes, and a {tool.level} runs directly."
                part.error((key,), problem, "Remove it, or say 'level: write'.")
            values.pop(key, None)
        return _without_asking(part, Tool.model_validate(_STAND_INS | values), own)
    once = tool.idempotency
    is_whole = not (own.has_lost("idempotency") or common.has_lost("idempotency"))
    if once and once.absent_after and not once.confirm and is_whole:
        problem, remedy = "needs 'confirm'.", Idempotency.advice("confirm")
        part.error(("idempotency", "absent_after"), problem, remedy)
    if "level" in values:
        for key in filter(is_absent, _WRITE_STAND_INS):
            part.error(
                (key,), "is missing, and every write needs it.", Tool.advice(key)
            )
        has_rules = tool.rules or own.has_lost("rules") or common.has_lost("rules")
        if tool.approval == "never" and is_absent("limit") and not has_rules:
            part.error(
                ("approval",),
                "is 'never', but a write needs approval or a hard rule.",
                "Add a limit, such as 'limit: {calls: 10, per: 1h}', or 'rules'.",
            )
    return Tool.model_validate(_STAND_INS | _WRITE_STAND_INS | values)


def _with_let(part: OverlayMap, tool: Tool) -> Tool:
    let = dict(tool.let)
    for name in let:
        if problem := _let_name_problem(name, tool):
            part.error(("let", name), problem, "Name it for what it is, such as left.")
    let = {name: let[name] for name in let if not _let_name_problem(name, tool)}
    while cycle := cycle_in(let):
        problem = f"uses itself: {' -> '.join(cycle)}."
        part.error(("let", cycle[0]), problem, "Write one of these without the next.")
        let[cycle[0]] = "dyn(0)"  # This brings on no error of its own.
    expanded: Tool = with_values(tool.model_copy(update={"let": let}), let)
    return expanded


def _let_name_problem(name: str, tool: Tool) -> str | None:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        return "needs a name of letters, digits and underscores."
    if name in tool.lookups:
        return "has the name of a lookup."
    taken = {*RESERVED, "everyone"}
    if any(lookup.each for lookup in tool.lookups.values()):
        taken.add("item")
    if tool.idempotency and tool.idempotency.confirm:
        taken |= {"key", "sent_at"}
    return "would hide a built-in variable or word." if name in taken else None


def _without_asking(part: OverlayMap, read: Tool, own: Validated) -> Tool:
    """Drops a read's limits that ask a person, and reports any that are its own."""
    kept = []
    for index, limit in enumerate(read.limit or ()):
        if limit.then != "ask":
            kept.append(limit)
        elif "limit" in own.values:
            problem = f"is 'ask', but nobody is asked about a {read.level}."
            part.error(("limit", index, "then"), problem, "Remove it.")
    return read.model_copy(update={"limit": kept})


def _check_named_limits(parts: dict[str, OverlayMap], tools: dict[str, Tool]) -> None:
    """Reports limits that share a name but differ in more than `total`."""
    firsts: dict[str, tuple[str, Limit]] = {}
    for name, tool in tools.items():
        seen = set()
        for index, limit in enumerate(tool.limit or ()):
            if limit.name is None:
                continue
            budget = " ".join(limit.name.split())  # The contract spells it so.
            other, first = firsts.setdefault(budget, (name, limit))
            keys = [k for k in _AGREED if getattr(limit, k) != getattr(first, k)]
            if budget in seen:
                problem = "is that of an earlier limit of this tool."
                remedy = "Rename one of the two."
            elif keys:
                problem = (
                    f"is '{limit.name}', as in '{other}', but the two limits differ "
                    f"in {' and '.join(map(repr, keys))}."
                )
                remedy = "Make them agree in all but 'total', or rename one."
            else:
                seen.add(budget)
                continue
            parts[name].error(("limit", index, "name"), problem, remedy)


def _merged(own: dict[str, Any], common: dict[str, Any]) -> dict[str, Any]:
    values = {key: value for key, value in common.items() if key != "inputs"} | own
    chosen = Idempotency.model_validate(own.get("idempotency", {}))
    overruled = {other for key, other in _EXCLUSIVE.items() if getattr(chosen, key)}
    for key in _MERGED_BY_KEY:
        if key in own and key in common:
            both = {k: v for k, v in common[key].items() if k not in overruled}
            values[key] = {k.lower(): v for k, v in (both | own[key]).items()}
    for key in _MERGED_BY_NAME:
        values[key] = common.get(key, {}) | own.get(key, {})
    values["headers"] = merged_headers(
        common.get("headers", {}), own.get("headers", {})
    )
    return values


def _check_examples(part: OverlayMap, tool: Tool) -> None:
    firsts: dict[str, int] = {}
    for index, example in enumerate(tool.examples):
        if firsts.setdefault(example.name, index) != index and example.name != UNKNOWN:
            problem = "is that of an earlier example."
            part.error(("examples", index, "name"), problem, "Rename one of the two.")


def _named_apis(tool: Tool) -> Iterator[tuple[Keys, str]]:
    callers: dict[Keys, Tool | OwnRead] = {(): tool, **tool.own_reads}
    return (((*keys, "api"), each.api) for keys, each in callers.items() if each.api)


def _check_apis(part: OverlayMap, tool: Tool, apis: Collection[str]) -> None:
    for keys, name in _named_apis(tool):
        if "" in apis:
            remedy = "Remove it, or move 'spec' and 'auth' to an entry of 'apis'."
            part.error(keys, f"names '{name}', but the overlay has no 'apis'.", remedy)
        elif name not in apis:
            problem = f"names '{name}', which is not an API of this overlay."
            part.error(keys, problem, suggest(name, apis))


def _references(tool: Tool) -> Iterator[tuple[Keys, str | None]]:
    for index, entry in enumerate(tool.not_for):
        yield ("not_for", index, "use"), entry.use
    for status, error in tool.errors.items():
        yield ("errors", status, "use"), error.use
    for code, rule in tool.rules.items():
        yield ("rules", code, "use"), rule.use
    if tool.after:
        yield ("after", "tool"), tool.after.tool
    if isinstance(tool.reversible, ReversibleBy):
        yield ("reversible", "by"), tool.reversible.by
    if tool.idempotency:
        yield ("idempotency", "check"), tool.idempotency.check


def _check_references(
    part: OverlayMap, tool: Tool, levels: dict[str, str | None]
) -> None:
    for keys, name in _references(tool):
        if name is None:
            continue
        if name not in levels:
            problem = f"names '{name}', which is not a tool of this overlay."
            part.error(keys, problem, suggest(name, levels))
        elif keys[0] == "not_for" and name == part.tool:
            part.error(keys, "names this very tool.", "Name the tool to use instead.")
        elif keys[-1] == "by" and levels[name] == "read":
            problem = f"names '{name}', a read, which cannot undo anything."
            part.error(keys, problem, "Name a write, or say true or false.")
        elif keys[0] == "after" and levels[name] == "write":
            problem = f"names '{name}', a write, but one tool makes one write."
            part.error(keys, problem, "Name a prepare or a read.")
        elif keys[-1] == "check" and levels[name] not in (None, "read"):
            problem = f"names '{name}', a {levels[name]}, but checking must be safe."
            part.error(keys, problem, "Name a read.")
