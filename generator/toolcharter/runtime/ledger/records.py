"""The trail's rows."""

import json
from collections.abc import Mapping

from ..text import printable
from ..trail.record import TrailRecord, first_id_at
from .database import Transaction


def save(tx: Transaction, record: TrailRecord, retention: float) -> None:
    """Insert or replace, so that saving again after an unclear commit is safe."""
    tx.execute(
        "INSERT INTO toolcharter_trail VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
        " ON CONFLICT (id) DO UPDATE"
        " SET outcome = excluded.outcome, record = excluded.record,"
        # `resolve` does not know the host's retention, and must not shorten it.
        " expires = CASE WHEN excluded.expires > toolcharter_trail.expires"
        " THEN excluded.expires ELSE toolcharter_trail.expires END",
        (
            record["id"],
            record["package"],
            _column(record["tool"]),
            _column(record["principal"]),
            _column(record["scope"]),
            record["outcome"],
            record.get("operation_id"),
            tx.now + retention,
            json.dumps(record),
        ),
    )


def update(tx: Transaction, record: TrailRecord) -> bool:
    """Whether the record was there. Its expiry stays, which spares the index."""
    sql = "UPDATE toolcharter_trail SET outcome = ?, record = ? WHERE id = ?"
    values = record["outcome"], json.dumps(record), record["id"]
    return tx.execute(sql, values).rowcount > 0


def get(tx: Transaction, record_id: str) -> TrailRecord | None:
    sql = "SELECT record FROM toolcharter_trail WHERE id = ?"
    row = tx.execute(sql, (record_id,)).fetchone()
    return json.loads(row[0]) if row else None


def search(
    tx: Transaction, equal: Mapping[str, str | None], since: float, limit: int
) -> list[TrailRecord]:
    """The newest matching records, oldest first. `equal` is keyed by column."""
    tests = {name: _column(text) for name, text in equal.items() if text is not None}
    rows = tx.execute(
        "SELECT record FROM toolcharter_trail WHERE id >= ? AND +expires > ?"
        + "".join(f" AND {name} = ?" for name in tests)
        + " ORDER BY id DESC LIMIT ?",
        (first_id_at(since), tx.now, *tests.values(), limit),
    ).fetchall()
    return [json.loads(record) for (record,) in reversed(rows)]


def _column(text: str | None) -> str | None:
    # Neither database stores a lone surrogate, and PostgreSQL stores no NUL.
    return text and printable(text)
