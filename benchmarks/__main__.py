"""`python -m benchmarks [PART]...` prints the tables of docs/benchmarks.md."""

import tempfile
import time
from pathlib import Path

import click

from benchmarks import (
    airline,
    backtest,
    building,
    calls,
    concurrency,
    growth,
    mistakes,
    network,
    remote_ledger,
    several_apis,
)
from benchmarks.bench import Bench

USUAL = {
    "idle": network.spaced_calls,
    "lookups": network.lookups,
    "trips": remote_ledger.round_trips,
    "busy": remote_ledger.busy_principal,
    "call": calls.calling,
    "async": calls.awaiting,
    "rule": calls.with_a_rule,
    "stages": calls.by_stage,
    "generate": building.github,
    "start": building.starting,
    "apis": several_apis.three_apis,
    "mistakes": mistakes.mistakes,
    "airline": airline.policy,
    "loop": concurrency.event_loop,
}
ON_REQUEST = {
    "stripe": building.stripe,
    "spec": growth.larger_spec,
    "tools": growth.more_tools,
    "reply": growth.larger_reply,
    "ledger": growth.full_ledger,
    "budget": growth.full_budget,
    "backtest": backtest.long_trail,
    "throughput": concurrency.throughput,
}
PARTS = USUAL | ON_REQUEST


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option(
    "--specs",
    envvar="TOOLCHARTER_SPECS",
    show_envvar=True,
    required=True,
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="A folder with the GitHub, Stripe and Gitea specs, plain or as .xz.",
)
@click.option("--rounds", default=5, show_default=True, type=click.IntRange(1))
@click.option(
    "--calls",
    "count",
    default=Bench.calls,
    show_default=True,
    type=click.IntRange(10),
    help="How many a subject makes in a round.",
)
def main(parts: tuple[str, ...], specs: Path, rounds: int, count: int) -> None:
    """Measure toolcharter beside its peers.

    The slow parts, from `stripe` on, run only when they are named.
    """
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(specs, Path(scratch), rounds, count)
        for part in parts or USUAL:
            started = time.monotonic()
            for text in PARTS[part](bench):
                click.echo(f"{text}\n")
            click.echo(f"{part} took {time.monotonic() - started:.0f} s.\n", err=True)


if __name__ == "__main__":
    main()
