"""Named accounts: a file with one `name:password hash` on each line."""

import hashlib
import hmac
import os
import re
import tempfile
from pathlib import Path

from ...results import ConfigurationError

SHORTEST_PASSWORD = 12

_SCHEME = "scrypt-15-8-3"  # log2 of N, then r and p, at the strength that OWASP advises
_LINE = re.compile(rf"([^:]+):({_SCHEME}\$[0-9a-f]{{32}}\$[0-9a-f]{{64}})")
_NOBODY = f"{_SCHEME}${'0' * 32}${'0' * 64}"


def read(path: Path) -> dict[str, str]:
    """Password hashes by name."""
    remedy = f"Make one with `console --accounts {path} --add-account NAME`."
    try:
        lines = path.read_text("utf-8").splitlines()
    except (OSError, UnicodeError) as error:
        message = f"The accounts in {path} cannot be read: {error}. {remedy}"
        raise ConfigurationError(message) from None
    hashes = {}
    for number, line in enumerate(lines, 1):
        if found := _LINE.fullmatch(line):
            hashes[found[1]] = found[2]
        elif line.strip():
            message = f"{path}:{number} is no account. Remove that line. {remedy}"
            raise ConfigurationError(message)
    return hashes


def save(path: Path, name: str, password: str) -> None:
    """Add an account, or change its password."""
    if not name or name != name.strip() or ":" in name or not name.isprintable():
        raise ConfigurationError(
            f"{name!r} cannot name an account. Use visible characters, and no colon."
        )
    if len(password) < SHORTEST_PASSWORD:
        raise ConfigurationError(
            f"A password needs at least {SHORTEST_PASSWORD} characters."
        )
    hashes = read(path) if path.exists() else {}
    hashes[name] = _hash(password, os.urandom(16))
    try:
        # Only its owner can read a temporary file, and a console never sees half of it.
        handle, draft = tempfile.mkstemp(dir=path.parent, prefix=".accounts-")
        with os.fdopen(handle, "w", encoding="utf-8") as file:
            file.writelines(f"{name}:{hashed}\n" for name, hashed in hashes.items())
        Path(draft).replace(path)
    except OSError as error:
        raise ConfigurationError(f"{path} cannot be written: {error}") from None


def matches(password: str, hashed: str | None) -> bool:
    """Takes as long for an account that does not exist."""
    stored = hashed or _NOBODY
    salt = bytes.fromhex(stored.split("$")[1])
    return hmac.compare_digest(_hash(password, salt), stored)


def _hash(password: str, salt: bytes) -> str:
    secret = password.encode("utf-8", "surrogatepass")
    key = hashlib.scrypt(secret, salt=salt, n=2**15, r=8, p=3, maxmem=2**26, dklen=32)
    return f"{_SCHEME}${salt.hex()}${key.hex()}"
