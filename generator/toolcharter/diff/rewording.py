"""A tight before and after for text that the model reads."""

import re
from difflib import SequenceMatcher

from toolcharter.diff.findings import Notes, note
from toolcharter_runtime.expressions import Unevaluable, expressions_in
from toolcharter_runtime.text import shorten

_WHOLE = 110  # a passage up to this long is quoted whole
_CONTEXT_WORDS = 3
_LONGEST_REMOVAL = 200


def reworded(rule: str, subject: str, before: str, after: str) -> Notes:
    """A note for each changed passage. New words may be orders, so none is cut."""
    old, new = _sentences(before), _sentences(after)
    matcher = SequenceMatcher(None, [*map(str.strip, old)], [*map(str.strip, new)])
    passages = [
        ("".join(old[i:j]).strip(), "".join(new[k:m]).strip())
        for tag, i, j, k, m in matcher.get_opcodes()
        if tag != "equal"
    ]
    if not passages:
        yield note(rule, "{} changed only in white space.", subject)
    for was, now in passages:
        if max(len(was), len(now)) > _WHOLE and was and now:
            was, now = _without_common_ends(was, now)
        was = shorten(was, _LONGEST_REMOVAL)
        if not was:
            yield note(rule, "{} now also says {}", subject, f'"{now}"')
        elif not now:
            yield note(rule, "{} no longer says {}", subject, f'"{was}"')
        else:
            yield note(rule, "{} said {}, now {}", subject, f'"{was}"', f'"{now}"')


def shown_by(template: str) -> list[str]:
    """The expressions of a template. In a broken one, any part may be one."""
    try:
        return expressions_in(template)
    except Unevaluable:
        return [template]


def only_shown_by(template: str, other: str) -> str:
    return ", ".join(e for e in shown_by(template) if e not in shown_by(other))


def _sentences(text: str) -> list[str]:
    return [part for part in re.split(r"(?<=[.!?] )|(?<=\n)", text) if part.strip()]


def _without_common_ends(before: str, after: str) -> tuple[str, str]:
    old, new = before.split(" "), after.split(" ")
    head = _common_length(old, new)
    tail = _common_length(old[head:][::-1], new[head:][::-1])
    head, tail = max(head - _CONTEXT_WORDS, 0), max(tail - _CONTEXT_WORDS, 0)

    def middle(words: list[str]) -> str:
        kept = " ".join(words[head : len(words) - tail])
        return f"{'…' if head else ''}{kept}{'…' if tail else ''}"

    return middle(old), middle(new)


def _common_length(old: list[str], new: list[str]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((i for i, (a, b) in pairs if a != b), min(len(old), len(new)))
