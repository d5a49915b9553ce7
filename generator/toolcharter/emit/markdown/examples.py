"""Examples and prompts, as tables that read without knowing CEL."""

from collections.abc import Iterator, Mapping
from typing import Any

from toolcharter.emit.markup import cell_code, prose, table
from toolcharter.runtime.contract import Example, Prompt, ToolContract
from toolcharter.runtime.expressions.templates import parts_of
from toolcharter.runtime.text import compact_json, shorten

_LONGEST_VALUE = 160  # contracts.json has it whole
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
    rows = [
        (
            prose(example["name"]),
            _listed(example["arguments"]),
            _listed(_situation(example)),
            _result(example["expect"], tool),
        )
        for example in tool.get("examples", ())
    ]
    if rows:
        yield "**Examples**, which `toolcharter check` runs:"
        yield table(("Example", "The call", "The situation", "Result"), rows)


def prompt_blocks(prompts: list[Prompt]) -> Iterator[str]:
    rows = [
        (
            prose(prompt["say"]),
            cell_code(prompt["tool"]) if "tool" in prompt else "none",
            _listed(prompt.get("arguments", {})),
        )
        for prompt in prompts
    ]
    yield "`toolcharter eval` puts these to a model."
    yield table(("The user says", "The right tool", "Its arguments"), rows)


def _listed(values: Mapping[str, Any]) -> str:
    """Such as: `order.total` is `4300`; `order.status` is `"paid"`."""
    return "; ".join(_facts(values, "")) or "-"


def _facts(values: Mapping[str, Any], prefix: str) -> Iterator[str]:
    for name, value in values.items():
        if isinstance(value, dict) and value:
            yield from _facts(value, f"{prefix}{name}.")
        else:
            text = shorten(compact_json(value), _LONGEST_VALUE)
            yield f"{cell_code(prefix + name)} is {cell_code(text)}"


def _situation(example: Example) -> dict[str, Any]:
    caller = {key: example.get(key) for key in ("principal", "context")}
    return {key: v for key, v in caller.items() if v} | example.get("given", {})


def _result(code: str, tool: ToolContract) -> str:
    if code in _OUTCOMES:
        return _OUTCOMES[code]
    hints = {each.get("code"): each.get("hint") for each in tool["errors"].values()}
    says = {rule["code"]: _in_words(rule["says"]) for rule in tool.get("rules", ())}
    reason = says.get(code) or hints.get(code) or _REASONS.get(code, "")
    return f"**Refused**, {cell_code(code)}. {prose(reason)}".rstrip()


def _in_words(template: str) -> str:
    return "".join("…" if p.is_expression else p.text for p in parts_of(template))
