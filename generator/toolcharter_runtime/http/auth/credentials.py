"""The host's secrets, and where each goes in a request."""

import base64
import copy
import hashlib
import json
import os
import re
import warnings
from collections.abc import Awaitable, Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar

from ...contract import Credential
from ...effects import Effects
from ...phrases import say
from ...results import ConfigurationError
from ..redaction import Others, Redactor
from ..request import styles

if TYPE_CHECKING:
    from .grants import Grant

T = TypeVar("T")

Secret: TypeAlias = str | tuple[str, str] | tuple[str, str, str]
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


class OAuthClient(NamedTuple):
    """The values that are exchanged for an access token."""

    credential: Credential
    id: str
    secret: str
    refresh_token: str | None = None


class Credentials:
    """One API's secrets. The environment is read once, and callables at each call."""

    def __init__(
        self,
        declared: list[Credential],
        given: Auth | None,
        *,
        on_refresh: RefreshHook | None = None,
        from_environment: bool = True,
    ) -> None:
        if on_refresh is not None and not callable(on_refresh):
            raise ConfigurationError("on_refresh must be a function.")
        self._on_refresh = on_refresh
        self._environment = os.environ if from_environment else None
        self._declared = declared
        self._for_all = given if callable(given) and len(declared) > 1 else None
        self._callables: list[tuple[Credential, Callable[[], Any]]] = []
        self._held: Held = []
        self._last: Authorization | None = None
        self._others: Others = tuple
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
                    self._held += self._checked(credential, source)
        self._redactor = Redactor(_secret_texts(self._held))

    @property
    def rotates(self) -> bool:
        """Returns whether a secret may change, as a callable's or a refresh token."""
        refreshes = any(_has_refresh_token(secret) for _, secret in self._held)
        return bool(self._for_all or self._callables or refreshes)

    def beside(self, others: Others) -> "Credentials":
        """Returns a copy whose authorizations also redact other APIs' secrets."""
        joined = copy.copy(self)
        joined._last, joined._others = None, others
        return joined

    def redactors(self) -> Iterator[Redactor]:
        """Yields the redactors of its secrets, including those of its last call."""
        yield self._redactor
        if (last := self._last) and (last.client or last.held != self._held):
            yield last.own_redactor

    async def authorization(
        self, effects: Effects, base_url: str, certificate: str | None = None
    ) -> "Authorization":
        """Returns the current secrets, ready to send.

        Raises what a callable raises, or ConfigurationError if its value is unusable.
        """
        held, last = await self._current(effects), self._last
        if last is None or last.held != held or last.base_url != base_url:
            last = Authorization(
                held, base_url, certificate, self._on_refresh, self._others
            )
            self._last = last
        return last

    async def _current(self, effects: Effects) -> Held:
        if self._for_all:
            given = await effects.invoke(self._for_all)
            given = "" if given is None else given
            # A callable that finds nothing for a user must not get the service's.
            environment = self._environment if given else None
            assigned = _assign(self._declared, given, environment)
            return [held for pair in assigned for held in self._checked(*pair)]
        held = list(self._held)
        for credential, source in self._callables:
            held += self._checked(credential, await effects.invoke(source))
        return held

    def _checked(self, credential: Credential, given: object) -> Held:
        if isinstance(given, str):
            given = given.strip()  # A secret read from a file ends in a newline.
        if given is not None and given != "":
            return [(credential, _secret(credential, given))]
        if credential.get("optional"):
            return []
        if self._environment is None:
            raise ConfigurationError(
                say("credential.missing_for_user", name=credential["env"])
            )
        raise ConfigurationError(say("credential.missing", name=credential["env"]))


class Authorization:
    """The secrets of one caller, ready to be put on requests."""

    def __init__(
        self,
        held: Held,
        base_url: str,
        certificate: str | None = None,
        on_refresh: RefreshHook | None = None,
        others: Others = tuple,
    ) -> None:
        self._others = others
        self.held = held
        self.on_refresh = on_refresh
        self.base_url = base_url
        self.headers: list[tuple[str, str]] = []
        self.query: styles.Pairs = []
        self.cookies: styles.Pairs = []
        self.client: OAuthClient | None = None
        self.grant: Grant | None = None  # It holds that client's tokens, once fetched.
        for credential, secret in held:
            self._place(credential, secret)
        self._redact_with(_secret_texts(held))
        self._certificate = certificate
        self.fingerprint = self._fingerprint()

    def continue_with(self, grant: "Grant") -> None:
        """Adopts the grant, so that the fingerprint survives a new refresh token."""
        self.fingerprint = self._fingerprint(grant.first_refresh_token)
        self.grant = grant

    def redact(self, value: T) -> T:
        return self.redactor.redact(value)

    def learn(self, tokens: tuple[str, ...]) -> None:
        """Adds these OAuth2 tokens to the secrets that are redacted."""
        if any(token not in self.redactor.secrets for token in tokens):
            self._redact_with([*_secret_texts(self.held), *tokens])

    def _redact_with(self, secrets: list[str]) -> None:
        self.own_redactor = Redactor(secrets)
        self.redactor = Redactor(secrets, self._others)

    def _fingerprint(self, refresh_token: str | None = None) -> str:
        identity: list[object] = ["toolcharter"]
        for _, secret in self.held:
            rotates = refresh_token and _has_refresh_token(secret)
            identity.append([*secret[:2], refresh_token] if rotates else secret)
        identity += [self._certificate] if self._certificate else []
        return hashlib.sha256(json.dumps(identity).encode("ascii")).hexdigest()

    def _place(self, credential: Credential, secret: Secret) -> None:
        if isinstance(secret, tuple):
            if credential["type"] == "oauth2":
                self.client = OAuthClient(credential, *secret)
                return
            secret = basic_token(*secret[:2])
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
    declared: list[Credential], given: object, environment: Mapping[str, str] | None
) -> list[tuple[Credential, Any]]:
    names = [credential["env"] for credential in declared]
    if given is None:
        given = {}
    if not isinstance(given, Mapping):
        if len(set(names)) > 1:
            raise ConfigurationError(say("credential.several", names=", ".join(names)))
        given = dict.fromkeys(names, given)
    if any(name not in names for name in given):
        raise ConfigurationError(say("credential.keys", names=", ".join(names)))
    fallback = environment or {}
    return [(c, given.get(c["env"], fallback.get(c["env"]))) for c in declared]


def _secret(credential: Credential, given: object) -> Secret:
    """Returns the secret in its checked form, or raises without quoting it."""
    kind, name = credential["type"], credential["env"]
    refreshes = credential.get("grant") == "refresh_token"
    takes_pair = kind in ("basic", "oauth2") and not refreshes
    # An OAuth2 secret with no colon is an access token that the host already has.
    if isinstance(given, str) and (
        kind == "basic" or (kind == "oauth2" and ":" in given)
    ):
        given = given.split(":", 2) if refreshes else given.partition(":")[::2]
    match given:
        case (str(user), str(password)) if takes_pair:
            if (user + password).isprintable():
                return user, password
        case (str(user), str(password), str(token)) if refreshes and token.strip():
            if (user + password + token.strip()).isprintable():
                return user, password, token.strip()
        case str():
            pattern = _SENDABLE.get(kind, _SENDABLE["header"])
            if given.isprintable() if kind == "query" else pattern.fullmatch(given):
                return given
        case _ if refreshes:
            raise ConfigurationError(say("credential.not_triple", name=name))
        case (str(), str(), str()) if kind == "oauth2":
            raise ConfigurationError(say("credential.no_refresh", name=name))
        case _:
            key = "credential.not_pair" if takes_pair else "credential.not_text"
            raise ConfigurationError(say(key, name=name, type=type(given).__name__))
    raise ConfigurationError(say("credential.unsendable", name=name))


def _has_refresh_token(secret: Secret) -> bool:
    return isinstance(secret, tuple) and len(secret) == 3


def _secret_texts(held: Held) -> list[str]:
    """Returns the texts that must never be shown."""
    texts = []
    for _, secret in held:
        if isinstance(secret, str):
            texts.append(secret)
            continue
        user, password, *refresh_token = secret
        if refresh_token:  # A public client has no secret, and its id is not one.
            texts += [
                *refresh_token,
                *filter(None, [password]),
                basic_token(user, password),
            ]
            continue
        filler = len(password) < 4 or password in _FILLER_PASSWORDS
        user_is_key = not password or (filler and len(user) >= 12 and "@" not in user)
        texts += [basic_token(user, password), user if user_is_key else password]
    return texts
