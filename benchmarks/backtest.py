"""What a backtest of the shop costs on a long trail."""

import re
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from itertools import count, islice
from pathlib import Path

from benchmarks.bench import ROOT, Bench
from benchmarks.measuring import Program, finish, markdown
from toolcharter_runtime.trail.record import first_id_at, time_of, time_text

RECORDS = 100_000
_APART = 2 * 3600  # So many seconds between copies spread them over a month.
_ID = re.compile(r"(?<![0-9a-f])[0-9a-f]{26}(?![0-9a-f])")
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z")
_PLAY = """
import sys
from specs.console_demo import Day, Tools, UnsteadyShop
with UnsteadyShop() as shop:
    with Tools(base_url=shop.url, auth=shop.token, ledger=sys.argv[1]) as tools:
        Day(shop, tools).play()
"""


def long_trail(bench: Bench) -> Iterator[str]:
    ledger = bench.new_folder() / "ledger.sqlite"
    path = {"PYTHONPATH": f"{ROOT}:{ROOT / 'generated_example'}"}
    Program([sys.executable, "-c", _PLAY, ledger], path).whole_cost()
    _multiply(ledger)
    overlay = ROOT / "specs" / "shop.overlay.yaml"
    command = ["-m", "toolcharter", "backtest", overlay, "--ledger", ledger]
    report, cost = finish(Program([sys.executable, *command], {}).start())
    row = [report, f"{cost.seconds:.0f} s", f"{cost.megabytes:.0f} MB"]
    yield markdown(["A backtest", "CPU", "Peak memory"], [row])


def _multiply(ledger: Path) -> None:
    """Replaces the trail by copies of its calls, with other times and users."""
    with closing(sqlite3.connect(ledger)) as database, database:
        sql = "SELECT * FROM toolcharter_trail WHERE record NOT LIKE '%\"control\"%'"
        rows = database.execute(sql).fetchall()
        copies = (
            [_copied(each, copy) if isinstance(each, str) else each for each in row]
            for copy in count()
            for row in rows
        )
        database.execute("DELETE FROM toolcharter_trail")
        sql = f"INSERT INTO toolcharter_trail VALUES ({', '.join('?' * len(rows[0]))})"
        database.executemany(sql, islice(copies, RECORDS))


def _copied(text: str, copy: int) -> str:
    def earlier_id(found: re.Match[str]) -> str:
        return first_id_at(time_of(found[0]) - copy * _APART) + found[0][14:]

    def earlier_time(found: re.Match[str]) -> str:
        return time_text(datetime.fromisoformat(found[0]).timestamp() - copy * _APART)

    text = _TIME.sub(earlier_time, _ID.sub(earlier_id, text))
    return text.replace("visitor-", f"visitor-{copy}-")
