"""Callers who prove with a JWT who they are."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...contract import JsonObject
from ...text import printable, shorten
from ..bridge import Client, requires
from .keys import KeySource, algorithms_of

with requires("mcp"):  # which brings PyJWT
    import jwt
    from mcp.server import ServerRequestContext
    from mcp.server.auth.provider import AccessToken

_CLOCK_SKEW = 30  # for `iat` and `nbf`; the SDK checks `exp` again with none

log = logging.getLogger("toolcharter")


@dataclass(frozen=True)
class JwtCallers:
    """The SDK's `TokenVerifier`, and the `view_for` that goes with it."""

    tools: Client
    keys: KeySource
    issuer: str
    audience: str
    principal_claim: str
    context_claims: Mapping[str, str]  # by the name of the context value

    async def verify_token(self, token: str) -> AccessToken | None:
        try:
            claims = await self._verified(token)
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
        except (jwt.PyJWTError, ValueError, TypeError) as error:
            log.warning("A token was refused: %s", printable(shorten(str(error), 200)))
            return None

    def view_for(self, ctx: ServerRequestContext[Any]) -> Client | None:
        if ctx.request is None:
            return None
        principal, context = self._identity(ctx.request.user.access_token.claims)
        return self.tools.view(principal=principal, context=context)

    async def _verified(self, token: str) -> JsonObject:
        header = jwt.get_unverified_header(token)
        for key in await self.keys.find(header.get("kid")):
            if header.get("alg") not in (algorithms := algorithms_of(key)):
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


def _claim(claims: JsonObject, name: str) -> Any:
    """Dots reach into objects, unless a claim has that very name, as a URL does."""
    value: Any = claims
    for step in [name] if name in claims else name.split("."):
        value = value.get(step) if isinstance(value, dict) else None
    if value is None or value == "":
        raise jwt.MissingRequiredClaimError(name)
    return value
