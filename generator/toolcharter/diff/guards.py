"""Changes to what stands between the model and a write."""

import math
from typing import Any

from toolcharter.diff.constraints import Change, Effect
from toolcharter.diff.findings import (
    Notes,
    Record,
    canonical,
    changed,
    differing_keys,
    note,
    unknown,
    unknown_keys,
)
from toolcharter.diff.schema_changes import schema_changes
from toolcharter.diff.schema_verdicts import described
from toolcharter.runtime import contract
from toolcharter.runtime.guards.approval import demanding
from toolcharter.runtime.text import duration_text
from toolcharter.wording.terms import approval_text, limit_text, reversible_text

_LEVELS = ["read", "prepare", "write"]


def level_notes(old: str, new: str) -> Notes:
    if old in _LEVELS and new in _LEVELS:
        lower = _LEVELS.index(new) < _LEVELS.index(old)
        yield changed("level-lowered" if lower else "level-raised", "level", old, new)
    else:
        yield unknown("level", old, new)


def reversible_notes(old: Any, new: Any) -> Notes:
    if isinstance(old, dict) and isinstance(new, dict):
        yield from unknown_keys(old, new, contract.ReversibleBy, "reversible.")
    # Hosts and approvers take less care over what they are told can be undone.
    claimed = new and old is False
    rule = "reversibility-claimed" if claimed else "reversibility-changed"
    yield changed(rule, "reversible", reversible_text(old), reversible_text(new))


def approval_notes(old: Any, new: Any) -> Notes:
    if isinstance(old, dict) and isinstance(new, dict):
        yield from unknown_keys(old, new, contract.ApprovalTerms, "approval.")
        yield from _condition_notes(old["unless"], new["unless"])
    elif any(isinstance(a, str) and a not in ("always", "never") for a in (old, new)):
        yield unknown("approval", old, new)
    else:
        weaker = _strictness(new) < _strictness(old)
        rule = "approval-weakened" if weaker else "approval-strengthened"
        yield changed(rule, "approval", approval_text(old), approval_text(new))


def _strictness(approval: Any) -> int:
    if isinstance(approval, dict):
        return 2 if approval["unless"] else 1
    return {None: 0, "never": 1, "always": 3}[approval]


def _condition_notes(old: Record, new: Record) -> Notes:
    """Approval is skipped when every condition holds, so looser ones skip more."""
    for name in differing_keys(old, new):
        if name not in new:
            sentence = "Skipping approval no longer needs {} to satisfy {}."
            yield note("approval-weakened", sentence, name, canonical(old[name]))
        elif name not in old:
            sentence = "Skipping approval now also needs {} to satisfy {}."
            yield note("approval-strengthened", sentence, name, canonical(new[name]))
        else:
            for change in _condition_changes(old[name], new[name], name):
                rule = "approval-strengthened"
                if change.may_loosen:
                    rule = "approval-weakened"
                elif change.effect in (Effect.EQUIVALENT, Effect.REWORDED):
                    rule = "rewritten"
                yield described(rule, change, f"approval.unless {change.path}")


def _condition_changes(old: Record, new: Record, name: str) -> list[Change]:
    changes = schema_changes(old, new, name)
    if any(change.may_loosen for change in changes):
        return changes
    try:  # as enforced, `maxLength` beside `maximum` lets text through as well
        enforced = schema_changes(demanding(old), demanding(new), name)
    except (TypeError, AttributeError):  # not a valid schema
        return [Change(Effect.UNKNOWN, name, "schema", old, new)]
    return changes + [change for change in enforced if change.may_loosen]


def limit_notes(old: Any, new: Any) -> Notes:
    if old and new:
        yield from unknown_keys(old, new, contract.Limit, "limit.")
        # Weaker if any span of the old length can now hold more calls: 10 a day
        # allows a burst that 3 an hour did not.
        spans = old["per"] / new["per"] if new["per"] > 0 else math.inf
        weaker = spans == math.inf or new["calls"] * math.ceil(spans) > old["calls"]
    else:
        weaker = not new
    rule = "limit-weakened" if weaker else "limit-strengthened"
    yield changed(rule, "limit", old and limit_text(old), new and limit_text(new))


def idempotency_notes(old: Any, new: Any) -> Notes:
    if not old or not new:
        if new:
            yield note("idempotency-strengthened", "Repeats are now recognized.")
        else:
            yield note("idempotency-weakened", "Repeats are no longer recognized.")
        return
    for key in differing_keys(old, new):
        subject, before, after = f"idempotency.{key}", old.get(key), new.get(key)
        if key not in contract.Idempotency.__annotations__:
            yield unknown(subject, before, after)
        elif key == "check":
            yield changed("error-wording-changed", subject, before, after)
        else:
            weaker = _weakens(key, before, after)
            if key == "window":
                before, after = duration_text(old[key]), duration_text(new[key])
            elif key == "identity":
                before, after = _identity_text(before), _identity_text(after)
            rule = "idempotency-weakened" if weaker else "idempotency-strengthened"
            yield changed(rule, subject, before, after)


def _identity_text(names: list[str] | None) -> str:
    return "all arguments" if names is None else ", ".join(names) or "no argument"


def _weakens(key: str, before: Any, after: Any) -> bool:
    match key:
        case "honoured" | "repeatable":  # each lets a write be sent again
            return bool(after)
        case "window" | "max_length":
            return after is not None and (before is None or after < before)
        case "identity":  # each further argument is a way to make a repeat look new
            if before is None or after is None:
                return after is None
            return not all(
                any(f"{name}.".startswith(f"{known}.") for known in before)
                for name in after
            )
    return True  # the API may not recognize the key in its new place or form
