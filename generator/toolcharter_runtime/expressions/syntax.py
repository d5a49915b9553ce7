"""The library's syntax tree, which it hands over only as protobuf bytes.

The field numbers are those of `cel.expr.ParsedExpr`. Macros arrive expanded.
"""

import struct
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

from .library import Unevaluable, parsed

NAMESPACES = frozenset({"base64", "cel", "lists", "math", "optional", "strings"})
ORDERINGS = ("_<_", "_<=_", "_>_", "_>=_")
TYPE_NAMES = frozenset(
    {"bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type"}
    | {"google", "optional_type", "uint"}  # google.protobuf.Timestamp
)
_TAKEN = """
    args confirmed context headers now prepared principal response status
    as break const continue else false for function if import in let loop namespace
    null package return true var void while
"""
# Names that a lookup or a named value cannot take.
RESERVED = NAMESPACES | TYPE_NAMES | frozenset(_TAKEN.split())


@dataclass(frozen=True)
class Constant:
    type: str
    value: Any


@dataclass(frozen=True)
class Name:
    name: str


@dataclass(frozen=True)
class Select:
    """`a.b`, `a.?b` or `has(a.b)`; `a['b']` and `a[?'b']` are `indexed`."""

    operand: "Node"
    field: str
    mode: Literal["plain", "optional", "has"]
    indexed: bool = False


@dataclass(frozen=True)
class FunctionCall:
    function: str  # an operator is spelt like _+_
    arguments: tuple["Node", ...]
    is_method: bool = False  # of the first argument


@dataclass(frozen=True)
class Entry:
    """Of a list or a map. An optional one is left out when it has no value."""

    key: "Node | None"
    value: "Node"
    is_optional: bool


@dataclass(frozen=True)
class Collection:
    type: Literal["list", "map"]
    entries: tuple[Entry, ...]


@dataclass(frozen=True)
class Bind:
    name: str
    value: "Node"
    body: "Node"


@dataclass(frozen=True)
class Loop:
    """What `all`, `exists`, `filter` and `map` expand to."""

    variable: str
    over: "Node"
    accumulator: str
    start: "Node"
    step: "Node"
    result: "Node"
    condition: "Node" = Constant("bool", True)  # for going on


Node: TypeAlias = Constant | Name | Select | FunctionCall | Collection | Bind | Loop
_Message: TypeAlias = defaultdict[int, list[Any]]


def parse(source: str) -> Node:
    return _node(_message(_message(parsed(source))[2][0])[2][0])


def with_children(node: Node, change: Callable[[Node], Node]) -> Node:
    """Returns the node with each of its direct children changed."""
    match node:
        case Select(operand):
            return replace(node, operand=change(operand))
        case FunctionCall(_, arguments):
            return replace(node, arguments=tuple(map(change, arguments)))
        case Collection(kind, entries):
            changed = (
                Entry(
                    each.key and change(each.key), change(each.value), each.is_optional
                )
                for each in entries
            )
            return Collection(kind, tuple(changed))
        case Bind(name, value, body):
            return Bind(name, change(value), change(body))
        case Loop(over=over, step=step):  # A macro writes the other parts itself.
            return replace(node, over=change(over), step=change(step))
    return node


def _node(data: bytes) -> Node:
    ((kind, (content,)),) = ((n, v) for n, v in _message(data).items() if n != 2)
    parts = _message(content)
    match kind:
        case 3:
            return _constant(parts)
        case 4:
            name = _text(parts, 1)
            return Constant("type", name) if name in TYPE_NAMES else Name(name)
        case 5:
            operand = _node(parts[1][0])
            if isinstance(operand, Constant) and operand.type == "type":
                return Constant("type", f"{operand.value}.{_text(parts, 2)}")
            return Select(operand, _text(parts, 2), "has" if parts[3] else "plain")
        case 6:
            return _call(parts)
        case 7:
            optional = _numbers(b"".join(parts[2]))
            items = enumerate(map(_node, parts[1]))
            entries = (Entry(None, item, at in optional) for at, item in items)
            return Collection("list", tuple(entries))
        case 8 if not parts[1]:
            return Collection("map", tuple(map(_entry, parts[2])))
        case 9:
            return _comprehension(parts)
    raise Unevaluable(f"Syntax error: there is no type '{_text(parts, 1)}' to build")


def _constant(parts: _Message) -> Constant:
    ((kind, (raw,)),) = parts.items()
    match kind:
        case 1:
            return Constant("null", None)
        case 2:
            return Constant("bool", bool(raw))
        case 3:
            return Constant("int", raw - 2**64 if raw >= 2**63 else raw)
        case 4:
            return Constant("uint", raw)
        case 5:
            return Constant("double", struct.unpack("<d", raw)[0])
        case 6:
            return Constant("string", raw.decode())
    return Constant("bytes", raw)


def _call(parts: _Message) -> Node:
    function = _text(parts, 2)
    arguments = tuple(map(_node, parts[1] + parts[3]))
    match function, arguments:
        case "_?._" | "_[?_]", (operand, Constant("string", field)):
            return Select(operand, field, "optional", indexed=function != "_?._")
        case "_[_]", (operand, Constant("string", field)):
            return Select(operand, field, "plain", indexed=True)
        case "@in", (Constant("string", key), Name("context") as context):
            return Select(context, key, "has", indexed=True)
        case _, (Name(namespace), *rest) if parts[1] and namespace in NAMESPACES:
            return FunctionCall(f"{namespace}.{function}", tuple(rest))
    return FunctionCall(function, arguments, is_method=bool(parts[1]))


def _entry(data: bytes) -> Entry:
    parts = _message(data)
    return Entry(_node(parts[3][0]), _node(parts[4][0]), bool(parts[5]))


def _comprehension(parts: _Message) -> Node:
    variable, accumulator = _text(parts, 1), _text(parts, 3)
    if taken := {variable, accumulator} & (TYPE_NAMES | NAMESPACES):
        raise Unevaluable(f"Syntax error: '{min(taken)}' is one of CEL's own names")
    if "context" in (variable, accumulator):
        raise Unevaluable("Syntax error: 'context' is the name of the host's values")
    over, start, step, result = (_node(parts[number][0]) for number in (2, 4, 6, 7))
    if variable == "#unused":
        return Bind(accumulator, start, result)
    return Loop(variable, over, accumulator, start, step, result, _node(parts[5][0]))


def _text(parts: _Message, number: int) -> str:
    return b"".join(parts[number]).decode()


def _message(data: bytes) -> _Message:
    fields: _Message = defaultdict(list)
    at = 0
    while at < len(data):
        tag, at = _varint(data, at)
        value: int | bytes
        if tag & 7 == 0:
            value, at = _varint(data, at)
        else:
            size, at = _varint(data, at) if tag & 7 == 2 else (8, at)
            value, at = data[at : at + size], at + size
        fields[tag >> 3].append(value)
    return fields


def _numbers(packed: bytes) -> set[int]:
    numbers, at = set(), 0
    while at < len(packed):
        number, at = _varint(packed, at)
        numbers.add(number)
    return numbers


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while data[at] & 0x80:
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
    return value | data[at] << shift, at + 1
