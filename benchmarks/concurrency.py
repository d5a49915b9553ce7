"""Many writers on one ledger, and many calls on one event loop. Both in wall time."""

import shutil
import statistics
from collections.abc import Callable, Iterator
from contextlib import ExitStack

from benchmarks.bench import Bench, loopback_api
from benchmarks.measuring import finish, markdown, milliseconds
from benchmarks.remote_ledger import NO_POSTGRES
from benchmarks.turns import alternate, playing
from tests.support.postgres_server import PostgresServer

_CROWDS = (1, 4, 16)
_SECONDS = 4
_API_DELAY = 0.2


def throughput(bench: Bench) -> Iterator[str]:
    with ExitStack() as stack:
        url = stack.enter_context(loopback_api(bench.example_issue))
        ledgers: dict[str, Callable[[], object]] = {
            "SQLite": lambda: bench.new_folder() / "ledger"
        }
        if initdb := shutil.which("initdb"):
            server = stack.enter_context(PostgresServer(initdb))
            ledgers["PostgreSQL"] = server.new_database
        else:
            yield NO_POSTGRES
        rows = [
            [name, *(_rate(bench, url, n, new()) for n in _CROWDS)]
            for name, new in ledgers.items()
        ]
    yield markdown(["Writes per second", "1 process", "4", "16"], rows)


def _rate(bench: Bench, url: str, processes: int, ledger: object) -> str:
    program = bench.subject("crowd", url, _SECONDS, ledger=ledger)
    with playing({str(n): program for n in range(processes)}) as players:
        alternate(players, 1)  # until every process is ready
        for player in players.values():
            player.release()
        written = sum(int(finish(each.process)[0]) for each in players.values())
    return f"{written / _SECONDS:.0f}"


def event_loop(bench: Bench) -> Iterator[str]:
    subjects = {"httpx2": "bare", "Reads": "read", "Writes": "write"}
    printed: dict[str, list[list[str]]] = {name: [] for name in subjects}
    with loopback_api(bench.example_issue, _API_DELAY) as url:
        for _ in range(bench.rounds):
            for name, work in subjects.items():
                program = bench.subject("event_loop", work, url)
                printed[name].append(finish(program.start())[0].split())
    rows = []
    for name, runs in printed.items():
        wall, lag = (statistics.median(float(run[i]) for run in runs) for i in (0, 1))
        rows.append([name, f"{wall:.2f} s", milliseconds(lag)])
    heading = ["100 calls at once", "All done in", "Longest pause of the loop"]
    yield markdown(heading, rows)
