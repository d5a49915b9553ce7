"""Long values, cut down for a person who can open them in full."""

from typing import Any

_MOST_ITEMS = 20
_MOST_MEMBERS = 100


def excerpt(value: Any, longest: int) -> Any:
    """Each value is cut on its own, so that a long one cannot hide the next.

    A cut says how large the whole is, in figures, which need no translation.
    """
    if isinstance(value, str):
        return value if len(value) <= longest else f"{value[:longest]}…[{len(value)}]"
    if isinstance(value, list):
        items = [excerpt(item, longest) for item in value[:_MOST_ITEMS]]
        return items if len(value) <= _MOST_ITEMS else [*items, f"…[{len(value)}]"]
    if isinstance(value, dict):
        members = {
            excerpt(name, longest): excerpt(member, longest)
            for name, member in list(value.items())[:_MOST_MEMBERS]
        }
        is_whole = len(members) == len(value)
        return members if is_whole else members | {"…": f"[{len(value)}]"}
    return value
