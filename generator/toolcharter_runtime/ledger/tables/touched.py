"""The targets that each write touched, so that an earlier result can go stale.

A target is the hash of a URL or of a record. It is stored as `mark`. Within one
target, `started` only rises, so it orders the writes even if the clock steps back.
"""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple, NotRequired, TypedDict

from ..database import NOW, Query, Transaction

_LONGEST_FLIGHT = 3600.0
_TICK = 1e-5


class Note(TypedDict, total=False):
    """What narrows a write's effect on a target. Earlier releases leave none."""

    tenant: dict[str, str]  # Hashes of whatever says whose data the write changed.
    amounts: dict[str, str]  # How much it took back, by argument.
    names: dict[str, str]  # Hashes of the optional arguments that name its record.
    undoes: str  # The only operation whose amount it took back.


class Baseline(TypedDict):
    """What a write must keep, to tell later whether it still stands."""

    # For each target, when its latest write began, in seconds from this one's start.
    # None says that it had none. A target that is left out is judged by the clock.
    seen: dict[str, float | None]
    amounts: NotRequired[dict[str, str]]  # What an undoing call must take back.
    names: NotRequired[dict[str, str]]  # As in `Note`.
    any_record: NotRequired[str]  # The target to watch while its own record is unknown.


class Touch(NamedTuple):
    operation_id: str
    note: Note
    is_running: bool
    is_settled: bool


def add(
    tx: Transaction,
    operation_id: str,
    request: str | None,
    started: float,
    notes: Mapping[str, Note],
    lifetime: float,
) -> None:
    """All of a write's targets get the same place in the order."""
    place = (
        f"coalesce((SELECT max(started) + {_TICK} FROM toolcharter_marks"
        f" WHERE mark IN ({', '.join('?' * len(notes))}) AND started >= ?"
        " AND id <> ?), ?)"
    )
    for target, note in notes.items():
        values = operation_id, target, request, json.dumps(note)
        tx.change(
            "INSERT INTO toolcharter_marks (id, mark, request, note, started, expires)"
            f" VALUES (?, ?, ?, ?, {place}, {NOW} + ?) ON CONFLICT DO NOTHING",
            (*values, *notes, started, operation_id, started, lifetime),
        )


def remove(tx: Transaction, operation_id: str) -> None:
    tx.change("DELETE FROM toolcharter_marks WHERE id = ?", (operation_id,))


def latest(targets: Sequence[str]) -> Query:
    one = "(SELECT max(started) FROM toolcharter_marks WHERE mark = ?)"
    return f"SELECT {', '.join([one] * len(targets))}", tuple(targets)


def seen_now(tx: Transaction, targets: Sequence[str]) -> dict[str, float | None]:
    if not targets:
        return {}
    (row,) = tx.rows(*latest(targets))
    return {
        target: None if started is None else started - tx.now
        for target, started in zip(targets, row, strict=True)
    }


def since(
    tx: Transaction,
    target: str,
    started: float,
    seen: Mapping[str, float | None],
    request: str | None,
) -> list[Touch]:
    """Returns the other requests that may have landed on a target after a write."""
    offset = seen.get(target, 0.0)
    last_seen = 0.0 if offset is None else started + offset + _TICK / 2
    # The operation's own row is the better witness, but it may have been pruned.
    rows = tx.rows(
        "SELECT m.id, note, m.started, coalesce(o.started, m.started), state,"
        " lease_until,"
        " CASE WHEN result IS NOT NULL THEN o.expires - lifetime ELSE lease_until END"
        " FROM toolcharter_marks AS m"
        " LEFT JOIN toolcharter_operations AS o ON o.id = m.id"
        " WHERE mark = ? AND m.started > ? AND m.request <> ?",
        (target, min(last_seen, started - _LONGEST_FLIGHT), request or ""),
    )
    found = []
    for operation_id, note, place, began, state, lease_until, ended in rows:
        is_running = state == "in_flight" and tx.now < lease_until
        is_ordered = note is not None and target in seen
        is_later = place > last_seen if is_ordered else began > started
        overlaps = began <= started < (ended or 0)
        if state != "rejected" and (is_running or is_later or overlaps):
            is_settled = state in (None, "succeeded")
            read = json.loads(note or "{}")
            found.append(Touch(operation_id, read, is_running, is_settled))
    return found
