"""The default name of each argument, and which names can be used at all."""

import re
from collections import Counter
from collections.abc import Sequence

from toolcharter.overlay.names import unaccented

MAX_LENGTH = 64
_ODD = r"[^A-Za-z0-9_.-]+"
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


def can_be_sent(location: str, name: str) -> bool:
    return location != "header" or bool(_HEADER_NAME.fullmatch(name))


def argument_names(wire: Sequence[tuple[str, str]]) -> list[str]:
    """Returns one distinct name for each (location, wire name), without accents."""
    former = former_names(wire)
    if all(name.isascii() for _, name in wire):
        return former
    respelt = former_names([(location, unaccented(name)) for location, name in wire])
    # No other argument's name may move to make room.
    return [
        old if name.isascii() or new in former else new
        for (_, name), old, new in zip(wire, former, respelt, strict=True)
    ]


def former_names(wire: Sequence[tuple[str, str]]) -> list[str]:
    """Returns the first release's names, in which `situação` was `situa_o`.

    If names clash, the body's keeps its name and the others get a prefix.
    """
    aliases = [_alias(name) for _, name in wire]
    pairs = {(a, location) for a, (location, _) in zip(aliases, wire, strict=True)}
    locations = Counter(alias for alias, _ in pairs)
    wanted = [
        f"{location}_{alias}" if locations[alias] > 1 and location != "body" else alias
        for alias, (location, _) in zip(aliases, wire, strict=True)
    ]

    names: dict[int, str] = {}
    taken: set[str] = set()
    # A name that needed no change is never displaced by one that did.
    for index in sorted(range(len(wire)), key=lambda i: wanted[i] != wire[i][1]):
        name, serial = wanted[index][:MAX_LENGTH], 1
        while name in taken:
            serial += 1
            name = f"{wanted[index][: MAX_LENGTH - 1 - len(str(serial))]}_{serial}"
        taken.add(name)
        names[index] = name
    return [names[index] for index in range(len(wire))]


def _alias(name: str) -> str:
    spelt = name.replace("<", "_lt").replace(">", "_gt")
    trimmed = re.sub(f"^{_ODD}|{_ODD}$", "", spelt)
    return re.sub(_ODD, "_", trimmed) or "argument"
