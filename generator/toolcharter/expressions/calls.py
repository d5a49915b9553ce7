"""The type of a call.

The library's checker knows no unions and none of the spec's fields, so the functions
that pass a value on or compare two are typed here. It is asked about all others.
"""

from collections.abc import Sequence

from toolcharter.expressions.faults import Mistake, misspelt, subject
from toolcharter.expressions.kinds import (
    ANY,
    BOOLEAN,
    INTEGER,
    NUMBER,
    NUMERIC,
    Type,
    content_of,
    list_of,
    names_of,
    only,
    optional_of,
    union,
    widened,
    without,
)
from toolcharter.expressions.overloads import clash, result_of
from toolcharter.runtime.expressions import Bindings, Unevaluable
from toolcharter.runtime.expressions.syntax import Call, Collection, Constant, Node

_ARITHMETIC = ("_+_", "_-_", "_*_", "_/_")
# Text that a function parses: an expression that tries it, and the remedy.
_PARSED = {
    "duration": ("duration(text)", "The units are h, m, s and ms: a day is '24h'."),
    "matches": ("''.matches(text)", "Patterns are RE2, which has no look-around."),
    "timestamp": ("timestamp(text)", "Give it a zone: '2024-05-15T15:00:00Z'."),
}


def type_of_call(call: Call, arguments: Sequence[Type]) -> Type:
    match call.function, arguments:
        case "_==_" | "_!=_", (left, right):
            _check_comparable(call, arguments, left, right)
            _check_choices(left, call.arguments[0], call.arguments[1:])
            _check_choices(right, call.arguments[1], call.arguments[:1])
            return BOOLEAN
        case "@in", (member, holder):
            _check_comparable(
                call, arguments, member, members_of(holder, call.arguments[1])
            )
            if isinstance(listed := call.arguments[1], Collection):
                values = [entry.key or entry.value for entry in listed.entries]
                _check_choices(member, call.arguments[0], values)
            return BOOLEAN
        case "_?_:_", (condition, first, second):
            if not only(condition, "bool", "dyn"):
                message = f"The condition, {subject(call.arguments[0])}, is no boolean."
                raise Mistake(message, "Compare it with something.")
            return union(first, second)
        case "_[_]" | "_[?_]", (holder, key):
            return _indexed(call, holder, key)
        case "sum", (numbers,):
            return _sum(call, numbers)
        case "optional.none", ():
            return optional_of(())
        case "optional.of" | "optional.ofNonZeroValue", (value,):
            return optional_of(value)
        case "optional.unwrap" | "unwrapOpt", (values,):
            return list_of(content_of(content_of(values, "list"), "optional"))
        case ("hasValue" | "value", (_,)) | ("or" | "orValue", (_, _)) if (
            call.is_method
        ):
            return _of_optional(call, arguments)
    return _of_list(call, arguments) or _of_others(call, arguments)


def members_of(holder: Type, node: Node) -> Type:
    """What a loop or `in` finds: the items of a list, or the keys of a map."""
    if not only(holder, "list", "map", "dyn"):
        message = f"The expression looks for items, but {subject(node)} is not a list."
        if only(holder, "optional"):
            raise Mistake(message, "Give the optional a default with .orValue([]).")
        raise Mistake(message, "Use a list or an object; text has .contains(…).")
    return union(content_of(holder, "list"), ANY if only(holder, "map") else ())


def _of_list(call: Call, arguments: Sequence[Type]) -> Type:
    """The result of a function that keeps a list's items, or nothing."""
    if not arguments or not (lists := only(arguments[0], "list")):
        return ()
    items = content_of(lists, "list")
    match call.function:
        case "_+_" if only(arguments[1], "list", "dyn"):
            return list_of(union(items, content_of(arguments[1], "list")))
        case "@sortByAssociatedKeys":
            result_of(Call("sort", call.arguments[1:], is_method=True), arguments[1:])
            return lists
        case "distinct" | "reverse" | "slice" | "sort":
            result_of(call, arguments)
            return lists
        case "first" | "last":
            result_of(call, arguments)
            return optional_of(items)
        case "flatten" if len(arguments) == 1:
            return list_of(union(without(items, "list"), content_of(items, "list")))
    return ()


def _of_others(call: Call, arguments: Sequence[Type]) -> Type:
    if call.function == "@sortByAssociatedKeys":
        return ANY
    result = result_of(call, arguments)
    last = call.arguments[-1] if call.arguments else None
    if call.function in _PARSED and isinstance(last, Constant):
        trial, remedy = _PARSED[call.function]
        try:
            Bindings({}, {"text": last.value}).value(trial)
        except Unevaluable:
            message = f"{call.function}() cannot read {last.value!r}."
            raise Mistake(message, remedy) from None
    is_open = call.function in _ARITHMETIC and any(only(a, "dyn") for a in arguments)
    return ANY if is_open and only(result, "int") else result  # it may be a double


def _of_optional(call: Call, arguments: Sequence[Type]) -> Type:
    if not only(arguments[0], "optional", "dyn"):
        raise clash(call, arguments, "Make it optional with a question mark: a.?b.")
    value = content_of(arguments[0], "optional")
    match call.function:
        case "hasValue":
            return BOOLEAN
        case "or" if not only(arguments[1], "optional", "dyn"):
            raise clash(call, arguments, "For a plain default, use .orValue(…).")
        case "or":
            return optional_of(union(value, content_of(arguments[1], "optional")))
    return union(value, *arguments[1:])


def _indexed(call: Call, holder: Type, key: Type) -> Type:
    is_optional = call.function == "_[?_]" or bool(only(holder, "optional"))
    holders = union(holder, content_of(only(holder, "optional"), "optional"))
    lists = only(holders, "list") if only(key, "dyn", *NUMERIC) else ()
    maps = only(holders, "map", "dyn")
    if not lists and not maps:
        raise clash(call, [holder, key], "A list takes a number, and an object text.")
    members = (m.of_field(name) for m in maps for name in (*m.field_names(), "*"))
    found = widened(union(content_of(lists, "list"), *members)) or ANY
    return optional_of(found) if is_optional else found


def _sum(call: Call, numbers: Type) -> Type:
    items = content_of(numbers, "list")
    if not only(numbers, "list", "dyn") or (items and not only(items, "dyn", *NUMERIC)):
        remedy = "Give it a list of numbers, such as items.map(i, i.price)."
        raise clash(call, [numbers], remedy)
    if only(items, "double"):
        return NUMBER
    return ANY if only(items, "dyn") else INTEGER


def _check_comparable(
    call: Call, arguments: Sequence[Type], left: Type, right: Type
) -> None:
    if not _may_be_equal(left, right):
        raise clash(call, arguments)


def _may_be_equal(left: Type, right: Type, depth: int = 4) -> bool:
    """Any value may be null, whatever the spec says; an optional never is."""
    ours, theirs = set(names_of(left)), set(names_of(right))
    either = ours | theirs
    if not (ours and theirs and depth) or "dyn" in either:
        return True
    if "null" in either:
        return "optional" not in either
    if ours & NUMERIC and theirs & NUMERIC:
        return True
    return any(
        name not in ("list", "optional")
        or _may_be_equal(content_of(left, name), content_of(right, name), depth - 1)
        for name in ours & theirs
    )


def _check_choices(kinds: Type, node: Node, others: Sequence[Node]) -> None:
    """A misspelt choice would make `status != 'canceled'` always true."""
    texts = only(kinds, "string", "dyn")
    if not texts or any(kind.enum is None for kind in texts):
        return
    choices = [c for kind in texts for c in kind.enum or () if isinstance(c, str)]
    for other in others:
        if isinstance(other, Constant) and other.type == "string":
            meant = other.value not in choices and misspelt(other.value, choices, 0.85)
            if meant:
                raise Mistake(
                    f"The spec has no value {other.value!r} for {subject(node)}.",
                    f"Did you mean '{meant}'? If not, compare string(…) of it.",
                )
