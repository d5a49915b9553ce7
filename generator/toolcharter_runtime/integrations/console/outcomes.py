"""The trail's outcomes, sorted into the few kinds that a person tells apart."""

from collections.abc import Container, Iterable, Mapping
from typing import Any

from ...contract import ToolContract, enforced_rules

KINDS = {
    "done": "Done",
    "replayed": "Replayed",
    "accepted": "Only accepted",
    "partial": "Partly done",
    "asked": "Sent for approval",
    "refused": "Refused",
    "failed": "Failed",
    "unknown": "Unknown",
    "settled": "Settled by another call",
}
_BY_STATUS = {202: "accepted", 207: "partial"}
_BUILT_IN = {
    "done": "ok",
    "replayed": "replayed",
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


def kind_of(
    record: Mapping[str, Any],
    contracts: Mapping[str, ToolContract],
    unsettled: Container[str],
) -> str:
    """Returns how a call stands now. `unsettled` holds the ids of open operations."""
    kind, tool = _KIND_OF.get(record["outcome"]), contracts.get(record["tool"])
    operation = record.get("operation_id")
    status = (record.get("attempts") or [{}])[-1].get("status")
    # A write counts once, as its first call, however often it was tried.
    if "resolved" in record and operation == f"op_{record['id']}":
        return "done" if record["resolved"]["happened"] else "failed"
    if "resolved" in record:
        return "settled"
    if kind == "unknown" or (kind == "failed" and record.get("effect") == "unknown"):
        # Nobody settles a repeatable write, so it never counts as an open operation.
        is_repeatable = (
            tool and "idempotency" in tool and tool["idempotency"]["repeatable"]
        )
        is_open = operation is None or operation in unsettled or is_repeatable
        return "unknown" if is_open else "settled"
    if kind == "done":
        return _BY_STATUS.get(status, kind)
    return "refused" if _broke_a_rule(record, tool) else kind or "failed"


def _broke_a_rule(record: Mapping[str, Any], tool: ToolContract | None) -> bool:
    """A rule may share its code with the API's 404, so the code alone does not tell."""
    if "rule" in record or tool is None:
        return "rule" in record and not record["rule"].get("unchecked")
    # An erased record has only its code.
    of_api = {error.get("code") for error in tool["errors"].values()}
    of_rules = {rule["code"] for rule in enforced_rules(tool)}
    return record["outcome"] in of_rules - of_api


def possible_outcomes(tools: Iterable[ToolContract]) -> list[str]:
    codes = set(_KIND_OF)
    for tool in tools:
        codes.update(rule["code"] for rule in enforced_rules(tool))
        codes.update(each["code"] for each in tool["errors"].values() if "code" in each)
    return sorted(codes)
