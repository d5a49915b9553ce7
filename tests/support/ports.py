"""Ports for server programs, which cannot be handed an open socket."""

import random
import socket
from contextlib import suppress


def free_port() -> int:
    """Returns a port below those that the system deals out, so that it stays free."""
    for port in random.SystemRandom().sample(range(20_000, 32_000), 100):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise OSError("No port on loopback is free.")
