"""Callers who prove with a JWT who they are."""

import asyncio
import json
import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import urlsplit

from ...contract import JsonObject
from ...http.listening import is_loopback
from ...results import ConfigurationError
from ...text import printable, shorten
from ..bridge import Client, requires

with requires("mcp"):  # which brings the other two
    import jwt
    from cryptography import x509
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.asymmetric import ec, ed448, ed25519, rsa
    from cryptography.hazmat.primitives.serialization import load_pem_public_key
    from mcp.server import ServerRequestContext
    from mcp.server.auth.provider import AccessToken

# The key decides, never the token. With no shared secret here, a public key cannot be
# passed off as one.
_ALGORITHMS: dict[type, list[str]] = {
    rsa.RSAPublicKey: ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512"],
    ec.EllipticCurvePublicKey: ["ES256", "ES384", "ES512"],
    ed25519.Ed25519PublicKey: ["EdDSA"],
    ed448.Ed448PublicKey: ["EdDSA"],
}
_FETCH_SECONDS = 5
_CLOCK_SKEW = 30  # for `iat` and `nbf`; the SDK checks `exp` again with none

log = logging.getLogger("toolcharter")


class Keys(Protocol):
    def find(self, key_id: str | None) -> list[Any]:
        """The public keys that may have signed a token. This may block."""


class PublishedKeys:
    """An issuer's key set. PyJWT caches it, and fetches it again for a new key."""

    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            is_local = parts.scheme == "http" and is_loopback(parts.hostname or "")
            is_sound = is_local or (parts.scheme == "https" and bool(parts.hostname))
        except ValueError:
            is_sound = False
        if not is_sound:
            raise ConfigurationError(f"--jwks-url must be an https URL, not {url!r}.")
        self._client = jwt.PyJWKClient(url, timeout=_FETCH_SECONDS)

    def find(self, key_id: str | None) -> list[Any]:
        if key_id is None:
            return [each.key for each in self._client.get_jwk_set().keys]
        return [self._client.get_signing_key(key_id).key]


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
        self._keys = [key for key in keys if _algorithms_of(key)]
        if not self._keys:
            raise ConfigurationError(
                f"--jwt-key {path} holds no RSA, EC or EdDSA public key. Give the "
                "issuer's public key as PEM or JWKS, not a private key or a secret."
            )

    def find(self, key_id: str | None) -> list[Any]:
        return self._keys


@dataclass(frozen=True)
class JwtCallers:
    """The SDK's `TokenVerifier`, and the `view_for` that goes with it."""

    tools: Client
    keys: Keys
    issuer: str
    audience: str
    principal_claim: str
    context_claims: Mapping[str, str]  # by the name of the context value

    async def verify_token(self, token: str) -> AccessToken | None:
        try:
            claims = await asyncio.to_thread(self._verified, token)
            principal, _ = self._identity(claims)
            scopes = claims.get("scope") or claims.get("scp") or []
            return AccessToken(
                token=token,
                client_id=str(claims.get("client_id") or claims.get("azp") or ""),
                scopes=scopes.split() if isinstance(scopes, str) else scopes,
                expires_at=int(claims["exp"]),
                subject=principal,  # to which the SDK ties sessions and prompts
                claims=claims,
            )
        except (jwt.PyJWTError, ValueError, TypeError, OSError) as error:
            log.warning("A token was refused: %s", printable(shorten(str(error), 200)))
            return None

    def view_for(self, ctx: ServerRequestContext[Any]) -> Client | None:
        if ctx.request is None:
            return None
        principal, context = self._identity(ctx.request.user.access_token.claims)
        return self.tools.view(principal=principal, context=context)

    def _verified(self, token: str) -> JsonObject:
        header = jwt.get_unverified_header(token)
        for key in self.keys.find(header.get("kid")):
            if header.get("alg") not in (algorithms := _algorithms_of(key)):
                continue
            try:
                return jwt.decode(
                    token,
                    key,
                    algorithms=algorithms,
                    issuer=self.issuer,
                    audience=self.audience,
                    leeway=_CLOCK_SKEW,
                    options={"require": ["exp", "iss", "aud"]},
                )
            except (jwt.InvalidSignatureError, jwt.InvalidKeyError):
                continue
        raise jwt.InvalidSignatureError("No key of the issuer signed it")

    def _identity(self, claims: JsonObject) -> tuple[str, JsonObject]:
        principal = _claim(claims, self.principal_claim)
        if type(principal) not in (str, int):
            raise jwt.InvalidTokenError(f"{self.principal_claim} names nobody")
        context = {name: _claim(claims, c) for name, c in self.context_claims.items()}
        return str(principal), context


def _keys_in(content: bytes) -> list[Any]:
    if content.startswith(b"{"):
        data = json.loads(content)
        return [each.key for each in jwt.PyJWKSet(data.get("keys", [data])).keys]
    if b"BEGIN CERTIFICATE" in content:
        return [x509.load_pem_x509_certificate(content).public_key()]
    return [load_pem_public_key(content)]


def _algorithms_of(key: object) -> list[str]:
    return next((a for kind, a in _ALGORITHMS.items() if isinstance(key, kind)), [])


def _claim(claims: JsonObject, name: str) -> Any:
    """Dots reach into objects, unless a claim has that very name, as a URL does."""
    value: Any = claims
    for step in [name] if name in claims else name.split("."):
        value = value.get(step) if isinstance(value, dict) else None
    if value is None or value == "":
        raise jwt.MissingRequiredClaimError(name)
    return value
