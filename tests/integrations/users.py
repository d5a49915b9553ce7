"""An issuer's tokens, and MCP clients and servers over HTTP."""

import contextlib
import socket
import time

import anyio
import httpx2
import jwt
import uvicorn
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

ISSUER, AUDIENCE = "https://login.test", "https://tools.test/mcp"
JWT_FLAGS = "--jwt-issuer", ISSUER, "--jwt-audience", AUDIENCE
KEY = rsa.generate_private_key(65537, 2048)


def pem(key):
    return key.public_key().public_bytes(
        serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    )


def claims_of(user, **changes):
    claims = {"iss": ISSUER, "aud": AUDIENCE, "exp": int(time.time()) + 3600}
    claims |= {"sub": user, "shop": {"account": f"acct_{user}"}, "scope": "a tools"}
    return {name: v for name, v in (claims | changes).items() if v is not None}


def token(user, key=KEY, algorithm="RS256", kid="k1", **changes):
    return jwt.encode(claims_of(user, **changes), key, algorithm, {"kid": kid})


@contextlib.asynccontextmanager
async def signed_in(url, mode, headers, person=None):
    async with (
        httpx2.AsyncClient(trust_env=False, headers=headers, timeout=60) as http,
        Client(
            streamable_http_client(url, http_client=http),
            mode=mode,
            elicitation_callback=person,
        ) as client,
    ):
        yield client


def bearer(text):
    return {"Authorization": f"Bearer {text}"}


@contextlib.asynccontextmanager
async def hosted(app):
    """A host's own application, with a login that the SDK knows nothing of."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        config = uvicorn.Config(app, log_config=None)
        running = uvicorn.Server(config)
        running.capture_signals = contextlib.nullcontext
        async with anyio.create_task_group() as group:
            group.start_soon(running.serve, [listener])
            try:
                yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
            finally:
                running.should_exit = True
