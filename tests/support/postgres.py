"""`with Postgres() as server:` runs a real PostgreSQL, or skips the test."""

from tests.support import needs
from tests.support.postgres_server import PostgresServer


class Postgres(PostgresServer):
    def __init__(self):
        super().__init__(needs.program("initdb"))
