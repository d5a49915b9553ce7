"""Rewrites a syntax tree so that the library gives exact answers at a linear cost.

The library's own operators cannot be replaced. So each one that could be inexact
first looks at the types of its operands, and calls a function of ours where it must.
A name that starts with @ cannot be written in an overlay.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import chain, repeat

from .numbers import OPERATORS
from .ordering import may_spell
from .syntax import (
    ORDERINGS,
    Bind,
    Collection,
    Constant,
    Entry,
    FunctionCall,
    Loop,
    Name,
    Node,
    with_children,
)

EMPTY = Collection("list", ())
_SLICE = 100  # The library copies a growing list at each step, so none grows longer.


def rewritten(node: Node, is_result: bool = True) -> Node:
    """`is_result` says that the node's value leaves the expression as it is."""
    match node:
        case Bind(name, value, body):
            is_only = is_result and body == Name(name)
            return Bind(name, rewritten(value, is_only), rewritten(body, is_result))
        case FunctionCall("_?_:_", (condition, *branches)):
            choices = (rewritten(each, is_result) for each in branches)
            return call("_?_:_", rewritten(condition, False), *choices)
        case FunctionCall(
            "_*_", (FunctionCall("_/_", quotient), factor)
        ) | FunctionCall("_*_", (factor, FunctionCall("_/_", quotient))):
            operands = (rewritten(each, False) for each in (*quotient, factor))
            return _once(tuple(operands), partial(_scaled, Constant("bool", is_result)))
        case FunctionCall("format", (Constant("string", text), Collection("list", _))):
            node = _with_plain_numbers(node, text)
        case FunctionCall("_==_" | "_!=_" | "join"):
            node = with_children(node, _in_any_order)
            assert isinstance(node, FunctionCall)
            return _exact(node, Constant("bool", is_result))
    passes_on = isinstance(node, Collection) or (
        isinstance(node, FunctionCall) and node.function in ("string", "_+_", "_-_")
    )
    node = with_children(node, lambda each: rewritten(each, is_result and passes_on))
    if isinstance(node, FunctionCall):
        return _exact(node, Constant("bool", is_result))
    return _in_slices(node) if isinstance(node, Loop) and node.start == EMPTY else node


def call(function: str, *arguments: Node) -> FunctionCall:
    return FunctionCall(function, arguments)


def _exact(node: FunctionCall, is_result: Constant) -> Node:
    name = node.function

    def arithmetic(left: Node, right: Node) -> Node:
        ours = call("@calculate", Constant("string", name), left, right, is_result)
        has_double = call("_||_", _is(left, "double"), _is(right, "double"))
        return call("_?_:_", has_double, ours, call(name, left, right))

    def ordering(left: Node, right: Node) -> Node:
        check = call("@check_order", left, right)
        return _checked(_is(left, "string"), check, call(name, left, right))

    def sorting(*lists: Node) -> Node:
        keys, first = lists[-1], call("_[_]", lists[-1], _int(0))
        is_text = call("_&&_", call("_!=_", keys, EMPTY), _is(first, "string"))
        return _checked(
            is_text, call("@check_sort", keys), replace(node, arguments=lists)
        )

    def equality(left: Node, right: Node) -> Node:
        mixed = call("_||_", _is_mixed(left, right), _is_mixed(right, left))
        check = call("@check_unlike", _list(left), _list(right))
        return _checked(mixed, check, call(name, left, right))

    def membership(item: Node, items: Node) -> Node:
        first = call("_[_]", items, _int(0))
        mixed = call("_||_", _is_mixed(item, first), _is_mixed(first, item))
        is_filled = call("_&&_", _is(items, "list"), call("_!=_", items, EMPTY))
        check = call("@check_unlike", _list(item), items)
        found = call(name, item, items)
        return call(
            "_||_", found, _checked(call("_&&_", is_filled, mixed), check, found)
        )

    def conversion(value: Node) -> Node:
        if name == "string":
            is_ours = _is(value, "double")
        else:
            is_ours = call("_||_", _is(value, "string"), _is(value, "int"))
        return call("_?_:_", is_ours, call(f"@{name}", value), call(name, value))

    written = {n.type for n in node.arguments if isinstance(n, Constant | Collection)}
    match name, len(node.arguments):
        case _, 2 if name in OPERATORS and written <= {"int", "double"}:
            return _once(node.arguments, arithmetic)
        case _, 2 if name in ORDERINGS and written <= {"string"}:
            return _once(node.arguments, ordering)
        case "_==_" | "_!=_", 2 if all(map(_may_be_respelt, node.arguments)):
            return _once(node.arguments, equality)
        case "@in", 2 if _may_be_respelt(node.arguments[0]):
            return _once(node.arguments, membership)
        case ("sort", 1) | ("@sortByAssociatedKeys", 2):
            return _once(node.arguments, sorting)
        case "double" | "string", 1:
            return _once(node.arguments, conversion)
        case "sum", 1:
            return call("@sum", *node.arguments, is_result)
    return node


def _in_any_order(node: Node) -> Node:
    """A list that is sorted to be compared or joined needs only a fixed order."""
    if isinstance(node, FunctionCall) and node.function == "sort":
        return with_children(node, lambda each: rewritten(each, False))
    return rewritten(node, False)


def _scaled(is_result: Constant, dividend: Node, divisor: Node, factor: Node) -> Node:
    has_double = call("_||_", _is(dividend, "double"), _is(divisor, "double"))
    ours = call("@scale", _list(dividend, divisor, factor))
    plain = _exact(call("_*_", call("_/_", dividend, divisor), factor), is_result)
    return call("_?_:_", has_double, ours, plain)


def _with_plain_numbers(node: FunctionCall, text: str) -> FunctionCall:
    """The library's `%s` keeps only six digits of a double."""
    template, values = node.arguments
    assert isinstance(values, Collection)
    verbs = [verb for verb in re.findall(r"%[.\d]*(.)", text) if verb != "%"]

    def plain(value: Node) -> Node:
        return call("_?_:_", _is(value, "double"), call("string", value), value)

    entries = (
        replace(entry, value=_once((entry.value,), plain)) if verb == "s" else entry
        for entry, verb in zip(values.entries, chain(verbs, repeat("")), strict=False)
    )
    return replace(node, arguments=(template, Collection("list", tuple(entries))))


def _may_be_respelt(node: Node) -> bool:
    if isinstance(node, Constant) and node.type == "string":
        return may_spell(node.value)
    if isinstance(node, Constant):
        return node.type in ("int", "double", "bool")
    return not isinstance(node, Collection)


def _is_mixed(text: Node, other: Node) -> Node:
    kinds = _list(*(Constant("type", name) for name in ("int", "double", "bool")))
    return call("_&&_", _is(text, "string"), call("@in", call("type", other), kinds))


def _in_slices(loop: Loop) -> Node:
    """Builds a short list for each slice of a long one, and joins them."""
    whole, index, gathered = Name("@whole"), Name("@index"), Name("@slices")
    size, length = call("size", whole), _int(_SLICE)
    start = call("_*_", index, length)
    end = call("math.@min", call("_+_", start, length), size)
    part = replace(loop, over=FunctionCall("slice", (whole, start, end), True))
    step = call("_+_", gathered, _list(part))
    count = call("_/_", call("_+_", size, _int(_SLICE - 1)), length)
    indexes = call("lists.range", count)
    slices = Loop(index.name, indexes, gathered.name, EMPTY, step, gathered)
    is_long = call("_>_", size, length)
    unsliced = _checked(
        is_long, call("@check_members", size), replace(loop, over=whole)
    )
    joined = FunctionCall("flatten", (slices,), True)
    choice = call("_?_:_", call("_&&_", is_long, _is(whole, "list")), joined, unsliced)
    return Bind(whole.name, loop.over, choice)


def _once(operands: tuple[Node, ...], build: Callable[..., Node]) -> Node:
    """Names the operands, so that `build` can use each often."""
    names = [f"@operand{at}" for at in range(len(operands))]
    node = build(*map(Name, names))
    for name, operand in reversed(list(zip(names, operands, strict=True))):
        node = Bind(name, operand, node)
    return node


def _checked(applies: Node, check: Node, node: Node) -> Node:
    """A check is true, or it fails and the node with it."""
    passes = call("_||_", call("!_", applies), check)
    return call("_?_:_", passes, node, Constant("null", None))


def _is(node: Node, name: str) -> Node:
    return call("_==_", call("type", node), Constant("type", name))


def _list(*items: Node) -> Collection:
    return Collection("list", tuple(Entry(None, item, False) for item in items))


def _int(value: int) -> Constant:
    return Constant("int", value)
