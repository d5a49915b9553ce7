"""What a deployment can get wrong: the ledger's place, its retention, and `ready`."""

import subprocess
import sys
import time
from pathlib import Path

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from tests.support.pgbouncer import pooled
from tests.writes.bank import (
    TOKEN,
    bank_package,
    code,
    free,
    postgres_only,
    sqlite_only,
)
from tests.writes.commands import runner

YEAR = 366 * 86400


@pytest.fixture
def run(bank, api, ledger, monkeypatch, capsys):
    monkeypatch.setenv("DEMO_TOOLS_BASE_URL", api.url)
    return runner(bank, api, ledger, monkeypatch, capsys)


def years_left(ledger):
    rows = ledger.sql("SELECT expires FROM toolcharter_trail ORDER BY id")
    return [round((expires - time.time()) / YEAR, 1) for (expires,) in rows]


@postgres_only
def test_postgres_settings_name_the_same_ledger_as_its_url(connect, ledger, tools):
    tools.pay(order="o1")
    same = connect(ledger=make_conninfo(ledger.location))
    assert code(same.pay(order="o1")) == "replayed"


@pytest.mark.parametrize(
    "text",
    [
        *("Server=db;Password=hunter2", "host=db password='hunter2", "db.test:5432/x"),
        *("postgres:hunter2@db/x", "'host=db password=hunter2'", "sqlite:x.db", " "),
        *("file:x?mode=memory", "postgresql+psycopg://u:hunter2@db/x", "x\n"),
        *("$DATABASE_URL", "${DATABASE_URL}", "$(LEDGER)", "%LEDGER%"),
    ],
)
def test_what_is_plainly_no_path_is_refused(bank, text):
    with pytest.raises(bank.ConfigurationError, match="ledger") as raised:
        bank.Tools(base_url="http://127.0.0.1:1", auth=TOKEN, ledger=text)
    assert "hunter2" not in str(raised.value)


@sqlite_only
@pytest.mark.parametrize("name", ["my ledger", "./env=prod/x.db", "a/12:30.db", "c:x"])
def test_an_odd_path_is_still_a_path(connect, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert code(connect(ledger=name).pay(order="o1")) == "ok"
    assert Path(name).is_file()


@sqlite_only
def test_an_unusable_state_folder_stops_the_start(bank, connect, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "file"))
    with pytest.raises(bank.ConfigurationError, match="DEMO_TOOLS_LEDGER"):
        connect(ledger=None)


def test_every_process_follows_the_ledgers_retention(connect, run, ledger):
    running = connect()
    running.operator.trace()
    connect(retention=7 * YEAR).close()
    run("pause")
    running.operator.resume()
    run("call", "find")
    run("call", "pay", '{"order": "o1"}')
    run("pause", "--retention", "2y")
    run("resume")
    assert years_left(ledger) == [7, 7, 7, 7, 2, 2]
    for unclear in ("soon", "30", "6m"):
        assert run("pause", "--retention", unclear)[0] == 2


@postgres_only
def test_a_roles_own_search_path_is_a_choice(connect, role):
    ana = role("ana", "CREATE SCHEMA AUTHORIZATION ana")
    bia = role(
        "bia", "CREATE SCHEMA AUTHORIZATION bia", "ALTER ROLE bia SET search_path = bia"
    )
    assert [code(connect(ledger=url).pay(order="o1")) for url in (ana, bia)] == [
        "ok"
    ] * 2


@postgres_only
def test_the_remedy_for_a_second_ledger_works_through_pgbouncer(connect, role, ledger):
    ana = role("ana", "CREATE SCHEMA AUTHORIZATION ana")
    bia = role("bia", "CREATE SCHEMA AUTHORIZATION bia")
    connect(ledger=ana).pay(order="o1")
    ledger.sql("GRANT USAGE ON SCHEMA ana TO bia")
    ledger.sql("GRANT ALL ON ALL TABLES IN SCHEMA ana TO bia")
    with pooled(bia) as url:
        (problem,) = connect(ledger=url).operator.problems()
        with psycopg.connect(url) as connection:
            connection.execute(problem.split("`")[1])
    with pooled(bia) as url:
        assert code(connect(ledger=url).pay(order="o1")) == "replayed"


def test_ready_names_what_is_missing_and_calls_no_api(run, api, monkeypatch, ledger):
    status, said = run("ready")
    assert (status, "BANK_TOKEN" in said) == (1, True)
    assert run("ready", "--per-user")[0] == 0
    with ledger.broken():
        assert [word in run("ready")[1] for word in ("BANK_TOKEN", "ledger")] == [1, 1]
    monkeypatch.setenv("BANK_TOKEN", TOKEN)
    assert run("ready")[0] == 0
    assert run("ready", "--ledger", "mysql://db/x")[0] == 1
    assert (api.requests, ledger.count("trail")) == ([], 0)


@sqlite_only
@pytest.mark.parametrize("name", ["ALL_PROXY", "SSL_CERT_FILE"])
def test_ready_names_a_setting_with_which_nothing_can_connect(
    run, api, monkeypatch, name
):
    monkeypatch.setenv(name, api.url.replace("http", "odd"))
    status, said = run("ready", "--per-user")
    assert (status, name in said, api.requests) == (1, True, [])


@postgres_only
def test_a_role_that_can_only_read_is_a_problem(connect, tools, role):
    assert tools.operator.problems() == []
    url = role(
        "reader",
        "GRANT USAGE ON SCHEMA public TO reader",
        "GRANT SELECT ON ALL TABLES IN SCHEMA public TO reader",
    )
    (problem,) = connect(ledger=url).operator.problems()
    assert "permission denied" in problem


def test_ready_names_a_missing_time_zone_or_library(tmp_path):
    late = {"require": "now.getHours(zone) < 24", "says": "Too late."}
    limit = {"calls": 9, "per": "1h", "by": "everyone"}
    pay = free(let={"zone": "'Asia/Tokyo'"}, rules={"late": late}, limit=limit)
    package = bank_package(tmp_path, {"pay": pay})

    def ready(prelude="", **environment):
        program = f"import runpy, sys; {prelude}"
        program += "runpy.run_module('demo_tools', {}, '__main__')"
        flags = "--per-user", "--base-url=http://127.0.0.1:1", f"--ledger={tmp_path}/l"
        done = subprocess.run(
            [sys.executable, "-c", program, "ready", *flags],
            cwd=Path(package.__file__).parents[1],
            env=environment,
            capture_output=True,
            text=True,
            check=False,
        )
        return done.returncode, done.stdout

    status, said = ready(TZDIR=str(tmp_path))
    assert (status, "Asia/Tokyo" in said) == (1, True)
    status, said = ready("sys.modules['cel_expr_python'] = None; ")
    assert (status, "CEL" in said) == (1, True)
    assert ready()[0] == 0
