"""`toolcharter backtest`."""

import argparse
import json
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from toolcharter.cli.building import remote_refs_option, spec_option
from toolcharter.cli.diff import fail_on_option
from toolcharter.diagnostics import Place, unusable

if TYPE_CHECKING:
    from toolcharter.testing.backtest import Report

_KINDS = {
    "newly_refused": "Newly refused",
    "newly_allowed": "Newly allowed",
    "newly_asked": "Newly asked",
    "newly_unasked": "No longer asked",
    "cannot_tell": "Cannot tell",
}
_MOST_ROWS = 40


@click.command()
@click.argument("overlay", type=click.Path(path_type=Path, readable=False))
@click.option(
    "--ledger",
    required=True,
    metavar="PATH|URL",
    help="The ledger whose trail is read. It is not changed.",
)
@click.option("--since", metavar="7d", help="Only this far back. Default: all calls.")
@click.option(
    "--format", "style", type=click.Choice(["text", "markdown", "json"]), default="text"
)
@fail_on_option(_KINDS)
@spec_option
@remote_refs_option
def backtest(
    overlay: Path,
    ledger: str,
    since: str | None,
    style: str,
    fail_on: set[str],
    spec: tuple[str, ...],
    allow_remote_refs: bool,
) -> None:
    """Say which recorded calls the overlay would have judged differently.

    Nothing is sent, and no credential is needed.
    """
    from toolcharter.build import build_contracts
    from toolcharter.emit.sample_calls import runtime_log
    from toolcharter.testing import backtest as judging
    from toolcharter_runtime.ledger.backends.location import database_at
    from toolcharter_runtime.ledger.database import LedgerError
    from toolcharter_runtime.ledger.tables import records
    from toolcharter_runtime.results import ConfigurationError

    start = _start(since)
    built = build_contracts(overlay, spec=spec, allow_remote_refs=allow_remote_refs)
    first = start - judging.look_back_of(built.contracts)
    try:
        with database_at(ledger, built.package).read_only() as rows, runtime_log():
            total = records.count_since(rows, built.package, first)
            is_known = total or records.count_since(rows, built.package, 0)
            with click.progressbar(
                records.all_since(rows, built.package, first),
                length=total,
                label="Judging the recorded calls",
                file=sys.stderr,
                update_min_steps=200,
            ) as recorded:
                report = judging.backtest(built.contracts, recorded, start)
    except (ConfigurationError, LedgerError) as error:
        remedy = "Give the ledger that the agent uses."
        raise unusable(Place("--ledger"), str(error), remedy) from None
    if not report.unchanged and not any(report.changes.values()):
        message = f"The ledger has no call of the package {built.package} in that time."
        remedy = "Check --ledger, --since and the overlay's `package`."
        if fail_on or not is_known:  # An empty report would pass, and prove nothing.
            raise unusable(Place(str(overlay)), message, remedy)
        click.echo(message, err=True)
    if style == "json":
        click.echo(
            json.dumps({"unchanged": report.unchanged, **report.changes}, indent=2)
        )
        for line in _gone_lines(report, is_markdown=False):
            click.echo(line, err=True)
    else:
        click.echo("\n".join(_lines(report, is_markdown=style == "markdown")))
    if any(report.changes[kind] for kind in fail_on):
        raise SystemExit(1)


def _start(since: str | None) -> float:
    from toolcharter_runtime.cli.parser import moment

    try:
        return 0.0 if since is None else moment(since).timestamp()
    except argparse.ArgumentTypeError as error:
        raise click.BadParameter(str(error), param_hint="--since") from None


def _gone_lines(report: "Report", *, is_markdown: bool) -> Iterator[str]:
    from toolcharter.emit.markup import code
    from toolcharter_runtime.text import printable

    show = code if is_markdown else printable
    for name, others in sorted(report.gone.items()):
        to = f" to {' or '.join(map(show, others))}" if others else ""
        yield (
            f"The overlay has no tool {show(name)}. If it was renamed{to}, its guards "
            "were not tried on these calls: backtest it under the old name."
        )


def _lines(report: "Report", *, is_markdown: bool) -> Iterator[str]:
    from toolcharter.emit.markup import cell_code
    from toolcharter_runtime.text import printable

    show = cell_code if is_markdown else printable
    rows = []
    for kind, changes in report.changes.items():
        groups: Counter[tuple[str, ...]] = Counter()
        latest: dict[tuple[str, ...], str] = {}
        for each in changes:
            now = "needs " + ", ".join(each["missing"]) if "missing" in each else ""
            key = each["tool"], each["was"], now or each["now"]
            groups[key] += 1
            latest[key] = each["record"]
        for group, count in groups.most_common():
            cells = map(show, (*group, latest[group]))
            rows.append([_KINDS[kind], f"{count:,}", *cells])
    if rows:
        table = [["Change", "Calls", "Tool", "Was", "Now", "Latest record"]]
        table += [["---"] * 6] * is_markdown + rows[:_MOST_ROWS]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        for row in table:
            if is_markdown:
                yield f"| {' | '.join(row)} |"
            else:
                yield "  ".join(map(str.ljust, row, widths)).rstrip()
        yield ""
    if len(rows) > _MOST_ROWS:
        yield f"{len(rows) - _MOST_ROWS} more rows are in --format json."
    for line in _gone_lines(report, is_markdown=is_markdown):
        yield from (line, "")
    counts = {"unchanged": report.unchanged}
    counts |= {_KINDS[k].lower(): len(v) for k, v in report.changes.items() if v}
    parts = ", ".join(f"{count:,} {name}" for name, count in counts.items())
    total = sum(counts.values())
    yield f"{total:,} recorded call{'s' * (total != 1)}: {parts}."
