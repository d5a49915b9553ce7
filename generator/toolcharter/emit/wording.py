"""Contract terms in plain words, for tables, CONTRACTS.md and findings."""

from collections.abc import Iterator
from typing import Any

from toolcharter.runtime import contract
from toolcharter.runtime.text import compact_json, duration_text

_COMPARISONS = {
    "maximum": "<=",
    "exclusiveMaximum": "<",
    "minimum": ">=",
    "exclusiveMinimum": ">",
    "const": "=",
    "enum": "in",
}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def approval_word(tool: contract.ToolContract) -> str:
    approval = tool.get("approval", "-")
    return approval if isinstance(approval, str) else "conditional"


def approval_text(approval: str | contract.ApprovalUnless | None) -> str:
    if not isinstance(approval, dict):
        return approval or "not asked"
    conditions = [
        text
        for name, schema in approval["unless"].items()
        for text in _conditions(name, schema)
    ]
    return f"needed unless {' and '.join(conditions)}" if conditions else "never"


def _conditions(name: str, schema: dict[str, Any]) -> list[str]:
    return [
        f"{name} {_COMPARISONS.get(keyword, f'has {keyword}')} {compact_json(value)}"
        for keyword, value in schema.items()
    ] or [f"{name} is given"]


def reversible_text(reversible: bool | contract.ReversibleBy | None) -> str:
    if isinstance(reversible, dict):
        return f"by {reversible['by']}"
    return {True: "yes", False: "no", None: "unset"}[reversible]


def limit_text(limit: contract.Limit) -> str:
    return f"{counted(limit['calls'], 'call')} per {duration_text(limit['per'])}"


def credential_text(credential: contract.Credential) -> str:
    details = [
        f"{key} {compact_json(value)}"
        for key, value in credential.items()
        if key not in ("type", "env")
    ]
    text = f"{credential['type']} from ${credential['env']}"
    return f"{text} ({', '.join(details)})" if details else text


def not_for_text(entry: contract.NotFor) -> str:
    return entry["text"] + (f" (use {entry['use']})" if "use" in entry else "")


def kept_paths(keep: contract.Keep, path: str = "") -> Iterator[str]:
    """The dotted path of each value that is kept whole."""
    if keep is True or not keep:
        yield path
        return
    for name, inner in keep.items():
        yield from kept_paths(inner, f"{path}.{name}" if path else name)
