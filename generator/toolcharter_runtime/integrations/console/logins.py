"""Who is asking: the holder of the link, a named account, or the host's user."""

import hmac
import inspect
import math
import secrets
import threading
import time
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import NamedTuple, TypeAlias

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from ...http.listening import is_loopback
from ...results import ConfigurationError
from . import accounts
from .accounts import Account, User
from .browser import PageError, cookie, set_cookie

# A name, alone or with a role.
Identity: TypeAlias = str | tuple[str, str | None] | Mapping[str, str | None] | None
Identify: TypeAlias = Callable[[Request], Identity | Awaitable[Identity]]

_SESSION = 12 * 3600.0
_WINDOW = 15 * 60.0  # in which wrong passwords are counted
_MOST_GUESSES = {"name": 5, "address": 20}


class HostLogin:
    kind = "host"

    def __init__(self, identify: Identify) -> None:
        self._identify = identify

    async def person(self, request: Request) -> User | None:
        # A sync function may block, and an async one only makes its coroutine here.
        found: object = await run_in_threadpool(self._identify, request)
        if inspect.isawaitable(found):
            found = await found
        name, role = found, None
        if isinstance(found, tuple) and len(found) == 2:
            name, role = found
        elif isinstance(found, Mapping) and found.keys() <= {"name", "role"}:
            name, role = found.get("name"), found.get("role")
        if name is not None and not isinstance(name, str):
            raise ConfigurationError(
                "identify must return a name, (name, role) or None, not "
                f"{type(name).__name__}."
            )
        if not name or not name.strip():
            return None
        return User(name, accounts.checked_role(role, "identify"))


class _Session(NamedTuple):
    name: str
    secret: str  # The session ends when the account's hash or token is another.
    ends: float


class _Guess(NamedTuple):
    time: float
    name: str
    address: str
    hashed: str | None  # The guess stops counting when its password is reset.


class OwnLogin:
    """Sessions live in memory, so a restart signs everyone out."""

    kind: str

    def __init__(self) -> None:
        self._sessions: dict[str, _Session] = {}
        self._lock = threading.Lock()

    async def person(self, request: Request) -> User | None:
        session = self._sessions.get(cookie(request, "session"))
        if session is None or session.ends <= time.time():
            return None
        account = await run_in_threadpool(self._account, session.name)
        return account.person if account and account.hashed == session.secret else None

    def sign_out(self, request: Request, response: Response) -> None:
        with self._lock:
            self._sessions.pop(cookie(request, "session"), None)
        set_cookie(request, response, "session", "")

    def _account(self, name: str) -> Account | None:
        raise NotImplementedError

    def _begin(
        self, request: Request, response: Response, name: str, secret: str
    ) -> None:
        key, now = secrets.token_urlsafe(32), time.time()
        with self._lock:
            self._sessions = {k: s for k, s in self._sessions.items() if s.ends > now}
            self._sessions[key] = _Session(name, secret, now + _SESSION)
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
            raise PageError(
                401,
                "That link does not work",
                "A link works on the console's own machine, until the console stops. "
                "Use the one that it printed last.",
            )
        self._begin(request, response, self._name, self.token)

    def _account(self, name: str) -> Account:
        return Account(User(name), self.token)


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
        self._guesses: list[_Guess] = []

    def sign_in(
        self, request: Request, response: Response, name: str, password: str
    ) -> None:
        address = request.client.host if request.client else ""
        known = accounts.read(self._path)
        account = known.get(name)
        hashed = account.hashed if account else None
        guess = _Guess(time.time(), name[:200], address, hashed)
        self._count(guess, known)
        if not accounts.matches(password, hashed) or hashed is None:
            raise PageError(401, "Not signed in", "The name or the password is wrong.")
        with self._lock:
            self._guesses = [each for each in self._guesses if each is not guess]
        self._begin(request, response, name, hashed)

    def _account(self, name: str) -> Account | None:
        # The file is read each time, so that a removal or a new role counts at once.
        return accounts.read(self._path).get(name)

    def _count(self, guess: _Guess, known: Mapping[str, Account]) -> None:
        """Counts a guess before it is checked, so that parallel guesses count too."""

        def counts(each: _Guess) -> bool:
            account = known.get(each.name)
            is_reset = account is not None and account.hashed != each.hashed
            return each.time > guess.time - _WINDOW and not is_reset

        with self._lock:
            self._guesses = list(filter(counts, self._guesses))
            for key, most in _MOST_GUESSES.items():
                value = getattr(guess, key)
                same = [each for each in self._guesses if getattr(each, key) == value]
                if len(same) >= most:
                    minutes = math.ceil((same[0].time + _WINDOW - guess.time) / 60)
                    advice = f"Too many wrong passwords. Try again in {minutes} min."
                    raise PageError(429, "Not signed in", advice)
            self._guesses.append(guess)


Login: TypeAlias = HostLogin | LinkLogin | AccountLogin
