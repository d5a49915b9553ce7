"""localstripe, a stateful imitation of Stripe, on loopback."""

import contextlib
import socket
import subprocess
import sys

STRIPE_KEY = "sk_test_12345"

# Its own command listens on every interface and saves its data in a shared folder.
_SERVE = """
import socket, sys
from aiohttp import web
from localstripe import resources, server
resources.Store.dump_to_disk = lambda store: None
web.run_app(server.app, sock=socket.socket(fileno=int(sys.argv[1])), print=None)
"""


@contextlib.contextmanager
def localstripe():
    """Yields the base URL. Connections queue until the server is up."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        command = [sys.executable, "-c", _SERVE, str(listener.fileno())]
        server = subprocess.Popen(command, pass_fds=[listener.fileno()])
    try:
        yield url
    finally:
        server.kill()
        server.wait()
