import asyncio
import contextlib
import inspect
import sqlite3
import sys

import psycopg
import pytest

from tests.support.postgres import Postgres
from tests.writes.bank import TOKEN, bank_package
from tests.writes.store import Store, store_package

_TIMES = {
    "operations": ("started", "lease_until", "resend_until", "expires"),
    "uses": ("used", "expires"),
    "approvals": ("expires",),
    "trail": ("expires",),
    "approval_notes": ("opened",),
    "spends": ("used", "expires"),
    "locks": ("expires",),
    "questions": ("expires",),
    "tallies": ("expires",),
    "prepared": ("made", "expires"),
    "marks": ("started", "expires"),
    "reversals": ("expires",),
}


class Ledger:
    """The database behind a client, for tests that age it, read it or break it."""

    def __init__(self, location):
        self.location = location
        self.is_postgres = location.startswith("postgresql:")

    def connect(self):
        if self.is_postgres:
            return psycopg.connect(self.location, autocommit=True)
        return contextlib.closing(sqlite3.connect(self.location, isolation_level=None))

    def sql(self, statement):
        with self.connect() as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def age(self, seconds, tables=tuple(_TIMES)):
        updates = (
            f"UPDATE toolcharter_{table} SET "
            + ", ".join(f"{name} = {name} - ({seconds})" for name in columns)
            for table, columns in _TIMES.items()
            if table in tables
        )
        with self.connect() as connection:
            for update in updates:
                connection.execute(update)

    def count(self, table):
        return self.sql(f"SELECT count(*) FROM toolcharter_{table}")[0][0]

    def dump(self):
        return repr([self.sql(f"SELECT * FROM toolcharter_{t}") for t in _TIMES])

    @contextlib.contextmanager
    def broken(self):
        self.sql("ALTER TABLE toolcharter_trail RENAME TO away")
        try:
            yield
        finally:
            self.sql("ALTER TABLE away RENAME TO toolcharter_trail")


class Blocking:
    """An async client behind the sync client's interface."""

    def __init__(self, client, runner):
        self._client, self._runner = client, runner

    def view(self, **settings):
        return Blocking(self._client.view(**settings), self._runner)

    def __getattr__(self, name):
        member = getattr(self._client, name)
        if inspect.iscoroutinefunction(member):
            return lambda *args, **keys: self._runner.run(member(*args, **keys))
        return member


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def postgres_ledger(postgres):
    return Ledger(postgres.new_database())


@pytest.fixture(scope="session")
def bank(tmp_path_factory):
    return bank_package(tmp_path_factory.mktemp("bank"))


@pytest.fixture(params=["sqlite", "postgres"])
def ledger(request, tmp_path):
    if request.param == "sqlite":
        return Ledger(str(tmp_path / "ledger.sqlite3"))
    ledger = request.getfixturevalue("postgres_ledger")
    ledger.sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return ledger


@pytest.fixture
def settings(api, ledger):
    return {"base_url": api.url, "ledger": ledger.location, "auth": TOKEN}


@pytest.fixture
def kind():
    """Parametrize this to run a test on the async client as well."""
    return "sync"


@pytest.fixture
def connect(bank, settings, kind):
    """connect(**settings) is a client that is closed after the test."""
    with contextlib.ExitStack() as stack:
        runner = stack.enter_context(asyncio.Runner())

        def make(package=bank, **changes):
            if kind == "sync":
                client = package.Tools(**settings | changes)
            else:
                client = Blocking(package.AsyncTools(**settings | changes), runner)
            stack.callback(client.close)
            return client

        yield make


@pytest.fixture
def tools(connect):
    return connect()


@pytest.fixture
def runtime(bank):
    """runtime("pipeline") is that module of the runtime."""
    return lambda name: sys.modules[f"toolcharter_runtime.{name}"]


@pytest.fixture
def impatient(runtime, monkeypatch):
    monkeypatch.setattr(runtime("writes.replay"), "_TWIN_WAIT", 0.05)


@pytest.fixture(scope="session")
def ruled(tmp_path_factory):
    return store_package(tmp_path_factory.mktemp("store"))


@pytest.fixture
def store(api):
    return Store(api)


@pytest.fixture
def enter(connect, ruled, store):
    """enter(**settings) is a client of the store, for the customer ana."""
    ana = {"principal": "ana", "context": {"customer": "ana"}}
    return lambda **changes: connect(ruled, **ana | changes)


@pytest.fixture
def ana(enter):
    return enter()


@pytest.fixture
def role(ledger):
    """role(name, *statements) makes a PostgreSQL role, and returns its ledger URL."""
    made = []

    def make(name, *statements):
        ledger.sql(f"CREATE ROLE {name} LOGIN PASSWORD 'secret'")
        made.append(name)
        for statement in statements:
            ledger.sql(statement)
        return f"postgresql://{name}:secret@{ledger.location.rpartition('@')[2]}"

    yield make
    for name in made:
        ledger.sql(f"DROP OWNED BY {name} CASCADE; DROP ROLE {name}")
