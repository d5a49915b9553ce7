"""Asks the library's type checker what a function gives for these arguments."""

import itertools
import re
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from toolcharter.diagnostics import suggest
from toolcharter.expressions.faults import Mistake, conversion, spelt, words_for
from toolcharter.expressions.kinds import (
    ANY,
    NUMERIC,
    Kind,
    Type,
    list_of,
    names_of,
    plain,
    union,
    without,
)
from toolcharter_runtime.expressions.library import new_environment
from toolcharter_runtime.expressions.syntax import ORDERINGS, FunctionCall

if TYPE_CHECKING:
    from cel_expr_python import cel

_SCALARS = (*NUMERIC, "bool", "bytes", "duration", "dyn", "string", "timestamp")
_MACROS = {"math.@min": "math.least", "math.@max": "math.greatest"}
_WELL_KNOWN = """
    all base64.decode base64.encode cel.bind contains distinct double duration endsWith
    exists exists_one filter first flatten format has hasValue indexOf int join last
    lists.range lowerAscii map matches math.abs math.ceil math.floor math.greatest
    math.least math.round money orValue replace reverse size slice sort sortBy split
    startsWith string substring sum timestamp trim upperAscii
"""
_IN_OTHER_LANGUAGES = {
    "any": "exists",
    "count": "size",
    "every": "all",
    "includes": "contains",
    "len": "size",
    "length": "size",
    "lower": "lowerAscii",
    "max": "math.greatest",
    "min": "math.least",
    "some": "exists",
    "toLowerCase": "lowerAscii",
    "upper": "upperAscii",
}


def result_of(call: FunctionCall, arguments: Sequence[Type]) -> Type:
    """Of every choice among the arguments' alternatives that the function takes."""
    choices = [dict.fromkeys(map(_variable, _tried(each))) for each in arguments]
    if call.function in ORDERINGS:  # when it runs, CEL orders numbers of any type
        choices = [
            {"a_double" if v[2:] in NUMERIC else v: None for v in c} for c in choices
        ]
    answers = [_ask(_source(call, each)) for each in itertools.product(*choices)]
    if results := [_type(answer) for answer in answers if answer.isupper()]:
        return union(*results)
    if "undeclared" in answers:
        raise _unknown(call)
    raise clash(call, arguments)


def clash(call: FunctionCall, arguments: Sequence[Type], remedy: str = "") -> Mistake:
    given = " and ".join(
        words_for(kinds) + ("" if spelt(node) == "…" else f" ({spelt(node)})")
        for node, kinds in zip(call.arguments, arguments, strict=True)
    )
    name = _MACROS.get(call.function, call.function).strip("_@").replace("_", "")
    name = "sortBy" if name.startswith("sortBy") else name
    message = f"'{name}' does not work on {given or 'nothing'}."
    is_operator = not name[0].isalpha() or name == "in"
    names = {each for kinds in arguments for each in names_of(kinds)}
    if not remedy and name == "contains" and "list" in names:
        remedy = "For a list, write: x in list."
    elif not remedy and name.startswith("get") and "string" in names:
        remedy = "A date is text until it is converted: timestamp(…)."
    elif not remedy and not is_operator and "optional" not in names:
        remedy = (
            "Convert a value with string(…), int(…) or double(…), or check the call."
        )
    return Mistake(message, remedy or conversion(*arguments))


def _unknown(call: FunctionCall) -> Mistake:
    name, known = call.function, _WELL_KNOWN.split()
    if name in known:
        remedy = "Check its arguments. It is written like items.all(x, x > 0)."
        return Mistake(f"'{name}' cannot be called like this.", remedy)
    meant = _IN_OTHER_LANGUAGES.get(name, name)
    remedy = suggest(meant, known, "Use one of CEL's functions: see https://cel.dev.")
    return Mistake(f"There is no function '{name}'.", remedy)


def _tried(kinds: Type) -> Type:
    return without(kinds, "null") or kinds or ANY


def _variable(kind: Kind) -> str:
    """A value of this kind in the environment below."""
    if kind.name == "list":
        items = names_of(kind.content())
        if items == ["optional"]:
            return "[optional.none()]"
        is_uniform = len(items) == 1 and items[0] in (*_SCALARS, "map")
        return f"list_of_{items[0] if is_uniform else 'dyn'}"
    # The library's checker takes null for a timestamp; nothing takes a type for one.
    special = {"null": "int", "optional": "optional.none()", "type": "int"}
    return special.get(kind.name, f"a_{kind.name}")


def _source(call: FunctionCall, arguments: Sequence[str]) -> str:
    name = _MACROS.get(call.function, call.function)
    if call.is_method:
        return f"{arguments[0]}.{name}({', '.join(arguments[1:])})"
    if re.fullmatch(r"[\w.]+", name):
        return f"{name}({', '.join(arguments)})"
    return name.replace("_", " {} ").format(*arguments)


@cache
def _ask(source: str) -> str:
    """The name of the result's type, which is in capitals, or why there is none."""
    try:
        return str(_environment().compile(source).return_type().name()).upper()
    except RuntimeError as error:
        return "undeclared" if "undeclared reference" in str(error) else "no overload"


def _type(answer: str) -> Type:
    name, _, inner = answer.lower().removesuffix(">").partition("<")
    if name == "list":
        return list_of(_type(inner))
    return plain(name) if name in (*_SCALARS, "type") else ANY


@cache
def _environment() -> "cel.Env":
    from cel_expr_python import cel

    types = {name: getattr(cel.Type, name.upper()) for name in (*_SCALARS, "map")}
    variables = {f"a_{name}": each for name, each in types.items()}
    variables |= {f"list_of_{name}": cel.Type.List(t) for name, t in types.items()}
    return new_environment(variables)
