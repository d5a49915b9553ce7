"""Pictures in replies, for hosts that can show one to a model."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from ...contract import file_types

MAX_BASE64_CHARACTERS = 5_000_000  # Providers take no more for one picture.
SHOWN = ("image/png", "image/jpeg", "image/gif", "image/webp")
_is_shown: ContextVar[bool] = ContextVar("shows_images", default=False)


@contextmanager
def whole() -> Iterator[None]:
    """Lets pictures exceed `max_bytes`, for a host that shows them as pictures."""
    previous = _is_shown.set(True)
    try:
        yield
    finally:
        _is_shown.reset(previous)


def room_for(content: bytes) -> int:
    """Returns how much base64 this content may take, whatever `max_bytes` says."""
    is_picture = _is_shown.get() and file_types.of_content(content) in SHOWN
    return MAX_BASE64_CHARACTERS if is_picture else 0
