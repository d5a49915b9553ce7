"""The settings on which every process of a package must agree."""

import os

from ..database import Transaction


def retention(tx: Transaction, package: str) -> float | None:
    sql = "SELECT retention FROM toolcharter_settings WHERE package = ?"
    return next((float(seconds) for (seconds,) in tx.rows(sql, (package,))), None)


def set_retention(tx: Transaction, package: str, seconds: float) -> None:
    tx.change(
        "INSERT INTO toolcharter_settings (package, retention) VALUES (?, ?)"
        " ON CONFLICT (package) DO UPDATE SET retention = excluded.retention",
        (package, seconds),
    )


def secret(tx: Transaction, name: str) -> str:
    """Returns a random key, which the first process to ask for it makes."""
    tx.change(
        "INSERT INTO toolcharter_secrets (name, secret) VALUES (?, ?)"
        " ON CONFLICT DO NOTHING",
        (name, os.urandom(32).hex()),
    )
    ((key,),) = tx.rows(
        "SELECT secret FROM toolcharter_secrets WHERE name = ?", (name,)
    )
    return str(key)
