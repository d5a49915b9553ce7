"""What the model is told when the package, not the API, has the answer."""

import math
from collections.abc import Iterable
from typing import Any

from ..contract import After, Idempotency, Limit, Rule
from ..http.request.styles import scalar_text
from ..ledger.database import LedgerError, MisplacedLedgerError, NewerLedgerError
from ..ledger.tables.limits import OverLimit, ceiling
from ..ledger.tables.operations import Operation
from ..ledger.tables.pauses import Pause
from ..phrases import say
from ..results import Error, Failure, Success, failure
from ..text import duration_text, nearest, shorten
from ..trail.record import time_text

_LONGEST_REASON = 1000


def unknown_tool(name: str, tools: Iterable[str]) -> Failure:
    guess = nearest(name, tools)
    hint = _joined(
        guess and say("tool.guess", guess=guess),
        say("tool.list", tools=", ".join(tools)) if tools else say("tool.none"),
    )
    return failure("unknown_tool", say("tool.unknown", name=repr(name)), hint)


def ledger_unavailable(error: LedgerError) -> Failure:
    # Paths and host names are for the host's log, not for the model.
    message = say("ledger.down")
    if isinstance(error, NewerLedgerError):
        message = say("ledger.newer", found=error.found, known=error.known)
    if isinstance(error, NewerLedgerError | MisplacedLedgerError):
        return failure("ledger_unavailable", message, say("ledger.broken.hint"))
    hint = say("ledger.down.hint")
    return failure("ledger_unavailable", message, hint, retryable=True)


def paused(pause: Pause) -> Failure:
    message = _joined(say("paused"), _reason(pause["reason"]))
    return failure("paused", message, say("paused.hint"))


def prepare_required(after: After) -> Failure:
    within = duration_text(after["within"])
    message = say("prepare.required", tool=after["tool"], within=within)
    key = "prepare.same.hint" if after["same"] else "prepare.hint"
    hint = say(key, tool=after["tool"], arguments=", ".join(after["same"]))
    return failure("prepare_required", message, hint)


def held_up() -> Failure:
    """Returns the failure for a write that another write blocked or overtook."""
    return failure("in_progress", say("held_up"), say("held_up.hint"), retryable=True)


def unsettled(operation_id: str) -> Failure:
    """Returns the failure for a lock held by a write whose outcome is unknown."""
    message = say("unsettled", id=operation_id)
    result = failure("in_progress", message, say("unsettled.hint"))
    result["error"]["operation_id"] = operation_id
    return result


def rule_broken(rule: Rule, message: str) -> Failure:
    return failure(rule["code"], message, _joined(say("rule.hint"), _use(rule)))


def rule_unchecked(cause: Error | None = None) -> Failure:
    """Returns a failure that omits the cause, which could reveal what was looked up."""
    retryable = cause is not None and cause["retryable"]
    hint = say("rule.unchecked.retry.hint" if retryable else "rule.unchecked.hint")
    result = failure("rule_unchecked", say("rule.unchecked"), hint, retryable=retryable)
    if cause and "retry_after" in cause:
        result["error"]["retry_after"] = cause["retry_after"]
    return result


def lookup_not_found(code: str | None, hint: str | None, use: str | None) -> Failure:
    hint = _joined(
        hint or say("reply.hint.not_found"), use and say("reply.use", tool=use)
    )
    return failure(code or "not_found", say("lookup.not_found"), hint)


def refused_by_host(text: str | None) -> Failure:
    message = shorten(text, _LONGEST_REASON) if text else say("host.refused")
    return failure("refused_by_host", message, say("host.refused.hint"))


def success_unjudged(status: int | None) -> Failure:
    result = failure("upstream_error", say("success.unjudged"), say("tell_the_user"))
    if status is not None:
        result["error"]["status"] = status
    return result


def limit_exceeded(over: OverLimit) -> Failure:
    message = _limit_text(over.limit)
    if over.retry_after is None:
        return failure("limit_exceeded", message, say("limit.never.hint"))
    wait = math.ceil(over.retry_after)
    hint = say("limit.hint", wait=duration_text(wait))
    result = failure("limit_exceeded", message, hint)
    result["error"]["retry_after"] = wait
    return result


def negative_amount() -> Failure:
    return failure("limit_exceeded", say("limit.negative"), say("limit.never.hint"))


def approval_required(approval_id: str) -> Failure:
    message = say("approval.required", id=approval_id)
    result = failure("approval_required", message, say("approval.required.hint"))
    result["error"]["approval_id"] = approval_id
    return result


def approval_denied(
    approval_id: str | None = None, reason: str | None = None
) -> Failure:
    message = _joined(say("approval.denied"), _reason(reason))
    result = failure("approval_denied", message, say("approval.denied.hint"))
    if approval_id:
        result["error"]["approval_id"] = approval_id
    return result


def approval_outdated() -> Failure:
    return failure("approval_denied", say("approval.outdated"), say("tell_the_user"))


def replay(
    operation: Operation, stored: Success[Any] | None, *, may_be_reversed: bool = False
) -> Success[Any]:
    result: Success[Any] = stored or {"ok": True, "data": None}
    time = time_text(operation.started)
    if operation.is_only_accepted:
        sent = say("replay.accepted", time=time, id=operation.id)
    else:
        sent = say("replay", time=time)
    result["replayed"] = True
    result["note"] = _joined(
        sent,
        say("replay.result" if stored else "replay.no_result"),
        may_be_reversed and say("replay.reversed"),
        result.get("note"),
    )
    return result


def doubted(result: Success[Any]) -> Success[Any]:
    return result | {"note": _joined(result.get("note"), say("replay.reversed"))}


def confirmed() -> Success[Any]:
    return {"ok": True, "data": None, "note": say("confirmed")}


def conflict(operation: Operation, rules: Idempotency, from_host: bool) -> Failure:
    same = ", ".join(rules.get("identity", ())) or say("conflict.identity")
    message = say(
        "conflict",
        same=say("conflict.key") if from_host else same,
        time=time_text(operation.started),
    )
    hint = _joined(say("conflict.hint"), _how_to_check(rules))
    return _about(operation, failure("idempotency_conflict", message, hint))


def in_progress(operation: Operation | None) -> Failure:
    """Returns the failure for a duplicate of a running call.

    `operation` is None while that call still waits for its approver.
    """
    message = say("running" if operation else "running.approver")
    hint = say("running.hint")
    result = failure("in_progress", message, hint, retryable=True, effect="unknown")
    return _about(operation, result) if operation else result


def still_unknown(operation: Operation, rules: Idempotency) -> Failure:
    message = say("unknown.still", time=time_text(operation.started))
    return _outcome_unknown(message, operation, rules)


def unconfirmed(
    cause: Error, operation: Operation, rules: Idempotency, *, may_repeat: bool
) -> Failure:
    """Returns the failure for a write that may have happened.

    It omits the overlay's code and hint, since they may advise a retry.
    """
    message = _joined(say("unknown"), cause["message"])
    if may_repeat:
        code = "timeout" if cause["code"] == "timeout" else "upstream_error"
        hint = say("unknown.repeat.hint")
        result = failure(code, message, hint, retryable=True, effect="unknown")
        if "retry_after" in cause:
            result["error"]["retry_after"] = cause["retry_after"]
    else:
        result = _outcome_unknown(message, operation, rules)
    if "status" in cause:
        result["error"]["status"] = cause["status"]
    return _about(operation, result)


def _outcome_unknown(message: str, operation: Operation, rules: Idempotency) -> Failure:
    hint = _joined(
        say("unknown.hint"),
        _how_to_check(rules),
        say("unknown.resolve.hint", id=operation.id),
    )
    return _about(
        operation, failure("outcome_unknown", message, hint, effect="unknown")
    )


def _about(operation: Operation, result: Failure) -> Failure:
    result["error"]["operation_id"] = operation.id
    return result


def why_past_limit(limit: Limit) -> str:
    """Returns what the approver is told of a limit that asks."""
    per = duration_text(limit["per"])
    if "calls" in limit and "unit" not in limit:
        text = say("describe.calls", count=limit["calls"], period=per)
    else:
        text = say("describe.total", maximum=_ceiling_text(limit), period=per)
    if limit.get("by") == "everyone":
        text = say("describe.by_everyone", limit=text)
    if "name" in limit:
        text = say("describe.shared", limit=text, name=limit["name"])
    return say("approval.why.limit", limit=text)


def _limit_text(limit: Limit) -> str:
    per = duration_text(limit["per"])
    if "calls" in limit and "unit" not in limit:
        text = say("limit.calls", count=limit["calls"], per=per)
    else:
        text = say("limit.total", maximum=_ceiling_text(limit), per=per)
    return _joined(text, "name" in limit and say("limit.shared", name=limit["name"]))


def _ceiling_text(limit: Limit) -> str:
    return _joined(scalar_text(ceiling(limit)), limit.get("unit"))


def _how_to_check(rules: Idempotency) -> str | None:
    return say("check", check=rules["check"]) if "check" in rules else None


def _use(rule: Rule) -> str | None:
    return say("reply.use", tool=rule["use"]) if "use" in rule else None


def _reason(reason: str | None) -> str | None:
    return reason and say("reason", reason=shorten(reason, _LONGEST_REASON))


def _joined(*sentences: object) -> str:
    return " ".join(str(sentence) for sentence in sentences if sentence)
