"""`let`: each expression gets the named values that it uses, as `cel.bind`s around it.

So a contract's expressions stand alone, and an edit to a value is an edit to each.
"""

import graphlib
from collections.abc import Callable, Iterator
from typing import Any

from toolcharter.overlay.inputs import InputRule
from toolcharter.overlay.model import Tool
from toolcharter.overlay.outputs import OutputField
from toolcharter.overlay.rules import Limit, OwnRead, Rule
from toolcharter.overlay.section import Section
from toolcharter.overlay.writes import ApprovalPolicy, ReversibleBy
from toolcharter_runtime.expressions import Unevaluable, names_in
from toolcharter_runtime.expressions.let import Let, unwrapped, wrapped
from toolcharter_runtime.expressions.templates import parts_of

# The fields that hold an expression, or a map of them.
_FIELDS: dict[type[Section], tuple[str, ...]] = {
    ApprovalPolicy: ("unless",),
    InputRule: ("value", "filename"),
    Limit: ("total", "by"),
    OutputField: ("value",),
    OwnRead: ("arguments", "each", "happened", "failed"),
    ReversibleBy: ("arguments",),
    Rule: ("require",),
    Tool: ("success", "lock"),
}


def cycle_in(let: Let) -> list[str]:
    """Returns names that each use the next, ending with the first, or none."""
    try:
        graphlib.TopologicalSorter({n: _uses(let[n], let) for n in let}).prepare()
    except graphlib.CycleError as error:
        return list(reversed(error.args[1]))
    return []


def with_values(part: Any, let: Let) -> Any:
    """Returns a part of an overlay with its expressions expanded, but no template."""
    if isinstance(part, dict):
        return {key: with_values(each, let) for key, each in part.items()}
    if isinstance(part, list):
        return [with_values(each, let) for each in part]
    if not isinstance(part, Section) or not let:
        return part
    own = next((keys for kind, keys in _FIELDS.items() if isinstance(part, kind)), ())
    changed = {}
    for key in part.model_fields_set:
        value = getattr(part, key)
        if key not in own:
            changed[key] = with_values(value, let)
        elif key == "arguments":
            changed[key] = {name: expanded(each, let) for name, each in value.items()}
        elif isinstance(value, str):
            changed[key] = expanded(value, let)
    return part.model_copy(update=changed)


def expanded(source: str, let: Let) -> str:
    return wrapped(source, _needed(source, let), let)


def expanded_template(template: str, let: Let) -> str:
    return _in_template(template, lambda each: expanded(each, let)) if let else template


def as_written(part: Any, let: Let) -> Any:
    """Returns a part of a contract with its expressions as the overlay has them."""
    if isinstance(part, dict):
        return {key: as_written(each, let) for key, each in part.items()}
    if isinstance(part, list):
        return [as_written(each, let) for each in part]
    if isinstance(part, str) and "{cel.bind(" in part:
        return _in_template(part, lambda each: unwrapped(each, let)[1])
    return unwrapped(part, let)[1] if isinstance(part, str) else part


def _needed(source: str, let: Let) -> list[str]:
    """Returns the values that the source needs, each after those that it uses."""
    uses: dict[str, list[str]] = {}
    waiting = _uses(source, let)
    while waiting:
        if (name := waiting.pop()) not in uses:
            uses[name] = _uses(let[name], let)
            waiting += uses[name]
    return list(graphlib.TopologicalSorter(uses).static_order())


def _uses(source: str, let: Let) -> list[str]:
    """Returns the named values that the source uses, less any with bad syntax."""
    names = _names(source) or ()
    return sorted(n for n in names if n in let and _names(let[n]) is not None)


def _names(source: str) -> frozenset[str] | None:
    try:
        return names_in(source)
    except Unevaluable:
        return None


def _in_template(template: str, change: Callable[[str], str]) -> str:
    def pieces() -> Iterator[str]:
        for text, is_expression in parts_of(template):
            if is_expression:
                source = change(text)
                yield f"{{ {source} }}" if source.startswith("{") else f"{{{source}}}"
            else:
                yield text * 2 if text in ("{", "}") else text

    try:
        sources = [text for text, is_expression in parts_of(template) if is_expression]
    except Unevaluable:
        return template
    return template if sources == [*map(change, sources)] else "".join(pieces())
