"""Which database a `ledger=` setting means."""

import importlib
import os
from pathlib import Path
from typing import TypeAlias

from ...results import ConfigurationError
from ..database import Database
from .sqlite import SqliteDatabase

Location: TypeAlias = str | os.PathLike[str] | Database | None


def database_at(
    location: Location, package: str, connections: int | None = None
) -> Database:
    if isinstance(location, Database):
        return location
    if location is None:
        return SqliteDatabase(_state_folder() / "toolcharter" / f"{package}.sqlite3")
    text = os.fspath(location) if isinstance(location, str | os.PathLike) else ""
    if text.startswith(("postgresql://", "postgres://")):
        return _postgres(text, connections)
    if text in ("", ":memory:") or "://" in text or "\0" in text:
        raise ConfigurationError(
            "ledger must be the path of a SQLite file or a postgresql:// URL. It "
            "cannot be in memory, where a crash would forget what was sent. For "
            "tests, list testing in `integrations` and use its `fake`."
        )
    # Absolute, so that a later change of folder does not start another ledger.
    try:
        return SqliteDatabase(Path(text).expanduser().absolute())
    except (RuntimeError, OSError) as error:  # no such home, or no current folder
        raise ConfigurationError(f"Give ledger as an absolute path. {error}") from None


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
