"""The settings on which every process of a package must agree."""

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
