"""The trail's outcomes, sorted into the few kinds that a person tells apart."""

from collections.abc import Iterable

from ...contract import ToolContract

KINDS = {
    "done": "Done",
    "asked": "Sent for approval",
    "refused": "Refused",
    "failed": "Failed",
    "unknown": "Unknown",
}
_BUILT_IN = {
    "done": "ok replayed",
    "asked": "approval_required",
    "refused": "approval_denied idempotency_conflict in_progress invalid_arguments "
    "limit_exceeded paused prepare_required refused_by_host rule_unchecked "
    "unknown_tool",
    "failed": "cancelled ledger_unavailable not_found rate_limited rejected timeout "
    "unauthorized unreachable upstream_error",
    "unknown": "outcome_unknown unfinished",
    "control": "erased writes_paused writes_resumed",  # A person did these.
}
_KIND_OF = {code: kind for kind, codes in _BUILT_IN.items() for code in codes.split()}


def kind_of(outcome: str, tool: ToolContract | None) -> str:
    if rule_words(outcome, tool) is not None:
        return "refused"
    return _KIND_OF.get(outcome, "failed")


def rule_words(outcome: str, tool: ToolContract | None) -> str | None:
    rules = tool.get("rules", []) if tool else []
    return next((rule["says"] for rule in rules if rule["code"] == outcome), None)


def possible_outcomes(tools: Iterable[ToolContract]) -> list[str]:
    codes = set(_KIND_OF)
    for tool in tools:
        codes.update(rule["code"] for rule in tool.get("rules", []))
        codes.update(each["code"] for each in tool["errors"].values() if "code" in each)
    return sorted(codes)
