"""The write tools that a person has stopped."""

import json
from typing import TypedDict

from ..database import Query, Transaction

EVERY_TOOL = "*"


class Pause(TypedDict):
    tool: str | None  # None means every write tool of the package.
    by: str
    reason: str | None
    time: str


def of_package(package: str) -> Query:
    return "SELECT pause FROM toolcharter_pauses WHERE package = ?", (package,)


def current(tx: Transaction, package: str) -> list[Pause]:
    return [json.loads(pause) for (pause,) in tx.rows(*of_package(package))]


def stopping(tx: Transaction, package: str, tool: str) -> Pause | None:
    for pause in current(tx, package):
        if pause["tool"] in (None, tool):
            return pause
    return None


def add(tx: Transaction, package: str, pause: Pause) -> None:
    tx.change(
        "INSERT INTO toolcharter_pauses (package, tool, pause) VALUES (?, ?, ?)"
        " ON CONFLICT (package, tool) DO UPDATE SET pause = excluded.pause",
        (package, pause["tool"] or EVERY_TOOL, json.dumps(pause)),
    )


def remove(tx: Transaction, package: str, tool: str | None) -> None:
    sql = "DELETE FROM toolcharter_pauses WHERE package = ?"
    if tool is None:
        tx.change(sql, (package,))
    else:
        tx.change(sql + " AND tool = ?", (package, tool))
