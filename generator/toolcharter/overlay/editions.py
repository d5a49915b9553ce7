"""The defaults that differ between editions. Every key works in all of them."""

from typing import NamedTuple

_HOUR = 3600


class Edition(NamedTuple):
    repair: bool
    window: float
    honoured_for: float | None  # It applies under `honoured: true`. None is the window.
    runtime: str = "copied"
    locks_until_settled: bool = False
    after_uses_all: bool = False
    asks_after_denial: bool = False
    judges_first_page: bool = True  # It applies to a lookup that does not say.
    folds_uuids: bool = False
    sorts_inputs: bool = False  # Otherwise they come in the spec's order.


EDITIONS = {
    1: Edition(False, 24 * _HOUR, None),
    2: Edition(True, 20 * _HOUR, _HOUR),
    3: Edition(
        True,
        20 * _HOUR,
        _HOUR,
        runtime="installed",
        locks_until_settled=True,
        after_uses_all=True,
        asks_after_denial=True,
        judges_first_page=False,
        folds_uuids=True,
        sorts_inputs=True,
    ),
}
LATEST = max(EDITIONS)
