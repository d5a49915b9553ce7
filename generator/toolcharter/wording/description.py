"""Composes the description that a model reads on every turn. Each byte costs.

It never shows a lookup or an expression: the lock is not in the prompt.
"""

from toolcharter.wording.contracts import conditions_text, limit_text, not_for_text
from toolcharter_runtime.contract import (
    After,
    Output,
    ToolContract,
    approval_policy,
    enforced_rules,
    limits_of,
    may_ask,
)
from toolcharter_runtime.contract.schema_paths import follow, kept
from toolcharter_runtime.phrases import say
from toolcharter_runtime.text import compact_json, duration_text

_MAX_FIELDS_NAMED = 12
# A rule of thumb for English and JSON; each provider's tokenizer differs.
_BYTES_PER_TOKEN = 4


def describe(tool: ToolContract) -> str:
    not_for = "; ".join(
        not_for_text(each | {"text": each["text"].rstrip(".")})
        for each in tool["not_for"]
    )
    refusals = (*enforced_rules(tool), *tool["errors"].values())
    codes = dict.fromkeys(each["code"] for each in refusals if "code" in each)
    groups = [" + ".join(group) for group in tool.get("requires_any", ())]
    fields = _fields(tool["output"])
    parts = [
        tool["does"],
        not_for and say("describe.not_for", jobs=not_for),
        "after" in tool and _after(tool["after"]),
        groups and say("describe.requires_any", arguments=", ".join(groups)),
        fields and say("describe.output", fields=fields),
        codes and say("describe.errors", codes=", ".join(codes)),
        _consequences(tool),
    ]
    return "\n".join(_sentence(str(part)) for part in parts if part)


def _sentence(text: str) -> str:
    return text if text.endswith((".", "!", "?", "。")) else f"{text}."


def _after(after: After) -> str:
    return say(
        "describe.after_same" if after["same"] else "describe.after",
        tool=after["tool"],
        arguments=", ".join(after["same"]),
        within=duration_text(after["within"]),
    )


def _fields(output: Output) -> str:
    """Lists the fields that have meanings or, if none has, the fields' names."""
    if meanings := output["meanings"]:
        return "; ".join(
            f"{path}: {text.rstrip('.')}" for path, text in meanings.items()
        )
    paths = [follow(names, output["schema"])[0] for names in kept(output["keep"])]
    paths = [*filter(None, paths), *output.get("computed", ())]
    if len(paths) > _MAX_FIELDS_NAMED:
        return ""
    return ", ".join(path.removeprefix("[].") for path in paths)


def _consequences(tool: ToolContract) -> str:
    names = {f"args.{name}": name for name in tool["input_schema"]["properties"]}
    limits = [
        say(
            "describe.asks_past" if "then" in limit else "describe.at_most",
            limit=limit_text(limit, names),
        )
        for limit in limits_of(tool)
    ]
    if tool["level"] == "write":
        return "; ".join(filter(None, [_reversibility(tool), _approval(tool), *limits]))
    if tool["level"] == "prepare":
        return "; ".join([say("describe.prepare"), *limits])
    return say("describe.limits", limits="; ".join(limits)) if limits else ""


def _reversibility(tool: ToolContract) -> str:
    reversible = tool["reversible"]
    if isinstance(reversible, dict):
        return say("describe.reversible_by", by=reversible["by"])
    return say("describe.reversible" if reversible else "describe.irreversible")


def _approval(tool: ToolContract) -> str:
    if tool["approval"] == "never":
        return "" if may_ask(tool) else say("describe.no_approval")
    unless = approval_policy(tool).get("unless")
    if isinstance(unless, dict):
        return say("describe.approval_unless", conditions=conditions_text(unless))
    return say("describe.approval_sometimes" if unless else "describe.approval")


def definition_bytes(tool: ToolContract) -> int:
    definition = {
        "name": tool["name"],
        "description": tool["description"],
        "input_schema": tool["input_schema"],
    }
    return len(compact_json(definition).encode())


def estimated_tokens(tool: ToolContract) -> int:
    return round(definition_bytes(tool) / _BYTES_PER_TOKEN)
