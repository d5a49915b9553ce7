"""Works out which parts of its variables an expression reads.

The library converts a whole variable for each evaluation, and fails if any part of it
is beyond CEL. So it is given only these parts. In doubt, a value is read whole.
"""

from functools import lru_cache

from .library import MAX_CACHED
from .parts import Reading


@lru_cache(MAX_CACHED)
def reading_of(source: str) -> dict[str, Reading]:
    """Returns the parts read of each variable. Raises `Unevaluable` for bad syntax."""
    from .syntax import parse  # These are slow to import, and few packages need them.
    from .tracing import variables_of

    return variables_of(parse(source)).fields


@lru_cache(MAX_CACHED)
def names_in(source: str) -> frozenset[str]:
    """Returns the variables that an expression needs from outside."""
    return frozenset(reading_of(source))
