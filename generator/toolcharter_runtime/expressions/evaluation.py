"""Runs an expression, and takes a long sum or count in several runs.

The library stops after 10,000 loop steps in one run, and that cannot be changed.
"""

from collections.abc import Mapping
from contextlib import suppress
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

    def evaluate(self, tree: Node) -> Any:
        return library.run(_program(self._without_lists(tree, ())), self._data)

    def _without_lists(self, node: Node, binds: tuple[Bind, ...]) -> Node:
        match node:
            case Loop():  # What lies within depends on the loop's variable.
                return node
            case Bind(name, value, body):
                bind = Bind(name, self._without_lists(value, binds), body)
                return replace(bind, body=self._without_lists(body, (*binds, bind)))
            case FunctionCall("sum" | "size", (Loop(start=start) as loop,)) if (
                start == EMPTY
            ):
                self._lists += 1
                name = f"@list{self._lists}"
                with suppress(Unevaluable):  # It fails only what depends on it.
                    items = self._built(loop, binds)
                    is_sum = node.function == "sum"
                    self._data[name] = items if is_sum else [0] * len(items)
                return replace(node, arguments=(Name(name),))
        return with_children(node, lambda each: self._without_lists(each, binds))

    def _built(self, loop: Loop, binds: tuple[Bind, ...]) -> list[Any]:
        source, steps = _apart(loop)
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
            part = {"@items": items[at : at + _ITEMS_PER_RUN]}
            built += library.run(program, data | part)
        return built


def _apart(node: Node) -> tuple[Node, Node]:
    """Splits a chain of `map` and `filter` into its first list and its steps."""
    if not isinstance(node, Loop) or node.start != EMPTY:
        return node, Name("@items")
    source, steps = _apart(node.over)
    return source, replace(node, over=steps)


def _within(binds: tuple[Bind, ...], node: Node) -> Node:
    for bind in reversed(binds):
        if bind.name in variables_of(node).fields:
            node = replace(bind, body=node)
    return node
