import itertools

import pytest
from hypothesis import settings

from tests.support import needs
from tests.support.api import Api
from tests.support.clock import Clock
from tests.support.packages import generate_package
from toolcharter_runtime.http.transport import streams
from toolcharter_runtime.trail import retry_queue

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_state_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture(autouse=True)
def long_windows(monkeypatch):
    """A stall makes no connection count as idle, and loses no event at closing."""
    monkeypatch.setattr(streams, "FRESH", 60 * streams.FRESH)
    monkeypatch.setattr(retry_queue, "CLOSING_WAIT", 15 * retry_queue.CLOSING_WAIT)


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)


@pytest.fixture
def api():
    with Api() as server:
        yield server


@pytest.fixture
def generate(tmp_path):
    """generate(spec, tools, **settings) returns the imported package."""
    serial = itertools.count()
    return lambda spec, tools, **settings: generate_package(
        tmp_path / f"build{next(serial)}", spec, tools, **settings
    )


@pytest.fixture(scope="session")
def outside_spec(tmp_path_factory):
    """outside_spec("github.json") is a file; outside_spec("apis-guru.tar") a folder."""
    scratch = tmp_path_factory.mktemp("specs")
    return lambda name: needs.outside_spec(name, scratch)
