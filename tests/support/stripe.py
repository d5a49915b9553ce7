"""localstripe, a stateful imitation of Stripe, on loopback."""

import contextlib
import socket
import subprocess
import sys

import httpx2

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


def direct(url, authorization):
    """A client for setting the scene, and for seeing what really happened."""
    return httpx2.Client(
        base_url=url,
        headers={"Authorization": authorization},
        event_hooks={"response": [httpx2.Response.raise_for_status]},
        timeout=60,
        trust_env=False,
    )


def paid_charge(http, amount):
    """The ids of a new customer and of their one charge."""
    card = {"number": "4242424242424242", "exp_month": 1, "exp_year": 2099, "cvc": 123}
    token = http.post("/v1/tokens", data={f"card[{k}]": v for k, v in card.items()})
    customer = http.post("/v1/customers", data={"source": token.json()["id"]}).json()
    charge = {"customer": customer["id"], "amount": amount, "currency": "usd"}
    return customer["id"], http.post("/v1/charges", data=charge).json()["id"]


def refunded(http, charge):
    return http.get(f"/v1/charges/{charge}").json()["amount_refunded"]
