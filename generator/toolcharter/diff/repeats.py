"""Changes to when a write may be sent a second time."""

from toolcharter.diff.dependents import FORGETS, Dependents
from toolcharter.diff.difference import Difference
from toolcharter.diff.findings import Notes, Record, changed, note
from toolcharter.wording.contracts import route_text
from toolcharter_runtime import contract
from toolcharter_runtime.text import duration_text

_EFFECTS = ["none", None, "unknown"]  # from the readiest to send again


def idempotency(found: Difference) -> Notes:
    if found.before is None:
        yield note(_rule(weaker=False), "Repeats are now recognized.")
    elif found.after is None:
        yield note(_rule(weaker=True), "Repeats are no longer recognized.")
    else:
        yield from found.key_by_key(contract.Idempotency)


def resending(found: Difference) -> Notes:
    yield found.said(_rule(weaker=found.after))


def max_length(found: Difference) -> Notes:
    yield found.said(_rule(weaker=_shrinks(found)))


def wait(found: Difference) -> Notes:
    """Judges a time that must pass before the write may be sent anew."""
    yield found.said(_rule(weaker=_shrinks(found)), duration_text)


def window(found: Difference) -> Notes:
    yield from wait(found)
    if (
        _resend_time(found.new) > _resend_time(found.old) > 0
        and "honoured_for" not in found.new
    ):
        sentence = "A write with an unknown outcome is now resent for up to {}."
        yield note(_rule(weaker=True), sentence, duration_text(found.after))


def honoured_for(found: Difference) -> Notes:
    is_longer = _resend_time(found.new) > _resend_time(found.old)
    yield found.said(_rule(weaker=is_longer), duration_text)


def _resend_time(rules: Record) -> float:
    return float(rules.get("honoured_for", rules["window"]) if rules["honoured"] else 0)


def identity(found: Difference) -> Notes:
    """A wider identity is weaker, as each argument can make a repeat look new."""
    old, new = found.before, found.after
    if old is None or new is None:
        weaker = new is None
    else:
        weaker = not all(
            any(f"{name}.".startswith(f"{known}.") for known in old) for name in new
        )
    was, now = (
        "all arguments" if names is None else ", ".join(names) or "no argument"
        for names in (old, new)
    )
    said = changed(_rule(weaker=weaker), found.subject, was, now)
    # An earlier write is known by its old identity, and by all of its arguments.
    is_forgotten = old is not None and not weaker and {*old} != {*new}
    yield said.because(FORGETS) if is_forgotten else said


def happened(found: Difference) -> Notes:
    """Both ways weaken: a looser test drops writes, and a stricter resends them."""
    yield found.edited(_rule(weaker=True))


def failed(found: Difference) -> Notes:
    if found.before is None or found.after is None:
        yield found.said(_rule(weaker=found.before is None))
    else:
        yield found.edited(_rule(weaker=True), _rule(weaker=False))


def confirm(found: Difference) -> Notes:
    if found.before is None:
        sentence = "An unknown outcome is now settled with no person, by {} and {}."
        route = route_text(found.after["request"])
        yield note(_rule(weaker=True), sentence, route, found.after["happened"])
    elif found.after is None:
        yield note(_rule(weaker=False), "Only a person now settles an unknown outcome.")
    else:
        yield from found.key_by_key(contract.Confirmation)


def effect_notes(old: Record, new: Record, tool: Dependents) -> Notes:
    """Compares what two tools' `errors` say of a write's effect, status by status."""
    for status in range(300, 600):
        was, now = (contract.declared_error({**side}, status) for side in (old, new))
        before, after = was.get("effect"), now.get("effect")
        if before != after:
            # The narrower of the two entries is the one that was edited.
            name = min(_key_of(was, old), _key_of(now, new))
            is_known = before in _EFFECTS and after in _EFFECTS
            weaker = not is_known or _EFFECTS.index(after) < _EFFECTS.index(before)
            said = changed(_rule(weaker=weaker), f"error {name} effect", before, after)
            # A write with an unknown outcome counts as having reversed its partner.
            is_undoing = tool.undo_partners and not weaker
            yield said.because(tool.undoing()) if is_undoing else said


def _key_of(entry: Record, errors: Record) -> str:
    return next((key for key, each in errors.items() if each is entry), "default")


def _shrinks(found: Difference) -> bool:
    """Says whether a bound got smaller. An absent key is no bound at all."""
    old, new = found.before, found.after
    return new is not None and (old is None or new < old)


def _rule(*, weaker: bool) -> str:
    return "idempotency-weakened" if weaker else "idempotency-strengthened"
