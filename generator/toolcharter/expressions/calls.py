"""The type of a call.

The library's checker knows no unions and none of the spec's fields, so the functions
that pass a value on or compare two are typed here. It is asked about all others.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from toolcharter.expressions.faults import Fault, Mistake, misspelt, subject
from toolcharter.expressions.kinds import (
    ANY,
    BOOLEAN,
    INTEGER,
    NUMBER,
    NUMERIC,
    TEXT,
    Kind,
    Type,
    content_of,
    list_of,
    names_of,
    only,
    optional_of,
    suits,
    union,
    widened,
    without,
)
from toolcharter.expressions.overloads import clash, result_of
from toolcharter_runtime.expressions import Bindings, Unevaluable
from toolcharter_runtime.expressions.money import money
from toolcharter_runtime.expressions.ordering import spelt_value
from toolcharter_runtime.expressions.syntax import (
    ORDERINGS,
    Collection,
    Constant,
    FunctionCall,
    Node,
)

_ARITHMETIC = ("_+_", "_-_", "_*_", "_/_")
_ORDERED = (*NUMERIC, "bool", "bytes", "duration", "string", "timestamp")
_SAMPLES = {
    "bool": "true",
    "double": "1.5",
    "list": "[]",
    "map": "{}",
    "optional": "optional.none()",
    "string": "'a'",
    "timestamp": "timestamp(0)",
}
# Text that a function parses: an expression that tries it, and the remedy.
_PARSED = {
    "duration": ("duration(text)", "The units are h, m, s and ms: a day is '24h'."),
    "matches": ("''.matches(text)", "Patterns are RE2, which has no look-around."),
    "timestamp": ("timestamp(text)", "Give it a zone: '2024-05-15T15:00:00Z'."),
}


def type_of_call(call: FunctionCall, arguments: Sequence[Type]) -> Type:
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
        case "money", _:
            return _money(call, arguments)
        case "optional.none", ():
            return optional_of(())
        case "optional.of" | "optional.ofNonZeroValue", (value,):
            return optional_of(value)
        case "optional.unwrap" | "unwrapOpt", (values,):
            _check_items(call, values, "optionals", "optional")
            return list_of(content_of(content_of(values, "list"), "optional"))
        case "math.@min" | "math.@max", _:
            return _extreme(call, arguments)
        case ("hasValue" | "value", (_,)) | ("or" | "orValue", (_, _)) if (
            call.is_method
        ):
            return _of_optional(call, arguments)
    return _of_list(call, arguments) or _of_others(call, arguments)


def ordered_text(call: FunctionCall, arguments: Sequence[Type]) -> Iterator[Fault]:
    """Yields a warning if text is ordered that may spell numbers or times."""
    texts = only(union(*arguments), "string")
    if call.function not in ORDERINGS or not texts:
        return
    if not all(only(each, "string", "dyn") for each in arguments):
        return
    formats = {k.described[1].keywords.get("format") for k in texts if k.described}
    written = [spelt_value(n.value) for n in call.arguments if isinstance(n, Constant)]
    if "date" in formats or None in written:
        return
    remedy = "Convert both sides: double(…) for numbers, timestamp(…) for times."
    if "date-time" in formats or any(isinstance(each, tuple) for each in written):
        remedy = "Convert both sides with timestamp(…)."
    elif written:
        remedy = "Convert both sides with double(…)."
    yield Fault(
        f"{' and '.join(map(subject, call.arguments))} are text, which is ordered by "
        "its letters. Where numbers or times order otherwise, it has no value.",
        remedy,
    )


def members_of(holder: Type, node: Node) -> Type:
    """What a loop or `in` finds: the items of a list, or the keys of a map."""
    if not only(holder, "list", "map", "dyn"):
        message = f"The expression looks for items, but {subject(node)} is not a list."
        if only(holder, "optional"):
            raise Mistake(message, "Give the optional a default with .orValue([]).")
        raise Mistake(message, "Use a list or an object; text has .contains(…).")
    return union(content_of(holder, "list"), *map(_keys_of, only(holder, "map")))


def check_format(text: str, values: Sequence[Type]) -> None:
    """Tries `text.format(…)` on a sample of each value's type."""
    kinds = (names_of(each) for each in values)
    samples = [_SAMPLES.get(n[0], "1") if len(n) == 1 else "1" for n in kinds]
    try:
        Bindings({}, {"text": text}).value(f"text.format([{', '.join(samples)}])")
    except Unevaluable:
        raise Mistake(
            f"The format {text!r} does not fit its values.",
            "%s takes any value but an optional, %d an int and %.2f a double.",
        ) from None


def _keys_of(kind: Kind) -> Type:
    is_json = kind.name == "map" and (kind.described or kind.path or not kind.inner)
    return TEXT if is_json else ANY


def _of_list(call: FunctionCall, arguments: Sequence[Type]) -> Type:
    """The result of a function that keeps a list's items, or nothing."""
    if not arguments or not (lists := only(arguments[0], "list")):
        return ()
    items = content_of(lists, "list")
    match call.function:
        case "_+_" if only(arguments[1], "list", "dyn"):
            return list_of(union(items, content_of(arguments[1], "list")))
        case "@sortByAssociatedKeys" | "sort":
            sort = FunctionCall("sort", call.arguments[-1:])
            _check_items(sort, arguments[-1], "numbers, text or times", *_ORDERED)
            return lists
        case "distinct" | "reverse" | "slice":
            result_of(call, arguments)
            return lists
        case "first" | "last":
            result_of(call, arguments)
            return optional_of(items)
        case "flatten" if len(arguments) == 1:
            return list_of(union(without(items, "list"), content_of(items, "list")))
    return ()


def _of_others(call: FunctionCall, arguments: Sequence[Type]) -> Type:
    if call.function == "@sortByAssociatedKeys":
        if not only(arguments[0], "dyn"):
            raise Mistake("'sortBy' works only on a list.", "Make one with .map(x, …).")
        return ANY
    if call.function == "int" and [names_of(a) for a in arguments] == [["duration"]]:
        raise clash(call, arguments, "Use .getSeconds().")  # declared, but not there
    result = result_of(call, arguments)
    last = call.arguments[-1] if call.arguments else None
    if call.function in _PARSED and isinstance(last, Constant):
        trial, remedy = _PARSED[call.function]
        try:
            Bindings({}, {"text": last.value}).value(trial)
        except Unevaluable:
            message = f"{call.function}() cannot read {last.value!r}."
            raise Mistake(message, remedy) from None
    may_be_double = only(union(*arguments), "double", "dyn")
    if call.function in _ARITHMETIC and only(result, "int") and may_be_double:
        return ANY if only(may_be_double, "dyn") else NUMBER
    return result


def _of_optional(call: FunctionCall, arguments: Sequence[Type]) -> Type:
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


def _indexed(call: FunctionCall, holder: Type, key: Type) -> Type:
    is_optional = call.function == "_[?_]" or bool(only(holder, "optional"))
    holders = union(holder, content_of(only(holder, "optional"), "optional"))
    lists = only(holders, "list") if only(key, "dyn", "int") else ()
    maps = [m for m in only(holders, "map", "dyn") if _may_be_equal(key, _keys_of(m))]
    if not lists and not maps:
        raise clash(call, [holder, key], "A list takes an int, and an object text.")
    members = (m.of_field(name) for m in maps for name in (*m.field_names(), "*"))
    found = widened(union(content_of(lists, "list"), *members)) or ANY
    return optional_of(found) if is_optional else found


def _sum(call: FunctionCall, numbers: Type) -> Type:
    items = _check_items(call, numbers, "numbers", *NUMERIC)
    if only(items, "double"):
        return NUMBER
    return ANY if only(items, "dyn") else INTEGER


def _money(call: FunctionCall, arguments: Sequence[Type]) -> Type:
    wanted = (NUMERIC, {"string"}, {"int"})
    fitting = (
        only(a, "dyn", *names) for a, names in zip(arguments, wanted, strict=False)
    )
    if call.is_method or len(arguments) not in (2, 3) or not all(fitting):
        remedy = "Give minor units, a currency and perhaps digits: money(7500, 'usd')."
        raise clash(call, arguments, remedy)
    # What is not written out is tried with a value that fits.
    trial: list[Any] = [
        node.value if isinstance(node, Constant) else sample
        for node, sample in zip(call.arguments, (1, "usd", 2), strict=False)
    ]
    try:
        money(*trial)
    except ValueError as error:
        remedy = "For a currency of your own, give its digits: money(5, 'pts', 0)."
        raise Mistake(f"{error}.", remedy) from None
    return TEXT


def _extreme(call: FunctionCall, arguments: Sequence[Type]) -> Type:
    result_of(call, arguments)
    if len(arguments) == 1 and only(arguments[0], "list"):
        arguments = [_check_items(call, arguments[0], "numbers", *NUMERIC)]
    return only(union(*arguments), "dyn", *NUMERIC) or ANY


def _check_items(call: FunctionCall, lists: Type, wanted: str, *names: str) -> Type:
    """The type of the items, if the function can take them."""
    items = content_of(lists, "list")
    if not only(lists, "list", "dyn") or not suits(items, lambda k: k.name in names):
        remedy = f"Give it a list of {wanted}, which .map(x, …) can make."
        raise clash(call, [lists], remedy)
    return items


def _check_comparable(
    call: FunctionCall, arguments: Sequence[Type], left: Type, right: Type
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
