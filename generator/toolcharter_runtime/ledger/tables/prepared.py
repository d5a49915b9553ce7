"""The results that `after` asks for. Each serves one write."""

from collections.abc import Mapping
from typing import NamedTuple

from ..database import NOW, Query, Transaction

_SELECT = "SELECT id, match_key, made, result FROM toolcharter_prepared WHERE "
_BESIDES = " besides"  # It follows the id of a write that was judged on another result.


class Prepared(NamedTuple):
    id: str  # This is the id of the call that made it.
    match_key: str
    made: float
    result: str  # It holds `args` and `data`, with sensitive values sealed.


def add(
    tx: Transaction, record_id: str, result: str, lifetimes: Mapping[str, float]
) -> None:
    """Stores a result, with a row for each match key in `lifetimes`."""
    for match_key, lifetime in lifetimes.items():
        tx.change(
            "INSERT INTO toolcharter_prepared (id, match_key, made, expires, result)"
            f" VALUES (?, ?, {NOW}, {NOW} + ?, ?) ON CONFLICT DO NOTHING",
            (record_id, match_key, lifetime, result),
        )


def latest_unused(match_key: str) -> Query:
    sql = _SELECT + "match_key = ? AND used_by IS NULL ORDER BY made DESC LIMIT 1"
    return sql, (match_key,)


def used_by(operation_id: str) -> Query:
    return _SELECT + "used_by = ? LIMIT 1", (operation_id,)


def unused(prepared_id: str) -> Query:
    return _SELECT + "id = ? AND used_by IS NULL LIMIT 1", (prepared_id,)


def first(tx: Transaction, query: Query) -> Prepared | None:
    return next(map(Prepared._make, tx.rows(*query)), None)


def keep_until(tx: Transaction, prepared_id: str, expires: float) -> None:
    tx.change(
        "UPDATE toolcharter_prepared SET expires = ? WHERE id = ? AND expires < ?",
        (expires, prepared_id, expires),
    )


def use(tx: Transaction, found: Prepared, operation_id: str, *, and_rest: bool) -> None:
    """Uses up a result, and with `and_rest` every other with its match key."""
    sql = "UPDATE toolcharter_prepared SET used_by = ? WHERE "
    tx.change(sql + "id = ?", (operation_id, found.id))
    if and_rest:
        tx.change(
            sql + "used_by IS NULL"
            " AND id IN (SELECT id FROM toolcharter_prepared WHERE match_key = ?)",
            (operation_id + _BESIDES, found.match_key),
        )


def give_back(tx: Transaction, operation_id: str) -> None:
    sql = "UPDATE toolcharter_prepared SET used_by = NULL WHERE used_by IN (?, ?)"
    tx.change(sql, (operation_id, operation_id + _BESIDES))
