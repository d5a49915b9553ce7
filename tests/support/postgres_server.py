"""A real PostgreSQL on loopback, for as long as a `with` block lasts."""

import itertools
import os
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Self

import psycopg

from tests.support.ports import free_port


class PostgresServer:
    def __init__(self, initdb: str) -> None:
        self._programs = Path(initdb).resolve().parent
        self._serial = itertools.count()
        self.password = secrets.token_hex(8)

    def __enter__(self) -> Self:
        # Not pytest's folder, which only the user who runs the tests can enter.
        self._folder = Path(tempfile.mkdtemp(prefix="postgres-"))
        self._port = free_port()
        try:
            (self._folder / "password").write_text(self.password, "utf-8")
            if os.geteuid() == 0:
                shutil.chown(self._folder, "nobody")
                shutil.chown(self._folder / "password", "nobody")
            self._run(
                *("initdb", "--username=ledger", "--pwfile=password", "--no-sync"),
                *("--auth=password", "--encoding=UTF8", "--locale=C"),
            )
            self.start()
        except BaseException:
            shutil.rmtree(self._folder)
            raise
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.crash()
        finally:
            shutil.rmtree(self._folder)

    def new_database(self) -> str:
        """The URL of an empty database."""
        name = f"ledger{next(self._serial)}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}".encode())
        return self._url(name)

    def start(self) -> None:
        options = f"-h 127.0.0.1 -p {self._port} -k '' -N 200"
        self._run("pg_ctl", "start", "--wait", "--log=log", f"--options={options}")

    def crash(self) -> None:
        """Stop at once, with no checkpoint and no goodbye to clients."""
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def _url(self, name: str) -> str:
        return f"postgresql://ledger:{self.password}@127.0.0.1:{self._port}/{name}"

    def _run(self, program: str, *arguments: str) -> None:
        as_root = os.geteuid() == 0  # PostgreSQL refuses to run as root
        done = subprocess.run(
            [self._programs / program, "--pgdata=data", *arguments],
            cwd=self._folder,
            env={"PATH": os.environ["PATH"], "LC_ALL": "C"},
            user="nobody" if as_root else None,
            group=65534 if as_root else None,
            extra_groups=[] if as_root else None,
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
        if done.returncode:
            raise RuntimeError(f"{program} failed: {done.stdout}{done.stderr}")
