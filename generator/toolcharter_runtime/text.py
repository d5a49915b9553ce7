"""Text from a spec, an API or a model, made fit to show."""

import json
import re
from collections.abc import Callable, Iterable

# Python calls these printable, yet they show nothing. The two selectors that choose
# between text and emoji are left, since ordinary text is full of them.
_INVISIBLE = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0d"
    "\uffa0\U000e0100-\U000e01ef]"
)
_COMPACT = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


def compact_json(value: object) -> str:
    return _COMPACT.encode(value)


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def printable(text: str) -> str:
    """Escapes the characters that would control a terminal, or be invisible."""
    if not text.isprintable():
        text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    if text.isascii():
        return text
    return _INVISIBLE.sub(lambda found: ascii(found[0])[1:-1], text)


def nearest(word: str, options: Iterable[str]) -> str | None:
    """Returns the option that `word` most likely misspells, in any order of words."""
    import difflib  # Only a mistake needs it.

    def closest(spelling: Callable[[str], str]) -> tuple[float, str | None]:
        by_spelling = {spelling(each): each for each in choices}
        wanted = spelling(word[:200])
        for match in difflib.get_close_matches(wanted, by_spelling, n=1):
            likeness = difflib.SequenceMatcher(None, match, wanted).ratio()
            return likeness, by_spelling[match]
        return 0, None

    choices = list(options)
    as_typed, plain = closest(str.casefold)
    in_order, _ = closest(lambda name: "_".join(name_words(name)))
    in_any_order, reordered = closest(lambda name: "_".join(sorted(name_words(name))))
    return reordered if in_any_order > max(as_typed, in_order) else plain


def name_words(name: str) -> list[str]:
    """Returns the words of a name in any style, such as `amountRefunded`."""
    return re.findall(r"[^\W_]+", re.sub("(?<=[a-z0-9])(?=[A-Z])", " ", name).lower())


def duration_text(seconds: float) -> str:
    """Returns a duration as an overlay writes it: 90s, 15m, 24h, 7d."""
    if seconds > 86400 and seconds % 86400 == 0:
        return f"{seconds / 86400:g}d"
    for unit, size in (("h", 3600), ("m", 60)):
        if seconds >= size and seconds % size == 0:
            return f"{seconds / size:g}{unit}"
    return f"{seconds:g}s"
