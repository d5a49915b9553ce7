"""The public keys of the issuer of callers' tokens."""

import asyncio
import json
import logging
import math
import time
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import urlsplit

from ...http.listening import is_loopback
from ...results import ConfigurationError
from ...text import printable, shorten
from ..bridge import requires

with requires("mcp"):  # which brings the other two
    import jwt
    from cryptography import x509
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.asymmetric import ec, ed448, ed25519, rsa
    from cryptography.hazmat.primitives.serialization import load_pem_public_key

# The key decides, never the token. With no shared secret here, a public key cannot be
# passed off as one.
_ALGORITHMS: dict[type, list[str]] = {
    rsa.RSAPublicKey: ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512"],
    ec.EllipticCurvePublicKey: ["ES256", "ES384", "ES512"],
    ed25519.Ed25519PublicKey: ["EdDSA"],
    ed448.Ed448PublicKey: ["EdDSA"],
}
# All of these are seconds.
RETRY_AFTER = 1  # between two fetches
_FETCH_SECONDS = 5
_BRIEF_WAIT = 0.5
_FRESH = 300
_COOLDOWN = 30  # Made-up key ids cannot make us fetch more often than this.
_KEPT = 24 * 3600  # After this, a key may well have been withdrawn.

log = logging.getLogger("toolcharter")


class KeysUnavailableError(Exception):
    """Nobody can tell whether the token is good."""


class KeySource(Protocol):
    async def find(self, key_id: str | None) -> list[Any]:
        """Returns the public keys that may have signed a token."""


class PublishedKeys:
    """An issuer's key set. The last good one serves while the issuer is down."""

    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            is_local = parts.scheme == "http" and is_loopback(parts.hostname or "")
            is_sound = is_local or (parts.scheme == "https" and bool(parts.hostname))
        except ValueError:
            is_sound = False
        if not is_sound:
            raise ConfigurationError(f"--jwks-url must be an https URL, not {url!r}.")
        self._client = jwt.PyJWKClient(url, cache_jwk_set=False, timeout=_FETCH_SECONDS)
        self._keys: list[jwt.PyJWK] = []
        self._fetched = self._tried = -math.inf
        self._is_failing = False
        self._fetching: asyncio.Task[None] | None = None

    async def find(self, key_id: str | None) -> list[Any]:
        known, now = self._known(key_id), time.monotonic()
        is_due = now - self._fetched > (_FRESH if known else _COOLDOWN)
        if is_due and not self._fetching and now - self._tried > RETRY_AFTER:
            self._tried, self._fetching = now, asyncio.create_task(self._fetch())
        if is_due and self._fetching:
            # All wait for the one fetch, and only briefly if there is a way out.
            wait = _BRIEF_WAIT if known or self._is_failing else _FETCH_SECONDS
            await asyncio.wait([self._fetching], timeout=self._tried + wait - now)
        known = self._known(key_id)
        if not known and is_due and (self._is_failing or self._fetching):
            raise KeysUnavailableError("The issuer's keys cannot be fetched just now.")
        return known

    def _known(self, key_id: str | None) -> list[Any]:
        if time.monotonic() - self._fetched > _KEPT:
            return []
        return [each.key for each in self._keys if key_id in (None, each.key_id)]

    async def _fetch(self) -> None:
        try:
            found = (await asyncio.to_thread(self._client.get_jwk_set)).keys
        except (jwt.PyJWTError, ValueError, OSError) as error:
            self._is_failing = True
            reason = printable(shorten(str(error), 200))
            log.warning("The issuer's keys could not be fetched: %s", reason)
        else:
            self._keys = [
                each for each in found if each.public_key_use in ("sig", None)
            ]
            self._fetched, self._is_failing = time.monotonic(), False
        finally:
            self._fetching = None


class KeyFile:
    """A PEM public key or certificate, or a JWK or a set of them."""

    def __init__(self, path: Path) -> None:
        try:
            keys = _keys_in(path.read_bytes().strip())
        except OSError as error:
            message = f"--jwt-key {path} cannot be read: {error.strerror}."
            raise ConfigurationError(message) from error
        except (ValueError, TypeError, jwt.PyJWTError, UnsupportedAlgorithm):
            keys = []
        self._keys = [key for key in keys if algorithms_of(key)]
        if not self._keys:
            raise ConfigurationError(
                f"--jwt-key {path} holds no RSA, EC or EdDSA public key. Give the "
                "issuer's public key as PEM or JWKS, not a private key or a secret."
            )

    async def find(self, key_id: str | None) -> list[Any]:
        return self._keys


def _keys_in(content: bytes) -> list[Any]:
    if content.startswith(b"{"):
        data = json.loads(content)
        return [each.key for each in jwt.PyJWKSet(data.get("keys", [data])).keys]
    if b"BEGIN CERTIFICATE" in content:
        return [x509.load_pem_x509_certificate(content).public_key()]
    return [load_pem_public_key(content)]


def algorithms_of(key: object) -> list[str]:
    return next((a for kind, a in _ALGORITHMS.items() if isinstance(key, kind)), [])
