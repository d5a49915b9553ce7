"""Real tools over an API and a ledger that live in memory. No socket is opened."""

from .api import FakeApi, Fault
from .clients import api_of, fake_client
from .examples import run_example, staged
from .scripts import Reply, Request, ScriptError, in_turn

__all__ = [
    "FakeApi",
    "Fault",
    "Reply",
    "Request",
    "ScriptError",
    "api_of",
    "fake_client",
    "in_turn",
    "run_example",
    "staged",
]
