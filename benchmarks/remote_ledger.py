"""What a write waits for when its ledger is a PostgreSQL across a network."""

import json
import multiprocessing
import shutil
import statistics
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from multiprocessing.connection import Connection
from pathlib import Path

import psycopg

from benchmarks.bench import OURS, RELEASED, Bench, loopback_api
from benchmarks.measuring import finish, markdown, milliseconds
from benchmarks.network import looking_up
from benchmarks.turns import playing
from tests.support.postgres_server import PostgresServer
from tests.support.relay import Relay

_ROUND_TRIP = 0.002
_THREADS = 200
_LARGER_POOL = 16
NO_POSTGRES = "PostgreSQL was not measured: initdb is not on PATH."
_EXEMPT: dict[str, object] = {"approval": {"unless": {"owner": {"const": "octo"}}}}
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

        def column(*, released: bool) -> list[int]:
            usual = bench.released_packages if released else bench.packages
            limited = bench.build(released=released, create_issue=_LIMITED)
            asks, _, sends = count("deferred", usual, steps=3)
            return [*count("ours", limited), *count("ours", usual), asks, sends]

        names = [
            "With a limit",
            "With an approver",
            "Deferred approval: the call that asks",
            "Deferred approval: the call that sends",
        ]
        rows: list[list[object]] = [
            [name, now, before, f"{now / before:.2f}"]
            for name, now, before in zip(
                names, column(released=False), column(released=True), strict=True
            )
        ]
        guarded = _LIMITED | looking_up(1) | {"lock": "args.repo"}
        (trips,) = count("ours", bench.build(create_issue=guarded))
        rows.append(["With a limit, a lookup rule and a lock", trips, "", ""])
    yield markdown(["Round trips for a write", OURS, RELEASED, "Ratio"], rows)


def busy_principal(bench: Bench) -> Iterator[str]:
    """The API is served from this process, which does nothing else meanwhile."""
    if not (initdb := shutil.which("initdb")):
        yield NO_POSTGRES
        return
    with PostgresServer(initdb) as server, loopback_api(bench.example_issue) as url:
        for title, keys in {"No limit": _EXEMPT, "With a limit": _LIMITED}.items():
            today = bench.build(create_issue=keys)
            subjects = {
                RELEASED: (bench.build(released=True, create_issue=keys), 0),
                OURS: (today, 0),
                f"{OURS}, `ledger_connections={_LARGER_POOL}`": (today, _LARGER_POOL),
            }
            runs = {}
            for name, (packages, pool) in subjects.items():
                with _far_away(server.new_database()) as ledger:
                    program = bench.subject(
                        *("busy", url, _THREADS, bench.rounds, pool),
                        ledger=ledger,
                        packages=packages,
                    )
                    runs[name] = json.loads(finish(program.start())[0])
            heading = [title, "Writes per second", "Ratio", "Refused"]
            yield markdown(
                [*heading, "Another principal's write", "Its longest"],
                [
                    [
                        name,
                        f"{run['rate']:.0f}",
                        f"{run['rate'] / runs[RELEASED]['rate']:.2f}",
                        ", ".join(f"{n} `{c}`" for c, n in run["refused"].items()) or 0,
                        milliseconds(statistics.median(run["waits"])),
                        milliseconds(max(run["waits"])),
                    ]
                    for name, run in runs.items()
                ],
            )
        with _far_away(server.new_database()) as ledger:
            seconds = _empty_query(ledger)
    yield f"`SELECT 1` takes {seconds * 1000:.1f} ms through the relay."


def _empty_query(url: str) -> float:
    times = []
    with psycopg.connect(url, autocommit=True) as connection:
        for _ in range(100):
            started = time.perf_counter()
            connection.execute("SELECT 1")
            times.append(time.perf_counter() - started)
    return statistics.median(times)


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
