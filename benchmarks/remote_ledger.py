"""What a write waits for when its ledger is a PostgreSQL across a network."""

import json
import multiprocessing
import shutil
import statistics
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from multiprocessing.connection import Connection
from pathlib import Path

from benchmarks.bench import Bench, loopback_api
from benchmarks.measuring import finish, markdown, milliseconds
from benchmarks.network import looking_up
from benchmarks.turns import playing
from tests.support.postgres_server import PostgresServer
from tests.support.relay import Relay

_ROUND_TRIP = 0.002
_THREADS = 200
NO_POSTGRES = "PostgreSQL was not measured: initdb is not on PATH."
_LIMITED: dict[str, object] = {
    "approval": "never",
    "limit": {"calls": 1_000_000, "per": "1h"},
}


def round_trips(bench: Bench) -> Iterator[str]:
    if not (initdb := shutil.which("initdb")):
        yield NO_POSTGRES
        return
    with PostgresServer(initdb) as server, loopback_api(bench.example_issue) as url:

        def count(module: str, packages: Path, steps: int = 1) -> list[int]:
            """For each step of a write, the median of nine writes."""
            with Relay(server.new_database()) as relay:
                program = bench.subject(
                    module, "write", url, ledger=relay.url, packages=packages
                )
                with playing({module: program}) as players:
                    players[module].turn(2 * steps)
                    totals = [relay.round_trips]
                    for _ in range(9 * steps):
                        players[module].turn()
                        totals.append(relay.round_trips)
            trips = [b - a for a, b in pairwise(totals)]
            return [statistics.median_low(trips[n::steps]) for n in range(steps)]

        guarded = _LIMITED | looking_up(1) | {"lock": "args.repo"}
        asks, _, sends = count("deferred", bench.packages, steps=3)
        rows = [
            ["With a limit", *count("ours", bench.build(create_issue=_LIMITED))],
            ["With an approver", *count("ours", bench.packages)],
            ["Deferred approval: the call that asks", asks],
            ["Deferred approval: the call that sends", sends],
            [
                "With a limit, a lookup rule and a lock",
                *count("ours", bench.build(create_issue=guarded)),
            ],
        ]
    yield markdown(["A write", "Round trips"], rows)


def busy_principal(bench: Bench) -> Iterator[str]:
    """The API is served from this process, which does nothing else meanwhile."""
    if not (initdb := shutil.which("initdb")):
        yield NO_POSTGRES
        return
    with PostgresServer(initdb) as server, loopback_api(bench.example_issue) as url:
        packages = bench.build(create_issue=_LIMITED)
        with _far_away(server.new_database()) as ledger:
            program = bench.subject(
                "busy", url, _THREADS, bench.rounds, ledger=ledger, packages=packages
            )
            run = json.loads(finish(program.start())[0])
    refused = ", ".join(f"{n} `{code}`" for code, n in run["refused"].items())
    waits = statistics.median(run["waits"]), max(run["waits"])
    yield markdown(
        ["Writes per second", "Refused", "Another principal's write", "Its longest"],
        [[f"{run['rate']:.0f}", refused or 0, *map(milliseconds, waits)]],
    )


@contextmanager
def _far_away(url: str) -> Iterator[str]:
    """A relay in its own process, where no other thread can make it late."""
    context = multiprocessing.get_context("spawn")
    near, far = context.Pipe()
    process = context.Process(target=_relay_until_told, args=(url, far), daemon=True)
    process.start()
    far.close()
    try:
        yield near.recv()
    finally:
        near.close()
        process.join()


def _relay_until_told(url: str, parent: Connection) -> None:
    with Relay(url, _ROUND_TRIP) as relay:
        parent.send(relay.url)
        parent.poll(None)
