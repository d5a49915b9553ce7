"""Schema changes judged: what they mean for an input, and for an output."""

from collections.abc import Collection, Iterable, Iterator

from toolcharter.diff.findings import Note, Notes, Record, note, spelled, unknown
from toolcharter.diff.schema_changes import Change, Effect, type_text
from toolcharter.diff.wording import reworded
from toolcharter_runtime.contract.schema_paths import forms, without_brackets
from toolcharter_runtime.text import compact_json, shorten

_SENTENCES = {
    Effect.ADDED: "{} is new.",
    Effect.REMOVED: "{} is gone.",
    Effect.UNCHECKED: "{} may still be sent, and loses its own checks.",
    Effect.REQUIRED: "{} is now required.",
    Effect.OPTIONAL: "{} may now be absent.",
    Effect.NULLABLE: "{} may now be null.",
    Effect.NOT_NULL: "{} can no longer be null.",
    Effect.EQUIVALENT: "{} is written differently and means the same.",
}
_INPUT_BREAKS = {
    Effect.REMOVED: "input-removed",
    Effect.REQUIRED: "input-required",
    Effect.RETYPED: "type-changed",
    Effect.VALUES_REMOVED: "enum-value-removed",
    Effect.NOT_NULL: "input-tightened",
    Effect.TIGHTER: "input-tightened",
    Effect.UNSURE: "input-tightened",
}
_OUTPUT_RULES = {
    Effect.RETYPED: "type-changed",
    Effect.NULLABLE: "type-changed",
    Effect.VALUES_REMOVED: "enum-value-removed",
    Effect.OPTIONAL: "output-optional",
    Effect.EQUIVALENT: "rewritten",
}


def described(rule: str, change: Change, subject: str) -> Note:
    effect, before, after = change.effect, change.before, change.after
    if effect in _SENTENCES:
        return note(rule, _SENTENCES[effect], subject)
    if effect is Effect.VALUES_ADDED:
        return note(rule, "{} may now be {}.", subject, _listed(after))
    if effect is Effect.VALUES_REMOVED:
        return note(rule, "{} can no longer be {}.", subject, _listed(before))
    if effect is Effect.RETYPED:
        before, after = type_text(before), type_text(after)
    doubt = " It may be looser or tighter." if effect is Effect.UNSURE else ""
    return note(
        rule,
        "{}: {} was {}, now {}." + doubt,
        subject,
        change.keyword,
        *(shorten(spelled(value), 200) for value in (before, after)),
    )


def input_notes(
    changes: list[Change], *, writes: bool, still_sent: Collection[str] = ()
) -> Notes:
    """`still_sent` names arguments whose place on the wire is filled some other way."""
    gone = {change.path for change in changes if change.effect is Effect.REMOVED}
    for change in changes:
        if change.effect is Effect.OPTIONAL and change.path in gone:
            # A refund without its amount is a full refund.
            if writes and without_brackets(change.path) not in still_sent:
                sentence = "{} was required, and is no longer sent."
                yield note("write-input-loosened", sentence, change.path)
            continue
        subject = change.path or "input_schema"
        if change.effect is Effect.REWORDED:
            yield from _wording("input-wording-changed", change, subject)
        elif change.effect is Effect.UNKNOWN:
            yield unknown(f"{subject} {change.keyword}", change.before, change.after)
        elif change.effect is Effect.EQUIVALENT:
            yield described("rewritten", change, subject)
        elif change.effect is Effect.ADDED:
            rule = "write-input-added" if writes else "input-added"
            yield note(rule, "New argument {}.", subject)
        else:
            if rule := _INPUT_BREAKS.get(change.effect, ""):
                yield described(rule, change, subject)
            if change.may_loosen and (writes or not rule):
                rule = "write-input-loosened" if writes else "input-loosened"
                yield described(rule, change, subject)


def output_notes(change: Change, *, is_whole: bool) -> Notes:
    """Judges a change other than a field that comes or goes."""
    subject = f"output {change.path}".rstrip()
    if change.effect is Effect.REWORDED:
        yield from _wording("output-wording-changed", change, subject)
    elif change.effect is Effect.UNKNOWN:
        yield unknown(f"{subject} {change.keyword}", change.before, change.after)
    elif change.effect is Effect.REQUIRED:
        yield note("output-shape-changed", "{} is now always present.", subject)
    else:
        rule = _OUTPUT_RULES.get(change.effect, "output-shape-changed")
        is_branch = change.keyword == "an alternative"
        yield described("type-changed" if is_branch else rule, change, subject)
        if is_whole and _brings_fields(change):
            yield note("output-exposed", "{} may now hold fields of its own.", subject)


def _brings_fields(change: Change) -> bool:
    """Says whether a value gains fields, as when an id becomes the whole record."""
    if change.effect is Effect.RETYPED:
        return bool({"object", "array"} & {*change.after} - {*change.before})
    if change.keyword == "an alternative":
        return any(
            form.get("type") == "object" for form, _ in forms([change.after], {})
        )
    return change.keyword == "a value" and change.may_loosen


def _wording(rule: str, change: Change, subject: str) -> Notes:
    texts = ["" if text is None else text for text in (change.before, change.after)]
    if change.keyword == "description" and all(isinstance(t, str) for t in texts):
        yield from reworded(rule, subject, *texts)
    else:
        yield described(rule, change, subject)


def new_words(old: Record, new: Record, changes: list[Change]) -> Notes:
    """Yields the descriptions that came with a new argument, branch or definition."""
    known = {text for _, text in _descriptions(old)}
    known |= {str(c.after) for c in changes if c.effect is Effect.REWORDED}
    for path, text in _descriptions(new):
        if text not in known:
            subject = path or "input_schema"
            yield note(
                "input-wording-changed", "{} comes with {}", subject, f'"{text}"'
            )


def _descriptions(schema: object, path: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(schema, list):
        for branch in schema:
            yield from _descriptions(branch, path)
    elif isinstance(schema, dict):
        for key, value in schema.items():
            if key == "description" and isinstance(value, str):
                yield path, value
            elif key in ("properties", "$defs") and isinstance(value, dict):
                for name, inner in value.items():
                    yield from _descriptions(inner, f"{path}.{name}" if path else name)
            else:
                yield from _descriptions(value, f"{path}[]" if key == "items" else path)


def _listed(values: Iterable[object]) -> str:
    return ", ".join(map(compact_json, values))
