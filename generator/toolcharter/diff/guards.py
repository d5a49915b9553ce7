"""Changes to a tool's level, to its undoing, and to the guards with one setting."""

from toolcharter.diff.difference import Difference, Judge
from toolcharter.diff.findings import Notes, changed, note, unknown
from toolcharter.wording.contracts import reversible_text
from toolcharter_runtime import contract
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
    yield from found.within(contract.ReversibleBy, was, now, "reversible.")
    if not (was and now) or was["by"] != now["by"]:
        # Hosts and approvers take less care over what they are told can be undone.
        claimed = new and old is False
        rule = "reversibility-claimed" if claimed else "reversibility-changed"
        yield changed(rule, found.subject, reversible_text(old), reversible_text(new))
    if "arguments" in was and "arguments" in now and was["by"] != now["by"]:
        yield changed("undo-changed", "The tool that undo runs", was["by"], now["by"])


def expression(rule: str) -> Judge:
    """The judge of a guard that is one expression. Only a new one is surely safe."""
    return lambda found: iter([found.said(rule if found.key in found.old else _NEW)])


def safeguard(rule: str) -> Judge:
    """Returns the judge of a flag that only ever stops calls."""
    return lambda found: iter([found.said(_NEW if found.after else rule)])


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
