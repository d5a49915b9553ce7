"""Text from a spec, an API or a model, made fit to show."""

import difflib
import json
from collections.abc import Iterable

_COMPACT = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


def compact_json(value: object) -> str:
    return _COMPACT.encode(value)


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def printable(text: str) -> str:
    """Spell out control characters, so that text cannot drive a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def nearest(word: str, options: Iterable[str]) -> str | None:
    """The option that `word` most likely misspells."""
    by_folded = {option.casefold(): option for option in options}
    matches = difflib.get_close_matches(word[:200].casefold(), by_folded, n=1)
    return by_folded[matches[0]] if matches else None


def duration_text(seconds: float) -> str:
    """A duration as an overlay writes it: 90s, 15m, 24h, 7d."""
    if seconds > 86400 and seconds % 86400 == 0:
        return f"{seconds / 86400:g}d"
    for unit, size in (("h", 3600), ("m", 60)):
        if seconds >= size and seconds % size == 0:
            return f"{seconds / size:g}{unit}"
    return f"{seconds:g}s"
