"""What expressions ask of the arguments, as far as their text shows."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, NamedTuple, TypeAlias

from toolcharter_runtime.contract.schema_paths import Names
from toolcharter_runtime.expressions.syntax import (
    ORDERINGS,
    Bind,
    Collection,
    Constant,
    FunctionCall,
    Loop,
    Name,
    Node,
    Select,
    parse,
)

# "other" is any use that cannot be told: the author has the value in mind.
Demand: TypeAlias = Literal["at most", "at least", "one of", "none of", "other"]
_Aliases: TypeAlias = Mapping[str, Names | None]

# What holds of the left operand when the comparison is true, and when it is false.
_DEMANDS: dict[str, tuple[Demand, Demand]] = {
    "_<_": ("at most", "at least"),
    "_<=_": ("at most", "at least"),
    "_>_": ("at least", "at most"),
    "_>=_": ("at least", "at most"),
    "_!=_": ("none of", "one of"),
    **dict.fromkeys(
        ("_==_", "@in", "contains", "endsWith", "matches", "startsWith"),
        ("one of", "none of"),
    ),
}
_SAME_VALUE = ("double", "dyn", "int", "lowerAscii", "orValue", "trim", "upperAscii")


class Comparison(NamedTuple):
    path: Names  # in `args`; lists are passed through
    demand: Demand


def comparisons(sources: Iterable[str]) -> set[Comparison]:
    """Returns what the arguments must satisfy for these expressions to be true."""
    return {
        found for each in sources for found in _walk(parse(each), {"args": ()}, False)
    }


def arguments_among(sources: Iterable[str]) -> set[Names]:
    """The paths of those expressions that are just an argument."""
    return {path for each in sources if (path := _path(parse(each), {"args": ()}))}


def _walk(node: Node, aliases: _Aliases, negated: bool) -> Iterator[Comparison]:
    if (path := _path(node, aliases)) is not None:
        yield Comparison(path, "other")
        return
    match node:
        case FunctionCall("!_", (inner,)):
            yield from _walk(inner, aliases, not negated)
        case FunctionCall(function, (left, right)) if function in _DEMANDS:
            yield from _compared(function, left, right, aliases, negated)
            mirrored = negated != (function in ORDERINGS)
            yield from _compared(function, right, left, aliases, mirrored)
        case FunctionCall(_, arguments):
            for argument in arguments:
                yield from _walk(argument, aliases, negated)
        case Select(operand, _, mode) if mode != "has":
            yield from _walk(operand, aliases, negated)
        case Collection(_, entries):
            for entry in entries:
                yield from _walk(entry.value, aliases, negated)
        case Bind(name, value, body) | Loop(name, value, _, _, body):
            if (path := _path(value, aliases)) is None:
                yield from _walk(value, aliases, negated)
            yield from _walk(body, {**aliases, name: path}, negated)


def _compared(
    function: str, side: Node, other: Node, aliases: _Aliases, negated: bool
) -> Iterator[Comparison]:
    if (path := _path(side, aliases)) is None:
        yield from _walk(side, aliases, False)
        return
    demand = _DEMANDS[function][negated]
    if demand != "none of" or _lists_text(other):
        yield Comparison(path, demand)


def _lists_text(node: Node) -> bool:
    if isinstance(node, Collection):
        return any(_lists_text(entry.value) for entry in node.entries)
    return isinstance(node, Constant) and node.type == "string" and node.value != ""


def _path(node: Node, aliases: _Aliases) -> Names | None:
    match node:
        case Name(name):
            return aliases.get(name)
        case Select(operand, field, mode) if mode != "has":
            holder = _path(operand, aliases)
            return None if holder is None else (*holder, field)
        case Bind(name, value, body):
            return _path(body, {**aliases, name: _path(value, aliases)})
        case FunctionCall(function, (first, *_)) if function in _SAME_VALUE:
            return _path(first, aliases)
    return None
