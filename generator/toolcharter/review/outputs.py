"""Changes to what the model gets back."""

from collections.abc import Iterator

from toolcharter.emit.wording import kept_paths
from toolcharter.review.constraints import Effect
from toolcharter.review.findings import (
    Notes,
    Record,
    changed,
    differing_keys,
    note,
    unknown_keys,
)
from toolcharter.review.rewording import reworded
from toolcharter.review.schema_changes import schema_changes
from toolcharter.review.values import output_notes
from toolcharter.runtime import contract


def result_notes(old: Record, new: Record) -> Notes:
    """Compare the `output` of two tools, but for its meanings."""
    yield from unknown_keys(old, new, contract.Output, "output.")
    changes = schema_changes(old["schema"], new["schema"])
    # Where a value is kept whole, only the schema shows that a field came or went.
    added, removed = (
        [change.path for change in changes if change.effect is effect]
        for effect in (Effect.ADDED, Effect.REMOVED)
    )
    if exposed := _merged(added, _only_in(new["keep"], old["keep"])):
        yield note("output-exposed", "The model now also sees {}.", exposed)
    if hidden := _merged(removed, _only_in(old["keep"], new["keep"])):
        yield note("output-removed", "The result no longer has {}.", hidden)
    moved = {*added, *removed}
    yield from output_notes(change for change in changes if change.path not in moved)
    for key in differing_keys(old, new):
        if key in ("max_items", "max_bytes"):
            yield changed("setting-changed", key, old[key], new[key])
        elif key == "paging":
            yield from _paging_notes(old.get(key, {}), new.get(key, {}), new["keep"])


def _only_in(
    keep: contract.Keep, other: contract.Keep, path: str = ""
) -> Iterator[str]:
    """The paths that `keep` lets through and `other` does not."""
    if other is True:
        return
    if keep is True:
        yield f"{path}*"
        return
    for name, inner in keep.items():
        if (rival := other.get(name, other.get("*"))) is None:
            yield from kept_paths(inner, f"{path}{name}")
        else:
            yield from _only_in(inner, rival, f"{path}{name}.")
    if "*" in keep:  # a member that loses its own rule falls under this one
        for name in sorted(other.keys() - keep.keys()):
            yield from _only_in(keep["*"], other[name], f"{path}{name}.")


def _merged(by_schema: list[str], by_keep: Iterator[str]) -> str:
    """Name each field once, as the schema spells it if it can."""
    spelling = {path.replace("[]", "").lstrip("."): path for path in by_schema}
    kept = list(by_keep)
    paths = [spelling.get(path, path) for path in kept]
    paths += [
        spelled
        for plain, spelled in spelling.items()
        if not any(path.startswith(f"{plain}.") for path in kept)
    ]
    return ", ".join("every field" if p == "*" else p for p in dict.fromkeys(paths))


def _paging_notes(old: Record, new: Record, keep: contract.Keep) -> Notes:
    yield from unknown_keys(old, new, contract.Paging, "paging.")
    yield changed("setting-changed", "paging", old or None, new or None)
    if (source := new.get("source")) and source != old.get("source"):
        cursor: contract.Keep = True
        for name in reversed(source):
            cursor = {name: cursor}
        if any(_only_in(cursor, keep)):
            sentence = "The model now also sees {}, as the next page's cursor."
            yield note("output-exposed", sentence, ".".join(source))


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
