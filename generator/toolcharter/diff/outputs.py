"""Changes to what the model gets back."""

from collections.abc import Iterator

from toolcharter.diff.constraints import Change, Effect
from toolcharter.diff.difference import Difference
from toolcharter.diff.findings import Notes, Record, changed, differing_keys, note
from toolcharter.diff.repeats import effect_notes
from toolcharter.diff.rewording import reworded
from toolcharter.diff.schema_changes import schema_changes
from toolcharter.diff.schema_verdicts import output_notes
from toolcharter_runtime import contract
from toolcharter_runtime.contract.schema_paths import (
    Names,
    follow,
    kept,
    without_brackets,
)


def output(found: Difference) -> Notes:
    return found.within(contract.Output, found.before, found.after, "")


def fields(found: Difference) -> Notes:
    """What is kept, and its schema."""
    old, new = found.old, found.new
    changes = schema_changes(old["schema"], new["schema"])
    if exposed := _only_shown_by(new, old, changes, Effect.ADDED):
        yield note("output-exposed", "The model now also sees {}.", exposed)
    if hidden := _only_shown_by(old, new, changes, Effect.REMOVED):
        yield note("output-removed", "The result no longer has {}.", hidden)
    moved = {c.path for c in changes if c.effect in (Effect.ADDED, Effect.REMOVED)}
    whole = [".".join(names) for names in kept(new["keep"])]
    for change in changes:
        if change.path not in moved:
            is_whole = any(_within(change.path, path) for path in whole)
            yield from output_notes(change, is_whole=is_whole)


def computed(found: Difference) -> Notes:
    old, new = found.before or {}, found.after or {}
    for name in differing_keys(old, new):
        if name not in new:
            yield note("output-removed", "The result no longer has {}.", name)
        elif name not in old:
            sentence = "The model now also sees {}, computed as {}."
            yield note("output-exposed", sentence, name, new[name])
        else:
            yield changed("output-exposed", f"output {name}", old[name], new[name])


def decode(found: Difference) -> Notes:
    was, now = (
        ", ".join(map(".".join, paths or ())) or None
        for paths in (found.before, found.after)
    )
    yield changed("encoding-changed", "What is decoded from base64", was, now)


def _only_shown_by(
    output: Record, other: Record, changes: list[Change], effect: Effect
) -> str:
    """The fields that one output has and the other lacks."""
    # Inside a value that is kept whole, only the schema shows them.
    whole = [".".join(names) for names in kept(output["keep"])]
    paths = [
        change.path
        for change in changes
        if change.effect is effect
        and without_brackets(change.path) not in whole
        and any(_within(change.path, path) for path in whole)
    ]
    for names in _only_in(output["keep"], other["keep"]):
        path, _ = follow(names, output["schema"])
        paths.append("every other field" if names == ("*",) else path)
    return ", ".join(dict.fromkeys(paths))


def _within(path: str, whole: str) -> bool:
    outer = without_brackets(whole)
    return not outer or f"{without_brackets(path)}.".startswith(f"{outer}.")


def _only_in(
    keep: contract.Keep, other: contract.Keep, names: Names = ()
) -> Iterator[Names]:
    """The paths that `keep` lets through and `other` does not."""
    if other is True:
        return
    if keep is True:
        yield (*names, "*")
        return
    for name, inner in keep.items():
        if (rival := other.get(name, other.get("*"))) is None:
            yield from kept(inner, (*names, name))
        else:
            yield from _only_in(inner, rival, (*names, name))
    if "*" in keep:  # a member that loses its own rule falls under this one
        for name in sorted(other.keys() - keep.keys()):
            yield from _only_in(keep["*"], other[name], (*names, name))


def paging(found: Difference) -> Notes:
    old, new, output = found.before or {}, found.after or {}, found.new
    yield found.said("setting-changed")
    if (source := new.get("source")) and source != old.get("source"):
        cursor: contract.Keep = True
        for name in reversed(source):
            cursor = {name: cursor}
        if any(_only_in(cursor, output["keep"])):
            sentence = "The model now also sees {}, as the next page's cursor."
            yield note(
                "output-exposed", sentence, follow(tuple(source), output["schema"])[0]
            )


def errors(found: Difference) -> Notes:
    old, new = found.before, found.after
    for status in differing_keys(old, new):
        entries = old.get(status, {}), new.get(status, {})
        yield from found.within(contract.DeclaredError, *entries, f"error {status} ")
    yield from effect_notes(old, new)


def error_code(found: Difference) -> Notes:
    if found.before is not None:
        subject = found.prefix.rstrip()
        yield changed("error-code-changed", subject, found.before, found.after)
    yield from error_words(found)


def error_words(found: Difference) -> Notes:
    was, now = _error_text(found.old), _error_text(found.new)
    return reworded("error-wording-changed", found.prefix.rstrip(), was, now)


def _error_text(error: Record) -> str:
    return "\n".join(f"{k}: {error[k]}" for k in ("code", "hint", "use") if k in error)
