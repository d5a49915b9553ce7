"""The trail's rows."""

import json
from collections.abc import Mapping

from ...text import printable
from ...trail.record import TrailRecord, first_id_at, record_text
from ..database import NOW, Transaction

_INSERT = (
    "INSERT INTO toolcharter_trail"
    " (id, package, tool, principal, scope, outcome, operation_id, record, expires)"
    f" VALUES (?, ?, ?, ?, ?, ?, ?, ?, {NOW} + ?) ON CONFLICT (id) DO "
)
_ADD = _INSERT + "NOTHING"
_SAVE = _INSERT + (
    "UPDATE SET outcome = excluded.outcome, record = excluded.record,"
    # An operator does not know the host's retention, and must not shorten it.
    " expires = CASE WHEN excluded.expires > toolcharter_trail.expires"
    " THEN excluded.expires ELSE toolcharter_trail.expires END"
)


def add(
    tx: Transaction, record: TrailRecord, retention: float, text: str | None = None
) -> None:
    """A record that is there already stays, since a person may have added to it."""
    tx.change(_ADD, (*_columns(record), text or record_text(record), retention))


def save(tx: Transaction, record: TrailRecord, retention: float) -> None:
    tx.change(_SAVE, (*_columns(record), record_text(record), retention))


def get(tx: Transaction, record_id: str) -> TrailRecord | None:
    rows = tx.rows("SELECT record FROM toolcharter_trail WHERE id = ?", (record_id,))
    return json.loads(rows[0][0]) if rows else None


def search(
    tx: Transaction,
    equal: Mapping[str, str | None],
    since: float,
    before: str | None,
    limit: int,
) -> list[TrailRecord]:
    """The newest matching records, oldest first. `equal` is keyed by column."""
    tests = {f"{k} = ?": _column(text) for k, text in equal.items() if text is not None}
    if before is not None:
        tests["id < ?"] = _column(before)
    rows = tx.rows(
        "SELECT record FROM toolcharter_trail WHERE id >= ? AND +expires > ?"
        + "".join(f" AND {test}" for test in tests)
        + " ORDER BY id DESC LIMIT ?",
        (first_id_at(since), tx.now, *tests.values(), limit),
    )
    return [json.loads(record) for (record,) in reversed(rows)]


def _columns(record: TrailRecord) -> tuple[str | None, ...]:
    return (
        record["id"],
        record["package"],
        _column(record["tool"]),
        _column(record["principal"]),
        _column(record["scope"]),
        record["outcome"],
        record.get("operation_id"),
    )


def _column(text: str | None) -> str | None:
    # Neither database stores a lone surrogate, and PostgreSQL stores no NUL.
    return text and printable(text)
