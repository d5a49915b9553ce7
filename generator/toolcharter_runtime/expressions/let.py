"""How a contract's expression holds the `let` values that it uses: in `cel.bind`s."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

Let: TypeAlias = Mapping[str, str]


def wrapped(source: str, names: Sequence[str], let: Let) -> str:
    """Returns the source with these values bound around it, the first outermost."""
    if not names:
        return source
    heads = "".join(_head(name, let) for name in names)
    return heads + _closable(source) + ")" * len(names)


def unwrapped(source: str, let: Let) -> tuple[list[str], str]:
    """Undoes `wrapped`. Returns the names that it bound, and the source as written."""
    names = []
    while name := next((n for n in let if source.startswith(_head(n, let))), None):
        if not source.endswith(")"):
            break
        names.append(name)
        source = source[len(_head(name, let)) : -1]
    return names, source.removesuffix("\n") if names else source


def _head(name: str, let: Let) -> str:
    return f"cel.bind({name}, {_closable(let[name])}, "


def _closable(source: str) -> str:
    """Ends a comment, which would swallow what follows."""
    return f"{source}\n" if "//" in source else source
