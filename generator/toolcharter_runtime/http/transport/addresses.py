"""Name lookups for the sync client, whose resolver ignores any timeout."""

import ipaddress
import socket
import threading
from typing import Any

import httpx2

from .lines import Late


class Addresses:
    """The addresses of one request's server, to be tried in turn."""

    def __init__(self) -> None:
        self.untried: list[tuple[str, int]] = []

    def choose(self, connection: dict[str, Any], seconds: float) -> None:
        """Points a connection that is about to be made at the next address."""
        if not self.untried:
            self.untried = _look_up(connection["host"], connection["port"], seconds)
        connection["host"], connection["port"] = self.untried.pop(0)


def _look_up(host: str, port: int, seconds: float) -> list[tuple[str, int]]:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        pass
    else:
        return [(host, port)]
    answers: list[Any] = []

    def ask() -> None:
        try:
            answers.append(socket.getaddrinfo(host, port, 0, socket.SOCK_STREAM))
        except Exception as error:  # noqa: BLE001 (raised again below)
            answers.append(error)

    # A daemon, so that a resolver that never answers does not hold up exit either.
    thread = threading.Thread(target=ask, name="toolcharter-lookup", daemon=True)
    try:
        thread.start()
    except RuntimeError:  # Python is exiting, or has no thread to spare
        return [(host, port)]
    thread.join(seconds)
    if not answers:
        raise Late
    if isinstance(answers[0], Exception):
        raise httpx2.ConnectError(str(answers[0]))
    return [_address(*found[4]) for found in answers[0]] or [(host, port)]


def _address(host: str, port: int, _flow: int = 0, zone: int = 0) -> tuple[str, int]:
    return (f"{host}%{zone}" if zone else host), port
