"""`python -m benchmarks [PART]...` prints the tables of docs/benchmarks.md."""

import tempfile
from pathlib import Path

import click

from benchmarks import against_peers, concurrency, growth
from benchmarks.bench import Bench

PARTS = {
    "generate": against_peers.generating,
    "start": against_peers.starting,
    "call": against_peers.calling,
    "async": against_peers.awaiting,
    "steps": against_peers.write_steps,
    "mistakes": against_peers.mistakes,
    "growth": growth.growing,
    "ledger": growth.full_ledger,
    "throughput": concurrency.throughput,
    "loop": concurrency.event_loop,
}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option(
    "--specs",
    envvar="TOOLCHARTER_SPECS",
    show_envvar=True,
    required=True,
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="A folder with github.json and stripe.json, plain or as .xz.",
)
@click.option("--rounds", default=5, show_default=True, type=click.IntRange(1))
def main(parts: tuple[str, ...], specs: Path, rounds: int) -> None:
    """Measure toolcharter beside its peers. With no PARTS, measure everything."""
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(specs, Path(scratch), rounds)
        for part in parts or PARTS:
            for text in PARTS[part](bench):
                click.echo(f"{text}\n")


if __name__ == "__main__":
    main()
