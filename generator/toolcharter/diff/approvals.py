"""Changes to when a person is asked, and to what that person reads."""

from typing import Any

from toolcharter.diff.constraints import Change, Effect
from toolcharter.diff.difference import Difference
from toolcharter.diff.findings import (
    Notes,
    Record,
    canonical,
    changed,
    differing_keys,
    note,
    unknown,
)
from toolcharter.diff.rewording import only_shown_by, reworded
from toolcharter.diff.schema_changes import schema_changes
from toolcharter.diff.schema_verdicts import described
from toolcharter.wording.contracts import approval_text
from toolcharter_runtime import contract
from toolcharter_runtime.guards.conditions import demanding, names_null


def approval(found: Difference) -> Notes:
    old, new = found.before, found.after
    if any(isinstance(a, str) and a not in ("always", "never") for a in (old, new)):
        yield unknown(found.subject, old, new)
        return
    # `always` is the same as terms that have no `unless`.
    was, now = (contract.ApprovalPolicy() if a == "always" else a for a in (old, new))
    if isinstance(was, dict) and isinstance(now, dict):
        yield from found.within(contract.ApprovalPolicy, was, now, "approval.")
    else:
        yield from _strictness_notes(old, new)


def unless(found: Difference) -> Notes:
    old, new = found.before, found.after
    if old is None or new is None:
        yield from _strictness_notes(found.old or "always", found.new or "always")
    elif isinstance(old, dict) and isinstance(new, dict):
        yield from _condition_notes(old, new)
    else:  # nothing can show that one expression holds less often than another
        yield found.said("approval-weakened")


def summary(found: Difference) -> Notes:
    old, new = found.before or "", found.after or ""
    yield from reworded("summary-changed", found.subject, old, new)
    if dropped := only_shown_by(old, new):
        sentence = "An approval no longer shows {}, and holds if that changes."
        yield note("approval-weakened", sentence, dropped)


def _strictness_notes(old: Any, new: Any) -> Notes:
    weaker = _strictness(new) < _strictness(old)
    rule = "approval-weakened" if weaker else "approval-strengthened"
    yield changed(rule, "approval", approval_text(old), approval_text(new))


def _strictness(approval: Any) -> int:
    if not isinstance(approval, dict):
        return {None: 0, "never": 1, "always": 3}[approval]
    if "unless" not in approval:
        return 3
    return 2 if approval["unless"] else 1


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
        if names_null(new) and not names_null(old):  # else null needs approval
            enforced.append(Change(Effect.NULLABLE, name))
    except (TypeError, AttributeError, LookupError):  # not a valid schema
        return [Change(Effect.UNKNOWN, name, "schema", old, new)]
    return changes + [change for change in enforced if change.may_loosen]
