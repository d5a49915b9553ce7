"""The facts behind a call, as the trail keeps them and as a backtest gets them back.

A record's `facts` holds the values that guards read, by path. Its `sources` says
which parts of each variable those are, so that a field that the API left out can be
told from one that nobody asked for.
"""

from collections.abc import Callable
from typing import Any

from ..contract import JsonObject
from ..expressions import Unevaluable
from ..expressions.parts import WHOLE, Reading
from ..expressions.values import parts_read
from ..http.redaction import REDACTED
from .abridging import CUT, is_cut
from .masking import MASK
from .record import Source, TrailRecord

_EACH = "[]"
_FIELD = "."
_ABSENT = object()


def parts_text(reading: Reading) -> Any:
    """Returns a reading as JSON: True for a whole value, or else what is read in it."""
    if reading.whole:
        return True
    parts = {_FIELD + name: parts_text(each) for name, each in reading.fields.items()}
    return parts | ({_EACH: parts_text(reading.each)} if reading.each else {})


def recall(
    record: TrailRecord,
    name: str,
    wanted: Reading,
    lost: Callable[[str], Unevaluable],
    called: str | None = None,
) -> Any:
    """Returns a variable's value, with `lost(path)` for each part that was not kept.

    The paths that `lost` gets begin with `called`, if the variable has a new name.
    """
    source: Source = record.get("sources", {}).get(name, {})
    path = called or name
    if "reply" in source:
        return unspoilt(source["reply"], path, lost, wanted)
    if "parts" not in source or "facts" not in record:
        return _lost_below(wanted, path, lost)
    value = _nested(record["facts"], name, source["parts"])
    return _within(value, source["parts"], wanted, path, lost)


def unspoilt(
    value: Any, path: str, lost: Callable[[str], Unevaluable], wanted: Reading = WHOLE
) -> Any:
    """Returns a stored value, with `lost(path)` for each part that is cut or masked."""
    return _within(value, True, wanted, path, lost)


def is_whole(value: Any) -> bool:
    """Says whether a stored value has no part that is cut or masked."""
    if _is_cut_or_masked(value):
        return False
    inner = value.values() if isinstance(value, dict) else value
    return not isinstance(value, dict | list) or all(map(is_whole, inner))


def _is_cut_or_masked(value: Any) -> bool:
    is_masked = isinstance(value, str) and (MASK in value or REDACTED in value)
    return is_masked or is_cut(value)


def paths_of(name: str, value: Any, reading: Reading) -> JsonObject:
    return dict(parts_read(name, value, reading, unavailable=CUT))


def _nested(facts: JsonObject, path: str, parts: Any) -> Any:
    if path in facts or parts is True or _EACH in parts or not parts:
        return facts.get(path, _ABSENT)
    members = {
        key.removeprefix(_FIELD): _nested(facts, path + key, inner)
        for key, inner in parts.items()
    }
    return {name: value for name, value in members.items() if value is not _ABSENT}


def _within(
    value: Any,
    kept: Any,
    wanted: Reading,
    path: str,
    lost: Callable[[str], Unevaluable],
) -> Any:
    # Otherwise only `has` tests it.
    is_read = wanted.whole or wanted.fields or wanted.each
    if value is _ABSENT or value == CUT or (is_read and _is_cut_or_masked(value)):
        return lost(path)
    if not isinstance(value, dict | list):
        return value
    wanted = WHOLE if wanted.whole else wanted
    each = kept is True or kept.get(_EACH)
    if (wanted.whole and kept is not True) or (wanted.each and each is None):
        return lost(path)
    if isinstance(value, list):
        if not wanted.each:
            return []
        return [_within(v, each, wanted.each, path + _EACH, lost) for v in value]
    members = {}
    for name in {*wanted.fields, *(value if wanted.each else ())}:
        inner = kept is True or kept.get(_FIELD + name, each)
        reading = wanted.fields.get(name) or wanted.each
        assert reading is not None
        if inner is None:
            members[name] = lost(f"{path}.{name}")
        elif name in value:
            members[name] = _within(value[name], inner, reading, f"{path}.{name}", lost)
    return members


def _lost_below(wanted: Reading, path: str, lost: Callable[[str], Unevaluable]) -> Any:
    """Marks each wanted field as lost, so that a report can name the field."""
    if wanted.whole or wanted.each or not wanted.fields:
        return lost(path)
    fields = wanted.fields.items()
    return {name: _lost_below(inner, f"{path}.{name}", lost) for name, inner in fields}
