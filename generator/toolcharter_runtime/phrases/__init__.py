"""The catalogue of every fixed phrase that a model reads.

A phrase is text with `{name}` places. A key that ends in `.one` is the form for a
`count` of 1.
"""

import importlib
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeAlias

from . import en

Catalogue: TypeAlias = Mapping[str, str]

LANGUAGES = ("en", "pt")
PLACE = re.compile(r"\{([a-z_]+)\}")
# This is set for the length of a call, so that no check needs it as a parameter.
current: ContextVar[Catalogue] = ContextVar("phrases", default=en.PHRASES)


def catalogue(language: str = "en", own: Catalogue | None = None) -> Catalogue:
    """Returns a language's phrases under the overlay's own, with English for gaps."""
    phrases = dict(en.PHRASES)
    if language != "en" and language in LANGUAGES:
        phrases |= importlib.import_module(f".{language}", __name__).PHRASES
    return phrases | dict(own or {})


@contextmanager
def speaking(phrases: Catalogue) -> Iterator[None]:
    previous = current.set(phrases)
    try:
        yield
    finally:
        current.reset(previous)


def say(key: str, /, **values: object) -> str:
    """Fills in a phrase. It avoids `str.format`, which could read attributes."""
    phrases = current.get()
    text = (values.get("count") == 1 and phrases.get(f"{key}.one")) or phrases[key]
    return PLACE.sub(lambda place: str(values.get(place[1], place[0])), text)
