"""The addresses and sockets of the servers that a package can start."""

import ipaddress
import socket

from ..results import ConfigurationError


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise ConfigurationError(
            f"Cannot listen on {url_host(host)}:{port}: {error}. "
            "Choose another --host or --port."
        ) from error
    # asyncio sets this only on its own sockets. Without it, each reply waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_host(host: str) -> str:
    """Returns `host` as a URL spells it, with an IPv6 address in brackets."""
    return f"[{host}]" if host.count(":") > 1 and "[" not in host else host


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
