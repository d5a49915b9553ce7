"""A real Gitea on loopback, with one user, for as long as a `with` block lasts."""

import contextlib
import getpass
import itertools
import os
import secrets
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import httpx2

from tests.support import needs
from tests.support.ports import free_port

_SETTINGS = """\
RUN_USER = {user}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
"""


class Gitea:
    owner = "tester"

    def __enter__(self):
        program = needs.program("gitea")
        port = free_port()
        self._root = f"http://127.0.0.1:{port}"
        self.url = f"{self._root}/api/v1"
        self.spec_url = f"{self._root}/swagger.v1.json"
        self._serial = itertools.count(1)
        with contextlib.ExitStack() as stack:
            # Not pytest's folder, which only the user who runs the tests can enter.
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            self._configure(program, folder, port)
            self._run("migrate")
            self.token = self._create_user()
            server = subprocess.Popen([*self._command, "web"], **self._options)
            stack.callback(server.wait)
            stack.callback(server.kill)
            headers = {"Authorization": f"token {self.token}"}
            self._http = stack.enter_context(
                httpx2.Client(headers=headers, timeout=60, trust_env=False)
            )
            self._wait_for(server)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def new_repo(self):
        name = f"repo{next(self._serial)}"
        self._http.post(
            f"{self.url}/user/repos", json={"name": name}
        ).raise_for_status()
        return name

    def issues(self, repo):
        url = f"{self.url}/repos/{self.owner}/{repo}/issues?state=all"
        return self._http.get(url).raise_for_status().json()

    def _configure(self, program, folder, port):
        as_root = os.geteuid() == 0  # Gitea refuses to run as root
        user = "nobody" if as_root else getpass.getuser()
        settings = folder / "app.ini"
        settings.write_text(_SETTINGS.format(user=user, port=port), "utf-8")
        self._command = [program, "--work-path", folder, "--config", settings]
        self._options = {
            "cwd": folder,
            "env": {"PATH": os.environ["PATH"], "HOME": str(folder), "USER": user},
            "stdout": subprocess.DEVNULL,
        }
        if as_root:
            shutil.chown(folder, user)
            shutil.chown(settings, user)
            self._options |= {"user": user, "group": 65534, "extra_groups": []}

    def _run(self, *arguments):
        options = self._options | {"stdout": subprocess.PIPE, "encoding": "utf-8"}
        done = subprocess.run([*self._command, *arguments], check=False, **options)
        assert done.returncode == 0, done.stdout
        return done.stdout

    def _create_user(self):
        user = ("--username", self.owner)
        self._run(
            *("admin", "user", "create", *user, "--email", "tester@example.com"),
            *("--password", secrets.token_hex(), "--must-change-password=false"),
        )
        issue_token = ("admin", "user", "generate-access-token", *user)
        return self._run(*issue_token, "--scopes", "all", "--raw").split()[-1]

    def _wait_for(self, server):
        deadline = time.monotonic() + 120
        while server.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(httpx2.TransportError):
                if self._http.get(f"{self._root}/api/healthz").is_success:
                    return
            time.sleep(0.1)
        raise RuntimeError(f"Gitea did not start (exit status {server.poll()})")
