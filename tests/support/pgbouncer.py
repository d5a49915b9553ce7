"""A real PgBouncer in transaction mode, before one database."""

import contextlib
import os
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

from tests.support import needs
from tests.support.ports import free_port


@contextlib.contextmanager
def pooled(url):
    """Yields the URL of the same database through the pooler."""
    target, program = urlsplit(url), needs.program("pgbouncer")
    port = free_port()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "users").write_text(f'"{target.username}" "{target.password}"\n')
        (folder / "ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={target.port}\n[pgbouncer]\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "pool_mode = transaction\ndefault_pool_size = 2\nauth_file = users\n"
        )
        user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        with subprocess.Popen([program, "-q", "ini"], cwd=folder, user=user) as pooler:
            try:
                while not _listens(port):
                    assert pooler.poll() is None, "PgBouncer did not start."
                    time.sleep(0.02)
                yield url.replace(f":{target.port}/", f":{port}/")
            finally:
                pooler.kill()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
