"""Changes to a tool's level, undoing, `after`, lock, approval and limits."""

import math
from dataclasses import replace
from typing import Any

from toolcharter.diff.difference import Difference, Judge
from toolcharter.diff.expressions import Move, move_of
from toolcharter.diff.findings import (
    Note,
    Notes,
    Record,
    canonical,
    changed,
    differing_keys,
    note,
    unknown,
)
from toolcharter.diff.schema_changes import Change, Effect, schema_changes
from toolcharter.diff.schema_verdicts import described
from toolcharter.diff.wording import displaced, only_shown_by, template_notes
from toolcharter.wording.contracts import approval_text, limit_terms, reversible_text
from toolcharter_runtime import contract
from toolcharter_runtime.contract import Limit
from toolcharter_runtime.guards.conditions import demanding, names_null
from toolcharter_runtime.text import duration_text

_LEVELS = ["read", "prepare", "write"]
_NEW = "guard-added"


def level(found: Difference) -> Notes:
    old, new = found.before, found.after
    if old in _LEVELS and new in _LEVELS:
        lower = _LEVELS.index(new) < _LEVELS.index(old)
        yield found.said("level-lowered" if lower else "level-raised")
    else:
        yield unknown(found.subject, old, new)


def reversible(found: Difference) -> Notes:
    old, new = found.before, found.after
    was, now = (side if isinstance(side, dict) else {} for side in (old, new))
    if now:
        yield from found.within(contract.ReversibleBy, was, now, "reversible.")
    if was and now and was["by"] == now["by"]:
        return
    # Hosts and approvers take less care over what they are told can be undone.
    rule = "reversibility-claimed" if new and old is False else "reversibility-changed"
    said = changed(rule, found.subject, reversible_text(old), reversible_text(new))
    if rule == "reversibility-claimed" or not now:
        yield said
    else:
        sentence = "A call of {} now lets a finished write be sent again."
        yield said.because(note("undo-changed", sentence, now["by"]))


def success(found: Difference) -> Notes:
    tool = found.dependents
    if found.before is not None and found.after is not None:
        is_free = not (tool.is_write or tool.guards_read("response"))
        yield found.edited("success-changed", _NEW if is_free else None)
    elif found.after is None:
        yield found.said("success-changed")
    elif tool.is_write:
        sentence = "A write that fails it counts against no limit, and can be repeated."
        yield found.said(_NEW).because(note("success-changed", sentence))
    elif tool.prepared_writes:  # It replaces the check of the reply's type.
        yield found.said(_NEW).because(tool.preparing())
    elif tool.guards_read("response"):
        sentence = (
            "If it fails, the model reads the API's message before any rule runs."
        )
        yield found.said(_NEW).because(note("success-changed", sentence))
    else:
        yield found.said(_NEW)


def lock(found: Difference) -> Notes:
    if found.before is not None:
        is_same = found.after and move_of(found.before, found.after) is Move.SAME
        yield found.said("rewritten" if is_same else "lock-changed")
    elif all("asks_after_denial" in tool for tool in found.tools):
        sentence = "After a no, only calls with the same lock now need approval."
        yield found.said(_NEW).because(note("approval-weakened", sentence))
    else:
        yield found.said(_NEW)


def timeout(found: Difference) -> Notes:
    said = found.said("setting-changed", duration_text)
    is_timed = "lock" in found.old and "lock_until_settled" not in found.new
    if is_timed and found.after < found.before:
        sentence = "The lock of a write that gets no answer now ends sooner."
        said = said.because(note("lock-changed", sentence))
    yield said


def asks_after_denial(found: Difference) -> Notes:
    if found.after or contract.may_skip_approval(found.dependents.new):
        effect = "After a no, other calls {} need approval too."
        yield from safeguard("approval-weakened", effect)(found)
    else:
        yield note(
            "approval-strengthened", "Every call needs approval, also after a no."
        )


def within(found: Difference) -> Notes:
    rule = _NEW if found.after < found.before else "after-changed"
    yield found.said(rule, duration_text)


def same(found: Difference) -> Notes:
    yield found.said(
        "rewritten" if {*found.before} == {*found.after} else "after-changed"
    )


def safeguard(rule: str, effect: str) -> Judge:
    """Returns the judge of a flag that only ever stops calls.

    `effect` is a sentence, in which `{}` stands for "now" or "no longer".
    """

    def judge(found: Difference) -> Notes:
        sentence = effect.format("now" if found.after else "no longer")
        yield note(_NEW if found.after else rule, sentence)

    return judge


def after(found: Difference) -> Notes:
    if found.before is None:
        sentence = "A call now needs one of {} in the {} before it."
        tool, within = found.after["tool"], duration_text(found.after["within"])
        yield note(_NEW, sentence, tool, within)
    elif found.after is None:
        sentence = "A call no longer needs one of {} before it."
        yield note("after-changed", sentence, found.before["tool"])
    else:
        yield from found.key_by_key(contract.After)


def approval(found: Difference) -> Notes:
    old, new = found.before, found.after
    if any(isinstance(a, str) and a not in ("always", "never") for a in (old, new)):
        yield unknown(found.subject, old, new)
        return
    # `always` is the same as a policy that has no `unless`.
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
    elif isinstance(old, str) and isinstance(new, str):
        yield found.edited("approval-weakened", "approval-strengthened")
    else:
        yield found.said("approval-weakened")


def summary(found: Difference) -> Notes:
    old, new = found.before or "", found.after or ""
    yield from template_notes("summary-changed", found)
    if dropped := only_shown_by(old, new):
        sentence = "An approval no longer shows {}, and holds if that changes."
        yield note("approval-weakened", sentence, ", ".join(dropped))
    if moved := displaced(old, new):
        sentence = "The summary shows {} in another place, which may mislead."
        yield note("approval-weakened", sentence, " and ".join(moved))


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
    try:  # At run time, `maxLength` beside `maximum` lets text through as well.
        was, now = demanding(old), demanding(new)
        admits_null = names_null(new) and not names_null(old)
    except (TypeError, AttributeError, LookupError):  # not a valid schema
        return [Change(Effect.UNKNOWN, name, "schema", old, new)]
    keys = differing_keys(old, new)
    is_retyped = "type" in was and was["type"] != now.get("type")
    if not (admits_null or is_retyped) and all(_only_demands(k, old) for k in keys):
        return [Change(Effect.TIGHTER, name, key, None, new[key]) for key in keys]
    changes = schema_changes(old, new, name)
    if any(change.may_loosen for change in changes):
        return changes
    enforced = schema_changes(was, now, name)
    enforced += [Change(Effect.NULLABLE, name)] * admits_null
    return changes + [change for change in enforced if change.may_loosen]


def _only_demands(keyword: str, old: Record) -> bool:
    """Says whether the keyword is new, and can only make a condition stricter."""
    if keyword in old or (keyword == "properties" and "additionalProperties" in old):
        return False
    return keyword in ("properties", "contains", "propertyNames", "not")


def limit(found: Difference) -> Notes:
    old, new = _limits_by_text(found.before), _limits_by_text(found.after)
    gone = [each for text, each in old.items() if text not in new]
    come = [each for text, each in new.items() if text not in old]
    if not gone and not come:
        yield note("rewritten", "The same limits are listed another way.")
    for was in gone:
        alike = [each for each in come if _measure(each) == _measure(was)]
        # Its successor is a limit that allows no more, or else the closest one.
        alike.sort(
            key=lambda each: (_allows_more(was, each), each["per"] != was["per"])
        )
        now = next(iter(alike or (come if len(gone) == 1 else [])), None)
        come = [each for each in come if each is not now]
        yield _limit_note(was, now)
    for now in come:
        yield changed("limit-strengthened", "limit", None, limit_terms(now))


def _limits_by_text(limits: Any) -> dict[str, Limit]:
    listed: list[Any] = [limits] if isinstance(limits, dict) else limits or []
    return {canonical(each): each for each in listed}


def _measure(limit: Limit) -> tuple[str | None, ...]:
    """Returns what is counted, for whom, and in which sum."""
    return limit.get("total"), limit.get("by"), limit.get("name"), limit.get("then")


def _limit_note(old: Limit, new: Limit | None) -> Note:
    said = changed(
        "limit-weakened", "limit", limit_terms(old), new and limit_terms(new)
    )
    if new is None or ("then" in new and "then" not in old):
        return said
    keys = set(differing_keys(old, new))
    if keys == {"unit"}:  # Approvers and the model read it.
        return replace(said, rule="summary-changed")
    # The ledger knows a named sum by its name, so that `then` may go.
    kept = {"calls", "maximum", "per", "unit", *(["then"] if "name" in old else [])}
    totals = old.get("total", ""), new.get("total", "")
    if "name" in old and move_of(*totals) is Move.SAME:
        keys.discard("total")
    if not keys:
        return replace(said, rule="rewritten")
    if keys <= kept:
        is_looser = _allows_more(old, new)
        return said if is_looser else replace(said, rule="limit-strengthened")
    if "name" in old and "name" not in new:
        return said
    if "name" in old and keys <= kept | {"total"}:
        return replace(said, rule="limit-changed")
    return said.because(note("limit-changed", "Its count starts afresh."))


def _allows_more(old: Limit, new: Limit) -> bool:
    """Compares over the old period: 10 a day allows a burst that 3 an hour did not."""
    was, now = (each.get("calls", each.get("maximum", 0)) for each in (old, new))
    spans = old["per"] / new["per"] if new["per"] > 0 else math.inf
    return not math.isfinite(spans) or now * math.ceil(spans) > was
