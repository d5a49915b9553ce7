"""The index that tells which stretches of the trail may mention a value.

A row holds a four-byte hash of each value that a few hundred records mention. A search
reads these rows, and then only the stretches that match. An entry for each value would
instead cost every call several scattered page writes.

The newest records have no row yet, and are always read. If a record is saved or
changed inside a stretch, by a package of any release, a trigger gives it a row of its
own. A row without hashes matches every value.
"""

import json
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from ...trail.mentions import mentions
from ..database import POSITION, Transaction

# The trigger shares this lock, so no record is saved unnoticed while a stretch ends.
LOCK = "trail index"
LAST_ID = "g"  # It sorts after every hexadecimal id.

_RECORDS = 256  # A stretch has this many records.
_HELD_BACK = 64  # The newest calls may be running, and would each need a row.
_ROWS_AT_ONCE = 32
_END = "coalesce((SELECT max(last_id) FROM toolcharter_trail_index), '')"
_NTH_NEW = f"SELECT id FROM toolcharter_trail WHERE id > {_END} ORDER BY id LIMIT 1"
_SELECT = "SELECT first_id, last_id, salt FROM toolcharter_trail_index WHERE "


class Stretch(NamedTuple):
    """The records from one id to another, both included."""

    first_id: str
    last_id: str
    salt: str = ""  # It tells apart the rows of a record that changed twice.


def is_due(tx: Transaction) -> bool:
    """Says whether enough new records wait to make a stretch."""
    return bool(tx.rows(f"{_NTH_NEW} OFFSET ?", (_RECORDS + _HELD_BACK - 1,)))


def extend(tx: Transaction) -> None:
    """Adds the next stretch, without hashes. Hold `LOCK`."""
    tx.change(
        "INSERT INTO toolcharter_trail_index (first_id, last_id, salt)"
        f" SELECT {_END}, id, '' FROM ({_NTH_NEW} OFFSET ?) AS edge",
        (_RECORDS - 1,),
    )


def missing_hashes(tx: Transaction) -> list[tuple[bytes, Stretch]]:
    """Works out the hashes for some of the rows that have none."""
    rows = tx.rows(_SELECT + "hashes IS NULL LIMIT ?", (_ROWS_AT_ONCE,))
    return [(_hashes(tx, stretch), stretch) for stretch in map(Stretch._make, rows)]


def save_hashes(tx: Transaction, found: Sequence[tuple[bytes, Stretch]]) -> None:
    for hashes, stretch in sorted(found):
        tx.change(
            "UPDATE toolcharter_trail_index SET hashes = ?"
            " WHERE last_id = ? AND salt = ?",
            (hashes, stretch.last_id, stretch.salt),
        )


def stretches_with(tx: Transaction, value: str, first: str, last: str) -> list[Stretch]:
    """Returns the stretches that may mention the value, those that end last first."""
    # The end is read first, so a stretch that is added meanwhile is not skipped.
    ((end,),) = tx.rows(f"SELECT {_END}")
    rows = tx.rows(
        _SELECT + "last_id >= ? AND first_id <= ?"
        f" AND (hashes IS NULL OR {POSITION}(hashes, ?) > 0) ORDER BY last_id DESC",
        (first, last, _hash(value)),
    )
    return [Stretch(end, LAST_ID), *map(Stretch._make, rows)]


def forget(tx: Transaction, record_ids: Sequence[str]) -> None:
    """Drops the hashes that erased records may have left. They are worked out anew."""
    if record_ids:
        tx.change(
            "UPDATE toolcharter_trail_index SET hashes = NULL WHERE "
            + " OR ".join(["? BETWEEN first_id AND last_id"] * len(record_ids)),
            tuple(record_ids),
        )


def prune(tx: Transaction) -> None:
    tx.change(
        "DELETE FROM toolcharter_trail_index"
        " WHERE last_id < (SELECT min(id) FROM toolcharter_trail)"
    )


def _hashes(tx: Transaction, stretch: Stretch) -> bytes:
    values: set[str] = set()
    sql = "SELECT record FROM toolcharter_trail WHERE id >= ? AND id <= ?"
    for (text,) in tx.rows(sql, stretch[:2]):
        with suppress(ValueError):  # One damaged record must not stop the index.
            values |= mentions(json.loads(text))
    return b"".join(map(_hash, values))


def _hash(value: str) -> bytes:
    return zlib.crc32(value.encode("utf-8", "surrogatepass")).to_bytes(4)
