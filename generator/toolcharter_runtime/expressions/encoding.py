"""Writes a syntax tree as the protobuf bytes that `syntax.py` reads."""

import itertools
import struct
from collections.abc import Iterator

from .syntax import (
    Bind,
    Collection,
    Constant,
    Entry,
    FunctionCall,
    Loop,
    Name,
    Node,
    Select,
)

_TYPE_URL = "type.googleapis.com/cel.expr.ParsedExpr"
_CONSTANTS = {"null": 1, "bool": 2, "int": 3, "uint": 4, "string": 6, "bytes": 7}


def encode(tree: Node) -> bytes:
    return _field(1, _TYPE_URL) + _field(2, _field(2, _node(tree, itertools.count(1))))


def _node(node: Node, ids: Iterator[int]) -> bytes:
    def child(number: int, inner: Node) -> bytes:
        return _field(number, _node(inner, ids))

    def entry(each: Entry) -> bytes:
        assert each.key
        pair = child(3, each.key) + child(4, each.value)
        return _field(2, _field(1, next(ids)) + pair + _field(5, each.is_optional))

    match node := _lowered(node):
        case Constant("double", value):
            kind, content = 3, b"\x29" + struct.pack("<d", value)
        case Constant(name, value):
            kind, content = 3, _field(_CONSTANTS[name], 0 if value is None else value)
        case Name(name):
            kind, content = 4, _field(1, name)
        case Select(operand, field, mode):
            kind = 5
            content = child(1, operand) + _field(2, field) + _field(3, mode == "has")
        case FunctionCall(function, arguments, is_method):
            kind, content = 6, _field(2, function)
            for at, argument in enumerate(arguments):
                content += child(1 if is_method and not at else 3, argument)
        case Collection("list", entries):
            kind, content = 7, b"".join(child(1, each.value) for each in entries)
            for at, each in enumerate(entries):
                content += _field(2, at) if each.is_optional else b""
        case Collection(_, entries):
            kind, content = 8, b"".join(map(entry, entries))
        case Loop(variable, over, accumulator, start, step, result, condition):
            kind, content = 9, _field(1, variable) + _field(3, accumulator)
            parts = over, start, condition, step, result
            content += b"".join(map(child, (2, 4, 5, 6, 7), parts))
    return _field(2, next(ids)) + _field(kind, content)


def _lowered(node: Node) -> Node:
    """Spells the nodes that the library has no message for."""
    match node:
        case Constant("type", name):
            holder, _, last = name.rpartition(".")
            if holder:
                return Select(Constant("type", holder), last, "plain")
            return Name(name)
        case Select(operand, field, "optional", indexed):
            function = "_[?_]" if indexed else "_?._"
            return FunctionCall(function, (operand, Constant("string", field)))
        case Select(operand, field, "plain", True):
            return FunctionCall("_[_]", (operand, Constant("string", field)))
        case Bind(name, value, body):
            nothing, never = Collection("list", ()), Constant("bool", False)
            return Loop("#unused", nothing, name, value, Name(name), body, never)
    return node


def _field(number: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value % 2**64)
    data = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(data)) + data


def _varint(value: int) -> bytes:
    data = bytearray()
    while value > 0x7F:
        data.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*data, value])
