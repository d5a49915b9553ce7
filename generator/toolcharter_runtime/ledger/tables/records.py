"""The trail's rows."""

import json
from collections.abc import Iterator, Mapping

from ...text import printable
from ...trail.mentions import as_stored, mentions
from ...trail.owners import without_hashes
from ...trail.record import TrailRecord, first_id_at, record_text
from ..database import NOW, POSITION, Rows, Transaction
from . import trail_index

_INSERT = (
    "INSERT INTO toolcharter_trail"
    " (id, package, tool, principal, scope, outcome, operation_id, record, expires)"
    f" VALUES (?, ?, ?, ?, ?, ?, ?, ?, {NOW} + ?) ON CONFLICT (id) DO "
)
_ADD = _INSERT + "NOTHING"
_SAVE = _INSERT + (
    "UPDATE SET outcome = excluded.outcome, record = excluded.record,"
    # A retention that has since been lowered does not shorten a record's life.
    " expires = CASE WHEN excluded.expires > toolcharter_trail.expires"
    " THEN excluded.expires ELSE toolcharter_trail.expires END"
)


def add(
    tx: Transaction, record: TrailRecord, retention: float, text: str | None = None
) -> None:
    """Adds a record unless it exists, since a person may have annotated that one."""
    tx.change(_ADD, (*_columns(record), text or record_text(record), retention))


def save(tx: Transaction, record: TrailRecord, retention: float) -> None:
    tx.change(_SAVE, (*_columns(record), record_text(record), retention))


def get(tx: Transaction, record_id: str) -> TrailRecord | None:
    rows = tx.rows("SELECT record FROM toolcharter_trail WHERE id = ?", (record_id,))
    return json.loads(rows[0][0]) if rows else None


def count_since(rows: Rows, package: str, since: float) -> int:
    sql = "SELECT count(*) FROM toolcharter_trail WHERE id > ? AND '' || package = ?"
    return int(rows(sql, (first_id_at(since), package))[0][0])


def all_since(rows: Rows, package: str, since: float) -> Iterator[tuple[str, str, str]]:
    """Yields the id, tool and text of each record, oldest first and a few at a time."""
    sql = (
        "SELECT id, tool, record FROM toolcharter_trail"
        " WHERE id > ? AND '' || package = ? ORDER BY id LIMIT 200"
    )
    last = first_id_at(since)
    while batch := rows(sql, (last, package)):
        last = batch[-1][0]
        yield from batch


def search(
    tx: Transaction,
    equal: Mapping[str, str | None],
    since: float,
    before: str | None,
    limit: int,
    about: str | None = None,
) -> list[TrailRecord]:
    """Returns the newest matching records, oldest first. `equal` is keyed by column."""
    tests = {f"{k} = ?": _column(text) for k, text in equal.items() if text is not None}
    if before is not None:
        tests["id < ?"] = _column(before)
    if about is not None:
        span = first_id_at(since), _column(before) or trail_index.LAST_ID
        return _mentioning(tx, about, tests, span, limit)
    rows = tx.rows(
        "SELECT record FROM toolcharter_trail WHERE id >= ? AND +expires > ?"
        + "".join(f" AND {test}" for test in tests)
        + " ORDER BY id DESC LIMIT ?",
        (first_id_at(since), tx.now, *tests.values(), limit),
    )
    return [without_hashes(json.loads(record)) for (record,) in reversed(rows)]


def _mentioning(
    tx: Transaction,
    value: str,
    tests: Mapping[str, object],
    span: tuple[str, str],
    limit: int,
) -> list[TrailRecord]:
    # The "||" keeps the planner from choosing an index other than the id's.
    sql = (
        "SELECT id, record FROM toolcharter_trail WHERE id >= ? AND id <= ?"
        f" AND +expires > {NOW} AND {POSITION}(record, ?) > 0"
    ) + "".join(f" AND '' || {test}" for test in tests)
    found: dict[str, TrailRecord] = {}
    for first_id, last_id, _ in trail_index.stretches_with(tx, value, *span):
        if len(found) >= limit and sum(id_ > last_id for id_ in found) >= limit:
            break
        values = max(first_id, span[0]), last_id, as_stored(value), *tests.values()
        for id_, text in tx.rows(sql, values):
            if value in mentions(record := json.loads(text)):
                found[id_] = without_hashes(record) | {"id": id_}
    return [found[id_] for id_ in sorted(found)[max(0, len(found) - limit) :]]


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
