"""The ledger under crowds, crashes, outages and age."""

import json
import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.api import HANG_UP
from tests.writes.bank import Held, both_clients, code, postgres_only, sqlite_only

# Forking keeps sixteen processes cheap. With "inherit", they share an open client.
CROWD = """
import json, multiprocessing, sys
from demo_tools import Tools

settings, tool, orders, inherit = json.loads(sys.argv[1])
fork = multiprocessing.get_context("fork")
start = fork.Barrier(len(orders))
if inherit:
    tools = Tools(**settings)
    tools.pay(order="before the fork")

def work(order):
    client = tools if inherit else Tools(**settings)
    start.wait()
    result = client.call(tool, {"order": order})
    sys.stdout.write(json.dumps(result) + "\\n")

workers = [fork.Process(target=work, args=[order]) for order in orders]
for worker in workers:
    worker.start()
for worker in workers:
    worker.join()
"""


@pytest.fixture
def python(bank):
    def start(script, *values):
        return subprocess.Popen(
            [sys.executable, "-c", script, json.dumps(values)],
            cwd=Path(bank.__file__).parents[1],
            stdout=subprocess.PIPE,
            text=True,
        )

    return start


@pytest.fixture
def crowd(python, settings):
    def run(tool, orders, inherit=False):
        output, _ = python(CROWD, settings, tool, orders, inherit).communicate()
        return sorted(code(json.loads(line)) for line in output.splitlines())

    return run


def test_sixteen_processes_create_the_ledger_and_send_once(crowd, api, tools):
    assert crowd("pay", ["o1"] * 16) == ["ok"] + ["replayed"] * 15
    assert len(api.requests) == 1
    assert len(tools.operator.trace()) == 16


def test_sixteen_forks_of_one_client_keep_a_limit_of_three(crowd, api, tools):
    codes = crowd("pay_three", list("abcdefghijklmnop"), inherit=True)
    assert codes == ["limit_exceeded"] * 13 + ["ok"] * 3
    assert len(api.requests) == 1 + 3
    assert len(tools.operator.trace()) == 1 + 16


def test_threads_share_a_client(tools, api):
    with ThreadPoolExecutor(12) as pool:
        results = list(pool.map(lambda n: tools.pay(order=str(n % 4)), range(48)))
    assert all(result["ok"] for result in results)
    assert len(api.requests) == 4


def test_a_killed_worker_leaves_its_write_on_record(
    python, settings, tools, api, ledger, impatient
):
    api.queue(held := Held())
    script = (
        "import json, sys, demo_tools\n"
        "demo_tools.Tools(**json.loads(sys.argv[1])[0]).pay(order='o1')"
    )
    with python(script, settings) as worker:
        assert held.arrived.wait(30)
        worker.kill()
    held.released.set()
    (record,) = tools.operator.trace()
    assert (record["outcome"], record["arguments"]) == ("unfinished", {"order": "o1"})
    assert code(tools.pay(order="o1")) == "in_progress"
    ledger.age(60)
    assert code(tools.pay(order="o1")) == "outcome_unknown"
    assert len(api.requests) == 1


@both_clients
def test_a_failing_ledger_stops_writes_and_not_reads(tools, api, ledger):
    tools.pay(order="o0")
    with ledger.broken():
        assert code(tools.pay(order="o1")) == "ledger_unavailable"
        assert code(tools.find()) == "ok"
    assert code(tools.pay(order="o1")) == "ok"
    assert [request.method for request in api.requests] == ["POST", "GET", "POST"]
    assert len(tools.operator.trace()) == 4


def test_a_success_is_reported_though_it_cannot_be_saved_yet(tools, api, ledger):
    api.queue(held := Held())
    with held.during(lambda: tools.pay(order="o1")) as first, ledger.broken():
        held.released.set()
        assert code(first.result()) == "ok"
    assert tools.pay(order="o1")["data"] == {"id": "held"}
    assert len(api.requests) == 1


def test_a_claim_with_an_unclear_commit_is_released(
    tools, api, ledger, runtime, monkeypatch
):
    tools.pay(order="o0")
    dialect = runtime(
        "ledger.backends.postgres" if ledger.is_postgres else "ledger.backends.sqlite"
    )
    commit = dialect._Connection.commit

    def commit_unheard(connection):
        monkeypatch.setattr(dialect._Connection, "commit", commit)
        commit(connection)
        raise ConnectionResetError

    monkeypatch.setattr(dialect._Connection, "commit", commit_unheard)
    assert code(tools.pay_three(order="a")) == "ledger_unavailable"
    assert len(api.requests) == 1
    assert [code(tools.pay_three(order=order)) for order in "abc"] == ["ok"] * 3


@sqlite_only
def test_a_locked_ledger_stops_writes(connect, ledger, runtime, monkeypatch):
    tools = connect()
    tools.pay(order="o0")
    monkeypatch.setattr(runtime("ledger.database"), "LOCK_WAIT", 0.05)
    with ledger.connect() as other:
        other.execute("BEGIN IMMEDIATE")
        assert code(tools.pay(order="o1")) == "ledger_unavailable"
        assert code(tools.find()) == "ok"


@sqlite_only
def test_a_full_ledger_stops_writes(tools, api, runtime):
    ledger = runtime("client").session_of(tools).shared.ledger
    ledger.transact(
        lambda tx: tx.execute("PRAGMA max_page_count = 1").fetchall(), "read"
    )
    assert code(tools.pay(order="o" * 2000)) == "ledger_unavailable"
    assert api.requests == []
    assert code(tools.find()) == "ok"


@sqlite_only
@pytest.mark.parametrize("place", ["", "notes.txt", "notes.txt/ledger"])
def test_an_unusable_file_is_left_alone(connect, tmp_path, place):
    (notes := tmp_path / "notes.txt").write_text("Not a database. " * 100)
    tools = connect(ledger=tmp_path / place)
    assert code(tools.find()) == "ok"
    assert code(tools.pay(order="o1")) == "ledger_unavailable"
    assert notes.read_text() == "Not a database. " * 100


@postgres_only
def test_postgres_can_be_down_at_first_and_crash_later(connect, postgres, caplog):
    postgres.crash()
    try:
        tools = connect()
        down = tools.pay(order="o1")
        assert (code(down), code(tools.find())) == ("ledger_unavailable", "ok")
    finally:
        postgres.start()
    assert code(tools.pay(order="o1")) == "ok"
    postgres.crash()
    postgres.start()
    assert code(tools.pay(order="o1")) == "replayed"
    assert "was not sent" in caplog.text
    assert postgres.password not in caplog.text + str(down)


@postgres_only
def test_postgres_keeps_the_time(tools, runtime, monkeypatch):
    tools.pay(order="o1")
    clock = runtime("trail.record").time
    monkeypatch.setattr(clock, "time", lambda real=clock.time: real() + 7 * 86400)
    assert code(tools.pay(order="o1")) == "replayed"


def test_a_newer_schema_is_refused(tools, ledger, api):
    tools.pay(order="o0")
    ledger.sql("UPDATE toolcharter_schema SET version = 2")
    error = tools.pay(order="o1")["error"]
    assert (error["code"], error["retryable"]) == ("ledger_unavailable", False)
    assert "newer than this package's 1. Upgrade" in error["message"]
    assert len(api.requests) == 1


@sqlite_only
@pytest.mark.parametrize("given", [False, True])
def test_only_the_owner_can_read_the_files(connect, tmp_path, given):
    folder = tmp_path / "state" / "toolcharter"
    mask = os.umask(0)
    try:
        if given:
            folder.mkdir(parents=True)
            (folder / "empty").touch()
        connect(ledger=folder / "empty" if given else None).pay(order="o1")
    finally:
        os.umask(mask)
    assert [stat.S_IMODE(f.stat().st_mode) for f in folder.iterdir()] == [0o600] * 3


@sqlite_only
def test_a_ledger_behind_a_link_is_private_too(connect, tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "real")
    assert code(connect(ledger=tmp_path / "link").pay(order="o1")) == "ok"
    assert stat.S_IMODE((tmp_path / "real").stat().st_mode) == 0o600


def test_pruning_keeps_the_unresolved(tools, connect, ledger, api):
    api.queue(HANG_UP)
    for order in "abc":
        tools.pay(order=order)
    tools.pay_approved(order="d")
    tools.close()
    ledger.age(31 * 86400)
    later = connect()
    later.pay(order="e")
    tables = ("operations", "uses", "approvals", "trail")
    assert [ledger.count(table) for table in tables] == [2, 1, 0, 1]
    assert code(later.pay(order="a")) == "outcome_unknown"
    (record,) = later.operator.unresolved()
    later.operator.resolve(record["operation_id"], happened=True)
    assert later.operator.trace()[0]["resolved"]["happened"]


def test_a_limit_outlives_the_trail(connect, ledger):
    for order in "abc":
        connect(retention=300).pay_three(order=order)
        ledger.age(600)
    connect().pay(order="prunes")
    assert ledger.count("trail") == 1
    assert code(connect().pay_three(order="d")) == "limit_exceeded"
