"""`toolcharter generate`."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import click

from toolcharter.cli.building import BuildRun, build_options, remember, shown
from toolcharter.cli.terminal import show, show_table
from toolcharter.emit.drift import Drift, State, find_drift
from toolcharter.emit.runtime_copy import runtime_extras
from toolcharter.emit.writer import write
from toolcharter_runtime.contract import Contracts
from toolcharter_runtime.version import RELEASE

if TYPE_CHECKING:
    from toolcharter.overlay.settings import Settings

_NOTES = {
    State.EDITED: "had been edited; it was replaced.",
    State.FOREIGN: "was not written by toolcharter; --force replaced it.",
    State.ABANDONED: "is no longer generated, but it had been edited, so it was kept.",
    State.STRAY: "is not generated. It was kept, but `check` fails until you move it "
    "out of the package.",
}


@click.command()
@build_options
@click.option(
    "--force", is_flag=True, help="Also replace files that toolcharter did not write."
)
def generate(force: bool, **options: Any) -> None:
    """Write the package of each overlay.

    Nothing is written unless every overlay builds.
    """
    run = BuildRun(**options)
    builds = run.build_all().values()
    if run.fails(builds):
        raise SystemExit(1)
    drifts = [find_drift(built.out, built.package, built.files) for built in builds]
    write(drifts, force=force)
    for built, found in zip(builds, drifts, strict=True):
        remember(built)
        _show_outcome(found)
        _show_tools(built.contracts)
        _show_runtime(built.contracts, built.settings)


def _show_outcome(found: Drift) -> None:
    for name, state in found.states.items():
        if note := _NOTES.get(state):
            show(f"note: {shown(found.out / name)} {note}", err=True)
    counts = Counter(written=len(found.to_write), deleted=len(found.to_delete))
    changes = ", ".join(f"{count} {verb}" for verb, count in counts.items() if count)
    folder = shown(found.out / found.package)
    show(f"Generated {folder} (files: {changes or 'no change'})")


def _show_tools(contracts: Contracts) -> None:
    from toolcharter.wording.contracts import approval_word
    from toolcharter.wording.description import estimated_tokens

    tools = contracts["tools"]
    costs = [estimated_tokens(tool) for tool in tools]
    show_table(
        [
            ("tool", "level", "approval", "~tokens"),
            *(
                (tool["name"], tool["level"], approval_word(tool), f"{cost:,}")
                for tool, cost in zip(tools, costs, strict=True)
            ),
            ("total", "", "", f"{sum(costs):,}"),
        ]
    )


def _show_runtime(contracts: Contracts, settings: "Settings") -> None:
    """Names the wheel by its file, since a stranger could own the name on an index."""
    if not settings.copies_runtime:
        extras = ",".join(runtime_extras(contracts, settings))
        wheel = f"dist/toolcharter_runtime-{RELEASE}-py3-none-any.whl"
        wheel += f"[{extras}]" if extras else ""
        show("To run it without the generator, install this from toolcharter's clone:")
        show(f'  make dist && pip install "{wheel}"')
