"""What is particular to SQLite and to PostgreSQL, and a ledger that is stuck."""

import asyncio
import json
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.relay import Relay
from tests.writes.bank import both_clients, code, postgres_only, sqlite_only
from toolcharter_runtime.ledger.backends.sqlite import has_wal_reset_bug


@pytest.fixture
def relay(ledger):
    with Relay(ledger.location) as running:
        yield running


@postgres_only
@pytest.mark.parametrize(("tool", "most"), [("pay", 3), ("pay_approved", 5)])
def test_a_write_takes_few_round_trips(connect, relay, tool, most):
    tools = connect(ledger=relay.url, approver=lambda _: True)
    tools.call(tool, {"order": "connects"})
    before = relay.round_trips
    assert code(tools.call(tool, {"order": "o1"})) == "ok"
    assert relay.round_trips - before <= most


@postgres_only
@both_clients
def test_a_silent_server_stops_writes_and_no_read(
    connect, relay, api, runtime, monkeypatch
):
    tools = connect(ledger=relay.url)
    tools.operator.trace()
    with monkeypatch.context() as patch:
        patch.setattr(runtime("ledger.database"), "LOCK_WAIT", 0.5)
        relay.is_silent = True
        assert code(tools.pay(order="o1")) == "ledger_unavailable"
        assert code(tools.find()) == "ok"
        relay.is_silent = False
    assert (code(tools.pay(order="o1")), len(api.requests)) == ("ok", 2)


@postgres_only
def test_a_silent_server_does_not_keep_the_process_alive(bank, settings, relay):
    script = (
        "import asyncio, json, sys, demo_tools\n"
        "from toolcharter_runtime.ledger import database\n"
        "database.LOCK_WAIT = 0.5\n"
        "tools = demo_tools.AsyncTools(**json.loads(sys.argv[1]))\n"
        "print(asyncio.run(tools.pay(order='o1'))['error']['code'])"
    )
    relay.is_silent = True
    done = subprocess.run(
        [sys.executable, "-c", script, json.dumps(settings | {"ledger": relay.url})],
        cwd=Path(bank.__file__).parents[1],
        capture_output=True,
        text=True,
        timeout=120,
        check=True,
    )
    assert done.stdout == "ledger_unavailable\n"


@sqlite_only
def test_reads_never_queue_behind_a_locked_ledger(bank, settings, ledger, api):
    api.default.body = {"large": "x" * 300_000}  # which is read in a thread

    async def story():
        async with bank.AsyncTools(**settings) as tools:
            await tools.pay(order="o0")
            with ledger.connect() as other:
                other.execute("BEGIN IMMEDIATE")
                writes = [
                    asyncio.create_task(tools.pay(order=str(n))) for n in range(40)
                ]
                assert (await tools.find())["ok"]
                assert not any(write.done() for write in writes)
            return await asyncio.gather(*writes)

    assert {code(result) for result in asyncio.run(story())} == {"ok"}


@sqlite_only
@both_clients
def test_the_calls_deadline_bounds_its_wait_for_the_ledger(
    connect, ledger, runtime, clock, monkeypatch
):
    monkeypatch.setattr(runtime("ledger.database"), "LOCK_WAIT", 3600)
    tools = connect(timeout=clock.timeout_once("admitted"))
    tools.operator.trace()
    with ledger.connect() as other, monkeypatch.context() as patch:
        patch.setattr(runtime("call.state"), "GRACE", 0.2)
        other.execute("BEGIN IMMEDIATE")
        assert code(tools.pay(order="o1")) == "ledger_unavailable"
    assert code(tools.pay(order="o1")) == "ok"


@postgres_only
def test_one_principals_queue_leaves_connections_for_others(connect, ledger, runtime):
    tools = connect(ledger_connections=3)
    busy, other = tools.view(principal="busy"), tools.view(principal="other")
    busy.pay(order="first")
    ((subject,),) = ledger.sql("SELECT subject FROM toolcharter_operations")
    held = runtime("client").session_of(connect()).shared.ledger
    with ThreadPoolExecutor(20) as pool:

        def while_locked(tx):
            tx.rows("SELECT 1")
            queued = [pool.submit(busy.pay, order=str(n)) for n in range(20)]
            assert code(other.pay(order="o1")) == "ok"
            assert not any(each.done() for each in queued)
            return queued

        queued = held.transact(while_locked, "write", subject)
        assert {code(each.result()) for each in queued} == {"ok"}


@postgres_only
def test_a_role_with_a_schema_of_its_own_starts_no_second_ledger(
    connect, role, api, caplog
):
    ana, bia = (
        role(name, f"CREATE SCHEMA AUTHORIZATION {name}") for name in ("ana", "bia")
    )
    assert code(connect(ledger=ana).pay(order="o1")) == "ok"
    error = connect(ledger=bia).pay(order="o1")["error"]
    assert (error["code"], error["retryable"]) == ("ledger_unavailable", False)
    assert "has a ledger in the schema ana" in caplog.text
    assert len(api.requests) == 1
    on_purpose = connect(ledger=f"{bia}?options=-csearch_path%3Dbia")
    assert code(on_purpose.pay(order="o1")) == "ok"


def test_a_claim_is_committed_durably(connect, ledger, runtime, monkeypatch):
    """Whatever the database's own default is."""
    if ledger.is_postgres:
        location = f"{ledger.location}?options=-csynchronous_commit%3Doff"
        setting, durable = "SHOW synchronous_commit", "on"
    else:
        location, setting, durable = ledger.location, "PRAGMA synchronous", 2
    operations, seen = runtime("ledger.tables.operations"), []
    insert = operations.insert

    def watched(tx, operation):
        seen.append(tx.rows(setting)[0][0])
        insert(tx, operation)

    monkeypatch.setattr(operations, "insert", watched)
    tools = connect(ledger=location, approver=lambda _: True)
    tools.pay(order="o1")
    tools.pay_approved(order="o2")
    assert seen == [durable, durable]


@pytest.mark.parametrize(
    ("version", "exposed"),
    [
        *(((3, 40, 1), True), ((3, 44, 5), True), ((3, 44, 6), False)),
        *(((3, 45, 9), True), ((3, 50, 6), True), ((3, 50, 7), False)),
        *(((3, 51, 2), True), ((3, 51, 3), False), ((3, 53, 0), False)),
    ],
)
def test_the_versions_with_the_wal_reset_bug_are_known(version, exposed):
    assert has_wal_reset_bug(version) is exposed


@sqlite_only
def test_no_write_can_overlap_a_checkpoint(connect, ledger, runtime, monkeypatch):
    dialect, connect_to, locked = runtime("ledger.backends.sqlite"), sqlite3.connect, []
    monkeypatch.setattr(dialect, "has_wal_reset_bug", lambda: True)
    monkeypatch.setattr(dialect, "_LARGEST_LOG", 200_000)

    def watch(statement):
        if "wal_checkpoint" in statement:
            other = connect_to(ledger.location, timeout=0)
            try:
                other.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError:
                locked.append(True)
            else:
                locked.append(False)
            other.close()

    def watched(*arguments, **keys):
        connection = connect_to(*arguments, **keys)
        connection.set_trace_callback(watch)
        return connection

    monkeypatch.setattr(sqlite3, "connect", watched)
    tools = connect()
    for order in range(120):
        tools.pay(order=str(order))
    store = runtime("client").session_of(tools).shared.ledger
    automatic = store.transact(lambda tx: tx.rows("PRAGMA wal_autocheckpoint"), "read")
    assert (automatic, set(locked)) == ([(0,)], {True})
    assert Path(f"{ledger.location}-wal").stat().st_size < 2_000_000
    assert ledger.count("operations") == 120
