"""Follows an expression's syntax tree to the parts of its variables that it reads."""

from collections.abc import Mapping
from typing import TypeAlias

from .parts import Reading
from .syntax import (
    Bind,
    Collection,
    Constant,
    FunctionCall,
    Loop,
    Name,
    Node,
    Select,
)

# Functions whose result is made of their arguments, or of the first alone.
_JOINING = frozenset({"_+_", "dyn", "optional.of", "or", "orValue", "value"})
_REARRANGING = frozenset({"@sortByAssociatedKeys", "reverse", "slice"})

# Where a result may come from, each with the number of lists built around it since.
_Origins: TypeAlias = set[tuple[Reading, int]]
_Scope: TypeAlias = Mapping[str, _Origins]


def variables_of(tree: Node) -> Reading:
    variables = Reading()
    _read_whole(_Tracer(variables).trace(tree, {}))
    variables.settle()
    return variables


class _Tracer:
    def __init__(self, variables: Reading) -> None:
        self._variables = variables

    def trace(self, node: Node, scope: _Scope) -> _Origins:
        match node:
            case Name(name) if name in scope:
                return scope[name]
            case Name(name):
                return {(self._variables.of_field(name), 0)}
            case Select():
                return self._select(node, scope)
            case FunctionCall():
                return self._call(node, scope)
            case Collection("list", entries):
                items = (self.trace(entry.value, scope) for entry in entries)
                return {(each, lists + 1) for item in items for each, lists in item}
            case Collection(_, entries):
                for part in (p for e in entries for p in (e.key, e.value) if p):
                    _read_whole(self.trace(part, scope))
            case Bind(name, value, body):
                return self.trace(body, {**scope, name: self.trace(value, scope)})
            case Loop():
                return self._loop(node, scope)
        return set()

    def _select(self, node: Select, scope: _Scope) -> _Origins:
        holders = self.trace(node.operand, scope)
        found = [holder.of_field(node.field) for holder, lists in holders if not lists]
        for each in found:
            each.may_be_absent |= node.mode != "plain"
        return set() if node.mode == "has" else {(each, 0) for each in found}

    def _loop(self, node: Loop, scope: _Scope) -> _Origins:
        item = _items(self.trace(node.over, scope))
        start = self.trace(node.start, scope)
        inner = {**scope, node.variable: item, node.accumulator: start}
        gathered = start | self.trace(node.step, inner)
        return self.trace(node.result, {**scope, node.accumulator: gathered})

    def _call(self, node: FunctionCall, scope: _Scope) -> _Origins:
        name = node.function
        traced = [self.trace(argument, scope) for argument in node.arguments]
        first, *others = traced or [set()]
        if name in _JOINING:
            return first.union(*others)
        if name == "_?_:_":
            _read_whole(first)
            return others[0] | others[1]
        if name in ("_==_", "_!=_") and Constant("null", None) in node.arguments:
            for each, _ in first.union(*others):
                each.compared_with_null = True
            return set()
        _read_whole(set().union(*others))
        if name in _REARRANGING:
            return first
        if name in ("_[_]", "_[?_]", "first", "last"):
            return _items(first)
        if name == "size":
            _items(first)
        elif name != "hasValue":
            _read_whole(first)
        return set()


def _items(origins: _Origins) -> _Origins:
    return {(of, lists - 1) if lists else (of.of_each(), 0) for of, lists in origins}


def _read_whole(origins: _Origins) -> None:
    for each, _ in origins:
        each.whole = True
