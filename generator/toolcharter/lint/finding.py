"""What a check of one tool yields."""

from typing import NamedTuple

from toolcharter.overlay.model import Code
from toolcharter.overlay.section import Keys


class Finding(NamedTuple):
    code: Code
    keys: Keys  # in the tool
    message: str
    remedy: str
    # The first release did not give it, so an overlay of edition 1 may not fail on it.
    is_new: bool = False
