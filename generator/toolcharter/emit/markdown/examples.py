"""Examples and prompts, as tables that read without knowing CEL."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from toolcharter.emit.markup import cell_code, code, prose, table
from toolcharter_runtime.contract import Example, Prompt, ToolContract
from toolcharter_runtime.expressions.templates import parts_of
from toolcharter_runtime.text import compact_json, shorten

_Fact = tuple[str, str]  # a dotted path, and its value as JSON
_LONGEST_VALUE = 160  # contracts.json has the whole value.
_OUTCOMES = {
    "ok": "Allowed",
    "approval_required": "**Waits** for a person's approval",
    "outcome_unknown": "Sent, with an **unknown** outcome",
}
_REASONS = {
    "invalid_arguments": "The arguments do not fit the inputs above.",
    "limit_exceeded": "It is over a limit.",
    "not_found": "The record does not exist.",
    "prepare_required": "The call that must come first is missing.",
    "rule_unchecked": "A rule cannot be checked.",
}


def example_blocks(tool: ToolContract) -> Iterator[str]:
    if not (examples := tool.get("examples")):
        return
    situations = [dict(_facts(_situation(example))) for example in examples]
    usual = _usual(situations)
    rows = [
        (
            prose(example["name"]),
            _listed(_facts(example["arguments"])) or "no arguments",
            _listed(fact for fact in situation.items() if fact not in usual)
            or ("as above" if usual else "nothing given"),
            _result(example["expect"], tool),
        )
        for example, situation in zip(examples, situations, strict=True)
    ]
    if usual:
        yield f"Unless a row says otherwise, {_listed(usual, code)}."
    yield table(("Example", "The call", "The situation", "Result"), rows)


def prompt_blocks(prompts: list[Prompt]) -> Iterator[str]:
    rows = [
        (
            prose(prompt["say"]),
            cell_code(prompt["tool"]) if "tool" in prompt else "none",
            _listed(_facts(prompt.get("arguments", {}))) or "not checked",
        )
        for prompt in prompts
    ]
    yield "`toolcharter eval` puts these to a model."
    yield table(("The user says", "The right tool", "Its arguments"), rows)


def _listed(facts: Iterable[_Fact], span: Callable[[str], str] = cell_code) -> str:
    """Returns text such as: `order.total` is `4300`; `order.status` is `"paid"`."""
    said = (f"{span(path)} is {span(shorten(v, _LONGEST_VALUE))}" for path, v in facts)
    return "; ".join(said)


def _facts(values: Mapping[str, Any], prefix: str = "") -> Iterator[_Fact]:
    for name, value in values.items():
        if isinstance(value, dict) and value:
            yield from _facts(value, f"{prefix}{name}.")
        else:
            yield prefix + name, compact_json(value)


def _usual(situations: list[dict[str, str]]) -> list[_Fact]:
    """Returns what most examples share, among the values that all of them give."""
    counts = Counter(fact for each in situations for fact in each.items())
    return [
        (path, value)
        for (path, value), count in counts.items()
        if count > max(len(situations) / 2, 1) and all(path in s for s in situations)
    ]


def _situation(example: Example) -> dict[str, Any]:
    caller = {key: example.get(key) for key in ("principal", "context")}
    return {key: v for key, v in caller.items() if v} | example.get("given", {})


def _result(expected: str, tool: ToolContract) -> str:
    if expected in _OUTCOMES:
        return _OUTCOMES[expected]
    hints = {each.get("code"): each.get("hint") for each in tool["errors"].values()}
    says = {
        rule["code"]: _without_values(rule["says"]) for rule in tool.get("rules", ())
    }
    reason = says.get(expected) or hints.get(expected) or _REASONS.get(expected, "")
    return f"**Refused**, {cell_code(expected)}. {prose(reason)}".rstrip()


def _without_values(template: str) -> str:
    text = "".join("…" if p.is_expression else p.text for p in parts_of(template))
    return text.replace("….", "…")
