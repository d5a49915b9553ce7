"""Changes to words: those that the model reads, and the overlay's examples."""

import re
from contextlib import suppress
from difflib import SequenceMatcher

from toolcharter.diff.dependents import expressions_of
from toolcharter.diff.difference import Difference
from toolcharter.diff.expressions import Move, move_of
from toolcharter.diff.findings import (
    Notes,
    Record,
    by_name,
    differing_keys,
    note,
    reordered,
)
from toolcharter.wording.contracts import counted, not_for_text
from toolcharter_runtime.expressions import Unevaluable, expressions_in, names_in
from toolcharter_runtime.expressions.let import unwrapped
from toolcharter_runtime.expressions.templates import parts_of
from toolcharter_runtime.text import shorten

_WHOLE = 110  # a passage up to this long is quoted whole
_CONTEXT_WORDS = 3
_LONGEST_REMOVAL = 200


def description(found: Difference) -> Notes:
    return reworded("description-changed", found.subject, found.before, found.after)


def does(found: Difference) -> Notes:
    return _unless_shown(
        found, "description-changed", found.subject, found.before, found.after
    )


def not_for(found: Difference) -> Notes:
    was, now = ("\n".join(map(not_for_text, s)) for s in (found.before, found.after))
    return _unless_shown(found, "description-changed", found.subject, was, now)


def meanings(found: Difference) -> Notes:
    for path in differing_keys(found.before, found.after):
        was, now = found.before.get(path, ""), found.after.get(path, "")
        rule = "output-wording-changed"
        yield from _unless_shown(found, rule, f"output {path}", was, now)


def _unless_shown(
    found: Difference, rule: str, subject: str, was: str, now: str
) -> Notes:
    """Yields a change to a source of the description, unless that shows it."""
    old, new = (tool["description"] for tool in found.tools)
    if was != now and (old == new or not (_says(old, was) and _says(new, now))):
        yield from reworded(rule, subject, was, now)


def _says(description: str, source: str) -> bool:
    """Says whether every word of `source` is in the description, however punctuated."""
    folded = description.casefold()
    return all(word.strip(".,;:()") in folded for word in source.casefold().split())


def reworded(rule: str, subject: str, before: str, after: str) -> Notes:
    """Yields each changed passage. New words may instruct the model, so none is cut."""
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


def template_notes(rule: str, found: Difference) -> Notes:
    old, new = (
        readable(text or "", *found.tools) for text in (found.before, found.after)
    )
    return reworded(rule, found.subject, old, new)


def readable(text: str, old: Record, new: Record) -> str:
    """Returns text with expressions as written, each with the `let`s that differ."""
    if "cel.bind(" not in text:
        return text
    edited, shown = differing_keys(old.get("let", {}), new.get("let", {})), {}
    for tool in (old, new):
        with suppress(Unevaluable):
            for source in expressions_of(tool) if "let" in tool else ():
                names, written = unwrapped(source, tool["let"])
                values = "; ".join(
                    f"{n} = {tool['let'][n]}" for n in names if n in edited
                )
                shown[source] = f"{written} (where {values})" if values else written
    for source in sorted(shown, key=len, reverse=True):
        text = text.replace(source, shown[source])
    return text


def only_shown_by(
    template: str, other: str, known: frozenset[str] = frozenset()
) -> list[str]:
    """Returns what only the first template shows, beyond the `known` variables."""
    try:
        shown, others = expressions_in(template), expressions_in(other)
        return [
            each
            for each in shown
            if not names_in(each) <= known and _respelt(each, others) not in others
        ]
    except Unevaluable:  # In a broken template, any part may be an expression.
        return [template]


def displaced(old: str, new: str) -> list[str]:
    """Returns the values that a reader of the old template may now take for others.

    The word before a value labels it. Two values may change places only if one keeps
    a label of its own, and no value may take the label of another.
    """
    try:
        before, now = _labelled(old), _labelled(new)
    except Unevaluable:
        return []
    sources = [source for _, source in before]
    after = [(word, _respelt(source, sources)) for word, source in now]
    shown = dict.fromkeys(source for _, source in after)
    lost = [pair for pair in before if pair not in after and pair[1] in shown]
    alike = ([pair for pair in before if pair[0] == word] for word, _ in before)
    for pairs in (lost, *alike):
        if reordered(values := dict.fromkeys(source for _, source in pairs), shown):
            return list(values)
    taken = {word for word, source in after if (word, source) not in before}
    return list(dict.fromkeys(source for word, source in lost if word in taken))


def _labelled(template: str) -> list[tuple[str, str]]:
    """Returns each expression of a template, after the word that leads to it."""
    pairs, word = [], ""
    for text, is_expression in parts_of(template):
        if is_expression:
            pairs.append((word, text))
        words = [] if is_expression else re.findall(r"\w+", text.casefold())
        word = words[-1] if words else ""
    return pairs


def _respelt(source: str, others: list[str]) -> str:
    """Returns the first of the others that means the same, or else the source."""
    return next((each for each in others if move_of(source, each) is Move.SAME), source)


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


def examples(found: Difference) -> Notes:
    return _test_notes(found, "example", name="name", outcome="expect")


def prompts(found: Difference) -> Notes:
    return _test_notes(found, "prompt", name="say", outcome="tool")


def _test_notes(found: Difference, noun: str, *, name: str, outcome: str) -> Notes:
    old, new = by_name(found.before, name), by_name(found.after, name)
    if not (keys := differing_keys(old, new)):
        yield note("rewritten", f"The same {noun}s are listed another way.")
    if added := new.keys() - old.keys():
        yield note("tests-changed", f"{counted(len(added), f'new {noun}')}.")
    for key in filter(old.__contains__, keys):
        was, now = (side.get(key, {}).get(outcome, "none") for side in (old, new))
        if key not in new:
            sentence = f"The {noun} {{}} is gone. It expected {{}}."
            yield note("tests-changed", sentence, f'"{key}"', was)
        elif was != now:
            sentence = f"The {noun} {{}} expected {{}}, now {{}}."
            yield note("tests-changed", sentence, f'"{key}"', was, now)
        else:
            parts = ", ".join(differing_keys(old[key], new[key]))
            yield note(
                "tests-changed", f"The {noun} {{}} changed its {{}}.", f'"{key}"', parts
            )
