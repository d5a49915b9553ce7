"""Changes to examples and prompts. They test the contracts, and enforce nothing."""

from toolcharter.diff.difference import Difference
from toolcharter.diff.findings import Notes, by_name, differing_keys, note
from toolcharter.wording.contracts import counted

_RULE = "tests-changed"


def examples(found: Difference) -> Notes:
    return _notes(found, "example", name="name", outcome="expect")


def prompts(found: Difference) -> Notes:
    return _notes(found, "prompt", name="say", outcome="tool")


def _notes(found: Difference, noun: str, *, name: str, outcome: str) -> Notes:
    old, new = by_name(found.before, name), by_name(found.after, name)
    if not (keys := differing_keys(old, new)):
        yield note("rewritten", f"The same {noun}s are listed another way.")
    if added := new.keys() - old.keys():
        yield note(_RULE, f"{counted(len(added), f'new {noun}')}.")
    for key in filter(old.__contains__, keys):
        was, now = (side.get(key, {}).get(outcome, "none") for side in (old, new))
        if key not in new:
            sentence = f"The {noun} {{}} is gone. It expected {{}}."
            yield note(_RULE, sentence, f'"{key}"', was)
        elif was != now:
            sentence = f"The {noun} {{}} expected {{}}, now {{}}."
            yield note(_RULE, sentence, f'"{key}"', was, now)
        else:
            parts = ", ".join(differing_keys(old[key], new[key]))
            yield note(_RULE, f"The {noun} {{}} changed its {{}}.", f'"{key}"', parts)
