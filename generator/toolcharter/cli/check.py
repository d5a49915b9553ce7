"""`toolcharter check`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from toolcharter.cli.building import BuildRun, build_options, remember, shown
from toolcharter.cli.terminal import show
from toolcharter.diagnostics import UnusableInput, first_few
from toolcharter.emit import manifest
from toolcharter.emit.drift import Drift, State, find_drift

if TYPE_CHECKING:
    from toolcharter.build import Build

_MOST_LISTED = 8
_LABELS = {
    State.FOREIGN: "not written by toolcharter",
    State.ABANDONED: "leftover, and edited",
    State.STRAY: "leftover, not written by toolcharter",
}


@click.command()
@build_options
def check(**options: Any) -> None:
    """Fail if a package on disk is not what `generate` would write.

    Writes nothing. Says which files differ, and what that means for each contract.
    """
    run = BuildRun(**options)
    builds = run.build_all()
    failed = run.fails(builds.values())
    for overlay, built in builds.items():
        if built.failing_examples:
            continue
        found = find_drift(built.out, built.package, built.files)
        folder = shown(built.out / built.package)
        if not found.states:
            remember(built)
            show(f"{folder} is up to date.")
            continue
        failed = True
        show(f"{folder} is out of date.")
        _show_files(found)
        _show_contract_changes(built, found)
        _show_fix(run, overlay, found)
    if failed:
        raise SystemExit(1)


def _show_files(found: Drift) -> None:
    for state in State:
        names = found.having(state)
        # The manifest is stale whenever another file is.
        if state is State.STALE and len(found.states) > 1:
            names = [name for name in names if not name.endswith(manifest.NAME)]
        # A list is cut only if `generate` mends its files without losing work.
        most = _MOST_LISTED if state in (State.MISSING, State.STALE) else len(names)
        if names:
            show(f"  {_LABELS.get(state, state)}: {first_few(names, most)}")


def _show_contract_changes(built: "Build", found: Drift) -> None:
    from toolcharter.diff import compare as diff
    from toolcharter.diff import formats, stored

    name = f"{built.package}/{stored.FILE_NAME}"
    old = None
    if found.states.get(name) is not State.MISSING:
        try:
            old = stored.parse_contracts((built.out / name).read_bytes(), name)
        except UnusableInput as error:
            show(f"Cannot compare contracts. {name}: {error.diagnostics[0].message}")
            return
    findings = diff.compare(old, stored.parse_contracts(found.files[name], name))
    show(
        "Generating would change the contracts:" if findings else "No contract changes."
    )
    for line in formats.text_lines(findings):
        show(f"  {line}")


def _show_fix(run: BuildRun, overlay: Path, found: Drift) -> None:
    # `generate` never deletes what a person wrote.
    if theirs := found.having(State.ABANDONED, State.STRAY):
        paths = ", ".join(shown(found.out / name) for name in theirs)
        show(f"To fix, move or delete: {paths}")
    if not found.to_write and not found.to_delete:
        return
    command = ["toolcharter", "generate", str(overlay)]
    command += [word for spec in run.spec for word in ("--spec", spec)]
    command += ["--out", str(run.out)] if run.out else []
    command += ["--allow-remote-refs"] if run.allow_remote_refs else []
    command += ["--force"] if found.having(State.FOREIGN) else []
    lossy = found.having(State.EDITED, State.FOREIGN)
    caution = "save what you need from the files above, then " if lossy else ""
    show(f"To fix, {caution}run: {shlex.join(command)}")
