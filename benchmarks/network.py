"""What a call waits for when the API is far away: connections and lookups."""

import ssl
import statistics
import time
from collections.abc import Iterator
from contextlib import ExitStack

import trustme

from benchmarks.bench import OURS, RELEASED, Bench, loopback_api
from benchmarks.measuring import markdown, milliseconds
from benchmarks.turns import median_walls, playing
from tests.support.relay import Relay

_ROUND_TRIP = 0.04
_APART = 3.0


def spaced_calls(bench: Bench) -> Iterator[str]:
    """An agent's calls are seconds apart, since the model thinks in between."""
    today, released = bench.packages, bench.released_packages
    subjects = {
        "httpx2": ("bare", "read", today),
        OURS: ("ours", "read", today),
        RELEASED: ("ours", "read", released),
        "httpx2, async": ("bare_async", "read", today),
        f"{OURS}, async": ("ours_async", "read", today),
        f"{RELEASED}, async": ("ours_async", "read", released),
        f"{OURS}, writes": ("ours", "write", today),
    }
    tls, trust = _certificate(bench)
    walls: dict[str, list[float]] = {name: [] for name in subjects}
    with ExitStack() as stack:
        url = stack.enter_context(loopback_api(bench.example_issue, tls=tls))
        relays = {n: stack.enter_context(Relay(url, _ROUND_TRIP)) for n in subjects}
        programs = {
            name: bench.subject(module, work, relays[name].url, packages=folder) | trust
            for name, (module, work, folder) in subjects.items()
        }
        players = stack.enter_context(playing(programs))
        for player in players.values():
            player.turn(0)  # until it has started
        slot = time.monotonic()
        for _ in range(1 + 2 * bench.rounds):
            for name, player in players.items():
                time.sleep(max(0, slot - time.monotonic()))
                walls[name].append(player.turn())
                slot += _APART / len(players)
    warm = {name: statistics.median(each[1:]) for name, each in walls.items()}
    yield markdown(
        [f"{len(walls[OURS])} reads, 3 s apart", "Connections", "Wall time", "Ratio"],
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
