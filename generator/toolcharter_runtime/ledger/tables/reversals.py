"""How to undo each reversible write that succeeded. Kept as long as the trail."""

import json
from typing import Any, NotRequired, TypedDict

from ...contract import JsonObject
from ..database import NOW, Transaction
from .touched import Baseline


class Caller(TypedDict, total=False):
    """What tells whether a later session can act as a write's caller did."""

    own_auth: list[str]  # The APIs for which a view brought its own credential.
    credential: str  # This and the values below are hashed with the operation's id.
    context: dict[str, str]  # The values that are not stored as they are.


class Standing(TypedDict):
    """What tells whether a write has been reversed since, once its row is gone."""

    started: float
    request: str | None
    targets: list[str]
    watch: Baseline
    tenant: dict[str, str]


class Reversal(TypedDict):
    """The call that undoes a write."""

    tool: str
    arguments: JsonObject
    context: JsonObject
    principal: str | None
    scope: str | None
    base_url: str
    caller: NotRequired[Caller]  # Earlier releases leave out this and the next.
    standing: NotRequired[Standing]
    done: NotRequired[Any]  # the undoing call's result, once it has succeeded


def add(
    tx: Transaction, operation_id: str, package: str, reversal: Reversal, keep: float
) -> None:
    tx.change(
        "INSERT INTO toolcharter_reversals (id, package, reversal, expires)"
        f" VALUES (?, ?, ?, {NOW} + ?) ON CONFLICT DO NOTHING",
        (operation_id, package, json.dumps(reversal), keep),
    )


def get(tx: Transaction, operation_id: str, package: str) -> Reversal | None:
    rows = tx.rows(
        "SELECT reversal FROM toolcharter_reversals"
        f" WHERE id = ? AND package = ? AND expires > {NOW}",
        (operation_id, package),
    )
    return json.loads(rows[0][0]) if rows else None


def remove(tx: Transaction, operation_id: str) -> None:
    tx.change("DELETE FROM toolcharter_reversals WHERE id = ?", (operation_id,))


def update(tx: Transaction, operation_id: str, reversal: Reversal) -> None:
    sql = "UPDATE toolcharter_reversals SET reversal = ? WHERE id = ?"
    tx.change(sql, (json.dumps(reversal), operation_id))
