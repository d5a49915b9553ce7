"""The host's secrets, and where each goes in a request."""

import base64
import hashlib
import json
import os
import re
import warnings
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeAlias, TypeVar

from ...contract import Credential
from ...effects import Effects
from ...results import ConfigurationError
from ..redaction import Redactor
from ..request import styles

T = TypeVar("T")

Secret: TypeAlias = str | tuple[str, str]
_Source: TypeAlias = Secret | Callable[[], Secret | Awaitable[Secret | None] | None]
Auth: TypeAlias = (
    _Source
    | Mapping[str, _Source | None]
    | Callable[[], Mapping[str, Secret] | Awaitable[Mapping[str, Secret]]]
)
RefreshHook: TypeAlias = Callable[[str], Any]
Held: TypeAlias = list[tuple[Credential, Secret]]

_SENDABLE = {"cookie": re.compile(r"[!-:<-~]+"), "header": re.compile(r"[ -~]+")}
_PREFIXES = {"basic": "Basic ", "bearer": "Bearer ", "oauth2": "Bearer "}
# With one of these passwords, or a very short one, the API key is the user name.
_FILLER_PASSWORDS = ("api_token", "x-oauth-basic")


class Credentials:
    """Reads the environment once. Callables are asked at each call."""

    def __init__(
        self,
        declared: list[Credential],
        given: Auth | None,
        *,
        on_refresh: RefreshHook | None = None,
        from_environment: bool = True,
    ) -> None:
        self._environment = os.environ if from_environment else {}
        self._declared = declared
        self._for_all = given if callable(given) and len(declared) > 1 else None
        self._callables: list[tuple[Credential, Callable[[], Any]]] = []
        self._held: Held = []
        self._last: Authorization | None = None
        if given is not None and not declared:
            warnings.warn(
                "auth= is not used, since this package declares no credential. "
                "Add `auth:` to the overlay and regenerate.",
                stacklevel=2,
            )
        elif self._for_all is None:
            for credential, source in _assign(declared, given, self._environment):
                if callable(source):
                    self._callables.append((credential, source))
                else:
                    self._held += _checked(credential, source)
        self._redactor = Redactor(_secret_texts(self._held))

    @property
    def rotates(self) -> bool:
        """Whether a secret comes from a callable, and so may change between calls."""
        return bool(self._for_all or self._callables)

    def redact(self, value: T) -> T:
        return self._redactor.redact(value)

    async def authorization(self, effects: Effects, base_url: str) -> "Authorization":
        """Raises what a callable raises, or ConfigurationError for what it returns."""
        held, last = await self._current(effects), self._last
        if last is None or last.held != held or last.base_url != base_url:
            self._last = last = Authorization(held, base_url)
        return last

    async def _current(self, effects: Effects) -> Held:
        if self._for_all:
            given = await effects.invoke(self._for_all)
            given = "" if given is None else given
            assigned = _assign(self._declared, given, self._environment)
            return [held for pair in assigned for held in _checked(*pair)]
        held = list(self._held)
        for credential, source in self._callables:
            held += _checked(credential, await effects.invoke(source))
        return held


class Authorization:
    """The secrets of one caller, ready to be put on requests."""

    def __init__(self, held: Held, base_url: str) -> None:
        self.held = held
        self.base_url = base_url
        self.headers: list[tuple[str, str]] = []
        self.query: styles.Pairs = []
        self.cookies: styles.Pairs = []
        # An OAuth2 client, whose id and secret are traded for a token.
        self.client: tuple[Credential, tuple[str, str]] | None = None
        for credential, secret in held:
            self._place(credential, secret)
        self.redactor = Redactor(_secret_texts(held))
        identity = json.dumps(["toolcharter", *(secret for _, secret in held)])
        self.fingerprint = hashlib.sha256(identity.encode("ascii")).hexdigest()

    def redact(self, value: T) -> T:
        return self.redactor.redact(value)

    def learn(self, secret: str) -> None:
        """Redact an access token too, from now on."""
        if secret not in (known := self.redactor.secrets):
            own = _secret_texts(self.held)
            self.redactor = Redactor([*own, *known[len(own) :][-3:], secret])

    def _place(self, credential: Credential, secret: Secret) -> None:
        if isinstance(secret, tuple):
            if credential["type"] == "oauth2":
                self.client = (credential, secret)
                return
            secret = basic_token(*secret)
        name, text = header_for(credential, secret)
        if credential["type"] == "query":
            self.query.append((name, text))
        elif credential["type"] == "cookie":
            self.cookies.append((name, text))
        else:
            self.headers.append((name, text))


def header_for(credential: Credential, secret: str) -> tuple[str, str]:
    prefix = credential.get("prefix", _PREFIXES.get(credential["type"], ""))
    return credential.get("name", "Authorization"), prefix + secret


def basic_token(user: str, password: str) -> str:
    return base64.b64encode(f"{user}:{password}".encode()).decode("ascii")


def fits_header(text: str) -> bool:
    return _SENDABLE["header"].fullmatch(text) is not None


def _assign(
    declared: list[Credential], given: object, environment: Mapping[str, str]
) -> list[tuple[Credential, Any]]:
    names = [credential["env"] for credential in declared]
    if given is None:
        given = {}
    if not isinstance(given, Mapping):
        if len(set(names)) > 1:
            raise ConfigurationError(
                "This package sends several credentials, so auth= must give a mapping "
                f"with the keys {', '.join(names)}."
            )
        given = dict.fromkeys(names, given)
    if any(name not in names for name in given):
        raise ConfigurationError(f"The keys of auth= must be among {', '.join(names)}.")
    return [(c, given.get(c["env"], environment.get(c["env"]))) for c in declared]


def _checked(credential: Credential, given: object) -> Held:
    """No message quotes the secret."""
    kind, name = credential["type"], credential["env"]
    takes_pair = kind in ("basic", "oauth2")
    if isinstance(given, str):
        given = given.strip()  # a secret read from a file ends in a newline
    if given is None or given == "":
        if credential.get("optional"):
            return []
        raise ConfigurationError(f"No credential: set {name} or pass auth=.")
    # An OAuth2 secret with no colon is an access token that the host already has.
    if isinstance(given, str) and takes_pair and (kind == "basic" or ":" in given):
        given = given.partition(":")[::2]
    match given:
        case (str(user), str(password)) if takes_pair:
            if (user + password).isprintable():
                return [(credential, (user, password))]
        case str():
            pattern = _SENDABLE.get(kind, _SENDABLE["header"])
            if given.isprintable() if kind == "query" else pattern.fullmatch(given):
                return [(credential, given)]
        case _:
            expected = "a string or a pair of strings" if takes_pair else "a string"
            raise ConfigurationError(
                f"The credential for {name} must be {expected}, "
                f"not {type(given).__name__}."
            )
    raise ConfigurationError(
        f"The credential for {name} holds a character that cannot be sent. "
        "Check how it was copied."
    )


def _secret_texts(held: Held) -> list[str]:
    """What must never be shown."""
    texts = []
    for _, secret in held:
        if isinstance(secret, str):
            texts.append(secret)
            continue
        user, password = secret
        filler = len(password) < 4 or password in _FILLER_PASSWORDS
        user_is_key = not password or (filler and len(user) >= 12 and "@" not in user)
        texts += [basic_token(user, password), user if user_is_key else password]
    return texts
