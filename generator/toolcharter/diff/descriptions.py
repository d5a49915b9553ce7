"""Changes to a tool's description, and to the words that it is made from."""

from toolcharter.diff.difference import Difference
from toolcharter.diff.findings import Notes, differing_keys
from toolcharter.diff.rewording import reworded
from toolcharter.wording.contracts import not_for_text

_RULE = "description-changed"


def description(found: Difference) -> Notes:
    return reworded(_RULE, found.subject, found.before, found.after)


def does(found: Difference) -> Notes:
    return _unless_shown(found, _RULE, found.subject, found.before, found.after)


def not_for(found: Difference) -> Notes:
    was, now = ("\n".join(map(not_for_text, s)) for s in (found.before, found.after))
    return _unless_shown(found, _RULE, found.subject, was, now)


def meanings(found: Difference) -> Notes:
    for path in differing_keys(found.before, found.after):
        was, now = found.before.get(path, ""), found.after.get(path, "")
        rule = "output-wording-changed"
        yield from _unless_shown(found, rule, f"output {path}", was, now)


def _unless_shown(
    found: Difference, rule: str, subject: str, was: str, now: str
) -> Notes:
    """A change to a source of the description, if the description does not show it."""
    old, new = (tool["description"] for tool in found.tools)
    if was != now and (old == new or not (_says(old, was) and _says(new, now))):
        yield from reworded(rule, subject, was, now)


def _says(description: str, source: str) -> bool:
    """Whether every word of `source` is in the description, however punctuated."""
    folded = description.casefold()
    return all(word.strip(".,;:()") in folded for word in source.casefold().split())
