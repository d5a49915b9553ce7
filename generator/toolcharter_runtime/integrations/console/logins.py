"""Who is asking: the holder of the link, a named account, or the host's user."""

import hmac
import inspect
import math
import secrets
import threading
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import NamedTuple, TypeAlias

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from ...http.listening import is_loopback
from ...results import ConfigurationError
from . import accounts
from .browser import Refusal, cookie, set_cookie

Identify: TypeAlias = Callable[[Request], str | Awaitable[str | None] | None]

_SESSION = 12 * 3600.0
_WINDOW = 15 * 60.0  # in which wrong passwords are counted
_ATTEMPTS = {"name": 5, "address": 20}


class HostLogin:
    kind = "host"

    def __init__(self, identify: Identify) -> None:
        self._identify = identify

    async def person(self, request: Request) -> str | None:
        # A sync function may block, and an async one only makes its coroutine here.
        name = await run_in_threadpool(self._identify, request)
        if inspect.isawaitable(name):
            name = await name
        if name is not None and not isinstance(name, str):
            kind = type(name).__name__
            raise ConfigurationError(
                f"identify must return a name or None, not {kind}."
            )
        return name if name and name.strip() else None


class _Session(NamedTuple):
    name: str
    proof: str  # what was shown to begin it; the session ends when this changes
    ends: float


class OwnLogin:
    """Sessions live in memory, so a restart signs everyone out."""

    kind: str

    def __init__(self) -> None:
        self._sessions: dict[str, _Session] = {}
        self._lock = threading.Lock()

    async def person(self, request: Request) -> str | None:
        session = self._sessions.get(cookie(request, "session"))
        if session is None or session.ends <= time.time():
            return None
        proof = await run_in_threadpool(self._proof, session.name)
        return session.name if proof == session.proof else None

    def sign_out(self, request: Request, response: Response) -> None:
        with self._lock:
            self._sessions.pop(cookie(request, "session"), None)
        set_cookie(request, response, "session", "")

    def _proof(self, name: str) -> str | None:
        raise NotImplementedError

    def _begin(
        self, request: Request, response: Response, name: str, proof: str
    ) -> None:
        key, now = secrets.token_urlsafe(32), time.time()
        with self._lock:
            self._sessions = {k: s for k, s in self._sessions.items() if s.ends > now}
            self._sessions[key] = _Session(name, proof, now + _SESSION)
        set_cookie(request, response, "session", key)


class LinkLogin(OwnLogin):
    kind = "link"

    def __init__(self, name: str) -> None:
        super().__init__()
        self._name = name
        self.token = secrets.token_urlsafe(32)

    def sign_in(self, request: Request, response: Response, token: str) -> None:
        is_local = request.client is not None and is_loopback(request.client.host)
        if not (is_local and hmac.compare_digest(token.encode(), self.token.encode())):
            raise Refusal(
                401,
                "That link does not work",
                "A link works on the console's own machine, until the console stops. "
                "Use the one that it printed last.",
            )
        self._begin(request, response, self._name, self.token)

    def _proof(self, name: str) -> str:
        return self.token


class AccountLogin(OwnLogin):
    kind = "account"

    def __init__(self, path: Path) -> None:
        super().__init__()
        if not accounts.read(path):
            raise ConfigurationError(
                f"{path} holds no account. Make one with "
                f"`console --accounts {path} --add-account NAME`."
            )
        self._path = path.absolute()
        self._attempts: dict[tuple[str, str], list[float]] = {}

    def sign_in(
        self, request: Request, response: Response, name: str, password: str
    ) -> None:
        address = request.client.host if request.client else ""
        keys = [("name", name[:200]), ("address", address)]
        attempt = self._count_attempt(keys)
        hashed = self._proof(name)
        if not accounts.matches(password, hashed) or hashed is None:
            raise Refusal(401, "Not signed in", "The name or the password is wrong.")
        with self._lock:
            for key in keys:
                if attempt in self._attempts.get(key, ()):
                    self._attempts[key].remove(attempt)
        self._begin(request, response, name, hashed)

    def _proof(self, name: str) -> str | None:
        return accounts.read(self._path).get(name)  # so that a removal counts at once

    def _count_attempt(self, keys: list[tuple[str, str]]) -> float:
        """Counted before the password is checked, so that parallel guesses count."""
        with self._lock:
            now = time.time()
            self._attempts = {
                key: recent
                for key, times in self._attempts.items()
                if (recent := [each for each in times if each > now - _WINDOW])
            }
            for key in keys:
                if len(times := self._attempts.get(key, [])) >= _ATTEMPTS[key[0]]:
                    minutes = math.ceil((times[0] + _WINDOW - now) / 60)
                    advice = f"Too many wrong passwords. Try again in {minutes} min."
                    raise Refusal(429, "Not signed in", advice)
            for key in keys:
                self._attempts.setdefault(key, []).append(now)
            return now


Login: TypeAlias = HostLogin | LinkLogin | AccountLogin
