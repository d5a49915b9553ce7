"""Generate tools from many specs, call them on loopback, and check each request.

    python -m benchmarks.corpus FOLDER_OR_SPEC... [--every-operation] [--json FILE]

The exit status is 1 after a traceback, a failed call or a disagreement.
"""

import json
import os
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import click

from benchmarks.corpus_trial import FAULTS, Outcome, Trial, try_spec
from toolcharter_runtime.text import printable, shorten

_SUFFIXES = {".json", ".yaml", ".yml"}


def spec_files(paths: Iterable[Path]) -> list[Path]:
    return [
        file
        for path in paths
        for file in (sorted(path.rglob("*")) if path.is_dir() else [path])
        if file == path or (file.suffix in _SUFFIXES and file.is_file())
    ]


def summary(trials: list[Trial]) -> list[str]:
    outcomes = [(trial, outcome) for trial in trials for outcome in trial.outcomes]
    counts = Counter(outcome.kind for _, outcome in outcomes)
    tried = sum(bool(trial.outcomes) for trial in trials)
    whole = sum(trial.is_whole for trial in trials)
    partly = sum(trial.generated > 0 and not trial.is_whole for trial in trials)
    lines = [
        f"Specs: {tried}, and {len(trials) - tried} without operations",
        f"  all chosen operations generate: {whole} ({whole / max(tried, 1):.1%})",
        f"  only some do: {partly}",
        f"  none does: {tried - whole - partly}",
        f"Operations: {counts['generated']} generated, {counts['refused']} refused",
        f"Requests: {counts['valid']} valid, {counts['disagreement']} disagreements",
        f"  that openapi-core cannot check: {counts['unchecked']}",
        f"Calls: {counts['failed call']} failed, {counts['no sample']} had no sample",
        f"Tracebacks: {counts['traceback']}",
    ]
    for kind in ("unreadable", "refused", "no sample", "unchecked"):
        lines += _by_reason(kind, [pair for pair in outcomes if pair[1].kind == kind])
    for trial, outcome in outcomes:
        if outcome.kind in FAULTS:
            lines += ["", f"{outcome.kind}: {trial.spec}: {outcome.route}"]
            lines += [f"  {shorten(line, 300)}" for line in outcome.detail.splitlines()]
    return lines


def _by_reason(kind: str, outcomes: list[tuple[Trial, Outcome]]) -> list[str]:
    cases = defaultdict(list)
    for trial, outcome in outcomes:
        reason = re.sub(r"(?<!\w)'[^']*'|(?<=found for ).*", "…", outcome.detail)
        cases[shorten(reason, 160)].append(f"{trial.spec} {outcome.route}")
    lines = ["", f"{kind.capitalize()}, by reason:"] if cases else []
    for reason, found in sorted(cases.items(), key=lambda case: -len(case[1])):
        lines += [f"{len(found):6}  {reason}", f"        as in {found[0]}"]
    return lines


@click.command(help=__doc__)
@click.argument(
    "paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path)
)
@click.option("--every-operation", is_flag=True, help="Not just five of each spec.")
@click.option("--seed", default=0, help="Chooses the operations and the arguments.")
@click.option("--jobs", default=os.cpu_count(), type=click.IntRange(min=1))
@click.option("--json", "record", type=Path, help="Save every outcome in this file.")
def main(
    paths: tuple[Path, ...],
    every_operation: bool,
    seed: int,
    jobs: int,
    record: Path | None,
) -> None:
    files = spec_files(paths)
    run = partial(try_spec, seed=seed, count=None if every_operation else 5)
    quiet = not sys.stderr.isatty()
    with (
        ProcessPoolExecutor(jobs, get_context("spawn")) as pool,
        click.progressbar(
            pool.map(run, files), len(files), file=sys.stderr, hidden=quiet
        ) as results,
    ):
        trials = list(results)
    if record:
        record.write_text(json.dumps(list(map(asdict, trials)), indent=1), "utf-8")
    click.echo("\n".join(map(printable, summary(trials))))
    if any(outcome.kind in FAULTS for trial in trials for outcome in trial.outcomes):
        raise SystemExit(1)


if __name__ == "__main__":
    main()
