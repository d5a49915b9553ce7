"""Follows an expression's syntax tree through the spec's fields to its type."""

from collections.abc import Mapping

from toolcharter.diagnostics import suggest
from toolcharter.expressions.calls import (
    check_format,
    members_of,
    ordered_text,
    type_of_call,
)
from toolcharter.expressions.faults import (
    Fault,
    Mistake,
    conversion,
    misspelt,
    subject,
    words_for,
)
from toolcharter.expressions.kinds import (
    ANY,
    BOOLEAN,
    TEXT,
    Kind,
    Path,
    Type,
    at,
    content_of,
    list_of,
    only,
    optional_of,
    plain,
    union,
    widened,
)
from toolcharter_runtime.expressions.syntax import (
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

_MAX_LISTS_IN_LISTS = 4
_FOREIGN_CONSTANTS = {"True": "true", "False": "false", "None": "null", "nil": "null"}


class Inference:
    """Of one expression. A part with a fault counts as any value from there on."""

    def __init__(self, names: Mapping[str, Type]) -> None:
        self._names = names
        self.faults: list[Fault] = []
        self.ordered_texts: list[Fault] = []  # These are warnings.
        self.doubles: set[Path] = set()  # where it reads what the spec calls `number`

    def type_of(self, node: Node, scope: Mapping[str, Type]) -> Type:
        try:
            found = self._infer(node, scope)
        except Mistake as mistake:
            self.faults.append(mistake.fault)
            return ANY
        self._note_doubles(found, _MAX_LISTS_IN_LISTS)
        return found

    def _infer(self, node: Node, scope: Mapping[str, Type]) -> Type:
        match node:
            case Constant(name):
                return plain(name)
            case Name(name):
                return scope[name] if name in scope else self._variable(name, scope)
            case Select():
                return _selected(node, self.type_of(node.operand, scope))
            case FunctionCall(
                "format", (Constant("string", text), Collection("list", items))
            ):
                check_format(text, [self._entry(each, scope) for each in items])
                return TEXT
            case FunctionCall():
                types = [self.type_of(each, scope) for each in node.arguments]
                self.ordered_texts += ordered_text(node, types)
                return type_of_call(node, types)
            case Collection("list", entries):
                return list_of(union(*(self._entry(each, scope) for each in entries)))
            case Collection():
                return self._map(node, scope)
            case Bind(name, value, body):
                return self.type_of(body, {**scope, name: self.type_of(value, scope)})
            case Loop():
                return self._loop(node, scope)

    def _variable(self, name: str, scope: Mapping[str, Type]) -> Type:
        if name in self._names:
            return at((name,), self._names[name])
        known = [*self._names, *(each for each in scope if each.isidentifier())]
        arguments = self._names.get("args", ())
        if name in _FOREIGN_CONSTANTS:
            remedy = f"Did you mean '{_FOREIGN_CONSTANTS[name]}'?"
        elif any(name in kind.field_names() for kind in arguments):
            remedy = f"Did you mean 'args.{name}'?"
        else:
            choices = f"Here it may use: {', '.join(known)}. Text needs quotes."
            remedy = suggest(name, known, choices)
        raise Mistake(f"The expression uses the unknown name '{name}'.", remedy)

    def _entry(self, entry: Entry, scope: Mapping[str, Type]) -> Type:
        value = self.type_of(entry.value, scope)
        if not entry.is_optional:
            return value
        if not only(value, "optional", "dyn"):
            message = f"A question mark needs an optional, not {words_for(value)}."
            raise Mistake(message, "Write it like [?a.?b].")
        return content_of(value, "optional")

    def _map(self, node: Collection, scope: Mapping[str, Type]) -> Type:
        fields: dict[str, Type] = {}
        unnamed: Type = ()
        for entry in node.entries:
            value = self._entry(entry, scope)
            if isinstance(entry.key, Constant) and entry.key.type == "string":
                fields[entry.key.value] = value
            elif entry.key:
                key = self.type_of(entry.key, scope)
                if not only(key, "bool", "dyn", "int", "string", "uint"):
                    message = f"A key cannot be {words_for(key)}."
                    raise Mistake(message, "Convert it with string(…).")
                unnamed = union(unnamed, value)
        return (Kind("map", unnamed if node.entries else ANY, fields),)

    def _loop(self, node: Loop, scope: Mapping[str, Type]) -> Type:
        item = members_of(self.type_of(node.over, scope), node.over) or ANY
        start = self.type_of(node.start, scope)
        inner = {**scope, node.variable: item, node.accumulator: start}
        gathered = union(start, self.type_of(node.step, inner))
        return self.type_of(node.result, {**scope, node.accumulator: gathered})

    def _note_doubles(self, kinds: Type, depth: int) -> None:
        for kind in kinds:
            if kind.name == "double" and kind.path:
                self.doubles.add(kind.path)
            elif kind.name in ("list", "optional") and depth:
                self._note_doubles(kind.content(), depth - 1)


def _selected(node: Select, operand: Type) -> Type:
    optionals = only(operand, "optional")
    found = _field(node, union(operand, content_of(optionals, "optional")))
    if node.mode == "has":
        return BOOLEAN
    return optional_of(found) if optionals or node.mode == "optional" else found


def _field(node: Select, holders: Type) -> Type:
    name, owner = node.field, subject(node.operand)
    maps = only(holders, "map", "dyn")
    if not maps:
        message = (
            f"There is no field '{name}' in {owner}, which is {words_for(holders)}."
        )
        is_size = name in ("size", "length", "count")
        lists = only(holders, "list")
        remedy = conversion(lists) if lists else "Remove it."
        raise Mistake(message, "Did you mean size()?" if is_size else remedy)
    if name != name.lower() and any(kind.path == ("headers",) for kind in maps):
        message = "The names of headers are in lower case."
        raise Mistake(message, f"Did you mean '{name.lower()}'?")

    if declaring := [kind for kind in maps if name in kind.field_names()]:
        return widened(union(*(kind.of_field(name) for kind in declaring)))
    declared = list(dict.fromkeys(n for kind in maps for n in kind.field_names()))
    message = f"There is no field '{name}' in {owner}."
    if not (unnamed := union(*(kind.of_field(name) for kind in maps))):
        raise Mistake(message, suggest(name, declared))
    if not node.indexed and (meant := misspelt(name, declared)):
        raise Mistake(message, f"Did you mean '{meant}'? If not, write ['{name}'].")
    return unnamed
