"""Turns a `ledger=` setting into a database."""

import importlib
import os
import re
from pathlib import Path
from typing import TypeAlias

from ...results import ConfigurationError
from ..database import Database
from .sqlite import SqliteDatabase

Location: TypeAlias = str | os.PathLike[str] | Database | None

_KEYWORDS = re.compile(r"\s*[A-Za-z_]+\s*=")  # PostgreSQL's "host=db dbname=agent"
# This matches another kind of URL, a password, "host:port" or an unexpanded variable,
# but not a drive letter.
_NO_PATH = re.compile(
    r"""://|[\0\n]|^\s*(["']|$)|^[\w+.@-]{2,}:|^:memory:|\b(password|pwd)\s*="""
    r"|^(\$[{(]?\w+[})]?|%\w+%)$",
    re.IGNORECASE,
)


def database_at(
    location: Location, package: str, connections: int | None = None
) -> Database:
    if isinstance(location, Database):
        return location
    if location is None:
        path = _state_folder() / "toolcharter" / f"{package}.sqlite3"
        return SqliteDatabase(_writable(path, package))
    text = os.fspath(location) if isinstance(location, str | os.PathLike) else ""
    is_url = text.lstrip().startswith(("postgresql://", "postgres://"))
    if is_url or (isinstance(location, str) and _KEYWORDS.match(text)):
        return _postgres(text.strip(), connections)
    if _NO_PATH.search(text):  # The message leaves out the text, as it may be secret.
        raise ConfigurationError(
            "ledger must be the path of a SQLite file or a postgresql:// URL, or "
            'PostgreSQL\'s settings, as in "host=db dbname=agent". It '
            "cannot be in memory, where a crash would forget what was sent. For "
            "tests, list testing in `integrations` and use its `fake`."
        )
    # The path is made absolute, so that a change of folder starts no other ledger.
    try:
        return SqliteDatabase(Path(text).expanduser().absolute())
    except (RuntimeError, OSError) as error:  # There is no such home or current folder.
        raise ConfigurationError(f"Give ledger as an absolute path. {error}") from None


def _writable(path: Path, package: str) -> Path:
    """Returns the default path, or raises if the ledger could not be written there."""
    folder = next(filter(os.path.lexists, path.parents))
    places = [folder, path] if os.path.lexists(path) else [folder]
    if not folder.is_dir() or not all(os.access(each, os.W_OK) for each in places):
        raise ConfigurationError(
            f"The ledger cannot be written at {path}. Pass ledger=, or set "
            f"{package.upper()}_LEDGER, to a file on a lasting disk or to PostgreSQL."
        )
    return path


def _state_folder() -> Path:
    for variable in ("XDG_STATE_HOME", "LOCALAPPDATA"):
        if (folder := Path(os.environ.get(variable, ""))).is_absolute():
            return folder
    try:
        return Path.home() / ".local" / "state"
    except RuntimeError:
        raise ConfigurationError(
            "This user has no home folder for the ledger. Pass ledger=, or set "
            "XDG_STATE_HOME."
        ) from None


def _postgres(url: str, connections: int | None) -> Database:
    try:
        module = importlib.import_module(".postgres", __package__)
    except ImportError as error:
        if error.name == f"{__package__}.postgres":
            remedy = "add postgres to `integrations` in the overlay and regenerate"
        else:
            remedy = "run: pip install 'psycopg[binary]'"
        raise ConfigurationError(f"For a PostgreSQL ledger, {remedy}") from error
    database: Database = module.PostgresDatabase(url, connections)
    return database
