"""Changes to what the model gets back."""

from collections.abc import Iterator

from toolcharter.diff.constraints import Change, Effect
from toolcharter.diff.findings import (
    Notes,
    Record,
    changed,
    differing_keys,
    note,
    unknown_keys,
)
from toolcharter.diff.rewording import reworded
from toolcharter.diff.schema_changes import schema_changes
from toolcharter.diff.schema_verdicts import output_notes
from toolcharter.runtime import contract
from toolcharter.runtime.contract.schema_paths import (
    Names,
    follow,
    kept,
    without_brackets,
)


def result_notes(old: Record, new: Record) -> Notes:
    """Compare the `output` of two tools, but for its meanings."""
    yield from unknown_keys(old, new, contract.Output, "output.")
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
    for key in differing_keys(old, new):
        if key in ("max_items", "max_bytes"):
            yield changed("setting-changed", key, old[key], new[key])
        elif key == "paging":
            yield from _paging_notes(old.get(key, {}), new.get(key, {}), new)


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


def _paging_notes(old: Record, new: Record, output: Record) -> Notes:
    yield from unknown_keys(old, new, contract.Paging, "paging.")
    yield changed("setting-changed", "paging", old or None, new or None)
    if (source := new.get("source")) and source != old.get("source"):
        cursor: contract.Keep = True
        for name in reversed(source):
            cursor = {name: cursor}
        if any(_only_in(cursor, output["keep"])):
            sentence = "The model now also sees {}, as the next page's cursor."
            yield note(
                "output-exposed", sentence, follow(tuple(source), output["schema"])[0]
            )


def error_notes(old: Record, new: Record) -> Notes:
    for status in differing_keys(old, new):
        before, after = old.get(status, {}), new.get(status, {})
        subject = f"error {status}"
        yield from unknown_keys(before, after, contract.DeclaredError, f"{subject} ")
        if before and before["code"] != after.get("code"):
            yield changed(
                "error-code-changed", subject, before["code"], after.get("code")
            )
        if (was := _error_text(before)) != (now := _error_text(after)):
            yield from reworded("error-wording-changed", subject, was, now)


def _error_text(error: Record) -> str:
    return "\n".join(f"{k}: {error[k]}" for k in ("code", "hint", "use") if k in error)
