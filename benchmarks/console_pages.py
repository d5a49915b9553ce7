"""How long the console's pages take on a ledger of a million records.

python -m benchmarks.console_pages --ledger sqlite
python -m benchmarks.console_pages --ledger postgres   # needs initdb on PATH
"""

import argparse
import importlib
import json
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import httpx2
import psycopg
import yaml

from specs.shop_server import Shop
from tests.support.postgres_server import PostgresServer

_SPECS = Path(__file__).parents[1] / "specs"
_LOADS = 9
_SPREAD = 22 * 3600  # seconds, so that every record is within the chart's span
# Plain SQL, as from a released package or a restore. One tool and one outcome are
# common and never meet, which is the worst case for a search.
_FILL = """
WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {rows})
INSERT INTO toolcharter_trail
SELECT {id}, 'shop_tools',
    CASE WHEN n = 7 THEN 'cancel_order' WHEN n % 3 = 0 THEN 'refund_order' ELSE 'get_order' END,
    CASE WHEN n = 7 THEN 'rare' WHEN n % 2 = 0 THEN 'busy' ELSE 'user-' || n % 5000 END,
    'ticket-' || n / 20,
    CASE WHEN n = 7 THEN 'timeout' WHEN n % 3 = 0 THEN 'over_paid' ELSE 'ok' END,
    NULL, 1e10, '{record}'
FROM numbers
"""  # noqa: E501


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ledger", choices=["sqlite", "postgres"], default="sqlite")
    parser.add_argument("--records", type=int, default=1_000_000)
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        ledger = str(folder / "ledger.sqlite3")
        if options.ledger == "postgres":
            initdb = shutil.which("initdb") or parser.error("initdb is not on PATH")
            ledger = stack.enter_context(PostgresServer(initdb)).new_database()
        shop = stack.enter_context(Shop())
        package = _generate(folder)
        tools = package.Tools(base_url=shop.url, auth=shop.token, ledger=ledger)
        stack.enter_context(tools)
        tools.get_order(order_id="ord_1001")
        (record,) = tools.operator.trace()
        tools.cancel_order(order_id="ord_1001", reason="duplicate")
        middle = _fill(ledger, json.dumps(record), options.records)
        with _timing_writes(tools):
            began = time.monotonic()
            browser = stack.enter_context(_console(folder, ledger))
            print(f"The first start took {time.monotonic() - began:.1f} s.\n")
            _time_pages(browser, middle, record["id"])


def _generate(folder: Path) -> Any:
    overlay = yaml.safe_load((_SPECS / "shop.overlay.yaml").read_bytes())
    overlay |= {"spec": str(_SPECS / overlay["spec"]), "out": ".", "project": False}
    overlay["integrations"] = ["console", "postgres"]
    (folder / "shop.yaml").write_text(yaml.safe_dump(overlay, sort_keys=False), "utf-8")
    command = [sys.executable, "-m", "toolcharter", "generate", "shop.yaml"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    sys.path.insert(0, str(folder))
    return importlib.import_module("shop_tools")


def _fill(ledger: str, record: str, rows: int) -> str:
    """Returns an id in the middle of the trail."""
    first, step = int((time.time() - _SPREAD) * 1e6), _SPREAD * 10**6 // rows
    values = {"rows": rows, "record": record.replace("'", "''")}
    if ledger.startswith("postgresql:"):
        new_id = (
            f"lpad(to_hex({first} + n::bigint * {step}), 14, '0') || repeat('0', 12)"
        )
        with psycopg.connect(ledger) as connection:
            connection.execute(_FILL.format(id=new_id, **values).encode())
    else:
        new_id = f"printf('%014x%012x', {first} + n * {step}, 0)"
        with closing(sqlite3.connect(ledger)) as database, database:
            database.execute(_FILL.format(id=new_id, **values))
    return f"{first + step * rows // 2:014x}"


@contextmanager
def _timing_writes(tools: Any) -> Iterator[None]:
    """An agent goes on writing while the console builds its indexes and serves."""
    stop, waits, refused = threading.Event(), list[float](), list[object]()

    def write() -> None:
        while not stop.wait(0.1):
            view, began = tools.view(scope=f"write-{len(waits)}"), time.monotonic()
            result = view.hold_order(order_id="ord_1004", reason="address_check")
            waits.append(time.monotonic() - began)
            refused.extend([] if result["ok"] else [result])

    writer = threading.Thread(target=write)
    writer.start()
    try:
        yield
    finally:
        stop.set()
        writer.join()
    print(
        f"\nOf {len(waits)} writes meanwhile, the slowest took "
        f"{max(waits, default=0):.2f} s and {len(refused)} failed."
    )


@contextmanager
def _console(folder: Path, ledger: str) -> Iterator[httpx2.Client]:
    command = [sys.executable, "-m", "shop_tools", "console", "--port", "0"]
    command += ["--ledger", ledger]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as console:
        try:
            assert console.stdout
            link = console.stdout.readline().decode().split()[-1]
            with httpx2.Client(
                base_url=link.partition("sign-in")[0], timeout=None
            ) as browser:
                browser.get(link)
                yield browser
        finally:
            console.terminate()


def _time_pages(browser: httpx2.Client, middle: str, call: str) -> None:
    pages = {
        "Waiting": "/",
        "Unknown outcomes": "/unknown",
        "Contracts": "/contracts",
        "A call": f"/shop_tools/calls/{call}",
        "An old conversation": "/shop_tools/conversation?scope=ticket-3",
        "Trail, a rare user": "/trail?principal=rare",
        "Trail, a rare outcome": "/trail?outcome=timeout",
        "Trail, a common user": "/trail?principal=busy",
        "Trail, two common filters that never meet": "/trail?tool=get_order"
        "&outcome=over_paid",
        "Trail, an id that no call has": "/trail?about=ord_7",
        "Trail, an id that every call has": "/trail?about=ord_1001",
        "Trail, halfway back": f"/trail?before={middle}",
        "Trail, halfway back with three filters": f"/trail?before={middle}"
        "&tool=refund_order&outcome=over_paid&principal=busy",
        "Trail and chart, while it counts": "/trail",
    }
    print("| Page | First load | Median | Slowest |\n|---|--:|--:|--:|")
    for name, address in pages.items():
        _time_page(browser, name, address)
    while "being counted" in browser.get("/trail").text:
        time.sleep(1)
    _time_page(browser, "Trail and chart, counted", "/trail")
    _time_page(browser, "Trail and chart, a rare tool", "/trail?tool=cancel_order")


def _time_page(browser: httpx2.Client, name: str, address: str) -> None:
    times = []
    for _ in range(_LOADS):
        began = time.perf_counter()
        browser.get(address).raise_for_status()
        times.append((time.perf_counter() - began) * 1000)
    figures = times[0], statistics.median(times), max(times)
    print(f"| {name} | {' | '.join(f'{each:.0f} ms' for each in figures)} |")


if __name__ == "__main__":
    main()
