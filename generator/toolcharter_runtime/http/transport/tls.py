"""The TLS contexts: the certificates that are trusted, and the client's own."""

import functools
import hashlib
import os
import re
import ssl
from pathlib import Path
from typing import NamedTuple, TypeAlias

import httpx2

from ...phrases import say
from ...results import ConfigurationError

_Path: TypeAlias = str | os.PathLike[str]
# One PEM file with both parts, or (certificate, key), or (certificate, key, password).
ClientCert: TypeAlias = _Path | tuple[_Path, _Path] | tuple[_Path, _Path, str]

_CERTIFICATE = re.compile(rb"BEGIN [A-Z0-9 ]*CERTIFICATE-----([^-]*)")


class LoadedCert(NamedTuple):
    context: ssl.SSLContext
    fingerprint: str  # It tells the holders of different certificates apart.


def shared_context() -> ssl.SSLContext:
    return _remembered(os.getenv("SSL_CERT_FILE"), os.getenv("SSL_CERT_DIR"))


def load_cert(given: object) -> LoadedCert:
    match (given,) if isinstance(given, str | os.PathLike) else given:
        case (str() | os.PathLike() as certificate,):
            return _load(certificate, certificate, "")
        case (str() | os.PathLike() as certificate, str() | os.PathLike() as key):
            return _load(certificate, key, "")
        case (
            str() | os.PathLike() as certificate,
            str() | os.PathLike() as key,
            str(password),
        ):
            return _load(certificate, key, password)
    raise ConfigurationError(
        "client_cert must be the path of a PEM file, (certificate, key) or "
        "(certificate, key, password)."
    )


def _load(certificate: _Path, key: _Path, password: str) -> LoadedCert:
    if any("-----BEGIN" in str(path) for path in (certificate, key)):
        raise ConfigurationError("client_cert takes paths, not the text of the files.")
    context = _new_context()
    try:
        text = Path(certificate).read_bytes()
        Path(key).read_bytes()  # OpenSSL would not say which file is missing.
        # Given no password at all, OpenSSL would ask for one on the terminal.
        context.load_cert_chain(certificate, key, lambda: password)
    except ssl.SSLError:
        raise ConfigurationError(
            f"The client certificate {certificate} cannot be used. Check that it is "
            f"PEM, that {key} holds its key, and the key's password."
        ) from None
    except OSError as error:
        raise ConfigurationError(
            f"The client certificate's file {error.filename} cannot be read: "
            f"{error.strerror}."
        ) from None
    leaf = b"".join(b"".join(_CERTIFICATE.findall(text)[:1]).split())
    return LoadedCert(context, hashlib.sha256(leaf).hexdigest())


@functools.cache
def _remembered(*_trust_settings: str | None) -> ssl.SSLContext:
    """Caches the context, since loading it is nearly all the cost of a new client."""
    return _new_context()


def _new_context() -> ssl.SSLContext:
    try:
        return httpx2.create_ssl_context()
    except OSError:
        raise ConfigurationError(say("transport.trust_unusable")) from None
