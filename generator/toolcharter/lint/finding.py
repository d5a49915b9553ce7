"""What a check of one tool yields."""

from typing import NamedTuple

from toolcharter.overlay.model import Code
from toolcharter.overlay.section import Keys


class Finding(NamedTuple):
    code: Code
    keys: Keys  # in the tool
    message: str
    remedy: str
    since: int = 1  # An overlay of an earlier edition does not fail on it.
