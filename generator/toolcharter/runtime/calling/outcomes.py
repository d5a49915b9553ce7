"""What the model is told when the package, not the API, has the answer."""

import math
from collections.abc import Iterable
from typing import Any

from ..contract import Idempotency
from ..ledger.database import LedgerError, NewerLedgerError
from ..ledger.limits import OverLimit
from ..ledger.operations import Operation
from ..results import Error, Failure, Success, failure
from ..text import duration_text, nearest
from ..trail.record import time_text


def unknown_tool(name: str, tools: Iterable[str]) -> Failure:
    guess = nearest(name, tools)
    hint = f"Did you mean {guess}? " if guess else ""
    hint += f"The tools are: {', '.join(tools) or 'none'}."
    return failure("unknown_tool", f"There is no tool named {name!r}.", hint)


def ledger_unavailable(error: LedgerError) -> Failure:
    # Paths and host names are for the host's log, not for the model.
    if isinstance(error, NewerLedgerError):
        hint = "Tell the user that this tool is out of order."
        return failure("ledger_unavailable", f"Nothing was sent. {error}", hint)
    return failure(
        "ledger_unavailable",
        "Nothing was sent, because the ledger that guards this tool cannot be used.",
        "Try again later. If it persists, tell the user.",
        retryable=True,
    )


def limit_exceeded(over: OverLimit) -> Failure:
    calls, wait = over.limit["calls"], math.ceil(over.retry_after)
    result = failure(
        "limit_exceeded",
        f"Nothing was sent: this tool allows {calls} call{'s' * (calls != 1)} "
        f"per {duration_text(over.limit['per'])}.",
        f"The next is possible in {duration_text(wait)}. Tell the user, and do not "
        "look for a way around the limit.",
    )
    result["error"]["retry_after"] = wait
    return result


def approval_required(approval_id: str) -> Failure:
    result = failure(
        "approval_required",
        f"Nothing was sent: a person must approve this call ({approval_id}).",
        "Tell the user. Once they have approved, repeat the call with the same "
        "arguments.",
    )
    result["error"]["approval_id"] = approval_id
    return result


def approval_denied(approval_id: str | None = None) -> Failure:
    result = failure(
        "approval_denied",
        "Nothing was sent: this call was not approved.",
        "Do not retry it or work around it. Ask the user what they want instead.",
    )
    if approval_id:
        result["error"]["approval_id"] = approval_id
    return result


def replay(operation: Operation, stored: Success[Any] | None) -> Success[Any]:
    note = f"Nothing new happened: this was done at {time_text(operation.started)}. "
    if stored is None:
        note += "The API's reply is not on record."
        return {"ok": True, "data": None, "replayed": True, "note": note}
    note += f"This is the result from then. {stored.get('note', '')}"
    stored["replayed"], stored["note"] = True, note.rstrip()
    return stored


def conflict(operation: Operation, rules: Idempotency, from_host: bool) -> Failure:
    same = "idempotency key" if from_host else ", ".join(rules.get("identity", ()))
    result = failure(
        "idempotency_conflict",
        f"Nothing was sent: a call with the same {same or 'identity'} but other "
        f"arguments was made at {time_text(operation.started)}.",
        "Do not vary the arguments to force it through. Tell the user."
        + _how_to_check(rules),
    )
    result["error"]["operation_id"] = operation.id
    return result


def in_progress(operation: Operation | None) -> Failure:
    """With no operation yet, the other call is still waiting for its approver."""
    doing = "running" if operation else "waiting for approval"
    result = failure(
        "in_progress",
        f"The same call is still {doing} elsewhere. Nothing more was sent.",
        "Wait a few seconds, then repeat it with the same arguments for its result.",
        retryable=True,
        effect="unknown",
    )
    if operation:
        result["error"]["operation_id"] = operation.id
    return result


def still_unknown(operation: Operation, rules: Idempotency) -> Failure:
    message = (
        f"This was already tried at {time_text(operation.started)} and may have taken "
        "effect. It was not sent again."
    )
    return _outcome_unknown(message, operation, rules)


def unconfirmed(
    cause: Error, operation: Operation, rules: Idempotency, *, may_repeat: bool
) -> Failure:
    """Neither the overlay's code nor its hint is used: they may advise a retry."""
    message = f"This write may or may not have taken effect. {cause['message']}"
    if may_repeat:
        result = failure(
            "timeout" if cause["code"] == "timeout" else "upstream_error",
            message,
            "Repeat the call with exactly the same arguments, which is safe for this "
            "tool. Do not change them.",
            retryable=True,
            effect="unknown",
        )
        result["error"]["operation_id"] = operation.id
        if "retry_after" in cause:
            result["error"]["retry_after"] = cause["retry_after"]
    else:
        result = _outcome_unknown(message, operation, rules)
    if "status" in cause:
        result["error"]["status"] = cause["status"]
    return result


def _outcome_unknown(message: str, operation: Operation, rules: Idempotency) -> Failure:
    hint = (
        f"Do not retry, even with other arguments.{_how_to_check(rules)} Tell the "
        f"user that a person must resolve operation {operation.id}."
    )
    result = failure("outcome_unknown", message, hint, effect="unknown")
    result["error"]["operation_id"] = operation.id
    return result


def _how_to_check(rules: Idempotency) -> str:
    return f" Use {rules['check']} to see what happened." if "check" in rules else ""
