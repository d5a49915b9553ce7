"""Composes the description that a model reads on every turn. Each byte costs."""

from toolcharter.runtime.contract import Keep, NotFor, Schema, ToolContract
from toolcharter.runtime.text import compact_json, duration_text

_MAX_FIELDS_NAMED = 12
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


def describe(tool: ToolContract) -> str:
    not_for = "; ".join(map(_not_for, tool["not_for"]))
    codes = dict.fromkeys(error["code"] for error in tool["errors"].values())
    groups = [" + ".join(group) for group in tool.get("requires_any", ())]
    parts = [
        tool["does"],
        not_for and f"Not for: {not_for}",
        groups and f"Give at least one of: {', '.join(groups)}",
        _output(tool["output"]["keep"], tool["output"]["meanings"]),
        codes and f"Errors: {', '.join(codes)}",
        _consequences(tool),
    ]
    return "\n".join(_sentence(str(part)) for part in parts if part)


def _sentence(text: str) -> str:
    return text if text.endswith((".", "!", "?", "。")) else f"{text}."


def _not_for(entry: NotFor) -> str:
    text = entry["text"].rstrip(".")
    return f"{text} (use {entry['use']})" if "use" in entry else text


def _output(keep: Keep, meanings: dict[str, str]) -> str:
    """A field's name speaks for itself in the result, so only meanings are told."""
    if meanings:
        told = (f"{path}: {text.rstrip('.')}" for path, text in meanings.items())
        return f"Output: {'; '.join(told)}"
    if keep is True or not 0 < len(keep) <= _MAX_FIELDS_NAMED:
        return ""
    return f"Output: {', '.join(keep)}"


def _consequences(tool: ToolContract) -> str:
    facts = []
    if tool["level"] == "prepare":
        facts.append("Prepare: finalizes nothing, so nothing to undo; no approval")
    elif tool["level"] == "write":
        facts += [f"Write: {_reversibility(tool)}", _approval(tool)]
    if limit := tool.get("limit"):
        calls = "call" if limit["calls"] == 1 else "calls"
        limited = f"at most {limit['calls']} {calls} per {duration_text(limit['per'])}"
        facts.append(limited if facts else f"Limit: {limited}")
    return "; ".join(facts)


def _reversibility(tool: ToolContract) -> str:
    reversible = tool["reversible"]
    if isinstance(reversible, dict):
        return f"reversible with {reversible['by']}"
    return "reversible" if reversible else "cannot be undone"


def _approval(tool: ToolContract) -> str:
    approval = tool["approval"]
    if not isinstance(approval, dict):
        return "needs human approval" if approval == "always" else "no approval"
    conditions = [_condition(*each) for each in approval["unless"].items()]
    return f"needs human approval unless {' and '.join(conditions)}"


def _condition(argument: str, schema: Schema) -> str:
    if not set(schema) <= set(_COMPARISONS):
        return f"{argument} fits {compact_json(schema)}"
    return " and ".join(
        f"{argument} {_COMPARISONS[keyword]} {compact_json(value)}"
        for keyword, value in schema.items()
    )
