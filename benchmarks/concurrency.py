"""Many writers on one ledger, and many calls on one event loop. Both in wall time."""

import shutil
import statistics
import time
from collections.abc import Iterator

from benchmarks.bench import Bench, loopback_api
from benchmarks.measuring import finish
from benchmarks.postgres_server import PostgresServer

_CROWDS = (1, 4, 16)
_SECONDS = 4
_API_DELAY = 0.2


def throughput(bench: Bench) -> Iterator[str]:
    rows = ["| Writes per second | 1 process | 4 | 16 |", "|---|--:|--:|--:|"]
    with loopback_api(bench.example_issue) as url:
        rates = [_rate(bench, url, n, bench.new_folder() / "ledger") for n in _CROWDS]
        rows.append(f"| SQLite | {' | '.join(rates)} |")
        if initdb := shutil.which("initdb"):
            with PostgresServer(initdb) as server:
                rates = [_rate(bench, url, n, server.new_database()) for n in _CROWDS]
            rows.append(f"| PostgreSQL | {' | '.join(rates)} |")
        else:
            rows.append("| PostgreSQL: initdb is not on PATH | | | |")
    yield "\n".join(rows)


def _rate(bench: Bench, url: str, processes: int, ledger: object) -> str:
    start = time.time() + 2 + processes / 2  # once every process is ready
    program = bench.subject("crowd", url, start, _SECONDS, ledger=ledger)
    running = [program.start() for _ in range(processes)]
    return f"{sum(int(finish(each)[0]) for each in running) / _SECONDS:.0f}"


def event_loop(bench: Bench) -> Iterator[str]:
    rows = ["| 100 calls at once | All done in | Longest pause of the loop |"]
    rows.append("|---|--:|--:|")
    names = {"bare": "httpx2", "read": "Reads", "write": "Writes"}
    with loopback_api(bench.example_issue, _API_DELAY) as url:
        for work, name in names.items():
            program = bench.subject("event_loop", work, url)
            printed = [finish(program.start())[0].split() for _ in range(bench.rounds)]
            wall, lag = (
                statistics.median(float(p[i]) for p in printed) for i in (0, 1)
            )
            rows.append(f"| {name} | {wall:.2f} s | {lag * 1000:.0f} ms |")
    yield "\n".join(rows)
