"""The values that a call is about: its arguments, its context and its result's ids."""

import functools
import json
import re
from collections.abc import Mapping
from typing import Any

from ..http.request.styles import scalar_text
from .masking import MASK

_ID_NAME = re.compile(r"(?i:(?:\b|_)(?:id|uuid|guid|key|number)s?$)|[a-z]I[dD]s?$")
# An id is often named after what it points to, as in `"charge": "ch_1"`.
_ID_TEXT = re.compile(r"[^\s\d]*+\d\S*|[a-z]+_[a-z]*+[A-Z]\S*")


def mentions(record: Mapping[str, Any]) -> set[str]:
    """Returns each value as text, so that 42 and "42" are one id."""
    found = values_in([record.get("arguments"), record.get("context")])
    _collect(record.get("result", {}).get("data"), False, found)
    return found


def values_in(value: object) -> set[str]:
    """Returns every text and number in a JSON value, at any depth."""
    found: set[str] = set()
    _collect(value, None, found)
    return found


def as_stored(text: str) -> str:
    """Returns the letters that this text has inside stored JSON."""
    return json.dumps(text)[1:-1]


@functools.lru_cache(maxsize=1024)
def _names_an_id(name: str) -> bool:
    return _ID_NAME.search(name) is not None


def _collect(value: object, is_id: bool | None, found: set[str]) -> None:
    """Adds the ids in `value` to `found`, or every value if `is_id` is None."""
    if isinstance(value, str):
        if value != MASK and (is_id is not False or _ID_TEXT.fullmatch(value)):
            found.add(value)
    elif isinstance(value, dict):
        for name, inner in value.items():
            _collect(inner, None if is_id is None else _names_an_id(name), found)
    elif isinstance(value, list):
        for item in value:
            _collect(item, is_id, found)
    elif is_id is not False and type(value) in (int, float):
        found.add(scalar_text(value))
