"""Runs an expression, and takes a long sum or count in several runs.

The library stops after 10,000 loop steps in one run, and that cannot be changed.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from . import library
from .encoding import encode
from .library import MAX_CACHED, TooManySteps, Unevaluable
from .rewriting import EMPTY, call, rewritten
from .syntax import (
    Bind,
    Constant,
    FunctionCall,
    Loop,
    Name,
    Node,
    parse,
    with_children,
)
from .tracing import variables_of
from .values import to_cel

if TYPE_CHECKING:
    from .library import Program

MOST_ITEMS = 100_000  # of one sum or count
_ITEMS_PER_RUN = 500
_ITEMS = Name("@items")


def evaluate(source: str, data: Mapping[str, Any]) -> Any:
    """Returns Python values. An optional is its value, or None."""
    try:
        return library.run(program_of(source), data)
    except TooManySteps:
        return _Runs(data).evaluate(parse(source))


@lru_cache(MAX_CACHED)
def program_of(source: str) -> "Program":
    return _program(parse(source))


def _program(tree: Node) -> "Program":
    # The library cannot hand over an optional.
    result = Name("@value")
    is_optional = call("_==_", call("type", result), Constant("type", "optional_type"))
    content = FunctionCall("orValue", (result, Constant("null", None)), True)
    plain = call("_?_:_", is_optional, content, result)
    return library.load(encode(Bind(result.name, rewritten(tree), plain)))


class _Runs:
    """Builds the list of each `sum` and `size` beforehand, a part at a time."""

    def __init__(self, data: Mapping[str, Any]) -> None:
        self._data = dict(data)
        self._lists = 0
        self._failure: Unevaluable | None = None

    def evaluate(self, tree: Node) -> Any:
        program = _program(self._without_lists(tree, ()))
        try:
            return library.run(program, self._data)
        except Unevaluable as error:
            raise self._failure or error from None

    def _without_lists(self, node: Node, binds: tuple[Bind, ...]) -> Node:
        match node:
            case Loop():  # What lies within depends on the loop's variable.
                return node
            case Bind(name, value, body):
                bind = Bind(name, self._without_lists(value, binds), body)
                return replace(bind, body=self._without_lists(body, (*binds, bind)))
            case FunctionCall("sum" | "size" as function, (argument,)):
                source, steps = _apart(argument, binds)
                if steps != _ITEMS:
                    self._lists += 1
                    name = f"@list{self._lists}"
                    try:
                        items = self._built(source, steps, binds)
                        self._data[name] = (
                            items if function == "sum" else [0] * len(items)
                        )
                    except Unevaluable as error:  # It fails only what depends on it.
                        self._failure = error
                    return replace(node, arguments=(Name(name),))
        return with_children(node, lambda each: self._without_lists(each, binds))

    def _built(self, source: Node, steps: Node, binds: tuple[Bind, ...]) -> list[Any]:
        items = library.run(_program(_within(binds, source)), self._data)
        if not isinstance(items, list) or len(items) > MOST_ITEMS:
            raise Unevaluable(f"a sum or count takes a list of up to {MOST_ITEMS:,}")
        tree = _within(binds, steps)
        program, readings = _program(tree), variables_of(tree).fields
        # The library converts its data for each run, so the long list is left out.
        data = {
            name: to_cel(self._data[name], readings[name], "as given")
            for name in readings.keys() & self._data.keys()
        }
        built = []
        for at in range(0, len(items), _ITEMS_PER_RUN):
            part = {_ITEMS.name: items[at : at + _ITEMS_PER_RUN]}
            built += library.run(program, data | part)
        return built


def _apart(node: Node, binds: tuple[Bind, ...]) -> tuple[Node, Node]:
    """Splits a chain of `map` and `filter` into its first list and its steps."""
    if isinstance(node, Loop) and node.start == EMPTY:
        source, steps = _apart(node.over, binds)
        return source, replace(node, over=steps)
    later: set[str] = set()
    for bind in reversed(binds):
        later.add(bind.name)
        if Name(bind.name) == node:  # The chain goes on unless a name would be hidden.
            if later.isdisjoint(variables_of(bind.value).fields):
                return _apart(bind.value, binds)
            break
    return node, _ITEMS


def _within(binds: tuple[Bind, ...], node: Node) -> Node:
    for bind in reversed(binds):
        if bind.name in variables_of(node).fields:
            node = replace(bind, body=node)
    return node
