"""Contract terms in plain words, for descriptions, CONTRACTS.md and findings."""

from toolcharter.runtime import contract
from toolcharter.runtime.text import compact_json, duration_text

_COMPARISONS = {
    "maximum": "<=",
    "exclusiveMaximum": "<",
    "minimum": ">=",
    "exclusiveMinimum": ">",
    "const": "is",
    "enum": "is in",
    "pattern": "matches",
    "maxLength": "has length <=",
    "maxItems": "has length <=",
}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def approval_word(tool: contract.ToolContract) -> str:
    approval = tool.get("approval", "-")
    return approval if isinstance(approval, str) else "conditional"


def approval_text(approval: str | contract.ApprovalTerms | None) -> str:
    if not isinstance(approval, dict):
        return approval or "not asked"
    return f"needed unless {conditions_text(approval)}"


def conditions_text(approval: contract.ApprovalTerms) -> str:
    return " and ".join(_condition(*each) for each in approval["unless"].items())


def _condition(argument: str, schema: contract.Schema) -> str:
    others = {key: value for key, value in schema.items() if key not in _COMPARISONS}
    tests = [
        f"{_COMPARISONS[keyword]} {compact_json(value)}"
        for keyword, value in schema.items()
        if keyword in _COMPARISONS
    ]
    if others or not tests:
        tests.append(f"fits {compact_json(others)}")
    return " and ".join(f"{argument} {test}" for test in tests)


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
