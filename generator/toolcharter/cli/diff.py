"""`toolcharter diff`."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import click

from toolcharter.cli.building import shown, source_options
from toolcharter.diff.findings import RULES, Finding

_Command = TypeVar("_Command", bound=Callable[..., None])


def fail_on_option(known: Collection[str]) -> Callable[[_Command], _Command]:
    listed = ", ".join(known)

    def parse(_: click.Context, __: click.Parameter, values: Sequence[str]) -> set[str]:
        kinds = {kind.strip().lower() for value in values for kind in value.split(",")}
        if wrong := sorted(kinds.difference(known)):
            raise click.BadParameter(f"{wrong[0]!r} is not one of {listed}.")
        return kinds

    return click.option(
        "--fail-on",
        metavar="KINDS",
        multiple=True,
        callback=parse,
        help=f"Exit with 1 on these, joined by commas: {listed}.",
    )


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(path_type=Path, readable=False))
@click.option("--against", metavar="REV", help="Compare with this git revision.")
@click.option(
    "--format",
    "style",
    type=click.Choice(["text", "markdown", "json", "github"]),
    default="text",
)
@fail_on_option(RULES)
@source_options
def diff(
    paths: Sequence[Path],
    against: str | None,
    style: str,
    fail_on: set[str],
    spec: tuple[str, ...],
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
    from toolcharter.cli.versions import Reader, require, runtime_changes, since
    from toolcharter.diff import formats
    from toolcharter.diff.compare import compare, in_order

    reader = Reader(spec, out, allow_remote_refs)
    if against is not None:
        pairs = list(since(against, paths, reader))
        runtimes = list(runtime_changes(against, [new for _, new in pairs]))
    elif len(paths) == 2:
        old, new = map(reader.read, paths)
        require(old)
        require(new)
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
