"""`toolcharter list`, `init`, `schema` and `phrases`: help in writing an overlay."""

import json
import os
import re
import shlex
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

import click

from toolcharter.cli.building import remote_refs_option
from toolcharter.cli.terminal import progress, show
from toolcharter.diagnostics import Place, Report, suggest, unusable
from toolcharter_runtime.phrases import LANGUAGES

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
@click.option("--api", metavar="NAME", help="SPEC is an overlay: list this API of it.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list.")
@remote_refs_option
def list_operations(
    source: str,
    words: tuple[str, ...],
    tags: tuple[str, ...],
    methods: tuple[str, ...],
    api: str | None,
    as_json: bool,
    allow_remote_refs: bool,
) -> None:
    """Find operations in a spec.

    SPEC is a file, a URL, or module:app for a FastAPI application. The best matches
    for the WORDS come first: names count most, then descriptions, then inputs.
    """
    from toolcharter.authoring import catalogue

    spec = _load(source, allow_remote_refs, api)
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
@click.option(
    "--api",
    metavar="NAME",
    help="Name the API, under `apis`. If the overlay exists, add to it.",
)
@click.option("--package", metavar="NAME", help="[default: from the spec's title]")
@remote_refs_option
def init(
    source: str,
    selectors: tuple[str, ...],
    output: Path | None,
    api: str | None,
    package: str | None,
    allow_remote_refs: bool,
) -> None:
    """Start an overlay for some operations of a spec.

    SPEC is a file, a URL, or module:app for a FastAPI application.

    An OPERATION is an operationId, or a method and path such as "GET /orders". The
    decisions that are yours are marked TODO, and generation fails until you make them.
    """
    from toolcharter.authoring import catalogue, drafts, starter
    from toolcharter.authoring.extending import ExistingOverlay
    from toolcharter.overlay.names import package_name_problem, usable_package_name
    from toolcharter.overlay.settings import API_NAME

    if package is not None and (problem := package_name_problem(package)):
        advice = f"It {problem}. Try '{usable_package_name(package)}'."
        raise click.BadParameter(advice, param_hint="--package")
    if api is not None and (api == "mcp" or not re.fullmatch(API_NAME, api)):
        advice = "Use lower-case letters, digits and underscores, and not 'mcp'."
        raise click.BadParameter(advice, param_hint="--api")
    spec = _load(source, allow_remote_refs)
    package = package or drafts.package_for(spec)
    output = output or Path(f"{package.removesuffix('_tools')}.overlay.yaml")
    existing = ExistingOverlay.read(output) if api and output.is_file() else None
    if existing and not selectors:
        raise click.UsageError(f"Name the operations to add to {output}.")
    seen_as = _as_seen_from(output, source)
    started = starter.starter_overlay(
        spec,
        catalogue.choose(spec, selectors),
        package=existing.data["package"] if existing else package,
        source=seen_as,
        allow_remote_refs=allow_remote_refs,
        api=api or "",
        beside=existing.data["tools"] if existing else (),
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
    if existing and api:
        _replace(output, existing.with_api(api, started.text))
        if first := existing.first_api(api):
            show(
                f"note: The overlay's first API is now named {first}. Its settings go "
                f"in apis={{{first!r}: ...}}, and its variables start with "
                f"{existing.data['package'].upper()}_{first.upper()}_.",
                err=True,
            )
        entry = existing.data.get("apis", {}).get(api)
        if isinstance(entry, dict) and entry.get("spec") not in (source, seen_as):
            show(
                f"note: The overlay takes {api} from another spec. If {source} "
                "describes another API, its tools need another --api name.",
                err=True,
            )
    else:
        _create(output, started.text)
    show(f"Wrote {output}. Decide each TODO in it, then run:")
    show(f"  toolcharter generate {shlex.quote(str(output))}")


@click.command()
def schema() -> None:
    """Print the overlay's JSON Schema, for editors."""
    from toolcharter.overlay.schema import overlay_schema

    click.echo(json.dumps(overlay_schema(), indent=2))


def _load(source: str, allow_remote_refs: bool, api: str | None = None) -> "Spec":
    """Loads a spec, or with `api` that API's patched spec from an overlay."""
    from toolcharter.spec import load_spec

    with progress("Reading the spec..."):
        if api is None:
            return load_spec(source, allow_remote_refs=allow_remote_refs)
        from toolcharter.overlay import read_overlay

        _, specs = read_overlay(Path(source), Report(), None, allow_remote_refs)
    if api not in specs:
        remedy = "Name its spec, with no --api." if "" in specs else suggest(api, specs)
        raise unusable(Place(source), f"The overlay has no API named '{api}'.", remedy)
    return specs[api]


def _as_seen_from(overlay: Path, source: str) -> str:
    from toolcharter.documents import is_url

    if is_url(source):
        return source
    spec = Path(source).parent.resolve() / Path(source).name
    try:
        return Path(os.path.relpath(spec, overlay.parent.resolve())).as_posix()
    except ValueError:  # It is on another drive.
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
            "Name a new file with --output, add to this one with --api NAME, or print "
            "the overlay with --output -.",
        ) from None


def _replace(path: Path, content: bytes) -> None:
    """Replaces a file through a temporary one, so that a full disk loses nothing."""
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        draft.write_bytes(content)
        shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise unusable(
            Place(str(path)),
            f"Cannot change the overlay: {error.strerror}.",
            "Print the new tools with --output -, and copy them in.",
        ) from None


@click.command()
@click.option("--language", type=click.Choice(LANGUAGES), default="en")
def phrases(language: str) -> None:
    """Print every fixed phrase that a model reads, to reword or translate."""
    from toolcharter.overlay.phrases import phrases_file

    # The file is UTF-8, whatever the terminal's encoding.
    click.echo(phrases_file(language).encode("utf-8"), nl=False)
