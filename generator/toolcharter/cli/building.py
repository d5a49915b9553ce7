"""What `generate` and `check` share: their options, and building every overlay."""

import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from toolcharter.cli.terminal import progress, show, show_diagnostics
from toolcharter.diagnostics import Place, Report, UnusableInput

if TYPE_CHECKING:
    from toolcharter.build import Build

_PATH = click.Path(path_type=Path, readable=False)
_overlays = click.argument(
    "overlays", metavar="OVERLAY...", nargs=-1, required=True, type=_PATH
)
spec_option = click.option(
    "--spec",
    metavar="[NAME=]PATH|URL",
    multiple=True,
    help="Instead of the overlay's `spec`. With several APIs, name each one's.",
)
_out = click.option(
    "--out", metavar="DIR", type=_PATH, help="Instead of the overlay's `out`."
)
remote_refs_option = click.option(
    "--allow-remote-refs", is_flag=True, help="Follow a `$ref` to another URL."
)
_strict = click.option("--strict", is_flag=True, help="Fail on warnings.")


def source_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options of every command that builds an overlay."""
    return spec_option(_out(remote_refs_option(command)))


def build_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Gives a command the fields of `BuildRun` as keyword arguments."""
    return _overlays(source_options(_strict(command)))


@dataclass(frozen=True)
class BuildRun:
    overlays: Sequence[Path]
    spec: Sequence[str]
    out: Path | None
    strict: bool
    allow_remote_refs: bool

    def build_all(self) -> "dict[Path, Build]":
        """Builds each overlay in memory, or raises with the faults of them all."""
        distinct = {os.path.realpath(path): path for path in self.overlays}.values()
        builds, report = {}, Report()
        for number, overlay in enumerate(distinct, 1):
            try:
                with progress(f"Building {overlay} ({number} of {len(distinct)})..."):
                    builds[overlay] = built = self._build(overlay)
                report.add(*built.warnings)
            except UnusableInput as error:
                report.add(*error.diagnostics)
        _refuse_shared_files(builds, report)
        report.raise_on_errors()
        return builds

    def fails(self, builds: "Collection[Build]") -> bool:
        """Shows warnings and failing examples. Returns whether they fail the run."""
        warnings = [warning for built in builds for warning in built.warnings]
        examples = [failing for built in builds for failing in built.failing_examples]
        show_diagnostics([*warnings, *examples])
        too_strict = self.strict and any(warning.fatal for warning in warnings)
        if too_strict:
            show("--strict allows no warning. Nothing was written.", err=True)
        elif examples:
            show("Every example must pass. Nothing was written.", err=True)
        return too_strict or bool(examples)

    def _build(self, overlay: Path) -> "Build":
        from toolcharter.build import build

        return build(
            overlay,
            spec=self.spec,
            out=self.out,
            allow_remote_refs=self.allow_remote_refs,
            reuse=True,
        )


def remember(built: "Build") -> None:
    """Lets a later run skip the rendering of this package, which is now on disk."""
    from toolcharter.emit import cache

    cache.remember(built.contracts, built.settings, built.fake_api, built.files)


def _refuse_shared_files(builds: "dict[Path, Build]", report: Report) -> None:
    owners: dict[str, Path] = {}
    for overlay, built in builds.items() if len(builds) > 1 else ():
        for name in (built.package, *built.files):
            # The path is case-folded, because some file systems ignore case.
            target = os.path.realpath(built.out / name).casefold()
            if (owner := owners.setdefault(target, overlay)) != overlay:
                report.error(
                    Place(str(overlay)),
                    f"This overlay and {owner} both write {shown(built.out / name)}.",
                    "Give each its own `package`, and with `project: true` its own "
                    "`out`.",
                )
                break


def shown(path: Path) -> str:
    """Returns the shortest spelling of a path from the working folder."""
    resolved = Path(os.path.realpath(path.parent), path.name)
    if resolved.is_relative_to(Path.cwd()):
        return str(resolved.relative_to(Path.cwd()))
    return str(resolved)
