"""`with Postgres() as server:` runs a real PostgreSQL, or skips the test."""

from benchmarks.postgres_server import PostgresServer
from tests.support import needs


class Postgres(PostgresServer):
    def __init__(self):
        super().__init__(needs.program("initdb"))
