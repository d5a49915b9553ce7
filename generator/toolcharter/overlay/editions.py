"""The defaults that differ between editions. Every key works in all of them."""

from typing import NamedTuple

_HOUR = 3600


class Edition(NamedTuple):
    repair: bool
    window: float
    honoured_for: float | None  # under `honoured: true`; None: the window
    heeds_new_warnings: bool  # under --strict


EDITIONS = {
    1: Edition(False, 24 * _HOUR, None, False),
    2: Edition(True, 20 * _HOUR, _HOUR, True),
}
LATEST = max(EDITIONS)
