"""What happens to the ledger while the agents work."""

import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import psycopg

from tests.support.postgres_server import PostgresServer
from tests.support.relay import Relay

_LENGTH = 2.2  # a little longer than a call waits for the ledger
_EVERY = 2500  # writes, for each kind


class Outages:
    def __init__(
        self, ledger: str, postgres: PostgresServer | None, relay: Relay | None
    ) -> None:
        self.events: Counter[str] = Counter()
        self._ledger, self._postgres, self._relay = ledger, postgres, relay
        self._server = threading.Lock()  # one that is down cannot be locked

    @contextmanager
    def during(self, writes: int, done: Callable[[], int]) -> Iterator[None]:
        """Spread them over the block, which makes that many writes."""
        kinds = [self._lock]
        if self._postgres:
            kinds = [self._crash, self._lock, self._silence]
        due = kinds * max(1, writes // _EVERY)
        is_over = threading.Event()

        def when_due(turn: int) -> None:
            start = writes * (turn + 1) // (len(due) + 2)
            while done() < start and not is_over.wait(0.02):
                pass
            due[turn]()

        with ThreadPoolExecutor(len(kinds)) as threads:
            outages = threads.map(when_due, range(len(due)))
            try:
                yield
            finally:
                is_over.set()
            list(outages)

    def _lock(self) -> None:
        with self._server:
            if self._postgres:
                with psycopg.connect(self._ledger) as server:
                    server.execute("LOCK TABLE toolcharter_operations")
                    time.sleep(_LENGTH)
            else:
                with closing(sqlite3.connect(self._ledger, timeout=60)) as file:
                    file.execute("BEGIN IMMEDIATE")
                    time.sleep(_LENGTH)
        self.events["ledger locked"] += 1

    def _silence(self) -> None:
        assert self._relay is not None
        self._relay.is_silent = True
        time.sleep(_LENGTH)
        self._relay.is_silent = False
        self.events["ledger silent"] += 1

    def _crash(self) -> None:
        assert self._postgres is not None
        with self._server:
            self._postgres.crash()
            self._postgres.start()
        self.events["ledger crashed"] += 1
