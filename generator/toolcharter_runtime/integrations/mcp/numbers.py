"""The SDK rounds a long number as it parses, so a call's own text is read again."""

import json
from typing import Any

from ...snapshot import Rounded, to_float


def call_with_rounding(message: str | bytes) -> tuple[object, Any] | None:
    """Returns a request's id and arguments if they hold a `Rounded` number."""
    numbers: list[float] = []

    def number(text: str) -> float:
        numbers.append(to_float(text))
        return numbers[-1]

    try:
        request = json.loads(message, parse_float=number)
        found = request["id"], request["params"]["arguments"]
    except (ValueError, RecursionError, LookupError, TypeError):
        return None  # The SDK answers whatever is not a call.
    is_call = isinstance(found[0], str | int) and isinstance(found[1], dict)
    return found if is_call and Rounded in map(type, numbers) else None
