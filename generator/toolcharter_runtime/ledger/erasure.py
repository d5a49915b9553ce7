"""Finding one person's calls, and removing all but their hashes and sums.

A call's rows are found by its id, which an operation's and an approval's id extend.
What stays of stored JSON is listed here, so a key that is added later is erased.
"""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from ..trail.masking import MASK
from ..trail.owners import Person
from .database import POSITION, Transaction
from .tables import operations, trail_index
from .tables.operations import Operation

_PAGE = 2000
_RECORD_KEYS = (
    *("id", "time", "package", "tool", "level", "outcome", "effect", "duration_ms"),
    *("operation_id", "approval_id", "contract"),
)
_ATTEMPT_KEYS = ("delivery", "status", "duration_ms")
_REQUEST_KEYS = ("id", "time", "package", "tool", "does", "level", "reversible")
_NOBODY: dict[str, Any] = {"principal": None, "scope": None, "arguments": {}}
# The columns of JSON in rows that may outlive their call's record, or precede it.
_JSON_COLUMNS = {
    "operations": "summary, details, result",
    "approvals": "request",
    "prepared": "result",
    "reversals": "reversal",
}
_CALL_ID = "replace(replace(other.id, 'op_', ''), 'ap_', '')"
_UNRECORDED = (
    f"NOT EXISTS (SELECT 1 FROM toolcharter_trail AS trail WHERE trail.id = {_CALL_ID})"
)


def recorded_calls(tx: Transaction, person: Person) -> set[str]:
    """Returns the ids of the person's records, expired or not.

    An operator's undo of their write is theirs too, though it may lack their context.
    """
    found: set[str] = set()
    texts, after = (*person.spellings, '"undo"'), ""
    test = " OR ".join([f"{POSITION}(record, ?) > 0"] * len(texts))
    while rows := tx.rows(
        f"SELECT id, record FROM toolcharter_trail WHERE id > ? AND ({test})"
        " ORDER BY id LIMIT ?",
        (after, *texts, _PAGE),
    ):
        for id_, text in rows:
            record = json.loads(text)
            undone = record.get("undo", {}).get("of", "").removeprefix("op_")
            if person.owns(record) or undone in found:
                found.add(id_)
        after = rows[-1][0]
    return found


def unrecorded_calls(
    tx: Transaction, person: Person, subjects: Collection[str]
) -> set[str]:
    """Returns the ids of calls with no record. `subjects` are the person's own."""
    found = set()
    for table, columns in _JSON_COLUMNS.items():
        for id_, *texts in _unrecorded(tx, table, columns):
            if any(person.may_own(json.loads(text)) for text in filter(None, texts)):
                found.add(id_)
    for id_, subject in _unrecorded(tx, "operations", "subject"):
        if subject in subjects:
            found.add(id_)
    for id_, holder in _unrecorded(tx, "spends", "holder"):
        if [holder] == person.names:
            found.add(id_)
    return found


def subjects_of(tx: Transaction, calls: Sequence[str]) -> list[str]:
    """Returns the locks that `erase` needs for these calls."""
    (writes, write_ids), (asked, asked_ids) = _among(calls, "op_"), _among(calls, "ap_")
    rows = tx.rows(
        f"SELECT subject FROM toolcharter_operations WHERE {writes}"
        f" UNION SELECT subject FROM toolcharter_approvals WHERE {asked}",
        (*write_ids, *asked_ids),
    )
    return sorted(subject for (subject,) in rows)


def unsettled(tx: Transaction, calls: Sequence[str]) -> list[Operation]:
    """Returns the writes whose data is still needed to learn how they ended."""
    found = operations.get_all(tx, _among(calls, "op_")[1])
    return [each for each in found if each.expires is None or each.is_running(tx.now)]


def erase(tx: Transaction, calls: Sequence[str]) -> dict[str, int]:
    """Returns how many records, writes and approvals there were."""
    for prefix in ("", "op_"):
        test, ids = _among(calls, prefix)
        tx.change(f"UPDATE toolcharter_spends SET holder = '' WHERE {test}", ids)
        for table in ("prepared", "reversals"):
            tx.change(f"DELETE FROM toolcharter_{table} WHERE {test}", ids)
    return {
        "records": _erase_records(tx, calls),
        "writes": _erase_writes(tx, calls),
        "approvals": _erase_approvals(tx, calls),
    }


def _erase_records(tx: Transaction, calls: Sequence[str]) -> int:
    test, ids = _among(calls)
    rows = tx.rows(f"SELECT id, record FROM toolcharter_trail WHERE {test}", ids)
    for id_, text in rows:
        record = json.loads(text)
        kept = _only(record, _RECORD_KEYS) | _NOBODY | {"erased": True}
        kept["attempts"] = [_only(each, _ATTEMPT_KEYS) for each in record["attempts"]]
        if "resolved" in record:
            finding = _only(record["resolved"], ("happened", "time"))
            kept["resolved"] = finding | {"by": MASK}
        if record["level"] is None:  # The model made this tool's name up.
            kept["tool"] = MASK
        tx.change(
            "UPDATE toolcharter_trail SET principal = NULL, scope = NULL, tool = ?,"
            " record = ? WHERE id = ?",
            (kept["tool"], json.dumps(kept), id_),
        )
    trail_index.forget(tx, [id_ for id_, _ in rows])
    return len(rows)


def _erase_writes(tx: Transaction, calls: Sequence[str]) -> int:
    found = operations.get_all(tx, _among(calls, "op_")[1])
    for each in found:
        # A row with a result is known to have ended in time, so JSON's null stays.
        result = each.result and "null"
        details = json.dumps(_only(each.read_details(), operations.LASTING_DETAILS))
        tx.change(
            "UPDATE toolcharter_operations SET summary = NULL, result = ?, details = ?"
            " WHERE id = ?",
            (result, details, each.id),
        )
    return len(found)


def _erase_approvals(tx: Transaction, calls: Sequence[str]) -> int:
    """A no still stands. Any other request is withdrawn, since nobody can read it."""
    test, ids = _among(calls, "ap_")
    sql = f"SELECT id, state, request FROM toolcharter_approvals WHERE {test}"
    rows = tx.rows(sql, ids)
    for id_, state, text in rows:
        if state != "denied":
            for table in ("approvals", "approval_notes"):
                tx.change(f"DELETE FROM toolcharter_{table} WHERE id = ?", (id_,))
            continue
        kept = _only(json.loads(text), _REQUEST_KEYS) | _NOBODY
        kept |= {"request": {"method": MASK, "url": MASK}, "shown_for": []}
        tx.change(
            "UPDATE toolcharter_approvals SET request = ?, decided_by = ? WHERE id = ?",
            (json.dumps(kept), MASK, id_),
        )
    tx.change(f"UPDATE toolcharter_approval_notes SET reason = NULL WHERE {test}", ids)
    return len(rows)


def _unrecorded(tx: Transaction, table: str, columns: str) -> list[Any]:
    return tx.rows(
        f"SELECT {_CALL_ID}, {columns} FROM toolcharter_{table} AS other"
        f" WHERE {_UNRECORDED}"
    )


def _among(calls: Sequence[str], prefix: str = "") -> tuple[str, tuple[str, ...]]:
    placeholders = ", ".join("?" * len(calls))
    return f"id IN ({placeholders})", tuple(prefix + call for call in calls)


def _only(stored: Mapping[str, Any], keys: Sequence[str]) -> dict[str, Any]:
    return {key: stored[key] for key in keys if key in stored}
