"""Which way an edit moves an expression, where only its constants differ."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import Enum
from fractions import Fraction
from typing import Any, TypeAlias

from toolcharter_runtime.expressions import Unevaluable
from toolcharter_runtime.expressions.syntax import (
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


class Move(Enum):
    """How the new value compares with the old, for every input. False is below true."""

    SAME = "same"
    UP = "looser"
    DOWN = "stricter"
    UNSURE = "changed"

    def __neg__(self) -> "Move":
        return {Move.UP: Move.DOWN, Move.DOWN: Move.UP}.get(self, self)


# For each argument: 1 if the result rises with it, -1 if it falls, and else 0.
_SLOPES = {
    **dict.fromkeys(("_&&_", "_||_", "_+_"), (1, 1)),
    **dict.fromkeys(("_<_", "_<=_"), (-1, 1)),
    **dict.fromkeys(("_>_", "_>=_", "_-_"), (1, -1)),
    **dict.fromkeys(("!_", "-_"), (-1,)),
    **dict.fromkeys(("int", "double"), (1,)),
    **dict.fromkeys(("math.@min", "math.@max"), (1, 1)),
    "_?_:_": (0, 1, 1),
    "orValue": (0, 1),
}
_ORDERED = ("bool", "int", "uint", "double")
_MILLISECONDS = {"h": 3_600_000, "m": 60_000, "s": 1000, "ms": 1}
_SPAN = re.compile(r"([0-9]+(?:\.[0-9]+)?)(h|ms|m|s)")


@dataclass(frozen=True, eq=False)
class _Term:
    """A node, with the names that `cel.bind` and loops give it."""

    node: Node
    scope: "_Scope"

    def part(self, node: Node) -> "_Term":
        """Returns a child of this node, or the value that the child names."""
        scope = self.scope
        while isinstance(node, Bind):
            scope = {**scope, node.name: _Term(node, scope).part(node.value)}
            node = node.body
        if isinstance(node, Name) and node.name in scope:
            return scope[node.name]
        return _Term(node, scope)


_Scope: TypeAlias = Mapping[str, _Term]


def move_of(old: str, new: str) -> Move:
    if old == new:
        return Move.SAME
    outside = _Term(Name(""), {})
    try:
        return _Comparison().move(outside.part(parse(old)), outside.part(parse(new)))
    except (Unevaluable, RecursionError):
        return Move.UNSURE


class _Comparison:
    def __init__(self) -> None:
        # Named values can use each other many times over, so each pair is judged once.
        self._known: dict[tuple[_Term, _Term], Move] = {}

    def move(self, old: _Term, new: _Term) -> Move:
        if (old, new) not in self._known:
            self._known[old, new] = self._move(old, new)
        return self._known[old, new]

    def _move(self, old: _Term, new: _Term) -> Move:
        match old.node, new.node:
            case Constant(kind, was), Constant(other, now) if kind == other:
                return _order(was, now) if kind in _ORDERED else _equal(was, now)
            case Name(was), Name(now):
                return _equal(was, now)
            case Select() as was, Select() as now:
                operands = self.move(old.part(was.operand), new.part(now.operand))
                shape = _equal((was.field, was.mode), (now.field, now.mode))
                return _together([shape, _sloped(operands, 0)])
            case Collection(), Collection():
                return _together(_sloped(each, 0) for each in self._entries(old, new))
            case FunctionCall() as was, FunctionCall() as now:
                if _signature(was) == _signature(now):
                    before = [old.part(each) for each in was.arguments]
                    after = [new.part(each) for each in now.arguments]
                    return self._call(was.function, before, after)
            case Loop() as was, Loop() as now:
                return self._loop(old, was, new, now)
        return Move.UNSURE

    def _call(self, function: str, old: list[_Term], new: list[_Term]) -> Move:
        moves = [self.move(*pair) for pair in zip(old, new, strict=True)]
        if set(moves) <= {Move.SAME}:
            return Move.SAME
        slopes = _SLOPES.get(function, ())
        match function, [each.node for each in old], [each.node for each in new]:
            case "duration" | "timestamp", [Constant(_, was)], [Constant(_, now)]:
                read = _span if function == "duration" else _instant
                return _order(read(str(was)), read(str(now)))
            case "@in", _, _:
                members = self._members(old[1], new[1])
                return _together([_sloped(moves[0], 0), members])
            case "_[_]", [Collection(), _], [Collection(), _]:
                return _together([*self._entries(old[0], new[0]), _sloped(moves[1], 0)])
            case "_*_", _, _:
                # A factor that the call gives may be negative, and turn the move round.
                slopes = _sign(new[1]), _sign(old[0])
            case "_/_", _, _:
                slopes = _sign(new[1]), 0
            case "_<_" | "_<=_" | "_>_" | "_>=_", _, _:
                moves = list(map(_as_bound, moves, old, new))
        if len(slopes) != len(moves):
            return Move.UNSURE
        return _together(map(_sloped, moves, slopes))

    def _entries(self, old: _Term, new: _Term) -> list[Move]:
        """Returns the move of each value of two lists or maps with the same keys."""
        was, now = old.node, new.node
        assert isinstance(was, Collection)
        assert isinstance(now, Collection)
        if (was.type, len(was.entries)) != (now.type, len(now.entries)):
            return [Move.UNSURE]
        moves = []
        for before, after in zip(was.entries, now.entries, strict=True):
            moves.append(_equal(before.is_optional, after.is_optional))
            moves.append(self.move(old.part(before.value), new.part(after.value)))
            if before.key and after.key:
                keys = self.move(old.part(before.key), new.part(after.key))
                moves.append(_sloped(keys, 0))
        return moves

    def _members(self, old: _Term, new: _Term) -> Move:
        """Returns UP for a list of constants that grew, and DOWN if it shrank."""
        was, now = _constants(old), _constants(new)
        if was is None or now is None:
            return _sloped(self.move(old, new), 0)
        return _order(was, now)

    def _loop(self, old: _Term, was: Loop, new: _Term, now: Loop) -> Move:
        # No expression can spell these names, so they equal only each other.
        item, total = (
            _Term(Name(f"{role} {id(old)} {id(new)}"), {}) for role in ("item", "total")
        )
        before, after = (
            _Term(loop, {**term.scope, loop.variable: item, loop.accumulator: total})
            for term, loop in ((old, was), (new, now))
        )
        step = self.move(before.part(was.step), after.part(now.step))
        result = self.move(before.part(was.result), after.part(now.result))
        shape = [_equal(was.start, now.start), _sloped(result, 0)]
        lists = old.part(was.over), new.part(now.over)
        if isinstance(was.start, Constant) and was.start.type == "bool":
            # `all` starts as true and holds less often over more items than `exists`.
            members = _sloped(self._members(*lists), -1 if was.start.value else 1)
            return _together([*shape, step, members])
        return _together([*shape, _sloped(step, 0), _sloped(self.move(*lists), 0)])


def _signature(call: FunctionCall) -> tuple[str, bool, int]:
    return call.function, call.is_method, len(call.arguments)


def _together(moves: Iterable[Move]) -> Move:
    found = set(moves) - {Move.SAME}
    return Move.UNSURE if len(found) > 1 else next(iter(found), Move.SAME)


def _sloped(move: Move, slope: int) -> Move:
    if move is Move.SAME or slope > 0:
        return move
    return -move if slope else Move.UNSURE


def _equal(old: object, new: object) -> Move:
    return Move.SAME if old == new else Move.UNSURE


def _order(old: Any, new: Any) -> Move:
    """Returns the move between two values. None is one that could not be read."""
    if old is None or new is None:
        return Move.UNSURE
    if old < new:
        return Move.UP
    return Move.DOWN if old > new else _equal(old, new)


def _as_bound(move: Move, old: _Term, new: _Term) -> Move:
    """In a comparison, 100 and 99.5 have an order although their types differ."""
    return _order(_number(old), _number(new)) if move is Move.UNSURE else move


def _number(term: _Term) -> float | None:
    match term.node:
        case Constant("int" | "uint" | "double", int(value) | float(value)):
            return value
    return None


def _sign(term: _Term) -> int:
    number = _number(term) or 0
    return (number > 0) - (number < 0)


def _constants(term: _Term) -> set[Constant] | None:
    if not isinstance(term.node, Collection) or term.node.type != "list":
        return None
    items = [term.part(entry.value).node for entry in term.node.entries]
    constants = [each for each in items if isinstance(each, Constant)]
    return set(constants) if len(constants) == len(items) else None


def _span(text: str) -> Fraction | None:
    if not text or _SPAN.sub("", text):
        return None
    spans = (
        Fraction(number) * _MILLISECONDS[unit] for number, unit in _SPAN.findall(text)
    )
    return sum(spans, Fraction())


def _instant(text: str) -> datetime | None:
    try:
        instant = datetime.fromisoformat(text)
    except ValueError:
        return None
    # Python drops digits past the sixth, so fractions of a second are not compared.
    return instant if instant.tzinfo and "." not in text else None
