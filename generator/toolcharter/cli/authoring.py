"""`toolcharter list`, `init` and `schema`: from a spec to a first overlay."""

import json
import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from toolcharter.cli.building import remote_refs_option
from toolcharter.cli.terminal import progress, show
from toolcharter.diagnostics import Place, unusable

if TYPE_CHECKING:
    from toolcharter.spec import Spec


@click.command("list")
@click.argument("source", metavar="SPEC")
@click.argument("words", nargs=-1)
@click.option("--tag", "tags", metavar="TAG", multiple=True, help="Only with this tag.")
@click.option(
    "--method",
    "methods",
    metavar="METHOD",
    multiple=True,
    help="Only with this method.",
)
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
@remote_refs_option
def list_operations(
    source: str,
    words: tuple[str, ...],
    tags: tuple[str, ...],
    methods: tuple[str, ...],
    as_json: bool,
    allow_remote_refs: bool,
) -> None:
    """Find operations in a spec.

    SPEC is a file, a URL, or module:app for a FastAPI application. The best matches
    for the WORDS come first: names count most, then descriptions, then inputs.
    """
    from toolcharter.authoring import catalogue

    spec = _load(source, allow_remote_refs)
    found = catalogue.search(spec, words, tags, methods)
    for unreadable in spec.unreadable:
        show(
            f"note: {unreadable.place}: {unreadable.message} {unreadable.remedy}",
            err=True,
        )
    if as_json:
        click.echo(json.dumps(catalogue.as_json(spec, found), indent=2))
        return
    for line in catalogue.as_lines(spec, found):
        show(line)
    show(f"{len(found):,} of {len(spec.entries):,} operations.", err=True)


@click.command()
@click.argument("source", metavar="SPEC")
@click.argument("selectors", metavar="[OPERATION]...", nargs=-1)
@click.option(
    "--output",
    "-o",
    metavar="FILE",
    type=click.Path(path_type=Path, readable=False),
    help="The overlay to write, or - to print it.  [default: <api>.overlay.yaml]",
)
@click.option("--package", metavar="NAME", help="[default: from the spec's title]")
@remote_refs_option
def init(
    source: str,
    selectors: tuple[str, ...],
    output: Path | None,
    package: str | None,
    allow_remote_refs: bool,
) -> None:
    """Start an overlay for some operations of a spec.

    SPEC is a file, a URL, or module:app for a FastAPI application.

    An OPERATION is an operationId, or a method and path such as "GET /orders". The
    decisions that are yours are marked TODO, and generation fails until you make them.
    """
    from toolcharter.authoring import catalogue, names, starter
    from toolcharter.overlay.names import package_name_problem, usable_package_name

    if package is not None and (problem := package_name_problem(package)):
        advice = f"It {problem}. Try '{usable_package_name(package)}'."
        raise click.BadParameter(advice, param_hint="--package")
    spec = _load(source, allow_remote_refs)
    package = package or names.package_for(spec)
    output = output or Path(f"{package.removesuffix('_tools')}.overlay.yaml")
    started = starter.starter_overlay(
        spec,
        catalogue.choose(spec, selectors),
        package=package,
        source=_as_seen_from(output, source),
        allow_remote_refs=allow_remote_refs,
    )
    if started.lacks_credential:
        show(
            "note: The spec declares no credential for these operations, so none will "
            "be sent. If the API needs one, set `auth` in the overlay.",
            err=True,
        )
    if str(output) == "-":
        click.echo(started.text.encode("utf-8"), nl=False)
        return
    _create(output, started.text)
    show(f"Wrote {output}. Decide each TODO in it, then run:")
    show(f"  toolcharter generate {shlex.quote(str(output))}")


@click.command()
def schema() -> None:
    """Print the overlay's JSON Schema, for editors."""
    from toolcharter.overlay.schema import overlay_schema

    click.echo(json.dumps(overlay_schema(), indent=2))


def _load(source: str, allow_remote_refs: bool) -> "Spec":
    from toolcharter.spec import load_spec

    with progress("Reading the spec..."):
        return load_spec(source, allow_remote_refs=allow_remote_refs)


def _as_seen_from(overlay: Path, source: str) -> str:
    from toolcharter.documents import is_url

    if is_url(source):
        return source
    spec = Path(source).parent.resolve() / Path(source).name
    try:
        return Path(os.path.relpath(spec, overlay.parent.resolve())).as_posix()
    except ValueError:  # on another drive
        return spec.as_posix()


def _create(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8", newline="\n") as file:
            file.write(text)
    except OSError as error:
        raise unusable(
            Place(str(path)),
            f"Cannot create the overlay: {error.strerror}.",
            "Name a new file with --output, or print the overlay with --output -.",
        ) from None
