"""Composes the description that a model reads on every turn. Each byte costs."""

from toolcharter.runtime.contract import Output, ToolContract
from toolcharter.runtime.contract.schema_paths import follow, kept
from toolcharter.wording.terms import conditions_text, limit_text, not_for_text

_MAX_FIELDS_NAMED = 12


def describe(tool: ToolContract) -> str:
    not_for = "; ".join(
        not_for_text(each | {"text": each["text"].rstrip(".")})
        for each in tool["not_for"]
    )
    codes = dict.fromkeys(error["code"] for error in tool["errors"].values())
    groups = [" + ".join(group) for group in tool.get("requires_any", ())]
    parts = [
        tool["does"],
        not_for and f"Not for: {not_for}",
        groups and f"Give at least one of: {', '.join(groups)}",
        _output(tool["output"]),
        codes and f"Errors: {', '.join(codes)}",
        _consequences(tool),
    ]
    return "\n".join(_sentence(str(part)) for part in parts if part)


def _sentence(text: str) -> str:
    return text if text.endswith((".", "!", "?", "。")) else f"{text}."


def _output(output: Output) -> str:
    """A field's name speaks for itself in the result, so meanings come first."""
    if meanings := output["meanings"]:
        told = (f"{path}: {text.rstrip('.')}" for path, text in meanings.items())
        return f"Output: {'; '.join(told)}"
    paths = [follow(names, output["schema"])[0] for names in kept(output["keep"])]
    if paths == [""] or len(paths) > _MAX_FIELDS_NAMED:
        return ""
    return f"Output: {', '.join(path.removeprefix('[].') for path in paths)}"


def _consequences(tool: ToolContract) -> str:
    facts = []
    if tool["level"] == "prepare":
        facts.append("Prepare: finalizes nothing, so nothing to undo; no approval")
    elif tool["level"] == "write":
        facts += [f"Write: {_reversibility(tool)}", _approval(tool)]
    if limit := tool.get("limit"):
        limited = f"at most {limit_text(limit)}"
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
    return f"needs human approval unless {conditions_text(approval)}"
