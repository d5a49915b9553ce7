"""`toolcharter diff`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from toolcharter.cli.building import shown, source_options
from toolcharter.cli.terminal import progress
from toolcharter.diagnostics import Place, unusable
from toolcharter.diff import formats, stored
from toolcharter.diff.findings import RULES, Finding
from toolcharter.diff.revision import Revision
from toolcharter.runtime.contract import Contracts

if TYPE_CHECKING:
    from toolcharter.build import Build
    from toolcharter.diff.runtime_change import RuntimeChange


@dataclass(frozen=True)
class _Version:
    file: Path  # where these contracts are, or would be, stored
    contracts: Contracts | None
    built: "Build | None" = None  # if they come from an overlay


@dataclass
class _Reader:
    spec: str | None
    out: Path | None
    allow_remote_refs: bool
    has_built: bool = False

    def read(self, path: Path) -> _Version:
        """A contracts.json, a package folder, or an overlay built in memory."""
        if path.suffix.lower() in (".yaml", ".yml"):
            return self._build(path)
        if path.is_dir() or not (path.suffix or path.exists()):
            path /= stored.FILE_NAME
        if not path.exists():
            return _Version(path, None)
        data = stored.parse_json(path.read_bytes(), str(path))
        keys = data.keys() if isinstance(data, dict) else set()
        if "format" not in keys and keys & {"toolcharter", "overlay"}:
            return self._build(path)
        return _Version(path, stored.as_contracts(data, str(path)))

    def _build(self, overlay: Path) -> _Version:
        from toolcharter.build import build_contracts

        self.has_built = True
        with progress(f"Building {overlay}..."):
            built = build_contracts(
                overlay,
                spec=self.spec,
                out=self.out,
                allow_remote_refs=self.allow_remote_refs,
            )
        file = built.out / built.package / stored.FILE_NAME
        return _Version(file, built.contracts, built)


def _kinds(_: click.Context, __: click.Parameter, values: Sequence[str]) -> set[str]:
    kinds = {kind.strip().lower() for value in values for kind in value.split(",")}
    if wrong := sorted(kinds - RULES.keys()):
        raise click.BadParameter(f"{wrong[0]!r} is not one of {', '.join(RULES)}.")
    return kinds


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path, readable=False))
@click.option("--against", metavar="REV", help="Compare with this git revision.")
@click.option(
    "--format",
    "style",
    type=click.Choice(["text", "markdown", "json", "github"]),
    default="text",
)
@click.option(
    "--fail-on",
    metavar="KINDS",
    multiple=True,
    callback=_kinds,
    help=f"Exit with 1 on these, joined by commas: {', '.join(RULES)}.",
)
@source_options
def diff(
    paths: Sequence[Path],
    against: str | None,
    style: str,
    fail_on: set[str],
    spec: str | None,
    out: Path | None,
    allow_remote_refs: bool,
) -> None:
    """Say what changed for the agent, permissions first.

    \b
      toolcharter diff OLD NEW
      toolcharter diff --against origin/main [PATH]...

    Each path is a contracts.json, a package folder or an overlay. With --against and
    no path, every generated package in the repository is compared.
    """
    from toolcharter.diff.compare import compare, in_order

    reader = _Reader(spec, out, allow_remote_refs)
    if against is not None:
        pairs = list(_since(against, paths, reader))
        runtimes = list(_runtime_changes(against, [new for _, new in pairs]))
    elif len(paths) == 2:
        old, new = map(reader.read, paths)
        _require(old)
        _require(new)
        pairs, runtimes = [(old.contracts, new)], []
    else:
        raise click.UsageError("Give OLD and NEW, or --against REV.")
    if (spec or out) and not reader.has_built:  # else a new spec would pass unread
        raise click.UsageError("--spec and --out apply to an overlay; name one.")
    files: dict[Finding, Path] = {}
    for before, after in pairs:
        for found in compare(before, after.contracts):
            if len(pairs) > 1:
                found = replace(found, tool=f"{after.file.parent.name}.{found.tool}")
            files[found] = after.file
    findings = in_order(list(files))
    if style == "github":
        for found in findings:
            click.echo(formats.as_annotation(found, shown(files[found]), fail_on))
        click.echo(formats.summary(findings))
    else:
        render = {"markdown": formats.as_markdown, "json": formats.as_json}
        click.echo(render.get(style, formats.as_text)(findings))
    for change in runtimes:
        # Standard output stays one JSON list.
        click.echo(formats.runtime_line(change, style), err=style == "json")
    if any(found.note.kind in fail_on for found in findings):
        raise SystemExit(1)


def _since(
    name: str, paths: Sequence[Path], reader: _Reader
) -> Iterator[tuple[Contracts | None, _Version]]:
    """Each package as it was at the revision `name`, and as it is."""
    if not (paths := paths or Revision(name, Path.cwd()).contract_files()):
        raise unusable(
            Place(f"--against {name}"),
            "This repository holds no generated package.",
            "Generate one, or name its contracts.json.",
        )
    for new in {(v := reader.read(path)).file: v for path in paths}.values():
        content = Revision(name, new.file).read(new.file)
        if content is None:
            _require(new)
            yield None, new
        else:
            yield stored.parse_contracts(content, f"{name}:{shown(new.file)}"), new


def _runtime_changes(
    name: str, versions: Sequence[_Version]
) -> "Iterator[RuntimeChange]":
    from toolcharter.diff.runtime_change import Runtime, RuntimeChange
    from toolcharter.emit.runtime_copy import runtime_files

    for version in versions:
        folder, built = version.file.parent, version.built
        old = Runtime.at(Revision(name, folder), folder)
        if built:
            files = runtime_files(built.contracts, built.settings)
            new: Runtime | None = Runtime.about_to_be(files)
        else:
            new = Runtime.on_disk(folder)
        if version.contracts and old and new and old != new:
            yield RuntimeChange(version.contracts["package"], old, new)


def _require(version: _Version) -> None:
    if version.contracts is None:
        raise unusable(
            Place(str(version.file)),
            "There is no such file.",
            "Name a contracts.json, a generated package's folder or an overlay.",
        )
