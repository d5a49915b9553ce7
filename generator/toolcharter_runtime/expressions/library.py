"""The CEL library, set up with its extensions and `sum`.

Programs are compiled without the library's type check, which `generate` has made
against the spec. That check knows no nullable field, and refuses `price <= 50`.
"""

# The library has no py.typed, and is absent where no tool has an expression.
# mypy: disable-error-code="import-not-found,import-untyped"

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from ..contract import ToolContract
from ..results import ConfigurationError

if TYPE_CHECKING:
    from cel_expr_python import cel

MAX_CACHED = 4096  # expressions
TIMESTAMPS = ("now", "sent_at")  # the library takes a datetime only where it is told

_UNWRAP = "\n).orValue(null)"  # the library cannot hand over an optional
_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "_+_": operator.add,
    "_-_": operator.sub,
    "_*_": operator.mul,
    "_/_": operator.truediv,
}


class Unevaluable(Exception):
    """An expression has no value. The text is for the host's log, not for the model."""


def prepare(tool: ToolContract) -> None:
    """Load the library if the tool needs it, so that its absence shows at once."""
    if "variables" not in tool:
        return
    try:
        _environment()
    except ImportError as error:
        raise ConfigurationError(
            f"The tool '{tool['name']}' has expressions, which need the CEL library. "
            "Run: pip install cel-expr-python"
        ) from error


def new_environment(
    variables: Mapping[str, "cel.Type"], more: Sequence["cel.CelExtensionBase"] = ()
) -> "cel.Env":
    from cel_expr_python import cel
    from cel_expr_python.ext import (
        ext_bindings,
        ext_encoders,
        ext_lists,
        ext_math,
        ext_optional,
        ext_strings,
    )

    standard = [
        ext_bindings.ExtBindings(),
        ext_encoders.ExtEncoders(),
        ext_lists.ExtLists(),
        ext_math.ExtMath(),
        ext_optional.ExtOptional(),
        ext_strings.ExtStrings(),
    ]
    return cel.NewEnv(variables=variables, extensions=[*standard, *more])


@lru_cache(MAX_CACHED)
def program(source: str) -> "cel.Expression":
    try:
        return _environment().compile(source, disable_check=True)
    except Exception as error:
        raise Unevaluable(str(error)) from error


def evaluate(source: str, data: Mapping[str, Any]) -> Any:
    """The result as Python values. An optional is its value, or None."""
    try:
        result = program(source).eval(data=data)
        value = result.plain_value()
    except Exception as error:
        if str(error).startswith("Unimplemented type") and not source.endswith(_UNWRAP):
            return evaluate(f"({source}{_UNWRAP}", data)
        raise Unevaluable(str(error)) from error
    if isinstance(value, str) and result.type().name() != "STRING":
        raise Unevaluable(value)  # most failures come as a value
    return value


@cache
def _environment() -> "cel.Env":
    from cel_expr_python import cel

    dyn, whole, double = cel.Type.DYN, cel.Type.INT, cel.Type.DOUBLE
    sums = [
        cel.Overload("sum_list", dyn, [cel.Type.LIST], impl=_sum),
        cel.Overload("list_sum", dyn, [cel.Type.LIST], is_member=True, impl=_sum),
    ]
    functions = [cel.FunctionDecl("sum", sums)]
    # An int can stand where `generate` saw a double: the sum of an empty list is 0,
    # and a number that the spec does not describe is an int whenever it is whole.
    for name, impl in _ARITHMETIC.items():
        mixed = [
            cel.Overload(f"{name}int_double", double, [whole, double], impl=impl),
            cel.Overload(f"{name}double_int", double, [double, whole], impl=impl),
        ]
        functions.append(cel.FunctionDecl(name, mixed))
    for name in ("math.ceil", "math.floor", "math.round", "math.trunc"):
        of_int = cel.Overload(f"{name}_int", double, [whole], impl=float)
        functions.append(cel.FunctionDecl(name, [of_int]))
    variables = dict.fromkeys(TIMESTAMPS, cel.Type.TIMESTAMP)
    environment = new_environment(variables, [cel.CelExtension("numbers", functions)])
    environment.compile("0", disable_check=True).eval()  # built before it is shared
    return environment


def _sum(numbers: list[Any]) -> int | float:
    types = set(map(type, numbers))
    if not types <= {int, float}:
        raise TypeError("sum() takes a list of numbers")
    if float in types:
        return math.fsum(numbers)
    total: int = sum(numbers)
    if not -(2**63) <= total < 2**63:
        raise OverflowError("sum() overflows")
    return total
