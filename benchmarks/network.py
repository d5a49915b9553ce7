"""What a call waits for when the API is far away: connections and lookups."""

import ssl
import statistics
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import trustme

from benchmarks.bench import OURS, Bench, loopback_api
from benchmarks.measuring import markdown, milliseconds
from benchmarks.turns import median_walls, playing
from tests.support.relay import Relay

_ROUND_TRIP = 0.04
_APART = 3.0


class _Case(NamedTuple):
    module: str
    packages: Path | None = None
    settings: str = "{}"  # of the client, as JSON
    headers: bytes = b""  # of each reply


def spaced_calls(bench: Bench) -> Iterator[str]:
    """An agent's calls are seconds apart, since the model thinks in between."""
    honoured = bench.build(create_issue={"idempotency": {"honoured": "1h"}})
    yield _spaced(bench, "read", {"httpx2": _Case("bare"), OURS: _Case("ours")})
    writes = {
        "httpx2": _Case("bare"),
        "A write that may be resent": _Case("ours", honoured),
        "The server sends `Keep-Alive`": _Case(
            "ours", headers=b"Keep-Alive: timeout=60\r\n"
        ),
        "`keep_alive=60`": _Case("ours", settings='{"keep_alive": 60}'),
        "Any other write": _Case("ours"),
    }
    yield _spaced(bench, "write", writes)


def _spaced(bench: Bench, work: str, cases: dict[str, _Case]) -> str:
    """Each case runs sync and async, beside an httpx2 client of the same kind."""
    tls, trust = _certificate(bench)
    relays, programs = {}, {}
    with ExitStack() as stack:
        for kind, suffix in (("", ""), (", async", "_async")):
            for name, case in cases.items():
                api = loopback_api(bench.example_issue, tls=tls, headers=case.headers)
                relay = Relay(stack.enter_context(api), _ROUND_TRIP)
                relays[name + kind] = stack.enter_context(relay)
                program = bench.subject(
                    case.module + suffix, work, relay.url, packages=case.packages
                )
                settings = {"BENCH_SETTINGS": case.settings}
                programs[name + kind] = program | trust | settings
        players = stack.enter_context(playing(programs))
        for player in players.values():
            player.turn(0)  # until it has started
        walls: dict[str, list[float]] = {name: [] for name in players}
        count = 1 + 2 * bench.rounds
        for _ in range(count):
            for name, player in players.items():
                walls[name].append(wall := player.turn())
                time.sleep(max(0, _APART / len(players) - wall))
    warm = {name: statistics.median(each[1:]) for name, each in walls.items()}
    return markdown(
        [f"{count} {work}s, 3 s apart", "Connections", "Wall time", "Ratio"],
        [
            [
                name,
                relays[name].connections,
                milliseconds(wall),
                f"{wall / warm['httpx2, async' if 'async' in name else 'httpx2']:.2f}",
            ]
            for name, wall in warm.items()
        ],
    )


def lookups(bench: Bench) -> Iterator[str]:
    packages = {
        "No lookup": bench.packages,
        "One lookup": bench.build(get_issue=looking_up(1)),
        "Three independent lookups": bench.build(get_issue=looking_up(3)),
    }
    columns = []
    with loopback_api(bench.example_issue) as url, Relay(url, _ROUND_TRIP) as relay:
        for module in ("ours", "ours_async"):
            programs = {
                name: bench.subject(module, "read", relay.url, packages=folder)
                for name, folder in packages.items()
            }
            with playing(programs) as players:
                median_walls(players, 2)  # opens the connections
                columns.append(median_walls(players, 3 * bench.rounds))
    rows = []
    for name in packages:
        row = [name]
        for walls in columns:
            added = (walls[name] - walls["No lookup"]) / _ROUND_TRIP
            row += [milliseconds(walls[name]), f"{added:.2f}"]
        rows.append(row)
    heading = ["A read", "Sync", "Round trips added", "Async", "Round trips added"]
    yield markdown(heading, rows)


def looking_up(count: int) -> dict[str, object]:
    """Overlay keys for a rule that reads that many different issues."""
    repository = {"owner": "args.owner", "repo": "args.repo"}
    issues = {
        f"issue_{n}": {
            "operation": "issues/get",
            "with": repository | {"issue_number": str(n)},
        }
        for n in range(1, count + 1)
    }
    require = " && ".join(f"{name}.state == 'open'" for name in issues)
    rule = {"require": require, "says": "An issue is closed."}
    return {"lookups": issues, "rules": {"closed": rule}}


def _certificate(bench: Bench) -> tuple[ssl.SSLContext, dict[str, str]]:
    """The server's side, and the environment in which a client trusts it."""
    authority, file = trustme.CA(), bench.new_folder() / "authority.pem"
    authority.cert_pem.write_to_path(file)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    return tls, {"SSL_CERT_FILE": str(file)}
