"""Changes to what the model gets back."""

from collections.abc import Iterator

from toolcharter.diff.difference import Difference
from toolcharter.diff.expressions import Move, move_of
from toolcharter.diff.findings import Notes, Record, changed, differing_keys, note
from toolcharter.diff.repeats import effect_notes
from toolcharter.diff.rules import accepts_more
from toolcharter.diff.schema_changes import Change, Effect, schema_changes
from toolcharter.diff.schema_verdicts import output_notes
from toolcharter.diff.wording import reworded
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
    """Judges which fields are kept, and their schema."""
    old, new = found.old, found.new
    changes = schema_changes(old["schema"], new["schema"])
    if exposed := _only_shown_by(new, old, changes, Effect.ADDED):
        yield note("output-exposed", "The model now also sees {}.", exposed)
    if hidden := _only_shown_by(old, new, changes, Effect.REMOVED):
        yield note("output-removed", "The result no longer has {}.", hidden)
    for names in _only_in(old["keep"], new["keep"]):
        yield from _lost_to_writes(found, names)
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
            yield from _lost_to_writes(found, (name,))
        elif name not in old:
            sentence = "The model now also sees {}, computed as {}."
            yield note("output-exposed", sentence, name, new[name])
        else:
            is_same = move_of(old[name], new[name]) is Move.SAME
            rule = "rewritten" if is_same else "output-exposed"
            yield changed(rule, f"output {name}", old[name], new[name])


def _lost_to_writes(found: Difference, names: Names) -> Notes:
    if writes := found.dependents.writes_that_read("data", *names):
        sentence = "The result no longer has {}, which {} reads."
        yield note("after-changed", sentence, ".".join(names), writes)


def cap(found: Difference) -> Notes:
    yield found.said(
        "output-exposed" if found.after > found.before else "setting-changed"
    )


def returns(found: Difference) -> Notes:
    said, tool = found.said("setting-changed"), found.dependents
    is_relied_on = tool.prepared_writes and accepts_more(found)
    yield said.because(tool.preparing()) if is_relied_on else said


def decode(found: Difference) -> Notes:
    was, now = (
        ", ".join(map(".".join, paths or ())) or None
        for paths in (found.before, found.after)
    )
    yield changed("encoding-changed", "What is decoded from base64", was, now)


def _only_shown_by(
    output: Record, other: Record, changes: list[Change], effect: Effect
) -> str:
    """Returns the fields that one output has and the other lacks."""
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
    """Yields the paths that `keep` lets through and `other` does not."""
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
    said, tool = found.said("setting-changed"), found.dependents
    # Paging tells a write whether a list that it reads is whole.
    is_relied_on = old and tool.writes_that_read("data")
    yield said.because(tool.preparing()) if is_relied_on else said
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
    yield from effect_notes(old, new, found.dependents)
    was, now = (contract.declared_error(side, 404).get("code") for side in (old, new))
    rules = contract.enforced_rules(found.dependents.new)
    if was != now and any(rule["code"] == was for rule in rules):
        sentence = "The model can now tell a missing record from one that {} refuses."
        yield note("output-exposed", sentence, str(was))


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
