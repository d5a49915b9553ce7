"""People, their roles, and the file of accounts.

Each line of the file is `name:password hash`, `name:password hash:role`, or a comment
that starts with `#`. The first line gives the format, which is 1 if it is absent.
"""

import hashlib
import hmac
import os
import re
import tempfile
from pathlib import Path
from typing import NamedTuple

from ...results import ConfigurationError

SHORTEST_PASSWORD = 12
ROLES = ("viewer", "approver", "operator")  # Each may do all that those before it may.

_FORMAT = 2
_HEADING = "# toolcharter accounts, format "
_SCHEME = "scrypt-15-8-3"  # log2 of N, then r and p, at the strength that OWASP advises
_LINE = re.compile(
    rf"([^:]+):({_SCHEME}\$[0-9a-f]{{32}}\$[0-9a-f]{{64}})(?:\s*:\s*(.*))?"
)
_NOBODY = f"{_SCHEME}${'0' * 32}${'0' * 64}"


class User(NamedTuple):
    name: str
    role: str | None = None  # With no role, a person has every control.

    def has_role(self, role: str) -> bool:
        return self.role is None or ROLES.index(self.role) >= ROLES.index(role)


class Account(NamedTuple):
    person: User
    hashed: str


def read(path: Path) -> dict[str, Account]:
    """Returns the accounts by name."""
    accounts = {}
    for number, line in enumerate(_lines(path), 1):
        place = f"{path}:{number}"
        if line.startswith(_HEADING) and line != f"{_HEADING}{_FORMAT}":
            raise ConfigurationError(
                f"{place} names a format that is not {_FORMAT}. Upgrade toolcharter."
            )
        if not line or line.startswith("#"):
            continue
        if not (found := _LINE.fullmatch(line)):
            raise ConfigurationError(
                f"{place} is no account. Remove it, or put # before it. {_remedy(path)}"
            )
        name, hashed, role = found.groups()
        accounts[name] = Account(User(name, checked_role(role, place)), hashed)
    return accounts


def checked_role(role: object, source: str) -> str | None:
    if role is not None and role not in ROLES:
        raise ConfigurationError(
            f"{source} gives the role {role!r}. Choose from: {', '.join(ROLES)}."
        )
    return None if role is None else str(role)


def save(path: Path, name: str, password: str, role: str | None = None) -> None:
    """Adds an account, or changes its password. Its role stays unless one is given."""
    is_plain = name == name.strip() and name.isprintable()
    if not name or not is_plain or ":" in name or name.startswith("#"):
        raise ConfigurationError(
            f"{name!r} cannot name an account. Use visible characters, with no colon "
            "and no # at the start."
        )
    if len(password) < SHORTEST_PASSWORD:
        raise ConfigurationError(
            f"A password needs at least {SHORTEST_PASSWORD} characters."
        )
    old, lines = (read(path).get(name), _lines(path)) if path.exists() else (None, [])
    role = role or (old.person.role if old else None)
    new = ":".join(filter(None, (name, _hash(password, os.urandom(16)), role)))
    lines = [
        new if line.startswith(f"{name}:") else line
        for line in lines
        if not line.startswith(_HEADING)
    ]
    lines = [f"{_HEADING}{_FORMAT}", *lines, *([] if old else [new])]
    try:
        # Only its owner can read a temporary file, and a console never sees half of it.
        handle, draft = tempfile.mkstemp(dir=path.parent, prefix=".accounts-")
        with os.fdopen(handle, "w", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in lines)
        Path(draft).replace(path)
    except OSError as error:
        raise ConfigurationError(f"{path} cannot be written: {error}") from None


def matches(password: str, hashed: str | None) -> bool:
    """Checks a password, and takes as long for an account that does not exist."""
    stored = hashed or _NOBODY
    salt = bytes.fromhex(stored.split("$")[1])
    return hmac.compare_digest(_hash(password, salt), stored)


def _lines(path: Path) -> list[str]:
    try:
        return [line.strip() for line in path.read_text("utf-8-sig").splitlines()]
    except (OSError, UnicodeError) as error:
        message = f"The accounts in {path} cannot be read: {error}. {_remedy(path)}"
        raise ConfigurationError(message) from None


def _remedy(path: Path) -> str:
    return f"Make an account with `console --accounts {path} --add-account NAME`."


def _hash(password: str, salt: bytes) -> str:
    secret = password.encode("utf-8", "surrogatepass")
    key = hashlib.scrypt(secret, salt=salt, n=2**15, r=8, p=3, maxmem=2**26, dklen=32)
    return f"{_SCHEME}${salt.hex()}${key.hex()}"
